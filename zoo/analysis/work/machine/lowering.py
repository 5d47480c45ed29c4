"""What a GPU's back end makes of optimised IR, as far as that changes what is executed.

LLVM's passes stop before instruction selection, and its back ends for GPUs cannot stand in for the
makers' own. This module does the steps that they all share: it folds constant offsets into
addresses, fuses pairs of operations, and merges neighbouring accesses to local memory.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from zoo.analysis.dominators import Dominators
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.kernel import CountedLoop, MemoryReference, SymbolicKernel
from zoo.analysis.symbolic.terms import Term, split_constant
from zoo.analysis.work.machine.instructions import cost_of, name_of
from zoo.frontend.program import Instruction, users_among

WIDEST_ACCESS = 16
"""The most bytes that one instruction of a GPU loads or stores."""
_UNROLLING = {8: 16, 16: 8, 64: 4}
"""For a loop of at most so many instructions, how many iterations compilers put side by side."""
_CASTS = ("sext", "zext", "trunc", "bitcast", "addrspacecast", "freeze", "ptrtoint", "inttoptr")
LINEAR = ("add", "sub", "mul", "shl", "mul24", "mad24", "icmp", "getelementptr", "phi", *_CASTS)
"""An index that is made of these alone advances by one addition in each iteration of a loop."""
_VIEWS = ("extractelement", "shufflevector", "extractvalue", "fneg", *_CASTS)
"""These name registers that already hold their value."""
_ADDRESSING = ("getelementptr", "addrspacecast")
_LOGIC = ("and", "or", "xor")
_FUSED_INTO = {
    "fmul": ("fadd", "fsub"),
    **dict.fromkeys(("mul", "mul24", "shl", "add"), ("add", "sub")),
    **dict.fromkeys(_LOGIC, _LOGIC),
}
"""Pairs that are one instruction, such as a multiply-add or a logic operation of three inputs."""


def producers(instruction: Instruction) -> list[int]:
    """Returns the position of each instruction whose result is an operand of `instruction`."""
    return [operand.value for operand in instruction.operands if operand.kind == "instruction"]


def _alignment(base: Term) -> int:
    """Returns a number of bytes that divides every value of `base`."""
    steps = [step for atoms, step in base.summands if all(atom.op != "buffer" for atom in atoms)]
    return math.gcd(WIDEST_ACCESS, *map(int, steps))


def _merged(neighbours: Sequence[MemoryReference], base: Term) -> list[MemoryReference]:
    """Returns accesses at constant offsets from `base`, with each aligned run as one access."""
    size, alignment, merged = neighbours[0].access.size, _alignment(base), []
    by_offset: dict[float, MemoryReference] = {}
    for neighbour in neighbours:
        if by_offset.setdefault(split_constant(neighbour.address)[1], neighbour) is not neighbour:
            merged.append(neighbour)
    for offset in sorted(by_offset):
        if (reference := by_offset.pop(offset, None)) is None:
            continue
        for width in (WIDEST_ACCESS, WIDEST_ACCESS // 2):
            others = [offset + step for step in range(size, width, size)]
            if size < width <= alignment and not offset % width and set(others) <= by_offset.keys():
                for other in others:
                    del by_offset[other]
                access = replace(reference.access, size=width)
                reference = replace(reference, access=access, size=terms.number(width))
                break
        merged.append(reference)
    return merged


class LoweredKernel:
    """An optimised kernel, with what a back end would make of each of its instructions.

    Its sets and mappings know an instruction by its position in the function.
    """

    def __init__(self, symbolic: SymbolicKernel) -> None:
        self.symbolic, self.instructions = symbolic, symbolic.function.instructions
        self.users = users_among(self.instructions)
        self.costs = [cost_of(instruction) for instruction in self.instructions]
        self.indexing = self._find_indexing()
        """The integer instructions that only make addresses and steer loops."""
        self.held_by: dict[int, int] = {}
        """For an instruction that needs no register of its own, the one whose register it uses."""
        self.free: set[int] = set()
        """The instructions that are part of an address or of another instruction."""
        self.uniform: set[int] = set()
        """The instructions whose value is the same in all work-items of a warp."""
        self.references: dict[int, list[MemoryReference]] = {}
        """The accesses that each instruction issues."""
        for reference in self._issued_references():
            self.references.setdefault(reference.instruction.index, []).append(reference)
        self._fold()
        self.sunk = self._find_sunk()
        """For an operation that only one later block uses, that block."""
        outer_loops = {loop.parent for loop in symbolic.loops.values()}
        self.unrolling = {
            loop: self._unrolling(loop) if loop not in outer_loops else 1
            for loop in symbolic.loops.values()
        }
        """How many iterations of each loop a compiler puts side by side."""

    def alias_class(self, reference: MemoryReference) -> Hashable:
        """Returns what `reference` shares with all others that may alias it."""
        if reference.space != "global" or not self.symbolic.function.restricted:
            return reference.space
        return reference.buffers

    def _find_indexing(self) -> set[int]:
        """Returns the integer instructions whose results reach only addresses and branches."""
        indexing = {
            instruction.index
            for instruction in self.instructions
            if not instruction.type.floating
            and (name_of(instruction) in LINEAR or self._is_masking(instruction))
        }
        # What goes into a result, or into any other operation, is the kernel's own work.
        pending = [other for other in self.instructions if other.index not in indexing]
        while pending:
            user = pending.pop()
            for operand in user.operands if user.opcode != "br" else ():
                is_index = operand.kind == "instruction" and operand.value in indexing
                if is_index and not operand.type.pointer:
                    indexing.remove(operand.value)
                    pending.append(self.instructions[operand.value])
        return indexing

    def _is_masking(self, instruction: Instruction) -> bool:
        """Returns whether `instruction` shifts or masks ids, and no data."""
        value = self.symbolic.computed.get(instruction.index)
        is_bitwise = instruction.opcode in (*_LOGIC, "lshr", "ashr")
        return is_bitwise and value is not None and not any(t.depends_on_data for t in value)

    def _fold(self) -> None:
        """Finds the uniform values, and folds views, constant offsets and fused operations away."""
        dominators = Dominators(self.symbolic.nest.search)
        bases: dict[object, Instruction] = {}
        for block in self.symbolic.paths:
            for instruction in self.symbolic.code_of(block):
                index, opcode = instruction.index, instruction.opcode
                value, sources = self.symbolic.computed.get(index), producers(instruction)
                if self._is_uniform(instruction, value):
                    self.uniform.add(index)
                is_splat = opcode == "insertelement" and instruction.operands[0].kind == "constant"
                if sources and (opcode in _VIEWS or is_splat):
                    self.held_by[index] = self.held_by.get(sources[0], sources[0])
                elif opcode == "getelementptr" and not sources and self._is_member(instruction):
                    self.free.add(index)
                elif index in self.indexing and value and opcode != "icmp":
                    # An index that differs from an earlier one by a constant reuses its register.
                    key = split_constant(value[0])[0]
                    base = bases.setdefault(key, instruction)
                    if base is not instruction and dominators.dominates(base.block, block):
                        self.held_by[index] = base.index
                        self.free.add(index)
                    else:
                        bases[key] = instruction
                self._fuse(instruction, sources)

    def _is_member(self, address: Instruction) -> bool:
        """Returns whether `address` is a fixed place in a struct that is passed by value."""
        base, *indices = address.operands
        is_fixed = all(index.kind == "integer" for index in indices)
        return is_fixed and base.kind == "argument" and self.symbolic.spaces.of(base) == "private"

    def _is_uniform(self, instruction: Instruction, value: Sequence[Term] | None) -> bool:
        """Returns whether all work-items of a warp share the result, whose terms are `value`."""
        if instruction.opcode == "load":
            # A constant at a fixed address, or a member of an argument, is an operand as it is.
            pointer = instruction.operands[0]
            while pointer.kind == "instruction" and pointer.value in self.uniform:
                if (step := self.instructions[pointer.value]).opcode not in _ADDRESSING:
                    break
                pointer = step.operands[0]
            space = self.symbolic.spaces.of(pointer)
            is_argument = pointer.kind == "argument" and space == "private"
            return pointer.kind != "instruction" and (space == "constant" or is_argument)
        if instruction.type.floating or not value:
            return False
        return not any(
            term.variables & (terms.ITEM_IDS | terms.DATA | terms.CARRIED) for term in value
        )

    def _fuse(self, instruction: Instruction, sources: Sequence[int]) -> None:
        """Takes one operand's operation into `instruction`, where one instruction does both."""
        if instruction.index in self.free:
            return
        for source in sources:
            producer = self.instructions[source]
            if (
                instruction.opcode in _FUSED_INTO.get(name_of(producer), ())
                and len(self.users[source]) == 1
                and producer.block == instruction.block
                and self.free.isdisjoint([source, *producers(producer)])
            ):
                # A product's unit does the addition too. Otherwise the first operation is saved.
                is_product = "mul" in name_of(producer)
                self.free.add(instruction.index if is_product else source)
                return

    def _issued_references(self) -> Iterator[MemoryReference]:
        """Yields the accesses left once repeated loads are shared and neighbours merged."""
        plain = {}
        for reference in self.symbolic.references:
            if reference.instruction.opcode in ("load", "store"):
                plain[reference.instruction.index] = reference
            else:
                yield reference
        for block in self.symbolic.paths:
            yield from self._issued_in(block, plain)

    def _issued_in(
        self, block: int, plain: Mapping[int, MemoryReference]
    ) -> Iterator[MemoryReference]:
        """Yields what a block issues for those of its loads and stores that are in `plain`."""
        loaded: dict[Hashable, dict[tuple[Term, int], int]] = {}
        neighbours: dict[tuple[Term, int, int, bool], list[MemoryReference]] = {}
        fences = 0
        for instruction in self.symbolic.code_of(block):
            index, reference = instruction.index, plain.get(instruction.index)
            if reference is None:
                # No access is shared or merged across anything else that may have effects.
                if not instruction.type.size or instruction.opcode in ("atomicrmw", "cmpxchg"):
                    loaded.clear()
                    fences += 1
                continue
            size, writes = reference.access.size, reference.access.writes
            is_volatile = " volatile " in instruction.text
            known = loaded.setdefault(self.alias_class(reference), {})
            if writes or is_volatile:
                known.clear()
            if not writes and known.setdefault((reference.address, size), index) != index:
                self.held_by[index] = known[reference.address, size]
                self.free.add(index)
            elif reference.space == "local" and not is_volatile:
                base = split_constant(reference.address)[0]
                neighbours.setdefault((base, fences, size, writes), []).append(reference)
            else:
                yield reference
        for (base, *_), alike in neighbours.items():
            yield from _merged(alike, base)

    def _find_sunk(self) -> dict[int, int]:
        """Returns the block to which LLVM would sink each operation that it can move."""
        sunk: dict[int, int] = {}
        for block in reversed(self.symbolic.paths):
            for instruction in reversed(self.symbolic.code_of(block)):
                users = self.users.get(instruction.index, ())
                homes = {sunk.get(user.index, user.block) for user in users}
                if len(homes) != 1 or block in homes or any(u.opcode == "phi" for u in users):
                    continue
                (home,) = homes
                if instruction.opcode == "load":
                    can_move = list(self.symbolic.nest.search.predecessors[home]) == [block]
                else:
                    can_move = instruction.opcode != "phi" and not self._has_effects(instruction)
                if can_move and self.symbolic.loop_of(home) is self.symbolic.loop_of(block):
                    sunk[instruction.index] = home
        return sunk

    def _has_effects(self, instruction: Instruction) -> bool:
        return (
            instruction.index in self.references
            or "lane_exchanges" in self.costs[instruction.index].units
        )

    def _unrolling(self, loop: CountedLoop) -> int:
        """Returns the factor by which a back end unrolls an innermost loop."""
        if loop.back_branch.unroll > 0:
            return loop.back_branch.unroll
        body = self.symbolic.bodies[loop]
        # A compiler must know the trip count on entry, and will not divide to find it.
        steps = (member for member in body if member.opcode in ("add", "getelementptr"))
        has_counter = any(
            step.operands[-1].kind == "integer"
            and any(user.opcode == "phi" for user in self.users.get(step.index, ()))
            for step in steps
        )
        if loop.has_barrier or len(loop.natural.exits) > 1 or not has_counter:
            return 1
        working = (i.index for i in body if not (i.index in self.indexing or i.index in self.free))
        slots = sum(self.costs[index].slots + (index in self.references) for index in working)
        return next((copies for most, copies in _UNROLLING.items() if slots <= most), 1)
