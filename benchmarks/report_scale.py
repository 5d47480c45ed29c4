"""Does `zoo report` take time in proportion to the number of jobs?

Run as `python benchmarks/report_scale.py [JOBS]`. It reports on JOBS (1,000) made-up jobs of device
mapping's size, ten seeds to a setup, and on a tenth of them.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from headlines import headline

from zoo.results.files import PREDICTIONS, RESULT, write_result
from zoo.results.records import FoldResult, JobInfo, RowPrediction

ROWS, FOLDS, SEEDS, EPOCHS = 680, 10, 10, 100
CHOICES = ("CPU", "GPU")


def made_up_folds(seed: int) -> Iterator[FoldResult]:
    for number, platform in enumerate(("amd", "nvidia")):
        costs = np.random.default_rng(number).lognormal(size=(ROWS, 2))
        right = np.random.default_rng([number, seed]).random(ROWS) < 0.85
        predictions = [
            RowPrediction(
                platform=platform,
                fold=row % FOLDS,
                row=row,
                kernel=f"kernel{row % 256}",
                truth=CHOICES[costs[row].argmin()],
                prediction=CHOICES[costs[row].argmin() if right[row] else costs[row].argmax()],
                static="CPU",
                baseline="CPU",
                application=f"application{row % 70}",
                suite=f"suite{row % 7}",
                costs=dict(zip(CHOICES, costs[row], strict=True)),
                probabilities=dict(zip(CHOICES, costs[row] / costs[row].sum(), strict=True)),
            )
            for row in range(ROWS)
        ]
        curve = tuple(np.linspace(0.7, 0.2, EPOCHS))
        for fold in range(FOLDS):
            tested = tuple(predictions[fold::FOLDS])
            yield FoldResult(platform, fold, "", 1, 1, 1, curve, predictions=tested)


def write_jobs(folder: Path, count: int) -> None:
    """The first setup is written in earnest, and the others are copies with another setting."""
    for job in range(count):
        setup, seed = divmod(job, SEEDS)
        target = folder / ("few" if job < count // 10 else "rest") / f"{setup}-{seed}"
        settings = {"model.width": setup}
        if setup == 0:
            info = JobInfo(
                "devmap", "made_up", "tokens", "net", "random", seed, {}, settings, {}, ""
            )
            write_result(target, info, list(made_up_folds(seed)))
            continue
        (source,) = folder.glob(f"*/0-{seed}")
        target.mkdir(parents=True)
        (target / PREDICTIONS).hardlink_to(source / PREDICTIONS)
        stored = json.loads((source / RESULT).read_text())
        (target / RESULT).write_text(json.dumps(stored | {"settings": settings}))


def measure(folder: Path, form: str) -> tuple[float, float]:
    """Seconds of processor time, which other programs disturb least, and peak megabytes."""
    command = [sys.executable, "-m", "zoo", "report", str(folder), "--format", form]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / megabyte


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_jobs(folder, count)
        for form in ("table", "json"):
            # The short run is the noisier, so it is taken several times, on both sides of the long.
            short = [measure(folder / "few", form)[0] for _ in range(3)]
            many, peak = measure(folder, form)
            few = fmean([*short, *(measure(folder / "few", form)[0] for _ in range(3))])
            print(
                f"zoo report --format {form}: {count // 10} jobs {few:.1f} s, {count} jobs "
                f"{many:.1f} s ({peak:.0f} MB)"
            )
            what = f"A `{form}` report on {count:,} jobs against {count // 10:,}"
            headline(what, f"{many / few:.1f} times as long")


if __name__ == "__main__":
    main()
