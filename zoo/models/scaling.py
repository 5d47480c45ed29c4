"""Input scaling that a model fits on its training rows and keeps with its weights."""

import torch
from torch import Tensor, nn


def signed_log(values: Tensor) -> Tensor:
    """A logarithm that is defined for zero and for negative values."""
    return values.sign() * values.abs().log1p()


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
