"""What a datamodule's loaders yield: rows with their kernels' values, for any model."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from zoo.datamodules.splits import applications
from zoo.inference.encoding import Indices, Numbers, distinct
from zoo.representations.base import Value
from zoo.results.predictions import counted_choices
from zoo.table import Row, Table

PARTITIONS = 6
"""Epochs take turns among this many random partitions, so that each is collated only once."""


def _scored(rows: Sequence[Row]) -> tuple[Indices, Indices, Numbers]:
    """Returns the `labels`, `counted` and `costs` of a `Subset` of these rows."""
    costs = np.array([row.costs for row in rows], float)
    counted = counted_choices(costs)
    return np.nanargmin(costs, axis=1), counted, np.take_along_axis(costs, counted, axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Subset:
    """Some rows of a table. Each field has an entry for each of them."""

    rows: Sequence[Row]
    values: Sequence[Value | None]
    """Each row's representation, if any. Rows that run the same code share one object."""
    labels: Indices
    counted: Indices
    """[rows, choices]: what each choice is scored as, which is itself if it was measured."""
    costs: Numbers
    """[rows, choices]: the cost of what each choice is scored as."""
    applications: np.ndarray[Any, np.dtype[np.object_]]
    aux: Sequence[Mapping[str, float]]
    """The auxiliary inputs of each row, with those that `inputs` adds."""

    @classmethod
    def of(cls, table: Table, values: Sequence[Value | None]) -> Self:
        """Returns all rows of `table`."""
        rows, groups = table.rows, np.array(applications(table.rows), object)
        return cls(rows, values, *_scored(rows), groups, [row.aux for row in rows])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def measured(self) -> NDArray[np.bool_]:
        """[rows, choices]: whether each cost is that choice's own."""
        return np.asarray(self.counted == np.arange(self.counted.shape[1]))

    @property
    def groups(self) -> Indices:
        """A number for each row's application."""
        return np.asarray(np.unique(self.applications, return_inverse=True)[1])

    @property
    def spaces(self) -> Indices:
        """A number for each row's tuning space, or -1 for a row that has none."""
        _, numbers = np.unique(["", *(row.space for row in self.rows)], return_inverse=True)
        return np.asarray(numbers[1:] - 1)

    def take(self, positions: Indices) -> Self:
        """Returns the rows at these positions of this subset."""
        listed = positions.tolist()
        return type(self)(
            rows=[self.rows[i] for i in listed],
            values=[self.values[i] for i in listed],
            labels=self.labels[positions],
            counted=self.counted[positions],
            costs=self.costs[positions],
            applications=self.applications[positions],
            aux=[self.aux[i] for i in listed],
        )

    def timed_on(self, choices: NDArray[np.bool_]) -> Self:
        """Returns these rows with only the costs of the marked `choices`. Each must keep one."""
        if not self.rows:
            return self
        kept = np.where(self.measured & choices, self.costs, np.nan).tolist()
        rows = [replace(row, costs=(*costs,)) for row, costs in zip(self.rows, kept, strict=True)]
        labels, counted, costs = _scored(rows)
        return replace(self, rows=rows, labels=labels, counted=counted, costs=costs)

    def to(self, *_: Any, **__: Any) -> Self:
        """Lightning calls this. Tensors are made later, by the task, as its model wants them."""
        return self


class OneBatch:
    """A loader that gives all of `subset` at once, if it has any rows."""

    def __init__(self, subset: Subset) -> None:
        self._batches = [subset] if subset else []

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[Subset]:
        return iter(self._batches)


@dataclass(frozen=True)
class Batching:
    """How a LightningModule wants its training rows, if it has this as its `batching`."""

    kernels: int | None = 16
    """A batch has about this many distinct kernels. None asks for a single batch."""
    seed: int = 0
    epoch: Callable[[], int] = field(default_factory=lambda: count().__next__)
    """Returns the current epoch. That decides the batches, so a resumed fit gets the same."""


class KernelBatches:
    """An epoch's batches. Each has all rows of its kernels, so each kernel is encoded once."""

    def __init__(self, subset: Subset, batching: Batching) -> None:
        kernels, index = distinct(subset.values)
        self._epoch = batching.epoch
        self._random = np.random.default_rng(batching.seed)
        self._count = math.ceil(len(kernels) / (batching.kernels or len(kernels)))
        self._orders: list[list[int]] = []
        self._partitions = [[subset]]
        if self._count > 1:
            shuffles = (self._random.permutation(len(kernels)) for _ in range(PARTITIONS))
            self._partitions = [self._divided(subset, index, order) for order in shuffles]

    def _divided(self, subset: Subset, index: Indices, kernels: Indices) -> list[Subset]:
        batch_of = np.empty_like(kernels)
        for batch, members in enumerate(np.array_split(kernels, self._count)):
            batch_of[members] = batch
        batches = batch_of[index]
        ends = np.bincount(batches).cumsum()
        return list(map(subset.take, np.split(batches.argsort(kind="stable"), ends[:-1])))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Subset]:
        epoch = self._epoch()
        while len(self._orders) <= epoch:
            self._orders.append(self._random.permutation(self._count).tolist())
        partition = self._partitions[epoch % len(self._partitions)]
        yield from (partition[batch] for batch in self._orders[epoch])
