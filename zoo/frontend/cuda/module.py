"""The kernels in a program's IR: their names, what each reaches, and whether it can be counted."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from zoo.frontend import tuning
from zoo.frontend.cuda import names
from zoo.frontend.cuda.debug import DebugInformation
from zoo.frontend.cuda.headers import is_library
from zoo.frontend.cuda.lowering import FUNCTION
from zoo.frontend.program import GLOBAL_NAME, NAME

Error = tuple[str, int, str]
"""A file, a line and a message."""

_DEFINITION = re.compile(rf"{FUNCTION.pattern}|^@({NAME}) = .*\n", re.M)
_PLACE = re.compile(r",? !dbg (!\d+)")
_LOOP = re.compile(r", !llvm\.loop !\d+")
_REFUSED = re.compile(r"@__zoo_refused\(i32 (?:noundef )?(\d+)\)")
_ASSEMBLY = re.compile(r'call [^@"\n]* asm [^\n]*')
_ARGUMENT = re.compile(r"[(,] ?(ptr addrspace\(1\))?(?:[^,()]|\([^()]*\))*? %\d+(?=[,)])")
_OPENCL_TYPES = {"unsigned ": "u", "signed ": "", "long long": "long", "_Float16": "half"}
_PROBE = "__zoo_named<"


@dataclass(frozen=True)
class Entry:
    """One kernel."""

    name: str
    """As the source would name it. It is also its function's name in the IR."""
    symbol: str
    """Its mangled name."""
    error: Error | None = None
    """What stops it, or a function that it reaches, from being counted."""


def _definitions(ir: str) -> dict[str, str]:
    """Return the text of each function and variable, by its symbol as IR spells it."""
    return {match[1] or match[2]: match[0] for match in _DEFINITION.finditer(ir)}


def _reached(definitions: Mapping[str, str], roots: Iterable[str]) -> list[str]:
    reached = list(roots)
    seen = set(reached)
    for symbol in reached:
        used = dict.fromkeys(GLOBAL_NAME.findall(definitions[symbol]))
        reached += [name for name in used if name in definitions and name not in seen]
        seen.update(used)
    return reached


def only(ir: str, kernels: Iterable[str]) -> str:
    """Return the IR without the functions and variables that these kernels do not reach."""
    reached = set(_reached(_definitions(ir), (f'"{name}"' for name in kernels)))
    return _DEFINITION.sub(lambda m: m[0] if (m[1] or m[2]) in reached else "", ir)


def _error(function: str, errors: Sequence[Error], debug: DebugInformation) -> Error | None:
    if refused := _REFUSED.search(function):
        return errors[int(refused[1])]
    if assembly := _ASSEMBLY.search(function):
        location = _PLACE.search(assembly[0])
        return *debug.place(location[1] if location else ""), "an asm statement"
    return None


def _in_opencl(type_: str) -> str:
    for cpp, opencl in _OPENCL_TYPES.items():
        type_ = type_.replace(cpp, opencl)
    return type_


def _described(
    head: str,
    types: Sequence[str],
    attributes: Mapping[str, Sequence[int]],
    node: Callable[[str], str],
) -> str:
    """Return a kernel's first line with the metadata that an OpenCL kernel has."""
    spaces = [f"i32 {int(bool(pointer))}" for pointer in _ARGUMENT.findall(head)]
    metadata = {
        "kernel_arg_addr_space": spaces,
        "kernel_arg_base_type": [f'!"{_in_opencl(type_)}"' for type_ in types],
        **{name: [f"i32 {number}" for number in attributes[name]] for name in attributes},
    }
    attached = "".join(f"!{name} {node(', '.join(items))} " for name, items in metadata.items())
    return f"{head.removesuffix('{')}{attached}{{"


def with_entries(
    ir: str, errors: Sequence[Error], attributes: Mapping[str, int]
) -> tuple[str, list[Entry], str | None]:
    """Return the IR with its kernels named and described, the kernels, and the probed one's name.

    `attributes` hold for every kernel that does not set them itself.
    """
    debug, annotations = DebugInformation(ir), tuning.annotations(ir)
    ir = tuning.LIST.sub("", ir)
    definitions = _definitions(ir)
    subprograms = {
        symbol: place[1]
        for symbol, text in definitions.items()
        if text.startswith("define") and (place := _PLACE.search(text.partition("\n")[0]))
    }
    kernels = {
        symbol: names.normalised(debug.qualified_name(subprogram))
        for symbol, subprogram in subprograms.items()
        if " spir_kernel " in definitions[symbol].partition("@")[0]
    }
    probes = [symbol for symbol in kernels if kernels[symbol].startswith(_PROBE)]
    kernels = {symbol: name for symbol, name in kernels.items() if symbol not in probes}
    types = {symbol: debug.parameter_types(subprograms[symbol]) for symbol in kernels}
    overloads = Counter(kernels.values())
    for symbol, name in kernels.items():
        if overloads[name] > 1:
            kernels[symbol] = names.normalised(f"{name}({','.join(types[symbol])})")
    # Types that differ only in a qualifier are spelled alike, and IR escapes some characters.
    overloads = Counter(kernels.values())
    unusable = {name for name in overloads if overloads[name] > 1 or "\\" in name}
    kernels = {symbol: symbol if name in unusable else name for symbol, name in kernels.items()}

    nodes: list[str] = []
    first = ir.count("\n!")

    def node(items: str) -> str:
        nodes.append(f"!{first + len(nodes)} = !{{{items}}}\n")
        return nodes[-1].partition(" ")[0]

    def rewritten(function: re.Match[str]) -> str:
        symbol, (head, _, body) = function[1], function[0].partition("\n")
        if symbol in kernels:
            own = {name: (value,) for name, value in attributes.items()}
            head = _described(head, types[symbol], own | annotations.get(symbol, {}), node)
            head = re.sub(r"^define (\w+_odr|internal) ", "define ", head)
        elif symbol in subprograms and is_library(debug.file(subprograms[symbol])):
            # Once it is inlined, its instructions take the line of the call.
            return _LOOP.sub("", _PLACE.sub("", function[0]))
        return f"{head}\n{body}"

    failed = {symbol: _error(text, errors, debug) for symbol, text in definitions.items()}
    entries = [
        Entry(
            name, symbol, next(filter(None, map(failed.get, _reached(definitions, [symbol]))), None)
        )
        for symbol, name in kernels.items()
    ]
    ir = FUNCTION.sub(rewritten, ir)
    ir = GLOBAL_NAME.sub(lambda m: f'@"{kernels[m[1]]}"' if m[1] in kernels else m[0], ir)
    probed = [symbol for probe in probes for symbol in debug.template_symbols(subprograms[probe])]
    counted = [entry.name for entry in entries if not entry.error]
    return only(ir, counted) + "".join(nodes), entries, kernels.get(probed[0]) if probed else None
