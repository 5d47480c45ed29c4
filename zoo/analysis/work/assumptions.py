"""What the counts of a launch had to assume, as data and in words."""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.counting.linear import linear_test
from zoo.analysis.counting.points import PointSet
from zoo.analysis.operations import operations
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.arguments import scalars
from zoo.analysis.symbolic.conditions import PathCondition
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import CountedLoop, SymbolicKernel
from zoo.analysis.symbolic.priors import RARE, prior, without_data
from zoo.analysis.symbolic.terms import Term
from zoo.analysis.symbolic.values import SUB_GROUP_SIZE
from zoo.analysis.work import launches, signature
from zoo.analysis.work.unknowns import GuessedLoop, Unknowns
from zoo.frontend.program import Instruction
from zoo.kernel import Launch
from zoo.system.sizes import format_shape

_MOST_NAMED = 12
"""The most lines that one sentence names."""
_NOTABLE_ERROR = 0.01
"""Sampling is stated where its standard error is above this share of the work."""
_GROUP_QUERIES = ("get_local_", "get_group_id", "get_num_groups", "get_enqueued_")


def _where(file: str, lines: Iterable[int], main: str) -> str:
    """Returns words such as `lines 3, 8 of tile.h`. The file `main` is not named."""
    known = [str(line) for line in sorted(set(lines)) if line]
    more = f" and {len(known) - _MOST_NAMED} more" if len(known) > _MOST_NAMED else ""
    text = f"line{'s' * (len(known) > 1)} {', '.join(known[:_MOST_NAMED])}{more}"
    return "an unknown line" if not known else text + ("" if file == main else f" of {file}")


def _arguments(used: Iterable[Term], without: Container[Term] = ()) -> set[str]:
    """Returns the names of the arguments and sizes in `used`, outside the terms in `without`."""
    return {atom.value for atom in terms.subterms(used, "given", without=without)}


def _by_argument(
    uses: Iterable[tuple[Instruction, Term]], without: Container[Term] = ()
) -> dict[str, list[Instruction]]:
    """Returns, for each argument, the instructions in whose terms it occurs outside `without`."""
    users: dict[str, list[Instruction]] = {}
    for instruction, term in uses:
        for name in _arguments([term], without):
            users.setdefault(name, []).append(instruction)
    return users


def _outcome(condition: Term) -> str:
    """Returns how a branch on data is taken to go, as the end of a sentence."""
    chance = without_data(condition).constant
    if chance in (RARE, 1 - RARE):
        return f"to find two values equal one time in {1 / RARE:.0f}"
    if chance in (0, 1):
        return "to keep ids or indices in bounds"
    return "to go each way half of the time"


def _ends_within_rounding(loop: CountedLoop, inputs: PointSet) -> NDArray[np.bool_]:
    """Returns where a counter such as `t += 0.1f` comes within its rounding error of its bound."""
    is_close = np.zeros(len(inputs), bool)
    for bound in (bound for bound in loop.trips.operands if bound.op == "first"):
        if test := linear_test(bound.operands[0], bound.value):
            first = inputs.fix({bit: np.zeros(len(inputs)) for bit in terms.bits(bound.variables)})
            start, step = first[test.start], first[test.slope]
            trips = -start / step
            is_rounded = step * 2**10 % 1 > 0
            is_close |= is_rounded & (np.abs(trips - np.round(trips)) < trips**2 * 2.0**-24)
    return np.asarray(is_close & np.isnan(inputs.stated(loop.trips_line)))


def _branch_tests(
    symbolic: SymbolicKernel, trip_counts: set[Term]
) -> Iterator[tuple[Instruction, Term]]:
    """Yields each branch with each of its comparisons, but for those that count a loop's trips."""
    counting: dict[CountedLoop | None, set[Term]] = {None: trip_counts}
    for loop in symbolic.loops.values():
        tests = terms.subterms([loop.trips], "negative", "zero")
        counting[loop] = counting[loop.parent] | {test for test in tests if test.depends_on(loop)}
    for branch, way in symbolic.branches:
        condition, left_out = without_data(way.condition), counting[symbolic.loop_of(branch.block)]
        for test in terms.subterms([condition], "negative", "zero", without=left_out):
            yield branch, test


class _ArgumentUses:
    """Where a kernel's arguments and sizes occur, which tells what a missing one would decide."""

    def __init__(self, symbolic: SymbolicKernel) -> None:
        steering = [without_data(way.condition) for _, way in symbolic.branches]
        steering += [loop.trips for loop in symbolic.loops.values()]
        # An argument within a trip count matters only to that loop, whose trips a launch may state.
        trip_counts = set(terms.subterms(steering, "trips", "passes"))
        self.loops = {
            loop: _arguments(loop.trips.operands, trip_counts) for loop in symbolic.loops.values()
        }
        """For each loop, the arguments in its tests."""
        tests = list(_branch_tests(symbolic, trip_counts))
        self.branches = _by_argument(tests, trip_counts)
        """For each argument, the branches that test it."""
        references = [r for r in symbolic.references if r.space != "private"]
        self.accesses = _by_argument((r.instruction, r.address) for r in references)
        """For each argument, the accesses that have it in their addresses."""
        in_lengths = _arguments(r.size for r in references)
        self.outside_loop_tests = {*self.branches, *self.accesses, *in_lengths}
        undecided = (test for _, test in tests if 0 < prior(test) < 1)
        self.deciding = in_lengths | _arguments(undecided, trip_counts)
        """The arguments in the lengths of copies, and in branches that are no bounds checks."""
        group_sizes = {size.value for size in (*terms.LOCAL_SIZE, *terms.GROUPS)}
        group_ids = terms.variables_of(steering) & sum((*terms.GROUP, *terms.LOCAL))
        self.group_matters = bool(group_ids or _arguments(steering) & group_sizes)
        """Whether the size of a work-group can change a count."""


class Assumptions:
    """The assumptions behind the counts of some launches of a kernel, whose file is `main`.

    A launch is known by its `position` among the points of `inputs`.
    """

    def __init__(
        self, symbolic: SymbolicKernel, counter: ExecutionCounter, inputs: PointSet, main: str
    ) -> None:
        self._symbolic, self._counter, self._inputs, self._main = symbolic, counter, inputs, main
        self._scalars, self._uses = scalars(symbolic.program), _ArgumentUses(symbolic)
        self._dimensions = max(signature.dimensions(symbolic.program), 1)
        self._is_guessed: dict[CountedLoop, NDArray[np.bool_]] = {}
        """Whether each loop's trip count is guessed for some work-item, in each launch."""
        for loop in symbolic.loops.values():
            guessed = terms.make("guessed", *loop.trips.operands, value=loop.trips_line)
            self._is_guessed[loop] = counter.total(PathCondition(loop.entry, guessed)) > 0
        self._close = {
            loop: _ends_within_rounding(loop, inputs) for loop in symbolic.loops.values()
        }
        self._branches = [
            (branch, way.condition)
            for branch, way in symbolic.branches
            if not any(
                any(symbolic.nest.left(branch.block, target))
                for target in symbolic.function.blocks[branch.block].successors
            )
        ]
        """The branches that end no loop, with their conditions."""
        self._pointer_tests = [
            branch
            for branch, condition in self._branches
            if terms.subterms([without_data(condition)], "buffer")
        ]
        self._varying_copies = [
            r.instruction for r in symbolic.references if r.space != "private" and r.size.variables
        ]
        instructions = symbolic.function.instructions
        self._queries = [i for i in instructions if i.callee and i.callee.name.startswith("get_")]

    def share(self) -> Numbers:
        """Returns the share of all instructions that run in loops with a guessed trip count."""
        symbolic = self._symbolic
        everything, assumed = np.zeros((2, len(self._inputs)))
        for block, path in symbolic.paths.items():
            runs = self._counter.total(path) * len(symbolic.code_of(block))
            everything += runs
            if loop := symbolic.loop_of(block):
                guessed = [self._is_guessed[around] for around in (*loop.outer, loop)]
                assumed += runs * np.any(guessed, axis=0)
        return np.asarray(assumed / everything)

    def _runs(self, instruction: Instruction, position: int) -> bool:
        """Whether any work-item of a launch runs `instruction`."""
        path = self._symbolic.paths.get(instruction.block)
        return path is not None and bool(self._counter.total(path)[position])

    def _asking(self, *names: str) -> list[Instruction]:
        """Returns the calls of the built-in queries whose names begin with one of `names`."""
        return [
            call for call in self._queries if call.callee and call.callee.name.startswith(names)
        ]

    def unknowns(self, position: int, launch: Launch) -> Unknowns:
        """Returns what the counts of `launch`, which is at `position`, had to guess."""
        missing = [name for name in self._scalars if name not in launch.args]
        local = [name for name in missing if self._scalars[name].space == "local"]
        loops, in_loops = [], set[str]()
        for loop, is_guessed in self._is_guessed.items():
            names = self._uses.loops[loop].intersection(missing)
            runs, entries = (self._counter.total(p)[position] for p in (loop.body, loop.entry))
            if entries and loop.trips_line not in launch.trips:
                in_loops |= names
            if is_guessed[position]:
                loops.append(
                    GuessedLoop(
                        loop.back_branch.file,
                        loop.line,
                        loop.trips_line,
                        trips=float(runs / entries),
                        cause="argument" if names else "data" if loop.ends_on_data else "endless",
                    )
                )
        used, deciding = self._uses.outside_loop_tests - in_loops, self._uses.deciding
        others = [name for name in missing if name in used]
        return Unknowns(
            loop_arguments=tuple(name for name in missing if name in in_loops),
            branch_arguments=tuple(name for name in others if name in deciding),
            guard_arguments=tuple(name for name in others if name not in deciding),
            local_buffers=tuple(local),
            loops=tuple(loops),
            dimensions=self._dimensions,
            declares_group=self._symbolic.program.group_shape is not None,
        )

    def _places(self, instructions: Sequence[Instruction]) -> Iterator[str]:
        """Yields the lines of `instructions` in words, once for each of their files."""
        for file in dict.fromkeys(instruction.file for instruction in instructions):
            yield _where(file, (i.line for i in instructions if i.file == file), self._main)

    def _stand_in(self, name: str) -> str:
        """Returns what takes the place of an argument that only bounds ids or shapes addresses."""
        if guards := self._uses.branches.get(name):
            return f"the ids are taken to be in bounds on {' and '.join(self._places(guards))}"
        where = " and ".join(self._places(self._uses.accesses.get(name, [])))
        return f"it is taken as the global size on {where or 'an unknown line'}"

    def sentences(self, position: int, launch: Launch) -> Iterator[str]:
        """Yields a sentence for each assumption about `launch`, which is at `position`."""
        yield from self._about_unknowns(self.unknowns(position, launch))
        for instructions, template in self._templates(position, launch):
            running = [i for i in instructions if self._runs(i, position)]
            yield from map(template.format, self._places(running))
        yield from self._about_samples(position)

    def _about_unknowns(self, unknowns: Unknowns) -> Iterator[str]:
        """Yields a sentence for each missing argument and each guessed loop."""
        for name in (*unknowns.loop_arguments, *unknowns.branch_arguments):
            yield f"The argument {name} was left out, and it matters. Add --arg {name}=VALUE."
        for name in unknowns.guard_arguments:
            stand_in = self._stand_in(name)
            yield f"The argument {name} was left out, so {stand_in}. Add --arg {name}=VALUE."
        for name in unknowns.local_buffers:
            yield (
                f"The size of the __local buffer {name} was left out, so it is taken as one "
                f"element for each work-item. Add --arg {name}=BYTES."
            )
        for loop in unknowns.loops:
            remedy = f" Correct it with --trips {loop.trips_line}=N." if loop.trips_line else ""
            yield (
                f"The loop on {_where(loop.file, [loop.line], self._main)} "
                f"{'depends on data' if loop.cause == 'data' else 'has no known end'}, so it is "
                f"assumed to run {loop.trips:,.0f} times.{remedy}"
            )

    def _templates(self, position: int, launch: Launch) -> Iterator[tuple[list[Instruction], str]]:
        """Yields instructions that rest on an assumption, and its words with `{}` for the lines."""
        by_outcome: dict[str, list[Instruction]] = {}
        for branch, condition in self._branches:
            if condition.depends_on_data and self._runs(branch, position):
                by_outcome.setdefault(_outcome(condition), []).append(branch)
        for outcome, branches in by_outcome.items():
            yield branches, f"A branch on data, on {{}}, is assumed {outcome}."
        tests, jumps = self._pointer_tests, self._symbolic.side_entries
        yield tests, "The buffers tested on {} are taken as aligned, apart and not null."
        yield jumps, "The jump on {} enters a loop's middle, and is left out."
        loops = [loop.back_branch for loop, is_close in self._close.items() if is_close[position]]
        yield loops, "The loop on {} counts in floating point, so rounding may add or drop a trip."
        yield self._varying_copies, "The length of the copy on {} varies, so its bytes are a guess."
        yield self._asking("get_global_offset"), "The global offset, on {}, is taken as 0."
        queries = self._asking("get_sub_group", "get_max_sub_group", "get_num_sub_groups")
        yield queries, f"A sub-group, on {{}}, is taken to have {SUB_GROUP_SIZE} work-items."
        if self._uses.group_matters and not launch.local_size:
            size = format_shape(launches.local_size(launch)[: len(launch.global_size)])
            yield (
                self._asking(*_GROUP_QUERIES),
                f"The work-group's size matters on {{}}, and is taken as {size}. "
                "Add --wgsize SIZE.",
            )

    @cached_property
    def _doubts(self) -> dict[int, Numbers]:
        """The sampling error of each block whose count is not exact, as a share of the launch.

        It is the largest of three shares: of the instructions, of the flops and of the accesses.
        """
        symbolic, counter = self._symbolic, self._counter
        errors = {block: counter.sampling_error(path) for block, path in symbolic.paths.items()}
        if not any(error.any() for error in errors.values()):
            return {}
        work = {}
        for block in errors:
            instructions = symbolic.code_of(block)
            flops = sum(operations(instruction).flops for instruction in instructions)
            work[block] = np.array([[len(instructions)], [flops], [0]])
        for reference in symbolic.references:
            work[reference.instruction.block][2] += reference.space != "private"
        whole = sum(work[block] * counter.total(path) for block, path in symbolic.paths.items())
        shares = {block: work[block] * errors[block] / np.maximum(whole, 1) for block in errors}
        return {block: share.max(axis=0) for block, share in shares.items() if share.any()}

    def _about_samples(self, position: int) -> Iterator[str]:
        """Yields a sentence for the code whose count is a rough estimate from samples."""
        doubts = {block: doubt[position] for block, doubt in self._doubts.items()}
        if (doubt := math.hypot(*doubts.values())) > _NOTABLE_ERROR:
            least = max(doubts.values()) / 4
            blocks = (block for block in doubts if doubts[block] >= least)
            size = f"about {doubt:.0%}" if doubt < 0.5 else "a large factor"
            instructions = [i for block in blocks for i in self._symbolic.code_of(block)]
            for where in self._places([i for i in instructions if i.line] or instructions):
                yield (
                    f"The work on {where} is counted from samples, so the total may be off by "
                    f"{size}."
                )
