"""Library code announces slow work here, and the command line decides how to show it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float], AbstractContextManager[Advance]]


def ignore(description: str, total: float) -> AbstractContextManager[Advance]:
    """Shows nothing. This is the listener unless `listen` names another."""
    return nullcontext(lambda amount: None)


_listener: ContextVar[Listener] = ContextVar("listener", default=ignore)


def track(description: str, total: float) -> AbstractContextManager[Advance]:
    """Announces `total` units of work, and yields the function that reports units as done.

    That function may be called from any thread. Work of unknown size has a total of 0.
    """
    return _listener.get()(description, total)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Hands every `track` of this thread to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
