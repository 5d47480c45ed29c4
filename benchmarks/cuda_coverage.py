"""How many of HeCBench's profiled CUDA kernels get counts, and how many get every representation.

    python benchmarks/cuda_coverage.py HECBENCH [PROGRAM...]

HECBENCH is a checkout, as for hecbench_selection.py. Kernels are analysed, and never built or run.
Representations of one class differ only in the edges that they keep, so the fullest stands for all.
"""

import sys
from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from hecbench_selection import LeftOutError, build_settings, locate

from zoo.datamodules.hecbench.profiled import profiled_kernels
from zoo.errors import UserError
from zoo.frontend.source import read_source
from zoo.representations.catalogue import by_name
from zoo.representations.extraction import extract_all
from zoo.representations.work import account_all

OF_CODE = ("ast_df", "tokens", "cdfg_call_mem", "programl", "inst2vec", "opcount", "traits")


def main() -> None:
    root, chosen = Path(sys.argv[1]).resolve(), {f"{name}-cuda" for name in sys.argv[2:]}
    ordered = sorted(profiled_kernels(), key=lambda kernel: (kernel.folder, kernel.symbol))
    tally: Counter[str] = Counter()
    for folder, program in groupby(ordered, key=lambda kernel: kernel.folder):
        if chosen and folder not in chosen:
            continue
        paths, options = build_settings(root / "src" / folder)
        sources = [replace(read_source(path, options), language="cu") for path in paths]
        pairs = []
        for profiled in program:
            try:
                pairs.append((locate(profiled, sources), profiled.launch({})))
            except LeftOutError as error:
                if "Thrust" not in error.args[0]:
                    tally["kernels"] += 1
                    print(folder, "compiling", " ".join(error.args[1].split()), sep=" | ")
        if not pairs:
            continue
        kernels = [kernel for kernel, _ in pairs]
        results = {name: extract_all(by_name(name), kernels) for name in OF_CODE}
        results["work"] = account_all(pairs)
        for position, kernel in enumerate(kernels):
            failed = [name for name in results if isinstance(results[name][position], UserError)]
            tally.update(kernels=1, compile=1, counts="work" not in failed, everything=not failed)
            for name in failed:
                reason = " ".join(str(results[name][position]).split())
                print(folder, name, kernel.name, reason, sep=" | ", flush=True)
    for name in ("compile", "counts", "everything"):
        print(
            f"{name}: {tally[name]:,} of {tally['kernels']:,} ({tally[name] / tally['kernels']:.1%})"
        )


if __name__ == "__main__":
    main()
