"""Choose the kernels of `datamodule=hecbench`, and write datamodules/hecbench/selection.json.

    python benchmarks/hecbench_selection.py HECBENCH

HECBENCH is a checkout of HeCBench at `COMMIT`. Its kernels are analysed, and never built or run.
No rule sees a time or an estimate. The first rule that applies names why a kernel is left out.
"""

import hashlib
import json
import re
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from zoo.analysis.work.unknowns import Unknowns
from zoo.datamodules.hecbench import ARGUMENTS, SELECTION
from zoo.datamodules.hecbench.profiled import ProfiledKernel, profiled_kernels
from zoo.errors import UserError, attempt, successes
from zoo.frontend.cuda.names import identifier, normalised
from zoo.frontend.includes import find_headers
from zoo.frontend.ir import load_ir
from zoo.frontend.kernels import name_of
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Source
from zoo.representations.work import account_all
from zoo.system.files import file_checksum

REPOSITORY, COMMIT = "zjin-lcf/HeCBench", "4c1aee3b8bfdbad1ee4e9e894dc31a2bc09f136a"
BUILD_FLAGS = ["-DNDEBUG", "-DGPU"]
"""FLOPBench built every program with CMake, for release."""
SIZED_BY_DEVICE = ("blockAccess", "gc", "graphB+", "quantAQLM", "scan")
"""The programs whose host sizes the grid by the device, as model-labelled from the host code."""
DISTINCTIVE = 60
"""The instructions from which two kernels with the same ones count as the same kernel."""


class LeftOutError(Exception):
    """A rule applies. The arguments are the rule and the details."""


def build_settings(folder: Path) -> tuple[list[Path], list[str]]:
    """Returns the CUDA sources and the flags that a program's CMakeLists.txt names."""
    text = re.sub(r"#.*", "", (folder / "CMakeLists.txt").read_text("utf-8"))
    text = re.sub(r"\$\{CMAKE_CURRENT_(LIST|SOURCE)_DIR\}", ".", text)
    for name, value in re.findall(r'set\((\w+) "(.*)"\)', text):
        text = text.replace(f"${{{name}}}", value)
    call = text.partition("add_hecbench_benchmark(")[2].partition(")")[0]
    _, *parts = re.split(r"(?<!\S)([A-Z_]{4,})(?!\S)", call)
    words = defaultdict(list, zip(parts[::2], map(str.split, parts[1::2]), strict=True))
    options = [word for word in words["COMPILE_OPTIONS"] if re.match("-D|.*(fast_m|maxrr)", word)]
    includes = [f"-I{(folder / name).resolve()}" for name in (*words["INCLUDE_DIRS"], ".")]
    as_cuda = " ".join(re.findall(r"set_source_files_properties\(([^)]*)LANGUAGE CUDA", text))
    names = [name for name in words["SOURCES"] if name.endswith(".cu") or name in as_cuda.split()]
    sources = [(folder / name).resolve() for name in names]
    return sources, [*BUILD_FLAGS, *options, *includes]


def locate(profiled: ProfiledKernel, sources: list[Source]) -> Kernel:
    """Returns the kernel behind a profiled symbol."""
    demangled = next(iter(profiled.lines.values()))["kernel_demangled"]
    word = re.compile(rf"\b{re.escape(identifier(normalised(demangled)))}\b".encode())
    holders = [
        source
        for source in sources
        if any(map(word.search, (source.text.encode(), *find_headers(source).contents.values())))
    ]
    if re.match(r"(void )?(cub|thrust)::", demangled):
        raise LeftOutError("are CUB's or Thrust's", demangled)
    errors = ["No source has it."]
    for source in holders:
        for spelling in (re.sub(r"^__nv_static.*?_(?=_Z)", "", profiled.symbol), demangled):
            if isinstance(name := attempt(name_of, Kernel(source, spelling)), str):
                return Kernel(source, name)
            errors.append(str(name))
    raise LeftOutError("use what the front end does not read", errors[-1])


def needs_arguments(unknowns: Unknowns) -> bool:
    return bool(unknowns.loop_arguments or unknowns.branch_arguments)


def judge(profiled: ProfiledKernel, kernel: Kernel, label: dict[str, Any]) -> bool:
    """Returns whether the work of a kernel that passes every rule needs its label."""
    if profiled.folder.removesuffix("-cuda") in SIZED_BY_DEVICE:
        raise LeftOutError("have a grid that follows the device", "")
    launches = [profiled.launch(label)] + [profiled.launch({})] * bool(label)
    accounts = account_all([(kernel, launch) for launch in launches])
    if isinstance(accounts[0], UserError):
        raise LeftOutError("cannot be counted", str(accounts[0]))
    labelled, bare = (successes(accounts)[position].unknowns for position in (0, -1))
    if any(loop.cause != "argument" for loop in labelled.loops):
        raise LeftOutError("have a loop on data", str(labelled.loops))
    if needs_arguments(labelled):
        missing = (*labelled.loop_arguments, *labelled.branch_arguments)
        raise LeftOutError("need an argument that has no label", ", ".join(missing))
    return needs_arguments(bare)


def shape_of(kernel: Kernel) -> str:
    """Returns a digest that is equal for copies of a kernel, whatever their variables' names."""
    instructions = load_ir(kernel, promote=True, inline=True).entry.instructions
    opcodes = [instruction.opcode for instruction in instructions]
    name = "" if len(opcodes) >= DISTINCTIVE else identifier(str(kernel.name))
    return hashlib.sha256(repr((name, opcodes)).encode()).hexdigest()[:8]


def select(root: Path) -> dict[str, Any]:
    """Applies the rules to every profiled kernel, and prints why each is left out."""
    labels = json.loads(ARGUMENTS.read_bytes())
    kernels: dict[str, dict[str, Any]] = {}
    flags, files, left_out, shapes = {}, set(), {}, defaultdict(list)
    ordered = sorted(profiled_kernels(), key=lambda kernel: (kernel.folder, kernel.symbol))
    for folder, program in groupby(ordered, key=lambda kernel: kernel.folder):
        paths, options = build_settings(root / "src" / folder)
        sources = [replace(read_source(path, options), language="cu") for path in paths]
        for profiled in program:
            code = f"{folder}/{profiled.symbol}"
            try:
                kernel = locate(profiled, sources)
                needs_label = judge(
                    profiled, kernel, labels.get(folder, {}).get(profiled.symbol, {})
                )
            except LeftOutError as error:
                left_out[code] = error.args[0]
                print(code, *error.args, sep=" | ", flush=True)
                continue
            path = Path(kernel.source.path).relative_to(root).as_posix()
            kernels[code] = {"source": path, "name": kernel.name, "needs_label": needs_label}
            flags[path] = [option.replace(str(root), "{root}") for option in options]
            files |= {root / path, *map(Path.resolve, find_headers(kernel.source).contents)}
            shapes[shape_of(kernel)].append(code)
    for shape, codes in shapes.items():
        if len({code.partition("/")[0] for code in codes}) > 1:
            for code in codes:
                kernels[code]["same_as"] = [shape]
    checksums = {path.relative_to(root).as_posix(): file_checksum(path) for path in sorted(files)}
    return {"files": checksums, "flags": flags, "kernels": kernels, "left_out": left_out}


def main() -> None:
    tables = select(Path(sys.argv[1]).resolve())
    parts = [f' "repository": "{REPOSITORY}"', f' "commit": "{COMMIT}"']
    for name, table in tables.items():
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
        parts.append(f' "{name}": {{\n' + ",\n".join(lines) + "\n }")
    SELECTION.write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")
    print(len(tables["kernels"]), "kernels are taken.", Counter(tables["left_out"].values()))


if __name__ == "__main__":
    main()
