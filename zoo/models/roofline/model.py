"""`roofline` as a model of the zoo: each row's choices are launches on the data set's devices."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from zoo.analysis.work.features import FEATURES
from zoo.costmodel import spread
from zoo.costmodel.cost import Counts, Numbers
from zoo.costmodel.fitted import Fitted, kind_of
from zoo.costmodel.fitting import Timings
from zoo.costmodel.learning import learn
from zoo.costmodel.storage import STATE, from_weights, to_bytes
from zoo.devices.defaults import unmeasured
from zoo.devices.profile import DeviceClass, Profile
from zoo.errors import UserError
from zoo.models.base import Batch, Estimator, Output, Shape
from zoo.representations.base import Kind
from zoo.system import settings
from zoo.table import JOULES, SECONDS, SYSTEM, are_factors

_NAME_DEVICES = "Name a profile with datamodule.devices"


def _guessed(choice: str) -> Profile:
    """For a choice of which only the name is known."""
    if choice.isdecimal() or "fpga" in choice.lower():
        raise UserError(f"roofline must know the device of the choice {choice}. {_NAME_DEVICES}.")
    kind: DeviceClass = "gpu" if "gpu" in choice.lower() else "cpu"
    return unmeasured(choice, kind, {})


def _per_second(unit: str, device: Profile) -> float:
    """Returns the cost of a second on `device`, in `unit`."""
    if unit in JOULES:
        if device.watts is None:
            raise UserError(
                f"Energy needs the watts of {device.name}. {_NAME_DEVICES} that has them."
            )
        return device.watts / JOULES[unit]
    if unit not in SECONDS:
        raise UserError(f"roofline estimates times and energies, not {unit}. Give one of those.")
    return 1 / SECONDS[unit]


def _scale(unit: str, timings: Timings) -> float:
    """The cost of a second. A unit that is not stated is the one that suits the profile best."""
    device = timings.device
    if unit:
        return _per_second(unit, device)
    ratio = np.median(timings.log_seconds - np.log(Fitted().estimate(timings.work, device).seconds))
    return 1 / min(SECONDS.values(), key=lambda seconds: abs(ratio + np.log(seconds)))


class Roofline(Estimator):
    """Its intervals come from `folds` fits that each hold out some applications.

    A device with more than `most_rows` rows is fitted on that many, drawn at random.
    """

    kind: ClassVar[Kind | None] = "vector"
    is_cost_model = True
    state: Tensor

    def __init__(self, shape: Shape, folds: int = 3, most_rows: int = 2000) -> None:
        super().__init__()
        if not set(FEATURES) <= set(shape.features):
            raise ValueError("it reads only representation=work")
        self.shape = shape
        self.folds = settings.count("model.folds", folds, 2)
        self.most_rows = settings.count("model.most_rows", most_rows)
        self.register_buffer(STATE, torch.empty(0, dtype=torch.uint8))

    @property
    def fitted(self) -> Fitted:
        return from_weights({STATE: self.state.numpy()})

    @property
    def _coarsens(self) -> bool:
        return are_factors(self.shape.choice_names)

    def _work(self, batch: Batch) -> Counts:
        """[rows, choices] of each feature."""
        columns = dict(zip(self.shape.features, batch.code.double().numpy().T, strict=True))
        choices = self.shape.choice_names
        if self._coarsens and any(f"items@{each}" not in columns for each in choices[1:]):
            raise UserError(f"Add representation.factors=[{','.join(choices[1:])}].")
        size = len(batch.code), len(choices)
        return {
            name: np.stack([columns.get(f"{name}@{each}", columns[name]) for each in choices], 1)
            if any(f"{name}@{each}" in columns for each in choices)
            else np.broadcast_to(columns[name][:, None], size)
            for name in FEATURES
        }

    def _places(self, batch: Batch, profiles: Sequence[Profile]) -> NDArray[np.intp]:
        """[rows, choices]: the first position among `profiles` of the device that was timed."""
        places = np.zeros((len(batch.code), self.shape.choices), np.intp)
        if SYSTEM in self.shape.aux:
            places += batch.aux[:, [self.shape.aux.index(SYSTEM)]].long().numpy() * places.shape[1]
        if not self._coarsens:
            places += np.arange(self.shape.choices)
        return np.array([profiles.index(each) for each in profiles])[places]

    def _drawn(self, places: NDArray[np.intp]) -> NDArray[np.bool_]:
        """The rows to fit on."""
        keys, drawn = torch.rand(len(places)).numpy(), np.zeros(len(places), bool)
        for system in np.unique(places, axis=0):
            rows = np.flatnonzero((places == system).all(axis=1))
            drawn[rows[keys[rows].argsort()[: self.most_rows]]] = True
        return drawn

    def fit(self, batch: Batch) -> None:
        profiles = self.shape.devices or tuple(map(_guessed, self.shape.choice_names))
        work, places = self._work(batch), self._places(batch, profiles)
        timed_cells = batch.measured.numpy() & (work["items"] > 0)
        first = timed_cells.argmax(axis=1)
        costs, drawn = batch.log_costs.double().numpy(), self._drawn(np.c_[places, first])
        cells = [(places == at) & drawn[:, None] & timed_cells for at in range(len(profiles))]
        timings, scales = [], []
        for profile, own in zip(profiles, cells, strict=True):
            counts, rows = {name: each[own] for name, each in work.items()}, own.nonzero()[0]
            timed = Timings(
                profile,
                counts,
                costs[own],
                batch.groups.numpy()[rows],
                rows,
                batch.spaces.numpy()[rows],
            )
            scales.append(_scale(self.shape.unit, timed))
            timings.append(replace(timed, log_seconds=costs[own] - np.log(scales[-1])))
        learned = learn(timings, self.folds)
        estimates, widths, weights = costs.copy(), np.ones_like(costs), np.ones_like(costs)
        for own, device, held in zip(cells, learned.fitted.devices, learned.held_out, strict=True):
            estimates[own] += held.errors
            widths[own], weights[own] = device.spread.widths(held.shares), held.weights
        estimates[~timed_cells] = np.inf
        sharpness = spread.sharpness(
            estimates[drawn],
            widths[drawn],
            batch.labels.numpy()[drawn],
            weights[drawn, first[drawn]],
        )
        # A device that is held out is known no better than any other without rows.
        strangers = learned.fitted.spreads
        devices = tuple(
            device
            if own.any()
            else replace(device, spread=strangers.get(kind_of(device.profile), device.spread))
            for own, device in zip(cells, learned.fitted.devices, strict=True)
        )
        fitted = replace(learned.fitted, devices=devices, sharpness=sharpness, scales=scales)
        self.state = torch.frombuffer(bytearray(to_bytes(fitted)), dtype=torch.uint8)

    def forward(self, batch: Batch) -> Output:
        fitted = self.fitted
        profiles = self.shape.devices or [each.profile for each in fitted.devices]
        work, places = self._work(batch), self._places(batch, profiles)
        absent = work["items"] == 0
        if absent.any():
            work = {name: np.where(absent, each[:, :1], each) for name, each in work.items()}
        costs, widths = np.ones((2, *places.shape))
        intervals: Numbers = np.ones((*places.shape, 2))
        for at in np.unique(places):
            own, unit = places == at, self.shape.unit
            scale = _per_second(unit, profiles[at]) if unit else fitted.scales[at]
            found = fitted.estimate({n: each[own] for n, each in work.items()}, profiles[at])
            costs[own], widths[own] = found.seconds * scale, found.widths
            intervals[own] = found.intervals * scale
        logits = spread.logits(np.where(absent, np.inf, np.log(costs)), widths, fitted.sharpness)
        return Output(
            torch.from_numpy(logits),
            log_costs=torch.from_numpy(np.log(costs)),
            log_intervals=torch.from_numpy(np.log(intervals)),
        )

    def size(self) -> int:
        fitted = self.fitted
        own = sum(len(each.figures) + len(each.efficiencies) for each in fitted.devices)
        return own + sum(map(len, fitted.classes.values()))
