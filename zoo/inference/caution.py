"""Keep a safe choice unless another one's gain is clear, for any model that gives probabilities.

A model says how probable it is that each choice is the cheapest. The training rows say what each
answer gained on the rows where that choice was the cheapest. Together they give each answer's
expected gain, and its chance of gaining at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


def greatest_clear_gain(
    log_gains: NDArray[np.float64], is_clear: NDArray[np.bool_], safe: int
) -> NDArray[np.int64]:
    """Returns each row's choice with the greatest clear gain, or else the `safe` one.

    This is the one rule for keeping coarsening factor 1. Both arrays are [rows, choices].
    """
    gains = np.where(is_clear, log_gains, 0).round(9)  # A rounding error is no gain.
    return np.where(gains.max(axis=1) > 0, gains.argmax(axis=1), safe)


@dataclass(frozen=True)
class Caution:
    safe: int
    confidence: float
    """The least chance of a gain at which the `safe` choice is left."""
    gains: Sequence[Sequence[float]]
    """[cheapest, answer]: the mean logarithm of the speedup over the safe choice."""
    chances: Sequence[Sequence[float]]
    """[cheapest, answer]: the share of the rows on which that speedup is above 1."""

    @classmethod
    def fit(cls, costs: NDArray[np.float64], safe: int, confidence: float) -> Self:
        """From the training rows' `costs`. Where a choice was never the cheapest, nothing gains."""
        gains = np.log(costs[:, [safe]] / costs)
        cheapest = costs.argmin(axis=1) == np.arange(costs.shape[1])[:, None]
        means = cheapest / cheapest.sum(axis=1, keepdims=True).clip(1)
        return cls(safe, confidence, (means @ gains).tolist(), (means @ (gains > 0)).tolist())

    def check(self, choices: int) -> None:
        """Refuse stored numbers that would broadcast into a wrong answer."""
        shapes = {np.shape(self.gains), np.shape(self.chances)}
        if shapes != {(choices, choices)} or not 0 <= self.safe < choices:
            raise ValueError("its rule for leaving the safe choice does not fit its choices")

    def choose(self, probabilities: NDArray[np.float64]) -> NDArray[np.int64]:
        """For each row, the greatest expected gain among the clear ones, or the safe choice."""
        clear = probabilities @ np.array(self.chances) >= self.confidence
        return greatest_clear_gain(probabilities @ np.array(self.gains), clear, self.safe)
