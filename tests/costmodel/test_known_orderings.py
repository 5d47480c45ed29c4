"""Kernels whose times are known from hardware manuals, microbenchmarks or common experience.

Each is estimated by the shipped checkpoint, in milliseconds and without the launch's own latency.
"""

from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import zoo
from zoo.analysis.work.account import accounts
from zoo.costmodel.fitted import counts_of
from zoo.devices.catalogue import find_profile
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Launch
from zoo.prediction.selection import cost_model_of, general_cost_model

CASES = Path(__file__).parents[1] / "cases" / "times"
M = 2**20
CPU = "amd_ryzen_7_3700x"


@cache
def shipped():
    return cost_model_of(zoo.load("roofline-devmap-nvidia")).backed_by(general_cost_model())


def estimate(name, whole, group=(256,), device="tesla_v100", flags=(), **args):
    file, _, kernel = name.partition(":")
    source = read_source(CASES / f"{file}.cl", flags)
    launch = Launch(tuple(np.atleast_1d(whole).tolist()), group, args)
    (account,) = accounts(Kernel(source, kernel), [launch])
    return shipped().estimate(counts_of([account.features]), find_profile(device))


def ms(*arguments, **options):
    estimated = estimate(*arguments, **options)
    return float((estimated.seconds * (1 - estimated.shares["launch"]))[0] * 1e3)


def falls(times):
    return all(later < earlier for earlier, later in pairwise(times))


def tiled(file="sgemm", tile=8):
    side = 4096 // tile
    return ms(f"{file}:s5_regs", (side, side), (16, 16), flags=(f"-DT={tile}",), n=4096)


def test_each_step_of_a_matrix_product_is_faster_than_the_last():
    steps = ("s1_uncoalesced", "s2_coalesced", "s3_tiled")
    times = [*(ms(f"sgemm:{step}", (4096, 4096), (32, 32), n=4096) for step in steps), tiled()]
    assert falls(times)
    assert times[1] >= 3 * times[3]
    assert times[3] > 2 * 4096**3 / 14140e6


def test_an_array_of_accumulators_is_as_fast_as_scalars_until_it_spills():
    assert tiled("sgemm_scalars") == pytest.approx(tiled(), rel=0.03)
    assert tiled(tile=16) > 1.2 * tiled()


def test_no_estimate_beats_the_bus_on_whole_sectors():
    assert ms("memory:strided", 16 * M, s=8) >= 0.75
    assert ms("memory:strided", 16 * M, s=1) < 0.2
    assert ms("memory:aos", 16 * M) >= 1.3
    assert ms("memory:soa", 16 * M) < 0.33
    assert ms("memory:gather", 256 * M) >= 13


def test_a_cpu_moves_whole_lines():
    strided, plain = (ms("memory:strided", 16 * M, device=CPU, s=step) for step in (8, 1))
    assert 3.5 < strided / plain < 14
    assert 4 < ms("memory:aos", 16 * M, device=CPU) / ms("memory:soa", 16 * M, device=CPU) < 16


def test_a_pointer_chase_waits_for_memory_in_each_step():
    assert ms("memory:chase", 1, (1,), n=M) * 1e6 / M == pytest.approx(315, rel=0.3)


def test_only_a_branch_inside_a_warp_costs_both_ways():
    lane, warp, group = (ms(f"compute:div_{by}", M, n=4096) for by in ("lane", "warp", "group"))
    assert warp == pytest.approx(group, rel=0.05)
    assert lane == pytest.approx(2 * warp, rel=0.1)


def test_half_a_wavefront_takes_as_long_as_a_whole():
    half, whole = (ms("compute:f32", M, (size,), "amd_mi100", n=4096) for size in (32, 64))
    assert half == pytest.approx(2 * whole, rel=0.15)
    assert ms("compute:f32", M, (32,), n=4096) < 1.15 * ms("compute:f32", M, (64,), n=4096)


def test_each_type_runs_at_its_own_rate():
    def of(kernel, device="tesla_v100"):
        return ms(f"compute:{kernel}", M, device=device, n=4096)

    assert of("f16x2") == pytest.approx(of("f32x2") / 2, rel=0.2)
    assert of("i64") > 2.5 * of("i32")
    assert of("f64") == pytest.approx(2 * of("f32"), rel=0.25)
    for kernel in ("f64", "literal_double"):
        assert of(kernel, "geforce_rtx_2080_ti") > 4 * of(kernel)
    assert of("literal_double") > 2 * of("literal_float")
    assert ms("integer-rate:churn", M, device="rx_5500xt", rounds=4000) >= 8.2


def test_fast_maths_makes_a_sine_native():
    native = ms("compute:sin_native", M, n=4096)
    assert ms("compute:sin_precise", M, n=4096) > 3 * native
    fast = ms("compute:sin_precise", M, flags=("-cl-fast-relaxed-math",), n=4096)
    assert fast == pytest.approx(native, rel=0.05)


def test_a_large_private_array_lies_in_memory():
    small, large = (
        ms("compute:private_dynamic", M, flags=(f"-DR={r}",), n=4096) for r in (16, 4096)
    )
    assert large > 5 * small


def test_each_step_of_a_transpose_is_faster_than_the_last():
    steps = ("t1_naive", "t2_tiled", "t3_padded", "t4_swizzled", "t0_copy")
    times = [ms(f"transpose:{step}", (4096, 1024), (32, 8), n=4096) for step in steps]
    assert falls(times[:3])
    assert times[2:4] == pytest.approx([times[4]] * 2, rel=0.15)


def test_each_step_of_a_reduction_is_faster_than_the_last():
    n = 16 * M
    items = {"r1_modulo": n, "r2_strided": n, "r3_sequential": n, "r4_firstadd": n // 2}
    items |= {"r5_lastwarp": n // 2, "r7_gridstride": 2**18}
    assert falls([ms(f"reduce:{step}", size, n=n) for step, size in items.items()])


def test_groups_and_local_memory_matter_as_they_do_on_a_gpu():
    local, far = (ms(f"memory:hist_{where}", 2**17, n=64 * M) for where in ("local", "global"))
    assert local < far / 2
    wide, tall = (ms("memory:stencil5", (4096, 4096), g, n=4096) for g in ((32, 8), (1, 256)))
    assert wide < tall / 2
    assert falls([ms("memory:copy", 16 * M, (size,)) for size in (1, 8, 32, 256)])
    assert falls(
        [ms("memory:occupancy", 16 * M, flags=(f"-DLOCAL={n}",)) for n in (12000, 6000, 256)]
    )


def test_an_interval_is_narrow_for_a_copy_and_wide_for_atomics_and_spills():
    copy = estimate("memory:copy", 256 * M).widths[0]
    assert np.exp(2 * copy) < 810 / 557
    assert estimate("memory:hist_global", 2**17, n=64 * M).widths[0] > 3 * copy
    spilling = estimate("sgemm:s5_regs", (256, 256), (16, 16), flags=("-DT=16",), n=4096)
    assert spilling.widths[0] > estimate("sgemm:s5_regs", (512, 512), (16, 16), n=4096).widths[0]
