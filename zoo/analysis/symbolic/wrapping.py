"""Takes the wraps out of terms, for uses in which an overflow would be a fault of the kernel."""

from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.terms import Rewriter, Term

WIDE = 28
"""An integer of this many bits holds any index. Compilers mask 32 bits down to about so many."""
_HASHING = 2**20
"""A sum with a larger coefficient is meant to overflow."""


def _is_hash(term: Term) -> bool:
    return any(
        abs(factor) > _HASHING or any(atom.op in ("bit_xor", "geometric") for atom in monomial)
        for monomial, factor in term.summands
    )


class Indices(Rewriter):
    """Rewrites addresses on the premise that an index does not overflow, unless it is a hash."""

    def concerns(self, term: Term) -> bool:
        return term.wraps

    def rebuilt(self, term: Term) -> Term:
        if term.op in ("data", "first"):
            return term
        if term.op == "wrap" and term.value[0] >= WIDE:
            return term if _is_hash(term.operands[0]) else self(term.operands[0])
        return super().rebuilt(term)

    def address(self, term: Term) -> Term:
        """Returns a polynomial in the ids and iterations, wherever the source has one."""
        term = self(term)
        # A hash is cut down before it is used. What is added as it is has only large strides.
        while strides := {
            atom: atom.operands[0]
            for atom in (term.operands if term.op == "sum" else ())
            if atom.op == "wrap" and atom.value[0] >= WIDE
        }:
            term = self(terms.mapped(term, lambda atom: strides.get(atom, atom)))
        return term


class Unwrapped(Rewriter):
    """Rewrites terms as if nothing overflowed that varies with the variable `bit`."""

    def __init__(self, bit: int) -> None:
        super().__init__()
        self._bit = bit
        self.dropped: list[tuple[Term, tuple[int, bool]]] = []
        """Each value that was wrapped, with the width and the signedness of its wrap."""

    def concerns(self, term: Term) -> bool:
        return term.wraps and bool(term.uses & self._bit)

    def rebuilt(self, term: Term) -> Term:
        if term.op != "wrap":
            return super().rebuilt(term)
        inner = self(term.operands[0])
        self.dropped.append((inner, term.value))
        return inner
