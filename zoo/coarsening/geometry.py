"""Which of the original work-items a coarsened one stands for, and the launch that follows."""

from dataclasses import dataclass, replace

from zoo.errors import UserError
from zoo.kernel import Launch

LARGEST_FACTOR = 256
"""The code grows with the factor, and no device gains from more."""


@dataclass(frozen=True)
class Merge:
    """Work-item i does the work of `factor` items that lie `stride` apart along `dimension`.

    The first of them is i / stride * factor * stride + i % stride, so all are in i's work-group.
    """

    factor: int
    dimension: int = 0
    stride: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.factor <= LARGEST_FACTOR:
            raise UserError(f"The factor must be from 1 to {LARGEST_FACTOR}, not {self.factor}.")
        if not 1 <= self.stride <= 2**20:
            raise UserError(f"The stride must be from 1 to {2**20}, not {self.stride}.")
        if self.dimension not in (0, 1, 2):
            raise UserError(f"The dimension must be 0, 1 or 2, not {self.dimension}.")

    @property
    def span(self) -> int:
        """The number of which the original sizes must be multiples."""
        return self.factor * self.stride if self.factor > 1 else 1

    def divide(self, sizes: tuple[int, ...], what: str) -> tuple[int, ...]:
        if self.factor == 1:
            return sizes
        size = sizes[self.dimension] if self.dimension < len(sizes) else 1
        if size % self.span:
            times = f" times the stride {self.stride}" * (self.stride > 1)
            raise UserError(
                f"{what} along dimension {self.dimension} is {size}, which is not a multiple of "
                f"the factor {self.factor}{times}."
            )
        return (*sizes[: self.dimension], size // self.factor, *sizes[self.dimension + 1 :])

    def first_id(self, query: str) -> str:
        """Returns OpenCL C for what `get_global_id` or `get_local_id` gave the first copy."""
        new_id, offset = f"{query}({self.dimension})", ""
        if query == "get_global_id":
            offset = f"get_global_offset({self.dimension})"
            new_id = f"({new_id} - {offset})"
        first = f"{new_id} * {self.factor}"
        if self.stride > 1:
            first = f"{new_id} / {self.stride} * {self.span} + {new_id} % {self.stride}"
        return f"{first} + {offset}" if offset else first


def coarsen_launch(launch: Launch, factor: int, dimension: int = 0, stride: int = 1) -> Launch:
    """Returns the launch of the coarsened kernel, or refuses a factor that does not fit."""
    merge = Merge(factor, dimension, stride)
    local = launch.local_size and merge.divide(launch.local_size, "The local size")
    return replace(
        launch, global_size=merge.divide(launch.global_size, "The global size"), local_size=local
    )
