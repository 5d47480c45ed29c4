"""Statements as one copy runs them: as they were written, but with its own variables and ids."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from zoo.coarsening.effects import IDS, LINEAR_IDS, Effect, Effects
from zoo.coarsening.geometry import Merge
from zoo.coarsening.reading.tree import (
    Compound,
    Declare,
    Definition,
    Evaluate,
    Expr,
    If,
    Jump,
    Label,
    LoopStatement,
    Statement,
    Symbol,
    Verbatim,
    declared,
    walk,
)
from zoo.coarsening.structure import InTurn
from zoo.errors import UserError

Copy = int | str
"""The number of a copy. In a helper that serves any copy, it is the name of a parameter."""

_RESTRICT = ("restrict", "__restrict", "__restrict__")
_WIDTH = 100
_PIECE = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\S)+""")


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def braced(head: str, lines: Iterable[str], tail: str = "") -> list[str]:
    return [f"{head} {{".lstrip(), *indented(lines), f"}}{tail}"]


def chained(branches: Sequence[tuple[str, list[str]]]) -> list[str]:
    """Returns the lines of an `if` with its `else if`s. An empty condition makes the `else`."""
    lines: list[str] = []
    for condition, body in branches:
        head = [*(["}", "else"] if lines else []), *([f"if ({condition})"] if condition else [])]
        lines[-1:] = braced(" ".join(head), body)
    return lines


def if_lines(test: str, then: list[str], otherwise: list[str], is_chain: bool) -> list[str]:
    """Returns the lines of an `if`. With `is_chain`, `otherwise` becomes an `else if`."""
    if not is_chain:
        return chained([(test, then), *([("", otherwise)] if otherwise else [])])
    comments = list(itertools.takewhile(lambda line: line.startswith("//"), otherwise))
    head, *rest = otherwise[len(comments) :]
    return [f"if ({test}) {{", *indented(then), *comments, f"}} else {head}", *rest]


def wrapped(line: str) -> list[str]:
    """Breaks a long line, after a comma or a logical operator where one is near."""
    if len(line) <= _WIDTH or line.lstrip().startswith(("#", "//")):
        return [line]
    margin = " " * (len(line) - len(line.lstrip()))
    rows: list[list[str]] = [[]]
    for piece in _PIECE.findall(line):
        row = rows[-1]
        if row and len(margin) + 8 * (len(rows) > 1) + len(" ".join([*row, piece])) > _WIDTH:
            stops = [i + 1 for i, word in enumerate(row) if word.endswith((",", "&&", "||", ";"))]
            cut = stops[-1] if stops and 2 * stops[-1] > len(row) else len(row)
            rows[-1:] = [row[:cut], row[cut:]]
        rows[-1].append(piece)
    return [margin + " " * 8 * (index > 0) + " ".join(row) for index, row in enumerate(rows)]


class Names:
    """Gives out new names, which hide none of the source's."""

    def __init__(self, taken: Iterable[str], factor: int) -> None:
        self._taken, self._factor = set(taken), factor
        self._stems: dict[str, str] = {}

    def fresh(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}{number}"
        self._taken.add(name)
        return name

    def fresh_copies(self, wanted: str) -> list[str]:
        stem, number = wanted, 1
        while self._taken.intersection(names := [f"{stem}_{c}" for c in range(self._factor)]):
            number += 1
            stem = f"{wanted}{number}"
        self._taken.update(names)
        return names

    def of_copy(self, name: str, copy: Copy) -> str:
        if name not in self._stems:
            self._stems[name] = self.fresh_copies(name)[0].removesuffix("_0")
        return f"{self._stems[name]}_{copy}"

    def once(self, wanted: str) -> str:
        """Returns a fresh name, which is the same each time that it is asked for."""
        key = f" {wanted}"
        if key not in self._stems:
            self._stems[key] = self.fresh(wanted)
        return self._stems[key]


class Printer:
    """Writes expressions and statements of one function for one copy at a time."""

    def __init__(
        self,
        merge: Merge,
        names: Names,
        effects: Effects,
        helper_name: Callable[[Definition], str],
        varying: Collection[Symbol] = (),
    ) -> None:
        """`helper_name` names the version of a helper that is told which copy calls it."""
        self._merge, self._names, self._effects = merge, names, effects
        self._helper_name, self._varying = helper_name, varying
        self._unnumbered: set[Symbol] = set()
        """The variables declared within the code of one copy, whose names need no number."""
        self._queries: set[str] = set()
        self.computed: dict[Expr, list[str]] = {}
        """Expressions that have been evaluated already, with the variable for each copy."""

    def prologue(self, copy: Copy = 0) -> list[str]:
        """Returns the declarations of the ids that the printed code has asked for."""
        return [
            f"const size_t {self._names.once(query.removeprefix('get_'))} = "
            f"{self._merge.first_id(query)}{self._distance(copy)};"
            for query in sorted(self._queries)
        ]

    def _distance(self, copy: Copy) -> str:
        stride = self._merge.stride
        if isinstance(copy, str):
            return f" + {copy}" + f" * {stride}" * (stride > 1)
        return f" + {copy * stride}" * (copy > 0)

    def variable(self, variable: Symbol, copy: Copy) -> str:
        if variable in self._varying and variable not in self._unnumbered:
            return self._names.of_copy(variable.name, copy)
        return variable.name

    def expression(self, expr: Expr, copy: Copy = 0, bare: bool = True) -> str:
        """Returns an expression's text for a copy. With `bare`, a sum needs no parentheses."""
        if expr in self.computed:
            return self.computed[expr][int(copy)]
        if expr.variable:
            return self.variable(expr.variable, copy)
        if expr.kind == "call":
            effect = self._effects.direct(expr)
            if Effect.BARRIER in effect:
                raise UserError(
                    f"{expr.place}: {expr.operator} must be reached by the whole work-group, and "
                    "cannot be told apart from the expression or the branch around it. Call it in "
                    "a statement of its own."
                )
            if effect & (Effect.ID | Effect.SIZE):
                arguments = [self.expression(operand, copy) for operand in expr.operands]
                if expr.helper:
                    return f"{self._helper_name(expr.helper)}({', '.join([*arguments, str(copy)])})"
                text = self._answer(expr, arguments, copy)
                return text if bare or text.isidentifier() else f"({text})"
        pieces = []
        for index, part in enumerate(expr.parts):
            if isinstance(part, Expr):
                enclosed = expr.kind in ("call", "group") or (
                    expr.kind in ("index", "assign") and index > 1
                )
                part = self.expression(part, copy, enclosed)
            pieces.append(part)
        return "".join(pieces)

    def _query(self, query: str, dimension: int, copy: Copy) -> str:
        if dimension != self._merge.dimension:
            return f"{query}({dimension})"
        if query not in IDS:
            return f"{query}({dimension}) * {self._merge.factor}"
        self._queries.add(query)
        name = self._names.once(query.removeprefix("get_"))
        return name if isinstance(copy, str) else name + self._distance(copy)

    def _answer(self, call: Expr, arguments: list[str], copy: Copy) -> str:
        """Returns the code for what a query of an id or a size gave the original work-item."""
        query, dimension = call.operator, self._merge.dimension
        if query in LINEAR_IDS:
            scope, text = query.removesuffix("_linear_id"), ""
            for axis in (2, 1, 0):
                term = self._query(f"{scope}_id", axis, copy)
                term += f" - get_global_offset({axis})" * (scope == "get_global")
                size = self._query(f"{scope}_size", axis, copy)
                text = f"({text}) * {size} + {term}" if text else term
            return text
        text = self._query(query, dimension, copy)
        if call.operands[0].value is None:
            return f"({arguments[0]}) == {dimension} ? {text} : {query}({arguments[0]})"
        return text

    def declarator(self, declare: Declare, copy: Copy = 0, assignable: bool = False) -> str:
        parts = list(declare.declarator.parts)
        dropped: list[int] = []
        if self.variable(declare.variable, copy) != declare.variable.name:
            # The copies of a pointer may well lead to the same memory.
            dropped += [index for index, part in enumerate(parts) if part in _RESTRICT]
        if assignable:
            star = max((index for index, part in enumerate(parts) if part == "*"), default=0)
            dropped += [i for i, part in enumerate(parts) if part == "const" and i >= star]
        for index in dropped:
            parts[index] = ""
            if parts[index + 1 : index + 2] == [" "]:
                parts[index + 1] = ""
        return self.expression(Expr("unevaluated", parts), copy)

    def simple(self, statement: Declare | Evaluate, copy: Copy = 0) -> str:
        """Returns a declaration or an expression statement for a copy, without the semicolon."""
        if isinstance(statement, Evaluate):
            return self.expression(statement.value, copy)
        value = f" = {self.expression(statement.value, copy)}" if statement.value else ""
        return self.declarator(statement, copy) + value

    def alone(self, statement: Statement, copy: Copy, comments: bool = False) -> list[str]:
        """Returns the lines of a statement, with all that is inside it, for one copy."""
        outermost = statement.body if isinstance(statement, InTurn) else [statement]
        nested = [inner for outer in outermost for body in outer.lists for inner in walk(body)]
        for declare in [*nested, *outermost]:
            if isinstance(declare, Declare) and not declare.variable.private:
                raise UserError(
                    f"{declare.place}: {declare.variable.name} is shared by work-items, and would "
                    "be declared once for each copy. Declare it at the start of the kernel."
                )
        self._unnumbered = set(declared(nested))
        lines = self.statements(outermost, copy, comments)
        self._unnumbered = set()
        return lines

    def statements(self, statements: list[Statement], copy: Copy, comments: bool) -> list[str]:
        lines: list[str] = []
        for statement in statements:
            lines += [f"// {text}" for text in statement.comments if comments]
            lines += self._statement(statement, copy, comments)
        return lines

    def _label(self, name: str, copy: Copy) -> str:
        return name if isinstance(copy, str) else self._names.of_copy(name, copy)

    def _statement(self, statement: Statement, copy: Copy, comments: bool) -> list[str]:
        inner = [self.statements(body, copy, comments) for body in statement.lists]
        match statement:
            case Declare() | Evaluate():
                return [f"{self.simple(statement, copy)};"]
            case Jump(keyword="goto"):
                return [f"goto {self._label(statement.label, copy)};"]
            case Jump(keyword=keyword, value=value):
                return [f"{keyword} {self.expression(value, copy)};" if value else f"{keyword};"]
            case Label(name=name):
                return [f"{name if statement.case else self._label(name, copy)}:;"]
            case Verbatim():
                return [self.expression(statement.text, copy)]
            case InTurn():
                return inner[0]
            case Compound():
                return braced("", inner[0])
            case If():
                condition = self.expression(statement.condition, copy)
                if (
                    len(inner[0]) == 1
                    and not inner[1]
                    and isinstance(statement.then[0], Evaluate | Jump)
                ):
                    return [f"if ({condition})", *indented(inner[0])]
                return if_lines(condition, inner[0], inner[1], statement.else_if is not None)
        assert isinstance(statement, LoopStatement)
        condition = self.expression(statement.condition, copy) if statement.condition else ""
        steps = [self.expression(step, copy) for step in statement.steps]
        return loop_lines(statement, inner[0], condition, steps, inner[1])


def loop_lines(
    loop: LoopStatement,
    start: list[str],
    condition: str,
    steps: list[str],
    body: list[str],
) -> list[str]:
    """Returns the lines of a loop. Several statements in `start` stand before its head."""
    if loop.keyword == "do":
        lines = braced("do", body, f" while ({condition});")
    elif loop.keyword == "for":
        first = ";"
        if len(start) == 1 and not start[0].startswith(("if ", "//")):
            first, start = start[0], []
        lines = braced(f"for ({first} {condition}; {', '.join(steps)})", body)
    else:
        lines = braced(f"{loop.keyword} ({condition})", body)
    lines = [*loop.pragmas, *lines]
    return braced("", [*start, *lines]) if start else lines
