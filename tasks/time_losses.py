"""The losses of `task=runtime`. Each takes estimated and measured times as logarithms."""

from collections.abc import Callable, Mapping

from torch import Tensor
from torch.nn import functional

_ROBUST = 0.1
"""The error in log time up to which Huber's loss is quadratic."""
_MARGIN = 0.25
"""The estimated lead in log time that gives the faster of two configurations odds of e to 1."""


def huber(estimated: Tensor, measured: Tensor, spaces: Tensor) -> Tensor:
    """Grows only linearly with a large error, so that a few odd kernels cannot steer a fit."""
    return functional.smooth_l1_loss(estimated, measured, beta=_ROBUST)


def squared(estimated: Tensor, measured: Tensor, spaces: Tensor) -> Tensor:
    return functional.mse_loss(estimated, measured)


def ranking(estimated: Tensor, measured: Tensor, spaces: Tensor) -> Tensor:
    """Adds RankNet's loss (Burges et al., 2005) on each two times of one space and device.

    Huber's loss stays in it, since an order alone would leave the estimates without a scale.
    """
    losses = []
    for space in spaces[spaces >= 0].unique():
        estimates, times = estimated[spaces == space], measured[spaces == space]
        leads = (estimates - estimates[:, None])[times > times[:, None]]
        losses.append(functional.softplus(-leads / _MARGIN))
    pairs = max(sum(map(len, losses)), 1)
    return huber(estimated, measured, spaces) + sum(loss.sum() for loss in losses) / pairs


LOSSES: Mapping[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "huber": huber,
    "squared": squared,
    "ranking": ranking,
}
