"""From a representation's values to numbers, by what was seen in the training rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from operator import itemgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from zoo.devices.profile import Profile, from_document, to_document
from zoo.inference import inputs
from zoo.inference.caution import Caution
from zoo.models.shape import Item, Shape
from zoo.representations.base import Embedding, Features, Graph, Tokens, Value
from zoo.table import SYSTEM, are_factors

Numbers = NDArray[np.float64]
Indices = NDArray[np.int64]


def symbols(value: Value | None) -> tuple[str, ...]:
    """A graph's labels or a sequence's tokens."""
    if isinstance(value, Graph):
        return value.nodes
    return value.tokens if isinstance(value, Tokens) else ()


def distinct(values: Iterable[Value | None]) -> tuple[list[Value | None], Indices]:
    """The different objects among `values`, and the position of each value among them."""
    seen: dict[int, tuple[int, Value | None]] = {}
    index = [seen.setdefault(id(value), (len(seen), value))[0] for value in values]
    return [value for _, value in seen.values()], np.array(index, np.int64)


@dataclass(frozen=True)
class CostScale:
    """Maps each choice's cost to [0, 1] over the training rows, as Perina and Bonato do."""

    low: Sequence[float]
    high: Sequence[float]
    log: bool

    @classmethod
    def fit(cls, costs: Numbers, log: bool) -> Self:
        return cls(costs.min(axis=0).tolist(), costs.max(axis=0).tolist(), log)

    @cached_property
    def frame(self) -> tuple[Numbers, Numbers]:
        """What is subtracted from each choice's cost or its logarithm, and what divides that."""
        low, high = np.log([self.low, self.high]) if self.log else np.array([self.low, self.high])
        return low, np.where(high > low, high - low, 1.0)

    def apply(self, costs: Numbers) -> Numbers:
        low, span = self.frame
        return ((np.log(costs) if self.log else costs) - low) / span

    def undo(self, scaled: Numbers) -> Numbers:
        """Costs again, held within the training range: an unbounded output can be negative."""
        low, span = self.frame
        costs = scaled.clip(0, 1) * span + low
        held: Numbers = np.clip(np.exp(costs) if self.log else costs, self.low, self.high)
        return held


@dataclass(frozen=True)
class Encoding:
    """All that lies between a kernel's value and a model, apart from the model's own scalers."""

    choices: tuple[str, ...]
    aux: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    vocabulary: tuple[str, ...] = ()
    """Entry i has id i + 1. Id 0 stands for all others."""
    edge_types: tuple[str, ...] = ()
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The least and the greatest training value of each auxiliary input and feature."""
    cost_scale: CostScale | None = None
    """Present where the model is asked to estimate costs."""
    caution: Caution | None = None
    """Where present, it chooses from the model's probabilities, in place of the model."""
    inputs: str = "aux"
    """One of `INPUTS`. With any but `aux`, the model needs a launch."""
    work_version: int | None = None
    """The version of the `work` counts, where the model is given them."""
    devices: tuple[Mapping[str, Any], ...] = ()
    """The profiles whose figures the model is given, as documents, system after system."""
    per_device: bool = False
    """Whether the model estimates one time for one device, and is asked again for each choice."""
    prior: str = ""
    """The weights of the cost model, if the model estimates a factor on its times."""
    interval: tuple[float, float] | None = None
    """What the ends of the 80% interval add to the logarithm of such a model's estimate."""

    @classmethod
    def fit(
        cls,
        choices: tuple[str, ...],
        values: Sequence[Value | None],
        aux: Sequence[Mapping[str, float]],
    ) -> Self:
        """Learn from training rows."""
        kernels, _ = distinct(values)
        first = kernels[0]
        features = [kernel.features for kernel in kernels if isinstance(kernel, Features)]
        ranges = {
            name: (min(column), max(column))
            for rows in (aux, features)
            if rows
            for name in rows[0]
            for column in [list(map(itemgetter(name), rows))]
        }
        return cls(
            choices,
            tuple(aux[0]),
            tuple(first.features) if isinstance(first, Features) else (),
            tuple(sorted(set().union(*map(symbols, kernels)))),
            first.edge_types if isinstance(first, Graph) else (),
            ranges,
        )

    def starting_with(self, known: tuple[str, ...], closed: bool) -> Self:
        """With a vocabulary that starts with `known`, and ends so if `closed`."""
        new = () if closed else sorted(set(self.vocabulary).difference(known))
        return replace(self, vocabulary=(*known, *new))

    def without_code(self) -> Self:
        """For a model that reads only the auxiliary inputs."""
        ranges = {name: self.ranges[name] for name in self.aux}
        return replace(self, features=(), vocabulary=(), edge_types=(), ranges=ranges)

    def for_devices(self, kind: str, profiles: Sequence[Profile]) -> Self:
        """Returns this encoding for `inputs=kind`, on a platform whose devices have `profiles`."""
        known = () if kind == "aux" or are_factors(self.choices) else profiles
        return replace(self, inputs=kind, devices=tuple(map(to_document, known)))

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        return tuple(from_document(dict(device), "A model's device") for device in self.devices)

    @property
    def any_device(self) -> bool:
        """Whether the model knows a device only by its figures, and so can be asked about any."""
        return self.per_device and bool(self.devices)

    def device_positions(self, aux: Sequence[Mapping[str, float]]) -> Indices:
        """Returns [rows, choices]: where the device of each choice stands among `devices`."""
        count = len(self.choices)
        systems = [row.get(SYSTEM, 0) if len(self.devices) > count else 0 for row in aux]
        return np.array(systems, np.int64)[:, None] * count + np.arange(count)

    @cached_property
    def _figures(self) -> list[dict[str, float]]:
        """What tells each device from the others: its figures, or without any, its name."""
        names = self.choices
        unknown = [{f"is {name}": float(name == choice) for name in names} for choice in names]
        return list(map(inputs.of_device, self.profiles)) or unknown

    def _device_numbers(self, positions: Indices) -> NDArray[np.float32]:
        return np.array([[*figures.values()] for figures in self._figures], np.float32)[positions]

    @cached_property
    def _pair_inputs(self) -> list[str]:
        return [name for name in self.aux if "@" not in name and name != SYSTEM]

    @property
    def input_names(self) -> tuple[str, ...]:
        """The names of the columns of `numbers`, or of `pair_numbers` if `per_device`."""
        if self.per_device:
            return *self._pair_inputs, *self._figures[0]
        choices = self.choices if self.devices else ()
        return *self.aux, *(f"{name}@{choice}" for choice in choices for name in self._figures[0])

    def _columns(self, aux: Sequence[Mapping[str, float]]) -> NDArray[np.float32]:
        # As with features, a count of one choice is the kernel's own unless it has another.
        names = [name if name in aux[0] else name.partition("@")[0] for name in self.aux]
        return np.array([[row[name] for name in names] for row in aux], np.float32)

    def numbers(self, aux: Sequence[Mapping[str, float]]) -> NDArray[np.float32]:
        """Returns [rows, inputs]: the auxiliary inputs, and the figures of any `devices`."""
        if not self.devices:
            return self._columns(aux)
        figures = self._device_numbers(self.device_positions(aux))
        return np.hstack([self._columns(aux), figures.reshape(len(aux), -1)])

    def pair_numbers(
        self, aux: Sequence[Mapping[str, float]], rows: Indices, choices: Indices
    ) -> NDArray[np.float32]:
        """Returns [pairs, inputs]: the inputs of each of `rows`, on its one of `choices`."""
        places = {name: place for place, name in enumerate(self.aux)}
        columns = [
            [places.get(f"{name}@{choice}", places[name]) for name in self._pair_inputs]
            for choice in self.choices
        ]
        launches = self._columns(aux)[rows[:, None], np.array(columns, np.int64)[choices]]
        devices = self._device_numbers(self.device_positions(aux)[rows, choices])
        return np.hstack([launches, devices])

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {symbol: position for position, symbol in enumerate(self.vocabulary, start=1)}

    def item(self, value: Value | None) -> Item:
        """`value` in numbers. None, for a model that reads no code, is a vector of no features."""
        if isinstance(value, (Graph, Tokens)):
            ids = np.fromiter(map(self._ids.get, symbols(value), repeat(0)), np.int64)
            return Item(ids, value.edges if isinstance(value, Graph) else None)
        features = {} if value is None else value.features
        # A feature of one choice, such as `flops@GPU`, is the kernel's own unless it has another.
        names = (name if name in features else name.partition("@")[0] for name in self.features)
        return Item(np.array([features[name] for name in names], np.float32))

    def unknown_share(self, values: Iterable[Value | None]) -> float | None:
        """Of all labels or tokens in `values`, those outside the vocabulary; None if no labels."""
        known = [symbol in self._ids for value in values for symbol in symbols(value)]
        return 1 - sum(known) / len(known) if known else None

    def shape(
        self, embedding: Embedding | None = None, devices: tuple[Profile, ...] = (), unit: str = ""
    ) -> Shape:
        """The sizes of a model for this encoding, with the vectors that `embedding` has for it."""
        vectors = None
        if embedding is not None:
            vectors = np.zeros((len(self.vocabulary) + 1, embedding.vectors.shape[1]), np.float32)
            for symbol, vector in zip(embedding.vocabulary, embedding.vectors, strict=True):
                if symbol in self._ids:
                    vectors[self._ids[symbol]] = vector
        choices = ("time",) if self.per_device else self.choices
        return Shape(
            len(choices),
            self.input_names,
            self.features,
            len(self.vocabulary) + 1,
            len(self.edge_types),
            self.cost_scale is not None,
            vectors,
            choices,
            devices,
            unit,
            self.per_device,
        )
