"""Colour refinement: which nodes of a batch of graphs a message-passing network cannot tell apart.

After t rounds, a node's state depends only on its colour after t rounds of Weisfeiler-Leman
refinement over labels and typed edges. A `Plan` lists those colour classes, so that a network can
compute one state for each class in place of one for each node.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from zoo.models.base import Item

Indices = NDArray[np.int64]


class Round(NamedTuple):
    """How the classes of one round derive from the earlier classes of the round before.

    A message is an earlier class with a kind of edge. Only those that some class hears are listed.
    """

    parents: Tensor
    """[classes]: the earlier class that each was split from."""
    senders: Tensor
    """[messages], sorted by kind: the earlier class that sends each."""
    kinds: Tensor
    """[kinds + 1]: where each kind starts in `senders`."""
    inboxes: Tensor
    """[classes + 1]: where each class starts in `inbox`."""
    inbox: Tensor
    """The messages that the classes hear, with repeats."""


class Members(NamedTuple):
    """The graphs that have nodes of each class of the last round."""

    starts: Tensor
    """[classes + 1]: where each class starts in the other two."""
    graphs: Tensor
    counts: Tensor
    """How many such nodes the graph has."""


@dataclass(frozen=True)
class Plan:
    """A batch of `graphs` graphs, as colour classes."""

    graphs: int
    labels: Tensor
    """The label of each class before the first round."""
    rounds: tuple[Round, ...]
    members: Members
    index: Tensor
    """[rows]: the graph of each row."""

    def to(self, device: torch.device | str) -> Self:
        if self.labels.device == torch.device(device):
            return self
        rounds = tuple(Round(*(each.to(device) for each in step)) for step in self.rounds)
        members = Members(*(each.to(device) for each in self.members))
        return type(self)(
            self.graphs, self.labels.to(device), rounds, members, self.index.to(device)
        )


@cache
def _hashes(bits: int) -> NDArray[np.uint64]:
    """2^bits random numbers. Their sums stand for multisets, of which two all but never collide."""
    return np.asarray(np.random.default_rng(0).integers(2**64, size=2**bits, dtype=np.uint64))


def _order(keys: Indices) -> Indices:
    """A stable argsort. With each position packed behind its key, numpy sorts in vector units."""
    packed = np.sort(keys << 32 | np.arange(len(keys)))
    return packed & 0xFFFFFFFF


def _starts(sizes: Indices) -> Indices:
    return np.concatenate([[0], np.cumsum(sizes)])


def _classes(signatures: NDArray[np.uint64]) -> tuple[NDArray[np.bool_], Indices]:
    """Which nodes are the first with their signature, and each node's class, in that order.

    Numbering classes by first occurrence keeps neighbours close together in memory. Each slot of a
    hash table goes to its earliest node, and nodes with another signature try again.
    """
    nodes = np.arange(len(signatures))
    slots = signatures.view(np.int64) & (2 ** len(nodes).bit_length() - 1)
    first, waiting = nodes.copy(), nodes
    while len(waiting):
        table, own = np.full(2 * len(nodes), len(nodes)), slots[waiting]
        np.minimum.at(table, own, waiting)
        first[waiting] = earliest = table[own]
        waiting = waiting[signatures[earliest] != signatures[waiting]]
    is_first = first == nodes
    return is_first, (np.cumsum(is_first) - 1)[first]


def _tensors(*arrays: NDArray[Any]) -> list[Tensor]:
    return [torch.from_numpy(array.astype(np.int32)) for array in arrays]


def plan(graphs: Sequence[Item], index: Indices, edge_types: int, rounds: int) -> Plan:
    """Refine the colours of all `graphs` together, so that classes are shared among them."""
    sizes = np.array([len(graph.values) for graph in graphs])
    tail, head, forwards = np.concatenate(
        [
            graph.edges.T + np.array([[start], [start], [0]])
            for graph, start in zip(graphs, _starts(sizes)[:-1], strict=True)
            if graph.edges is not None
        ],
        axis=1,
    )
    target = np.concatenate([head, tail])
    by_target = _order(target)
    source = np.concatenate([tail, head])[by_target]
    kind = np.concatenate([forwards, forwards + edge_types])[by_target]
    target = target[by_target]
    degrees = np.bincount(target, minlength=sizes.sum())
    bounds, kinds = _starts(degrees), 2 * edge_types

    labels, colour = np.unique(np.concatenate([g.values for g in graphs]), return_inverse=True)
    classes = len(labels)
    steps = []
    for _ in range(rounds):
        possible = classes * kinds
        hashes = _hashes((possible + classes).bit_length())
        message = kind * classes + colour[source]
        sums = np.zeros(len(message) + 1, np.uint64)
        np.cumsum(hashes[message], out=sums[1:])
        is_first, refined = _classes(np.diff(sums[bounds]) + hashes[colour + possible])

        heard = message.compress(is_first[target])
        used = np.zeros(possible, bool)
        used[heard] = True
        sent = np.flatnonzero(used)
        position = np.empty(possible, np.int32)
        position[sent] = np.arange(len(sent))
        by_kind = np.searchsorted(sent, np.arange(kinds + 1) * classes)
        senders = sent - np.repeat(np.arange(kinds) * classes, np.diff(by_kind))
        first = np.flatnonzero(is_first)
        lists = colour[first], senders, by_kind, _starts(degrees[first]), position[heard]
        steps.append(Round(*_tensors(*lists)))
        colour, classes = refined, len(first)

    owners = np.repeat(np.arange(len(graphs)), sizes)
    pairs, counts = np.unique(colour * len(graphs) + owners, return_counts=True)
    shared = np.bincount(pairs // len(graphs), minlength=classes)
    members = Members(*_tensors(_starts(shared), pairs % len(graphs), counts))
    return Plan(
        len(graphs), torch.from_numpy(labels).long(), tuple(steps), members, torch.from_numpy(index)
    )
