"""What the counts of a launch had to assume, in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from zoo.analysis.work import terms
from zoo.analysis.work.counting import ExecutionCounter, without_data
from zoo.analysis.work.launches import scalars
from zoo.analysis.work.points import PointSet
from zoo.analysis.work.symbolic import CountedLoop, SymbolicKernel
from zoo.analysis.work.terms import Numbers
from zoo.analysis.work.unknowns import GuessedLoop, Unknowns
from zoo.kernel import Launch

_IDS = ("get_global_id", "get_local_id", "get_group_id")
_MOST_NAMED = 12
"""Lines in one sentence."""


def _where(file: str, lines: Sequence[int], main: str) -> str:
    known = [str(line) for line in sorted(set(lines)) if line]
    more = f" and {len(known) - _MOST_NAMED} more" if len(known) > _MOST_NAMED else ""
    text = f"line{'s' * (len(known) > 1)} {', '.join(known[:_MOST_NAMED])}{more}"
    return "an unknown line" if not known else text + ("" if file == main else f" of {file}")


class Assumptions:
    """For some launches of one kernel, whose file is `main`."""

    def __init__(
        self, symbolic: SymbolicKernel, counter: ExecutionCounter, sizes: PointSet, main: str
    ) -> None:
        self._symbolic, self._counter, self._sizes, self._main = symbolic, counter, sizes, main
        self.open: dict[CountedLoop, Numbers] = {}
        """Whether each loop's trip count is assumed, in each launch."""
        for loop in symbolic.loops.values():
            start = sizes.fix({bit: np.zeros(len(sizes)) for bit in terms.bits(loop.trips.uses)})
            bounds = np.array(
                [np.full(len(sizes), np.inf), *(start[b] for b in loop.trips.operands)]
            )
            unstated = np.isnan(sizes.stated(loop.handle))
            self.open[loop] = ~np.isfinite(bounds.min(axis=0)) & unstated
        conditions = [way.condition for _, way in symbolic.branches]
        trips = [loop.trips for loop in symbolic.loops.values()]
        addresses = [each.address for each in symbolic.references if each.space != "private"]
        used = {each.value for each in terms.atoms(map(without_data, conditions), "given")}
        used |= {each.value for each in terms.atoms([*trips, *addresses], "given")}
        self._wanted = [
            name
            for name, parameter in scalars(symbolic.program).items()
            if name in used or parameter.space == "local"
        ]

    def share(self) -> Numbers:
        """Of the instructions that run, those in loops with an assumed trip count."""
        symbolic = self._symbolic
        everything, assumed = np.zeros((2, len(self._sizes)))
        for block, path in symbolic.paths.items():
            runs = self._counter.of(path).total * len(symbolic.function.blocks[block].instructions)
            everything += runs
            if natural := symbolic.nest.innermost.get(block):
                loop = symbolic.loops[natural]
                assumed += runs * np.any([self.open[c] for c in (*loop.outer, loop)], axis=0)
        return np.asarray(assumed / everything)

    def unknowns(self, position: int, launch: Launch) -> Unknowns:
        """Returns what the counts of the launch at `position` had to guess."""
        symbolic, counter = self._symbolic, self._counter
        missing = [name for name in self._wanted if name not in launch.args]
        local = [name for name in missing if scalars(symbolic.program)[name].space == "local"]
        loops, in_loops = [], set[str]()
        for loop, is_open in self.open.items():
            if is_open[position] and (entries := counter.of(loop.entry).total[position]):
                names = {atom.value for atom in terms.atoms([loop.trips], "given")} & set(missing)
                in_loops |= names
                by_data = terms.atoms([loop.trips], "undecided")
                cause = "argument" if names else "data" if by_data else "endless"
                trips = counter.iterations(loop)[0, position] / entries
                loops.append(GuessedLoop(loop.place.file, loop.line, loop.handle, trips, cause))
        conditions = [without_data(way.condition) for _, way in symbolic.branches]
        tests = [*terms.atoms(conditions, "negative"), *terms.atoms(conditions, "zero")]
        even = [test for test in tests if terms.prior(test) == 0.5]
        in_branches = {atom.value for atom in terms.atoms(even, "given")} - in_loops
        calls = (i for i in symbolic.function.instructions if i.callee and i.callee.name in _IDS)
        axes = [o.value for call in calls for o in call.operands if o.kind == "integer"]
        return Unknowns(
            tuple(name for name in missing if name in in_loops),
            tuple(name for name in missing if name in in_branches),
            tuple(name for name in missing if name not in {*in_loops, *in_branches, *local}),
            tuple(local),
            tuple(loops),
            tuple(
                (branch.file, branch.line)
                for branch, way in symbolic.branches
                if way.condition.depends_on_data
            ),
            1 + max((axis for axis in axes if 0 <= axis < 3), default=0),
            declares_group=symbolic.program.group_shape is not None,
        )

    def of(self, position: int, launch: Launch) -> Iterator[str]:
        for name in self._wanted:
            if name in launch.args:
                continue
            if scalars(self._symbolic.program)[name].space == "local":
                yield (
                    f"The size of the __local buffer {name} was left out. A large one slows a GPU: "
                    f"add --arg {name}=BYTES."
                )
            else:
                yield f"The argument {name} was left out, and it matters. Add --arg {name}=VALUE."
        for loop, is_open in self.open.items():
            entries = self._counter.of(loop.entry).total[position]
            if is_open[position] and entries:
                trips = self._counter.iterations(loop)[0, position] / entries
                by_data = terms.atoms([loop.trips], "undecided")
                remedy = f" Correct it with --trips {loop.handle}=N." if loop.handle else ""
                yield (
                    f"The loop on {_where(loop.place.file, [loop.line], self._main)} "
                    f"{'depends on data' if by_data else 'has no known end'}, so it is assumed to "
                    f"run {trips:,.0f} times.{remedy}"
                )
        branches: dict[tuple[str, str], list[int]] = {}
        for branch, way in self._symbolic.branches:
            path = self._symbolic.paths[branch.block]
            targets = self._symbolic.function.blocks[branch.block].successors
            ends_loop = any(any(self._symbolic.nest.left(branch.block, to)) for to in targets)
            if (
                way.condition.depends_on_data
                and not ends_loop
                and self._counter.of(path).total[position]
            ):
                chance = without_data(way.condition).constant
                outcome = (
                    "to keep ids in bounds"
                    if chance in (0, 1)
                    else "to go each way half of the time"
                )
                branches.setdefault((branch.file, outcome), []).append(branch.line)
        for (file, outcome), lines in branches.items():
            yield f"A branch on data, on {_where(file, lines, self._main)}, is assumed {outcome}."
