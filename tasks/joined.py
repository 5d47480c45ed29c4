"""A model's parameters as one, so that an update costs a few operations and not dozens each."""

from collections.abc import Sequence

import torch
from torch import nn


class Joined:
    """Makes each of `parts` a view of `whole`, which is what an optimiser is given."""

    def __init__(self, parts: Sequence[nn.Parameter]) -> None:
        self._parts = parts
        self.whole = nn.Parameter(torch.cat([part.detach().flatten() for part in parts]))
        values = self.whole.data.split([part.numel() for part in parts])
        for part, own in zip(parts, values, strict=True):
            part.data = own.view_as(part)

    def collect(self) -> None:
        """Move the parts' gradients to the whole. A part that was not used has one of zero."""
        gradients = (torch.zeros_like(p) if p.grad is None else p.grad for p in self._parts)
        self.whole.grad = torch.cat([gradient.flatten() for gradient in gradients])
        for part in self._parts:
            part.grad = None

    def part(self) -> None:
        """Give each part memory of its own again, as a checkpoint needs."""
        for part in self._parts:
            part.data = part.data.clone()
