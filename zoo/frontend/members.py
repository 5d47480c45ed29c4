"""The numbers inside a kernel's struct arguments, with the names that debug information has."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from zoo.frontend.clang import emit_ir_with_types
from zoo.frontend.kernels import DEFINITION
from zoo.frontend.languages import OPENCL, language_of
from zoo.frontend.metadata import Metadata
from zoo.frontend.program import Function, Member, unquote
from zoo.kernel import Source

_MOST_ELEMENTS = 16
"""A longer array is taken as data."""
_MOST_MEMBERS = 1024
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_FLOATS = {2: "half", 4: "float", 8: "double"}


def lane_names(lanes: int) -> list[str]:
    """Returns what OpenCL C puts after a vector for each lane: `.x`, or `.s0` beyond four."""
    return [f".{'xyzw'[lane]}" if lanes <= 4 else f".s{lane:x}" for lane in range(lanes)]


def _members(debug: Metadata, type_: str, path: str, offset: int) -> Iterator[Member]:
    """Yields the numbers within a value of the type `type_`, which lies at `path` and `offset`."""
    fields = debug.fields(type_)
    tag, size = fields.get("tag", "").removeprefix("DW_TAG_"), int(fields.get("size", 0)) // 8
    if encoding := fields.get("encoding"):
        name = (_FLOATS if "float" in encoding else _INTEGERS).get(size)
        if name:
            name = "bool" if "boolean" in encoding else "u" * ("unsigned" in encoding) + name
            yield Member(path, name, offset, size)
    elif tag in ("structure_type", "class_type", "union_type"):
        for part in debug.listed(type_, "elements"):
            member = debug.fields(part)
            is_field = member.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance")
            if is_field and not re.search("Static|BitField|Virtual", member.get("flags", "")):
                inner = path + (f".{member['name']}" if "name" in member else "")
                start = offset + int(member.get("offset", 0)) // 8
                yield from _members(debug, member["baseType"], inner, start)
                if tag == "union_type":
                    break
    elif tag == "array_type":
        counts = [debug.fields(side).get("count", "") for side in debug.listed(type_, "elements")]
        sides = [int(count) if count.isdecimal() else 0 for count in counts]
        if 0 < (elements := math.prod(sides)) <= _MOST_ELEMENTS:
            names = ["".join(f"[{i}]" for i in index) for index in product(*map(range, sides))]
            if "Vector" in fields.get("flags", ""):
                names, elements = lane_names(elements), elements + (elements == 3)
            for position, name in enumerate(names):
                start = offset + position * size // elements
                yield from _members(debug, fields["baseType"], path + name, start)
    elif "baseType" in fields and not tag.endswith(("pointer_type", "reference_type")):
        yield from _members(debug, fields["baseType"], path, offset)


def with_members(function: Function, source: Source, ir: str) -> Function:
    """Returns a kernel's body with the members of each struct that it takes by value.

    `ir` is the kernel's IR as clang wrote it.
    """
    pairs = zip(function.parameters, function.arguments, strict=True)
    by_value = [parameter.space == "private" and type_.pointer for parameter, type_ in pairs]
    if not any(by_value):
        return function
    ir = emit_ir_with_types(source) if language_of(source) is OPENCL else ir
    heads = (head[0] for head in DEFINITION.finditer(ir) if unquote(head[2]) == function.name)
    subprogram, debug = re.search(r"!dbg (!\d+)", next(heads, "")), Metadata(ir)
    types = debug.listed(debug.fields(subprogram[1]).get("type", ""), "types") if subprogram else []
    if len(types) != len(by_value):
        return function
    parameters = (
        replace(parameter, members=tuple(islice(_members(debug, type_, "", 0), _MOST_MEMBERS)))
        if is_struct
        else parameter
        for parameter, type_, is_struct in zip(function.parameters, types, by_value, strict=True)
    )
    return replace(function, parameters=tuple(parameters))
