"""Which stores of a function may reach which of its loads, in near-linear time.

Addresses fall into locations by unification (Steensgaard, POPL 1996). Each location's stores are
then put into SSA form (Cytron et al., TOPLAS 1991), which a load follows backwards. Only a store
to the whole of a private variable hides the stores before it.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from zoo.analysis.dominators import DepthFirst, Dominators
from zoo.frontend.program import Function, Instruction, Operand

Edge = tuple[int, int]

MOST_STORES = 16
"""A load keeps only its nearest stores, or n accesses to one array would make n^2 edges."""

_ADDRESS = {"load": 0, "store": 1}


class _Locations:
    """Sets of pointers that may point into the same object. Parameters are taken as distinct."""

    def __init__(self, function: Function) -> None:
        self._parent: dict[Hashable, Hashable] = {}
        self._content: dict[Hashable, Hashable] = {}
        """Maps a location to the location that the pointers stored in it point to."""
        for instruction in function.instructions:
            self._learn(instruction)

    def _learn(self, instruction: Instruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        result = ("instruction", instruction.index)
        if opcode == "store":
            if operands[0].type.pointer and operands[0].kind != "constant":
                self._join(self._inside(operands[1]), self.of(operands[0]))
        elif instruction.callee and instruction.callee.name in ("llvm.memcpy", "llvm.memmove"):
            self._join(self._inside(operands[0]), self._inside(operands[1]))
        elif instruction.type.pointer and opcode == "load":
            self._join(self._inside(operands[0]), result)
        elif instruction.type.pointer:
            for operand in operands:
                if operand.type.pointer and operand.kind != "constant":
                    self._join(self.of(operand), result)

    def of(self, pointer: Operand) -> Hashable:
        return self.find((pointer.kind, pointer.text or pointer.value))

    def find(self, key: Hashable) -> Hashable:
        parent = self._parent
        while key in parent:
            parent[key] = parent.get(parent[key], parent[key])
            key = parent[key]
        return key

    def _inside(self, pointer: Operand) -> Hashable:
        return self._content.setdefault(self.of(pointer), object())

    def _join(self, one: Hashable, other: Hashable) -> None:
        while True:
            one, other = self.find(one), self.find(other)
            if one == other:
                return
            self._parent[other] = one
            content = self._content.pop(other, None)
            if content is None:
                return
            one, other = self._content.setdefault(one, content), content


@dataclass(eq=False)
class _MemoryVersion:
    """A location's state: after one store, or where control flow joins."""

    store: int | None
    earlier: list["_MemoryVersion"] = field(default_factory=list)
    """The states whose stores may still be visible."""


def _nearest_stores(version: _MemoryVersion) -> list[int]:
    stores: list[int] = []
    seen = set()
    pending = deque([[version]])
    while pending:
        for state in pending.popleft():
            if state not in seen:
                seen.add(state)
                pending.append(state.earlier)
                if state.store is not None:
                    stores.append(state.store)
                    if len(stores) == MOST_STORES:
                        return sorted(stores)
    return sorted(stores)


def _overwrites(function: Function, store: Instruction) -> bool:
    """Whether `store` writes the whole of a private variable, named directly."""
    value, address = store.operands
    if address.kind != "instruction":
        return False
    # Clang writes a vector of three as one of four.
    texts = {value.type.text, value.type.text.replace("<4 x", "<3 x")}
    slot = function.instructions[address.value].text
    return any(f"= alloca {text}, align" in slot for text in texts)


def _joins(
    search: DepthFirst,
    tree: Dominators,
    accesses: Mapping[Hashable, Sequence[Instruction]],
    hiding: Container[int],
) -> dict[int, dict[Hashable, _MemoryVersion]]:
    """Returns, by block, a new version of each location that its predecessors may disagree on."""
    frontier: dict[int, set[int]] = defaultdict(set)
    for block, nearest in tree.immediate.items():
        for runner in search.predecessors[block]:
            while runner != nearest and block not in frontier[runner]:
                frontier[runner].add(block)
                runner = tree.immediate[runner]
    joins: dict[int, dict[Hashable, _MemoryVersion]] = defaultdict(dict)
    for location, group in accesses.items():
        # A variable is dead outside what its initialisation dominates. Without this, n variables
        # and n early returns would meet in n^2 ways.
        first = group[0]
        is_scoped = first.index in hiding and all(
            tree.dominates(first.block, i.block) for i in group
        )
        scope = first.block if is_scoped else 0
        pending = list({access.block for access in group if access.opcode == "store"})
        while pending:
            for block in frontier[pending.pop()]:
                if location not in joins[block] and block != scope and tree.dominates(scope, block):
                    joins[block][location] = _MemoryVersion(None)
                    pending.append(block)
    return joins


def _versions_read(function: Function) -> dict[int, _MemoryVersion]:
    """Returns the version that each load reads, where any store comes before it."""
    locations = _Locations(function)
    objects = _count_objects(function, locations)
    search = DepthFirst([block.successors for block in function.blocks])
    tree = Dominators(search)
    place: dict[int, Hashable] = {}
    accesses: dict[Hashable, list[Instruction]] = defaultdict(list)
    hiding = set()
    for access in function.instructions:
        if access.opcode in _ADDRESS and access.block in search.rank:
            location = place[access.index] = locations.of(access.operands[_ADDRESS[access.opcode]])
            accesses[location].append(access)
            if (
                access.opcode == "store"
                and objects[location] == 1
                and _overwrites(function, access)
            ):
                hiding.add(access.index)
    joins = _joins(search, tree, accesses, hiding)
    below = defaultdict(list)
    for block, dominator in sorted(tree.immediate.items()):
        below[dominator].append(block)

    read = {}
    current: dict[Hashable, list[_MemoryVersion]] = defaultdict(list)
    # A block to enter, or the locations whose versions end as the walk leaves one.
    pending: list[int | list[Hashable]] = [0]
    while pending:
        step = pending.pop()
        if isinstance(step, list):
            for location in step:
                current[location].pop()
            continue
        changed = list(joins[step])
        for location, version in joins[step].items():
            current[location].append(version)
        for access in function.blocks[step].instructions:
            if access.opcode == "store":
                location = place[access.index]
                earlier = [] if access.index in hiding else current[location][-1:]
                current[location].append(_MemoryVersion(access.index, earlier))
                changed.append(location)
            elif access.opcode == "load" and (versions := current[place[access.index]]):
                read[access.index] = versions[-1]
        for successor in function.blocks[step].successors:
            for location, version in joins[successor].items():
                version.earlier += current[location][-1:]
        pending += [changed, *below[step]]
    return read


def _count_objects(function: Function, locations: _Locations) -> Counter[Hashable]:
    """Returns how many variables, buffers and globals each location stands for."""
    objects: set[Hashable] = {("argument", i) for i in range(len(function.arguments))}
    for instruction in function.instructions:
        if instruction.opcode == "alloca":
            objects.add(("instruction", instruction.index))
        objects.update(("global", o.text) for o in instruction.operands if o.kind == "global")
    return Counter(map(locations.find, objects))


def memory_edges(function: Function) -> Iterator[Edge]:
    """Yields each store together with each load that may read what it wrote."""
    stores: dict[_MemoryVersion, list[int]] = {}
    for load, version in sorted(_versions_read(function).items()):
        if version not in stores:
            stores[version] = _nearest_stores(version)
        for store in stores[version]:
            yield store, load
