"""The launches that do one launch's work with fewer, coarsened work-items."""

from collections.abc import Sequence
from functools import cache, partial

from zoo.errors import UserError, attempt, or_raise
from zoo.kernel import Kernel, Launch

Pair = tuple[Kernel, Launch]


def coarsened(pairs: Sequence[Pair], factor: int, dimension: int = 0) -> list[Pair | UserError]:
    """Returns each pair under `factor`, or the reason why it cannot be coarsened so."""
    from zoo.coarsening import coarsen, coarsen_launch

    transformed = cache(partial(attempt, partial(coarsen, factor=factor, dimension=dimension)))

    def coarsen_pair(pair: Pair) -> Pair:
        kernel, launch = pair
        if launch.trips:
            raise UserError("Coarsening moves loops to other lines, so it takes no --trips.")
        fewer = coarsen_launch(launch, factor, dimension)
        return or_raise(transformed(kernel)), fewer

    return [attempt(coarsen_pair, pair) if factor > 1 else pair for pair in pairs]
