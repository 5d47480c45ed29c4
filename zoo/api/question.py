"""What a user asks about each kernel, checked before any work starts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Self

from zoo.errors import UserError

if TYPE_CHECKING:
    from zoo.pretrained import Checkpoint

USUAL_WGSIZE = 256
_LARGEST = 2**63


def _whole(option: str, value: object, least: int, meaning: str) -> int:
    number = float(min(value, 2 * _LARGEST)) if isinstance(value, Real) else None  # type: ignore[call-overload]
    if number is None or isinstance(value, bool) or number != number:
        raise UserError(f"--{option} is {value!r}, which is not a number. Give {meaning}.")
    if number < least:
        cause = "negative" if number < 0 else f"less than {least}"
        raise UserError(f"--{option} is {cause} ({number:.0f}). Give {meaning}.")
    if number > _LARGEST:
        raise UserError(f"--{option} is too large. Give {meaning}.")
    return round(number)


@dataclass(frozen=True)
class Question:
    transfers: tuple[int, ...] = ()
    """Distinct, smallest first."""
    wgsize: int | None = None

    @classmethod
    def of(cls, transfer: float | Iterable[float] | None, wgsize: int | None) -> Self:
        several = isinstance(transfer, Iterable) and not isinstance(transfer, str)
        given = () if transfer is None else transfer if several else [transfer]
        meaning = "the bytes that the host and the device exchange, such as 4194304"
        sizes = {_whole("transfer", size, 0, meaning) for size in given}  # type: ignore[union-attr]
        if wgsize is not None:
            wgsize = _whole("wgsize", wgsize, 1, "the work-items in a work-group, such as 256")
        return cls(tuple(sorted(sizes)), wgsize)

    def rows(self, checkpoint: "Checkpoint") -> list[Mapping[str, int]]:
        """The auxiliary inputs of `checkpoint`, once for each transfer size that it tells apart."""
        encoding = checkpoint.predictor.encoding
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
                "host and the device exchange, such as --transfer 4194304 or --transfer 64K,4M."
            )
        return [{"transfer": size, **shared} for size in self.transfers]
