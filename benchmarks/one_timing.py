"""`zoo predict --timed` on HeCBench: one GPU's measured time corrects another's estimate.

Each estimate comes from a fit that saw neither the kernel's program nor the target GPU. Each of
the other three GPUs serves as the timed one in turn. The controls are the estimate without a
timing, and the timing scaled by the ratio of the two GPUs' memory bandwidths.
"""

import argparse
import zlib

import numpy as np
from held_out import fitted_without

from zoo.costmodel.fitted import counts_of
from zoo.datamodules.hecbench.datamodule import HecBench
from zoo.datamodules.splits import applications
from zoo.prediction.selection import cost_model_of
from zoo.prediction.timed import TimedLaunch, corrected
from zoo.representations.work import Work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=3, help="of programs, for each target GPU")
    folds = parser.parse_args().folds
    data = HecBench()
    rows, devices = data.table("hecbench").rows, data.devices("hecbench")
    features = [value.features for value in data.represent(Work(), rows)]
    lots = [zlib.crc32(group.encode()) % folds for group in applications(rows)]
    results = []
    for fold in range(folds):
        tested = {
            row.index: position for position, row in enumerate(rows) if lots[position] == fold
        }
        for column, target in enumerate(devices):
            fitted = cost_model_of(fitted_without(data, lambda row: row.index in tested, column))  # noqa: B023
            for position in tested.values():
                work, seconds = (
                    counts_of([features[position]]),
                    np.array(rows[position].costs) / 1e3,
                )
                alone = corrected(fitted, work, target, [])
                for source, time in zip(devices, seconds, strict=True):
                    if source is not target and time > 0 and seconds[column] > 0:
                        timed = corrected(fitted, work, target, [TimedLaunch(source, time)])
                        scaled = time * source.memory_gbps / target.memory_gbps
                        estimates = timed.seconds[0], alone.seconds[0], scaled
                        results.append([seconds[column], *estimates, *timed.intervals[0]])
    measured, *estimates, low, high = np.array(results).T
    print(f"{len(measured):,} pairs of a timed and a target GPU, of {len(rows)} kernels\n")
    print("| Estimate | Within 2x, % | Median error |\n|---|---|---|")
    for name, times in zip(("`--timed`", "No timing", "By bandwidths"), estimates, strict=True):
        errors = np.exp(np.abs(np.log(times / measured)))
        print(f"| {name} | {100 * np.mean(errors <= 2):.1f} | {np.median(errors):.2f} |")
    print(
        f"\nIn the 80% interval of --timed: {np.mean((low <= measured) & (measured <= high)):.1%}"
    )


if __name__ == "__main__":
    main()
