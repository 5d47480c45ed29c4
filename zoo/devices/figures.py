"""The types of a device's figures, and the check of a file against them."""

import functools
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from zoo.errors import UserError, unknown

Record = TypeVar("Record")

# Within this range, a count divided by a rate stays a finite number.
Figure = Annotated[float, Field(ge=1e-6, le=1e13)]
Count = Annotated[int, Field(ge=1, le=10**13)]


@functools.cache
def _adapter(record: Any) -> TypeAdapter[Any]:
    # pydantic takes a config for a list, and hands it down to the dataclasses within.
    return TypeAdapter(list[record], config={"strict": True})


def checked(record: type[Record], values: Mapping[str, Any], where: object, remedy: str) -> Record:
    """Builds the dataclass `record`, or names a figure that is unknown, impossible or missing."""
    known = [field.name for field in fields(record)]  # type: ignore[arg-type]
    if strange := [key for key in values if key not in known]:
        raise UserError(f"{where}: {unknown('key', strange[0][:40], known)}")
    try:
        built: Record = _adapter(record).validate_json(json.dumps([values], default=str))[0]  # type: ignore[arg-type]
    except ValidationError as error:
        faults = {".".join(map(str, fault["loc"][1:])): fault for fault in error.errors()}
        for name, fault in faults.items():
            if fault["type"] != "missing":
                wanted = fault["msg"].replace("Input should be", "must be")
                raise UserError(
                    f"{where}: {name:.80} {wanted}, not {fault['input']!r:.40}. {remedy}"
                ) from error
        raise UserError(f"{where} lacks {', '.join(faults)}. {remedy}") from error
    return built
