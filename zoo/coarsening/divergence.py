"""Which variables and branches can differ between the copies (section 4 of the SC 2013 paper).

A variable is uniform if every statement that assigns it is run by all the copies that can see it,
with one value. A load from a uniform address is uniform: for the copies to read at one moment is
one of the orders that OpenCL allows the work-items.
"""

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
    walk,
)
from zoo.coarsening.structure import InTurn, Structured

_DIFFERS = Effect.ID | Effect.STORE | Effect.BARRIER


class Divergence:
    def __init__(self, function: Structured, varying: Iterable[Symbol], effects: Effects) -> None:
        self._effects = effects
        self.varying = {*varying, function.result}
        self.varying.update(each for each in escaped(function.body) if not each.constant)
        self.jumps: dict[LoopStatement, Statement] = {}
        """Loops that only some copies leave or cut short, each with a statement that does so."""
        self._depths: dict[Symbol, int] = {}
        known = -1
        while known < (known := len(self.varying) + len(self.jumps)):
            self._cache: dict[Expr, bool] = {}
            self._visit(function.body, 0, [])

    def varies(self, expr: Expr) -> bool:
        """Whether each copy has to evaluate `expr` for itself."""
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
        targets = set(assigned(expr))
        if repeated or self.varies(expr) or any(self._depths.get(x, 0) < depth for x in targets):
            self.varying |= targets

    def _visit(
        self, statements: list[Statement], depth: int, loops: list[tuple[LoopStatement, int]]
    ) -> None:
        """`depth` counts the enclosing branches that only some copies may take."""
        for statement in statements:
            match statement:
                case Declare(variable=variable, value=value):
                    self._depths[variable] = depth
                    if value and variable.private:
                        if self.varies(value):
                            self.varying.add(variable)
                        self._evaluate(value, depth, repeated=variable in self.varying)
                case InTurn(body=body):
                    self.varying.update(x.variable for x in body if isinstance(x, Declare))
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
                        each
                        for each in reversed(loops)
                        if not (skips_switch and each[0].keyword == "switch")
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
            inner = [x for each in loop.body if not _is_switch(each) for y in each.lists for x in y]
            if label := next(_cases(inner), None):
                self.jumps.setdefault(loop, label)
        inside = depth + self.diverges(loop)
        self._visit(loop.start, inside, loops)
        self._depths.update({x.variable: depth for x in loop.start if isinstance(x, Declare)})
        for expr in loop.expressions:
            self._evaluate(expr, inside)
        self._visit(loop.body, inside, [*loops, (loop, inside)])


def _is_switch(statement: Statement) -> bool:
    return isinstance(statement, LoopStatement) and statement.keyword == "switch"


def _cases(statements: list[Statement]) -> Iterator[Label]:
    """The labels among the statements that belong to a switch around them."""
    own = {x for each in walk(statements) if _is_switch(each) for x in walk([each])}
    return (x for x in walk(statements) if isinstance(x, Label) and x.case and x not in own)
