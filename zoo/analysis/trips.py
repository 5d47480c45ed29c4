"""Trip counts of loops whose counters do not depend on a kernel's inputs.

A test that every iteration passes bounds its loop, and the tightest bound is the trip count. An
exit that depends on data is taken never to happen, as OpCount describes the worst case.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from zoo.analysis.dominators import Dominators
from zoo.analysis.integers import (
    Form,
    Forms,
    can_compute,
    combine,
    compute,
    constant,
    width,
    wrap,
)
from zoo.analysis.loops import Loop, LoopNest
from zoo.frontend.program import Function, Instruction, Operand

# Enough for any counter that shifts, multiplies or divides, and for a byte that wraps around.
_MOST_SIMULATED = 257
# These limits keep the work for one test constant.
_MOST_INSTRUCTIONS = 64
_MOST_CONDITIONS = 64

_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


@dataclass(frozen=True)
class _Counter:
    """A phi in a loop's header."""

    start: Form
    update: Operand
    step: int | None
    """What each iteration adds, if that is constant."""


@dataclass(frozen=True)
class _Test:
    """The loop goes on while `comparison` gives `wanted`."""

    comparison: Instruction
    wanted: bool

    def stays(self, difference: int) -> bool:
        return _RELATIONS[self.comparison.predicate[-2:]](difference, 0) == self.wanted

    def first_exit(self, difference: int, slope: int) -> int | None:
        """Returns the first iteration, from 0, that leaves if the sides differ by a line."""
        crossing = max(0, -difference // slope) if slope else 0
        candidates = sorted({0, 1, crossing, crossing + 1})
        return next((k for k in candidates if not self.stays(difference + k * slope)), None)


class TripCounts:
    """The constant trip counts of one function's loops."""

    def __init__(self, function: Function, nest: LoopNest) -> None:
        self._function, self._nest = function, nest
        self.dominators = Dominators(nest.search)
        blocks = (function.blocks[block] for block in reversed(nest.search.postorder))
        ordered = [instruction for block in blocks for instruction in block.instructions]
        self._rank = {instruction.index: rank for rank, instruction in enumerate(ordered)}
        self._forms = Forms(ordered)

    def of(self, loop: Loop) -> int | None:
        """Returns how often a loop's body runs, at least 1, or None if it is unknown or endless."""
        ends = self.dominators.extremes(loop.latches)
        counters, latches = self._counters(loop), set(loop.latches)
        bounds = []
        for source, target in loop.exits:
            if self._nest.innermost[source] is loop and all(
                self.dominators.dominates(block, latch)
                for block in (loop.header, source)
                for latch in ends
            ):
                for test in self._tests(source, target):
                    if (passed := self._first_exit(test, counters)) is not None:
                        # The iteration that leaves has run its body only if it leaves at the end.
                        bounds.append(max(1, passed + (source in latches)))
        return min(bounds, default=None)

    def _counters(self, loop: Loop) -> dict[int, _Counter]:
        counters = {}
        latches = set(loop.latches)
        for phi in self._function.blocks[loop.header].instructions:
            pairs = list(zip(phi.incoming, phi.operands, strict=False))
            starts = {operand for block, operand in pairs if block not in latches}
            updates = {operand for block, operand in pairs if block in latches}
            if len(starts) == len(updates) == 1:
                start, update = self._forms.of(*starts), updates.pop()
                after = self._forms.of(update)
                if start is not None and after is not None:
                    step = constant(combine((1, after), (-1, {("instruction", phi.index): 1})))
                    counters[phi.index] = _Counter(start, update, step)
        return counters

    def _tests(self, source: int, target: int) -> Iterator[_Test]:
        """Yields the comparisons that must all hold for `source` not to branch to `target`."""
        block = self._function.blocks[source]
        if block.instructions[-1].opcode != "br":
            return
        pending = [(block.instructions[-1].operands[0], block.successors[0] != target)]
        for _ in range(_MOST_CONDITIONS):
            if not pending:
                return
            condition, wanted = pending.pop()
            if condition.kind != "instruction":
                continue
            made = self._function.instructions[condition.value]
            fixed = [bool(o.value) if o.kind == "integer" else None for o in made.operands]
            if made.opcode == "icmp" and width(made.operands[0].type):
                yield _Test(made, wanted)
            elif made.opcode == ("and" if wanted else "or"):
                pending += [(operand, wanted) for operand in made.operands]
            elif made.opcode == "xor" and fixed[1]:
                pending.append((made.operands[0], not wanted))
            elif made.opcode == "select" and (not wanted) in fixed[1:]:
                # What && and || become: one arm is a constant that leaves the loop.
                first_arm = fixed[2] == (not wanted)
                pending += [(made.operands[0], first_arm), (made.operands[2 - first_arm], wanted)]

    def _first_exit(self, test: _Test, counters: dict[int, _Counter]) -> int | None:
        """Returns the iteration that fails a test, by formula or else by running the test."""
        lines = [self._line(side, counters) for side in test.comparison.operands]
        program = self._slice(test, counters)
        if lines[0] is not None and lines[1] is not None:
            (left, left_slope), (right, right_slope) = lines[0], lines[1]
            slope = left_slope - right_slope
            if program is None:
                # As in `for (i = x; i < x + 8; i++)`, where the unknown cancels.
                difference = constant(combine((1, left), (-1, right)))
                return None if difference is None else test.first_exit(difference, slope)
            if (first := program.difference_at(0)) is not None:
                last = test.first_exit(first, slope)
                # A counter that overflows on the way leaves the line.
                if last is not None and program.difference_at(last) == first + last * slope:
                    return last
        return None if program is None else program.simulate()

    def _line(self, operand: Operand, counters: dict[int, _Counter]) -> tuple[Form, int] | None:
        """Returns an operand's value in the first iteration, and what each further one adds."""
        form = self._forms.of(operand)
        if form is None:
            return None
        terms, slope = [], 0
        for symbol, factor in form.items():
            counter = counters.get(symbol[1]) if symbol[0] == "instruction" else None
            if counter is not None and counter.step is not None:
                terms.append((factor, counter.start))
                slope += factor * counter.step
            else:
                terms.append((factor, {symbol: 1}))
        return combine(*terms), slope

    def _slice(self, test: _Test, counters: dict[int, _Counter]) -> "_Slice | None":
        """Returns all that the test depends on, unless some of it is unknown."""
        known: dict[int, int] = {}
        used: dict[int, _Counter] = {}
        steps: dict[int, Instruction] = {}
        pending = list(test.comparison.operands)
        while pending:
            operand = pending.pop()
            index = operand.value
            if operand.kind == "integer":
                continue
            if operand.kind != "instruction" or len(steps) + len(used) > _MOST_INSTRUCTIONS:
                return None
            if index in known or index in steps:
                continue
            instruction, counter = self._function.instructions[index], counters.get(index)
            value = constant(counter.start if counter else self._forms.of(operand))
            if value is not None:
                known[index] = value
                if counter:
                    used[index] = counter
                    pending.append(counter.update)
            elif can_compute(instruction):
                steps[index] = instruction
                pending += instruction.operands
            else:
                return None
        return _Slice(
            test, known, used, [steps[i] for i in sorted(steps, key=self._rank.__getitem__)]
        )


@dataclass(frozen=True)
class _Slice:
    """The instructions that decide a test, to be run with exact integers."""

    test: _Test
    known: dict[int, int]
    """Constants, and the counters' first values."""
    counters: dict[int, _Counter]
    steps: list[Instruction]

    def difference_at(self, iteration: int) -> int | None:
        """Returns the difference of the test's sides, if its counters have constant steps."""
        moved = {i: self.known[i] + iteration * (c.step or 0) for i, c in self.counters.items()}
        return self._run(self.known | moved)

    def simulate(self) -> int | None:
        """Returns the first iteration, from 0, that leaves, if one does so soon."""
        values = dict(self.known)
        for iteration in range(_MOST_SIMULATED):
            if (difference := self._run(values)) is None:
                return None
            if not self.test.stays(difference):
                return iteration
            values |= {i: _read(counter.update, values) for i, counter in self.counters.items()}
        return None

    def _run(self, values: dict[int, int]) -> int | None:
        for step in self.steps:
            result = compute(step, [_read(operand, values) for operand in step.operands])
            if result is None:
                return None
            values[step.index] = result
        signed = not self.test.comparison.predicate.startswith("u")
        sides = self.test.comparison.operands
        left, right = (wrap(_read(side, values), width(side.type), signed) for side in sides)
        return left - right


def _read(operand: Operand, values: dict[int, int]) -> int:
    return operand.value if operand.kind == "integer" else values[operand.value]
