"""Checks the figures that a file gives against the fields of a dataclass.

pydantic would do this, but importing it takes a tenth of the time that an answer may.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from typing import Any, Literal, get_args

from zoo.errors import UserError, unknown

SMALLEST, LARGEST = 1e-6, 1e13
"""The range of any figure. Within it, a count divided by a rate stays a finite number."""

DeviceClass = Literal["cpu", "gpu", "fpga"]


def is_figure(value: Any) -> bool:
    return type(value) in (int, float) and bool(SMALLEST <= value <= LARGEST)


def _is_count(value: object) -> bool:
    return type(value) is int and is_figure(value)


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _table_of(valid: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, dict) and all(map(valid, value.values()))


_RANGE = f"from {SMALLEST:g} to {LARGEST:g}"
_TYPES: dict[object, tuple[Callable[[Any], bool], str]] = {
    str: (_is_text, "text"),
    bool: (lambda value: isinstance(value, bool), "true or false"),
    int: (_is_count, "a whole number from 1 up"),
    int | None: (lambda value: value is None or _is_count(value), "null or a whole number"),
    float: (is_figure, f"a number {_RANGE}"),
    float | None: (lambda value: value is None or is_figure(value), f"null or a number {_RANGE}"),
    DeviceClass: (lambda value: value in get_args(DeviceClass), "cpu, gpu or fpga"),
    tuple[str, ...]: (
        lambda value: isinstance(value, list | tuple) and all(map(_is_text, value)),
        "a list of texts",
    ),
    Mapping[str, float]: (_table_of(is_figure), f"names with numbers {_RANGE}"),
    Mapping[str, str]: (_table_of(_is_text), "names with texts"),
}


def check_fields(record: Any, values: Mapping[str, object], where: object, remedy: str) -> None:
    """Refuses, by its name, a key that the dataclass `record` lacks, misses or cannot hold."""
    known = {field.name: field for field in fields(record)}
    for key, value in values.items():
        if key not in known:
            raise UserError(f"{where}: {unknown('key', key[:40], known)}")
        valid, wanted = _TYPES[known[key].type]
        if not valid(value):
            raise UserError(f"{where}: {key} must be {wanted}, not {value!r:.40}. {remedy}")
    required = [
        key for key, field in known.items() if field.default is field.default_factory is MISSING
    ]
    if missing := [key for key in required if key not in values]:
        raise UserError(f"{where} lacks {', '.join(missing)}. {remedy}")
