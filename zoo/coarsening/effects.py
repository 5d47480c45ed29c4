"""What an expression does, the helpers that it calls included."""

import enum
import re
from collections.abc import Iterator

from zoo.coarsening.reading.tree import (
    Definition,
    Expr,
    LoopStatement,
    Statement,
    Symbol,
    expressions_in,
    walk,
)
from zoo.errors import UserError
from zoo.frontend.builtins import FUNCTIONS

IDS = ("get_global_id", "get_local_id")
SIZES = ("get_global_size", "get_local_size", "get_enqueued_local_size")
LINEAR_IDS = ("get_global_linear_id", "get_local_linear_id")

_COLLECTIVE = re.compile(r"(work_group_)?barrier|async_work_group_\w+|wait_group_events")
_UNSUPPORTED = {
    "sub_?group": "works on a sub-group, whose members coarsening changes",
    "^work_group_(?!barrier)": "combines a work-group, whose members coarsening changes",
    "pipe|enqueue_(kernel|marker)|get_kernel_|(read|write)_channel": "is not supported",
}
_READS = re.compile(r"vload|read_image")
_PURE = re.compile(r"(convert|native|half|get_image|bitfield|dot)_")
_IMPURE = re.compile(r"printf|prefetch|\w*mem_fence|\w*event\w*")
_POLLS = re.compile(r"atom(ic)?_\w*(xchg|exchange|load|test_and_set)")


class Effect(enum.Flag):
    """What evaluating an expression or running a statement may do."""

    NONE = 0
    LOAD = enum.auto()
    STORE = enum.auto()
    """A store, or anything else that each work-item must do for itself, like reading a volatile."""
    ASSIGN = enum.auto()
    """An assignment to one of the function's private variables."""
    ID = enum.auto()
    SIZE = enum.auto()
    """`ID` and `SIZE` are queries about the coarsened dimension."""
    BARRIER = enum.auto()
    """A barrier, or another call that a work-group makes together."""
    POLL = enum.auto()
    """A read of what another work-item may be writing."""
    WAIT = enum.auto()
    """A loop that polls, perhaps for a lock."""
    CHANGE = STORE | ASSIGN | BARRIER


def ungrouped(expr: Expr) -> Expr:
    while expr.kind == "group":
        expr = expr.operands[0]
    return expr


def container(expr: Expr) -> Expr | None:
    """Returns the struct, vector or array that holds `expr`, unless a pointer leads there."""
    if expr.kind not in ("group", "member", "index"):
        return None
    operands = expr.operands
    if any(operand.shape == "pointer" for operand in operands) and expr.kind != "group":
        return None
    return next((operand for operand in operands if operand.shape == "array"), operands[0])


def root(expr: Expr) -> Symbol | None:
    """Returns the private variable that `expr` is, or is a part of."""
    while inner := container(expr):
        expr = inner
    return expr.variable if expr.variable and expr.variable.private else None


def is_load(expr: Expr) -> bool:
    """Tells whether `expr` names an object in memory, other than the function's variables."""
    if expr.kind == "call":
        return not expr.helper and bool(_READS.match(expr.operator))
    if expr.shape == "array":
        return False
    if expr.kind == "name":
        return expr.space in ("global", "local")
    if expr.kind == "member":
        inner = container(expr)
        return not inner or is_load(ungrouped(inner))
    return (expr.kind == "index" and not root(expr)) or (expr.kind, expr.operator) == ("unary", "*")


def assigned(expr: Expr) -> Iterator[Symbol]:
    for part in expr.walk():
        if part.kind == "assign" and (variable := root(part.operands[0])):
            yield variable


def escaped(statements: list[Statement]) -> set[Symbol]:
    """Returns the private variables that a pointer may lead to."""
    exprs = list(expressions_in(statements))
    contained = {container(expr) for expr in exprs}
    targets = [expr for expr in exprs if expr.shape == "array" and expr not in contained]
    targets += [expr.operands[0] for expr in exprs if (expr.kind, expr.operator) == ("unary", "&")]
    return {variable for target in targets if (variable := root(target))}


class Effects:
    """Works out the effects of code, and remembers them. It refuses built-ins that cannot work."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self._known: dict[Expr | Definition | Statement, Effect] = {}

    def of(self, expr: Expr) -> Effect:
        if expr not in self._known:
            effect = self.direct(expr)
            for operand in expr.operands if expr.kind != "unevaluated" else ():
                effect |= self.of(operand)
            self._known[expr] = effect
        return self._known[expr]

    def of_statement(self, statement: Statement) -> Effect:
        if statement not in self._known:
            effect = Effect.NONE
            for expr in statement.expressions:
                effect |= self.of(expr)
            for inner in statement.lists:
                effect |= self.of_all(inner)
            if isinstance(statement, LoopStatement) and Effect.BARRIER not in effect:
                tests = [statement.condition] if statement.condition else []
                calls = (part.operator for test in tests for part in test.walk())
                if Effect.POLL in effect or any(name.startswith("atom") for name in calls):
                    effect |= Effect.WAIT
            self._known[statement] = effect
        return self._known[statement]

    def of_all(self, statements: list[Statement]) -> Effect:
        effect = Effect.NONE
        for statement in statements:
            effect |= self.of_statement(statement)
        return effect

    def direct(self, expr: Expr) -> Effect:
        """Returns the effects of the expression itself, without those of its operands."""
        effect = Effect.LOAD if is_load(expr) else Effect.NONE
        if expr.volatile:
            effect |= Effect.STORE | (Effect.POLL if effect else Effect.NONE)
        if expr.kind == "assign":
            effect |= Effect.ASSIGN if root(expr.operands[0]) else Effect.STORE
        elif expr.helper:
            if expr.helper not in self._known:
                self._known[expr.helper] = self.of_all(expr.helper.body) & ~Effect.ASSIGN
            effect |= self._known[expr.helper]
        elif expr.kind == "call" and not effect:
            effect = self._of_builtin(expr)
        return effect

    def _of_builtin(self, call: Expr) -> Effect:
        name = call.operator
        for pattern, reason in _UNSUPPORTED.items():
            if re.search(pattern, name):
                raise UserError(f"{call.place}: {name} {reason}.")
        if name in LINEAR_IDS:
            return Effect.ID
        if name in IDS + SIZES:
            dimension = call.operands[0]
            if self.of(dimension) & Effect.CHANGE:
                raise UserError(f"{call.place}: the argument of {name} has a side effect.")
            if dimension.value not in (None, self.dimension):
                return Effect.NONE
            return Effect.ID if name in IDS else Effect.SIZE
        if _COLLECTIVE.fullmatch(name):
            return Effect.BARRIER
        if _POLLS.match(name):
            return Effect.STORE | Effect.POLL
        known = (name in FUNCTIONS and not _IMPURE.fullmatch(name)) or _PURE.match(name)
        # Such as `sincos`, which gives its second result through a pointer.
        takes_pointer = any(operand.shape != "value" for operand in call.operands)
        return Effect.NONE if known and not takes_pointer else Effect.STORE


def check_lockstep(kernel: Definition) -> None:
    """Refuses work-items that talk through volatile local memory with no barrier in between.

    That relies on a warp's running in lockstep, which copies that run in turn do not.
    """
    accesses: dict[Definition, list[tuple[str, Expr]]] = {}

    def trace(function: Definition) -> list[tuple[str, Expr]]:
        if function in accesses:
            return accesses[function]
        events: list[tuple[str, Expr]] = []
        not_read: set[Expr] = set()
        for statement in walk(function.body):
            for expr in (part for top in statement.expressions for part in top.walk()):
                target = ungrouped(expr.operands[0]) if expr.operands else expr
                if expr.helper:
                    inner = trace(expr.helper)
                    # A helper's first and last stretches are all that its caller can meet.
                    events += inner if len(inner) < 64 else [*inner[:32], *inner[-32:]]
                elif expr.kind == "call" and _COLLECTIVE.fullmatch(expr.operator):
                    events.append(("barrier", expr))
                elif (expr.kind, expr.operator) == ("unary", "&"):
                    not_read.add(target)
                elif expr.kind == "assign" and target.volatile and target.space == "local":
                    events.append(("store", expr))
                    not_read.update([target] if expr.operator == "=" else [])
                elif expr.volatile and expr.space == "local" and is_load(expr):
                    events += [("load", expr)] * (expr not in not_read)
        accesses[function] = events
        return events

    seen: set[str] = set()
    for kind, expr in trace(kernel):
        seen = set() if kind == "barrier" else seen | {kind}
        if len(seen) == 2:
            raise UserError(
                f"{expr.place}: volatile local memory is written and read with no barrier in "
                "between, which relies on work-items that run in lockstep. Add barriers."
            )
