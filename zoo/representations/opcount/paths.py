"""Longest paths through a control-flow graph without its back edges."""

from collections.abc import Sequence

from zoo.analysis.dominators import DepthFirst
from zoo.analysis.loops import LoopNest

Weight = tuple[int, int]
"""What a path maximises, and a second count that is summed along it and breaks ties."""


class Paths:
    """The paths from the entry.

    LLVM cannot rotate every loop, for example one whose test calls a built-in. Such a loop is left
    at its top, so without its back edge a path would end in its body, and the body would compete
    with the code after it. From such a dead end, a path goes on at the loop's exits.
    """

    def __init__(self, nest: LoopNest) -> None:
        blocks = len(nest.successors)
        # One extra node for each loop stands for leaving it, which keeps the edges few.
        leave = {header: blocks + i for i, header in enumerate(nest.loops)}
        self._onward: list[list[int]] = [[] for _ in range(blocks + len(leave))]
        for node in nest.search.preorder:
            successors = nest.successors[node]
            forward = [after for after in successors if not nest.is_back_edge(node, after)]
            self._onward[node] = forward or [leave[header] for header in successors]
        for header, loop in nest.loops.items():
            self._onward[leave[header]] = [
                leave[target] if nest.is_back_edge(source, target) else target
                for source, target in loop.exits
            ]
        self._order = DepthFirst(self._onward).postorder

    def longest(self, weights: Sequence[Weight]) -> Weight:
        """The greatest sum along a path of `weights`, one for each block and none negative."""
        best = [*weights] + [(0, 0)] * (len(self._onward) - len(weights))
        for node in self._order:
            first, second = max((best[after] for after in self._onward[node]), default=(0, 0))
            best[node] = (best[node][0] + first, best[node][1] + second)
        return best[0]
