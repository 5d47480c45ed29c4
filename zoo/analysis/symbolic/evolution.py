"""Scalar evolution: the values that a loop carries, as functions of its iteration number."""

from collections.abc import Sequence
from typing import NamedTuple

from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.formulas import element_bits
from zoo.analysis.symbolic.terms import ONE, ZERO, Substitution, Term, call, variable
from zoo.frontend.program import Type

_MOST_ROUNDS = 4
"""How long a chain of carried values that depend on each other is followed."""


class Recurrence(NamedTuple):
    """A phi of a loop's header, which begins as `start` and then becomes `update`.

    Within `update`, the term `carried` stands for the phi's value in the current iteration.
    """

    carried: Term
    start: Term
    update: Term
    type: Type


def _divided(recurrence: Recurrence, update: Term, k: Term) -> Term | None:
    """Returns the value in iteration k of a recurrence that divides, as `s = (s + 1) / 2` does."""
    start, bits = recurrence.start, element_bits(recurrence.type)
    dividend, divisor = update.operands
    if dividend.op == "wrap" and dividend.value[0] == bits:
        start, dividend = terms.wrap(start, *dividend.value), dividend.operands[0]
    step = (dividend - recurrence.carried).constant
    if step is None or step < 0 or divisor.variables & (k.variables | recurrence.carried.variables):
        return None
    power = call("pow", divisor, call("min", k, 64) if bits else k)
    added = call("divide", power - 1, divisor - 1) * step if step else ZERO
    return call(update.op, start + added, power)


def _closed_form(recurrence: Recurrence, update: Term, k: Term) -> Term | None:
    """Returns the value in iteration k, if `update` adds, multiplies, divides or replaces."""
    start = recurrence.start
    if (
        update.op in ("quotient", "shifted", "divide")
        and update.variables & recurrence.carried.variables
    ):
        return _divided(recurrence, update, k)
    line = terms.as_linear(update, recurrence.carried)
    if line is None or line[1].variables & k.variables:
        return None
    step, factor = line
    if factor is ZERO:
        previous = Substitution({k: k - 1})(step)
        continues = Substitution({k: ZERO})(previous) is start
        return previous if continues else call("select", terms.is_zero(k), start, previous)
    if factor is ONE and (steps := terms.as_linear(step, k)):
        pairs = call("shifted", k * (k - 1), 2) if steps[1] is not ZERO else ZERO
        return start + steps[0] * k + steps[1] * pairs
    if step.variables & k.variables:
        return None
    power = call("pow", factor, k)
    if step is ZERO:
        return start * power
    if recurrence.type.floating:
        return start * power + step * call("divide", power - 1, factor - 1)
    return start * power + step * call("geometric", factor, k)


def _solution(recurrence: Recurrence, update: Term, k: Term) -> Term | None:
    """Returns the closed form of a recurrence, wrapped to its type where it may overflow."""
    bits = min(element_bits(recurrence.type), 64)
    if (
        bits == 1
        and update.variables & recurrence.carried.variables
        and update is not recurrence.carried
    ):
        return None
    solution = _closed_form(recurrence, update, k)
    if bits <= 1 or (solution and not (update.wraps and update.op in ("quotient", "shifted"))):
        return solution
    # The low bits of a sum or a product do not depend on the high ones, so wrap only at the end.
    solution = solution or _closed_form(recurrence, terms.congruent(update, bits), k)
    return solution and terms.wrap(solution, bits, signed=True)


def solved(recurrences: Sequence[Recurrence], bit: int) -> Substitution:
    """Returns what replaces each carried value of the loop with the variable `bit`.

    A value with no closed form is taken as data.
    """
    solutions: dict[Term, Term] = {}
    for _ in range(_MOST_ROUNDS):
        known, before = Substitution(solutions), len(solutions)
        for recurrence in recurrences:
            if recurrence.carried not in solutions and (
                solution := _solution(recurrence, known(recurrence.update), variable(bit))
            ):
                solutions[recurrence.carried] = solution
        if len(solutions) in (before, len(recurrences)):
            break
    for carried, start, update, type_ in recurrences:
        if carried not in solutions:
            value = terms.unknown(start.variables | update.variables | bit, carried.value)
            value = terms.is_zero(value) if element_bits(type_) == 1 else value
            solutions[carried] = start + value if type_.pointer else value
    return Substitution(solutions)
