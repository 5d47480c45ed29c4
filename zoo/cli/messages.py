"""The one way for an error, a warning or a note to reach the terminal."""

import sys


def printable(text: str) -> str:
    """Returns `text` with control characters spelled out, so that no name steers a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def say(message: str) -> None:
    """Writes to the current standard error, which puts the line above any progress bars."""
    print(printable(message), file=sys.stderr, flush=True)
