"""Gives a new name to each local declaration that shares its name with a type or an enumerator.

Coarsening moves declarations and writes new ones. Once such names are unique, a type or a constant
means the same wherever it comes to stand.
"""

import itertools
from collections import Counter
from collections.abc import Iterable

from zoo.coarsening.reading.expansion import TYPE, ExpandedSource
from zoo.errors import UserError
from zoo.frontend import cursors as c
from zoo.frontend.cursors import Cursor, kind_of

_TYPES_AND_CONSTANTS = (c.TYPEDEF, c.ENUMERATOR, *c.TAGS)
_DECLARATIONS = (*_TYPES_AND_CONSTANTS, c.VARIABLE, c.PARAMETER)


def _declarations(cursors: Iterable[Cursor]) -> list[Cursor]:
    named = (cursor for cursor in cursors if kind_of(cursor) in _DECLARATIONS)
    return list({cursor.location.offset: cursor for cursor in named}.values())


class Shadowing:
    """Renames the clashing declarations in the functions of one source."""

    def __init__(self, expansion: ExpandedSource, file_scope: list[Cursor]) -> None:
        self._expansion = expansion
        others = (cursor for cursor in file_scope if kind_of(cursor) != c.FUNCTION)
        self._outer = _declarations(c.descendants(others))
        self.ambiguous: set[str] = set()
        """The names that several declarations had, which libclang still gives to types."""

    def rename_in(self, function: Cursor, span: tuple[int, int]) -> None:
        """Renames the tokens of the function's declarations, and of the references to them."""
        expansion, cursors = self._expansion, list(c.descendants([function]))
        local = _declarations(cursors)
        visible = [*self._outer, *local]
        counts = Counter(cursor.spelling for cursor in visible)
        clashing = {
            name
            for cursor in visible
            if kind_of(cursor) in _TYPES_AND_CONSTANTS
            and (counts[name := cursor.spelling] > 1 or TYPE.fullmatch(name))
        }.intersection(cursor.spelling for cursor in local)
        if not clashing:
            return
        self.ambiguous |= clashing
        new_names = {
            cursor.canonical.location.offset: self._fresh(cursor.spelling)
            for cursor in local
            if cursor.spelling in clashing and kind_of(cursor) != c.PARAMETER
        }
        unexplained = {i for i in range(*span) if expansion.tokens[i].text in clashing}
        for cursor in cursors:
            index = expansion.index(cursor.location.offset)
            if index in unexplained and kind_of(cursor) != c.UNEXPOSED and cursor.referenced:
                token, target = expansion.tokens[index], cursor.referenced
                if target.spelling == token.text:
                    unexplained.remove(index)
                    token.text = new_names.get(target.canonical.location.offset, token.text)
        if unexplained:
            index = min(unexplained)
            raise UserError(
                f"{expansion.place(index)}: {expansion.tokens[index].text} names several things. "
                "Rename one of them."
            )

    def _fresh(self, name: str) -> str:
        words = self._expansion.words
        fresh = next(new for n in itertools.count(2) if (new := f"{name}_v{n}") not in words)
        words.add(fresh)
        return fresh
