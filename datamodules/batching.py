"""What a datamodule's loaders yield: rows with their kernels' values, for any model."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

import numpy as np

from zoo.datamodules.splits import applications
from zoo.inference.encoding import Indices, Numbers, distinct
from zoo.representations.base import Value
from zoo.table import Row, Table

PARTITIONS = 6
"""Epochs take turns among this many random partitions, so that each is collated only once."""


@dataclass(frozen=True, eq=False, repr=False)
class Subset:
    """Some rows of a table. Each field has an entry for each of them."""

    rows: Sequence[Row]
    values: Sequence[Value | None]
    """Rows that run the same code share one object. None where there is no representation."""
    labels: Indices
    counted: Indices
    """[rows, choices]: what each choice is scored as, which is itself if it was measured."""
    costs: Numbers
    """[rows, choices], as each choice is scored."""
    applications: np.ndarray[Any, np.dtype[np.object_]]

    @classmethod
    def of(cls, table: Table, values: Sequence[Value | None]) -> Self:
        """All rows of `table`."""
        rows, choices = table.rows, range(len(table.choices))
        counted = np.array([[row.counted(choice) for choice in choices] for row in rows])
        costs = np.take_along_axis(np.array([row.costs for row in rows], float), counted, axis=1)
        labels, groups = [row.label for row in rows], np.array(applications(rows), object)
        return cls(rows, values, np.array(labels), counted, costs, groups)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def aux(self) -> list[Mapping[str, float]]:
        return [row.aux for row in self.rows]

    def take(self, at: Indices) -> Self:
        """The rows at these positions among this subset's own."""
        rows, values = ([each[i] for i in at.tolist()] for each in (self.rows, self.values))
        arrays = self.labels, self.counted, self.costs, self.applications
        return type(self)(rows, values, *(array[at] for array in arrays))  # type: ignore[arg-type]

    def to(self, *_: Any, **__: Any) -> Self:
        """Lightning calls this. Tensors are made later, by the task, as its model wants them."""
        return self


class OneBatch:
    """All of `subset` at once, if it has any rows."""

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
    """About this many distinct ones in a batch. None asks for one batch."""
    seed: int = 0
    epoch: Callable[[], int] = field(default_factory=lambda: count().__next__)
    """Decides the batches, so that a resumed fit goes on as it would have."""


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
            self._partitions = [self._divided(subset, index, each) for each in shuffles]

    def _divided(self, subset: Subset, index: Indices, kernels: Indices) -> list[Subset]:
        batch_of = np.empty_like(kernels)
        for batch, own in enumerate(np.array_split(kernels, self._count)):
            batch_of[own] = batch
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
