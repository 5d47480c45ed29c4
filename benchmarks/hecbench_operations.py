"""Check the launches of `datamodule=hecbench` against the profiler's counts, and never its times.

The profiler counts machine instructions, which divisions and maths functions inflate. So a kernel
is compared only if it has floating-point operations, none of those, and no branch on data.
"""

import numpy as np

from zoo.analysis.work.account import Account
from zoo.datamodules.hecbench.datamodule import LABELLED, SETTLED, HecBench
from zoo.datamodules.hecbench.profiled import profiled_kernels
from zoo.errors import all_or_raise
from zoo.representations.work import account_all

INFLATING = ("divisions", "roots", "transcendentals", "powers", "fast_functions")


def is_comparable(account: Account) -> bool:
    inflated = any(account.features[name] for name in INFLATING)
    return account.features["flops"] > 0 and not inflated and not account.unknowns.data_branches


def main() -> None:
    data = HecBench()
    rows = data.table("hecbench").rows
    profiled = {
        f"{kernel.folder}/{kernel.symbol}": np.median(
            [float(line["SP_FLOP"]) + float(line["DP_FLOP"]) for line in kernel.lines.values()]
        )
        for kernel in profiled_kernels()
    }
    kernels = data.kernels([row.code for row in rows])
    pairs = [(kernel, row.launch) for kernel, row in zip(kernels, rows, strict=True) if row.launch]
    accounts = all_or_raise(account_all(pairs))
    for suite in (SETTLED, LABELLED):
        ratios = {
            row.name: account.features["flops"] / profiled[row.code]
            for row, account in zip(rows, accounts, strict=True)
            if row.suite == suite and profiled[row.code] and is_comparable(account)
        }
        factors = np.exp(np.abs(np.log(list(ratios.values()))))
        print(
            f"{suite}: of {len(ratios)} kernels, {np.sum(factors <= 1.1)} are within 10% of the "
            f"profiler's count, and {np.sum(factors <= 2)} within a factor of 2."
        )
        for (name, ratio), factor in zip(ratios.items(), factors, strict=True):
            if factor > 2:
                print(f"  {name}: {ratio:.3g} times the profiler's count")


if __name__ == "__main__":
    main()
