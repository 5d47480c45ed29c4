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


class IndexUnwrapper(Rewriter):
    """Drops the wraps of indices, which are taken not to overflow unless they are hashes."""

    def concerns(self, term: Term) -> bool:
        return term.wraps

    def rebuilt(self, term: Term) -> Term:
        if term.op in ("data", "first"):
            return term
        if term.op == "wrap" and term.value[0] >= WIDE:
            return term if _is_hash(term.operands[0]) else self(term.operands[0])
        return super().rebuilt(term)

    def address(self, term: Term) -> Term:
        """Returns an address as a polynomial in the ids and iterations, if the source has one."""
        term = self(term)
        # A real hash is masked or divided before it indexes anything. A wrap that is added to the
        # address directly only looks like one, because its strides are large.
        while strides := {
            atom: atom.operands[0]
            for atom in (term.operands if term.op == "sum" else ())
            if atom.op == "wrap" and atom.value[0] >= WIDE
        }:
            term = self(terms.map_atoms(term, lambda atom: strides.get(atom, atom)))
        return term


class CounterUnwrapper(Rewriter):
    """Rewrites terms as if nothing overflowed that varies with the variable `bit`."""

    def __init__(self, bit: int) -> None:
        super().__init__()
        self._bit = bit
        self.dropped: list[tuple[Term, tuple[int, bool]]] = []
        """Each value that was wrapped, with the width and the signedness of its wrap."""

    def concerns(self, term: Term) -> bool:
        return term.wraps and bool(term.variables & self._bit)

    def rebuilt(self, term: Term) -> Term:
        if term.op != "wrap":
            return super().rebuilt(term)
        inner = self(term.operands[0])
        self.dropped.append((inner, term.value))
        return inner
