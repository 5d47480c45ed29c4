"""A kernel, analysed once: when each block runs and what it addresses, for any launch.

One walk gives each value a term. A loop's body is walked once, with stand-ins for the values that
it carries, which are then solved as functions of the iteration number.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from zoo.analysis.accesses import Access, accesses
from zoo.analysis.integers import width
from zoo.analysis.loops import Loop, LoopNest
from zoo.analysis.operations import operations
from zoo.analysis.spaces import Spaces
from zoo.analysis.work import terms
from zoo.analysis.work.conditions import PathCondition, PathConditions, common
from zoo.analysis.work.terms import ONE, ZERO, Substitution, Term, call, variable
from zoo.analysis.work.values import Value, Values, opaque
from zoo.frontend.program import Block, Instruction, Operand, Program, Space

Edge = tuple[int, int]

_IMAGE_PITCH = 2**14
"""Pixels from one row of an image to the next, since a launch does not say."""


@dataclass(eq=False)
class CountedLoop:
    """A loop of the kernel."""

    natural: Loop
    place: Instruction
    """Its closing branch, which knows its file and line."""
    outer: tuple["CountedLoop", ...]
    entry: PathCondition
    tested_last: bool
    """As a do-while loop is, whose body runs once more than it goes round."""
    handle: int
    """The line by which `Launch.trips` names it; 0 if that is another file's loop."""
    repeat: PathCondition = field(init=False)
    """ExecutionCount each time that the loop goes round."""
    trips: Term = ZERO
    """How often that is."""
    has_barrier: bool = False

    @property
    def parent(self) -> "CountedLoop | None":
        return self.outer[-1] if self.outer else None

    @property
    def iteration(self) -> int:
        return terms.iteration_bit(self.natural.depth)

    @property
    def is_fixed(self) -> bool:
        """Whether a compiler knows its trip count."""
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
    """In bytes, for each work-item."""
    loops: tuple[CountedLoop, ...]
    """The loops around it, outermost first."""


def _line(closing: Instruction) -> int:
    return closing.loop_line or closing.line


def _solved(start: Term, update: Term, carried: Term, bit: int) -> Term | None:
    """A carried value in iteration k, where it adds, multiplies or divides by a fixed amount."""
    k = variable(bit)
    divides = update.op in ("quotient", "shifted")
    line = terms.line_in(update.operands[0] if divides else update, carried)
    if line is None or update.uses & bit:
        return None
    step, factor = line
    if divides:
        if factor is not ONE or update.operands[1].uses & carried.uses:
            return None
        factor = update.operands[1]
    elif factor is ONE:
        return start + step * k
    elif factor is ZERO:
        return call("select", terms.is_zero(k), start, step)
    power = call("pow", factor, k)
    added = step * call("divide", power - 1, factor - 1)
    return call(update.op, start + added, power) if divides else start * power + added


class SymbolicKernel:
    """Of a program whose helpers are inlined."""

    def __init__(self, program: Program) -> None:
        self.program, self.function = program, program.entry
        self.nest = LoopNest([block.successors for block in self.function.blocks])
        self.paths: dict[int, PathCondition] = {}
        """By block, in an order in which only a phi uses a later value."""
        self.loops: dict[Loop, CountedLoop] = {}
        self.references: list[MemoryReference] = []
        self.computed: dict[int, Value] = {}
        """Each instruction's value within its loops, where carried values are not yet solved."""
        self.branches: list[tuple[Instruction, PathCondition]] = []
        """Each conditional branch, with the first of its ways."""
        self._spaces, self._values = Spaces(program, self.function), Values(self.function)
        self._all, self._made = PathConditions(), list[CountedLoop]()
        self._edges: dict[Edge, PathCondition] = {}
        self._members: dict[Loop | None, list[int]] = {}
        for block in reversed(self.nest.search.postorder):
            natural = self.nest.innermost.get(block)
            if natural and natural.header == block:
                self._members.setdefault(natural.parent, []).append(block)
            else:
                self._members.setdefault(natural, []).append(block)
        self._escaping = self._find_escaping()
        own = next((i.file for i in self.function.instructions if i.opcode == "ret"), "")
        places = sorted(map(self._closing, self.nest.loops.values()), key=lambda i: i.file == own)
        self._files = {_line(place): place.file for place in places}
        """Where loops of several files start on one line, the kernel's own file has it."""
        self._walk(None, ())
        self._stored: dict[CountedLoop, set[Term]] = {}
        for store in self.references:
            for loop in store.loops if store.access.writes and store.space == "global" else ():
                self._stored.setdefault(loop, set()).add(store.address)

    def issued(self, reference: MemoryReference) -> PathCondition:
        """Where it reaches memory. A loop keeps a value in a register if no store can alter it."""
        path = self.paths[reference.instruction.block]
        if reference.access.writes or reference.space not in ("global", "constant"):
            return path
        for loop in reversed(reference.loops):
            may_change = not self._stored.get(loop, set()) <= {reference.address}
            if reference.address.depends_on(loop) or loop.has_barrier or may_change:
                break
            path = loop.entry
        return path

    def _closing(self, natural: Loop) -> Instruction:
        ends = (self.function.blocks[latch].instructions[-1] for latch in natural.latches)
        return max(ends, key=lambda each: each.loop_line)

    def _find_escaping(self) -> Mapping[Loop, list[int]]:
        """Each loop's instructions that are used after it."""
        escaping: dict[Loop, dict[int, None]] = {}
        for user in self.function.instructions:
            for operand in user.operands:
                if operand.kind == "instruction":
                    source = self.function.instructions[operand.value].block
                    for natural in self.nest.left(source, user.block):
                        escaping.setdefault(natural, {})[operand.value] = None
        return {natural: list(found) for natural, found in escaping.items()}

    def _walk(self, region: Loop | None, around: tuple[CountedLoop, ...]) -> None:
        """Through a loop's blocks but its header, or through those outside all loops."""
        for index in self._members.get(region, ()):
            block = self.function.blocks[index]
            sources = dict.fromkeys(self.nest.search.predecessors[index])
            ways = {s: self._edges[s, index] for s in sources if (s, index) in self._edges}
            if region is not None:  # A jump into the middle of a loop is left out.
                ways = {s: way for s, way in ways.items() if region not in self.nest.left(index, s)}
            path = self._all.join(list(ways.values()) or [self._unreached(around)])
            for phi in block.instructions:
                if phi.opcode == "phi":
                    self._values.results[phi.index] = self._merged(phi, ways)
            if (natural := self.nest.loops.get(index)) is None:
                self._run(block, path, around)
            else:
                self._loop(natural, path, around)

    def _unreached(self, around: tuple[CountedLoop, ...]) -> PathCondition:
        """The kernel's own scope for its first block, and else one that never runs."""
        if not self._all:
            return self._all.add(PathCondition())
        return self._all.add(
            PathCondition(self.paths[around[-1].natural.header if around else 0], ZERO)
        )

    def _merged(self, phi: Instruction, ways: Mapping[int, PathCondition]) -> Value:
        """The value of `phi` when control comes by one of `ways`."""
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
                    if width(phi.type) == 1
                    else call("select", condition, a, b)
                    for a, b in zip(value, result, strict=True)
                )
        return result

    def _run(self, block: Block, path: PathCondition, around: tuple[CountedLoop, ...]) -> None:
        self.paths[block.index] = path
        for instruction in block.instructions:
            if instruction.opcode == "phi":
                continue
            if instruction.callee and "barrier" in operations(instruction).counts:
                for loop in around:
                    loop.has_barrier = True
            made = [self._reference(instruction, each, around) for each in accesses(instruction)]
            self.references += made
            if instruction.type.size:
                read = next((each for each in made if each.access.reads), None)
                value = self._loaded(read) if read else self._values.computed(instruction)
                self._values.results[instruction.index] = self.computed[instruction.index] = value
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
        self._edges |= {edge: self._all.join(own) for edge, own in taken.items()}

    def _first(self, operand: Operand | None) -> Term:
        return ONE if operand is None else self._values.of(operand)[0]

    def _reference(
        self, at: Instruction, access: Access, around: tuple[CountedLoop, ...]
    ) -> MemoryReference:
        address, size = self._first(access.pointer), self._first(access.length) * access.size
        if access.index is not None:
            for axis, position in enumerate(self._values.of(access.index)[:3]):
                address += position * (access.step * _IMAGE_PITCH**axis)
        if access.collective == "work_group":
            size = call("divide", size, terms.GROUP_SIZE)
        if access.collective:
            address += size * variable(terms.LOCAL[0])
        return MemoryReference(at, access, self._spaces.of(access.pointer), address, size, around)

    def _loaded(self, read: MemoryReference) -> Value:
        """Global memory holds one value at an address; other memories differ by owner and time."""
        owners = 0
        if read.space == "local":
            owners = sum(terms.GROUP)
        is_own = any(isinstance(each.value, int) for each in terms.atoms([read.address], "buffer"))
        if read.access.atomic or is_own:
            owners = sum(terms.GLOBAL)
        if owners:
            owners += sum(loop.iteration for loop in read.loops)
        return opaque(
            read.instruction.type, "load", read.address, *map(variable, terms.bits(owners))
        )

    def _loop(self, natural: Loop, entry: PathCondition, around: tuple[CountedLoop, ...]) -> None:
        blocks, results = self.function.blocks, self._values.results
        closing = self._closing(natural)
        handle = _line(closing) if self._files[_line(closing)] == closing.file else 0
        tested_last = any(source in natural.latches for source, _ in natural.exits)
        loop = self.loops[natural] = CountedLoop(
            natural, closing, around, entry, tested_last, handle
        )
        marks = len(self._all), len(self.references), len(self._made)
        bit = loop.iteration
        body = self._all.add(PathCondition(entry, iteration=bit))
        phis = [each for each in blocks[natural.header].instructions if each.opcode == "phi"]
        starts = [results[phi.index] for phi in phis]
        for position, phi in enumerate(phis):
            lanes = range(phi.type.lanes)
            results[phi.index] = tuple(
                terms.make("carried", value=(bit, position, lane), adds=bit << 1) for lane in lanes
            )
        self._run(blocks[natural.header], body, (*around, loop))
        self._walk(natural, (*around, loop))

        ways = {latch: self._edges[latch, natural.header] for latch in natural.latches}
        loop.repeat = self._all.join(list(ways.values()))
        solutions = {}
        for phi, start in zip(phis, starts, strict=True):
            lanes_ = zip(start, self._merged(phi, ways), results[phi.index], strict=True)
            for first, update, carried in lanes_:
                solution = _solved(first, update, carried, bit)
                if solution is None:
                    solution = terms.unknown(first.uses | update.uses | bit, carried.value)
                    solution = first + solution if phi.type.pointer else solution
                solutions[carried] = solution
        solve = Substitution(solutions)
        for path in self._all[marks[0] :]:
            path.condition = solve(path.condition)
        for reference in self.references[marks[1] :]:
            reference.address, reference.size = solve(reference.address), solve(reference.size)
        for inner in self._made[marks[2] :]:
            inner.trips = solve(inner.trips)
        self._made.append(loop)

        exits = [edge for edge in dict.fromkeys(natural.exits) if edge in self._edges]
        leaving = [self._edges[edge].given(body) for edge in exits[:-1]]
        self._bound(loop, body)
        finish = Substitution({variable(bit): loop.trips})
        for index in self._escaping.get(natural, ()):
            results[index] = tuple(finish(solve(term)) for term in results.get(index, ()))
        self._lead(exits, self._all.split(entry, [finish(each) for each in leaving]))

    def _bound(self, loop: CountedLoop, body: PathCondition) -> None:
        """Find the trip count, and turn the tests that end the loop into bounds on k."""
        k = variable(loop.iteration)
        bounds = {
            test: [terms.first_failure(part, k.uses) for part in terms.conjuncts(test.condition)]
            for test in loop.repeat.ancestors(body)
        }
        every = [bound for own in bounds.values() for bound in own]
        loop.trips = terms.make("trips", *every, value=(loop.handle, loop.tested_last))
        body.condition = terms.negative(k - loop.trips - 1)
        for test, own in bounds.items():
            if own:
                passes = terms.make("passes", loop.trips, *own, value=loop.handle)
                test.condition = terms.negative(k - passes)
