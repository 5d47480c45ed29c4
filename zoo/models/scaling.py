"""Input scaling that a model fits on its training rows and keeps with its weights."""

import torch
from torch import Tensor, nn


def signed_log(values: Tensor) -> Tensor:
    """A logarithm that is defined for zero and for negative values."""
    return values.sign() * values.abs().log1p()


class Squash(nn.Module):
    """A signed logarithm, for counts or sums over ten nodes or ten thousand.

    Unlike a normalisation, it keeps the kernel's size, which says much about the best device.
    """

    def forward(self, sums: Tensor) -> Tensor:
        return sums.asinh() / 2


class Scaler(nn.Module):
    """Maps each column to zero mean and unit spread, or with `unit_range` to [0, 1]."""

    offset: Tensor
    spread: Tensor

    def __init__(self, width: int, log: bool = True, unit_range: bool = False) -> None:
        super().__init__()
        self.log = log
        self.unit_range = unit_range
        self.register_buffer("offset", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, values: Tensor) -> None:
        """Take the scale from `values`, [rows, width]. A constant column is only shifted."""
        if not values.numel():
            return
        values = signed_log(values) if self.log else values
        low, high = values.aminmax(dim=0)
        spread = high - low if self.unit_range else values.std(dim=0, correction=0)
        self.offset = low if self.unit_range else values.mean(dim=0)
        self.spread = spread.where(high > low, 1.0)

    def forward(self, values: Tensor) -> Tensor:
        return ((signed_log(values) if self.log else values) - self.offset) / self.spread


class Ramps(nn.Module):
    """Spreads each column over `bins` ramps from -1 to 1, between its training rows' quantiles.

    This is the piecewise linear encoding of Gorishniy et al. (NeurIPS 2022). A small head learns a
    threshold on a size that spans seven orders of magnitude far sooner from it than from the size.
    One bin is plain min-max scaling, held within the training range.
    """

    edges: Tensor

    def __init__(self, width: int, bins: int) -> None:
        super().__init__()
        self.outputs = width * bins
        self.register_buffer("edges", torch.zeros(width, bins + 1))

    def fit(self, values: Tensor) -> None:
        """Take the quantiles from `values`, [rows, width]."""
        if values.numel():
            shares = torch.linspace(0, 1, self.edges.shape[1])
            self.edges = values.quantile(shares, dim=0, interpolation="nearest").T.contiguous()

    def forward(self, values: Tensor) -> Tensor:
        low, span = self.edges[:, :-1], self.edges.diff()
        ramps = 2 * ((values[..., None] - low) / span).clamp(0, 1) - 1
        # Where many rows share a value, bins are empty, and say nothing.
        return ramps.where(span > 0, 0.0).flatten(1)
