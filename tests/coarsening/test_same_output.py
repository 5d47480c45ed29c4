"""Coarsened kernels run on PoCL beside their originals. benchmarks/coarsening_check.py runs all
the starter kernels, and COARSENING_SEEDS=200 runs that many generated ones here."""

import os
import random
from dataclasses import replace

import pytest
from random_kernels import CELLS, random_kernel

from zoo.coarsening import coarsen, coarsen_launch
from zoo.datamodules.starter import MANIFEST
from zoo.formats.arguments import declare
from zoo.formats.case import Case
from zoo.formats.manifest import read_manifest
from zoo.kernel import Kernel, Source
from zoo.measure.devices import BOTH_POCL_DEVICES, choose, discover
from zoo.measure.driver import Driver, KernelFailure
from zoo.measure.factors import coarsened
from zoo.measure.plan import Protocol

SEEDS = range(int(os.environ.get("COARSENING_SEEDS", "4")))

CONSTRUCTS = """\
#define SIDE 8
typedef struct { uint low, high; } Range;
uint lane(void) { return get_local_id(0) + SIDE * get_local_id(1); }
uint total(local uint *tile, uint mine) {
    tile[lane()] = mine;
    for (uint step = SIDE; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane() < step) tile[lane()] += tile[lane() + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return tile[0];
}
uint search(global const uint *in, uint wanted) {
    uint at = 0;
again:
    if (in[at] % 7 == wanted % 7) return at;
    if (++at < 9) goto again;
    return get_global_size(0);
}
__attribute__((reqd_work_group_size(SIDE, 2, 1)))
kernel void constructs(global const uint *in, global uint *out, uint k) {
    local uint tile[2 * SIDE], copied[2 * SIDE], count;
    uint id = 0;
    for (int d = 1; d >= 0; d--) id = id * get_global_size(d) + get_global_id(d);
    event_t arrival = async_work_group_copy(copied, in + k, 2 * SIDE, 0);
    if (lane() == 0) count = 0;
    wait_group_events(1, &arrival);
    Range range = {total(tile, id), search(in, id)};
    atomic_add(&count, id);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id % 5 == 4) return;
    vstore4((uint4)(range.low, range.high, count, copied[lane()]), id, out);
}
"""


@pytest.fixture(scope="module")
def compare():
    """Raises unless each coarsening of a case gives its output."""
    with Driver() as driver:
        driver.environment |= BOTH_POCL_DEVICES
        device = choose(["serial"], discover(driver))["serial"]

        def run(case, *settings, launch=coarsen_launch):
            variants = {"1": (device, case)}
            for how in settings:
                variant = coarsened(case, coarsen(case.kernel, *how), launch(case.launch, *how))
                variants[str(how)] = (device, variant)
            assert len(driver.time_variants(variants, Protocol(1, 1))) == 1 + len(settings)

        yield run


def case_of(text, name, local):
    grid = (2 * local[0], 2 * local[1])
    declarations = {
        "in": "in uint[64]",
        "out": f"out uint[{CELLS * grid[0] * grid[1]}]",
        "k": "uint = 3",
    }
    arguments = tuple(declare(*each, {}) for each in declarations.items())
    return Case(Kernel(Source(text), name), "", "", "", "", {}, grid, local, arguments, 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_kernel_gives_the_same_output(compare, seed):
    settings = [(2, 0, 1), (2, 0, 2), (3, 0, 1), (4, 0, 1), (3, 0, 4), (2, 1, 1), (2, 1, 2)]
    case = case_of(random_kernel(seed), "generated", (12, 4))
    compare(case, random.Random(seed).choice(settings))


def test_helpers_with_barriers_goto_copies_atomics_and_a_required_size_are_handled(compare):
    compare(case_of(CONSTRUCTS, "constructs", (8, 2)), (2, 0, 2))


def test_starter_kernels_give_the_same_output(compare):
    cases = {case.kernel.name: case for case in reversed(read_manifest(MANIFEST))}
    compare(cases["matmul_tiled"], (2, 1, 2))
    compare(cases["gravity"], (4, 0, 1))

    def halved(launch, *how):
        return replace(coarsen_launch(launch, *how), global_size=(4,))

    assert cases["gravity"].global_size > (16,)
    with pytest.raises(KernelFailure, match="disagree"):
        compare(cases["gravity"], (4, 0, 1), launch=halved)
