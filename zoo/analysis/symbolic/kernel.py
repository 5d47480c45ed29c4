"""A kernel, analysed once: when each block runs and what it addresses, for any launch.

One walk gives a term to each value that an address or a branch depends on. A loop's body is walked
once, with stand-ins for the values that it carries, which `evolution` then solves. The tests that
end the loop then give its trip count.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from zoo.analysis.accesses import Access, accesses
from zoo.analysis.loops import Loop, LoopNest
from zoo.analysis.operations import operations
from zoo.analysis.spaces import Spaces
from zoo.analysis.symbolic import evolution, terms
from zoo.analysis.symbolic.arguments import StructArguments
from zoo.analysis.symbolic.conditions import PathCondition, PathConditions, common_ancestor
from zoo.analysis.symbolic.formulas import element_bits
from zoo.analysis.symbolic.priors import checks_bounds
from zoo.analysis.symbolic.terms import ONE, ZERO, Substitution, Term, call, variable
from zoo.analysis.symbolic.values import Value, ValueTable, opaque
from zoo.analysis.symbolic.wrapping import IndexUnwrapper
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
    back_branch: Instruction
    """The branch that closes the loop, which knows its file, its line and its unrolling hint."""
    outer: tuple["CountedLoop", ...]
    """The loops around it, outermost first."""
    entry: PathCondition
    """The condition under which the loop is reached."""
    tested_last: bool
    """Whether the body runs once more than the loop goes round, as that of a do-while loop does."""
    trips_line: int
    """The line by which `Launch.trips` names the loop, or 0 if that names another file's loop."""
    header: PathCondition = field(init=False)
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
    def body(self) -> PathCondition:
        """The condition under which the body that the source wrote runs."""
        return self.header if self.tested_last else self.repeat

    @property
    def is_fixed(self) -> bool:
        """Whether a compiler knows the trip count."""
        return not self.trips.variables and not terms.subterms([self.trips], "given", "undecided")

    @property
    def ends_on_data(self) -> bool:
        """Whether the trip count depends on a test that only a run could decide."""
        return bool(terms.subterms([self.trips], "undecided"))

    @property
    def line(self) -> int:
        return _line(self.back_branch)


@dataclass(eq=False)
class MemoryReference:
    """One access to memory, with its symbolic address."""

    instruction: Instruction
    access: Access
    space: Space
    address: Term
    size: Term
    """The bytes that each work-item moves."""
    loops: tuple[CountedLoop, ...]
    """The loops around the access, outermost first."""

    @property
    def buffers(self) -> tuple[Term, ...]:
        """The buffers that the address starts from, which is one for nearly every access."""
        return tuple(a for a in self.address.operands or [self.address] if a.op == "buffer")


def _line(back_branch: Instruction) -> int:
    return back_branch.loop_line or back_branch.line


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
        self.spaces = Spaces(program, self.function)

        self._values, self._indices = ValueTable(self.function), IndexUnwrapper()
        self._conditions = PathConditions()
        self._edges: dict[Edge, PathCondition] = {}
        self._solved_loops: list[CountedLoop] = []
        self._regions = self._find_regions()
        self._accesses = [accesses(instruction) for instruction in self.function.instructions]
        self._needed = self._backward_slice()
        self._escaping = self._find_escaping()
        writes = (access for made in self._accesses for access in made if access.writes)
        private = (write for write in writes if self.spaces.of(write.pointer) == "private")
        self._structs = StructArguments(self.function, private)
        self._loop_files = self._find_loop_files()
        self._walk(None, ())
        self._mark_index_checks()

    def loop_of(self, block: int) -> CountedLoop | None:
        """Returns the innermost loop around `block`."""
        natural = self.nest.innermost.get(block)
        return self.loops[natural] if natural else None

    def code_of(self, block: int) -> Sequence[Instruction]:
        """Returns the instructions of `block`."""
        return self.function.blocks[block].instructions

    @cached_property
    def bodies(self) -> Mapping[CountedLoop | None, list[Instruction]]:
        """Each loop's instructions, without its inner loops'. None has those outside all loops."""
        bodies: dict[CountedLoop | None, list[Instruction]] = {}
        for block in self.paths:
            bodies.setdefault(self.loop_of(block), []).extend(self.code_of(block))
        return bodies

    def _find_regions(self) -> Mapping[Loop | None, list[int]]:
        """Returns each loop's blocks in reverse postorder. A header belongs to the outer loop."""
        regions: dict[Loop | None, list[int]] = {}
        for block in reversed(self.nest.search.postorder):
            natural = self.nest.innermost.get(block)
            region = natural.parent if natural and natural.header == block else natural
            regions.setdefault(region, []).append(block)
        return regions

    def _find_loop_files(self) -> Mapping[int, str]:
        """Returns the file that `Launch.trips` means by each line, preferring the kernel's own."""
        main = next((i.file for i in self.function.instructions if i.opcode == "ret"), "")
        branches = map(self._back_branch, self.nest.loops.values())
        return {_line(b): b.file for b in sorted(branches, key=lambda b: b.file == main)}

    def _back_branch(self, natural: Loop) -> Instruction:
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

    def _walk(self, region: Loop | None, around: tuple[CountedLoop, ...]) -> None:
        """Walks a loop's blocks but its header, or the blocks outside all loops."""
        for index in self._regions.get(region, ()):
            block = self.function.blocks[index]
            sources = dict.fromkeys(self.nest.search.predecessors[index])
            ways = {s: self._edges[s, index] for s in sources if (s, index) in self._edges}
            for source in sources:
                if region and region in self.nest.left(index, source):  # It is outside the loop.
                    self.side_entries.append(self.code_of(source)[-1])
                    ways.pop(source, None)
            path = self._conditions.join(list(ways.values()) or [self._unreached(around)])
            for phi in self._phis(block):
                self._values.results[phi.index] = self._merged(phi, ways)
            if (natural := self.nest.loops.get(index)) is None:
                self._visit_block(block, path, around)
            else:
                self._visit_loop(natural, path, around)

    def _phis(self, block: Block) -> list[Instruction]:
        """Returns the phis of `block` that an address or a branch depends on."""
        return [i for i in block.instructions if i.opcode == "phi" and i.index in self._needed]

    def _unreached(self, around: tuple[CountedLoop, ...]) -> PathCondition:
        """Returns the condition of a block without predecessors, of which only the first runs."""
        if not self._conditions:
            return self._conditions.add(PathCondition())
        return self._conditions.add(
            PathCondition(around[-1].header if around else self._conditions[0], ZERO)
        )

    def _merged(self, phi: Instruction, ways: Mapping[int, PathCondition]) -> Value:
        """Returns the value of `phi` when control comes by one of `ways`."""
        incoming = dict(zip(phi.incoming, phi.operands, strict=True))
        options = [(self._values.of(incoming[source]), way) for source, way in ways.items()]
        if not options:
            return opaque(phi.type, phi.index)
        # With a constant as the last resort, `a && b` stays a conjunction.
        (last, _), *others = sorted(options, key=lambda option: option[0][0].constant is None)
        above, result = common_ancestor(ways.values()), last
        for value, way in others:
            if value != last:
                condition = way.relative_to(above)
                result = tuple(
                    terms.choice(condition, a, b)
                    if element_bits(phi.type) == 1
                    else call("select", condition, a, b)
                    for a, b in zip(value, result, strict=True)
                )
        return result

    def _visit_block(
        self, block: Block, path: PathCondition, around: tuple[CountedLoop, ...]
    ) -> None:
        """Records the values and accesses of a block that runs under `path`, and its ways out."""
        self.paths[block.index] = path
        for instruction in block.instructions:
            callee, index = instruction.callee, instruction.index
            if callee and not instruction.type.size and "barrier" in operations(instruction).counts:
                for loop in around:
                    loop.has_barrier = True
            made = [
                self._reference(instruction, access, around) for access in self._accesses[index]
            ]
            self.references += made
            if index in self._needed and instruction.type.size and instruction.opcode != "phi":
                read = next((reference for reference in made if reference.access.reads), None)
                value = self._loaded(read) if read else self._values.computed(instruction)
                self._values.results[index] = value
                self.computed[index] = tuple(map(self._indices, value))
        self._visit_terminator(block, path)

    def _visit_terminator(self, block: Block, path: PathCondition) -> None:
        """Gives a path condition to each edge out of `block`."""
        last, targets = block.instructions[-1], block.successors
        conditions: Sequence[Term] = ()
        if last.opcode == "switch":
            (selector,) = self._values.of(last.operands[0])
            conditions = [terms.is_zero(selector - case) for case in last.cases]
            targets = (*targets[1:], targets[0])
        elif len(targets) == 2:
            conditions = self._values.of(last.operands[0])
        ways = self._conditions.split(path, conditions)
        if conditions:
            self.branches.append((last, ways[0]))
        self._set_edges([(block.index, target) for target in targets], ways)

    def _set_edges(self, edges: Sequence[Edge], ways: Sequence[PathCondition]) -> None:
        """Records the way of each edge. Ways that share an edge, as cases may, are joined."""
        taken: dict[Edge, list[PathCondition]] = {}
        for edge, way in zip(edges, ways, strict=False):
            taken.setdefault(edge, []).append(way)
        self._edges |= {edge: self._conditions.join(parallel) for edge, parallel in taken.items()}

    def _reference(
        self, instruction: Instruction, access: Access, around: tuple[CountedLoop, ...]
    ) -> MemoryReference:
        """Returns `access` with its address and its size as terms."""
        address = self._values.of(access.pointer)[0]
        size = (self._values.of(access.length)[0] if access.length else ONE) * access.size
        if access.index is not None:
            for axis, position in enumerate(self._values.of(access.index)[:3]):
                address += position * (access.step * _IMAGE_PITCH**axis)
        if access.collective == "work_group":
            size = call("divide", size, terms.GROUP_SIZE)
        if access.collective:
            address += size * variable(terms.LOCAL[0])
        address, space = self._indices.address(address), self.spaces.of(access.pointer)
        return MemoryReference(instruction, access, space, address, size, around)

    def _loaded(self, read: MemoryReference) -> Value:
        """Returns the value that a load gets: a member of a struct argument, or else data.

        Data in global memory depends only on its address. In other memories, and for an atomic, it
        also depends on the work-group or work-item that reads it, and on the iteration.
        """
        type_, is_private = read.instruction.type, read.space == "private"
        member = self._structs.unchanged_member(read.access, type_.size) if is_private else None
        if member and (value := self._values.member(*member, type_)):
            return value
        variables = sum(terms.GROUP) if read.space == "local" else 0
        if read.access.atomic or (is_private and private_arrays(read.address)):
            variables = sum(terms.GLOBAL)
        if variables:
            variables += sum(loop.iteration for loop in read.loops)
        return opaque(type_, "load", read.address, *map(variable, terms.bits(variables)))

    def _visit_loop(
        self, natural: Loop, entry: PathCondition, around: tuple[CountedLoop, ...]
    ) -> None:
        """Walks a loop that is reached under `entry`, and finds its trip count and its ways out."""
        branch = self._back_branch(natural)
        trips_line = _line(branch) if self._loop_files[_line(branch)] == branch.file else 0
        tested_last = any(source in natural.latches for source, _ in natural.exits)
        loop = CountedLoop(natural, branch, around, entry, tested_last, trips_line)
        self.loops[natural] = loop
        solve = self._walk_body(loop)

        exits = [edge for edge in dict.fromkeys(natural.exits) if edge in self._edges]
        leaving = [self._edges[edge].relative_to(loop.header) for edge in exits[:-1]]
        if tested_last:
            self._mark_guard(loop)
        _set_trip_count(loop)
        finish, results = Substitution({variable(loop.iteration): loop.trips}), self._values.results
        for index in self._escaping.get(natural, ()):
            results[index] = tuple(finish(solve(term)) for term in results.get(index, ()))
        ways = self._conditions.split(entry, [finish(condition) for condition in leaving])
        self._set_edges(exits, ways)

    def _walk_body(self, loop: CountedLoop) -> Substitution:
        """Walks a loop with stand-ins for its phis, and then puts closed forms in their place.

        Returns the substitution of those closed forms.
        """
        natural, bit, inside = loop.natural, loop.iteration, (*loop.outer, loop)
        header, results = self.function.blocks[natural.header], self._values.results
        first_path, first_reference = len(self._conditions), len(self.references)
        first_inner = len(self._solved_loops)
        loop.header = self._conditions.add(PathCondition(loop.entry, iteration=bit))
        starts = {phi.index: results[phi.index] for phi in self._phis(header)}
        for position, (index, start) in enumerate(starts.items()):
            labels = ((bit, position, lane) for lane in range(len(start)))
            results[index] = tuple(terms.make("carried", value=v, adds=bit << 1) for v in labels)
        self._visit_block(header, loop.header, inside)
        self._walk(natural, inside)

        ways = {latch: self._edges[latch, natural.header] for latch in natural.latches}
        loop.repeat = self._conditions.join(list(ways.values()))
        recurrences = [
            evolution.Recurrence(*lane, phi.type)
            for phi in self._phis(header)
            for lane in zip(
                results[phi.index], starts[phi.index], self._merged(phi, ways), strict=True
            )
        ]
        solve = evolution.solved(recurrences, bit)
        for path in self._conditions[first_path:]:
            path.condition = solve(path.condition)
        for reference in self.references[first_reference:]:
            reference.address = self._indices.address(solve(reference.address))
            reference.size = solve(reference.size)
        for inner in self._solved_loops[first_inner:]:
            inner.trips = solve(inner.trips)
        self._solved_loops.append(loop)
        return solve

    def _compared(self, condition: Term) -> frozenset[Term]:
        """Returns the values that a comparison weighs against each other."""
        if not (comparison := terms.as_comparison(condition)):
            return frozenset()
        difference = self._indices(comparison.difference)
        return frozenset(atom for monomial, _ in difference.summands for atom in monomial)

    def _mark_guard(self, loop: CountedLoop) -> None:
        """Marks the copy of a loop's test that a compiler puts in front when it rotates the loop.

        That guard must pass where the trip count is a guess, or the loop would count only half.
        """
        tests = terms.conjuncts(loop.repeat.relative_to(loop.header))
        early = [Substitution({variable(loop.iteration): k}) for k in (terms.number(-1), ZERO)]
        compared = {self._compared(at_start(test)) for test in tests for at_start in early}
        before = islice(loop.entry.ancestors(), _GUARD_DISTANCE)
        parts = [(p, part) for p in before if p.sibling for part in terms.conjuncts(p.condition)]
        guards = [
            (p, part) for p, part in parts if self._compared(part) in compared - {frozenset()}
        ]
        if not guards and any(test.depends_on_data for test in tests):
            # The test is of a value without a closed form, but its copy has the same line.
            near = (way for branch, way in self.branches if branch.line == loop.back_branch.line)
            if any(loop.entry in (way, way.sibling) for way in near):
                guards = [(p, part) for p, part in parts if p is loop.entry][-1:]
        for path, guard in guards[:1]:
            path.replace_conjunct(guard, terms.entered(guard, loop.trips_line))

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
                return atom is index or (None if atom.variables else False)

            for path in islice(use.ancestors(), _GUARD_DISTANCE):
                for part in terms.conjuncts(path.condition) if path.sibling else ():
                    if part.depends_on_data and checks_bounds(part, is_index):
                        path.replace_conjunct(part, terms.make("in_bounds", part))


def private_arrays(address: Term) -> list[int]:
    """Returns the position of the `alloca` of each private array that occurs in `address`."""
    buffers = terms.subterms([address], "buffer")
    return [buffer.value for buffer in buffers if isinstance(buffer.value, int)]


def _set_trip_count(loop: CountedLoop) -> None:
    """Sets a loop's trip count, and turns the tests that end it into bounds on its iteration k."""
    k, label = variable(loop.iteration), (loop.trips_line, loop.tested_last)
    bounds = {
        test: [terms.first_failure(part, k.variables) for part in terms.conjuncts(test.condition)]
        for test in loop.repeat.ancestors(loop.header)
    }
    tests = [test for test in bounds if bounds[test]]
    loop.trips = terms.make("trips", *(b for test in tests for b in bounds[test]), value=label)
    loop.header.condition = terms.is_negative(k - loop.trips - 1)
    for test in tests:
        passes = terms.make("passes", loop.trips, *bounds[test], value=label)
        test.condition = terms.is_negative(k - (loop.trips if test is tests[0] else passes))
