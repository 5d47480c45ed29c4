"""Features that come as columns of a published data set, and so exist only for its kernels."""

from dataclasses import dataclass

from zoo.representations.base import ColumnRepresentation

FACTORS = (1, 2, 4, 8, 16, 32)
"""The thread-coarsening factors of Magni et al."""
COMPONENTS = 7
"""The principal components that they keep of a kernel's static features."""


@dataclass(frozen=True)
class GreweColumns(ColumnRepresentation):
    """The static counts of Grewe, Wang and O'Boyle (CGO 2013), in the device-mapping files."""

    @property
    def columns(self) -> tuple[str, ...]:
        return ("comp", "rational", "mem", "localmem", "coalesced", "atomic")


@dataclass(frozen=True)
class MagniColumns(ColumnRepresentation):
    """The features of Magni, Dubach and O'Boyle (PACT 2014), in the coarsening files.

    `pca<i>@<factor>` is component i of the kernel once it is coarsened by that factor. The values
    reshape to [factors, components].
    """

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"pca{i}@{factor}" for factor in FACTORS for i in range(1, COMPONENTS + 1))
