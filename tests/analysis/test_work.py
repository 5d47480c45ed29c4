"""`work` against counts made by hand. benchmarks/work_counts.py holds it to a simulator's."""

import pytest

from zoo.analysis.work.account import accounts
from zoo.errors import UserError
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Launch, Source
from zoo.representations.work import Work

ADD = "y[g] += 1.0f;"
HELPERS = (
    "float total(global const float *x, int count) "
    "{ float s = 0; for (int k = 0; k < count; k++) s += x[k]; return s; } "
    "float both(global const float *x, int count) { return total(x, count) * total(x, 2 * count); }"
)
PLAIN = Launch((256,), (64,), {"n": 100})


def kernel(body):
    """`body` starts on line 2."""
    head = (
        "kernel void k(global const float *x, global float *y, global int *z, int n) "
        "{ int g = get_global_id(0), l = get_local_id(0);"
    )
    return Kernel(Source(f"{HELPERS} {head}\n{body}\n}}"))


def account(body, launch=PLAIN, **changes):
    return accounts(kernel(body), [Launch(**vars(launch) | changes)], lines=True)[0]


def counts(found):
    return tuple(found.features[name] for name in ("flops", "bytes_read", "bytes_written"))


@pytest.mark.parametrize(
    ("control", "runs"),
    [
        ("", 256),
        ("if (g < n)", 100),
        ("if (g >= n) return;", 100),
        ("if (g > 0 && g < n - 1)", 98),
        ("if (g < 10 || g >= 250)", 16),
        ("if (l == 0)", 4),
        ("if (g % 4 == 0)", 64),
        ("if ((uint)(g - 10) < n)", 100),
        ("switch (l) case 1: case 5:", 8),
        ("for (int i = 0; i < n; i++)", 256 * 100),
        ("for (int i = n; i >= 0; i -= 3)", 256 * 34),
        ("for (int i = 0; i != n; i += 4)", 256 * 25),
        ("for (int i = 0; i < g; i++)", 255 * 256 // 2),
        ("for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++)", 256 * 5050),
        ("for (int i = g; i < 10 * n; i += get_global_size(0))", 1000),
        ("for (int i = l; i < n; i += get_local_size(0))", 4 * 100),
        ("for (int s = get_local_size(0) / 2; s > 0; s >>= 1) if (l < s)", 4 * 63),
        ("for (int s = n; s > 0; s /= 2)", 256 * 7),
        ("for (int s = 1; s < 64; s *= 2) if (l % (2 * s) == 0)", 4 * 63),
        ("for (int s = 1; s < 64; s <<= 1) if (l >= s)", 4 * (6 * 64 - 63)),
        ("for (int i = 0; i < n; i++) if (i == 7) break; else", 256 * 7),
        ("int i = n; while (i--)", 256 * 100),
        ("uint i = n; while (i-- > 0)", 256 * 100),
        ("for (global float *p = y; p < y + n; p += 2)", 256 * 50),
        ("int i = 0; while (i < n) i += 8; for (int j = 0; j < i; j++)", 256 * 104),
    ],
)
def test_guards_and_loops_run_as_often_as_counted_by_hand(control, runs):
    found = account(f"{control} {ADD}")
    assert counts(found) == (runs, 4 * runs, 4 * runs)
    assert not found.assumptions


@pytest.mark.parametrize(
    ("body", "each"),
    [
        ("y[g] = x[g] * 2.0f + y[g];", (2, 8, 4)),
        ("y[g] = -fabs(x[g]) / sqrt(x[g]);", (1, 8, 4)),
        ("y[g] = rsqrt(x[g]) + exp(x[g]);", (1, 8, 4)),
        ("z[g] = z[g] * n + 1;", (0, 4, 4)),
        ("atomic_inc(z);", (0, 4, 4)),
        ("int i = 0; do y[g] += 1.0f; while (++i < n - 200);", (1, 4, 4)),
        ("y[g] = both(x, n);", (301, 1200, 4)),
        ("((global float4 *)y)[g] += 2.0f * vload4(g, x);", (8, 32, 16)),
        ("float3 v = vload3(g, x); y[g] = dot(v, v);", (5, 12, 4)),
        ("local float t[64]; float p[4]; t[l] = p[l % 4] = x[g]; y[g] = t[0] + p[0];", (1, 4, 4)),
    ],
)
def test_operations_helpers_and_vectors_count_for_each_lane(body, each):
    assert counts(account(body)) == tuple(256 * amount for amount in each)


def test_a_guard_in_two_dimensions_counts_its_triangle():
    body = f"int h = get_global_id(1); if (g < n && h < n && g <= h) {ADD}"
    assert counts(account(body, Launch((128, 128), (16, 16), {"n": 100})))[0] == 5050


def test_a_launch_of_two_to_the_fortieth_is_counted():
    items = 2**40
    guarded = account(f"if (l < n) {ADD}", Launch((items,), (256,), {"n": 100}))
    assert (guarded.features["items"], counts(guarded)[0]) == (items, items // 256 * 100)
    body = f"for (ulong i = 0; i < get_global_id(0); i++) {ADD}"
    triangle = account(body, Launch((items,), None, {"n": 1}))
    assert counts(triangle)[0] == pytest.approx(items**2 / 2, 0.01)


def test_a_bound_on_data_is_assumed_with_its_line_until_trips_states_it():
    body = f"y[g] = 0;\nfor (int i = z[g]; i < z[g + 1]; i++)\n{ADD}"
    assumed, stated = account(body), account(body, trips={3: 7})
    (text,) = assumed.assumptions
    assert "line 3 depends on data" in text and "16 times" in text and "--trips 3=N" in text
    assert counts(assumed)[0] == 256 * 16
    assert (counts(stated)[0], stated.assumptions) == (256 * 7, ())


@pytest.mark.parametrize(
    "loop",
    [
        f"for (int i = 0; i < n; i++) {ADD}",
        f"for (int i = 0; i < n && z[i]; i++) {ADD}",
        f"do {ADD} while (z[g]++);",
    ],
)
def test_trips_is_how_often_the_body_runs(loop):
    assert counts(account(loop, trips={2: 7}))[0] == 256 * 7


def test_a_branch_on_data_counts_half_and_names_its_line():
    found = account(f"\nif (z[g] > 5)\n{ADD}")
    assert counts(found) == (128, 4 * 256 + 4 * 128, 4 * 128)
    assert "line 3" in found.assumptions[0] and "half" in found.assumptions[0]


def test_a_missing_argument_is_named_only_if_it_matters():
    assert "--arg n=VALUE" in account(f"for (int i = 0; i < n; i++) {ADD}", args={}).assumptions[0]
    guarded = account(f"if (g < n) {ADD}", args={})
    assert counts(guarded)[0] == 256 and "--arg n=VALUE" in guarded.assumptions[0]
    assert not account("y[g] = n;", args={}).assumptions


def test_each_line_has_its_own_part():
    found = account(f"{ADD}\nfor (int i = 0; i < n; i++)\n{ADD}")
    flops = {place.line: own["flops"] for place, own in found.lines.items() if own["flops"]}
    assert flops == {2: 256, 4: 25600}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"args": {"m": 1}}, "Unknown argument 'm'"),
        ({"args": {"n": 2**31}}, "does not fit"),
        ({"args": {"n": 0.5}}, "does not fit"),
        ({"args": {"x": 1}}, "takes no number"),
        ({"local_size": (48,)}, "no multiple"),
        ({"global_size": (0,)}, "from 1 up"),
        ({"trips": {9: 1}}, "Loops start on line 2"),
    ],
)
def test_a_launch_that_does_not_fit_is_refused(changes, cause):
    refusal = account(f"for (int i = 0; i < n; i++) {ADD}", **changes)
    assert isinstance(refusal, UserError) and cause in str(refusal)


def test_the_representation_gives_each_launch_its_own_counts_also_from_the_cache():
    looping = kernel(f"for (int i = 0; i < n; i++) {ADD}")
    pairs = [(looping, Launch((8,), None, {"n": n})) for n in (3, 5)]
    for _ in range(2):
        assert [each.features["flops"] for each in Work().evaluate(pairs)] == [24, 40]


@pytest.fixture
def including(tmp_path):
    """A loop on line 2 of a header, and one on line `line` of the kernel's own file."""

    def make(line):
        (tmp_path / "walk.h").write_text(
            "void walk(global float *y, global int *z) {\nwhile (*z++) y[0] += 1.0f;\n}\n"
        )
        (tmp_path / "k.cl").write_text(
            '#include "walk.h"' + "\n" * (line - 1) + "kernel void k(global float *y, "
            "global int *z) { walk(y, z); while (*z++) y[1] = 1.0f; }\n"
        )
        return Kernel(read_source(tmp_path / "k.cl", ()))

    return make


def test_trips_reaches_a_loop_in_a_header(including):
    assumed, stated = accounts(including(5), [Launch((1,)), Launch((1,), trips={2: 7})])
    assert "line 2 of" in assumed.assumptions[0] and "walk.h" in assumed.assumptions[0]
    assert "--trips 2=N" in assumed.assumptions[0]
    assert counts(stated)[0] == 7


def test_a_line_of_the_kernels_own_file_does_not_also_name_a_headers(including):
    (stated,) = accounts(including(2), [Launch((1,), trips={2: 7})])
    assert counts(stated)[::2] == (16, 4 * (16 + 7))
    (text,) = stated.assumptions
    assert "walk.h" in text and "--trips" not in text
