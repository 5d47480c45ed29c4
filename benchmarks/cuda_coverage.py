"""How many of HeCBench's profiled CUDA kernels get counts, and how many get every representation.

    python benchmarks/cuda_coverage.py HECBENCH [PROGRAM...]

HECBENCH is a checkout, as for hecbench_selection.py. Kernels are analysed, and never built or run.
Representations of one class differ only in the edges that they keep, so the fullest stands for all.
"""

import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from hecbench_selection import LeftOutError, build_settings, locate

from zoo.datamodules.hecbench.profiled import profiled_kernels
from zoo.errors import UserError, successes
from zoo.frontend.source import read_source
from zoo.representations.catalogue import by_name
from zoo.representations.extraction import extract_all
from zoo.representations.work import account_all

OF_CODE = ("ast_df", "tokens", "cdfg_call_mem", "programl", "inst2vec", "opcount", "traits")


def main() -> None:
    root, chosen = Path(sys.argv[1]).resolve(), {f"{name}-cuda" for name in sys.argv[2:]}
    ordered = sorted(profiled_kernels(), key=lambda kernel: (kernel.folder, kernel.symbol))
    pairs, total = [], 0
    for folder, program in groupby(ordered, key=lambda kernel: kernel.folder):
        if chosen and folder not in chosen:
            continue
        paths, options = build_settings(root / "src" / folder)
        sources = [replace(read_source(path, options), language="cu") for path in paths]
        for profiled in program:
            try:
                pairs.append((locate(profiled, sources), profiled.launch({})))
            except LeftOutError as error:
                if "Thrust" in error.args[0]:
                    continue
                print(folder, "compiling", " ".join(error.args[1].split()), sep=" | ", flush=True)
            total += 1
    kernels = [kernel for kernel, _ in pairs]

    def report(what: str, count: int) -> None:
        print(f"{what}: {count:,} of {total:,} ({count / total:.1%})", flush=True)

    report("compile", len(kernels))
    failed = set()
    for name in (*OF_CODE, "work"):
        results = account_all(pairs) if name == "work" else extract_all(by_name(name), kernels)
        for position, result in enumerate(results):
            if isinstance(result, UserError):
                failed.add(position)
                print(kernels[position].name, name, " ".join(str(result).split()), sep=" | ")
        report(name, len(successes(results)))
    report("every representation", len(kernels) - len(failed))


if __name__ == "__main__":
    main()
