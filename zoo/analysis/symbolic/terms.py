"""A kernel's values as terms over its arguments, sizes, ids and loop iterations.

Sums and products are kept as polynomials, so that `base + 8 - base` is 8 whatever `base` is. Equal
terms are one object. A term computes with unbounded integers, and overflows only where it says so
with `wrap`. A condition's value is the chance that it holds: 0 or 1, unless it depends on data.

A term is an `op`, its `operands` and a fixed `value`. Besides the functions of `functions`, the ops
are these:

    sum         A polynomial, whose operands are its atoms. A number is a sum without atoms.
    given       A scalar argument or a size of the launch.
    variable    An id, or the number of a loop's iteration.
    buffer      The address at which a buffer or an array starts.
    data        A value that only a run would tell. It changes when its operands do.
    carried     The value of a loop's phi, until `evolution` finds its closed form.
    wrap        The low bits of an integer, read as signed or unsigned.
    negative    The condition `x < 0`. With `zero`, which is `x == 0`, it makes every comparison.
    avoids      The condition that x is none of some constants, which stands for a chain of `!=`.
    first       The first iteration in which a loop's test fails.
    undecided   What stands for `first` where the test depends on data.
    trips       How often a loop goes round, given a `first` or `undecided` for each of its tests.
    passes      How often one of a loop's tests is passed.
    guessed     The condition that a loop's tests leave its trip count open.
    entered     The guard in front of a rotated loop.
    in_bounds   A bounds check of a loaded index, which is taken to pass.
"""

import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import lru_cache, reduce
from operator import attrgetter, floordiv, mul
from typing import Any, NamedTuple, Protocol
from weakref import WeakValueDictionary

import numpy as np

from zoo.analysis import integers
from zoo.analysis.symbolic.functions import EXACT, ON_NUMBERS, ON_RESIDUES

Monomial = tuple["Term", ...]
Summand = tuple[Monomial, float]
"""A product of terms and its coefficient, which is an `int` wherever it is whole."""

# Each variable is one bit, so that a set of variables is a mask. The group, local and global ids
# take three bits each. Counting sums over the variables in the order of their bits.
GROUP, LOCAL, GLOBAL = ([1 << bit for bit in range(first, first + 3)] for first in (0, 3, 6))
IDS = (1 << 9) - 1
ITEM_IDS = sum(LOCAL) | sum(GLOBAL)
"""The ids that differ between the work-items of one work-group."""
DATA = 1 << 9
"""The bit of loaded data. Above it, each depth of loop has two bits, as `iteration_bit` says."""
CARRIED = sum(1 << bit for bit in range(11, 1024, 2))
"""The bits of values from a loop's previous iteration, until the loop is solved."""

# Beyond these a term is not expanded, or is taken as data. That keeps the analysis linear.
_MOST_MONOMIALS = 24
_MOST_HEIGHT = 80


def iteration_bit(depth: int) -> int:
    """Returns the variable of the loop at `depth`, from 1. Its carried values have the next bit."""
    return 1 << (8 + 2 * depth)


def bits(mask: int) -> Iterator[int]:
    """Yields each bit of `mask`, lowest first."""
    while mask:
        yield mask & -mask
        mask &= mask - 1


class Iterating(Protocol):
    """The part of `kernel.CountedLoop` that a term needs, which is its variable's bit."""

    @property
    def iteration(self) -> int: ...


class Term:
    """An operation `op` on `operands`. The functions of this module make all terms."""

    __slots__ = (
        *("__weakref__", "constant", "height", "key", "op"),
        *("operands", "value", "variables", "wraps"),
    )

    def __init__(self, op: str, operands: tuple["Term", ...], value: Any, variables: int) -> None:
        self.op, self.operands, self.value = op, operands, value
        height, wraps = 0, op == "wrap"
        for operand in operands:
            variables |= operand.variables
            wraps |= operand.wraps
            height = max(height, operand.height)
        self.height: int = height + 1
        self.variables: int = variables & ~value if op == "first" else variables
        """The mask of the variables that the term varies with."""
        self.wraps: bool = wraps
        """Whether a `wrap` occurs in the term."""
        self.constant: float | None = None
        """The term's value, if it is a number."""
        if op == "sum":
            label = hash(tuple([(len(monomial), 2 * factor) for monomial, factor in value]))
            if not operands:
                self.constant = value[0][1] if value else 0
        else:
            label = zlib.crc32(f"{op}{value}".encode())
        self.key: int = hash((label, *[operand.key for operand in operands]))
        """A number that orders terms, in the same way in every process."""

    @property
    def summands(self) -> tuple[Summand, ...]:
        """The term as a sum, with its constant first."""
        return self.value if self.op == "sum" else (((self,), 1),)

    @property
    def offset(self) -> float:
        """The constant of the term as a sum."""
        first = self.value[0] if self.op == "sum" and self.value else None
        return first[1] if first and not first[0] else 0

    @property
    def depends_on_data(self) -> bool:
        """Whether only a run would tell the value."""
        return bool(self.variables & DATA)

    def depends_on(self, loop: Iterating) -> bool:
        """Whether the value can change from one iteration of `loop` to the next."""
        return bool(self.variables & (loop.iteration | loop.iteration << 1))

    def __add__(self, other: "Term | float") -> "Term":
        if isinstance(other, Term):
            if other.constant is None:
                return sum_of((*self.summands, *other.summands))
            other = other.constant
        if not other:
            return self
        # Unrolled code adds thousands of constants, which need no sorting.
        offset = self.offset
        rest = self.summands[1:] if offset else self.summands
        return _sum([((), offset + other), *rest])

    def __sub__(self, other: "Term | float") -> "Term":
        return self + other * -1

    def __mul__(self, other: "Term | float") -> "Term":
        if isinstance(other, Term):
            if other.constant is None:
                return _product(self, other) if self.constant is None else other * self.constant
            other = other.constant
        return self if other == 1 else _sum([(m, factor * other) for m, factor in self.summands])


_interned: WeakValueDictionary[object, Term] = WeakValueDictionary()
_key = attrgetter("key")


def make(op: str, *operands: Term, value: Any = None, adds: int = 0) -> Term:
    """Returns the term as written. It varies with its operands, and with the variables `adds`."""
    key = op, operands, value
    if (term := _interned.get(key)) is None:
        term = _interned[key] = Term(op, operands, value, adds)
    return term


def _limited(term: Term) -> Term:
    """Returns `term`, or data in its place if it is too deeply nested to follow."""
    return unknown(term.variables, term.key) if term.height > _MOST_HEIGHT else term


def _sum(summands: Iterable[Summand]) -> Term:
    """Returns the sum of distinct monomials that are already in order."""
    kept = []
    for monomial, factor in summands:
        if not abs(factor) < 1e300:
            return unknown(0, "not finite")
        if factor:
            kept.append((monomial, int(factor) if factor % 1 == 0 else factor))
    if len(kept) == 1 and len(kept[0][0]) == 1 and kept[0][1] == 1:
        return kept[0][0][0]
    atoms = dict.fromkeys([atom for monomial, _ in kept for atom in monomial])
    term = make("sum", *atoms, value=tuple(kept))
    return _limited(make("product", term, ONE)) if len(kept) > _MOST_MONOMIALS else term


def sum_of(summands: Iterable[Summand]) -> Term:
    """Returns the sum of products of terms, each times a number."""
    summed: dict[Monomial, float] = {}
    for factors, factor in summands:
        monomial = tuple(sorted(factors, key=_key)) if len(factors) > 1 else factors
        summed[monomial] = summed.get(monomial, 0) + factor
    return _sum(sorted(summed.items(), key=lambda summand: [*map(_key, summand[0])]))


def _product(a: Term, b: Term) -> Term:
    """Returns `a * b`, multiplied out unless the polynomial would be too large."""
    left, right = a.summands, b.summands
    if len(left) * len(right) > _MOST_MONOMIALS or any(len(m) > 4 for m, _ in (*left, *right)):
        return _limited(make("product", a, b))
    return sum_of((m + n, x * y) for m, x in left for n, y in right)


@lru_cache(maxsize=4096)
def number(value: float) -> Term:
    """Returns the term of a constant."""
    return _sum([((), value)])


def variable(bit: int) -> Term:
    """Returns an id, or how many iterations of a loop have gone before."""
    return make("variable", value=bit, adds=bit)


def given(name: str) -> Term:
    """Returns a scalar argument, or a size of the launch."""
    return make("given", value=name)


def data(*sources: Term, label: object = "", size: int = 8) -> Term:
    """Returns a value of `size` bytes that only a run would tell. It changes when `sources` do."""
    return _limited(make("data", *sources, value=(label, size), adds=DATA))


def unknown(variables: int, label: object) -> Term:
    """Returns data that changes with `variables`, where a carried value stands for its loop."""
    varying = variables & ~CARRIED | (variables & CARRIED) >> 1
    return data(*map(variable, bits(varying & ~DATA)), label=label)


ZERO, ONE = number(0), number(1)
GLOBAL_SIZE, LOCAL_SIZE, GROUPS = (
    [given(f"{size} {dimension}") for dimension in range(3)]
    for size in ("global", "local", "groups")
)
DIMENSIONS = given("work dimensions")
GROUP_SIZE = LOCAL_SIZE[0] * LOCAL_SIZE[1] * LOCAL_SIZE[2]
ITEMS = GLOBAL_SIZE[0] * GLOBAL_SIZE[1] * GLOBAL_SIZE[2]
EXTENTS: Mapping[int, Term] = dict(
    zip((*GROUP, *LOCAL, *GLOBAL), (*GROUPS, *LOCAL_SIZE, *GLOBAL_SIZE), strict=True)
)
"""How many values each id takes."""

_ON_INTEGERS: Mapping[str, Callable[..., float]] = {
    "product": mul,
    "shifted": floordiv,
    "quotient": integers.quotient,
    "remainder": lambda a, b: a - b * integers.quotient(a, b),
    "min": min,
    "max": max,
    "abs": abs,
}


def _folded(op: str, constants: list[Any]) -> Term:
    """Returns a function of constants, which is exact for integers of any size."""
    if op in ON_RESIDUES:
        residues = (np.array([int(constant) % 2**64], np.uint64) for constant in constants)
        return number(int(ON_RESIDUES[op](*residues).view(np.int64)[0]))
    if op in _ON_INTEGERS and constants[-1] and all(type(c) is int for c in constants):
        return number(_ON_INTEGERS[op](*constants))
    with np.errstate(all="ignore"):
        return number(float(ON_NUMBERS[op](*np.array(constants, np.float64))))


def call(op: str, *arguments: Term | float) -> Term:
    """Returns a function of `functions.ON_NUMBERS` or `functions.ON_RESIDUES`, simplified."""
    operands = [term if isinstance(term, Term) else number(term) for term in arguments]
    if op == "select":
        return _selected(*operands)
    constants = [operand.constant for operand in operands]
    if None not in constants:
        return _folded(op, constants)
    if op == "not" and operands[0].op == "not":
        return operands[0].operands[0]
    if op == "and" and (ZERO in operands or ONE in operands):
        return operands[0] * operands[1]
    if op == "shifted" and isinstance(divisor := constants[1], int) and divisor > 0:
        return _floor_divided(operands[0], divisor)
    return _limited(make(op, *operands))


def _selected(condition: Term, chosen: Term, otherwise: Term) -> Term:
    """Returns the choice between two values, with the summands that they share outside of it."""
    if condition in (ZERO, ONE) or chosen is otherwise:
        return otherwise if condition is ZERO else chosen
    if shared := [s for s in chosen.summands if s[0] and s in otherwise.summands]:
        common = _sum(shared)
        return common + _selected(condition, chosen - common, otherwise - common)
    return _limited(make("select", condition, chosen, otherwise))


@lru_cache(maxsize=2**14)
def split_constant(term: Term) -> tuple[Term, float]:
    """Returns `term` without its constant summand, and that summand."""
    return term - term.offset, term.offset


def is_multiple(term: Term, divisor: int) -> bool:
    """Whether `divisor` divides every coefficient of `term`."""
    return all(factor % divisor == 0 for _, factor in term.summands)


def _floor_divided(term: Term, divisor: int) -> Term:
    """Returns `term // divisor`, with the summands that `divisor` divides outside of it."""
    if term.op == "wrap" and divisor.bit_count() == 1 and is_multiple(term.operands[0], divisor):
        # Compilers extend a sign by shifting left and then right.
        width, signed = term.value
        narrower = width - divisor.bit_length() + 1
        return wrap(_floor_divided(term.operands[0], divisor), narrower, signed)
    whole = [(m, factor // divisor) for m, factor in term.summands if m and factor % divisor == 0]
    outside = _sum(whole) + integers.quotient(int(term.offset), divisor)
    rest = term - outside * divisor
    if rest.constant is not None:
        return outside + rest.constant // divisor
    return outside + _limited(make("shifted", rest, number(divisor)))


@lru_cache(maxsize=4096)
def congruent(term: Term, width: int) -> Term:
    """Returns a term with the same low `width` bits, and no wraps that leave those bits alone."""
    if term.op == "wrap":
        return congruent(term.operands[0], width) if term.value[0] >= width else term
    if term.op == "select" and term.wraps:
        condition, *values = term.operands
        return _selected(condition, *(congruent(value, width) for value in values))
    if term.op != "sum":
        return term
    if term.wraps:
        term = map_atoms(term, lambda atom: congruent(atom, width))
    half = 1 << (width - 1)
    if all(-half < factor <= half for _, factor in term.summands):
        return term
    return _sum((m, half - (half - factor) % (2 * half)) for m, factor in term.summands)


def wrap(term: Term, width: int, signed: bool) -> Term:
    """Returns the low `width` bits of an integer, read as signed or unsigned."""
    if term.constant is not None:
        return number(integers.wrap(int(term.constant), width, signed))
    if term.op == "wrap" and term.value[0] < width and (signed or not term.value[1]):
        return term
    if term.op == "data" and width >= 8 * term.value[1]:
        return term
    if term.op == "select" and all(value.constant is not None for value in term.operands[1:]):
        condition, *values = term.operands
        return _selected(condition, *(wrap(value, width, signed) for value in values))
    inner = congruent(term, width)
    if inner.constant is not None:
        return wrap(inner, width, signed)
    return _limited(make("wrap", inner, value=(width, signed)))


def negation(condition: Term) -> Term:
    """Returns the condition that `condition` fails."""
    return call("not", condition)


def conjunction(conditions: Iterable[Term]) -> Term:
    """Returns the condition that all of `conditions` hold."""
    return reduce(lambda a, b: call("and", a, b), conditions, ONE)


def choice(condition: Term, chosen: Term, otherwise: Term) -> Term:
    """Returns `select` between two conditions, which is what `&&` and `||` become."""
    if otherwise is ZERO:
        return conjunction([condition, chosen])
    if chosen is ZERO:
        return conjunction([negation(condition), otherwise])
    if ONE in (chosen, otherwise):
        return negation(choice(condition, negation(chosen), negation(otherwise)))
    return call(
        "either", conjunction([condition, chosen]), conjunction([negation(condition), otherwise])
    )


def is_negative(term: Term) -> Term:
    """Returns the condition `term < 0`."""
    return make("negative", term) if term.constant is None else number(term.constant < 0)


def is_zero(term: Term) -> Term:
    """Returns the condition `term == 0`."""
    if term.op == "select" and any(value.constant is not None for value in term.operands[1:]):
        condition, *values = term.operands  # A condition has gone through an integer.
        return choice(condition, *map(is_zero, values))
    return make("zero", term) if term.constant is None else number(term.constant == 0)


class ComparisonWithZero(NamedTuple):
    """The condition `difference < 0`, or `difference == 0`, or the negation of either."""

    difference: Term
    is_equality: bool
    is_negated: bool


def as_comparison(condition: Term) -> ComparisonWithZero | None:
    """Returns the parts of `condition`, if it is one comparison."""
    is_negated = condition.op == "not"
    test = condition.operands[0] if is_negated else condition
    if test.op not in ("negative", "zero"):
        return None
    return ComparisonWithZero(test.operands[0], test.op == "zero", is_negated)


def with_merged_inequalities(conditions: Iterable[Term]) -> list[Term]:
    """Returns `conditions` with all that say `x != constant` of one x as a single condition.

    A chain of early returns makes hundreds of them, which then take no longer to test than one.
    """
    merged = []
    chains: dict[Term, dict[float, Term]] = {}
    for condition in conditions:
        match as_comparison(condition):
            case ComparisonWithZero(difference, True, True) if abs(difference.offset) < EXACT:
                x, offset = split_constant(difference)
                chains.setdefault(x, {})[-offset] = condition
            case _:
                merged.append(condition)
    for x, chain in chains.items():
        if len(chain) > 1:
            merged.append(make("avoids", x, value=tuple(sorted(chain))))
        else:
            merged += chain.values()
    return merged


def conjuncts(condition: Term) -> list[Term]:
    """Returns the conditions that must all hold for `condition` to hold."""
    parts, pending = [], [condition]
    seen = {ONE}
    while pending:
        if (part := pending.pop()) not in seen:
            seen.add(part)
            if part.op == "and":
                pending += reversed(part.operands)
            else:
                parts.append(part)
    return parts


def first_failure(condition: Term, bit: int) -> Term:
    """Returns the least value of the variable `bit` for which `condition` is false."""
    if condition.op == "entered" and condition.operands:
        return first_failure(condition.operands[0], bit)
    if condition.depends_on_data or condition.height > _MOST_HEIGHT:
        return make("undecided")
    return make("first", condition, value=bit)


def entered(guard: Term, line: int) -> Term:
    """Returns the comparison `guard`, as the test that the loop on `line` has a first iteration.

    It passes where it cannot be decided, and it follows a trip count that the user states.
    """
    if guard.constant is not None:
        return guard
    if guard.depends_on_data:
        return make("entered", value=line)
    return make("entered", guard, value=line) if as_comparison(guard) else guard


@lru_cache(maxsize=4096)
def as_linear(term: Term, atom: Term) -> tuple[Term, Term] | None:
    """Returns `a` and `b` such that `term` is `a + b * atom`, where neither varies with `atom`."""
    rest: list[Summand] = []
    slope: list[Summand] = []
    for monomial, factor in term.summands:
        others = tuple(other for other in monomial if other is not atom)
        if len(others) < len(monomial) - 1 or any(
            other.variables & atom.variables for other in others
        ):
            return None
        (rest if others == monomial else slope).append((others, factor))
    return sum_of(rest), sum_of(slope)


def map_atoms(term: Term, replace: Callable[[Term], Term]) -> Term:
    """Returns a sum with `replace` applied to each of its atoms."""
    replaced = {atom: replace(atom) for atom in term.operands}
    if all(new is old for old, new in replaced.items()):
        return term
    summands: list[Summand] = []
    for monomial, factor in term.summands:
        factors = tuple(replaced[atom] for atom in monomial)
        if any(atom.op == "sum" for atom in factors):
            summands += [(m, f * factor) for m, f in reduce(mul, factors).summands]
        else:
            summands.append((factors, factor))
    return sum_of(summands)


class Rewriter:
    """Rebuilds terms from their leaves up, and simplifies the results. A subclass says how."""

    def __init__(self) -> None:
        self._done: dict[Term, Term] = {}

    def concerns(self, term: Term) -> bool:
        """Whether anything in `term` may have to change."""
        raise NotImplementedError

    def __call__(self, term: Term) -> Term:
        if not self.concerns(term):
            return term
        if term not in self._done:
            # Addresses that differ by a constant share the work.
            offset = term.offset
            self._done[term] = self(term - offset) + offset if offset else self.rebuilt(term)
        return self._done[term]

    def rebuilt(self, term: Term) -> Term:
        """Returns the operation of `term` on its rewritten operands."""
        if term.op == "sum":
            return map_atoms(term, self)
        operands = tuple(map(self, term.operands))
        if operands == term.operands:
            return term
        match term.op:
            case "product":
                return operands[0] * operands[1]
            case "negative":
                return is_negative(*operands)
            case "zero":
                return is_zero(*operands)
            case "wrap":
                return wrap(operands[0], *term.value)
            case "first":
                return first_failure(operands[0], term.value)
            case "entered":
                return entered(operands[0], term.value)
            case "data":
                return data(*operands, label=term.value[0], size=term.value[1])
            case op if op in ON_NUMBERS or op in ON_RESIDUES:
                return call(op, *operands)
        return make(term.op, *operands, value=term.value)


class Substitution(Rewriter):
    """Replaces variables or carried values in terms."""

    def __init__(self, replacements: Mapping[Term, Term]) -> None:
        self._done = dict(replacements)
        self._mask = variables_of(replacements)

    def concerns(self, term: Term) -> bool:
        return bool(term.variables & self._mask)


def subterms(terms: Iterable[Term], *ops: str, without: Container[Term] = ()) -> list[Term]:
    """Returns each term that occurs in `terms`, at any depth, and has one of the `ops`.

    The terms in `without` are neither returned nor looked into.
    """
    seen = dict.fromkeys(term for term in terms if term not in without)
    pending = list(seen)
    while pending:
        new = [part for part in pending.pop().operands if part not in seen and part not in without]
        seen.update(dict.fromkeys(new))
        pending += new
    return [term for term in seen if term.op in ops]


def variables_of(terms: Iterable[Term]) -> int:
    """Returns the mask of the variables that any of `terms` varies with."""
    return reduce(int.__or__, (term.variables for term in terms), 0)
