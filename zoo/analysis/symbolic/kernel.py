"""A kernel, analysed once: when each block runs and what it addresses, for any launch.

One walk gives a term to each value that an address or a branch depends on. A loop's body is walked
once, with stand-ins for the values that it carries, which `evolution` then solves.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from zoo.analysis.accesses import Access, accesses
from zoo.analysis.loops import Loop, LoopNest
from zoo.analysis.operations import operations
from zoo.analysis.spaces import Spaces
from zoo.analysis.symbolic import evolution, terms
from zoo.analysis.symbolic.conditions import PathCondition, PathConditions, common
from zoo.analysis.symbolic.formulas import element_bits
from zoo.analysis.symbolic.priors import checks_bounds
from zoo.analysis.symbolic.terms import ONE, ZERO, Substitution, Term, call, variable
from zoo.analysis.symbolic.values import Value, Values, opaque
from zoo.analysis.symbolic.wrapping import Indices
from zoo.frontend.program import Block, Instruction, Operand, Program, Space

Edge = tuple[int, int]

_IMAGE_PITCH = 2**14
"""The pixels from one row of an image to the next, since a launch does not say."""
_GUARD_DISTANCE = 16
"""How many conditions before a loop or an access its guard is looked for."""


@dataclass(eq=False)
class CountedLoop:
    """A loop of the kernel, with its trip count."""

    natural: Loop
    place: Instruction
    """The branch that closes the loop, which knows its file and line."""
    outer: tuple["CountedLoop", ...]
    entry: PathCondition
    """The condition under which the loop is reached."""
    tested_last: bool
    """Whether the body runs once more than the loop goes round, as that of a do-while loop does."""
    handle: int
    """The line by which `Launch.trips` names the loop, or 0 if that names another file's loop."""
    body: PathCondition = field(init=False)
    """The condition under which the loop's header runs."""
    repeat: PathCondition = field(init=False)
    """The condition under which the loop goes round."""
    trips: Term = ZERO
    """How often the loop goes round each time that it is reached."""
    has_barrier: bool = False

    @property
    def parent(self) -> "CountedLoop | None":
        return self.outer[-1] if self.outer else None

    @property
    def iteration(self) -> int:
        """The bit of the variable that counts the loop's iterations."""
        return terms.iteration_bit(self.natural.depth)

    @property
    def is_fixed(self) -> bool:
        """Whether a compiler knows the trip count."""
        unknown = (terms.atoms([self.trips], op) for op in ("given", "undecided"))
        return not self.trips.uses and not any(unknown)

    @property
    def line(self) -> int:
        return _line(self.place)


@dataclass(eq=False)
class MemoryReference:
    """An access to memory."""

    instruction: Instruction
    access: Access
    space: Space
    address: Term
    size: Term
    """The bytes that each work-item moves."""
    loops: tuple[CountedLoop, ...]
    """The loops around the access, outermost first."""


def _line(closing: Instruction) -> int:
    return closing.loop_line or closing.line


class SymbolicKernel:
    """The path conditions, loops and memory references of a program whose helpers are inlined."""

    def __init__(self, program: Program) -> None:
        self.program, self.function = program, program.entry
        self.nest = LoopNest([block.successors for block in self.function.blocks])
        self.paths: dict[int, PathCondition] = {}
        """The condition of each block, in an order in which only a phi uses a later value."""
        self.loops: dict[Loop, CountedLoop] = {}
        self.references: list[MemoryReference] = []
        self.computed: dict[int, Value] = {}
        """The value of each instruction that an address or a branch depends on, but for phis.

        Indices do not wrap in it, and the values that its loops carry are not yet solved.
        """
        self.branches: list[tuple[Instruction, PathCondition]] = []
        """Each conditional branch, with the first of its ways."""
        self.side_entries: list[Instruction] = []
        """The branches into the middle of a loop. The work that they lead to is not counted."""
        self._spaces, self._values = Spaces(program, self.function), Values(self.function)
        self._indices = Indices()
        self._all, self._finished = PathConditions(), list[CountedLoop]()
        self._edges: dict[Edge, PathCondition] = {}
        self._blocks: dict[Loop | None, list[int]] = {}
        for block in reversed(self.nest.search.postorder):
            natural = self.nest.innermost.get(block)
            region = natural.parent if natural and natural.header == block else natural
            self._blocks.setdefault(region, []).append(block)
        self._accesses = [accesses(instruction) for instruction in self.function.instructions]
        self._needed = self._backward_slice()
        self._escaping, self._overwritten = self._find_escaping(), self._find_overwritten()
        main = next((i.file for i in self.function.instructions if i.opcode == "ret"), "")
        places = sorted(map(self._closing, self.nest.loops.values()), key=lambda i: i.file == main)
        self._files = {_line(place): place.file for place in places}
        """Where loops of several files start on one line, the kernel's own file has that line."""
        self._walk(None, ())
        self._mark_index_checks()

    def _closing(self, natural: Loop) -> Instruction:
        ends = (self.function.blocks[latch].instructions[-1] for latch in natural.latches)
        return max(ends, key=lambda branch: branch.loop_line)

    def _backward_slice(self) -> set[int]:
        """Returns the instructions that an address, a size or a branch depends on."""
        pending: list[Operand | None] = []
        for block in self.function.blocks:
            pending += block.instructions[-1].operands
        for made in self._accesses:
            pending += [o for access in made for o in (access.pointer, access.index, access.length)]
        needed: set[int] = set()
        while pending:
            operand = pending.pop()
            if operand and operand.kind == "instruction" and operand.value not in needed:
                needed.add(operand.value)
                if not self._accesses[operand.value]:
                    pending += self.function.instructions[operand.value].operands
        return needed

    def _find_escaping(self) -> Mapping[Loop, list[int]]:
        """Returns each loop's instructions that are used after it."""
        escaping: dict[Loop, dict[int, None]] = {}
        for user in self.function.instructions:
            for operand in user.operands:
                if operand.kind == "instruction" and operand.value in self._needed:
                    source = self.function.instructions[operand.value].block
                    for natural in self.nest.left(source, user.block):
                        escaping.setdefault(natural, {})[operand.value] = None
        return {natural: list(indices) for natural, indices in escaping.items()}

    def _member(self, pointer: Operand) -> tuple[int, int | None] | None:
        """Returns the struct argument that a pointer is in, and its offset if that is constant."""
        offset: int | None = 0
        while pointer.kind == "instruction":
            step = self.function.instructions[pointer.value]
            if step.opcode not in ("getelementptr", "addrspacecast"):
                return None
            pointer, *indices = step.operands
            if offset is not None and all(index.kind == "integer" for index in indices):
                pairs = zip(indices, step.steps, strict=False)
                offset += step.offset + sum(index.value * size for index, size in pairs)
            else:
                offset = None
        return (pointer.value, offset) if pointer.kind == "argument" else None

    def _find_overwritten(self) -> list[tuple[int, float, float]]:
        """Returns the ranges of bytes that the kernel writes in its struct arguments."""
        writes = (access for made in self._accesses for access in made if access.writes)
        ranges = []
        for access in (write for write in writes if self._spaces.of(write.pointer) == "private"):
            if member := self._member(access.pointer):
                argument, start = member
                is_plain = start is not None and not access.length and not access.index
                end = (start or 0) + access.size if is_plain else float("inf")
                ranges.append((argument, float(start or 0), end))
        return ranges

    def _walk(self, region: Loop | None, around: tuple[CountedLoop, ...]) -> None:
        """Walks a loop's blocks but its header, or the blocks outside all loops."""
        for index in self._blocks.get(region, ()):
            block = self.function.blocks[index]
            sources = dict.fromkeys(self.nest.search.predecessors[index])
            ways = {s: self._edges[s, index] for s in sources if (s, index) in self._edges}
            for source in (s for s in sources if region in [*self.nest.left(index, s)]):
                self.side_entries.append(self.function.blocks[source].instructions[-1])
                ways.pop(source, None)
            path = self._all.join(list(ways.values()) or [self._unreached(around)])
            for phi in self._phis(block):
                self._values.results[phi.index] = self._merged(phi, ways)
            if (natural := self.nest.loops.get(index)) is None:
                self._run(block, path, around)
            else:
                self._loop(natural, path, around)

    def _phis(self, block: Block) -> list[Instruction]:
        return [i for i in block.instructions if i.opcode == "phi" and i.index in self._needed]

    def _unreached(self, around: tuple[CountedLoop, ...]) -> PathCondition:
        """Returns the condition of a block without predecessors, of which only the first runs."""
        if not self._all:
            return self._all.add(PathCondition())
        return self._all.add(PathCondition(around[-1].body if around else self._all[0], ZERO))

    def _merged(self, phi: Instruction, ways: Mapping[int, PathCondition]) -> Value:
        """Returns the value of `phi` when control comes by one of `ways`."""
        incoming = dict(zip(phi.incoming, phi.operands, strict=True))
        options = [(self._values.of(incoming[source]), way) for source, way in ways.items()]
        if not options:
            return opaque(phi.type, phi.index)
        # With a constant as the last resort, `a && b` stays a conjunction.
        (last, _), *others = sorted(options, key=lambda option: option[0][0].constant is None)
        above, result = common(ways.values()), last
        for value, way in others:
            if value != last:
                condition = way.given(above)
                result = tuple(
                    terms.choice(condition, a, b)
                    if element_bits(phi.type) == 1
                    else call("select", condition, a, b)
                    for a, b in zip(value, result, strict=True)
                )
        return result

    def _run(self, block: Block, path: PathCondition, around: tuple[CountedLoop, ...]) -> None:
        self.paths[block.index] = path
        for instruction in block.instructions:
            callee, index = instruction.callee, instruction.index
            if callee and not instruction.type.size and "barrier" in operations(instruction).counts:
                for loop in around:
                    loop.has_barrier = True
            made = [self._reference(instruction, one, around) for one in self._accesses[index]]
            self.references += made
            if index in self._needed and instruction.type.size and instruction.opcode != "phi":
                read = next((reference for reference in made if reference.access.reads), None)
                value = self._loaded(read) if read else self._values.computed(instruction)
                self._values.results[index] = value
                self.computed[index] = tuple(map(self._indices, value))
        last, targets = block.instructions[-1], block.successors
        conditions: Sequence[Term] = ()
        if last.opcode == "switch":
            (selector,) = self._values.of(last.operands[0])
            conditions = [terms.is_zero(selector - case) for case in last.cases]
            targets = (*targets[1:], targets[0])
        elif len(targets) == 2:
            conditions = self._values.of(last.operands[0])
        ways = self._all.split(path, conditions)
        if conditions:
            self.branches.append((last, ways[0]))
        self._lead([(block.index, target) for target in targets], ways)

    def _lead(self, edges: Sequence[Edge], ways: Sequence[PathCondition]) -> None:
        taken: dict[Edge, list[PathCondition]] = {}
        for edge, way in zip(edges, ways, strict=False):
            taken.setdefault(edge, []).append(way)
        self._edges |= {edge: self._all.join(parallel) for edge, parallel in taken.items()}

    def _first(self, operand: Operand | None) -> Term:
        return ONE if operand is None else self._values.of(operand)[0]

    def _reference(
        self, instruction: Instruction, access: Access, around: tuple[CountedLoop, ...]
    ) -> MemoryReference:
        address, size = self._first(access.pointer), self._first(access.length) * access.size
        if access.index is not None:
            for axis, position in enumerate(self._values.of(access.index)[:3]):
                address += position * (access.step * _IMAGE_PITCH**axis)
        if access.collective == "work_group":
            size = call("divide", size, terms.GROUP_SIZE)
        if access.collective:
            address += size * variable(terms.LOCAL[0])
        address, space = self._indices.address(address), self._spaces.of(access.pointer)
        return MemoryReference(instruction, access, space, address, size, around)

    def _loaded(self, read: MemoryReference) -> Value:
        """Returns a member of a struct argument, or else data.

        Global memory holds one value at an address. Other memories differ by owner and by time.
        """
        type_, owners = read.instruction.type, sum(terms.GROUP) * (read.space == "local")
        if read.space == "private" and (member := self._member(read.access.pointer)):
            argument, start = member
            if (
                start is not None
                and not read.access.index
                and not any(
                    argument == written and low < start + type_.size and start < high
                    for written, low, high in self._overwritten
                )
            ):
                name = self.function.parameters[argument].name
                if value := self._values.member(name, start, type_):
                    return value
        buffers = terms.atoms([read.address], "buffer") if read.space == "private" else ()
        if read.access.atomic or any(isinstance(buffer.value, int) for buffer in buffers):
            owners = sum(terms.GLOBAL)
        if owners:
            owners += sum(loop.iteration for loop in read.loops)
        return opaque(type_, "load", read.address, *map(variable, terms.bits(owners)))

    def _loop(self, natural: Loop, entry: PathCondition, around: tuple[CountedLoop, ...]) -> None:
        header, results = self.function.blocks[natural.header], self._values.results
        closing = self._closing(natural)
        handle = _line(closing) if self._files[_line(closing)] == closing.file else 0
        tested_last = any(source in natural.latches for source, _ in natural.exits)
        loop = CountedLoop(natural, closing, around, entry, tested_last, handle)
        self.loops[natural], bit = loop, loop.iteration
        marks = len(self._all), len(self.references), len(self._finished)
        loop.body = self._all.add(PathCondition(entry, iteration=bit))
        starts = {phi.index: results[phi.index] for phi in self._phis(header)}
        for position, (index, start) in enumerate(starts.items()):
            labels = ((bit, position, lane) for lane in range(len(start)))
            results[index] = tuple(terms.make("carried", value=v, adds=bit << 1) for v in labels)
        self._run(header, loop.body, (*around, loop))
        self._walk(natural, (*around, loop))

        ways = {latch: self._edges[latch, natural.header] for latch in natural.latches}
        loop.repeat = self._all.join(list(ways.values()))
        recurrences = [
            evolution.Recurrence(*lane, phi.type)
            for phi in self._phis(header)
            for lane in zip(
                results[phi.index], starts[phi.index], self._merged(phi, ways), strict=True
            )
        ]
        solve = evolution.solved(recurrences, bit)
        for path in self._all[marks[0] :]:
            path.condition = solve(path.condition)
        for reference in self.references[marks[1] :]:
            reference.address = self._indices.address(solve(reference.address))
            reference.size = solve(reference.size)
        for inner in self._finished[marks[2] :]:
            inner.trips = solve(inner.trips)
        self._finished.append(loop)

        exits = [edge for edge in dict.fromkeys(natural.exits) if edge in self._edges]
        leaving = [self._edges[edge].given(loop.body) for edge in exits[:-1]]
        if tested_last:
            self._mark_guard(loop)
        self._bound(loop)
        finish = Substitution({variable(bit): loop.trips})
        for index in self._escaping.get(natural, ()):
            results[index] = tuple(finish(solve(term)) for term in results.get(index, ()))
        self._lead(exits, self._all.split(entry, [finish(condition) for condition in leaving]))

    def _compared(self, condition: Term) -> frozenset[Term]:
        """Returns the values that a comparison weighs against each other."""
        test = condition.operands[0] if condition.op == "not" else condition
        if test.op not in ("negative", "zero"):
            return frozenset()
        difference = self._indices(test.operands[0])
        return frozenset(atom for monomial, _ in difference.summands for atom in monomial)

    def _mark_guard(self, loop: CountedLoop) -> None:
        """Marks the copy of a loop's test that a compiler puts in front when it rotates the loop.

        That guard must pass where the trip count is a guess, or the loop would count only half.
        """
        tests = terms.conjuncts(loop.repeat.given(loop.body))
        early = [Substitution({variable(loop.iteration): k}) for k in (terms.number(-1), ZERO)]
        compared = {self._compared(at_start(test)) for test in tests for at_start in early}
        before = islice(loop.entry.ancestors(), _GUARD_DISTANCE)
        parts = [(p, part) for p in before if p.sibling for part in terms.conjuncts(p.condition)]
        guards = [
            (p, part) for p, part in parts if self._compared(part) in compared - {frozenset()}
        ]
        if not guards and any(test.depends_on_data for test in tests):
            # The test is of a value without a closed form, but its copy has the same line.
            near = (way for branch, way in self.branches if branch.line == loop.place.line)
            if any(loop.entry in (way, way.sibling) for way in near):
                guards = [(p, part) for p, part in parts if p is loop.entry][-1:]
        for path, guard in guards[:1]:
            path.replace_conjunct(guard, terms.entered(guard, loop.handle))

    def _mark_index_checks(self) -> None:
        """Marks the checks that keep a loaded index in bounds, on the way to where it is used."""
        uses = {
            (self.paths[reference.instruction.block], atom): None
            for reference in self.references
            if reference.address.depends_on_data
            for atom in reference.address.operands
            if atom.op == "data"
        }
        for use, index in uses:

            def is_index(atom: Term, index: Term = index) -> bool | None:
                return atom is index or (None if atom.uses else False)

            for path in islice(use.ancestors(), _GUARD_DISTANCE):
                for part in terms.conjuncts(path.condition) if path.sibling else ():
                    if part.depends_on_data and checks_bounds(part, is_index):
                        path.replace_conjunct(part, terms.make("in_bounds", part))

    def _bound(self, loop: CountedLoop) -> None:
        """Finds the trip count, and turns the tests that end the loop into bounds on k."""
        k, label = variable(loop.iteration), (loop.handle, loop.tested_last)
        bounds = {
            test: [terms.first_failure(part, k.uses) for part in terms.conjuncts(test.condition)]
            for test in loop.repeat.ancestors(loop.body)
        }
        tests = [test for test in bounds if bounds[test]]
        loop.trips = terms.make("trips", *(b for test in tests for b in bounds[test]), value=label)
        loop.body.condition = terms.negative(k - loop.trips - 1)
        for test in tests:
            passes = terms.make("passes", loop.trips, *bounds[test], value=label)
            test.condition = terms.negative(k - (loop.trips if test is tests[0] else passes))
