"""Check the launches of `datamodule=hecbench` against the profiler's counts, and never its times.

The profiler counts machine instructions, which divisions and maths functions inflate. So a kernel
is compared only if it has floating-point operations, none of those, and no branch on data.
"""

import headlines
import numpy as np

from zoo.datamodules.hecbench.datamodule import LABELLED, SETTLED, HecBench
from zoo.datamodules.hecbench.profiled import profiled_kernels
from zoo.representations.base import Features
from zoo.representations.work import Work

INEXACT = ("divisions", "roots", "transcendentals", "powers", "fast_functions", "data_branches")


def main() -> None:
    data = HecBench()
    rows = data.table("hecbench").rows
    profiled = {
        f"{kernel.folder}/{kernel.symbol}": np.median(
            [float(line["SP_FLOP"]) + float(line["DP_FLOP"]) for line in kernel.lines.values()]
        )
        for kernel in profiled_kernels()
    }
    counted = {
        row.code: work.features["flops"]
        for row, work in zip(rows, data.represent(Work(), rows), strict=True)
        if isinstance(work, Features) and not any(work.features[name] for name in INEXACT)
    }
    counts = []
    for suite in (SETTLED, LABELLED):
        ratios = {
            row.name: counted[row.code] / profiled[row.code]
            for row in rows
            if row.suite == suite and profiled[row.code] and counted.get(row.code)
        }
        factors = np.exp(np.abs(np.log(list(ratios.values()))))
        counts.append((f"`{suite}`", len(ratios), np.sum(factors <= 1.1), np.sum(factors <= 2)))
        for (name, ratio), factor in zip(ratios.items(), factors, strict=True):
            if factor > 2:
                print(f"  {name}: {ratio:.3g} times the profiler's count")
    headlines.table(
        ("Suite", "Compared", "Within 10%", "Within a factor of 2"),
        counts,
        "Kernels whose count of floating-point operations is that close to the profiler's.",
    )


if __name__ == "__main__":
    main()
