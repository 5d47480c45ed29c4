"""Messages name the command line's options. For a caller in Python, they name the keywords."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from zoo.errors import UserError

_RENAMED = {"global": "global_size", "arg": "args", "try": "parameters"}
_OPTIONS = (
    "global|wgsize|grid|block|shared|arg|transfer|launches|trips|devices|explain|timed|task|"
    "platform|checkpoint|sha256|kernel|dimension|try|where|factors|budget|measure|device|top"
)
_MENTION = re.compile(
    rf"`[^`\n]*`|(?<!\S)--(?P<option>{_OPTIONS})(?![\w-])"
    r"(?: (?P<key>[\w.]+)=(?P<value>\w+(?:[.,]\w+)*)| (?P<word>\d\w*(?:,\w+)*|[\w]+-\w+-\w+))?"
)
"""An option with its example, if it has one. A command in backticks is matched to be skipped."""


def _literal(text: str) -> str:
    """Returns a number or a placeholder such as `VALUE` as it is, and other text in quotes."""
    return text if text.isdecimal() or (text.isalpha() and text.isupper()) else repr(text)


def _as_keyword(mention: re.Match[str]) -> str:
    if not (option := mention["option"]):
        return mention[0]
    keyword = _RENAMED.get(option, option)
    if key := mention["key"]:
        return (
            f"{keyword}={{{key if key.isdecimal() else repr(key)}: {_literal(mention['value'])}}}"
        )
    return f"{keyword}={_literal(mention['word'])}" if mention["word"] else f"{keyword}="


@contextmanager
def naming_keywords() -> Iterator[None]:
    """Rewords the errors of a function of the public API. It is meant as a decorator."""
    try:
        yield
    except UserError as error:
        error.args = (_MENTION.sub(_as_keyword, str(error)),)
        raise
