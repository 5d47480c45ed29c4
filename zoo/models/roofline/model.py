"""`roofline` as a model of the zoo: each row's choices are launches on the data set's devices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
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
Mask = NDArray[np.bool_]


def _selected(work: Counts, cells: Mask) -> Counts:
    return {name: counts[cells] for name, counts in work.items()}


def _guessed(choice: str) -> Profile:
    """Returns a typical profile for a choice of which only the name is known."""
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
    """Returns the cost of a second. A unit that is not stated is the one that suits the profile."""
    device = timings.device
    if unit:
        return _per_second(unit, device)
    ratio = np.median(timings.log_seconds - np.log(Fitted().estimate(timings.work, device).seconds))
    return 1 / min(SECONDS.values(), key=lambda seconds: abs(ratio + np.log(seconds)))


class Roofline(Estimator):
    """The cost model, fitted to the training rows' times or energies.

    Its intervals come from `folds` fits that each hold out some applications. A device with
    more than `most_rows` rows is fitted on that many, drawn at random.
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
        """Returns [rows, choices] of each count. A column such as `flops@4` is one choice's own."""
        columns = dict(zip(self.shape.features, batch.code.double().numpy().T, strict=True))
        choices = self.shape.choice_names
        if self._coarsens and any(f"items@{factor}" not in columns for factor in choices[1:]):
            raise UserError(f"Add representation.factors=[{','.join(choices[1:])}].")

        def by_choice(name: str) -> Numbers:
            keys = [f"{name}@{choice}" for choice in choices]
            if columns.keys().isdisjoint(keys):
                return np.broadcast_to(columns[name][:, None], (len(batch.code), len(choices)))
            return np.stack([columns.get(key, columns[name]) for key in keys], axis=1)

        return {name: by_choice(name) for name in FEATURES}

    def _places(self, batch: Batch, profiles: Sequence[Profile]) -> NDArray[np.intp]:
        """Returns [rows, choices]: the first position among `profiles` of each timed device."""
        places = np.zeros((len(batch.code), self.shape.choices), np.intp)
        if SYSTEM in self.shape.aux:
            places += batch.aux[:, [self.shape.aux.index(SYSTEM)]].long().numpy() * places.shape[1]
        if not self._coarsens:
            places += np.arange(self.shape.choices)
        return np.array([profiles.index(profile) for profile in profiles])[places]

    def _drawn(self, systems: NDArray[np.intp]) -> Mask:
        """Marks the rows to fit on: at most `most_rows` of those that have equal `systems`."""
        keys, drawn = torch.rand(len(systems)).numpy(), np.zeros(len(systems), bool)
        for system in np.unique(systems, axis=0):
            rows = np.flatnonzero((systems == system).all(axis=1))
            drawn[rows[keys[rows].argsort()[: self.most_rows]]] = True
        return drawn

    def _timings(
        self, batch: Batch, work: Counts, device: Profile, cells: Mask
    ) -> tuple[Timings, float]:
        """Returns the marked costs as times on `device`, and the cost of one of its seconds."""
        rows = cells.nonzero()[0]
        groups, spaces = batch.groups.numpy()[rows], batch.spaces.numpy()[rows]
        log_costs = batch.log_costs.double().numpy()[cells]
        timings = Timings(device, _selected(work, cells), log_costs, groups, rows, spaces)
        scale = _scale(self.shape.unit, timings)
        return replace(timings, log_seconds=log_costs - np.log(scale)), scale

    def fit(self, batch: Batch) -> None:
        profiles = self.shape.devices or tuple(map(_guessed, self.shape.choice_names))
        work, places = self._work(batch), self._places(batch, profiles)
        timed = batch.measured.numpy() & (work["items"] > 0)
        first_timed = timed.argmax(axis=1)
        drawn = self._drawn(np.c_[places, first_timed])
        # For each device, [rows, choices] marks the times that it is fitted on.
        masks = [(places == place) & drawn[:, None] & timed for place in range(len(profiles))]
        timings, scales = zip(
            *map(partial(self._timings, batch, work), profiles, masks), strict=True
        )
        learned = learn(timings, self.folds)

        # How sharply a lead turns into a probability is fitted on the held-out estimates.
        estimates = batch.log_costs.numpy().astype(float)
        widths, weights = np.ones((2, *estimates.shape))
        for mask, device, held in zip(masks, learned.fitted.devices, learned.held_out, strict=True):
            estimates[mask] += held.errors
            widths[mask], weights[mask] = device.spread.widths(held.shares), held.weights
        estimates[~timed] = np.inf
        labels, row_weights = batch.labels.numpy()[drawn], weights[drawn, first_timed[drawn]]
        sharpness = spread.sharpness(estimates[drawn], widths[drawn], labels, row_weights)

        # A device that is held out is known no better than any other without rows.
        strangers = learned.fitted.spreads
        devices = tuple(
            device
            if mask.any()
            else replace(device, spread=strangers.get(kind_of(device.profile), device.spread))
            for mask, device in zip(masks, learned.fitted.devices, strict=True)
        )
        fitted = replace(learned.fitted, devices=devices, sharpness=sharpness, scales=scales)
        self.state = torch.frombuffer(bytearray(to_bytes(fitted)), dtype=torch.uint8)

    def forward(self, batch: Batch) -> Output:
        fitted, unit = self.fitted, self.shape.unit
        profiles = self.shape.devices or [device.profile for device in fitted.devices]
        work, places = self._work(batch), self._places(batch, profiles)
        # A factor that cannot be applied has no work. It gets the first's, and is never chosen.
        absent = work["items"] == 0
        if absent.any():
            work = {name: np.where(absent, counts[:, :1], counts) for name, counts in work.items()}
        costs, widths = np.ones((2, *places.shape))
        intervals: Numbers = np.ones((*places.shape, 2))
        for place in np.unique(places):
            mask = places == place
            scale = _per_second(unit, profiles[place]) if unit else fitted.scales[place]
            estimate = fitted.estimate(_selected(work, mask), profiles[place])
            costs[mask], widths[mask] = estimate.seconds * scale, estimate.widths
            intervals[mask] = estimate.intervals * scale
        logits = spread.logits(np.where(absent, np.inf, np.log(costs)), widths, fitted.sharpness)
        return Output(
            torch.from_numpy(logits),
            log_costs=torch.from_numpy(np.log(costs)),
            log_intervals=torch.from_numpy(np.log(intervals)),
        )

    def size(self) -> int:
        fitted = self.fitted
        of_devices = sum(len(d.figures) + len(d.efficiencies) for d in fitted.devices)
        return of_devices + sum(map(len, fitted.classes.values()))
