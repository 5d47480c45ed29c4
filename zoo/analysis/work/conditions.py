"""When code runs: a tree of conditions, in which a loop is a condition on its iteration number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

from zoo.analysis.work.terms import ONE, Term, call, every, negation


@dataclass(eq=False)
class PathCondition:
    """Code that runs when its parent does and `condition` holds."""

    parent: "PathCondition | None" = None
    condition: Term = ONE
    iteration: int = 0
    """The bit of a variable that this scope adds, where it is a loop."""
    sibling: "PathCondition | None" = None
    """The other way of its branch."""
    parts: Sequence["PathCondition"] = ()
    """Where several ways meet, those ways."""
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = self.parent.depth + 1 if self.parent else 0

    def ancestors(self, above: "PathCondition | None" = None) -> Iterator["PathCondition"]:
        """From this scope up to, and without, `above`."""
        path: PathCondition | None = self
        while path is not None and path is not above:
            yield path
            path = path.parent

    def given(self, above: "PathCondition") -> Term:
        """The condition for this scope, once `above` runs."""
        return every(reversed([path.condition for path in self.ancestors(above)]))


def common(paths: Iterable[PathCondition]) -> PathCondition:
    """The nearest scope that holds them all."""

    def meet(a: PathCondition, b: PathCondition) -> PathCondition:
        while a is not b:
            a, b = (a, b) if a.depth >= b.depth else (b, a)
            assert a.parent
            a = a.parent
        return a

    return reduce(meet, paths)


class PathConditions(list[PathCondition]):
    """All scopes of a kernel, in the order in which they were made."""

    def add(self, path: PathCondition) -> PathCondition:
        self.append(path)
        return path

    def split(self, path: PathCondition, conditions: Sequence[Term]) -> list[PathCondition]:
        """A way for each condition, taken if it is the first to hold, and one for none."""
        ways = []
        for condition in conditions:
            taken = self.add(PathCondition(path, condition))
            path = taken.sibling = self.add(PathCondition(path, negation(condition), sibling=taken))
            ways.append(taken)
        return [*ways, path]

    def join(self, ways: Sequence[PathCondition]) -> PathCondition:
        """Where ways that exclude each other meet. Both ways of a branch make its scope again."""
        if len(ways) == 1:
            return ways[0]
        kept: dict[PathCondition, None] = {}
        pending = list(ways)
        while pending:
            way = pending.pop()
            if way.parts:
                pending += way.parts
            elif way.parent and way.sibling and way.sibling in kept:
                del kept[way.sibling]
                pending.append(way.parent)
            else:
                kept[way] = None
        if len(kept) == 1:
            return next(iter(kept))
        above = common(kept)
        condition = reduce(lambda a, b: call("either", a, b), (way.given(above) for way in kept))
        return self.add(PathCondition(above, condition, parts=list(kept)))
