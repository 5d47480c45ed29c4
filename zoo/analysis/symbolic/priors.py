"""The chances of conditions that cannot be decided, for want of data or of an argument."""

from collections.abc import Callable
from functools import lru_cache

from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.terms import Term
from zoo.analysis.symbolic.wrapping import IndexUnwrapper

RARE = 1 / 16
"""The chance that data equals a value that is no constant, such as a key or an id."""


def checks_bounds(comparison: Term, is_index: Callable[[Term], bool | None]) -> bool | None:
    """Returns whether a comparison holds for an index in bounds, or None if it checks no bounds.

    An index in bounds is below a limit that is no constant, and above one that is. `is_index` is
    True for an index, False for what a limit may be made of, and None for anything else.
    """
    if comparison.op == "not":
        holds = checks_bounds(comparison.operands[0], is_index)
        return None if holds is None else not holds
    parts = IndexUnwrapper()(comparison.operands[0]).summands if comparison.op == "negative" else ()
    roles = [(is_index(atom), factor > 0) for monomial, factor in parts for atom in monomial]
    signs = {role and rises for role, rises in roles if role is not False}
    if signs not in ({True}, {False}):
        return None
    rises = True in signs
    return rises == any(monomial and (factor > 0) != rises for monomial, factor in parts)


@lru_cache(maxsize=4096)
def prior(comparison: Term) -> float:
    """Returns the chance that an undecided comparison holds.

    Where it compares an id with values that all work-items share, it is taken as a bounds check
    that passes.
    """
    if comparison.op in ("entered", "in_bounds"):
        return 1
    if comparison.op == "avoids":
        return 0.5 ** len(comparison.value)
    if comparison.op == "not":
        return 1 - prior(comparison.operands[0])
    if comparison.op == "zero" and comparison.depends_on_data:
        # Flags and remainders take few values, so that two of them are often equal.
        difference = IndexUnwrapper()(comparison.operands[0])
        values = difference.operands if difference.op == "sum" else ()
        are_wide = all(value.op in ("data", "given", "variable", "buffer") for value in values)
        return RARE if len(values) > 1 and are_wide else 0.5
    holds = checks_bounds(
        comparison, lambda a: bool(a.variables & terms.IDS) and (a.op == "variable" or None)
    )
    return 0.5 if holds is None else float(holds)


@lru_cache(maxsize=4096)
def without_data(condition: Term) -> Term:
    """Returns `condition` with a chance in place of each part that depends on data."""
    if not condition.depends_on_data:
        return condition
    if condition.op in ("not", "and", "either"):
        return terms.call(condition.op, *map(without_data, condition.operands))
    return terms.number(prior(condition))
