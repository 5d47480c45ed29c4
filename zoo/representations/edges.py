"""A `Graph` from a list of edges for each type."""

from collections.abc import Mapping, Sequence

import numpy as np

from zoo.representations.base import Graph

Edge = tuple[int, int]


def typed_graph(labels: Sequence[str], edges: Mapping[str, Sequence[Edge]]) -> Graph:
    rows = [(*edge, number) for number, group in enumerate(edges.values()) for edge in group]
    return Graph(tuple(labels), np.array(rows, dtype=np.int32).reshape(-1, 3), tuple(edges))
