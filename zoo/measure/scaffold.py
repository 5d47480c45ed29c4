"""A draft of a manifest, from kernels' signatures and from how they use their buffers."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from zoo.analysis.symbolic.kernel import SymbolicKernel
from zoo.analysis.work import signature
from zoo.errors import UserError
from zoo.formats.arguments import SCALARS, TYPE
from zoo.formats.manifest import VERSION
from zoo.formats.signatures import is_plain
from zoo.formats.sources import relative
from zoo.frontend.ir import load_ir
from zoo.frontend.languages import language_of
from zoo.frontend.program import Parameter
from zoo.frontend.workers import run_all
from zoo.kernel import Kernel
from zoo.measure.output import relative_flags
from zoo.system.sizes import format_shape

HEAD = f"""\
# A draft. Sizes, lengths and values are guesses: check them against the host's code.
version: {VERSION}
kernels:
"""
_GROUPS = {1: (64,), 2: (8, 8), 3: (4, 4, 4)}
_SIZES = {1: (4096, 65536, 1048576), 2: (64, 256, 1024), 3: (32, 64, 128)}
"""The sizes that a draft lists, by the power of n with which the work grows."""
_STRUCT_BYTES = 64


def _quoted(text: object) -> str:
    """Returns a value as JSON, which is YAML too. Characters that do not print are escaped."""
    return json.dumps(text, ensure_ascii=not json.dumps(text, ensure_ascii=False).isprintable())


def _declaration(parameter: Parameter, buffers: Mapping[str, signature.Buffer]) -> str:
    kind = re.sub("^unsigned ", "u", parameter.type.rstrip("*"))
    match = TYPE.fullmatch(kind)
    scalar = SCALARS.get(match["scalar"], "") if match else ""
    if parameter.type == "bool":
        return "uchar = 1"
    if not parameter.type.endswith("*"):
        if not scalar:
            raise UserError(f"a manifest cannot give its '{parameter.name}', of type {kind}.")
        return f"{kind} = {'n' if scalar.endswith(('int32', 'int64')) else 1}"
    role = buffers[parameter.name].role
    length = "wg" if role == "local" else " * ".join("n" * buffers[parameter.name].power)
    if scalar:
        return f"{role} {kind}[{length}]"
    fill = " = 0" * (role != "local")
    return f"{role} uchar[{_STRUCT_BYTES} * {length}]{fill}  # Put the size of {kind} here."


def _launch(kernel: Kernel) -> list[str]:
    """Returns the lines of an entry that follow from the kernel's code."""
    if not (language := language_of(kernel.source)).is_source:
        raise UserError(f"{kernel.source.path}: a manifest names a source, and this is LLVM IR.")
    program = load_ir(kernel, promote=True, lines=True, inline=True)
    symbolic, dimensions = SymbolicKernel(program), max(signature.dimensions(program), 1)
    buffers = signature.buffers(symbolic)
    # A CUDA kernel is only estimated, which can do without a struct that it takes by value.
    parameters = [
        parameter
        for parameter in program.entry.parameters
        if not language.is_cpp
        or parameter.space != "private"
        or parameter.type == "bool"
        or is_plain(parameter)
    ]
    is_dynamic = any(v.space == "local" and not v.size for v in program.variables.values())
    try:
        args = {p.name: _declaration(p, buffers) for p in parameters}
    except UserError as error:
        raise UserError(f"{kernel.source.path}: {kernel.name}: {error}") from error
    group = (program.group_shape or _GROUPS[dimensions])[:dimensions]
    depth = max((loop.depth for loop in symbolic.loops), default=0)
    power = max(dimensions + depth, 1, *(text.count("n *") + 1 for text in args.values()))

    # Whole work-groups, without work-items beyond the buffers' ends.
    unit = math.lcm(*group)
    sizes = sorted({-(-size // unit) * unit for size in _SIZES[min(power, 3)]})
    return [
        f"sizes: {sizes}",
        f"global: [{', '.join('n' * dimensions)}]",
        f"wgsizes: {format_shape(group)}",
        *["shared: 4 * wg  # Put the bytes of dynamic shared memory here."] * is_dynamic,
        "args:" if args else "args: {}",
        *(f"  {name}: {text}" for name, text in args.items()),
    ]


def _entry(folder: Path, kernel: Kernel) -> str:
    flags = relative_flags(kernel.source.flags, folder)
    lines = [
        f"source: {_quoted(relative(kernel.source.path, folder))}",
        f"kernel: {_quoted(kernel.name)}",
        *[f"flags: {_quoted(flags)}"] * bool(flags),
        *_launch(kernel),
    ]
    return "  - " + "\n    ".join(lines) + "\n"


def scaffold(kernels: Sequence[Kernel], folder: Path) -> list[str | UserError]:
    """Returns each kernel's entry below `HEAD`, for a manifest that lies in `folder`."""
    return run_all(partial(_entry, folder), kernels, [kernel.source.path for kernel in kernels])
