"""How far estimates err, from their errors on applications that the fit did not see."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zoo.costmodel.cost import Numbers

COVERAGE = 0.8


class Spread(NamedTuple):
    """Half the width of an interval, in log time, for a time that consists of one part alone."""

    host: float
    kernel: float
    assumed: float
    """What assumed trip counts add to `kernel`."""

    def widths(self, shares: Numbers) -> Numbers:
        """`shares` is [3, launches]: the share of each part in each launch's time."""
        return np.asarray(np.array(self) @ shares)


USUAL = Spread(0.5, 0.8, 0.9)
"""Where there are no errors to learn from. A few rows move it only a little."""
_USUAL_WEIGHT = 1.0
_SURE = 100


@dataclass(frozen=True)
class Errors:
    """Of some estimates, in log time."""

    errors: Numbers
    shares: Numbers
    weights: Numbers

    def __add__(self, other: "Errors") -> "Errors":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Errors(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def take(self, at: NDArray[np.intp]) -> "Errors":
        return Errors(self.errors[at], self.shares[:, at], self.weights[at])

    def weighing(self, most: float) -> "Errors":
        return replace(self, weights=self.weights * most / max(self.weights.sum(), most))

    def spread(self) -> Spread:
        """By quantile regression of the errors' sizes on the shares."""
        from scipy.optimize import minimize

        def loss(logs: Numbers) -> float:
            beyond = np.abs(self.errors) - np.exp(logs) @ self.shares
            pinball = self.weights @ np.maximum(COVERAGE * beyond, (COVERAGE - 1) * beyond)
            return float(pinball + _USUAL_WEIGHT * np.sum(np.square(logs - np.log(USUAL))) / 2)

        return Spread(*np.exp(minimize(loss, np.log(USUAL), method="Nelder-Mead").x).tolist())


NO_ERRORS = Errors(np.empty(0), np.empty((3, 0)), np.empty(0))


def logits(log_costs: Numbers, widths: Numbers, sharpness: float) -> Numbers:
    """[rows, choices]: a lead counts by its size against the widths of the row's intervals."""
    width = np.sqrt(np.square(widths).mean(axis=1, keepdims=True))
    leads = (log_costs.min(axis=1, keepdims=True) - log_costs) / width
    return np.asarray(np.maximum(leads, -_SURE) * sharpness)


def sharpness(
    log_costs: Numbers, widths: Numbers, labels: NDArray[np.intp], weights: Numbers
) -> float:
    """The one with which `logits` best foretells the cheapest choice of some held-out rows."""
    from scipy.optimize import minimize_scalar

    leads = logits(log_costs, widths, 1)
    own = leads[np.arange(len(labels)), labels]

    def loss(log: float) -> float:
        surprise = np.log(np.exp(leads * np.exp(log)).sum(axis=1)) - own * np.exp(log)
        return float(weights @ np.minimum(surprise, 10) + 2 * log**2)

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 2), method="bounded").x))
