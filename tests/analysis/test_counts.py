"""Counts of tricky kernels, against figures worked out by hand or by trying every work-item."""

import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.kernel import SymbolicKernel
from zoo.analysis.work import launches
from zoo.analysis.work.account import accounts
from zoo.analysis.work.unknowns import GuessedLoop, Unknowns
from zoo.errors import UserError
from zoo.frontend.ir import load_ir, load_optimised
from zoo.frontend.optimiser import Unrolling
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Launch, Source

CASES = Path(__file__).parent / "counts"
HEAD = (
    "kernel void k(global int *count, global const int *z, int n) {"
    "int g = get_global_id(0), h = get_global_id(1), l = get_local_id(0);\n"
)
COUNT = "atomic_inc(count);"


def case(name, items, **args):
    return accounts(Kernel(read_source(CASES / f"{name}.cl", ())), [Launch((items,), None, args)])[
        0
    ]


def account(body, launch):
    """`body` starts on line 2."""
    return accounts(Kernel(Source(f"{HEAD}{body}\n}}")), [launch])[0]


def forms(body):
    kernel = Kernel(Source(f"{HEAD}{body}\n}}"))
    written = load_ir(kernel, promote=True, lines=True, inline=True)
    programs = written, load_optimised(kernel, Unrolling())
    return [SymbolicKernel(program) for program in programs]


@np.errstate(all="ignore")
def counted(symbolic, launch, warp=32):
    """The fields of `ExecutionCount` for the kernel's atomic operations."""
    counter = ExecutionCounter(launches.inputs_of(symbolic.program, [launch]), warp)
    blocks = [r.instruction.block for r in symbolic.references if r.access.atomic]
    return sum(np.array(counter.count(symbolic.paths[block]))[:, 0] for block in blocks)


@pytest.mark.parametrize(
    ("name", "items", "args", "flops"),
    [
        ("band", 1024, {"n": 1024}, 5114),
        ("narrowed-id", 2**16, {}, 8192),
        ("no-limit", 2**20, {"n": 1000, "limit": 0}, 1_048_576_000),
        ("random-branch", 1024, {"n": 100}, 50_989),
        ("row-leaders", 2**22, {"n": 2048}, 4_194_304),
        ("saturated-bound", 1024, {"asked": 5000}, 261_120),
        ("struct-bound", 1024, {"plan.steps": 500}, 512_000),
        ("top-bit-mask", 1024, {}, 32_768),
        ("unsigned-countdown", 1, {"left": 524_000}, 65_500),
    ],
)
def test_each_case_has_the_flops_that_its_file_states(name, items, args, flops):
    result = case(name, items, **args)
    assert (result.features["flops"], result.assumptions) == (flops, ())


def test_a_call_to_a_function_without_a_body_is_refused_by_name():
    refusal = case("undefined-helper", 2**20)
    assert isinstance(refusal, UserError) and "relax is called on line 5" in str(refusal)


def test_twelve_triangular_loops_take_little_memory_and_are_stated_as_sampled():
    tracemalloc.start()
    result = case("deep-triangle", 1024, n=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6
    assert "counted from samples" in result.assumptions[0] and "lines" in result.assumptions[0]


@pytest.mark.parametrize(
    ("control", "runs"),
    [
        ("if (g % n == 7)", 2**28 // 1000 + 1),
        ("if ((g & 4095) == 4095)", 2**16),
        ("if (g / n % 5000 == 3 && g % 8 == 1)", 54 * 125),
        ("if (g == 123456789 || g == 5)", 2),
        ("if ((uint)(g - 9999999) < 3)", 3),
        ("if ((g & (g - 1)) == 0)", 29),
        ("if ((long)g * g == (long)n * n)", 1),
        ("if (g == 77777777 && l == 113)", 1),
        ("if (get_group_id(0) * 256 + l == 77777777)", 1),
        ("for (int i = g; i < n; i += get_global_size(0))", 1000),
        ("for (uint i = g; i < 1000000000; i += get_global_size(0))", 10**9),
        ("for (int i = 0; i < n; i++) if (i == g - 5000000)", 1000),
    ],
)
def test_conditions_that_few_of_many_work_items_pass_are_counted_exactly(control, runs):
    for symbolic in forms(f"{control} {COUNT}"):
        assert counted(symbolic, Launch((2**28,), (256,), {"n": 1000}))[0] == runs


@pytest.mark.parametrize("value", ["g", "g % 700"])
def test_a_chain_of_early_returns_leaves_out_exactly_its_work_items(value):
    skipped = {7 * step + 3 for step in range(90)} | set(range(64, 96))
    returns = "".join(f"if ({value} == {k}) return; count[{k}] = g;" for k in skipped)
    running = [g for g in range(1024) if (g % 700 if "%" in value else g) not in skipped]
    for symbolic in forms(f"{returns} {COUNT}"):
        total, lanes, *_ = counted(symbolic, Launch((1024,), (256,)))
        assert (total, lanes) == pytest.approx((len(running), 32 * len({g // 32 for g in running})))
        repeats = 1024 if "%" in value else 1
        total, *_ = counted(symbolic, Launch((700 * 1024,), (256,)))
        assert total == 700 * 1024 - len(skipped) * repeats


def test_many_different_conditions_take_little_more_memory_than_a_few():
    def peak(conditions):
        returns = "".join(f"if (g % {50 + k} == 1) return;" for k in range(conditions))
        symbolic = forms(f"{returns} {COUNT}")[0]
        tracemalloc.start()
        counted(symbolic, Launch((2**20,), (256,)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(32) < 2 * peak(8)


def test_a_rare_condition_that_only_samples_can_find_is_stated():
    body = f"uint x = g * 2654435761u;\nif ((x ^ x >> 15) % 100003 == 0)\n{COUNT}"
    (sentence,) = account(body, Launch((2**28,), (256,), {"n": 1})).assumptions
    assert "line 4 is counted from samples" in sentence


def test_an_id_wraps_where_its_type_cannot_hold_it():
    for symbolic in forms(f"if (g < n) {COUNT}"):
        assert counted(symbolic, Launch((2**32,), (256,), {"n": 10}))[0] == 2**31 + 10


@pytest.mark.parametrize(
    ("bound", "trips"),
    [
        ("(int)(n * 0.7f)", 700),
        ("(int)ceil(log2((float)n))", 10),
        ("convert_int_rtp(n / 3.0f)", 334),
        ("mad24(n, 2, -1990)", 10),
        ("upsample((uchar)1, (uchar)n)", 256 + 232),
        ("clamp(n, 3, 50)", 50),
        ("mad_sat((uchar)n, (uchar)2, (uchar)0)", 255),
        ("select((int2)(1, 2), (int2)(3, 4), (int2)(n, -n)).y", 4),
        ("5 * any((int2)(n, -n)) + 9 * all((int2)(n, -n))", 5),
        ("mul_hi(ULONG_MAX - n, (ulong)n)", 999),
    ],
)
def test_built_ins_of_known_values_are_known(bound, trips):
    for symbolic in forms(f"for (int i = 0; i < {bound}; i++) {COUNT}"):
        assert counted(symbolic, Launch((1,), (1,), {"n": 1000}))[0] == trips


DIVERGING = {
    "": lambda g, h, x: {0},
    "if (g & 1)": lambda g, h, x: range(g & 1),
    "if (g / 64 & 1)": lambda g, h, x: range(g // 64 & 1),
    "if (l == 0)": lambda g, h, x: range(x == 0),
    "if (h % 4 == 1)": lambda g, h, x: range(h % 4 == 1),
    "if (g > 0 && g < n && h < 3)": lambda g, h, x: range(0 < g < 37 and h < 3),
    "for (int i = 0; i < g % 7 + h; i++)": lambda g, h, x: range(g % 7 + h),
    "for (int s = n; s; s /= 2) if (l < s)": lambda g, h, x: {
        s for s in (37, 18, 9, 4, 2, 1) if x < s
    },
}


@pytest.mark.parametrize("control", DIVERGING)
def test_a_warp_runs_what_any_of_its_work_items_runs(control):
    shapes = [((256, 1), (128, 1)), ((16, 8), (8, 8)), ((2, 64), (1, 32)), ((20, 5), (10, 5))]
    for symbolic, (whole, (width, height)), warp in itertools.product(
        forms(f"{control} {COUNT}"), shapes, (32, 64)
    ):
        runs = {
            (g // width, h // height, (g % width + h % height * width) // warp, iteration)
            for g, h in itertools.product(*map(range, whole))
            for iteration in DIVERGING[control](g, h, g % width)
        }
        lanes = counted(symbolic, Launch(whole, (width, height), {"n": 37}), warp)[1]
        assert lanes == pytest.approx(warp * len(runs), 1e-9), (whole, warp)


@pytest.mark.parametrize(
    ("control", "share"),
    [
        ("if (g & 1)", 1),
        ("if (g / 64 & 1)", 0.5),
        ("if (g % 2048 == 0)", 1 / 64),
        ("if (z[g] > 0)", 1),
        ("if (z[g / 32] > 0)", 0.5),
        ("if (l == 0 && z[g] > 0)", 1 / 16),
        ("for (int i = 0; i < l % 32; i++)", 31),
    ],
)
def test_divergence_is_found_in_a_large_launch(control, share):
    lanes = counted(forms(f"{control} {COUNT}")[1], Launch((2**24,), (256,), {"n": 1}))[1]
    assert lanes == pytest.approx(2**24 * share, 0.02)


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = 0; i < n; i++)",
        "for (int i = z[g]; i < z[g + 1]; i++)",
        "for (int i = 0; z[i] != 5; i++)",
        "for (int i = g + n; i > 0; i = z[i])",
        "for (int j = 0; j < 100; j++)\nfor (int i = 0; i < n; i++)",
    ],
)
@pytest.mark.parametrize("stated", [None, 0, 7])
def test_a_rotated_loop_has_the_same_guessed_or_stated_trips(loop, stated):
    trips = {} if stated is None else {2 + loop.count("\n"): stated}
    each = (16 if stated is None else stated) * (100 if "j" in loop else 1)
    for symbolic in forms(f"{loop} {COUNT}"):
        assert counted(symbolic, Launch((1,), (1,), {}, trips=trips))[0] == each


def test_an_unsigned_index_is_a_polynomial_in_ids_and_iterations():
    body = "for (uint i = 0; i < n; i++) count[(uint)g * n + i - 1u] = z[(l << 2 | h & 0) + 3 * i];"
    for symbolic in forms(body):
        for reference in symbolic.references:
            assert {atom.op for atom in reference.address.operands} <= {
                "buffer",
                "given",
                "variable",
            }
            assert reference.address.variables & terms.IDS


STRUCTS = {
    "k.cl": """typedef struct { short lo, hi; } Span;
        typedef struct { char tag; Span span; uint2 size; int taps[3]; } Plan;
        int length(Plan p) { return p.span.hi - p.span.lo + p.size.y + p.taps[2]; }
        kernel void k(global float *x, Plan plan, int2 more) {
            for (int i = 0; i < length(plan) + more.y; i++) x[i] += 1.0f; }""",
    "k.cu": """struct Span { short lo, hi; };
        struct Base { char tag; Span span; };
        struct Plan : Base { float *x; uint2 size; int taps[3];
            __device__ int length() const { return span.hi - span.lo + size.y + taps[2]; } };
        __global__ void k(Plan plan, int2 more) {
            for (int i = 0; i < plan.length() + more.y; i++) plan.x[i] += 1.0f; }""",
}


@pytest.mark.parametrize("name", STRUCTS)
def test_members_of_structs_and_lanes_of_vectors_are_arguments(name):
    args = {"plan.span.lo": -1, "plan.span.hi": 20, "plan.size.y": 300, "plan.taps[2]": 4000}
    given = [args | {"more.y": 50_000}, args, {"plan": 1}, {"plan.span.lo": 40_000}]
    kernel = Kernel(Source(STRUCTS[name], name, name[2:]))
    whole, partial, *refused = accounts(kernel, [Launch((1,), (1,), one) for one in given])
    assert (whole.features["flops"], whole.assumptions) == (54_321, ())
    assert partial.unknowns.loop_arguments == ("more.y",)
    assert "such as plan.tag" in str(refused[0]) and "short, which 40000" in str(refused[1])


def test_a_member_that_the_kernel_changes_is_not_taken_as_given():
    text = """typedef struct { int left; } Plan;
        kernel void k(global float *x, Plan plan) { while (plan.left--) x[0] += 1.0f; }"""
    (result,) = accounts(Kernel(Source(text)), [Launch((1,), (1,), {"plan.left": 5})])
    assert "line 2 depends on data" in result.assumptions[0]


@pytest.mark.parametrize(
    ("control", "words"),
    [
        ("if (g - get_global_offset(0) < n)", "global offset, on line 2, is taken as 0"),
        ("if (z)", "tested on line 2 are taken as aligned, apart and not null"),
        ("for (float t = 0; t <= 1; t += 0.2f)", "line 2 counts in floating point"),
        ("int i = 0; if (g & 1) goto in; for (; i < n; i++) in:", "line 2 enters a loop's middle"),
        ("if (l < n)", "size matters on line 1, and is taken as 256"),
        ("for (int s = g; s < n; s *= 2)", "line 2 has no known end"),
    ],
)
def test_what_a_launch_does_not_say_is_stated_with_its_line(control, words):
    (sentence,) = account(f"{control} {COUNT}", Launch((1024,), None, {"n": 100})).assumptions
    assert words in sentence


def test_a_loop_that_would_not_end_for_work_items_that_skip_it_is_not_assumed():
    body = f"if (g > 0) for (int s = g; s < n; s *= 2) {COUNT}"
    assert not account(body, Launch((1024,), None, {"n": 100})).assumptions


def test_unknowns_tell_what_each_missing_argument_decides():
    text = """kernel void k(global int *z, local int *t, int n, int pitch, int mode, int steps) {
        int g = get_global_id(1);
        if (g < n && mode == 2) for (int i = 0; i < steps; i++) z[g * pitch] += i;
        while (z[g] > 5) z[g] /= 3;
        if (z[0] > g * g) z[1] = 0; }"""
    (result,) = accounts(Kernel(Source(text)), [Launch((8, 8))])
    loops = (GuessedLoop("kernel.cl", n, n, 16, why) for n, why in ((3, "argument"), (4, "data")))
    assert result.unknowns == Unknowns(
        ("steps",), ("mode",), ("n", "pitch"), ("t",), tuple(loops), dimensions=2
    )


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = 0; i < n; i++)",
        "for (int i = 0; i < n && z[i]; i++)",
        "for (int i = 0; i < n || i < 3; i++)",
        "for (int i = 0; ; i++) if (i >= n) break; else",
        "for (int i = 0; i < select(4, 8, g < n); i++)",
        "int i = 0; while (i < n) i++;\nif (i > 5) for (int j = 0; j < i; j++)",
    ],
)
def test_an_argument_in_a_loops_test_is_needed_only_if_it_runs_for_unstated_trips(loop):
    assert account(f"{loop} {COUNT}", Launch((64,))).unknowns.loop_arguments == ("n",)
    assert not account(f"{loop} {COUNT}", Launch((64,), trips={2: 7})).assumptions
    assert not account(f"if (g >= 64) {{ {loop} {COUNT} }}", Launch((64,))).assumptions


@pytest.mark.parametrize("branch", ["if (i == n - 1)", "if (n > 9)"])
def test_stated_trips_do_not_stand_in_for_an_argument_in_another_branch(branch):
    result = account(f"for (int i = 0; i < n; i++) {branch} {COUNT}", Launch((64,), trips={2: 7}))
    assert result.unknowns == Unknowns(branch_arguments=("n",))


def test_the_command_line_takes_a_member_of_a_struct(cli):
    launch = ("--global", 1024, "--arg", "plan.steps=500")
    assert "512,000" in cli("inspect", CASES / "struct-bound.cl", "-r", "work", *launch).stdout


@pytest.mark.parametrize(
    ("body", "share", "words"),
    [
        ("int i = z[g]; if (i >= 0 && i < n) atomic_inc(count + i);", 1, "indices in bounds"),
        ("int i = z[g]; if (i < 0 || i >= n) return; atomic_inc(count + i);", 1, "in bounds"),
        (f"if (z[g] < n) {COUNT}", 1 / 2, "half of the time"),
        (f"if (z[g] == 0) {COUNT}", 1 / 2, "half of the time"),
        (f"if ((z[g] > 3) == (g & 1)) {COUNT}", 1 / 2, "half of the time"),
        (f"if (z[g] != n) {COUNT}", 15 / 16, "equal one time in 16"),
    ],
)
def test_a_branch_on_data_has_the_chance_that_is_stated(body, share, words):
    launch = Launch((1024,), (64,), {"n": 100})
    assert [counted(symbolic, launch)[0] for symbolic in forms(body)] == [1024 * share] * 2
    (sentence,) = account(body, launch).assumptions
    assert "line 2" in sentence and words in sentence


def test_a_global_id_is_recognised_when_it_is_spelled_through_variables():
    body = "uint b = get_group_id(0), i = b * (uint)get_local_size(0) + l; if (i % 1000 == 0)"
    for symbolic in forms(f"{body} {COUNT}"):
        assert counted(symbolic, Launch((2**24,), (256,)))[0] == 2**24 // 1000 + 1


def test_a_local_buffer_without_a_size_has_one_element_for_each_work_item():
    text = "kernel void k(local float4 *t, global float4 *x) { x[0] = t[get_local_id(0)]; }"
    given = [Launch((256,), (64,), args) for args in ({}, {"t": 4096})]
    guessed, stated = accounts(Kernel(Source(text)), given)
    assert (guessed.features["group_memory"], stated.features["group_memory"]) == (1024, 4096)
    assert "one element for each work-item" in guessed.assumptions[0] and not stated.assumptions


@pytest.mark.parametrize(
    ("loop", "trips"),
    [
        ("local int t[4][9]; for (local int *p = t[1] + 2; p < t[3] + 5; p++)", 21),
        ("for (float t = 0; t < 1; t += 0.3f)", 4),
        ("for (float t = 0; t <= 1; t += 0.25f)", 5),
        ("for (int i = 0, sum = 0; sum < n; sum += ++i)", 14),
    ],
)
def test_pointers_floats_and_sums_can_count_a_loop(loop, trips):
    launch = Launch((1,), (1,), {"n": 100})
    assert [counted(symbolic, launch)[0] for symbolic in forms(f"{loop} {COUNT}")] == [trips] * 2
    assert not account(f"{loop} {COUNT}", launch).assumptions
