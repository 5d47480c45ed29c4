"""The FPT 2018 grid with each setup's draws stacked, against one Lightning fit per draw.

Both sides run the same code on one thread, from a fold's rows to its predictions, and are timed
in processor seconds. To stay short, this takes an even sample of the grid's setups, fits only some
of their draws one at a time, and scales that time up to all draws.
"""

import argparse
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from zoo.datamodules.splits import Fold
from zoo.job import Job
from zoo.models.base import Solver
from zoo.sweep.configs import Configs

TARGET = 10
LIMIT_MB = 2000


@dataclass
class Total:
    setups: int = 0
    stacked: float = 0.0
    single: float = 0.0
    compared: int = 0
    equal: int = 0


def fit(job: Job, stacks: Sequence[Sequence[Fold]]) -> tuple[float, list[str]]:
    """The time to fit and test each stack of folds, and all predictions."""
    study, split = job.study(job.platforms[0]), job.split
    began = time.process_time()
    results = [fold for stack in stacks for fold in study.evaluate(split, stack, lambda _: None)]
    seconds = time.process_time() - began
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
    grid = [job for job in jobs if issubclass(job.model_class, Solver)]
    totals: dict[str, Total] = defaultdict(Total)
    for job in grid[:: options.every]:
        folds = job.folds(job.platforms[0])
        fit(job, [folds[:1]])  # Imports and first calls belong to neither side.
        stacked, together = fit(job, [folds])
        some = folds[: options.draws]
        single, alone = fit(job, [[fold] for fold in some])
        for total in (totals[job.names["model"]], totals["all"]):
            total.setups += 1
            total.stacked += stacked
            total.single += single * len(folds) / len(some)
            total.compared += len(alone)
            total.equal += sum(a == b for a, b in zip(alone, together, strict=False))

    totals["all"] = totals.pop("all")
    print(f"{totals['all'].setups} of the {len(grid)} setups of experiment=fpt18")
    print("model  setups  one fit per draw, s  stacked, s  ratio  equal predictions")
    for name, total in totals.items():
        print(
            f"{name:5}  {total.setups:6}  {total.single:19.1f}  {total.stacked:10.1f}  "
            f"{total.single / total.stacked:5.1f}  {total.equal} of {total.compared}"
        )
    print(f"Target for all: a ratio of {TARGET}.")
    print(f"Peak memory: {peak_megabytes():.0f} MB (limit {LIMIT_MB} MB).")


if __name__ == "__main__":
    main()
