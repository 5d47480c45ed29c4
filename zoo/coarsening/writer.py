"""A function in which all copies advance together, and do once what is the same for all.

A branch that only some copies take is run by one copy after another. Where it holds work to
share, a version for the case that all take it comes first. Where it holds a barrier, the copies
stay together, and a mask tells which of them are active.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from zoo.coarsening.divergence import Divergence
from zoo.coarsening.effects import Effect, Effects, container, is_load, ungrouped
from zoo.coarsening.printer import Names, Printer, braced, chained, if_lines, loop_lines
from zoo.coarsening.reading.tree import (
    Compound,
    Declare,
    Definition,
    Evaluate,
    Expr,
    If,
    Jump,
    LoopStatement,
    Statement,
    declared,
    walk,
)
from zoo.coarsening.structure import INTEGERS, InTurn, negated
from zoo.errors import UserError

_MOST_NESTED_VERSIONS = 4
"""Each version for all copies repeats the code inside it, so their nesting must have an end."""

Mask = list[str]
"""The variable of each copy that tells whether it is active. The list is empty if all are."""


@dataclass(frozen=True)
class JointHelper:
    """A version of a helper that serves all copies in one call."""

    name: str
    shares: bool


def _always_evaluated(expr: Expr) -> list[Expr]:
    """Returns the operands that are evaluated whatever the others give, and after none of them."""
    if expr.kind == "unevaluated":
        return []
    ordered = expr.kind == "choice" or (
        expr.kind == "binary" and expr.operator in ("&&", "||", ",")
    )
    return expr.operands[:1] if ordered else expr.operands


def _is_product(expr: Expr) -> bool:
    while expr.kind == "group" or (expr.kind == "unary" and expr.operator in "+-"):
        expr = expr.operands[0]
    return (expr.kind, expr.operator) == ("binary", "*") and not _is_integer(expr)


def _is_integer(expr: Expr) -> bool:
    return expr.type.startswith(INTEGERS)


def _is_worth_a_name(expr: Expr) -> bool:
    """Tells whether an expression costs enough to be computed once, into a variable of its type."""
    parts = list(expr.walk())
    if not expr.type or expr.kind in ("name", "unevaluated"):
        return False
    # A wide type may come from a `size_t` or a literal, which are narrower on some devices.
    types = (part.type for part in parts if part.kind == "name" or is_load(part))
    if expr.type.startswith(("ulong", "double")) and expr.type not in types:
        return False
    if any(is_load(part) or part.helper for part in parts):
        return True
    cost = sum(
        1 if _is_integer(part) and part.operator not in ("/", "%") else 2
        for part in parts
        if part.kind in ("binary", "call", "choice") and not part.operator.startswith("get_")
    )
    return cost >= 2 and any(part.variable for part in parts)


def _picks_one(condition: Expr) -> bool:
    """Tells whether a condition is like `id == 0`, which is never true of all copies at once."""
    inner = ungrouped(condition)
    if inner.kind == "binary" and inner.operator == "&&":
        return any(map(_picks_one, inner.operands))
    return inner.operator == "==" and not any(is_load(part) for part in inner.walk())


class Writer:
    """Writes the statements of one function for all copies, and counts the work that they share."""

    def __init__(
        self,
        factor: int,
        names: Names,
        effects: Effects,
        divergence: Divergence,
        printer: Printer,
        joint: Callable[[Definition, tuple[bool, ...]], JointHelper],
    ) -> None:
        """`joint` gives a helper's version for arguments that do or do not vary."""
        self._copies = range(factor)
        self._names, self._effects, self._divergence = names, effects, divergence
        self._printer, self._joint = printer, joint
        self.shared_loads = self.shared_loops = 0
        self._in_version = False

    def statements(self, statements: list[Statement], mask: Mask) -> list[str]:
        lines: list[str] = []
        for statement in statements:
            lines += [f"// {text}" for text in statement.comments]
            lines += self._statement(statement, mask)
        return lines

    def _version_for_all(self, statements: list[Statement]) -> list[str]:
        """Returns the lines for all copies together, or none where those would nest too deep."""
        nested = self._in_version
        if nested and self._divergent_depth(statements) >= _MOST_NESTED_VERSIONS:
            return []
        self._in_version = True
        lines = self.statements(statements, [])
        self._in_version = nested
        return lines

    def _divergent_depth(self, statements: list[Statement]) -> int:
        """Returns how deep the branches and loops nest in which the copies may part ways."""
        depth = 0
        for statement in statements:
            inner = max(map(self._divergent_depth, statement.lists), default=0)
            if isinstance(statement, If | LoopStatement):
                inner += self._divergence.diverges(statement)
            depth = max(depth, inner)
        return depth

    def _statement(self, statement: Statement, mask: Mask) -> list[str]:
        match statement:
            case Declare() | Evaluate():
                return self._simple(statement, mask)
            case InTurn():
                if mask and declared(statement.body):
                    raise UserError(
                        f"{statement.place}: this waits for other work-items, between barriers "
                        "that only some work-items may reach."
                    )
                return self._in_turn(statement, mask)
            case Compound():
                return braced("", self.statements(statement.body, mask))
            case If():
                return self._if(statement, mask)
            case LoopStatement():
                return self._loop(statement, mask)
        return self._printer.statements([statement], 0, comments=False)

    def _in_turn(self, statement: Statement, mask: Mask) -> list[str]:
        lines: list[str] = []
        for copy in self._copies:
            alone = self._printer.alone(replace(statement, comments=[]), copy, comments=not copy)
            lines += braced(f"if ({mask[copy]})", alone) if mask else alone
        return lines

    def _changes(self, expr: Expr) -> bool:
        return bool(self._effects.of(expr) & Effect.CHANGE)

    def _once(self, expr: Expr) -> str:
        self.shared_loads += Effect.LOAD in self._effects.of(expr)
        return self._printer.expression(expr)

    def _simple(self, statement: Declare | Evaluate, mask: Mask) -> list[str]:
        value = statement.value
        if isinstance(statement, Declare):
            varies = statement.variable in self._divergence.varying
        else:
            varies = self._divergence.varies(statement.value)
        if not varies:
            self.shared_loads += bool(value and Effect.LOAD in self._effects.of(value))
            return [f"{self._printer.simple(statement)};"]
        if not value:
            return [f"{self._printer.simple(statement, copy)};" for copy in self._copies]
        discarded = isinstance(statement, Evaluate)
        with self._prepared(value, mask, discarded) as lines:
            if discarded and ungrouped(value) in self._printer.computed:
                return lines
            for copy in self._copies:
                if not mask or not (discarded or self._may_fail(value)):
                    lines.append(f"{self._printer.simple(statement, copy)};")
                    continue
                text = self._printer.expression(value, copy)
                if isinstance(statement, Declare):
                    lines.append(f"{self._printer.declarator(statement, copy, assignable=True)};")
                    text = f"{self._printer.variable(statement.variable, copy)} = {text}"
                lines.append(f"if ({mask[copy]}) {text};")
        return lines

    def _may_fail(self, expr: Expr) -> bool:
        """Tells whether an inactive copy must not evaluate the expression."""
        for part in expr.walk():
            is_access = part.kind in ("index", "assign") or is_load(part)
            if is_access or part.helper or part.operator in ("/", "%"):
                return True
        return self._changes(expr)

    @contextlib.contextmanager
    def _prepared(self, expr: Expr, mask: Mask, discarded: bool = False) -> Iterator[list[str]]:
        """Yields the lines that compute the shared parts of `expr`, which the block may use."""
        before = dict(self._printer.computed)
        lines: list[str] = []
        top = ungrouped(expr)
        # With one target for all, as in `*total += x`, each copy must read what the last wrote.
        is_store = top.kind == "assign" and is_load(target := ungrouped(top.operands[0]))
        if not is_store or self._divergence.varies(target):
            self._share(expr, lines, {})
        self._call_together(top, mask, lines, top, discarded)
        yield lines
        self._printer.computed = before

    def _share(self, expr: Expr, lines: list[str], known: dict[str, str]) -> None:
        """Names the largest uniform parts of `expr` that can be evaluated before all of it."""
        pending = [(expr, False)]
        while pending:
            part, stays = pending.pop()
            changes = self._changes(part)
            inner = ungrouped(part)
            if stays or changes or self._divergence.varies(part) or not _is_worth_a_name(inner):
                pending += reversed(list(self._shareable(part, stays)))
                continue
            if (text := self._printer.expression(inner)) not in known:
                stem = next((leaf.variable.name for leaf in inner.walk() if leaf.variable), "value")
                known[text] = self._names.fresh(f"shared_{stem}")
                lines.append(f"const {inner.type} {known[text]} = {self._once(inner)};")
            self._printer.computed[part] = [known[text]] * len(self._copies)
        # What has been read anyway serves the operands of `&&` and `?:` too.
        if known and not any(map(self._changes, ungrouped(expr).operands)):
            self._reuse(expr, known, False)

    def _shareable(self, expr: Expr, stays: bool) -> Iterator[tuple[Expr, bool]]:
        """Yields the operands to look into, each with whether it must itself stay where it is."""
        changing = list(filter(self._changes, expr.operands))
        for operand in _always_evaluated(expr):
            if changing in ([], [operand]):
                yield operand, self._stays(expr, operand, stays)

    @staticmethod
    def _stays(expr: Expr, operand: Expr, stays: bool) -> bool:
        """Tells whether an operand must stay in its expression, and cannot become a variable."""
        if expr.kind == "assign" and operand is expr.operands[0]:
            return True
        if (expr.kind, expr.operator) == ("unary", "&") or (stays and container(expr) is operand):
            return True
        # Apart from its sum, a product could no longer be fused with it, and would round otherwise.
        is_sum = expr.operator in ("+", "-", "+=", "-=") and (expr.kind != "unary" or stays)
        return is_sum and _is_product(operand)

    def _reuse(self, expr: Expr, known: dict[str, str], stays: bool) -> None:
        """Replaces each uniform load within `expr` by the variable that `known` has for it."""
        if expr in self._printer.computed or expr.kind == "unevaluated":
            return
        is_shared = not stays and is_load(expr) and not self._divergence.varies(expr)
        if is_shared and (name := known.get(self._printer.expression(expr))):
            self._printer.computed[expr] = [name] * len(self._copies)
            return
        for operand in expr.operands:
            self._reuse(operand, known, self._stays(expr, operand, stays))

    def _call_together(
        self, expr: Expr, mask: Mask, lines: list[str], top: Expr, discarded: bool
    ) -> None:
        """Makes one call for all copies where there is a barrier, or work to share, inside."""
        if expr in self._printer.computed or not self._divergence.varies(expr):
            return
        for operand in _always_evaluated(expr):
            self._call_together(operand, mask, lines, top, discarded)
        if expr.kind != "call":
            return
        if Effect.BARRIER in self._effects.direct(expr):
            if mask and (expr.helper or any(map(self._differs, expr.operands))):
                raise UserError(
                    f"{expr.place}: {expr.operator} must be reached by the whole work-group, but "
                    "is called under a condition that depends on the work-item."
                )
        elif mask or not expr.helper or not self._can_go_first(expr, top):
            return
        if not expr.helper:
            text = f"{expr.operator}({', '.join(self._arguments(expr))});"
            name = "" if discarded and expr is top else self._names.fresh("event")
            lines.append(f"event_t {name} = {text}" if name else text)
            self._printer.computed[expr] = [name] * len(self._copies)
            return
        varying = tuple(map(self._divergence.varies, expr.operands))
        joint = self._joint(expr.helper, varying)
        if not joint.shares and Effect.BARRIER not in self._effects.direct(expr):
            return
        self.shared_loads += joint.shares
        arguments = [
            self._printer.expression(operand, copy)
            for operand, varies in zip(expr.operands, varying, strict=True)
            for copy in (self._copies if varies else [0])
        ]
        results = ["(void)0"] * len(self._copies)
        if expr.helper.result != "void":
            results = self._names.fresh_copies(expr.operator)
            lines += [f"{expr.helper.result} {name};" for name in results]
            arguments += [f"&{name}" for name in results]
        lines.append(f"{joint.name}({', '.join(arguments)});")
        self._printer.computed[expr] = results

    def _differs(self, argument: Expr) -> bool:
        is_event = (argument.kind, argument.operator) == ("unary", "&")
        return not is_event and self._divergence.varies(argument)

    def _arguments(self, call: Expr) -> Iterator[str]:
        """Yields the arguments of a built-in that all of a work-group call with the same ones."""
        for operand in call.operands:
            if operand not in self._printer.computed and self._changes(operand):
                raise UserError(f"{call.place}: an argument of {call.operator} has a side effect.")
            yield self._printer.expression(operand)

    def _can_go_first(self, call: Expr, top: Expr) -> bool:
        """Tells whether a call gives the same if it is made before the rest of its statement."""
        if call is top or (top.kind == "assign" and call is ungrouped(top.operands[-1])):
            return True
        return not any(map(self._changes, top.operands))

    def _test(self, condition: Expr, copy: int) -> str:
        """Returns a copy's condition as an operand of `&&`."""
        text = self._printer.expression(condition, copy, bare=False)
        loose = condition.kind in ("choice", "assign") or condition.operator in ("||", ",")
        return f"({text})" if loose else text

    def _all(self, condition: Expr) -> str:
        return " && ".join(self._test(condition, copy) for copy in self._copies)

    def _if(self, branch: If, mask: Mask) -> list[str]:
        if not self._divergence.diverges(branch):
            test = self._once(branch.condition)
            then, otherwise = (self.statements(side, mask) for side in branch.lists)
            is_chain = branch.else_if is not None and not self._divergence.diverges(branch.else_if)
            return if_lines(test, then, otherwise, is_chain)
        with self._prepared(branch.condition, mask) as lines:
            if Effect.BARRIER in self._effects.of_all([*branch.then, *branch.otherwise]):
                return lines + self._masked_if(branch, mask)
            shortcuts = [] if mask else list(self._shortcuts(branch))
            if not shortcuts:
                return lines + self._in_turn(branch, mask)
            condition = branch.condition
            if self._effects.of(condition) & (Effect.LOAD | Effect.CHANGE):
                flags = self._names.fresh_copies("taken")
                for copy, flag in enumerate(flags):
                    lines.append(f"const bool {flag} = {self._test(condition, copy)};")
                condition = Expr("name", [])
                self._printer.computed[condition] = flags
            if condition in self._printer.computed:
                opposite = Expr("unary", ["!", condition], "!")
            else:
                opposite = negated(condition)
            tests = [
                (self._all(condition if taken else opposite), body) for taken, body in shortcuts
            ]
            slow = [
                line
                for copy in self._copies
                for line in self._printer.alone(replace(branch, condition=condition), copy)
            ]
            return lines + chained([*tests, ("", ["// The copies part ways.", *slow])])

    def _shortcuts(self, branch: If) -> Iterator[tuple[bool, list[str]]]:
        """Yields the sides of a branch that gain if all copies take them together."""
        for taken, side in ((True, branch.then), (False, branch.otherwise)):
            if side and not _picks_one(branch.condition if taken else negated(branch.condition)):
                before = self.shared_loads + self.shared_loops
                lines = self._version_for_all(side)
                if self.shared_loads + self.shared_loops > before:
                    yield taken, lines

    def _masked_if(self, branch: If, mask: Mask) -> list[str]:
        lines: list[str] = []
        bodies: list[str] = []
        tests = [self._test(branch.condition, copy) for copy in self._copies]
        for side in (branch.then, branch.otherwise)[: 1 + bool(branch.otherwise)]:
            inner = self._names.fresh_copies("active")
            for copy, test in enumerate(tests):
                lines.append(
                    f"const bool {inner[copy]} = {f'{mask[copy]} && ' if mask else ''}{test};"
                )
            bodies += braced(f"if ({' || '.join(inner)})", self.statements(side, inner))
            tests = [f"!{flag}" for flag in inner]
        return lines + bodies

    def _steps(self, loop: LoopStatement, mask: Mask) -> list[str]:
        steps = []
        for step in loop.steps:
            if not self._divergence.varies(step):
                steps.append(self._printer.expression(step))
                continue
            for copy in self._copies:
                text = self._printer.expression(step, copy)
                steps.append(f"{mask[copy]} ? (void)({text}) : (void)0" if mask else text)
        return steps

    def _loop(self, loop: LoopStatement, mask: Mask) -> list[str]:
        if not self._divergence.diverges(loop):
            self.shared_loops += loop.keyword != "switch"
            start = self.statements(loop.start, mask)
            condition = self._once(loop.condition) if loop.condition else ""
            body = self.statements(loop.body, mask)
            return loop_lines(loop, start, condition, self._steps(loop, mask), body)
        if Effect.BARRIER in self._effects.of_statement(loop):
            return self._masked_loop(loop, mask)
        return (not mask and self._jammed(loop)) or self._in_turn(loop, mask)

    def _masked_loop(self, loop: LoopStatement, mask: Mask) -> list[str]:
        if jump := self._divergence.jumps.get(loop):
            raise UserError(
                f"{jump.place}: only some work-items may jump from here, past a barrier that all "
                "must reach. Put the test into the loop's condition, or around the work."
            )
        if loop.keyword == "switch" or not loop.condition:
            raise UserError(
                f"{loop.place}: this switch depends on the work-item, and holds a barrier. "
                "Write it with `if`."
            )
        inner = self._names.fresh_copies("looping")
        lines = self.statements(loop.start, mask)
        lines += [f"bool {inner[c]} = {mask[c] if mask else 'true'};" for c in self._copies]
        tests = (f"({x} = {x} && {self._test(loop.condition, c)})" for c, x in enumerate(inner))
        body = self.statements(loop.body, inner)
        lines += loop_lines(loop, [], " | ".join(tests), self._steps(loop, inner), body)
        return braced("", lines)

    def _jammed(self, loop: LoopStatement) -> list[str]:
        """Returns a loop that the copies run together until one is done, where that gains."""
        condition = loop.condition
        if not condition or loop.keyword in ("do", "switch") or loop in self._divergence.jumps:
            return []
        breaks = any(isinstance(jump, Jump) and jump.keyword == "break" for jump in walk(loop.body))
        if breaks or self._changes(condition):
            return []
        loads, loops = self.shared_loads, self.shared_loops
        body = self._version_for_all(loop.body)
        if self.shared_loops == loops:
            self.shared_loads = loads
            return []
        lines = self.statements(loop.start, [])
        lines += loop_lines(loop, [], self._all(condition), self._steps(loop, []), body)
        lines.append("// What is left for each copy.")
        for copy in self._copies:
            lines += self._printer.alone(replace(loop, start=[]), copy)
        return braced("", lines)
