"""A model of one's own: the mean of a kernel's token vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from zoo.models.base import Item, Shape
from zoo.models.network import Network


class Bag(Network):
    kind = "sequence"

    def __init__(self, shape: Shape, width: int = 32) -> None:
        super().__init__(shape, width, hidden=[32], aux_bins=16)
        self.encoder = torch.nn.Linear(shape.vocabulary, width)

    def collate(self, items: Sequence[Item], index: NDArray[np.int64]) -> torch.Tensor:
        """[rows, vocabulary]: the share of each token in each row's kernel."""
        counts = np.stack([np.bincount(i.values, minlength=self.shape.vocabulary) for i in items])
        return torch.tensor(counts / counts.sum(axis=1, keepdims=True)).float()[index]

    def embed(self, code: torch.Tensor) -> torch.Tensor:
        return self.encoder(code)
