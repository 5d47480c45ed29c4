"""When code runs: a tree of conditions, in which a loop is a condition on its iteration number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

from zoo.analysis.symbolic.terms import ONE, Term, call, conjunction, conjuncts, negation


@dataclass(eq=False)
class PathCondition:
    """The condition under which some code runs: its parent's code runs, and `condition` holds.

    The path condition of an edge out of a branch is called one of the branch's ways.
    """

    parent: "PathCondition | None" = None
    condition: Term = ONE
    iteration: int = 0
    """For a loop's body, the bit of the variable that counts its iterations."""
    sibling: "PathCondition | None" = None
    """The other way of the same branch."""
    parts: Sequence["PathCondition"] = ()
    """The ways that meet here, if there are several."""
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = self.parent.depth + 1 if self.parent else 0

    def ancestors(self, above: "PathCondition | None" = None) -> Iterator["PathCondition"]:
        """Yields this path condition and its ancestors, up to and without `above`."""
        path: PathCondition | None = self
        while path is not None and path is not above:
            yield path
            path = path.parent

    def replace_conjunct(self, old: Term, new: Term) -> None:
        """Changes one part of a branch's condition, for both of its ways."""
        assert self.sibling
        self.condition = conjunction(
            new if part is old else part for part in conjuncts(self.condition)
        )
        self.sibling.condition = negation(self.condition)

    def relative_to(self, above: "PathCondition") -> Term:
        """Returns what must hold for this code to run, once the code of `above` runs."""
        return conjunction(reversed([path.condition for path in self.ancestors(above)]))


def common_ancestor(paths: Iterable[PathCondition]) -> PathCondition:
    """Returns the nearest ancestor that all of `paths` share."""

    def meet(a: PathCondition, b: PathCondition) -> PathCondition:
        while a is not b:
            a, b = (a, b) if a.depth >= b.depth else (b, a)
            assert a.parent
            a = a.parent
        return a

    return reduce(meet, paths)


class PathConditions(list[PathCondition]):
    """All path conditions of a kernel, in the order in which they were made."""

    def add(self, path: PathCondition) -> PathCondition:
        """Appends `path`, and returns it."""
        self.append(path)
        return path

    def split(self, path: PathCondition, conditions: Sequence[Term]) -> list[PathCondition]:
        """Returns a way for each condition, taken if it is the first to hold, and one for none."""
        ways = []
        for condition in conditions:
            taken = self.add(PathCondition(path, condition))
            path = taken.sibling = self.add(PathCondition(path, negation(condition), sibling=taken))
            ways.append(taken)
        return [*ways, path]

    def join(self, ways: Sequence[PathCondition]) -> PathCondition:
        """Returns the condition that one of some ways is taken, which exclude each other.

        Both ways of a branch make the branch's own path condition again.
        """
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
        above = common_ancestor(kept)
        options = [way.relative_to(above) for way in kept]
        while len(options) > 1:  # In pairs, so that a large switch makes no tall term.
            pairs = zip(options[::2], options[1::2], strict=False)
            options = [call("either", *pair) for pair in pairs] + options[-1:] * (len(options) % 2)
        return self.add(PathCondition(above, options[0], parts=list(kept)))
