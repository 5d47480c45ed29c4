"""What the counts of a launch had to assume, in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from zoo.analysis.work import terms
from zoo.analysis.work.counting import Counter, without_data
from zoo.analysis.work.launches import scalars
from zoo.analysis.work.points import PointSet
from zoo.analysis.work.skeleton import Cycle, Skeleton
from zoo.analysis.work.terms import Numbers
from zoo.kernel import Launch

_MOST_NAMED = 12
"""Lines in one sentence."""


def _where(file: str, lines: Sequence[int], main: str) -> str:
    known = [str(line) for line in sorted(set(lines)) if line]
    more = f" and {len(known) - _MOST_NAMED} more" if len(known) > _MOST_NAMED else ""
    text = f"line{'s' * (len(known) > 1)} {', '.join(known[:_MOST_NAMED])}{more}"
    return "an unknown line" if not known else text + ("" if file == main else f" of {file}")


class Assumptions:
    """For some launches of one kernel, whose file is `main`."""

    def __init__(self, skeleton: Skeleton, counter: Counter, sizes: PointSet, main: str) -> None:
        self._skeleton, self._counter, self._sizes, self._main = skeleton, counter, sizes, main
        self.open: dict[Cycle, Numbers] = {}
        """Whether each loop's trip count is assumed, in each launch."""
        for cycle in skeleton.cycles.values():
            start = sizes.fix({bit: np.zeros(len(sizes)) for bit in terms.bits(cycle.trips.uses)})
            bounds = np.array(
                [np.full(len(sizes), np.inf), *(start[b] for b in cycle.trips.operands)]
            )
            unstated = np.isnan(sizes.stated(cycle.handle))
            self.open[cycle] = ~np.isfinite(bounds.min(axis=0)) & unstated
        conditions = [way.condition for _, way in skeleton.branches]
        trips = [cycle.trips for cycle in skeleton.cycles.values()]
        addresses = [each.address for each in skeleton.references if each.space != "private"]
        used = {each.value for each in terms.atoms(map(without_data, conditions), "given")}
        used |= {each.value for each in terms.atoms([*trips, *addresses], "given")}
        self._wanted = [
            name
            for name, parameter in scalars(skeleton.program).items()
            if name in used or parameter.space == "local"
        ]

    def share(self) -> Numbers:
        """Of the instructions that run, those in loops with an assumed trip count."""
        skeleton = self._skeleton
        everything, assumed = np.zeros((2, len(self._sizes)))
        for block, scope in skeleton.scopes.items():
            runs = self._counter.of(scope).total * len(skeleton.function.blocks[block].instructions)
            everything += runs
            if loop := skeleton.nest.innermost.get(block):
                cycle = skeleton.cycles[loop]
                assumed += runs * np.any([self.open[c] for c in (*cycle.outer, cycle)], axis=0)
        return np.asarray(assumed / everything)

    def of(self, position: int, launch: Launch) -> Iterator[str]:
        for name in self._wanted:
            if name in launch.args:
                continue
            if scalars(self._skeleton.program)[name].space == "local":
                yield (
                    f"The size of the __local buffer {name} was left out. A large one slows a GPU: "
                    f"add --arg {name}=BYTES."
                )
            else:
                yield f"The argument {name} was left out, and it matters. Add --arg {name}=VALUE."
        for cycle, is_open in self.open.items():
            entries = self._counter.of(cycle.entry).total[position]
            if is_open[position] and entries:
                trips = self._counter.iterations(cycle)[0, position] / entries
                by_data = terms.atoms([cycle.trips], "undecided")
                remedy = f" Correct it with --trips {cycle.handle}=N." if cycle.handle else ""
                yield (
                    f"The loop on {_where(cycle.place.file, [cycle.line], self._main)} "
                    f"{'depends on data' if by_data else 'has no known end'}, so it is assumed to "
                    f"run {trips:,.0f} times.{remedy}"
                )
        branches: dict[tuple[str, str], list[int]] = {}
        for branch, way in self._skeleton.branches:
            scope = self._skeleton.scopes[branch.block]
            targets = self._skeleton.function.blocks[branch.block].successors
            ends_loop = any(any(self._skeleton.nest.left(branch.block, to)) for to in targets)
            if (
                way.condition.uses & terms.DATA
                and not ends_loop
                and self._counter.of(scope).total[position]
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
