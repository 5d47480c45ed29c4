"""Which variables and branches can differ between the copies (section 4 of the SC 2013 paper).

A variable is uniform if every statement that assigns it is run by all the copies that can see it,
with one value. A load from a uniform address is uniform: for the copies to read at one moment is
one of the orders that OpenCL allows the work-items.
"""

import itertools
from collections.abc import Iterable, Iterator

from zoo.coarsening.effects import Effect, Effects, assigned, escaped
from zoo.coarsening.reading.tree import (
    Declare,
    Expr,
    If,
    Jump,
    Label,
    LoopStatement,
    Statement,
    Symbol,
    declared,
    walk,
)
from zoo.coarsening.structure import InTurn, Structured

_DIFFERS = Effect.ID | Effect.STORE | Effect.BARRIER


class Divergence:
    """Finds the variables that vary between the copies, as a fixed point over a function."""

    def __init__(self, function: Structured, varying: Iterable[Symbol], effects: Effects) -> None:
        self._effects = effects
        self.varying = {*varying, function.result}
        self.varying.update(
            variable for variable in escaped(function.body) if not variable.constant
        )
        self.jumps: dict[LoopStatement, Statement] = {}
        """Loops that only some copies leave or cut short, each with a statement that does so."""
        self._depths: dict[Symbol, int] = {}
        known = -1
        while known < (known := len(self.varying) + len(self.jumps)):
            self._cache: dict[Expr, bool] = {}
            self._visit(function.body, 0, [])

    def varies(self, expr: Expr) -> bool:
        """Tells whether each copy has to evaluate `expr` for itself."""
        if expr not in self._cache:
            self._cache[expr] = (
                expr.variable in self.varying
                or bool(self._effects.of(expr) & _DIFFERS)
                or any(self.varies(operand) for operand in expr.operands)
            )
        return self._cache[expr]

    def diverges(self, statement: If | LoopStatement) -> bool:
        condition = statement.condition
        return statement in self.jumps or bool(condition and self.varies(condition))

    def _evaluate(self, expr: Expr, depth: int, repeated: bool = False) -> None:
        """Marks the variables that `expr` assigns as varying, unless all copies assign the same."""
        targets = set(assigned(expr))
        is_conditional = any(self._depths.get(target, 0) < depth for target in targets)
        if repeated or self.varies(expr) or is_conditional:
            self.varying |= targets

    def _visit(
        self, statements: list[Statement], depth: int, loops: list[tuple[LoopStatement, int]]
    ) -> None:
        """Visits statements within `depth` branches that only some copies may take."""
        for statement in statements:
            match statement:
                case Declare(variable=variable, value=value):
                    self._depths[variable] = depth
                    if value and variable.private:
                        if self.varies(value):
                            self.varying.add(variable)
                        self._evaluate(value, depth, repeated=variable in self.varying)
                case InTurn(body=body):
                    self.varying.update(declared(body))
                    self._visit(body, depth + 1, loops)
                case If():
                    self._evaluate(statement.condition, depth)
                    for branch in statement.lists:
                        self._visit(branch, depth + self.diverges(statement), loops)
                case LoopStatement():
                    self._loop(statement, depth, loops)
                case Jump(keyword="break" | "continue"):
                    skips_switch = statement.keyword == "continue"
                    loop, start = next(
                        enclosing
                        for enclosing in reversed(loops)
                        if not (skips_switch and enclosing[0].keyword == "switch")
                    )
                    if depth > start:
                        self.jumps.setdefault(loop, statement)
                case _:
                    for expr in statement.expressions:
                        self._evaluate(expr, depth)
                    for inner in statement.lists:
                        self._visit(inner, depth, loops)

    def _loop(
        self, loop: LoopStatement, depth: int, loops: list[tuple[LoopStatement, int]]
    ) -> None:
        if loop.keyword == "switch":
            # A case inside another statement enters it from the side.
            lists = (inner for outer in loop.body if not _is_switch(outer) for inner in outer.lists)
            if label := next(_cases([*itertools.chain(*lists)]), None):
                self.jumps.setdefault(loop, label)
        inside = depth + self.diverges(loop)
        self._visit(loop.start, inside, loops)
        self._depths.update(dict.fromkeys(declared(loop.start), depth))
        for expr in loop.expressions:
            self._evaluate(expr, inside)
        self._visit(loop.body, inside, [*loops, (loop, inside)])


def _is_switch(statement: Statement) -> bool:
    return isinstance(statement, LoopStatement) and statement.keyword == "switch"


def _cases(statements: list[Statement]) -> Iterator[Label]:
    """Yields the labels among the statements that belong to a switch around them."""
    in_inner_switches = set(walk(list(filter(_is_switch, walk(statements)))))
    for statement in walk(statements):
        if isinstance(statement, Label) and statement.case and statement not in in_inner_switches:
            yield statement
