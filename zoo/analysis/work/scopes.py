"""When code runs: a tree of conditions, in which a loop is a condition on its iteration number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce

from zoo.analysis.work.terms import ONE, Term, call, every, negation


@dataclass(eq=False)
class Scope:
    """Code that runs when its parent does and `condition` holds."""

    parent: "Scope | None" = None
    condition: Term = ONE
    iteration: int = 0
    """The bit of a variable that this scope adds, where it is a loop."""
    sibling: "Scope | None" = None
    """The other way of its branch."""
    parts: Sequence["Scope"] = ()
    """Where several ways meet, those ways."""
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = self.parent.depth + 1 if self.parent else 0

    def path(self, above: "Scope | None" = None) -> Iterator["Scope"]:
        """From this scope up to, and without, `above`."""
        scope: Scope | None = self
        while scope is not None and scope is not above:
            yield scope
            scope = scope.parent

    def given(self, above: "Scope") -> Term:
        """The condition for this scope, once `above` runs."""
        return every(reversed([scope.condition for scope in self.path(above)]))


def common(scopes: Iterable[Scope]) -> Scope:
    """The nearest scope that holds them all."""

    def meet(a: Scope, b: Scope) -> Scope:
        while a is not b:
            a, b = (a, b) if a.depth >= b.depth else (b, a)
            assert a.parent
            a = a.parent
        return a

    return reduce(meet, scopes)


class Scopes(list[Scope]):
    """All scopes of a kernel, in the order in which they were made."""

    def add(self, scope: Scope) -> Scope:
        self.append(scope)
        return scope

    def split(self, scope: Scope, conditions: Sequence[Term]) -> list[Scope]:
        """A way for each condition, taken if it is the first to hold, and one for none."""
        ways = []
        for condition in conditions:
            taken = self.add(Scope(scope, condition))
            scope = taken.sibling = self.add(Scope(scope, negation(condition), sibling=taken))
            ways.append(taken)
        return [*ways, scope]

    def join(self, ways: Sequence[Scope]) -> Scope:
        """Where ways that exclude each other meet. Both ways of a branch make its scope again."""
        if len(ways) == 1:
            return ways[0]
        kept: dict[Scope, None] = {}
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
        return self.add(Scope(above, condition, parts=list(kept)))
