"""What a user asks about each kernel, checked before any work starts."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

from zoo.errors import UserError

if TYPE_CHECKING:
    from zoo.pretrained import Checkpoint

USUAL_WGSIZE = 256
_LARGEST = 2**63


def whole(option: str, value: Any, least: int, meaning: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        cause = f"{value!r}, which is not a number"
    elif value < least:
        cause = "negative" if value < 0 else f"less than {least}"
    elif not value <= _LARGEST:
        cause = "too large"
    else:
        return round(float(value))
    raise UserError(f"--{option} is {cause}. Give {meaning}.")


def is_manifest(code: object) -> bool:
    """Whether `code` names a manifest of `zoo measure`, and not a kernel's file."""
    is_path = isinstance(code, str | os.PathLike)
    return is_path and str(code).lower().endswith((".yaml", ".yml"))


def refuse_without_launch(**options: object) -> None:
    """These options, by their names on the command line, must be None where there is no launch."""
    if given := [f"--{name}" for name, value in options.items() if value is not None]:
        raise UserError(
            f"{' and '.join(given)} can only be used with a launch. Add its size, such as "
            "--global 4096x4096."
        )


@dataclass(frozen=True)
class Request:
    transfers: tuple[int, ...] = ()
    """Distinct, smallest first."""
    wgsize: int | None = None

    @classmethod
    def of(cls, transfer: float | Iterable[float] | None, wgsize: object) -> Self:
        given: Iterable[object] = () if transfer is None else [transfer]
        if isinstance(transfer, Iterable) and not isinstance(transfer, str):
            given = transfer
        meaning = "the bytes that the host and the device exchange, such as 4194304"
        sizes = {whole("transfer", size, 0, meaning) for size in given}
        meaning = "the work-items in a work-group, such as 256, or add --global for a shape"
        items = None if wgsize is None else whole("wgsize", wgsize, 1, meaning)
        return cls(tuple(sorted(sizes)), items)

    def rows(self, checkpoint: "Checkpoint") -> list[Mapping[str, int]]:
        """The auxiliary inputs of `checkpoint`, once for each transfer size that it tells apart."""
        encoding = checkpoint.encoding
        if checkpoint.needs_launch:
            raise UserError(
                f"{checkpoint.name} estimates a launch. Give its size, such as --global 4096x4096."
            )
        if others := set(encoding.aux) - {"transfer", "wgsize"}:
            raise UserError(
                f"{checkpoint.name} needs inputs that cannot be given here: "
                f"{', '.join(sorted(others))}. Only transfer and wgsize can."
            )
        shared = {}
        if "wgsize" in encoding.aux:
            low, high = encoding.ranges["wgsize"]
            shared["wgsize"] = self.wgsize or round(min(max(USUAL_WGSIZE, low), high))
        if "transfer" not in encoding.aux:
            return [shared]
        if not self.transfers:
            raise UserError(
                f"--transfer is missing, and {checkpoint.name} needs it. Give the bytes that the "
                "host and the device exchange, such as --transfer 4194304 or --transfer 64K,4M. "
                "For a better answer, give the launch's size, such as --global 4096x4096."
            )
        return [{"transfer": size, **shared} for size in self.transfers]
