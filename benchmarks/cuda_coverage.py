"""How many of HeCBench's profiled CUDA kernels get counts, and how many get every representation.

    python benchmarks/cuda_coverage.py HECBENCH

HECBENCH is a checkout, as for hecbench_selection.py. Kernels are analysed, and never built or run.
Representations of one class differ only in the edges that they keep, so the fullest stands for all.
Programs come in a random order, so the totals printed on the way are those of a fair sample.
"""

import random
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from hecbench_selection import LeftOutError, build_settings, locate

from zoo.analysis.work.account import accounts
from zoo.datamodules.hecbench.profiled import ProfiledKernel, profiled_kernels
from zoo.errors import UserError, all_or_raise, attempt
from zoo.frontend.source import read_source
from zoo.kernel import Source
from zoo.representations.catalogue import by_name

OF_CODE = ("ast_df", "tokens", "cdfg_call_mem", "programl", "inst2vec", "opcount", "traits")
EXTRACTORS = {name: by_name(name).extract for name in OF_CODE}


def refusals(profiled: ProfiledKernel, sources: list[Source]) -> dict[str, object]:
    """Return why each step that fails for a kernel does."""
    try:
        kernel = locate(profiled, sources)
    except LeftOutError as error:
        return {"compiling": error.args[1]}
    steps = EXTRACTORS | {"work": lambda _: all_or_raise(accounts(kernel, [profiled.launch({})]))}
    results = {name: attempt(step, kernel) for name, step in steps.items()}
    return {name: result for name, result in results.items() if isinstance(result, UserError)}


def main() -> None:
    root, programs = Path(sys.argv[1]).resolve(), defaultdict(list)
    for profiled in profiled_kernels():
        if not profiled.symbol.startswith(("_ZN3cub", "_ZN6thrust")):
            programs[profiled.folder].append(profiled)
    tally: Counter[str] = Counter()
    for done, folder in enumerate(random.Random(0).sample(sorted(programs), len(programs)), 1):
        paths, options = build_settings(root / "src" / folder)
        sources = [replace(read_source(path, options), language="cu") for path in paths]
        for profiled in programs[folder]:
            failed = refusals(profiled, sources)
            counted = failed.keys().isdisjoint(("compiling", "work"))
            tally.update(kernels=1, compile=int("compiling" not in failed))
            tally.update(counts=int(counted), everything=int(not failed))
            for step, reason in failed.items():
                print(folder, step, " ".join(str(reason).replace(str(root), "").split()), sep=" | ")
        if done % 20 == 0 or done == len(programs):
            shares = (f"{name} {n:,} ({n / tally['kernels']:.1%})" for name, n in tally.items())
            print(f"{done} of {len(programs)} programs:", ", ".join(shares), flush=True)


if __name__ == "__main__":
    main()
