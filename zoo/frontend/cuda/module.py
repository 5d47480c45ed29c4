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

SourceError = tuple[str, int, str]
"""The file, the line and the message of an error."""

_DEFINITION = re.compile(rf"{FUNCTION.pattern}|^@({NAME}) = .*\n", re.M)
_PLACE = re.compile(r",? !dbg (!\d+)")
_LOOP = re.compile(r", !llvm\.loop !\d+")
_REFUSED = re.compile(r"@__zoo_refused\(i32 (?:noundef )?(\d+)\)")
_ASSEMBLY = re.compile(r'call [^@"\n]* asm [^\n]*')
_ARGUMENT = re.compile(r"[(,] ?(ptr addrspace\(1\))?(?:[^,()]|\([^()]*\))*? %\d+(?=[,)])")
_PROBE = "__zoo_named<"


@dataclass(frozen=True)
class CudaKernel:
    """One kernel of a program, or one instance of a kernel template."""

    name: str
    """The name as the source would give it, which its function in the IR gets too."""
    symbol: str
    """The mangled name."""
    error: SourceError | None = None
    """The first error in the kernel or in a function that it reaches, if there is one."""


def _definitions(ir: str) -> dict[str, str]:
    """Returns the text of each function and variable, by its symbol as IR spells it."""
    return {match[1] or match[2]: match[0] for match in _DEFINITION.finditer(ir)}


def _reached(definitions: Mapping[str, str], roots: Iterable[str]) -> list[str]:
    reached = list(roots)
    seen = set(reached)
    for symbol in reached:
        used = dict.fromkeys(GLOBAL_NAME.findall(definitions[symbol]))
        reached += [name for name in used if name in definitions and name not in seen]
        seen.update(used)
    return reached


def only_reached_by(ir: str, kernels: Iterable[str]) -> str:
    """Returns the IR without the functions and variables that these kernels do not reach."""
    reached = set(_reached(_definitions(ir), (f'"{name}"' for name in kernels)))
    return _DEFINITION.sub(lambda m: m[0] if (m[1] or m[2]) in reached else "", ir)


def _error(
    function: str, errors: Sequence[SourceError], debug: DebugInformation
) -> SourceError | None:
    if refused := _REFUSED.search(function):
        return errors[int(refused[1])]
    if assembly := _ASSEMBLY.search(function):
        location = _PLACE.search(assembly[0])
        return *debug.place(location[1] if location else ""), "an asm statement"
    return None


def _described(
    head: str,
    types: Sequence[str],
    attributes: Mapping[str, Sequence[int]],
    add_node: Callable[[str], str],
) -> str:
    """Returns a kernel's first line with the metadata that an OpenCL kernel has."""
    spaces = [f"i32 {int(bool(pointer))}" for pointer in _ARGUMENT.findall(head)]
    metadata = {
        "kernel_arg_addr_space": spaces,
        "kernel_arg_base_type": [f'!"{names.opencl_spelling(type_)}"' for type_ in types],
        **{name: [f"i32 {number}" for number in attributes[name]] for name in attributes},
    }
    attached = "".join(f"!{name} {add_node(', '.join(items))} " for name, items in metadata.items())
    return f"{head.removesuffix('{')}{attached}{{"


def _unique_names(qualified: Mapping[str, str], types: Mapping[str, list[str]]) -> dict[str, str]:
    """Returns a name for each kernel's symbol. That of an overload has its parameters' types."""
    overloads = Counter(qualified.values())
    spelled = {
        symbol: names.normalised(f"{name}({','.join(types[symbol])})")
        if overloads[name] > 1
        else name
        for symbol, name in qualified.items()
    }
    # Types that differ only in a qualifier are spelled alike, and IR escapes some characters.
    uses = Counter(spelled.values())
    return {
        symbol: symbol if uses[name] > 1 or "\\" in name else name
        for symbol, name in spelled.items()
    }


def with_named_kernels(
    ir: str, errors: Sequence[SourceError], attributes: Mapping[str, int]
) -> tuple[str, list[CudaKernel], str | None]:
    """Returns the IR with its kernels named and described, the kernels, and the probed one's name.

    A probe is an instance of `__zoo_named`, whose argument is the kernel that a user asked for.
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
    qualified = {
        symbol: names.normalised(debug.qualified_name(subprogram))
        for symbol, subprogram in subprograms.items()
        if " spir_kernel " in definitions[symbol].partition("@")[0]
    }
    probes = [symbol for symbol, name in qualified.items() if name.startswith(_PROBE)]
    qualified = {symbol: name for symbol, name in qualified.items() if symbol not in probes}
    types = {symbol: debug.parameter_types(subprograms[symbol]) for symbol in qualified}
    kernels = _unique_names(qualified, types)
    defaults = {name: (value,) for name, value in attributes.items()}
    new_nodes: list[str] = []
    first_number = ir.count("\n!")

    def add_node(items: str) -> str:
        new_nodes.append(f"!{first_number + len(new_nodes)} = !{{{items}}}\n")
        return new_nodes[-1].partition(" ")[0]

    def rewritten(function: re.Match[str]) -> str:
        symbol, (head, _, body) = function[1], function[0].partition("\n")
        if symbol in kernels:
            head = _described(head, types[symbol], defaults | annotations.get(symbol, {}), add_node)
            head = re.sub(r"^define (\w+_odr|internal) ", "define ", head)
        elif symbol in subprograms and is_library(debug.file(subprograms[symbol])):
            # Once it is inlined, its instructions take the line of the call.
            return _LOOP.sub("", _PLACE.sub("", function[0]))
        return f"{head}\n{body}"

    error_in = {symbol: _error(text, errors, debug) for symbol, text in definitions.items()}
    entries = []
    for symbol, name in kernels.items():
        reached_errors = filter(None, map(error_in.get, _reached(definitions, [symbol])))
        entries.append(CudaKernel(name, symbol, next(reached_errors, None)))
    ir = FUNCTION.sub(rewritten, ir)
    ir = GLOBAL_NAME.sub(lambda m: f'@"{kernels[m[1]]}"' if m[1] in kernels else m[0], ir)
    ir = only_reached_by(ir, [entry.name for entry in entries if not entry.error])
    probed = [symbol for probe in probes for symbol in debug.template_symbols(subprograms[probe])]
    return ir + "".join(new_nodes), entries, kernels.get(probed[0]) if probed else None
