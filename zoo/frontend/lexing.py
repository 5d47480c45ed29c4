"""The lexical parts of C and of clang's preprocessed output, for code that reads them as text."""

import os
import re
from collections.abc import Iterable

LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
"""The pattern of a string or a character constant."""
NUMBER = r"\.?\d(?:[eEpP][+-]|[\w.])*+"
"""The pattern of a preprocessing number, which takes in its suffix."""
COMMENT = re.compile(
    r"""("(?:\\.|[^"\\\n])*"?|'(?:\\.\w*+|.)')|//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
"""Matches a comment, or in group 1 a literal, within which nothing starts a comment."""
LINE_MARKER = re.compile(r'^# (\d+) "(.*)".*\n?', re.M)
"""Matches the line with which clang tells the line and the `marked_file` of what follows."""
_ESCAPE = re.compile(rb'\\(?:[0-3][0-7]{2}|["\\tn])')

Edit = tuple[int, int, str]
"""The start and the end of some text, and what replaces it."""


def without_comments(text: str) -> str:
    """Returns the text with its continued lines joined, and a space for each comment."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\\\n", "")
    return COMMENT.sub(lambda match: match[1] or " ", text)


def marked_file(escaped: str) -> str:
    """Returns the path in a line marker, where clang escapes backslashes and accented letters."""

    def unescaped(escape: re.Match[bytes]) -> bytes:
        return escape[0].decode("unicode_escape").encode("latin-1")

    return os.fsdecode(_ESCAPE.sub(unescaped, escaped.encode()))


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Returns the text after the edits. An edit that starts inside another is left out."""
    pieces, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= position:
            pieces += [text[position:start], replacement]
            position = end
    return "".join([*pieces, text[position:]])
