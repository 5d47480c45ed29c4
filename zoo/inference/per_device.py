"""Times from a model that takes one launch on one device at a time, with that device's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from zoo.costmodel.fitted import Fitted, counts_of
from zoo.costmodel.storage import STATE, from_weights
from zoo.devices.profile import Profile, to_document
from zoo.inference.encoding import Encoding, Numbers, distinct
from zoo.inference.predictor import Aux, Predictor, Values
from zoo.models.base import Batch, Model, Output

USUAL_WIDTH = 0.8
"""Half an 80% interval in log time, for a model whose errors were not measured."""
_ODDS = 3.1
"""The log odds of a lead as wide as the 80% interval, if both errors are normal and independent."""


@lru_cache(maxsize=1)
def _cost_model(weights: str) -> Fitted:
    return from_weights({STATE: np.frombuffer(weights.encode(), np.uint8)})


def _for_choice(counts: Mapping[str, float], choice: str) -> dict[str, float]:
    """Returns `counts`, where one such as `flops@GPU` takes the place of `flops` for its choice."""
    return {name: counts.get(f"{name}@{choice}", count) for name, count in counts.items()}


def log_priors(encoding: Encoding, aux: Aux) -> Numbers:
    """Returns [rows, choices]: the cost model's log seconds, or 0 if the encoding has no prior."""
    logs = np.zeros((len(aux), len(encoding.choices)))
    if encoding.prior:
        positions = encoding.device_positions(aux)
        for position in np.unique(positions).tolist():
            rows, choices = np.nonzero(positions == position)
            choice = encoding.choices[choices[0]]
            counts = [_for_choice(aux[row], choice) for row in rows.tolist()]
            model, device = _cost_model(encoding.prior), encoding.profiles[position]
            logs[rows, choices] = np.log(model.estimate(counts_of(counts), device).seconds)
    return logs


@dataclass(frozen=True)
class PerDevicePredictor(Predictor):
    """Asks the model about each pair of a row and a device, and answers row by row."""

    def on(self, choices: Sequence[str], profiles: Sequence[Profile]) -> Self:
        """Returns a predictor for other devices, which needs `Encoding.any_device`."""
        devices = tuple(map(to_document, profiles))
        return replace(self, encoding=replace(self.encoding, choices=(*choices,), devices=devices))

    def batch(self, values: Values, aux: Aux, wanted: NDArray[np.bool_] | None = None) -> Batch:
        """Returns a line for each pair, or for those that `wanted` marks, row after row."""
        everything = np.ones((len(aux), len(self.encoding.choices)), bool)
        rows, choices = np.nonzero(everything if wanted is None else wanted)
        kernels, index = distinct(values)
        code = self.model.collate([self.encoding.item(kernel) for kernel in kernels], index[rows])
        numbers = self.encoding.pair_numbers(aux, rows, choices)
        return Batch.unmeasured(code, torch.from_numpy(numbers))

    def _forward(self, values: Values, aux: Aux, device: torch.device | None) -> Output:
        pairs = super()._forward(values, aux, device)
        priors = torch.from_numpy(log_priors(self.encoding, aux))
        logs = self._log_costs(pairs).view(len(aux), -1) + priors
        low, high = self.encoding.interval or (-USUAL_WIDTH, USUAL_WIDTH)
        intervals = torch.stack([logs + low, logs + high], dim=2)
        return Output(
            -logs * _ODDS / max(high - low, 1e-3),
            log_costs=logs,
            log_intervals=intervals if self.encoding.interval else None,
        )

    def _log_costs(self, pairs: Output) -> Tensor:
        if pairs.log_costs is not None:
            return pairs.log_costs.cpu().double()
        if pairs.estimates is None or self.encoding.cost_scale is None:
            raise FloatingPointError("The model gave no estimates.")
        costs = self.encoding.cost_scale.undo(pairs.estimates.cpu().double().numpy())
        return torch.from_numpy(np.log(costs))


def predictor_for(encoding: Encoding, model: Model) -> Predictor:
    """Returns the kind of predictor that a model with this encoding was trained through."""
    return (PerDevicePredictor if encoding.per_device else Predictor)(encoding, model)
