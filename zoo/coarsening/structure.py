"""Rewrites that keep a function's meaning, and let more of it be shared.

Returns become conditions, so that a guard is an `if` like any other. Variables that C89 habits
declare at the top move to where they are used, so that one use does not spoil the others.
"""

import copy
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from zoo.coarsening.effects import Effect, Effects, escaped, ungrouped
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
    expressions_in,
    walk,
)
from zoo.errors import UserError

_OPPOSITES = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
INTEGERS = ("int", "uint", "long", "ulong", "size_t")
_MOST_NESTED_JUMPS = 8
"""Where more than this many jumps follow the first, they stay jumps, so the code stays flat."""


@dataclass(eq=False)
class InTurn(Compound):
    """Statements that one copy must finish before the next starts. They are no scope."""


def _reference(variable: Symbol) -> Expr:
    return Expr("name", [], variable=variable)


def negated(condition: Expr) -> Expr:
    inner = ungrouped(condition)
    operands = inner.operands
    if (inner.kind, inner.operator) == ("unary", "!"):
        return operands[0]
    if inner.kind == "binary" and inner.operator in _OPPOSITES:
        if all(operand.type in INTEGERS for operand in operands):
            opposite = _OPPOSITES[inner.operator]
            return replace(
                inner, parts=[operands[0], f" {opposite} ", operands[1]], operator=opposite
            )
    elif inner.kind in ("name", "call", "index", "member"):
        return Expr("unary", ["!", inner], "!")
    return Expr("unary", ["!", Expr("group", ["(", inner, ")"])], "!")


def _assign(target: Expr, value: Expr, place: str) -> Statement:
    if value.operator == "," and value.kind == "binary":
        value = Expr("group", ["(", value, ")"])
    return Evaluate(Expr("assign", [target, " = ", value], "="), place=place)


def _all_lists(body: list[Statement]) -> list[list[Statement]]:
    return [body, *(inner for member in walk(body) for inner in member.lists)]


def _jumps(keyword: str, statements: list[Statement]) -> list[Jump]:
    """Returns the jumps of one kind in the statements, at any depth."""
    return [jump for jump in walk(statements) if isinstance(jump, Jump) and jump.keyword == keyword]


def _ends_with(keyword: str, statements: list[Statement]) -> bool:
    """Tells whether every path through the statements takes that jump."""
    match statements[-1:]:
        case [Jump() as jump]:
            return jump.keyword == keyword
        case [If() | Compound() as last]:
            return all(_ends_with(keyword, inner) for inner in last.lists)
    return False


def _scoped(statements: list[Statement]) -> list[Statement]:
    declares = any(isinstance(member, Declare | Verbatim) for member in statements)
    return [Compound(statements)] if declares else statements


def _absorb(keyword: str, branch: Statement, rest: list[Statement]) -> bool:
    """Moves the `rest` into one side of an `if` whose other side always jumps, and tells if so."""
    if isinstance(branch, If) and rest:
        for jumps, stays in itertools.permutations(branch.lists):
            if _ends_with(keyword, jumps):
                stays[:] = [*_scoped(stays), *rest]
                return True
    return False


def _stays_flat(keyword: str, statements: list[Statement]) -> bool:
    """Tells whether these jumps are too many to nest. Jumps past a barrier must always nest."""
    are_many = len(_jumps(keyword, statements)) > _MOST_NESTED_JUMPS
    return are_many and Effect.BARRIER not in Effects(0).of_all(statements)


def _without_continues(statements: list[Statement]) -> None:
    """Turns each `continue` into an `else` where it can, in statements that end an iteration."""
    for index, statement in enumerate(statements):
        if _absorb("continue", statement, statements[index + 1 :]):
            del statements[index + 1 :]
    match statements[-1:]:
        case [Jump(keyword="continue")]:
            statements.pop()
        case [If() | Compound() as last]:
            for inner in last.lists:
                if not _stays_flat("continue", inner):
                    _without_continues(inner)


class _Returns:
    """Replaces each return: its value goes to `result`, and what it skips is put under a test."""

    def __init__(self, result: Symbol, flag: str) -> None:
        self._result = result
        self._done = Symbol(flag)
        self._flagged = False

    def remove(self, body: list[Statement]) -> list[Statement]:
        body = self._list(body, last=True)
        declarator = Expr("unevaluated", ["bool", " ", _reference(self._done)])
        flag = Declare(self._done, declarator, Expr("constant", ["false"]))
        return [flag, *body] if self._flagged else body

    def store(self, jump: Jump) -> list[Statement]:
        if not jump.value:
            return []
        if not self._result.name:
            return [Evaluate(jump.value, place=jump.place)]
        return [
            _assign(Expr("unary", ["*", _reference(self._result)], "*"), jump.value, jump.place)
        ]

    def _flag(self, jump: Jump) -> Statement:
        self._flagged = True
        return _assign(_reference(self._done), Expr("constant", ["true"]), jump.place)

    def _list(self, statements: list[Statement], last: bool) -> list[Statement]:
        """Returns the statements without returns. With `last`, the function ends where they do."""
        index = next((i for i, member in enumerate(statements) if _jumps("return", [member])), None)
        if index is None:
            return statements
        head, statement, rest = statements[:index], statements[index], statements[index + 1 :]
        if isinstance(statement, Jump):
            return [*head, *self.store(statement), *([] if last else [self._flag(statement)])]
        if _absorb("return", statement, rest):
            rest = []
        if isinstance(statement, LoopStatement):
            statement.body = self._in_loop(statement.body)
        else:
            for inner in statement.lists:
                inner[:] = self._after_first(inner, last and not rest)
        if not rest:
            return [*head, statement]
        rest = self._after_first(rest, last)
        return [*head, statement, If(negated(_reference(self._done)), rest, place=statement.place)]

    def _after_first(self, statements: list[Statement], last: bool) -> list[Statement]:
        """Returns what follows a first return. Many more become breaks of a loop that runs once."""
        if not _stays_flat("return", statements):
            return self._list(statements, last)
        body = self._in_loop(statements, flagged=not last)
        return [LoopStatement("do", Expr("constant", ["false"]), body, place=statements[0].place)]

    def _in_loop(self, statements: list[Statement], flagged: bool = True) -> list[Statement]:
        """Turns returns into breaks. With `flagged`, they set a flag for the code that follows."""
        result: list[Statement] = []
        for statement in statements:
            leave = Jump("break", place=statement.place)
            if not _jumps("return", [statement]):
                result.append(statement)
            elif isinstance(statement, Jump):
                flag = [self._flag(statement)] if flagged else []
                result += [*self.store(statement), *flag, leave]
            else:
                for inner in statement.lists:
                    inner[:] = self._in_loop(inner, flagged or isinstance(statement, LoopStatement))
                result.append(statement)
                if isinstance(statement, LoopStatement):
                    result.append(If(_reference(self._done), [leave], place=statement.place))
        return result


def _uses(statements: list[Statement]) -> Counter[Symbol]:
    return Counter(expr.variable for expr in expressions_in(statements) if expr.variable)


def _is_movable(statement: Statement, pointed_at: set[Symbol]) -> bool:
    """Tells whether a statement declares a private variable, and does the same anywhere."""
    if not isinstance(statement, Declare) or not statement.variable.private:
        return False
    inert = not statement.value or all(part.kind != "call" for part in statement.value.walk())
    return inert and _uses([statement]).total() == 1 and statement.variable not in pointed_at


def _declare_counters_in_loops(body: list[Statement]) -> None:
    """Turns `int k; for (k = 0; ...)` into `for (int k = 0; ...)`, where `k` has no other use."""
    pointed_at, uses = escaped(body), _uses(body)
    loops: dict[Symbol, list[tuple[LoopStatement, Expr]]] = {}
    for loop in walk(body):
        match loop:
            case LoopStatement(start=[Evaluate(value=Expr(operator="=") as first)]):
                target, value = first.operands
                if target.variable and _uses(loop.start)[target.variable] == 1:
                    loops.setdefault(target.variable, []).append((loop, value))
    for statements in _all_lists(body):
        for old in list(statements):
            if not isinstance(old, Declare) or old.variable not in loops:
                continue
            counting = loops[old.variable]
            nested = {inner for loop, _ in counting for inner in walk(loop.body)}
            counting = [(loop, value) for loop, value in counting if loop not in nested]
            inside = _uses([loop for loop, _ in counting])[old.variable]
            if not _is_movable(old, pointed_at) or inside != uses[old.variable] - 1:
                continue
            statements.remove(old)
            for loop, value in counting:
                new = replace(old.variable)
                for expr in expressions_in([loop]):
                    expr.variable = new if expr.variable is old.variable else expr.variable
                parts = [
                    _reference(new) if isinstance(part, Expr) and part.variable else part
                    for part in old.declarator.parts
                ]
                loop.start = [Declare(new, Expr("unevaluated", parts), value, place=loop.place)]


def _sink(statements: list[Statement], pointed_at: set[Symbol]) -> None:
    """Moves each declaration into the one branch that uses it."""
    uses = _uses(statements)
    branches = [
        (inner, _uses(inner))
        for outer in statements
        if isinstance(outer, If)
        for inner in outer.lists
    ]
    for statement in statements[::-1] if branches else ():
        if isinstance(statement, Declare) and _is_movable(statement, pointed_at):
            variable = statement.variable
            for branch, inside in branches:
                clashes = sum(other.name == variable.name for other in inside) > 1
                if inside[variable] == uses[variable] - 1 > 0 and not clashes:
                    statements.remove(statement)
                    branch.insert(0, statement)
    for statement in statements:
        for inner in statement.lists:
            _sink(inner, pointed_at)


def _take_turns(statements: list[Statement], effects: Effects) -> None:
    """Has the copies take turns from a wait on, so that each releases its lock in time."""
    for index, statement in enumerate(statements):
        effect = effects.of_statement(statement)
        if Effect.WAIT in effect and Effect.BARRIER in effect:
            for inner in statement.lists:
                _take_turns(inner, effects)
        elif Effect.WAIT in effect:
            run = list(
                itertools.takewhile(
                    lambda member: Effect.BARRIER not in effects.of_statement(member),
                    statements[index:],
                )
            )
            ends = index + len(run) == len(statements)
            turn = InTurn([Compound(run)] if ends else run, place=statement.place)
            statements[index : index + len(run)] = [turn]


def _split_off_shared(body: list[Statement]) -> tuple[list[Statement], list[Statement]]:
    """Returns the start that declares local memory, which must stay outermost, and the rest."""
    constants: set[Symbol] = set()

    def is_shared(statement: Statement) -> bool:
        return isinstance(statement, Declare) and not statement.variable.private

    def is_fixed(statement: Statement) -> bool:
        """Tells whether an array's type or length may depend on the statement."""
        if isinstance(statement, Declare) and statement.variable.constant:
            exprs = list(expressions_in([statement]))
            names = [expr.variable for expr in exprs if expr.variable]
            return all(expr.kind != "call" for expr in exprs) and constants >= set(names[1:])
        return isinstance(statement, Verbatim)

    is_plain = (not (outer.lists or isinstance(outer, Jump | Label)) for outer in body)
    start = sum(itertools.takewhile(bool, is_plain))
    end = max((index + 1 for index, outer in enumerate(body) if is_shared(outer)), default=0)
    moved = []
    for index, statement in enumerate(body[:end]):
        if not (is_shared(statement) or is_fixed(statement)):
            continue
        if index >= start:
            moved.append(statement)
        if isinstance(statement, Declare):
            variable, passed = statement.variable, body[start:index]
            if variable.private:
                constants.add(variable)
            outer_variables = _uses(passed).keys() - set(declared(walk(passed)))
            if any(other.name == variable.name for other in outer_variables):
                raise UserError(
                    f"{statement.place}: {variable.name} hides a name that is used above it. "
                    "Rename it."
                )
    return [*body[:start], *moved], [outer for outer in body[start:] if outer not in moved]


@dataclass(frozen=True)
class Structured:
    """A function's code after these rewrites."""

    parameters: list[Declare]
    body: list[Statement]
    result: Symbol
    """A pointer to where the function's value goes. It has no name if there is none."""


def structure(function: Definition, fresh: Callable[[str], str]) -> Structured:
    """Returns a copy of a function's code, without `return`. `fresh` gives an unused name."""
    helpers = {
        id(call.helper): call.helper for call in expressions_in(function.body) if call.helper
    }
    parameters, body = copy.deepcopy((function.parameters, function.body), helpers)
    result = Symbol("" if function.result == "void" else fresh("result"))
    returns = _Returns(result, fresh("returned"))
    head, body = _split_off_shared(body)
    if gotos := _jumps("goto", body):
        if Effect.BARRIER in Effects(0).of_all(body):
            place = gotos[0].place
            raise UserError(f"{place}: goto is not supported in a function with a barrier.")
        end = Label(fresh("end"))
        for statements in _all_lists(body):
            for index, jump in enumerate(statements):
                if isinstance(jump, Jump) and jump.keyword == "return":
                    leave = Jump("goto", label=end.name)
                    statements[index] = Compound([*returns.store(jump), leave])
        return Structured(parameters, [*head, InTurn([Compound([*body, end])])], result)
    for statements in _all_lists(body):
        statements[:] = [kept for kept in statements if not isinstance(kept, Label) or kept.case]
    for loop in walk(body):
        if isinstance(loop, LoopStatement) and loop.keyword != "switch":
            _without_continues(loop.body)
    body = [*head, *returns.remove(body)]
    for branch in walk(body):
        if isinstance(branch, If) and branch.otherwise and not branch.then:
            branch.condition = negated(branch.condition)
            branch.then, branch.otherwise = branch.otherwise, []
    _declare_counters_in_loops(body)
    _sink(body, escaped(body))
    _take_turns(body, Effects(0))
    return Structured(parameters, body, result)
