"""`work`'s flops and bytes against Oclgrind's, which simulates every instruction of a launch.

Each starter kernel runs at its smallest size, unoptimised. One whose control flow depends on data
is shown but not scored, since `work` then states an assumption and no count. On Debian, this needs
the packages oclgrind, liboclgrind-dev, opencl-c-headers, llvm-14-dev and g++.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from headlines import headline

from zoo.datamodules.starter import MANIFEST
from zoo.errors import UserError
from zoo.formats.arguments import TYPE
from zoo.formats.case import Case
from zoo.formats.manifest import read_manifest
from zoo.representations.work import account_all

FEATURES = ("flops", "bytes_read", "bytes_written")
TOLERANCE, TARGET = 0.05, 0.9
# Oclgrind runs a built-in as one step. These are the flops of the specification's formulas.
CALLS = {
    **dict.fromkeys(("fmuladd", "fma", "mad"), lambda lanes: 2 * lanes),
    "dot": lambda lanes: 2 * lanes - 1,
    "mix": lambda lanes: 3 * lanes,
}
_CALL = re.compile(
    r"call (?:llvm\.(\w+)\.(?:v(\d+))?|_Z\d+(fma|mad|dot|mix)(?:Dv(\d+)_[fd]|[fd](?![a-z]{3})))"
)


def build_plugin(folder: Path, llvm_config: str) -> Path:
    flags = subprocess.check_output([llvm_config, "--cxxflags"], text=True).split()
    plugin, source = folder / "lanes.so", Path(__file__).with_suffix(".cpp")
    subprocess.run(
        ["g++", *flags, "-fexceptions", "-fno-rtti", "-shared", "-fPIC", source, "-o", plugin],
        check=True,
    )
    return plugin


def simulation(case: Case, order: list[str]) -> str:
    """A file for oclgrind-kernel, with the data that `zoo measure` would use."""
    local = case.local_size or (1,)
    lines = ["kernel.cl", str(case.kernel.name)]
    lines += [" ".join(map(str, (*sides, 1, 1)[:3])) for sides in (case.global_size, local)]
    for argument in sorted(case.arguments, key=lambda each: order.index(each.name)):
        if argument.role == "local":
            lines.append(f"<size={argument.bytes}>")
        else:
            values = " ".join(map(str, argument.data(case.names).tolist()))
            scalar = TYPE.fullmatch(argument.type)["scalar"]
            lines.append(f"<size={argument.bytes} {scalar}> {values}")
    return "\n".join(lines) + "\n"


def simulate(case: Case, folder: Path, plugin: Path) -> Counter[str]:
    text = case.kernel.source.text
    signature = re.search(rf"\b{case.kernel.name}\s*\(([^)]*)\)", text)[1]
    shutil.copy(case.kernel.source.path, folder / "kernel.cl")
    (folder / "launch.sim").write_text(simulation(case, re.findall(r"(\w+)\s*(?:,|$)", signature)))
    options = " ".join(["-cl-opt-disable", *case.kernel.source.flags])
    command = ["oclgrind-kernel", "--inst-counts", "--plugins", plugin, "--build-options", options]
    output = subprocess.check_output([*command, "launch.sim"], cwd=folder, text=True)
    if " - lanes" not in output:
        sys.exit("Oclgrind did not load the plugin. Is --llvm-config that of its own LLVM?")
    counts = Counter[str]()
    for times, what in re.findall(r"(\d+) - (.*)", output.replace(",", "")):
        if what == "lanes":
            counts["flops"] += int(times)
        elif found := re.fullmatch(r"(load|store) global \((\d+) bytes\)", what):
            counts["bytes_read" if found[1] == "load" else "bytes_written"] += int(found[2])
        elif re.match(r"call _Z\d+atomic_\w+PU3AS1", what):
            counts.update(bytes_read=4 * int(times), bytes_written=4 * int(times))
        elif (found := _CALL.match(what)) and (name := found[1] or found[3]) in CALLS:
            counts["flops"] += int(times) * CALLS[name](int(found[2] or found[4] or 1))
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm-config", default="llvm-config-14", help="that of Oclgrind's LLVM")
    options = parser.parse_args()
    for program in ("oclgrind-kernel", "g++", options.llvm_config):
        if not shutil.which(program):
            parser.error(f"{program} is not installed. See --help.")
    smallest: dict[str, Case] = {}
    for case in sorted(read_manifest(MANIFEST), key=lambda case: case.transfer):
        smallest.setdefault(case.code, case)
    cases = sorted(smallest.values(), key=lambda case: (case.application, case.kernel.name))
    accounts = account_all([(case.kernel, case.launch) for case in cases])
    errors: dict[bool, list[float]] = {False: [], True: []}
    print(f"{'work / Oclgrind':22}" + "".join(f"{name:>24}" for name in FEATURES))
    with tempfile.TemporaryDirectory() as scratch:
        plugin = build_plugin(Path(scratch), options.llvm_config)
        for case, account in zip(cases, accounts, strict=True):
            if isinstance(account, UserError):
                raise account
            counts = simulate(case, Path(scratch), plugin)
            pairs = [(account.features[name], counts[name]) for name in FEATURES]
            error = max(abs(ours - theirs) / max(theirs, 1) for ours, theirs in pairs)
            errors[assumed := bool(account.assumptions)].append(error)
            cells = "".join(f"{f'{ours:.0f} / {theirs}':>24}" for ours, theirs in pairs)
            print(f"{case.kernel.name:22}{cells}{error:8.1%}{'  data' * assumed}", flush=True)
    within = {assumed: sum(e <= TOLERANCE for e in errors[assumed]) for assumed in errors}
    print(f"With branches on data: {within[True]} of {len(errors[True])} within 5%.")
    headline(
        "Starter kernels without branches on data, within 5% of Oclgrind's flops and bytes",
        f"{within[False]} of {len(errors[False])}",
    )
    return int(within[False] < TARGET * len(errors[False]))


if __name__ == "__main__":
    sys.exit(main())
