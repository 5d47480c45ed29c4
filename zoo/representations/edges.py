"""A `Graph` from a list of edges for each type."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from zoo.frontend.program import Instruction
from zoo.kernel import Kernel
from zoo.representations.base import Graph

Edge = tuple[int, int]


def typed_graph(
    labels: Sequence[str], edges: Mapping[str, Sequence[Edge]], lines: Iterable[int]
) -> Graph:
    """Returns the graph of labelled nodes on `lines`, whose edge types are the keys of `edges`."""
    rows = [(*edge, number) for number, group in enumerate(edges.values()) for edge in group]
    return Graph(
        tuple(labels), np.array(rows, dtype=np.int32).reshape(-1, 3), tuple(edges), tuple(lines)
    )


def line_of(instruction: Instruction, kernel: Kernel) -> int:
    """Returns an instruction's line, unless it comes from another file than the kernel's."""
    return instruction.line if instruction.file == kernel.source.path else 0
