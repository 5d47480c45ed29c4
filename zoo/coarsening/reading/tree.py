"""Functions as statements and expressions. An expression keeps its own text around its operands."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

Storage = Literal["value", "pointer", "array"]
ExpressionKind = Literal[
    "name", "constant", "call", "unary", "binary", "assign", "choice", "index", "member", "group",
    "unevaluated", "other",
]  # fmt: skip
"""An `unevaluated` expression is a `sizeof`, or tokens that are no value, such as a declarator."""


@dataclass(eq=False)
class Symbol:
    name: str
    private: bool = True
    """Whether each work-item has its own. Otherwise it lies in memory that they share."""
    constant: bool = False


@dataclass(eq=False)
class Expr:
    kind: ExpressionKind
    parts: list["str | Expr"]
    operator: str = ""
    """For a call, the name of the callee. A postfix operator is `x++`."""
    type: str = ""
    """The name of a scalar or vector type; empty for any other."""
    shape: Storage = "value"
    space: str = ""
    """`global`, `local` or `constant`, for an object that lies there."""
    volatile: bool = False
    variable: Symbol | None = None
    helper: "Definition | None" = None
    """The user's function that a call runs."""
    value: int | None = None
    """The value of a constant integer that is the argument of a query such as `get_local_id`."""
    place: str = ""
    """The place in the source, as `file:line`."""

    @property
    def operands(self) -> list["Expr"]:
        return [part for part in self.parts if isinstance(part, Expr)]

    def walk(self) -> Iterator["Expr"]:
        pending = [self]
        while pending:
            expr = pending.pop()
            yield expr
            pending += reversed(expr.operands)


@dataclass(eq=False, kw_only=True)
class Statement:
    place: str = ""
    comments: list[str] = field(default_factory=list)

    @property
    def expressions(self) -> list[Expr]:
        """The statement's expressions, without those of the statements inside it."""
        return []

    @property
    def lists(self) -> list[list["Statement"]]:
        """The lists of statements that lie directly inside it, such as the sides of an `if`."""
        return []


@dataclass(eq=False)
class Declare(Statement):
    variable: Symbol
    declarator: Expr
    """All that precedes the `=`, such as `const float weights[5]`."""
    value: Expr | None = None

    @property
    def expressions(self) -> list[Expr]:
        return [self.declarator, *([self.value] if self.value else [])]


@dataclass(eq=False)
class Evaluate(Statement):
    value: Expr

    @property
    def expressions(self) -> list[Expr]:
        return [self.value]


@dataclass(eq=False)
class Compound(Statement):
    body: list[Statement]

    @property
    def lists(self) -> list[list[Statement]]:
        return [self.body]


@dataclass(eq=False)
class If(Statement):
    condition: Expr
    then: list[Statement]
    otherwise: list[Statement] = field(default_factory=list)

    @property
    def expressions(self) -> list[Expr]:
        return [self.condition]

    @property
    def lists(self) -> list[list[Statement]]:
        return [self.then, self.otherwise]

    @property
    def else_if(self) -> "If | None":
        """The `if` that is all of the `else`, if there is one."""
        match self.otherwise:
            case [If() as following]:
                return following
        return None


@dataclass(eq=False)
class LoopStatement(Statement):
    """A loop, or a switch, which `break` leaves in the same way."""

    keyword: Literal["for", "while", "do", "switch"]
    condition: Expr | None
    body: list[Statement]
    start: list[Statement] = field(default_factory=list)
    steps: list[Expr] = field(default_factory=list)
    pragmas: list[str] = field(default_factory=list)

    @property
    def expressions(self) -> list[Expr]:
        return [*([self.condition] if self.condition else []), *self.steps]

    @property
    def lists(self) -> list[list[Statement]]:
        return [self.start, self.body]


@dataclass(eq=False)
class Jump(Statement):
    keyword: Literal["break", "continue", "return", "goto"]
    value: Expr | None = None
    label: str = ""

    @property
    def expressions(self) -> list[Expr]:
        return [self.value] if self.value else []


@dataclass(eq=False)
class Label(Statement):
    name: str
    """A name for `goto`, or all of `case 1` or `default`."""
    case: bool = False


@dataclass(eq=False)
class Verbatim(Statement):
    """The declaration of a type, or a pragma."""

    text: Expr

    @property
    def expressions(self) -> list[Expr]:
        return [self.text]


@dataclass(eq=False)
class Definition:
    """A function with its body."""

    name: str
    result: str
    """The type that it returns."""
    parameters: list[Declare]
    body: list[Statement]
    header: str
    """All that precedes the body."""
    place: str


def walk(statements: list[Statement]) -> Iterator[Statement]:
    """Yields each statement and those inside it, in the order of the text."""
    pending = statements[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for inner in reversed(statement.lists):
            pending += reversed(inner)


def declared(statements: Iterable[Statement]) -> list[Symbol]:
    """Returns the variables that these statements declare, without those of inner statements."""
    return [statement.variable for statement in statements if isinstance(statement, Declare)]


def expressions_in(statements: list[Statement]) -> Iterator[Expr]:
    """Yields every expression of the statements, down to the leaves."""
    for statement in walk(statements):
        for expr in statement.expressions:
            yield from expr.walk()
