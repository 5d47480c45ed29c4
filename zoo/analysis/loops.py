"""The loop nest of a control-flow graph, by Havlak's algorithm (TOPLAS 1997).

A back edge leads to an ancestor in the depth-first search. Where that ancestor dominates the edge,
as in all structured code, the loops found are the natural loops. A `goto` into the middle of a
cycle makes a loop too, headed by the block that the search met first.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from zoo.analysis.dominators import DepthFirst, Successors


@dataclass(eq=False)
class Loop:
    """A natural loop, which is all cycles through one header."""

    header: int
    latches: list[int]
    """The sources of its back edges."""
    parent: "Loop | None" = None
    depth: int = 1
    exits: list[tuple[int, int]] = field(default_factory=list)
    """The edges that leave it, from its own blocks or those of inner loops."""


class LoopNest:
    """The loops among the nodes that the entry reaches."""

    def __init__(self, successors: Successors) -> None:
        self.successors = successors
        self.search = DepthFirst(successors)
        self.loops: dict[int, Loop] = {}
        """The loops by their headers, each before those inside it."""
        self.innermost: dict[int, Loop] = {}
        """The innermost loop of each node that is in one."""
        self._find_loops()
        for loop in self.loops.values():
            loop.depth = loop.parent.depth + 1 if loop.parent else 1
        for node in self.search.preorder:
            for successor in successors[node]:
                for loop in self.left(node, successor):
                    loop.exits.append((node, successor))

    def is_back_edge(self, source: int, target: int) -> bool:
        """Whether the edge closes a cycle. Without such edges the graph has none."""
        return self.search.is_ancestor(target, source)

    def _find_loops(self) -> None:
        """Walk back from each header's latches, inner loops first, shrinking each to its header."""
        search = self.search
        merged: dict[int, int] = {}
        entries: dict[int, set[int]] = {}

        def outermost(node: int) -> int:
            path = [node]
            while path[-1] in merged:
                path.append(merged[path[-1]])
            merged.update(dict.fromkeys(path[:-1], path[-1]))
            return path[-1]

        for header in reversed(search.preorder):
            before = dict.fromkeys(search.predecessors[header])
            latches = [node for node in before if self.is_back_edge(node, header)]
            entries[header] = set(before) - set(latches)
            if not latches:
                continue
            loop = self.loops[header] = self.innermost[header] = Loop(header, latches)
            pending = list(latches)
            while pending:
                node = outermost(pending.pop())
                if not search.is_ancestor(header, node):
                    entries[header].add(node)
                elif node != header:
                    merged[node] = header
                    pending.extend(entries.pop(node))
                    if node in self.loops:
                        self.loops[node].parent = loop
                    else:
                        self.innermost[node] = loop
        self.loops = dict(reversed(self.loops.items()))

    def left(self, source: int, target: int) -> Iterator[Loop]:
        """Yields the loops that hold `source` but not `target`."""
        here, there = self.innermost.get(source), self.innermost.get(target)
        while here is not None and here is not there:
            if there is not None and there.depth > here.depth:
                there = there.parent
            else:
                yield here
                here = here.parent
