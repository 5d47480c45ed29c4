"""Rewrites the IR of a CUDA program into what clang writes for the same kernels in OpenCL C."""

import re
from collections import Counter
from collections.abc import Mapping

from zoo.frontend.cuda.flags import Settings
from zoo.frontend.program import NAME, STRUCT_NAME

FUNCTION = re.compile(rf"^define [^@\n]*@({NAME})\(.*\{{\n(?:.*\n)*?\}}\n", re.M)

_NOISE = re.compile(
    rf"^[ \t]*#dbg_.*\n|^\${NAME} = comdat .*\n|,? comdat(?:\(\${NAME}\))?(?=[ ,\n])"
    r"|^@llvm\.(?:compiler\.)?used = .*\n|^; Function Attrs.*\n"
    r'|^  call void asm (?:\w+ )*"",.*\n',
    re.M,
)
_NATIVE_WIDTHS = re.compile(r'^(target datalayout = "[^"]*)-n8:16:32:64', re.M)
"""OpenCL's target names no native widths. With them, LLVM would compute indices in 64 bits."""
_BUILTIN = re.compile(r"@opencl\.(\w+)\.(\w+)")
_DECLARATION = re.compile(rf"^declare [^@\n]*@({NAME})\(.*\n", re.M)
_CONSTANT = re.compile(
    rf"^@({NAME}) = ([\w ]*)addrspace\(1\)((?: \w+)? constant )(?!.*llvm\.metadata)", re.M
)
_STATIC = re.compile(r"^(@\S+ = internal addrspace\(1\)) global ", re.M)
_USE = re.compile(rf"(?:(addrspacecast \(ptr addrspace\(1\) )|(?<= ))@({NAME})")
_GENERIC = "ptr addrspace(4)"
_VALUE = re.compile(r"%\d+\b")
_DEFINED = re.compile(r"^  (%\d+) = (.*)\n", re.M)
_QUERY = re.compile(r"call [^@]*@opencl\.(get_\w+)\.j\(i32 noundef (\d)\)")
_INDEX_STEP = re.compile(r"(trunc(?= i64)|(?:add|mul)(?= i32 %\d+, %))")
_GLOBAL_QUERIES = {
    formula.format(axis): f"@opencl.{query}.j(i32 {axis})"
    for formula, query in (
        ("add(get_local_id({0}), mul(get_group_id({0}), get_local_size({0})))", "get_global_id"),
        ("mul(get_local_size({0}), get_num_groups({0}))", "get_global_size"),
    )
    for axis in range(3)
}
_SLOT_CAST = re.compile(r"^  (%\d+) = addrspacecast ptr (%\d+) to ptr addrspace\(4\).*\n", re.M)
_ADDRESS = re.compile(r", ptr addrspace\(4\) (%\d+)(?=, align)")
_SLOT = re.compile(r"^  (%\d+) = alloca .*\n", re.M)
_COERCION = re.compile(
    r"store ptr addrspace\(1\) (%\d+), ptr (%\d+), align 8.*\n"
    r"  (%\d+) = load ptr addrspace\(4\), ptr \2, align 8"
)
_COPY = re.compile(
    r"call void @llvm\.memcpy\.[\w.]+\((ptr(?: addrspace\(\d\))?) align (\d+) (.*?), "
    r"(ptr(?: addrspace\(\d\))?) align (\d+) (.*), i64 (2|4|8|16|32), i1 false\)(?: #\d+)?(.*)"
)
_STRUCT = re.compile(rf"^(%{NAME}) = type \{{ (.*) \}}$", re.M)
_BYTES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "half": 2, "bfloat": 2, "float": 4, "double": 8}
_WIDEST = 16
"""The bytes of the widest access that a thread can make."""
_DIVISION = re.compile(r"= fdiv (?:\w+ )*?float (\S+), ([^,\s]+)")
_FAST_DIVISION = "@opencl.native_divide.ff"
_DECLARED = "".join(
    f"declare spir_func {signature} nounwind willreturn memory(none)\n"
    for signature in (
        f"float {_FAST_DIVISION}(float, float)",
        *(f"i64 @opencl.get_global_{query}.j(i32)" for query in ("id", "size")),
    )
)
"""The declarations of the built-ins that only these rewrites call."""


def _with_builtins(ir: str, approximated: frozenset[str]) -> str:
    """Gives each built-in its symbol in OpenCL C, or that of its fast form."""

    def symbol(builtin: re.Match[str]) -> str:
        name, types = builtin.groups()
        if name in approximated and set(types) == {"f"}:
            name = "native_powr" if name == "pow" else f"native_{name}"
        return f"@_Z{len(name)}{name}{types}"

    def division(match: re.Match[str]) -> str:
        if not match[2].startswith("%"):
            return f"= fdiv arcp float {match[1]}, {match[2]}"
        return f"= call spir_func float {_FAST_DIVISION}(float {match[1]}, float {match[2]})"

    if "divide" in approximated:
        ir = _DIVISION.sub(division, ir)
    declared: set[str] = set()

    def once(declaration: re.Match[str]) -> str:
        is_repeated = declaration[1] in declared
        declared.add(declaration[1])
        return "" if is_repeated else declaration[0]

    return _DECLARATION.sub(once, _BUILTIN.sub(symbol, ir + _DECLARED))


def _with_memories(ir: str) -> str:
    """Moves constants to constant memory, and keeps LLVM from taking a static variable for zero."""
    constants = {match[1] for match in _CONSTANT.finditer(ir)}
    ir = _CONSTANT.sub(r"@\1 = \2addrspace(2)\3", ir)

    def use(match: re.Match[str]) -> str:
        cast, symbol = match.groups()
        if symbol not in constants:
            return match[0]
        moved = f"addrspacecast (ptr addrspace(2) @{symbol}"
        return moved if cast else f"{moved} to ptr addrspace(1))"

    ir = _USE.sub(use, ir)
    return _STATIC.sub(r"\1 externally_initialized global ", ir)


def _without_unused(definitions: re.Pattern[str], function: str) -> str:
    """Removes the `definitions` whose value the function never mentions again."""
    mentions = Counter(_VALUE.findall(function))
    return definitions.sub(lambda match: match[0] if mentions[match[1]] > 1 else "", function)


def _with_private_slots(function: str) -> str:
    """Loads and stores each variable where it lies, and not through a generic pointer to it."""
    slots = dict(_SLOT_CAST.findall(function))
    function = _ADDRESS.sub(lambda m: f", ptr {slots[m[1]]}" if m[1] in slots else m[0], function)
    function = _COERCION.sub(rf"\3 = addrspacecast ptr addrspace(1) \1 to {_GENERIC}", function)
    return _without_unused(_SLOT, _without_unused(_SLOT_CAST, function))


def _with_global_ids(function: str) -> str:
    """Writes `blockIdx.x * blockDim.x + threadIdx.x` and `gridDim.x * blockDim.x` as one query."""
    definitions = dict(_DEFINED.findall(function))
    mentions = Counter(_VALUE.findall(function))
    replaced: dict[str, str] = {}

    def formula(value: str, depth: int) -> tuple[str, list[str]]:
        """Returns how a value is computed, with operands in sorted order, and from which values."""
        definition = definitions.get(value, "")
        if query := _QUERY.match(definition):
            return f"{query[1]}({query[2]})", [value]
        step = _INDEX_STEP.match(definition)
        operands = _VALUE.findall(definition) if step and depth else []
        if not step or not operands or any(mentions[operand] > 2 for operand in operands):
            return "", []
        parts = sorted(formula(operand, depth - 1) for operand in operands)
        text = parts[0][0] if step[1] == "trunc" else f"{step[1]}({', '.join(p[0] for p in parts)})"
        return text, [value, *(used for _, values in parts for used in values)]

    for value in definitions:
        text, values = formula(value, 3)
        if text in _GLOBAL_QUERIES:
            place = "".join(definitions[value].partition(", !dbg")[1:])
            wide = f"%global.{value[1:]}"
            replaced |= dict.fromkeys(values, "")
            replaced[value] = (
                f"  {wide} = call spir_func i64 {_GLOBAL_QUERIES[text]}{place}\n"
                f"  {value} = trunc i64 {wide} to i32{place}\n"
            )
    return _DEFINED.sub(lambda line: replaced.get(line[1], line[0]), function)


def _vectors(ir: str) -> dict[str, tuple[int, str]]:
    """Returns the structs whose members are all of one scalar type, with their count and type."""
    vectors = {}
    for name, listed in _STRUCT.findall(ir):
        members = listed.split(", ")
        if array := re.fullmatch(r"\[(\d{1,2}) x (\w+)\]", listed):
            members = [array[2]] * int(array[1])
        if len(members) > 1 and len(set(members)) == 1 and members[0] in _BYTES:
            vectors[name] = len(members), members[0]
    return vectors


def _with_vector_copies(function: str, vectors: Mapping[str, tuple[int, str]]) -> str:
    """Copies an aligned struct, such as a `float4`, with one load and one store, as a GPU does."""
    definitions = dict(_DEFINED.findall(function))

    def pointee(pointer: str) -> str:
        definition = definitions.get(pointer, "")
        if cast := re.match(r"addrspacecast [^%]*(%\d+)", definition):
            return pointee(cast[1])
        named = STRUCT_NAME.search(definition)
        return named[0] if named else ""

    def copy(call: re.Match[str]) -> str:
        target_type, target_align, target, origin_type, origin_align, origin, bytes_, place = (
            call.groups()
        )
        size = int(bytes_)
        shapes = [
            vectors[type_] for type_ in (pointee(target), pointee(origin)) if type_ in vectors
        ]
        shapes += [(4, "i32")]  # Only its size is known where it is copied between two pointers.
        shapes = [(lanes, scalar) for lanes, scalar in shapes if lanes * _BYTES[scalar] == size]
        if not shapes or min(int(target_align), int(origin_align)) < min(size, _WIDEST):
            return call[0]
        vector, value = "<{} x {}>".format(*shapes[0]), f"%copy.{call.start()}"
        return (
            f"{value} = load {vector}, {origin_type} {origin}, align {origin_align}{place}\n"
            f"  store {vector} {value}, {target_type} {target}, align {target_align}{place}"
        )

    return _COPY.sub(copy, function)


def lowered(ir: str, settings: Settings) -> str:
    """Returns the IR with OpenCL's built-ins, address spaces and vector accesses."""
    ir, vectors = _NATIVE_WIDTHS.sub(r"\1", _NOISE.sub("", ir), 1), _vectors(ir)

    def rewritten(function: re.Match[str]) -> str:
        return _with_global_ids(_with_private_slots(_with_vector_copies(function[0], vectors)))

    return _with_memories(_with_builtins(FUNCTION.sub(rewritten, ir), settings.approximated))
