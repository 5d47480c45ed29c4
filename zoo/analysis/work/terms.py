"""A kernel's values as terms over its arguments, sizes, ids and loop iterations.

Sums and products are kept as polynomials, so that `base + 8 - base` is 8 whatever `base` is. Equal
terms are one object. Integers are taken not to overflow. A condition's value is the chance that it
holds: 0 or 1, unless it depends on data.
"""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import Any, Protocol
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Monomial = tuple["Term", ...]
Polynomial = Mapping[Monomial, float]

# What a term varies with is a set of bits. Counting sums over the variables in this order.
GROUP, LOCAL, GLOBAL = ([1 << bit for bit in range(first, first + 3)] for first in (0, 3, 6))
IDS = (1 << 9) - 1
NEIGHBOURS = LOCAL[0] | GLOBAL[0]
"""The ids that differ between the work-items of one warp or one SIMD register."""
DATA = 1 << 9
CARRIED = sum(1 << bit for bit in range(11, 1024, 2))
"""Values from a loop's previous iteration, until the loop is solved."""

# Beyond these a term is not expanded, or is taken as data. That keeps the analysis linear.
_MOST_MONOMIALS = 24
_MOST_HEIGHT = 80


def iteration_bit(depth: int) -> int:
    """Of the loop at `depth`, from 1. The next bit is that of its carried values."""
    return 1 << (8 + 2 * depth)


def bits(mask: int) -> Iterator[int]:
    """Each bit of `mask`, lowest first."""
    while mask:
        yield mask & -mask
        mask &= mask - 1


class Iterating(Protocol):
    """A loop, as far as a term needs to know it."""

    @property
    def iteration(self) -> int: ...


class Term:
    """Made by the functions of this module, never directly."""

    __slots__ = ("__weakref__", "height", "key", "op", "operands", "uses", "value")

    def __init__(self, op: str, operands: tuple["Term", ...], value: Any, uses: int) -> None:
        self.op, self.operands, self.value, self.uses = op, operands, value, uses
        self.height: int = 1 + max((operand.height for operand in operands), default=0)
        own = hash(tuple(c for _, c in value)) if op == "sum" else zlib.crc32(repr(value).encode())
        self.key: int = hash((zlib.crc32(op.encode()), own, *(each.key for each in operands)))
        """Orders terms, in the same way in every process."""

    @property
    def polynomial(self) -> Polynomial:
        return dict(self.value) if self.op == "sum" else {(self,): 1.0}

    @property
    def constant(self) -> float | None:
        return self.polynomial.get((), 0.0) if self.op == "sum" and not self.operands else None

    @property
    def depends_on_data(self) -> bool:
        """Whether only a run would tell the value."""
        return bool(self.uses & DATA)

    def depends_on(self, loop: Iterating) -> bool:
        """Whether the value can change from one iteration of `loop` to the next."""
        return bool(self.uses & (loop.iteration | loop.iteration << 1))

    def __add__(self, other: "Term | float") -> "Term":
        return total([*self.polynomial.items(), *_term(other).polynomial.items()])

    def __sub__(self, other: "Term | float") -> "Term":
        return self + _term(other) * -1

    def __mul__(self, other: "Term | float") -> "Term":
        left, right = self.polynomial, _term(other).polynomial
        if len(left) * len(right) > _MOST_MONOMIALS or any(len(m) > 4 for m in (*left, *right)):
            return make("product", self, _term(other))
        return total((a + b, x * y) for a, x in left.items() for b, y in right.items())


_known: WeakValueDictionary[object, Term] = WeakValueDictionary()


def make(op: str, *operands: Term, value: Any = None, adds: int = 0, binds: int = 0) -> Term:
    """The term as written. It varies with its operands and with `adds`, but not with `binds`."""
    key = op, operands, value
    if (term := _known.get(key)) is None:
        uses = reduce(int.__or__, (operand.uses for operand in operands), adds) & ~binds
        term = _known[key] = Term(op, operands, value, uses)
    return unknown(term.uses, term.key) if term.height > _MOST_HEIGHT else term


def total(parts: Iterable[tuple[Monomial, float]]) -> Term:
    """The sum of products of terms, each times a number."""
    summed: dict[Monomial, float] = {}
    for factors, number in parts:
        monomial = tuple(sorted(factors, key=lambda term: term.key))
        summed[monomial] = summed.get(monomial, 0.0) + number
    kept = sorted(((m, c) for m, c in summed.items() if c), key=lambda p: [t.key for t in p[0]])
    if not all(math.isfinite(number) for _, number in kept):
        return unknown(0, "not finite")
    if len(kept) == 1 and len(kept[0][0]) == 1 and kept[0][1] == 1:
        return kept[0][0][0]
    atoms = dict.fromkeys(atom for monomial, _ in kept for atom in monomial)
    term = make("sum", *atoms, value=tuple(kept))
    return make("product", term, ONE) if len(kept) > _MOST_MONOMIALS else term


def number(value: float) -> Term:
    return total([((), float(value))])


def _term(value: Term | float) -> Term:
    return value if isinstance(value, Term) else number(value)


def variable(bit: int) -> Term:
    """An id, or how many iterations of a loop have gone before."""
    return make("variable", value=bit, adds=bit)


def given(name: str) -> Term:
    """A scalar argument, or a size of the launch."""
    return make("given", value=name)


def data(*sources: Term, label: object = "", size: int = 8) -> Term:
    """A value of `size` bytes that only a run would tell. It changes when `sources` do."""
    return make("data", *sources, value=(label, size), adds=DATA)


def unknown(uses: int, label: object) -> Term:
    """Data that changes with the variables in `uses`."""
    varying = uses & ~CARRIED | (uses & CARRIED) >> 1
    return data(*map(variable, bits(varying & ~DATA)), label=label)


ZERO, ONE = number(0), number(1)
GLOBAL_SIZE, LOCAL_SIZE, GROUPS = (
    [given(f"{size} {dimension}") for dimension in range(3)]
    for size in ("global", "local", "groups")
)
DIMENSIONS = given("work dimensions")
GROUP_SIZE = LOCAL_SIZE[0] * LOCAL_SIZE[1] * LOCAL_SIZE[2]
ITEMS = GLOBAL_SIZE[0] * GLOBAL_SIZE[1] * GLOBAL_SIZE[2]


def _bitwise(operation: Callable[..., Any]) -> Callable[..., Any]:
    def apply(a: Numbers, b: Numbers) -> Any:
        whole = (np.fmod(np.nan_to_num(each), 2.0**62).astype(np.int64) for each in (a, b))
        return operation(*whole) + 0 * (a + b)  # An unknown operand makes the result unknown.

    return apply


FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "product": np.multiply,
    "divide": np.divide,
    "quotient": lambda a, b: np.trunc(a / b),
    "shifted": lambda a, b: np.floor(a / b),
    "remainder": np.fmod,
    "modulo": np.mod,
    "bit_and": _bitwise(np.bitwise_and),
    "bit_or": _bitwise(np.bitwise_or),
    "bit_xor": _bitwise(np.bitwise_xor),
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
    **{name: getattr(np, name) for name in ("abs", "ceil", "floor", "trunc", "sqrt", "log2")},
    "not": lambda p: 1 - p,
    "and": np.multiply,
    "either": np.add,  # Of two conditions that exclude each other.
    "select": lambda p, a, b: np.where(p >= 1, a, np.where((p <= 0) | (a == b), b, np.nan)),
}


def call(op: str, *operands: Term | float) -> Term:
    """One of `FUNCTIONS`, simplified."""
    terms = tuple(map(_term, operands))
    constants = [term.constant for term in terms]
    if None not in constants:
        with np.errstate(all="ignore"):
            return number(FUNCTIONS[op](*np.array(constants)))
    if op == "not" and terms[0].op == "not":
        return terms[0].operands[0]
    if op == "and" and {ZERO, ONE} & set(terms):
        return terms[0] * terms[1]
    if op == "select" and (terms[0] in (ZERO, ONE) or terms[1] is terms[2]):
        return terms[2] if terms[0] is ZERO else terms[1]
    return make(op, *terms)


def negation(condition: Term) -> Term:
    return call("not", condition)


def every(conditions: Iterable[Term]) -> Term:
    return reduce(lambda a, b: call("and", a, b), conditions, ONE)


def choice(condition: Term, chosen: Term, otherwise: Term) -> Term:
    """`select` between two conditions, which is what `&&` and `||` become."""
    if otherwise is ZERO:
        return every([condition, chosen])
    if chosen is ZERO:
        return every([negation(condition), otherwise])
    if ONE in (chosen, otherwise):
        return negation(choice(condition, negation(chosen), negation(otherwise)))
    return call("either", every([condition, chosen]), every([negation(condition), otherwise]))


def negative(term: Term) -> Term:
    """The condition `term < 0`."""
    return make("negative", term) if term.constant is None else number(term.constant < 0)


def is_zero(term: Term) -> Term:
    """The condition `term == 0`."""
    if term.op == "select" and term.operands[2] is ZERO and term.operands[1].constant:
        return negation(term.operands[0])  # A condition that went through an integer.
    return make("zero", term) if term.constant is None else number(term.constant == 0)


def below(a: Term, b: Term) -> Term:
    """`a < b` without signs, where a negative `a` is huge."""
    if a.uses & CARRIED:
        return make("below", a, b)
    if any(factor < 0 for factor in a.polynomial.values()):
        return every([negation(negative(a)), negative(a - b)])
    return negative(a - b)


def conjuncts(condition: Term) -> list[Term]:
    """Conditions that must all hold."""
    if condition.op == "below":
        a, b = condition.operands
        return [negative(a - b)]
    if condition.op == "and":
        return [part for operand in condition.operands for part in conjuncts(operand)]
    return [] if condition is ONE else [condition]


def first_failure(condition: Term, bit: int) -> Term:
    """The least value of the variable `bit` for which `condition` is false."""
    if condition.uses & DATA:
        return make("undecided")
    return make("first", condition, value=bit, binds=bit)


def line_in(term: Term, atom: Term) -> tuple[Term, Term] | None:
    """`a` and `b` such that `term` is `a + b * atom`, where neither varies with `atom`."""
    rest: list[tuple[Monomial, float]] = []
    slope: list[tuple[Monomial, float]] = []
    for monomial, factor in term.polynomial.items():
        others = tuple(each for each in monomial if each is not atom)
        if len(others) < len(monomial) - 1 or any(each.uses & atom.uses for each in others):
            return None
        (rest if others == monomial else slope).append((others, factor))
    return total(rest), total(slope)


def prior(comparison: Term) -> float:
    """The chance of a comparison that cannot be decided.

    One of an id with values that all work-items share is taken as a check of bounds that is met:
    the id is below a limit that is no constant, and above one that is.
    """
    if comparison.op == "not":
        return 1 - prior(comparison.operands[0])
    parts = comparison.operands[0].polynomial.items() if comparison.op == "negative" else ()
    varying = [(atom, f) for monomial, f in parts for atom in monomial if atom.uses & IDS]
    signs = {f > 0 if atom.op == "variable" else None for atom, f in varying}
    if signs not in ({True}, {False}):
        return 0.5
    rises = True in signs
    has_limit = any(monomial and (factor > 0) != rises for monomial, factor in parts)
    return float(rises == has_limit)


_BUILDERS: Mapping[str, Callable[..., Term]] = {
    "negative": negative,
    "zero": is_zero,
    "below": below,
}


class Substitution:
    """Replaces atoms in terms, and simplifies the results."""

    def __init__(self, replacements: Mapping[Term, Term]) -> None:
        self._done = dict(replacements)
        self._mask = reduce(int.__or__, (atom.uses for atom in replacements), 0)

    def __call__(self, term: Term) -> Term:
        if not term.uses & self._mask:
            return term
        if term not in self._done:
            self._done[term] = self._rebuilt(term)
        return self._done[term]

    def _rebuilt(self, term: Term) -> Term:
        if term.op == "sum":
            products = (reduce(Term.__mul__, map(self, m), number(c)) for m, c in term.value)
            return total(part for product in products for part in product.polynomial.items())
        if not term.operands:
            return term
        operands = tuple(map(self, term.operands))
        if term.op in FUNCTIONS:
            return call(term.op, *operands)
        if term.op == "first":
            return first_failure(operands[0], term.value)
        if term.op in _BUILDERS:
            return _BUILDERS[term.op](*operands)
        return make(term.op, *operands, value=term.value, adds=DATA if term.op == "data" else 0)


def atoms(terms: Iterable[Term], op: str) -> list[Term]:
    """The terms of one operation that occur in `terms`."""
    seen = dict.fromkeys(terms)
    pending = list(seen)
    while pending:
        new = [operand for operand in pending.pop().operands if operand not in seen]
        seen.update(dict.fromkeys(new))
        pending += new
    return [term for term in seen if term.op == op]
