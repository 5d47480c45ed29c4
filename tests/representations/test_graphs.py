"""The graphs of Brauckmann et al., CC 2020. Expected values follow definitions 1 and 2."""

import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from zoo.kernel import Kernel, Source
from zoo.representations.ast import SyntaxGraph
from zoo.representations.base import Graph
from zoo.representations.cdfg import FlowGraph
from zoo.representations.tokens import SourceTokens

ADD = """
__kernel void Add(__global const int* x, __global const int* y, __global int* z, const int d) {
    const int id = get_global_id(0);
    if (id < d)
        z[id] = x[id] + y[id];
}
"""
STRUCTS = (Path(__file__).parent.with_name("kernels") / "structs.cl").read_text()
NAMES = """
    real Point Body x y at colour tags bits mass u Mode PLAIN DAMPED weights elsewhere unused v
    reach from to pull body forces bodies out count mode me here total seen sum step cache other
    done
""".split()  # noqa: SIM905


def extract(representation, text):
    return representation.extract(Kernel(Source(text)))


def edges(graph, name):
    return sorted((a, b) for a, b, kind in graph.edges.tolist() if graph.edge_types[kind] == name)


def fan(targets):
    return sorted((a, b) for a, each in targets.items() for b in each)


def test_add_as_a_syntax_tree():
    graph = extract(SyntaxGraph(), ADD)
    assert graph.nodes == (
        "FunctionDecl:void",
        *["ParmDecl:__global int*"] * 3,  # 1 to 3: x, y, z
        "ParmDecl:int",  # 4: d
        "CompoundStmt",
        "VarDecl:int",  # 6: id
        "CallExpr:get_global_id",
        "IntegerLiteral",
        "IfStmt",
        "BinaryOperator:<",  # 10
        "BinaryOperator:=",
        "ArraySubscriptExpr",  # 12: z[id]
        "BinaryOperator:+",
        "ArraySubscriptExpr",  # 14: x[id]
        "ArraySubscriptExpr",  # 15: y[id]
    )
    assert edges(graph, "ast") == fan(
        {0: [1, 2, 3, 4, 5], 5: [6, 9], 6: [7], 7: [8], 9: [10, 11], 11: [12, 13], 13: [14, 15]}
    )
    assert edges(graph, "data") == fan({1: [14], 2: [15], 3: [12], 4: [10], 6: [10, 12, 14, 15]})


def test_add_as_a_flow_graph():
    graph = extract(FlowGraph(), ADD)
    element = ["load", "load", "sext", "getelementptr"]
    assert graph.nodes == (
        *["alloca"] * 5,  # 0 to 4: x, y, z, d, id
        *["store"] * 4,  # 5 to 8: the parameters
        *["call", "trunc", "store"],  # 9 to 11: id = get_global_id(0)
        *["load", "load", "icmp", "br"],  # 12 to 15: if (id < d)
        *[*element, "load"],  # 16 to 20: x[id]
        *[*element, "load"],  # 21 to 25: y[id]
        "add",
        *[*element, "store"],  # 27 to 31: z[id] =
        *["br", "ret", "get_global_id"],
    )
    assert edges(graph, "control") == sorted([*pairwise(range(34)), (15, 33)])
    slots = {0: [5, 16], 1: [6, 21], 2: [7, 27], 3: [8, 13], 4: [11, 12, 17, 22, 28]}
    to_next = {n: [n + 1] for n in (9, 10, 13, 14, 17, 18, 19, 22, 23, 24, 25, 28, 29, 30)}
    further = {12: [14], 16: [19], 20: [26], 21: [24], 26: [31], 27: [30]}
    assert edges(graph, "data") == fan(slots | to_next | further)
    assert edges(graph, "call") == [(34, 9)]
    assert edges(graph, "memory") == fan({5: [16], 6: [21], 7: [27], 8: [13], 11: [12, 17, 22, 28]})


@pytest.mark.parametrize(
    ("whole", "part", "types"),
    [
        (SyntaxGraph(), SyntaxGraph(data=False), ("ast",)),
        (FlowGraph(), FlowGraph(False, False, False), ("control",)),
        (FlowGraph(), FlowGraph(True, False, False), ("control", "data")),
        (FlowGraph(), FlowGraph(True, True, False), ("control", "data", "call")),
    ],
)
def test_an_ablation_only_leaves_things_out(whole, part, types):
    full, view = extract(whole, STRUCTS), extract(part, STRUCTS)
    assert view.edge_types == types
    assert view.nodes == full.nodes[: len(view.nodes)]
    assert ("<function>" in view.nodes) == ("call" in types)
    assert all(edges(view, name) == edges(full, name) for name in types)


def test_a_helper_appears_once_and_is_tied_to_each_call():
    text = "int one() { return 1; } int idle() { return 2; } kernel void k() { one(); one(); }"
    flow = extract(FlowGraph(), text)
    assert flow.nodes == ("call", "call", "ret", "ret", "<function>", "<function>")
    assert edges(flow, "call") == [(0, 3), (1, 3), (3, 0), (3, 1), (4, 0), (5, 1)]
    tree = extract(SyntaxGraph(), text)
    assert tree.nodes[2:5] == ("CallExpr", "CallExpr", "FunctionDecl:int")
    assert edges(tree, "data") == [(4, 2), (4, 3)]


def test_recursion_ends():
    text = "int f(int); int g(int n) { return f(n); } int f(int n) { return g(n); }"
    text += "kernel void k() { f(1); }"
    assert extract(FlowGraph(), text).nodes.count("ret") == 3
    assert extract(SyntaxGraph(), text).nodes.count("FunctionDecl:int") == 2


def test_a_use_belongs_to_the_innermost_declaration():
    graph = extract(SyntaxGraph(), "kernel void k(int a) { { float a; -a; } ~a; }")
    uses = {(graph.nodes[a], graph.nodes[b]) for a, b in edges(graph, "data")}
    assert uses == {("VarDecl:float", "UnaryOperator:-"), ("ParmDecl:int", "UnaryOperator:~")}


def test_a_swizzle_is_kept_and_an_implicit_cast_is_not():
    graph = extract(SyntaxGraph(), "kernel void k(float4 v, int n) { v.xy = n; }")
    assert graph.nodes[4:] == ("BinaryOperator:=", "ExtVectorElementExpr")


def test_a_sum_deeper_than_pythons_stack_works():
    graph = extract(SyntaxGraph(), "kernel void k(int x) { x = x" + " + x" * 2000 + "; }")
    assert graph.nodes.count("BinaryOperator:+") == 2000


def test_an_empty_body_works():
    assert extract(FlowGraph(), "kernel void k() {}").edges.shape == (0, 3)
    assert extract(SyntaxGraph(), "kernel void k() {}").nodes == (
        "FunctionDecl:void",
        "CompoundStmt",
    )


def everything(text):
    values = [extract(each, text) for each in (SyntaxGraph(), FlowGraph(), SourceTokens())]
    return [(v.nodes, v.edges.tolist()) if isinstance(v, Graph) else v.tokens for v in values]


@settings(max_examples=8)
@given(
    st.permutations([*(name for name in NAMES if name != "step"), "größe", "a", "A", "_1"]),
    st.lists(st.sampled_from([" ", "\n\n", "\t/* é */ ", " // int x;\n"]), min_size=1, max_size=5),
)
def test_names_comments_and_layout_change_nothing(names, gaps):
    renamed = dict(zip(NAMES, names, strict=False))
    text = re.sub(r"\b[A-Za-z_]\w*", lambda word: renamed.get(word[0], word[0]), STRUCTS)
    text = re.sub(r"\s+", lambda gap: gaps[gap.start() % len(gaps)], text)
    assert everything(text) == everything(STRUCTS)


def test_an_overloaded_function_of_the_user_is_no_built_in():
    text = "__attribute__((overloadable)) int NAME(int); kernel void k() { NAME(1); }"
    assert everything(text.replace("NAME", "first")) == everything(text.replace("NAME", "second"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cdfg_call_mem", {"get_global_id": 3, "icmp": 4, "add": 5}),
        ("programl", {"icmp": 4, "add": 5, "variable:i1": 0}),
        ("ast_df", {"CallExpr:get_global_id": 3, "IfStmt": 4, "BinaryOperator:+": 5}),
    ],
)
def test_a_node_carries_its_source_line(name, expected):
    graph = zoo.represent(Source(ADD), name)
    lines = dict(zip(graph.labels, graph.lines.tolist(), strict=True))
    assert {label: lines[label] for label in expected} == expected
