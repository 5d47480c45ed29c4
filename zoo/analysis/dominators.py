"""Depth-first order and dominators of a directed graph.

A graph is a list of each node's successors, and node 0 is its entry. Nothing here recurses, so a
graph may be as deep as it is large.
"""

from collections.abc import Sequence

Successors = Sequence[Sequence[int]]


class DepthFirst:
    """A depth-first search from the entry. Nodes that it does not reach appear nowhere."""

    def __init__(self, successors: Successors) -> None:
        self.preorder = [0]
        self.postorder: list[int] = []
        self.parent: dict[int, int] = {}
        self.rank = {0: 0}
        """Each node's position in `preorder`."""
        self.predecessors: dict[int, list[int]] = {0: []}
        self._end: dict[int, int] = {}
        path = [(0, iter(successors[0]))]
        while path:
            node, rest = path[-1]
            for successor in rest:
                self.predecessors.setdefault(successor, []).append(node)
                if successor not in self.rank:
                    self.rank[successor] = len(self.preorder)
                    self.preorder.append(successor)
                    self.parent[successor] = node
                    path.append((successor, iter(successors[successor])))
                    break
            else:
                path.pop()
                self.postorder.append(node)
                self._end[node] = len(self.preorder)

    def is_ancestor(self, node: int, of: int) -> bool:
        """Whether `node` is above `of` in the search tree. A node is its own ancestor."""
        return self.rank[node] <= self.rank[of] < self._end[node]


class Dominators:
    """The dominator tree, by Lengauer and Tarjan (TOPLAS 1979), in O(edges x log nodes)."""

    def __init__(self, search: DepthFirst) -> None:
        self.immediate = _immediate_dominators(search)
        """The nearest strict dominator of each node but the entry."""
        children: list[list[int]] = [[] for _ in range(max(search.preorder) + 1)]
        for node, dominator in self.immediate.items():
            children[dominator].append(node)
        self._tree = DepthFirst(children)
        self.preorder = self._tree.preorder
        """The nodes in an order in which each is followed by all that it dominates."""

    def dominates(self, node: int, other: int) -> bool:
        """Whether every path from the entry to `other` passes `node`."""
        return self._tree.is_ancestor(node, other)

    def extremes(self, nodes: Sequence[int]) -> tuple[int, int]:
        """Returns two of `nodes`, such that whatever dominates both dominates all."""
        rank = self._tree.rank.__getitem__
        return min(nodes, key=rank), max(nodes, key=rank)


def _immediate_dominators(search: DepthFirst) -> dict[int, int]:
    semi = dict(search.rank)
    least = {node: node for node in search.preorder}
    linked: dict[int, int] = {}
    waiting: dict[int, list[int]] = {}
    immediate: dict[int, int] = {}

    def evaluate(node: int) -> int:
        """Returns the node of least semidominator from `node` to its linked tree's root."""
        path = [node]
        while linked.get(path[-1]) in linked:
            path.append(linked[path[-1]])
        for step in reversed(path[:-1]):
            above = linked[step]
            if semi[least[above]] < semi[least[step]]:
                least[step] = least[above]
            linked[step] = linked[above]
        return least[node]

    for node in search.preorder[:0:-1]:
        semi[node] = min(semi[evaluate(before)] for before in search.predecessors[node])
        waiting.setdefault(search.preorder[semi[node]], []).append(node)
        parent = linked[node] = search.parent[node]
        for child in waiting.pop(parent, ()):
            lowest = evaluate(child)
            immediate[child] = lowest if semi[lowest] < semi[child] else parent
    for node in search.preorder[1:]:
        if search.rank[immediate[node]] != semi[node]:
            immediate[node] = immediate[immediate[node]]
    return immediate
