"""Time and memory of a training job on `datamodule=csv`, from 1,500 to 15,000 rows.

The files are made from the CLgen kernels and their timings on the AMD system. Kernels grow in
number with the rows, and each job starts with an empty cache, so it compiles all of its own.
"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

from headlines import headline
from watch import watch

from zoo.datamodules.clgen import TIMINGS, clgen_sources
from zoo.errors import UserError
from zoo.frontend import kernels_of_all
from zoo.system.download import fetch

COLUMNS = ("transfer", "wgsize", "runtime_cpu", "runtime_gpu")
JOB = ("task=devmap", "model=ggnn_cdfg", "split=kernel", "fold=0", "trainer.max_epochs=2")
LIMIT_MEGABYTES = 4000


def usable_rows(folder: Path) -> list[dict[str, str]]:
    """Write the kernels into `folder`, and return the rows of those that compile."""
    sources = clgen_sources()
    compiled = set()
    for source, kernels in zip(sources, kernels_of_all(sources), strict=True):
        if not isinstance(kernels, UserError):
            (folder / source.path).write_text(source.text, encoding="utf-8")
            compiled |= {(source.path, kernel.name) for kernel in kernels}
    with fetch(TIMINGS["amd"]).open(newline="") as file:
        published = list(csv.DictReader(file))
    rows = []
    for row in published:
        file_name, _, kernel = row["benchmark"].rpartition("-")
        if (file_name, kernel) in compiled:
            rows.append({"source": file_name, "kernel": kernel} | {c: row[c] for c in COLUMNS})
    left_out = len(published) - len(rows)
    print(f"{left_out} of {len(published)} rows are left out: their kernel does not compile.")
    return rows


def run(folder: Path, rows: list[dict[str, str]]) -> tuple[float, float]:
    """Seconds, and the peak megabytes of all processes together."""
    path = folder / f"{len(rows)}.csv"
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    with tempfile.TemporaryDirectory() as scratch:
        data = ("datamodule=csv", f"datamodule.path={path}", "logger=none", f"out={scratch}/out")
        done = watch(*JOB, *data, ZOO_CACHE=f"{scratch}/cache")
    return done.seconds, done.megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=3, default=(1500, 7500, 15000))
    sizes = sorted(parser.parse_args().rows)
    with tempfile.TemporaryDirectory() as scratch:
        rows = usable_rows(Path(scratch))
        if len(rows) < sizes[-1]:
            sys.exit(f"There are only {len(rows)} rows.")
        print(f"{'rows':>7}{'kernels':>9}{'seconds':>9}{'peak MB':>9}")
        runs = []
        for size in sizes:
            runs.append(run(Path(scratch), rows[:size]))
            kernels = len({row["source"] for row in rows[:size]})
            print(f"{size:>7}{kernels:>9}{runs[-1][0]:>9.1f}{runs[-1][1]:>9.0f}", flush=True)
    for what, unit, values in zip(
        ("time", "memory"), ("s", "MB"), zip(*runs, strict=True), strict=True
    ):
        # Start-up is in every figure, so linear growth shows as two equal slopes.
        slopes = [1000 * (values[i + 1] - values[i]) / (sizes[i + 1] - sizes[i]) for i in (0, 1)]
        print(
            f"{what}: {values[2] / values[0]:.2f}x for {sizes[2] / sizes[0]:.0f}x the rows; "
            f"{slopes[0]:.1f} then {slopes[1]:.1f} {unit} for each further 1,000"
        )
    longer = f"{runs[-1][0] / runs[0][0]:.1f} times as long"
    headline(f"A job on {sizes[-1]:,} rows against {sizes[0]:,}", longer)
    print(f"peak memory: {max(peak for _, peak in runs):.0f} MB (limit {LIMIT_MEGABYTES})")


if __name__ == "__main__":
    main()
