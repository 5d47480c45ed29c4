"""Lets short-lived variables of one type share a stack slot, as a linear scan shares registers.

LLVM walks a function's dominator tree for each variable that it promotes, so thousands of loops
with a counter each would take quadratic time. Sharing changes nothing but the order of phis.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

FEW = 256
"""A function with at most this many variables is promoted quickly as it is."""
_LONGEST = 64
"""The most blocks that the life of a variable may span if it is to share a slot."""
_SLOT = re.compile(r"  (%[\w.]+) = alloca ([^,\[%]+), align")
_ACCESS = re.compile(r"  (?:(store) (?!volatile|atomic)|\S+ = load (?!volatile|atomic))(.*), ptr ")
_VALUE = re.compile(r"(label )?(%[\w.]+)")
_LABEL = re.compile(r"([\w.]+):")


@dataclass
class _Life:
    """The blocks from a variable's first store to its last use, and the lines that access it."""

    first: int
    last: int
    lines: list[int]


def _lives(lines: list[str]) -> Iterator[tuple[str, str, _Life]]:
    """Yields the name, type and life of each short-lived variable that is only accessed whole."""
    types: dict[str, str] = {}
    lives: dict[str, _Life] = {}
    labels, predecessors = [""], dict[str, list[int]]()
    for number, line in enumerate(lines):
        block = len(labels) - 1
        if slot := _SLOT.match(line):
            types[slot[1]] = slot[2]
            continue
        if label := _LABEL.match(line):
            labels.append(f"%{label[1]}")
            continue
        access = _ACCESS.match(line)
        for use in _VALUE.finditer(line):
            if use[1]:
                predecessors.setdefault(use[2], []).append(block)
            elif (name := use[2]) in types:
                is_address = access and access.end() == use.start()
                is_whole = access and f"{access[2]} ".startswith(f"{types[name]} ")
                if access and is_address and is_whole and (access[1] or name in lives):
                    life = lives.setdefault(name, _Life(block, block, []))
                    life.last = block
                    life.lines.append(number)
                else:
                    del types[name]
    for name, life in lives.items():
        if name in types and life.last - life.first <= _LONGEST:
            inside = labels[life.first + 1 : life.last + 1]
            entries = (block for label in inside for block in predecessors.get(label, ()))
            # If the store is the only way in, no value is needed outside these blocks.
            if all(life.first <= block <= life.last for block in entries):
                yield name, types[name], life


def shared(body: str) -> str:
    """Returns a function's instructions, as clang writes them at -O0, with fewer slots in use."""
    if body.count(" = alloca ") <= FEW:
        return body
    lines = body.split("\n")
    slots_by_type: dict[str, dict[str, int]] = {}
    for name, type_, life in list(_lives(lines)):
        busy_until = slots_by_type.setdefault(type_, {})
        free = (slot for slot in islice(busy_until, FEW) if busy_until[slot] < life.first)
        slot = next(free, name)
        busy_until[slot] = life.last
        for number in life.lines:
            lines[number] = lines[number].replace(f", ptr {name},", f", ptr {slot},")
    return "\n".join(lines)
