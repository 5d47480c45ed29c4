"""Colour refinement: which nodes of a batch of graphs a message-passing network cannot tell apart.

After t rounds, a node's state depends only on its colour after t rounds of Weisfeiler-Leman
refinement over labels and typed edges. A `Plan` lists those colour classes, so that a network can
compute one state for each class in place of one for each node.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from zoo.models.base import Item

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class _Rows:
    """A sparse matrix, row by row."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        columns, starts = (part.astype(np.int32) for part in (matrix.indices, matrix.indptr))
        return cls(*map(torch.from_numpy, (columns, starts, matrix.data)))

    def to(self, device: torch.device | str) -> Self:
        return type(self)(self.columns.to(device), self.starts.to(device), self.weights.to(device))

    def times(self, dense: Tensor) -> Tensor:
        return functional.embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=self.weights.to(dense.dtype),
            include_last_offset=True,
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, dense: Tensor, matrix: _Rows, transposed: _Rows) -> Tensor:
        context.transposed = transposed
        return matrix.times(dense)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed.times(gradients[0]), None, None


@dataclass(frozen=True)
class Counts:
    """A constant sparse matrix. Its stored transpose makes the backward pass a gather as well."""

    matrix: _Rows
    transposed: _Rows

    @classmethod
    def of(cls, rows: Indices, columns: Indices, shape: tuple[int, int]) -> Self:
        """The matrix that counts how often each (row, column) pair occurs."""
        matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
        return cls(_Rows.of(matrix), _Rows.of(matrix.T.tocsr()))

    def to(self, device: torch.device | str) -> Self:
        return type(self)(self.matrix.to(device), self.transposed.to(device))

    def __len__(self) -> int:
        return len(self.matrix.starts) - 1

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense, self.matrix, self.transposed)  # type: ignore[no-untyped-call]
        return product


@dataclass(frozen=True)
class Round:
    """How the classes of one round derive from the `earlier` classes of the round before."""

    parents: Counts
    """[classes, earlier]: the class that each was split from."""
    inbox: Counts
    """[classes, earlier * edge types]: how many messages of each type come from each class."""


@dataclass(frozen=True)
class Plan:
    """A batch of graphs, as colour classes."""

    labels: Tensor
    """The label of each class before the first round."""
    rounds: tuple[Round, ...]
    members: Counts
    """[graphs, classes of the last round]: how many nodes of each class a graph has."""
    index: Tensor
    """[rows]: the graph of each row."""

    def to(self, device: torch.device | str) -> Self:
        rounds = tuple(Round(r.parents.to(device), r.inbox.to(device)) for r in self.rounds)
        members = self.members.to(device)
        return type(self)(self.labels.to(device), rounds, members, self.index.to(device))


def both_ways(edges: NDArray[Any], edge_types: int) -> Indices:
    """[2 * edges, 3]: each edge and its reverse, which has a type of its own."""
    reverse = edges[:, [1, 0, 2]] + np.array([0, 0, edge_types])
    return np.concatenate([edges, reverse]).astype(np.int64)


def _scramble(values: Indices) -> NDArray[np.uint64]:
    """The SplitMix64 hash. Its sums stand for multisets; two collide with odds of 2^-64."""
    bits: NDArray[np.uint64] = (values + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def plan(graphs: Sequence[Item], index: Indices, edge_types: int, rounds: int) -> Plan:
    """Refine the colours of all `graphs` together, so that classes are shared among them."""
    sizes = [len(graph.values) for graph in graphs]
    starts = np.cumsum([0, *sizes[:-1]])
    shifted = [
        graph.edges + np.array([start, start, 0])
        for graph, start in zip(graphs, starts, strict=True)
        if graph.edges is not None
    ]
    source, target, kind = both_ways(np.concatenate(shifted), edge_types).T.copy()
    kinds = 2 * edge_types

    labels, colour = np.unique(np.concatenate([g.values for g in graphs]), return_inverse=True)
    classes = len(labels)
    steps = []
    for _ in range(rounds):
        message = colour[source] * kinds + kind
        signature = _scramble(colour + classes * kinds)
        np.add.at(signature, target, _scramble(np.arange(classes * kinds))[message])
        _, first, refined = np.unique(signature, return_index=True, return_inverse=True)
        # Numbering classes by first occurrence keeps neighbours close together in memory.
        order = np.argsort(first)
        first, refined = first[order], np.argsort(order)[refined]
        heard = first[refined[target]] == target
        count = len(first)
        parents = Counts.of(np.arange(count), colour[first], (count, classes))
        inbox = Counts.of(refined[target[heard]], message[heard], (count, classes * kinds))
        steps.append(Round(parents, inbox))
        colour, classes = refined, count

    members = Counts.of(np.repeat(np.arange(len(graphs)), sizes), colour, (len(graphs), classes))
    return Plan(torch.from_numpy(labels).long(), tuple(steps), members, torch.from_numpy(index))
