"""What an optimised kernel executes: its instructions, registers, requests and traffic."""

import numpy as np
import pytest

from zoo.analysis.work.account import accounts
from zoo.analysis.work.machine.footprints import footprints, lattice
from zoo.analysis.work.machine.requests import WarpRequests
from zoo.costmodel.fitted import Fitted, counts_of
from zoo.costmodel.occupancy import occupancy
from zoo.devices.catalogue import find_profile
from zoo.kernel import Kernel, Launch, Source

ITEMS = 2**20
DEVICES = [find_profile(name) for name in ("tesla_v100", "amd_mi100", "amd_ryzen_7_3700x")]


def account(body, group=256, lines=False, attributes="", **launch):
    head = f"kernel {attributes} void k(global const float *x, global float *y, int n)"
    source = Source(f"{head} {{ int g = get_global_id(0), t = get_local_id(0);\n{body}\n}}")
    launch = Launch((ITEMS,), (group,), {"n": 100}, **launch)
    return accounts(Kernel(source), [launch], lines)[0]


def per_item(body, name, **options):
    return account(body, **options).features[name] / ITEMS


@pytest.mark.parametrize("seed", range(8))
def test_a_loop_and_its_hand_unrolled_twin_get_the_same_estimate(seed):
    random = np.random.default_rng(seed)
    steps = [
        "a[{i}] = a[{i}] * b + x[g * {s} + {i}];",
        "a[{i}] += x[g + {i} * n] * {s};",
        "b = b * b + a[{i}];",
        "b += tile[(t + {i} * {s}) & 255];",
        "a[{i}] = native_sin(a[{i}] + b);",
        "y[g * 16 + {i}] = a[{i}] / b;",
    ]
    body = " ".join(random.choice(steps, 3)).replace("{s}", str(random.choice([1, 2, 8])))
    trips, is_nested = random.integers(2, 13), random.random() < 0.5

    def kernel(repeated):
        work = (
            f"for (int r = 0; r < n; r++) {{\n{repeated(body)}\n}}" if is_nested else repeated(body)
        )
        return f"""local float tile[256]; tile[t] = x[g]; barrier(CLK_LOCAL_MEM_FENCE);
            float a[{trips}], b = x[g];
            {repeated("a[{i}] = b + {i};")}
            {work}
            {repeated("b += a[{i}];")}
            y[g] = b;"""

    rolled = kernel(lambda step: f"for (int i = 0; i < {trips}; i++) {{ {step.format(i='i')} }}")
    unrolled = kernel(lambda step: " ".join(step.format(i=i) for i in range(trips)))
    work = counts_of([account(text).features for text in (rolled, unrolled)])
    for device in DEVICES:
        loop, twin = Fitted().estimate(work, device).seconds
        assert loop == pytest.approx(twin, rel=0.03), device.name


def test_a_loop_whose_result_is_never_stored_costs_nothing():
    dead = account("float v = x[g]; for (int s = 0; s < n * 200; s++) v = v * v + 1; y[g] = x[g];")
    assert dead.features["flops"] == dead.features["lane_floats"] == 0
    assert Fitted().estimate(counts_of([dead.features]), DEVICES[0]).seconds[0] < 1e-4


def test_what_repeats_is_executed_once_though_the_source_asks_for_it_again():
    counts = account("float s = 0; for (int i = 0; i < n; i++) s += sqrt(x[g]); y[g] = s;").features
    assert counts["bytes_read"] / ITEMS == 400
    assert (counts["roots"] / ITEMS, counts["warp_requests"] / ITEMS * 32) == (1, 2)


def test_stated_trips_hold_for_a_loop_that_would_be_unrolled():
    body = "float v = x[g];\nfor (int i = 0; i < 4; i++) v = v * v + 1;\ny[g] = v;"
    assert per_item(body, "lane_floats") == 4
    assert per_item(body, "lane_floats", trips={3: 50}) == 50


def test_a_nest_whose_unrolling_would_explode_is_counted_without_it():
    loops = "".join(f"#pragma unroll\nfor (int {i} = 0; {i} < 64; {i}++)\n" for i in "abcd")
    body = f"float v = x[g];\n{loops} v = v * v + 1;\ny[g] = v;"
    counts = account(body).features
    assert counts["lane_floats"] / ITEMS == 64**4
    assert counts["code_slots"] < 10_000


def test_optimised_instructions_keep_their_lines():
    body = "float v = x[g];\nfor (int i = 0; i < 8; i++)\nv = native_sin(v);\ny[g] = v;"
    lines = {place.line: own for place, own in account(body, lines=True).lines.items()}
    assert lines[4]["lane_special"] == 8 * ITEMS
    assert lines[2]["warp_sectors"] == lines[5]["warp_written_sectors"] == ITEMS / 8


def accumulators(count, **options):
    body = f"""float a[{count}] = {{0}};
        for (int r = 0; r < n; r++)
            for (int i = 0; i < {count}; i++) a[i] = a[i] * x[r] + i;
        for (int i = 0; i < {count}; i++) y[g + i * n] = a[i];"""
    return occupancy(counts_of([account(body, **options).features]), DEVICES[0])


def test_live_values_limit_the_occupancy_and_then_spill():
    few, many = accumulators(4), accumulators(96)
    assert few.wanted < 32 and few.warps == 64
    assert 96 < many.wanted <= 128 and many.warps == 16
    required = "__attribute__((reqd_work_group_size(1024, 1, 1)))"
    assert accumulators(96, group=1024, attributes=required).registers == 64


@pytest.mark.parametrize(
    ("size", "address", "passes", "conflicts"),
    [
        (4, lambda lane: 4 * lane, 1, 0),
        (4, lambda lane: 0 * lane, 1, 0),
        (4, lambda lane: 8 * lane, 2, 1),
        (4, lambda lane: 128 * lane, 32, 31),
        (4, lambda lane: 132 * lane, 1, 0),
        (1, lambda lane: lane, 1, 0),
        (8, lambda lane: 8 * lane, 2, 0),
        (16, lambda lane: 16 * lane, 4, 0),
        (16, lambda lane: 0 * lane, 2, 0),
        (16, lambda lane: 32 * lane, 8, 4),
    ],
)
def test_bank_conflicts_are_those_of_the_programming_guide(size, address, passes, conflicts):
    addresses = address(np.arange(32.0))[None, None]
    found = WarpRequests(addresses, np.ones_like(addresses, bool)).passes(size)
    assert (found.total[0], found.conflicts[0]) == (passes, conflicts)


@pytest.mark.parametrize(
    ("stride", "sectors", "moved"), [(1, 4, 4), (2, 8, 8), (8, 32, 32), (64, 32, 32)]
)
def test_a_strided_read_moves_whole_sectors(stride, sectors, moved):
    counts = account(f"y[g] = x[g * {stride}];").features
    assert counts["warp_sectors"] / ITEMS * 32 == sectors
    assert counts["touched_read_32"] / ITEMS == pytest.approx(moved)
    assert counts["distinct_read"] / ITEMS == pytest.approx(4)


def test_a_warp_combines_its_integer_updates_of_one_word():
    assert per_item("atomic_add((global int *)y, t);", "atomic_sectors") == 1 / 32
    assert per_item("atomic_xchg((global int *)y, t);", "atomic_sectors") == 1
    assert per_item("atomic_add((global int *)y + g, t);", "atomic_sectors") == 1 / 8


def test_updates_elsewhere_in_a_buffer_do_not_add_to_the_contention_for_one_word():
    body = "atomic_inc((global int *)y); atomic_inc((global int *)y + 1024 + g);"
    # Every work-item updates the first word, and 16 share each of the other cache lines.
    assert account(body).features["contended_atomics"] == pytest.approx(ITEMS + 16)


@pytest.mark.parametrize("seed", range(20))
def test_the_footprint_of_a_tile_is_that_of_all_its_addresses(seed):
    random = np.random.default_rng(seed)
    pitch = 32 * random.integers(64, 200)
    strides = np.array([4, pitch, 4 * random.choice([1, 8]), pitch * random.choice([1, 2, 50])])
    counts = np.array([8 * random.integers(1, 5), *random.integers(2, 9, 3)])
    addresses = np.tensordot(strides, np.indices(counts), 1).ravel()
    granules = np.array([1.0, 32.0])
    reach = np.array([[np.ptp(addresses) + 4.0]])
    found = footprints(np.array([4.0]), strides[:, None], counts[:, None, None], reach, granules)
    assert found.ravel().tolist() == [4 * len(set(addresses)), 32 * len(set(addresses // 32))]
    tile = lattice(np.tensordot(strides[:2], np.indices(counts[:2]), 1).reshape(1, -1) * 1.0)
    assert (tile.strides[:2, 0].tolist(), tile.counts[:2, 0].tolist()) == (
        [4, pitch],
        [*counts[:2]],
    )


def test_a_row_at_a_random_place_is_still_read_in_whole_lines():
    row = "global const float *row = x + (long)as_int(y[g]) * 64;"
    counts = account(
        f"{row} float s = 0; for (int i = 0; i < n; i++) s += row[i]; y[g] = s;"
    ).features
    assert counts["stream_8m"] + counts["scatter_8m"] < counts["bytes_read"] * 1.5


def test_a_hoisted_load_keeps_the_line_that_uses_it():
    body = """local float tile[256]; tile[t] = x[g]; barrier(CLK_LOCAL_MEM_FENCE); float s[2] = {0};
        for (int k = 0; k < n; k++) for (int j = 0; j < 2; j++)
            s[j] += tile[k] * (j + 2);
        y[g] = s[0] * s[1];"""
    lines = account(body, lines=True).lines
    passes = {place.line: counts["lane_local"] for place, counts in lines.items()}
    assert passes[4] > 0.9 * sum(passes.values())
