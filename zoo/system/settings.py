"""Checks of the plain settings that classes take from a config. `key` is as the user types it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from zoo.errors import UserError


def flattened(node: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields the values of a nested mapping, each under its dotted key."""
    for key, value in node.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def count(key: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """Returns `value`, which must be a whole number within the limits."""
    if type(value) is not int or not least <= value <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UserError(f"{key} must be a whole number {limits}, not {value!r}.")
    return value


def widths(key: str, value: object) -> Sequence[int]:
    """Returns `value` as the sizes of some layers. A lone number is one layer."""
    return [count(key, size) for size in (value if isinstance(value, list | tuple) else [value])]


def between(key: str, value: object, low: float, high: float = math.inf) -> float:
    """Returns `value`, which must be a number strictly between the limits."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not low < value < high:
        limits = f"above {low:g}" + (f" and below {high:g}" if high < math.inf else "")
        raise UserError(f"{key} must be a number {limits}, not {value!r}.")
    return value


def zero_or_between(key: str, value: object, high: float = math.inf) -> float:
    """Returns `value`, which must be a positive number below `high`, or 0 to turn something off."""
    return 0 if value == 0 else between(key, value, 0, high)


def flag(key: str, value: object) -> bool:
    """Returns `value`, which must be a boolean. Hydra reads `no` as a word, not as false."""
    if type(value) is not bool:
        raise UserError(f"{key} must be true or false, not {value!r}.")
    return value


def candidates(key: str, values: object) -> tuple[float, ...]:
    """Returns `values`, which must be a list of one or more numbers of at least 0."""
    if not isinstance(values, list | tuple) or not values:
        raise UserError(f"{key} must be a list of one or more numbers, not {values!r}.")
    return tuple(float(zero_or_between(key, value)) for value in values)
