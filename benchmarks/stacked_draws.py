"""The FPT 2018 grid with each setup's draws stacked, against one Lightning fit per draw.

Both sides run the same solvers on one thread, and are timed in processor seconds. `fitting` is the
Lightning fits, with building each draw's model and encoding its rows. `whole` adds predicting and
scoring. To stay short, this takes an even sample of the grid's setups, fits only
some of their draws one at a time, and scales that time up to all draws.
"""

import argparse
import resource
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import torch
from headlines import headline
from threadpoolctl import threadpool_limits

from zoo.datamodules.base import DataModule
from zoo.datamodules.splits import Fold
from zoo.jobs.job import Job
from zoo.sweep.configs import Configs
from zoo.system.progress import Advance
from zoo.training.cross_validation import CrossValidation
from zoo.training.fitting import FittedTask, Fitter

LIMIT_MB = 2000
SPANS = ("fitting", "whole")


@dataclass(frozen=True)
class TimedFitter(Fitter):
    seconds: list[float] = field(default_factory=list)

    def fit(self, folds: Sequence[DataModule], advance: Advance) -> list[FittedTask]:
        began = time.process_time()
        fits = super().fit(folds, advance)
        self.seconds.append(time.process_time() - began)
        return fits


def fit(job: Job, stacks: Sequence[Sequence[Fold]]) -> tuple[dict[str, float], list[str]]:
    """The seconds of each span for these stacks of folds, and all predictions."""
    fitter = TimedFitter(**vars(job.fitter(Path())))
    validation = CrossValidation(job.data(job.platforms[0]), fitter)
    began = time.process_time()
    results = [fold for stack in stacks for fold in validation.evaluate(stack, lambda _: None)]
    seconds = {"fitting": sum(fitter.seconds), "whole": time.process_time() - began}
    return seconds, [row.prediction for fold in results for row in fold.predictions]


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=4, help="take each nth setup (default 4)")
    parser.add_argument("--draws", type=int, default=20, help="to fit one at a time (default 20)")
    options = parser.parse_args()
    torch.set_num_threads(1)

    requests = Configs().plan(["experiment=fpt18"]).requests
    jobs = [Job(request.config, request.names) for request in requests]
    grid = [job for job in jobs if job.stacks]
    sample = grid[:: options.every]
    single: dict[tuple[str, str], float] = defaultdict(float)
    stacked: dict[tuple[str, str], float] = defaultdict(float)
    equal: Counter[bool] = Counter()
    with threadpool_limits(1):
        for job in sample:
            folds = job.folds(job.platforms[0])
            some = folds[: options.draws]
            fit(job, [folds[:1]])  # Imports and first calls belong to neither side.
            at_once, together = fit(job, [folds])
            in_turn, alone = fit(job, [[fold] for fold in some])
            equal.update(a == b for a, b in zip(alone, together, strict=False))
            for span, name in product(SPANS, (job.names["model"], "all")):
                stacked[span, name] += at_once[span]
                single[span, name] += in_turn[span] * len(folds) / len(some)

    print(f"{len(sample)} of the {len(grid)} setups of experiment=fpt18")
    print("span     model  one fit per draw, s  stacked, s  ratio")
    for key in product(SPANS, [*dict.fromkeys(job.names["model"] for job in sample), "all"]):
        times = f"{single[key]:19.1f}  {stacked[key]:10.2f}  {single[key] / stacked[key]:5.1f}"
        print(f"{key[0]:7}  {key[1]:5}  {times}")
    faster = single["whole", "all"] / stacked["whole", "all"]
    headline("Stacked draws against one fit for each", f"{faster:.1f} times faster")
    print(f"Equal predictions: {equal[True]} of {equal.total()}.")
    print(f"Peak memory: {peak_megabytes():.0f} MB (limit {LIMIT_MB} MB).")


if __name__ == "__main__":
    main()
