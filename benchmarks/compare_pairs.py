"""How often `zoo compare` orders two configurations rightly, where they differ by 20% or more.

The pairs are all those of one GPU in the tuning spaces `gemm` and `convolution`. The cost model is
fitted without both, and without their relatives. A tie counts as wrong, and a coin scores 50%.
"""

import argparse

import numpy as np
from held_out import fitted_without

from zoo.costmodel.fitted import counts_of
from zoo.datamodules.convolution import Convolution
from zoo.datamodules.gemm import Gemm
from zoo.datamodules.launches import Launches
from zoo.prediction.selection import cost_model_of, general_cost_model
from zoo.representations.work import Work

SPACES = {"gemm": Gemm, "convolution": Convolution}
DIFFERENCE = np.log(1.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=1000, help="configurations of each space")
    parser.add_argument("--shipped", action="store_true", help="do not fit: no held-out score")
    options = parser.parse_args()
    if options.shipped:
        fitted = general_cost_model()
    else:
        pool = Launches(options.sample)
        fitted = cost_model_of(fitted_without(pool, lambda row: row.suite in SPACES))
    print("| Space | GPU | Pairs | Ordered rightly, % | Any pair's ratio in its interval, % |")
    print("|---" * 5 + "|")
    for name, space in SPACES.items():
        data, shares = space(options.sample), []
        table = data.table(name)
        work = counts_of([value.features for value in data.represent(Work(), table.rows)])
        for column, device in enumerate(data.devices(name)):
            times = np.log([row.costs[column] for row in table.rows])
            estimate = fitted.estimate(work, device)
            logs, widths = np.log(estimate.seconds), estimate.ratio_widths
            ran = np.flatnonzero(np.isfinite(times))
            old, new = (ran[side] for side in np.triu_indices(len(ran), 1))
            measured, estimated = times[new] - times[old], logs[new] - logs[old]
            differ = np.abs(measured) >= DIFFERENCE
            shares.append(np.mean((measured * estimated > 0)[differ]))
            inside = np.mean(np.abs(measured - estimated) <= np.maximum(widths[old], widths[new]))
            cells = f"{differ.sum():,} | {100 * shares[-1]:.1f} | {100 * inside:.1f}"
            print(f"| `{name}` | {table.choices[column]} | {cells} |")
        print(f"| `{name}` | Mean | | {100 * np.mean(shares):.1f} | |", flush=True)


if __name__ == "__main__":
    main()
