"""The bytes that a `getelementptr` steps over and that an `alloca` holds.

llvmlite does not give the type that these instructions name, so it is read from their text.
"""

import functools
import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

import llvmlite.binding as llvm

from zoo.frontend.program import STRUCT_NAME, Operand, Type

_ELEMENT = re.compile(r"= (?:alloca|getelementptr)(?: (?:inbounds|nuw|nusw|inalloca))* (.*)")
_CONSTANT_STEP = re.compile(r"getelementptr(?: \w+)* \(")
_INDICES = re.compile(r"((?:, i\d+ -?\d+)+)\)")
_INDEX = Type("i64", 8, floating=False)
_MOST_MEMBERS = 256


def element_type(instruction: str) -> str:
    """Returns the type that an `alloca` holds or a `getelementptr` steps over, from its text."""
    match = _ELEMENT.search(instruction)
    text, depth = match[1] if match else "", 0
    for position, character in enumerate(text):
        depth += (character in "{[<(") - (character in "}]>)")
        if character == "," and depth == 0:
            return text[:position]
    return text


class Layout:
    """The sizes and offsets of one module's types, from its `data_layout` and its structs."""

    def __init__(self, data_layout: str, structs: Mapping[str, str]) -> None:
        self._target, self._structs = llvm.create_target_data(data_layout), structs
        self._types: dict[str, Any] = {}
        self._members: dict[bytes, list[Any]] = {}
        # Types live as long as their modules, and the target data remembers them by address.
        self._modules: list[Any] = []

    def size(self, type_: Any) -> int:
        return int(self._target.get_abi_size(type_))

    def _parse(self, text: str) -> Any:
        if text not in self._types:
            needed: dict[str, str] = {}
            pending = STRUCT_NAME.findall(text)
            while pending:
                if (name := pending.pop()) not in needed:
                    needed[name] = self._structs[name]
                    pending += STRUCT_NAME.findall(needed[name])
            lines = [f"{name} = type {members}" for name, members in needed.items()]
            lines.append(f"declare void @f({text})")
            module = llvm.parse_assembly("\n".join(lines), llvm.create_context())
            self._modules.append(module)
            self._types[text] = next(module.get_function("f").arguments).type
        return self._types[text]

    def _member(self, type_: Any, position: int) -> Any:
        key = bytes(type_._ptr)
        if key not in self._members:
            self._members[key] = list(type_.elements)
        return self._members[key][position]

    def steps(self, instruction: str, indices: Sequence[Operand]) -> tuple[tuple[int, ...], int]:
        """Returns the `steps` and the `offset` of an `Instruction`, given its text and indices."""
        type_ = self._parse(element_type(instruction))
        steps, offset = [self.size(type_)], 0
        for index in indices[1:]:
            if type_.is_struct:
                offset += self._target.get_element_offset(type_, index.value)
                type_ = self._member(type_, index.value)
                steps.append(0)
            else:
                type_ = self._member(type_, 0)
                steps.append(self.size(type_))
        return tuple(steps[: len(indices)]), offset

    def offset(self, constant: str) -> int:
        """Returns the bytes that the `getelementptr`s of a constant address add to its global."""
        total = 0
        # An outer `getelementptr` is named before an inner one, and has its indices after it.
        starts = reversed([*_CONSTANT_STEP.finditer(constant)])
        for start, listed in zip(starts, _INDICES.findall(constant), strict=False):
            numbers = [int(word) for word in listed.replace(",", "").split()[1::2]]
            indices = [Operand("integer", _INDEX, number) for number in numbers]
            steps, offset = self.steps(f"= getelementptr {constant[start.end() :]}", indices)
            total += offset + sum(map(operator.mul, steps, numbers))
        return total

    @functools.cached_property
    def _by_size(self) -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for name, members in self._structs.items():
            if members != "opaque":
                names.setdefault(self.size(self._parse(name)), []).append(name)
        return names

    def members(self, size: int, context: str) -> list[tuple[Any, int]]:
        """Returns the scalars and vectors in a struct of `size` bytes, with the count of each.

        A copy does not name its type. Of several, one that the text `context` names is taken.
        """
        if not (names := self._by_size.get(size)):
            return []
        named = set(STRUCT_NAME.findall(context))
        pending = [(self._parse(max(names, key=named.__contains__)), 1)]
        leaves: list[tuple[Any, int]] = []
        while pending and len(leaves) + len(pending) <= _MOST_MEMBERS:
            type_, count = pending.pop()
            if type_.is_struct:
                pending += [(member, count) for member in type_.elements]
            elif type_.is_array:
                pending.append((self._member(type_, 0), count * type_.element_count))
            else:
                leaves.append((type_, count))
        return [] if pending else leaves
