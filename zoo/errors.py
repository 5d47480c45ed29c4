"""The one error that a user's mistake raises."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Bad input. The message names the cause and the remedy; the command line exits with 2."""


def unknown(what: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, listing those that are."""
    names = list(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return UserError(f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(names)}.")
