import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.analysis.strides import Strides
from zoo.frontend.ir import load_ir
from zoo.kernel import Kernel, Source
from zoo.representations.traits import Traits

PATTERNS = ("shared", "coalesced", "strided", "wide", "irregular")


def kernel(body, before="", arguments="global float* y, global const int* x, int n"):
    text = f"{before}\nkernel void k({arguments}) {{ int i = get_global_id(0);\n{body}\n}}"
    return Kernel(Source(text, "k.cl"))


def traits(*parts, **named):
    return Traits().extract(kernel(*parts, **named)).features


@pytest.mark.parametrize(
    ("body", "pattern"),
    [
        ("y[n] = 1;", "shared"),
        ("y[get_global_id(1)] = 1;", "shared"),
        ("y[i - get_local_id(0)] = 1;", "shared"),
        ("y[get_global_id(1) * n + i] = 1;", "coalesced"),
        ("y[n - i] = 1;", "coalesced"),
        ("y[mad24(n, n, i)] = 1;", "coalesced"),
        ("for (int j = i; j < n; j += get_global_size(0)) y[j] = 1;", "coalesced"),
        ("vstore4((float4)1, i, y);", "coalesced"),
        ("((global float (*)[64])y)[3][i] = 1;", "coalesced"),
        ("((global float (*)[64])y)[i][3] = 1;", "strided"),
        ("y[i << 2] = 1;", "strided"),
        ("y[i * n] = 1;", "wide"),
        ("for (int j = i; j < n; j *= 2) y[j] = 1;", "wide"),
        ("y[i * i] = 1;", "irregular"),
        ("y[(int)sin((float)i)] = 1;", "irregular"),
    ],
)
def test_an_access_has_the_pattern_of_its_address(body, pattern):
    found = traits(body)
    assert {name: found[name] for name in PATTERNS if found[name]} == {pattern: 1}


def test_an_index_from_memory_is_irregular_unless_neighbours_load_the_same_one():
    assert traits("y[x[i]] = 1;")["irregular"] == 1
    assert traits("y[x[n]] = 1;")["shared"] == 2


def expressions():
    """Sums and constant multiples, written alike in C and in Python."""
    leaves = st.sampled_from(["i", "n", "3"])
    return st.recursive(
        leaves,
        lambda inner: (
            st.builds("({} {} {})".format, inner, st.sampled_from("+-"), inner)
            | st.builds("({} * {})".format, inner, st.integers(-3, 5))
            | st.builds("({} << {})".format, inner, st.integers(0, 3))
        ),
        max_leaves=6,
    )


@given(expressions())
def test_a_stride_is_the_step_between_the_addresses_of_two_neighbours(expression):
    function = load_ir(kernel(f"y[{expression}] = 1;"), promote=True).entry
    (store,) = (each for each in function.instructions if each.opcode == "store")
    step = eval(expression, {"i": 8, "n": 5}) - eval(expression, {"i": 7, "n": 5})
    assert Strides(function, [0, 0, 0]).of(store.operands[1]) == 4 * step


def test_a_helper_counts_as_often_as_it_runs_with_the_strides_of_its_arguments():
    helper = "void put(global float* y, int at) { for (int j = 0; j < 4; j++) y[at + j] = 1; }"
    found = traits("for (int j = 0; j < 10; j++) put(y, i);", helper)
    assert (found["bytes"], found["depth"], found["coalesced"]) == (10 * 4 * 4, 2, 1)
    assert traits("y[own()] = 1;", "int own() { return get_local_id(0); }")["shared"] == 0


def test_loops_and_branches_are_told_apart_by_what_decides_them():
    found = traits(
        "for (int j = 0; j < 100; j++) y[j] = 0;"
        "for (int j = 0; j < n; j++) y[j] = 1;"
        "for (int j = 0; j < i; j++) y[j] = 2;"
    )
    loops = [found[name] for name in ("loops", "unknown_loops", "divergent_loops", "longest_loop")]
    assert loops == [3, 2, 1, 100]
    assert found["bytes"] == 4 * (100 + 32 + 32)
    assert traits("if (i < n) y[i] = 0;")["divergent_branch"] == 1
    assert traits("if (n < 5) y[i] = 0;")["divergent_branch"] == 0


def test_types_spaces_and_hints_are_seen():
    found = traits(
        "for (int j = 0; j < 8; j++) t[j] = c[j];"
        "for (int j = 0; j < 8; j++) barrier(CLK_LOCAL_MEM_FENCE);"
        "v[i] = sqrt(v[i]);",
        "__attribute__((reqd_work_group_size(16, 4, 1)))",
        "global double4* restrict v, local int* t, constant int* c",
    )
    expected = {
        **dict.fromkeys(["local_access", "constant_access", "barrier"], 1),
        **{"restricted_buffers": 1, "required_group_size": 64, "maths": 4},
        **{"widest_vector": 4, "double": 4, "bytes": 64, "buffers": 2, "local_buffers": 1},
    }
    assert {name: found[name] for name in expected} == expected


def test_names_and_layout_change_nothing():
    one = traits("y[i] = twice(x[i]);", "int twice(int a) { return 2 * a; }")
    assert one == traits("y[i]=\n  barrier2(x[i]); // !", "int barrier2(int b){return 2*b;}")


def test_recursion_and_huge_nests_give_finite_figures():
    nest = "for (long j = 0; j < 1L << 60; j++) " * 40
    found = traits(f"{nest} y[i] = f(i);", "int f(int a) { return a ? f(a - 1) : 0; }")
    assert all(0 <= figure <= 1e18 for figure in found.values())
    assert found["depth"] == 40


def test_an_overload_of_a_product_with_other_arguments_is_no_product():
    found = traits("y[mul24(i)] = 1;", "int __attribute__((overloadable)) mul24(int);")
    assert found["irregular"] == 1


def test_a_switch_of_many_cases_takes_linear_work(monkeypatch):
    cases = "".join(f"case {case}: a = x[i + {case}]; break;" for case in range(200))
    source = kernel(f"int a = 0; switch (n) {{ {cases} }} y[a] = 1;")
    function, looks, known = load_ir(source, promote=True).entry, [], Strides._known
    monkeypatch.setattr(Strides, "_known", lambda *given: looks.append(1) or known(*given))
    Strides(function, [0, 0, 0])
    assert len(looks) < 5 * sum(len(each.operands) for each in function.instructions)
