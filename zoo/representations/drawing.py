"""Graphs as SVG, in the colours of figures 3 and 4 of Brauckmann et al., CC 2020.

The first edge type is the spine, which runs downwards: a syntax tree, or the control flow. A node
that the spine does not touch, such as a callee, stands beside its first neighbour.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from zoo.analysis.dominators import DepthFirst
from zoo.representations.base import Graph

_LETTER, _HEIGHT, _GAP, _MARGIN = 7.3, 22, 18, 24
_TREE_ROW, _CHAIN_ROW = 64, 40
_WIDEST_BEND = 170
_SPINE, _OTHER = "#222222", "#8e44ad"
_COLOURS = {"data": "#2e9e44", "call": "#d62728", "memory": "#e08a00"}
_DATA_IN_A_TREE = "#1f6fd6"


@dataclass(frozen=True)
class _Box:
    x: float
    y: float
    """Of the centre."""
    width: float
    row: int


def _spanning_tree(size: int, spine: Sequence[Sequence[int]]) -> tuple[list[int], dict[int, int]]:
    """The spine's nodes from the top, and each one's deepest predecessor; `size` for a root."""
    # The search starts from its node 0, which stands above all roots.
    after: list[list[int]] = [sorted({a + 1 for a, _ in spine}), *([] for _ in range(size))]
    for a, b in spine:
        after[a + 1].append(b + 1)
    search = DepthFirst(after)
    depth, parent = {0: 0}, {}
    order = search.postorder[-2::-1]
    for node in order:
        above = max((p for p in search.predecessors[node] if p in depth), key=depth.__getitem__)
        depth[node], parent[node - 1] = depth[above] + 1, (above - 1 if above else size)
    return [node - 1 for node in order], parent


def _place(graph: Graph, row_height: int) -> dict[int, _Box]:
    size, edges = len(graph.nodes), graph.edges.tolist()
    widths = [len(label) * _LETTER + 14 for label in graph.nodes]
    order, parent = _spanning_tree(size, [(a, b) for a, b, kind in edges if kind == 0])
    host: dict[int, int] = {}
    for a, b, _ in edges:
        if a not in parent and b in parent:
            host.setdefault(a, b)
    beside, below = defaultdict(list), defaultdict(list)
    for node in range(size):
        if node in host:
            beside[host[node]].append(node)
            continue
        if node not in parent:
            order.append(node)
        below[parent.get(node, size)].append(node)

    room: dict[int, float] = {}
    for node in reversed(order):
        width = widths[node] + _GAP + 2 * sum(widths[other] + 2 * _GAP for other in beside[node])
        room[node] = max(width, sum(room[child] for child in below[node]))
    boxes = {size: _Box(0, 0, 0, -1)}
    for node in [size, *order]:
        x, row = boxes[node].x, boxes[node].row
        left = x - sum(room[child] for child in below[node]) / 2
        for child in below[node]:
            boxes[child] = _Box(
                left + room[child] / 2, (row + 1) * row_height, widths[child], row + 1
            )
            left += room[child]
        right = x + boxes[node].width / 2
        for other in beside[node]:
            right += 2 * _GAP + widths[other]
            boxes[other] = _Box(right - widths[other] / 2, boxes[node].y, widths[other], row)
    del boxes[size]
    return boxes


def _route(a: _Box, b: _Box, kind: int, is_tree: bool) -> list[tuple[float, float]]:
    """The four points of the Bézier curve for an edge of the type at position `kind`."""
    half = _HEIGHT / 2
    toward = math.copysign(1, b.x - a.x)
    if kind == 0 and b.row == a.row + 1:
        start, end = (a.x, a.y + half), (b.x, b.y - half)
        return [start, start, ((a.x + b.x) / 2, (a.y + b.y) / 2), end]
    if is_tree:
        # Off centre, clear of the tree's own edges; from below, unless the use is further down.
        start, vertical = (a.x + toward * a.width / 4, a.y + half), -1 if b.row > a.row else 1
        end = (b.x - toward * b.width / 4, b.y + vertical * half)
        return [start, (start[0], start[1] + 2 * _HEIGHT), (end[0], end[1] + vertical * 40), end]
    if a.row == b.row and a != b:
        start, end = (a.x + toward * a.width / 2, a.y), (b.x - toward * b.width / 2, b.y)
        return [start, start, start, end]
    # The second type of edge bends out to the left, and all others to the right.
    side = -1 if kind == 1 else 1
    start, end = (a.x + side * a.width / 2, a.y + 3), (b.x + side * b.width / 2, b.y - 3)
    bend = min(14 + 24 * math.sqrt(abs(b.row - a.row)), _WIDEST_BEND)
    out = side * (max(side * start[0], side * end[0]) + bend)
    return [start, (out, start[1]), (out, end[1]), end]


def _legend(title: str, graph: Graph, colours: Sequence[str]) -> Iterator[str]:
    yield f'<text y="0" font-weight="bold">{escape(title)}</text>'
    x = 0.0
    for name, colour in zip(graph.edge_types, colours, strict=True):
        yield f'<path d="M{x:.0f} 20h20" stroke="{colour}" stroke-width="2"/>'
        yield f'<text x="{x + 26:.0f}" y="24">{escape(name)}</text>'
        x += 44 + len(name) * _LETTER


def _figure(title: str, graph: Graph) -> tuple[list[str], float, float]:
    """The elements of one graph under its title, their width and their height."""
    is_tree = graph.edge_types[:1] == ("ast",)
    palette = {**_COLOURS, "data": _DATA_IN_A_TREE} if is_tree else _COLOURS
    colours = [
        palette.get(name.partition(":")[0], _OTHER) if i else _SPINE
        for i, name in enumerate(graph.edge_types)
    ]
    boxes = _place(graph, _TREE_ROW if is_tree else _CHAIN_ROW)
    xs = [0.0, *(box.x + side * box.width / 2 for box in boxes.values() for side in (-1, 1))]
    shapes = []
    for a, b, kind in graph.edges.tolist():
        points = _route(boxes[a], boxes[b], kind, is_tree)
        xs += [x for x, _ in points]
        start, *rest = (f"{x:.0f},{y:.0f}" for x, y in points)
        shapes.append(
            f'<path class="{escape(graph.edge_types[kind])}" d="M{start}C{" ".join(rest)}" '
            f'fill="none" stroke="{colours[kind]}" marker-end="url(#tip{colours[kind][1:]})"/>'
        )
    for node, box in sorted(boxes.items()):
        shapes.append(
            f'<g class="node"><rect x="{box.x - box.width / 2:.0f}" y="{box.y - _HEIGHT / 2:.0f}" '
            f'width="{box.width:.0f}" height="{_HEIGHT}" rx="6" fill="#f4f4f4" stroke="#555555"/>'
            f'<text x="{box.x:.0f}" y="{box.y + 4:.0f}" text-anchor="middle">'
            f"{escape(graph.nodes[node])}</text></g>"
        )
    top = 60
    elements = [
        *_legend(title, graph, colours),
        f'<g transform="translate({-min(xs):.0f} {top})">',
        *shapes,
        "</g>",
    ]
    heading = max(len(title) * _LETTER, sum(44 + len(name) * _LETTER for name in graph.edge_types))
    height = top + max((box.y for box in boxes.values()), default=0) + 2 * _HEIGHT
    return elements, max(max(xs) - min(xs), heading), height


def draw(graphs: Sequence[tuple[str, Graph]]) -> str:
    """One picture, with each titled graph under the one before."""
    body, width, height = [], 0.0, float(_MARGIN)
    for title, graph in graphs:
        elements, wide, high = _figure(title, graph)
        body += [f'<g transform="translate({_MARGIN} {height:.0f})">', *elements, "</g>"]
        width, height = max(width, wide + 2 * _MARGIN), height + high + _MARGIN
    tips = [
        f'<marker id="tip{colour[1:]}" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" '
        f'markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z" fill="{colour}"/></marker>'
        for colour in (_SPINE, _OTHER, _DATA_IN_A_TREE, *_COLOURS.values())
    ]
    size = f'width="{width:.0f}" height="{height:.0f}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width:.0f} {height:.0f}" '
        'font-family="monospace" font-size="12">'
    )
    page = f'<rect {size} fill="white"/>'
    return "\n".join([head, "<defs>", *tips, "</defs>", page, *body, "</svg>\n"])


def is_drawing(head: bytes) -> bool:
    """Whether a file that starts so came from `draw`."""
    return head.startswith(b"<svg") and b'font-family="monospace" font-size="12">' in head[:300]
