"""From JSON to frozen dataclasses, checked against their annotations."""

import dataclasses
import math
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def decode(kind: type[T], stored: object) -> T:
    """`stored` as a `kind`. A `ValueError` names the first field that does not fit."""
    return cast(T, _decode(kind, stored, "it"))


def _require(holds: bool, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} is missing or of the wrong type")


def _decode(kind: Any, stored: Any, name: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return stored
    if origin is UnionType:
        (other,) = set(arguments) - {NoneType}
        return None if stored is None else _decode(other, stored, name)
    if origin is Mapping:
        _require(isinstance(stored, dict), name)
        return {key: _decode(arguments[1], item, name) for key, item in stored.items()}
    if origin:
        _require(isinstance(stored, list), name)
        return tuple(_decode(arguments[0], item, name) for item in stored)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        _require(isinstance(stored, dict), name)
        hints = get_type_hints(kind).items()
        return kind(**{key: _decode(hint, stored.get(key), key) for key, hint in hints})
    if kind is float:
        _require(type(stored) in (int, float) and math.isfinite(stored), name)
    else:
        _require(type(stored) is kind, name)
    return stored
