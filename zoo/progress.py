"""Progress of slow work. Library code announces it here; the command line decides how to show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


@contextmanager
def track(description: str, total: float) -> Iterator[Advance]:
    """Announce `total` units of work, and yield the function that reports units as done."""
    yield lambda amount: None
