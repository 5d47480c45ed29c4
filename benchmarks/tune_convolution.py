"""`zoo tune` on the T1 file of `convolution`, as it is published, against the published timings.

It prints the measured speed of each GPU's first pick, and of the best of its first ten, as shares
of the best speed. Its estimates must be those that `datamodule=convolution` is scored by. As
there, only use_shmem=1 counts, since the published kernel has no such parameter.
"""

import argparse
import math
import shutil
import tempfile
from pathlib import Path

from held_out import fitted_without

import zoo
from zoo.costmodel.fitted import counts_of
from zoo.datamodules.convolution import Convolution
from zoo.datamodules.launches import Launches
from zoo.prediction.selection import cost_model_of
from zoo.representations.work import Work
from zoo.system.download import RemoteFile, fetch

SPACE = RemoteFile(
    "AutoTuningAssociation/benchmark_hub",
    "8eeb99e7179e6838af95d392ac6c60cebfd8c434",
    "kernels/convolution_milo.json",
    "7d64a0b6456ed3b3b075670b57e159624957bd3fcf6fee9e827ee2534d211b70",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, help="default: every configuration")
    parser.add_argument("--shipped", action="store_true", help="do not fit: no held-out score")
    options, data, checkpoint = parser.parse_args(), Convolution("all"), zoo.load()
    if not options.shipped:
        checkpoint = fitted_without(Launches(), lambda row: row.suite == "convolution")
    table, fitted = data.table("convolution"), cost_model_of(checkpoint)
    rows = {frozenset(row.code.split()): row for row in table.rows}
    with tempfile.TemporaryDirectory() as folder:
        for file in (SPACE, *data.sources):
            shutil.copy(fetch(file), Path(folder, Path(file.path).name))
        path = Path(folder, Path(SPACE.path).name)
        tuned = zoo.tune(path, checkpoint, devices=table.choices, budget=options.budget)
    print(
        f"{len(tuned):,} configurations, {sum(bool(t.refused) for t in tuned):,} of them refused\n"
    )
    known = []
    for prediction in tuned:
        settings = {f"{name}={value}" for name, value in prediction.parameters.items()}
        if row := rows.get(frozenset(settings - {"use_shmem=1", "use_cmem=1"})):
            known.append((prediction, row))
    print("| GPU | First pick, % | Best of ten, % | Off the data set's estimates by, % |")
    print("|---" * 4 + "|")
    for column, (gpu, device) in enumerate(
        zip(table.choices, data.devices("convolution"), strict=True)
    ):
        able = [pair for pair in known if gpu in pair[0].estimates]
        picks = sorted(able, key=lambda pair: pair[0].estimates[gpu])[:10]
        best = min(row.costs[column] for row in table.rows if row.costs[column] > 0)
        speeds = [best / row.costs[column] if row.costs[column] > 0 else 0 for _, row in picks]
        values = data.represent(Work(), [row for _, row in picks])
        scored = fitted.estimate(counts_of([value.features for value in values]), device).seconds
        pairs = zip(picks, scored, strict=True)
        off = max(
            abs(math.log(pick.estimates[gpu] / 1e3 / seconds)) for (pick, _), seconds in pairs
        )
        print(f"| {gpu} | {100 * speeds[0]:.0f} | {100 * max(speeds):.0f} | {100 * off:.2f} |")


if __name__ == "__main__":
    main()
