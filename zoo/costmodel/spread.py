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
    """The width for copying and launching."""
    streaming: float
    """The width for bytes that cross the memory bus once, at regular addresses."""
    regular: float
    """The width for the rest of a kernel that depends on no data."""
    erratic: float
    """The width for atomics and spills, and for addresses and branches that depend on data."""
    assumed: float
    """What assumed trip counts add to the others."""

    def widths(self, shares: Numbers) -> Numbers:
        """Returns the half widths. `shares` is [fields, launches]: each part's share of a time."""
        return np.asarray(np.array(self) @ shares)


USUAL = Spread(0.5, 0.15, 0.7, 1.2, 0.9)
"""The spread where there are no errors to learn from. A few rows move it only a little."""
USUAL_RATIO = Spread(0.1, 0.1, 0.4, 0.8, 0.4)
"""The same for the ratio between two versions of a kernel, which share most of their error."""
_CORNER = 0.005
"""The width in log time over which the corner of the pinball loss is rounded."""
_SURE = 100
"""A lead counts as at most this many widths, so that every logit is finite."""


@dataclass(frozen=True)
class Errors:
    """The errors of some estimates in log time, with the shares of their parts."""

    errors: Numbers
    shares: Numbers
    weights: Numbers

    def __add__(self, other: "Errors") -> "Errors":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Errors(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def take(self, chosen: NDArray[np.intp]) -> "Errors":
        """Returns the errors at some positions."""
        return Errors(self.errors[chosen], self.shares[:, chosen], self.weights[chosen])

    def weighing(self, most: float) -> "Errors":
        """Returns the errors with weights that add up to at most `most`."""
        return replace(self, weights=self.weights * most / max(self.weights.sum(), most))

    def spread(self, usual: Spread = USUAL) -> Spread:
        """Returns the spread by quantile regression of the errors' sizes, drawn towards `usual`."""
        from scipy.optimize import minimize

        if not len(self.errors):
            return usual

        def loss(logs: Numbers) -> tuple[float, Numbers]:
            beyond, away = np.abs(self.errors) - np.exp(logs) @ self.shares, logs - np.log(usual)
            # The pinball loss with a rounded corner, so that it has a gradient.
            pinball = COVERAGE * beyond + _CORNER * np.logaddexp(0, -beyond / _CORNER)
            slopes = self.weights * (COVERAGE - (1 - np.tanh(beyond / _CORNER / 2)) / 2)
            gradient = away - np.exp(logs) * (self.shares @ slopes)
            return float(self.weights @ pinball + away @ away / 2), gradient

        bounds = [(np.log(0.01), np.log(10))] * len(usual)
        return Spread(*np.exp(minimize(loss, np.log(usual), jac=True, bounds=bounds).x).tolist())


NO_ERRORS = Errors(np.empty(0), np.empty((len(USUAL), 0)), np.empty(0))


def logits(log_costs: Numbers, widths: Numbers, sharpness: float) -> Numbers:
    """Returns [rows, choices], where a lead counts by its size against the row's intervals."""
    width = np.sqrt(np.square(widths).mean(axis=1, keepdims=True))
    leads = (log_costs.min(axis=1, keepdims=True) - log_costs) / width
    return np.asarray(np.maximum(leads, -_SURE) * sharpness)


def sharpness(
    log_costs: Numbers, widths: Numbers, labels: NDArray[np.intp], weights: Numbers
) -> float:
    """Returns the sharpness with which `logits` best foretells the cheapest choices."""
    from scipy.optimize import minimize_scalar

    leads = logits(log_costs, widths, 1)
    of_label = leads[np.arange(len(labels)), labels]

    def loss(log: float) -> float:
        surprise = np.log(np.exp(leads * np.exp(log)).sum(axis=1)) - of_label * np.exp(log)
        return float(weights @ np.minimum(surprise, 10) + 2 * log**2)

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 2), method="bounded").x))
