"""The one error that a user's mistake raises, and lists in which it stands for a failed item."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


class UserError(Exception):
    """Bad input. The message names the cause and the remedy; the command line exits with 2."""


class UncountableError(UserError):
    """A kernel's work cannot be counted, whatever its launch."""


def unknown(what: str, name: object, known: Iterable[str]) -> UserError:
    """Returns the error for a name that is not among `known`, which lists those that are."""
    names = list(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return UserError(f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(names)}.")


def attempt(step: Callable[[T], R], item: T) -> R | UserError:
    """Returns the result of `step`, or the error that it raises, so that other items can go on."""
    try:
        return step(item)
    except UserError as error:
        return error


def or_raise(result: T | UserError) -> T:
    """Returns a result, or raises it if it is an error. This undoes `attempt`."""
    if isinstance(result, UserError):
        raise result
    return result


def successes(results: Iterable[T | UserError]) -> list[T]:
    """Returns the results that are no errors."""
    return [result for result in results if not isinstance(result, UserError)]


def paired_successes(items: Iterable[T], results: Iterable[R | UserError]) -> list[tuple[T, R]]:
    """Returns each item with its result, and leaves out the items whose results are errors."""
    pairs = zip(items, results, strict=True)
    return [(item, result) for item, result in pairs if not isinstance(result, UserError)]


def failures(results: Iterable[object]) -> list[UserError]:
    """Returns the results that are errors."""
    return [result for result in results if isinstance(result, UserError)]


def all_or_raise(results: Sequence[T | UserError]) -> list[T]:
    """Returns the results if none is an error, and otherwise raises one error that lists all."""
    if errors := failures(results):
        raise UserError("\n".join(dict.fromkeys(map(str, errors))))
    return successes(results)


def map_successes(step: Callable[[T], R], results: Iterable[T | UserError]) -> list[R | UserError]:
    """Attempts `step` on each success. Each earlier error keeps its position."""
    return [attempt(lambda result: step(or_raise(result)), result) for result in results]


def on_successes(
    step: Callable[[list[T]], Iterable[R | UserError]], results: Sequence[T | UserError]
) -> list[R | UserError]:
    """Applies `step` to all successes in one call. Each earlier error keeps its position."""
    sound = successes(results)
    later = iter(step(sound) if sound else ())
    return [result if isinstance(result, UserError) else next(later) for result in results]
