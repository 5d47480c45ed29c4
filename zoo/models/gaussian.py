"""Gaussian-process regression on pairs of a kernel's code and its launch.

Two rows are alike if their code is, if their launch is, and most of all if both are.
"""

from typing import NamedTuple

import torch
from torch import Tensor

# The variance that each part explains, of a target whose own is about 1.
_CODE, _LAUNCH, _BOTH, _TREND, _CONSTANT, _NOISE = 0.3, 0.3, 1.0, 0.1, 0.1, 0.1
_CODE_REACH = 0.7
"""The distance between two kernels at which their likeness falls to 1 / e."""


class Points(NamedTuple):
    """Rows of standardised inputs, each weighted by how much it is to count in a distance."""

    code: Tensor
    launch: Tensor

    def kernels(self) -> tuple[Tensor, Tensor]:
        """The distinct codes, and the position of each row's among them."""
        distinct, index = self.code.unique(dim=0, return_inverse=True)
        return distinct, index


def covariance(some: Points, others: Points) -> Tensor:
    """[some, others], without the noise."""
    (kernels, rows), (other_kernels, columns) = some.kernels(), others.kernels()
    code = (torch.cdist(kernels, other_kernels, p=1) / -_CODE_REACH).exp()[rows][:, columns]
    launch = (-torch.cdist(some.launch, others.launch, p=1)).exp()
    alike: Tensor = code * (_CODE + _BOTH * launch) + _LAUNCH * launch
    return alike + _TREND * some.launch @ others.launch.T + _CONSTANT


class Process:
    """Conditioned on the `known` rows. Means are [rows, outputs], and variances [rows]."""

    def __init__(self, known: Points) -> None:
        self._known = known
        noise = _NOISE * torch.eye(len(known.code), dtype=known.code.dtype)
        self._inverse = torch.cholesky_inverse(
            torch.linalg.cholesky(covariance(known, known) + noise)
        )

    def predict(self, points: Points, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the variance at `points`, given the known rows' `targets`."""
        shared = covariance(points, self._known)
        weights = shared @ self._inverse
        own = _CODE + _LAUNCH + _BOTH + _CONSTANT + _NOISE + _TREND * points.launch.square().sum(1)
        return weights @ targets, own - (weights * shared).sum(dim=1)

    def left_out(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The same for each known row, without the rows of its kernel. This has a closed form."""
        _, kernels = self._known.kernels()
        blocks = self._inverse * (kernels[:, None] == kernels)
        within = torch.cholesky_inverse(torch.linalg.cholesky(blocks))
        return targets - within @ (self._inverse @ targets), within.diagonal()
