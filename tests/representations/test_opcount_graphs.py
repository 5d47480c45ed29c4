"""Dominators, loops and longest paths against networkx and against their definitions."""

import networkx as nx
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from zoo.analysis.dominators import DepthFirst, Dominators
from zoo.analysis.loops import LoopNest
from zoo.representations.opcount.paths import Paths

many = settings(max_examples=200)
graphs = st.integers(1, 10).flatmap(
    lambda n: st.lists(
        st.lists(st.integers(0, n - 1), max_size=2), min_size=n, max_size=n
    ).map(  # A chain of first successors makes most nodes reachable.
        lambda drawn: [own + [i + 1] * (i + 1 < n and len(own) < 2) for i, own in enumerate(drawn)]
    )
)


def reachable(successors):
    graph = nx.DiGraph(dict(enumerate(successors)))
    return nx.DiGraph(graph.subgraph({0} | nx.descendants(graph, 0)))


def dominates(graph, node, other):
    return node in (0, other) or not nx.has_path(nx.restricted_view(graph, [node], []), 0, other)


def members(nest, loop):
    def around(inner):
        return [] if inner is None else [inner, *around(inner.parent)]

    return {node for node, inner in nest.innermost.items() if loop in around(inner)}


def without_back_edges(nest):
    graph = reachable(nest.successors)
    graph.remove_edges_from([edge for edge in graph.edges if nest.is_back_edge(*edge)])
    return graph


@many
@given(graphs)
def test_a_dominator_lies_on_every_path_from_the_entry(successors):
    graph, dominators = reachable(successors), Dominators(DepthFirst(successors))
    expected = nx.immediate_dominators(graph, 0)
    assert dominators.immediate == {node: expected[node] for node in graph if node}
    for node in graph:
        for other in graph:
            assert dominators.dominates(node, other) == dominates(graph, node, other)


@many
@given(graphs)
def test_loops_of_a_reducible_graph_are_its_natural_loops(successors):
    graph = reachable(successors)
    back = [(latch, header) for latch, header in graph.edges if dominates(graph, header, latch)]
    assume(nx.is_directed_acyclic_graph(nx.restricted_view(graph, [], back)))
    natural = {header: {header} for _, header in back}
    for latch, header in back:
        if latch != header:
            natural[header] |= {latch} | nx.ancestors(
                nx.restricted_view(graph, [header], []), latch
            )

    nest = LoopNest(successors)
    assert {header: members(nest, loop) for header, loop in nest.loops.items()} == natural
    for header, loop in nest.loops.items():
        assert loop.depth == sum(header in body for body in natural.values())


@many
@given(graphs)
def test_every_cycle_lies_in_a_loop_that_knows_its_exits(successors):
    graph, nest = reachable(successors), LoopNest(successors)
    assert nx.is_directed_acyclic_graph(without_back_edges(nest))
    assert set(nest.innermost) == {node for cycle in nx.simple_cycles(graph) for node in cycle}
    for loop in nest.loops.values():
        body = members(nest, loop)
        assert nx.is_strongly_connected(graph.subgraph(body))
        assert set(loop.exits) == {(a, b) for a, b in graph.edges if a in body and b not in body}


@many
@given(graphs, st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), min_size=10, max_size=10))
def test_the_longest_path_is_the_best_of_all_paths(successors, weights):
    nest = LoopNest(successors)
    acyclic = without_back_edges(nest)
    paths = [[0], *nx.all_simple_paths(acyclic, 0, set(acyclic) - {0})]
    best = max(tuple(sum(weights[node][i] for node in path) for i in (0, 1)) for path in paths)
    longest = Paths(nest).longest(weights[: len(successors)])
    if any(successors[node] and not acyclic.out_degree(node) for node in acyclic):
        assert best <= longest <= tuple(sum(weights[node][i] for node in acyclic) for i in (0, 1))
    else:
        assert longest == best


def test_loops_that_are_left_at_the_top_add_up():
    # 1 and 3 test, 2 and 4 are the bodies.
    successors = [[1], [2, 3], [1], [4, 5], [3], []]
    weights = [(1, 0), (10, 0), (100, 0), (1000, 0), (10000, 0), (100000, 0)]
    assert Paths(LoopNest(successors)).longest(weights) == (111111, 0)


def test_a_nest_far_deeper_than_the_call_stack_is_analysed():
    depth = 20000
    headers = [[i + 1] for i in range(depth)]
    latches = [[depth - 1 - i, depth + i + 1] for i in range(depth)]
    nest = LoopNest([*headers, *latches, []])
    assert nest.innermost[depth].depth == depth
    assert Dominators(nest.search).dominates(depth, 2 * depth)
    assert Paths(nest).longest([(1, 2)] * (2 * depth + 1)) == (2 * depth + 1, 4 * depth + 2)
