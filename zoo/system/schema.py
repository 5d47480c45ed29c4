"""From JSON to frozen dataclasses, checked against their annotations by pydantic."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")


@cache
def _adapter(kind: Any, finite: bool) -> TypeAdapter[Any]:
    # pydantic takes a config for a list, and hands it down to the dataclasses within.
    return TypeAdapter(list[kind], config={"allow_inf_nan": not finite})


def decode(kind: type[T], stored: object, finite: bool = True) -> T:
    """Returns `stored` as a `kind`, or raises a `ValueError` that names the first field at fault.

    Unknown keys are ignored. With `finite`, an infinite number or a NaN is a fault.
    """
    try:
        decoded: T = _adapter(kind, finite).validate_python([stored])[0]  # type: ignore[arg-type]
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"][1:])) or "it"
        problem = "missing" if fault["type"] == "missing" else f"wrong ({fault['msg']})"
        raise ValueError(f"{name} is {problem}") from error
    return decoded
