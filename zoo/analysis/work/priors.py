"""The chances of conditions that cannot be decided, for want of data or of an argument."""

from functools import lru_cache

from zoo.analysis.work import terms
from zoo.analysis.work.terms import Term
from zoo.analysis.work.wrapping import Indices


@lru_cache(maxsize=4096)
def prior(comparison: Term) -> float:
    """Returns the chance that an undecided comparison holds.

    One of an id with values that all work-items share is taken as a check of bounds that is met:
    the id is below a limit that is no constant, and above one that is.
    """
    if comparison.op == "entered":
        return 1
    if comparison.op == "not":
        return 1 - prior(comparison.operands[0])
    parts = Indices()(comparison.operands[0]).summands if comparison.op == "negative" else ()
    varying = [(atom, f) for monomial, f in parts for atom in monomial if atom.uses & terms.IDS]
    signs = {f > 0 if atom.op == "variable" else None for atom, f in varying}
    if signs not in ({True}, {False}):
        return 0.5
    rises = True in signs
    has_limit = any(monomial and (factor > 0) != rises for monomial, factor in parts)
    return float(rises == has_limit)


@lru_cache(maxsize=4096)
def without_data(condition: Term) -> Term:
    """Returns `condition` with a chance in place of each part that depends on data."""
    if not condition.depends_on_data:
        return condition
    if condition.op in ("not", "and", "either"):
        return terms.call(condition.op, *map(without_data, condition.operands))
    return terms.number(prior(condition))
