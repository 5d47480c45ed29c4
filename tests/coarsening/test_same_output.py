"""Coarsened kernels run on PoCL beside their originals. benchmarks/coarsening_check.py runs all
the starter kernels, and COARSENING_SEEDS=200 runs that many generated ones here."""

import os
import random
from dataclasses import replace
from pathlib import Path

import pytest
from random_kernels import CELLS, random_conditions, random_flags, random_kernel

from zoo.coarsening import coarsen, coarsen_launch
from zoo.datamodules.starter import MANIFEST
from zoo.errors import UserError
from zoo.formats.arguments import declare
from zoo.formats.case import Case
from zoo.formats.manifest import read_manifest
from zoo.frontend.clang import diagnose
from zoo.frontend.dialect import language_flags
from zoo.frontend.toolchain import PRELUDE, run_clang
from zoo.kernel import Kernel, Source
from zoo.measure.devices import BOTH_POCL_DEVICES, choose, discover
from zoo.measure.driver import KernelFailure, OpenCLWorker
from zoo.measure.factors import coarsened
from zoo.measure.plan import Protocol

SEEDS = range(int(os.environ.get("COARSENING_SEEDS", "4")))
CASES = Path(__file__).with_name("cases")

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

KERNEL = """\
{}
kernel void generated(global const uint *in, global uint *out, uint k) {{
    uint i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    {}
}}
"""
SHADOWS = KERNEL.format(
    "typedef uint T; enum { E = 300 }; struct S { uint x; }; T wide(T x) { return x + 700; }",
    """T outer = k * 1000, counter; uint a = E, b = E; struct S s = {900};
    typedef char T; enum { E = 1 }; struct S { char x; };
    if (i > 1) out[i] = a + s.x + (T)in[i] + E + sizeof(struct S);
    for (counter = 250; counter < 260; counter++) out[i] += i * wide(outer / 3);
    { typedef uchar uint; out[i] += (uint)k + i * (in[k] / 2 + 999); }
    { int E = 7; if (i > 2) out[i] += b + E; }""",
)
MANY_JUMPS = KERNEL.format(
    "uint first(uint x) {"
    + "".join(f"if (x % 29 == {n}) return {n} * get_local_size(0);" for n in range(12))
    + "return 99; }",
    "out[i] = 1; for (uint j = 0; j < k; j++) {"
    + "".join(f"if ((i + j) % 17 == {n}) continue; out[i] += in[{n}];" for n in range(12))
    + "}"
    + "".join(f"if (i == {n}) return; out[i] += first(i + in[{n}]);" for n in range(6))
    + "if (i > 7) { for (uint j = 0; j < 2; j++) if (i + j == 9) return;"
    + "".join(f"if (i * 2 == {n + 20}) return; out[i] *= 3;" for n in range(10))
    + "} out[i] += 5;",
)


@pytest.fixture(scope="module")
def compare():
    """Raises unless each coarsening of a case gives its output."""
    with OpenCLWorker() as driver:
        driver.environment |= BOTH_POCL_DEVICES
        device = choose(["serial"], discover(driver))["serial"]

        def run(case, *settings, launch=coarsen_launch, rewrite=coarsen):
            variants = {"1": (device, case)}
            for how in settings:
                variant = coarsened(case, rewrite(case.kernel, *how), launch(case.launch, *how))
                variants[str(how)] = (device, variant)
            assert len(driver.time_variants(variants, Protocol(1, 1))) == 1 + len(settings)

        yield run


def case_of(text, name, local, path="kernel.cl"):
    grid = (2 * local[0], 2 * local[1])
    declarations = {
        "in": "in uint[64]",
        "out": f"out uint[{CELLS * grid[0] * grid[1]}]",
        "k": "uint = 3",
    }
    arguments = tuple(declare(*each, {}) for each in declarations.items())
    return Case(
        Kernel(Source(text, str(path)), name), "", "", "", "", {}, grid, local, arguments, 0
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_kernel_gives_the_same_output(compare, seed):
    settings = [(2, 0, 1), (2, 0, 2), (3, 0, 1), (4, 0, 1), (3, 0, 4), (2, 1, 1), (2, 1, 2)]
    case = case_of(random_kernel(seed), "generated", (12, 4))
    compare(case, random.Random(seed).choice(settings))


def built_with(kernel, flags):
    return replace(kernel, source=replace(kernel.source, flags=tuple(flags)))


def built_otherwise(compare, case, made_with, flags):
    """Whether the output builds with other flags than it was made with. If so, it is right."""
    output = built_with(coarsen(built_with(case.kernel, made_with), 2), flags)
    if errors := diagnose(output.source):
        assert "was coarsened with another" in errors[0].message or "redefined" in errors[0].message
        return False
    compare(replace(case, kernel=built_with(case.kernel, flags)), (2,), rewrite=lambda *_: output)
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_built_with_other_macros_the_output_is_right_or_stops_the_build(compare, seed, tmp_path):
    text, header = random_conditions(seed)
    (tmp_path / "settings.h").write_text(header)
    case = case_of(text, "generated", (4, 1), tmp_path / "generated.cl")
    draw = random.Random(seed)
    made_with = random_flags(draw)
    # Only another kernel of the file tests this macro.
    assert built_otherwise(compare, case, made_with.values(), [*made_with.values(), "-DOTHER"])
    for name in "ABC":
        flags = {**made_with, name: random_flags(draw, always=True)[name]}
        if flags == made_with or draw.random() < 0.3:
            del flags[name]
        if flags != made_with:
            built_otherwise(compare, case, made_with.values(), flags.values())


def stored_case(name):
    case = case_of((CASES / name).read_text(), "k", (16, 1), CASES / name)
    declarations = {"out": "out int[32]", "in": "in int[32]", "n": "int = 5"}
    arguments = tuple(declare(*each, {}) for each in declarations.items())
    return replace(case, global_size=(32,), local_size=(16,), arguments=arguments)


@pytest.mark.parametrize(
    ("name", "macro"),
    [
        ("helper-versions.cl", "__OPENCL_VERSION__"),
        ("in-header.cl", "__OPENCL_VERSION__"),
        ("indirect-macro.cl", "__OPENCL_VERSION__"),
        ("type-macro.cl", "__OPENCL_VERSION__"),
        ("two-versions.cl", "cl_khr_fp16"),
        ("x86.cl", "__x86_64__"),
    ],
)
def test_code_that_depends_on_the_device_is_refused_until_its_macro_is_given(name, macro):
    kernel = stored_case(name).kernel
    with pytest.raises(UserError, match=rf"\.(cl|h):\d: the code depends on {macro}.* -D {macro}"):
        coarsen(kernel, 2)
    output = coarsen(built_with(kernel, [f"-D{macro}=300"]), 2)
    other = "-D__OPENCL_VERSION__=120" if "VERSION" in macro else f"-U{macro}"
    assert f"with another {macro}" in diagnose(built_with(output, [other]).source)[0].message


def test_a_version_that_is_given_holds_for_the_driver_that_has_it(compare):
    case, made_with = stored_case("type-macro.cl"), ["-D__OPENCL_VERSION__=200"]
    output = built_with(coarsen(built_with(case.kernel, made_with), 2), [])
    compare(case, (2,), rewrite=lambda *_: output)


def test_a_hosts_other_macro_stops_the_drivers_build(compare):
    case = stored_case("host-define.cl")
    assert not built_otherwise(compare, case, [], ["-DUSE_BIAS"])
    assert not built_otherwise(compare, case, ["-DUSE_BIAS"], [])
    scaled = case_of(KERNEL.format("", "out[i] = in[i] * SCALE;"), "generated", (4, 1))
    scaled = replace(scaled, kernel=built_with(scaled.kernel, ["-DSCALE=0.5f"]))
    output = coarsen(scaled.kernel, 2)
    compare(scaled, (2,), rewrite=lambda *_: built_with(output, []))
    with pytest.raises(KernelFailure, match="'SCALE' macro redefined"):
        compare(scaled, (2,), rewrite=lambda *_: built_with(output, ["-DSCALE=0.5"]))


@pytest.mark.parametrize(
    ("use", "made_with", "other"),
    [
        ("V", "-DV=0.5f", "-DV=0.7f"),
        ("(V)300", "-DV=uint", "-DV=uchar"),
        ("V(3)", "-DV(x)=x", "-DV(x)=-x"),
    ],
)
def test_a_value_that_is_no_integer_is_checked_without_warnings_and_without_clang(
    compare, use, made_with, other
):
    case = case_of(KERNEL.format("", f"out[i] = in[i] * {use};"), "generated", (4, 1))
    case = replace(case, kernel=built_with(case.kernel, [made_with]))
    output = coarsen(case.kernel, 2)
    compare(case, (2,), rewrite=lambda *_: output)

    def errors(*flags):
        arguments = [
            *language_flags("CL1.2"),
            f"-include{PRELUDE}",
            "-S",
            "-emit-llvm",
            "-w",
            *flags,
        ]
        return run_clang(arguments, output.source.text, CASES, "k").messages

    assert not errors(made_with) and not errors("-U__clang__")
    assert "generated_was_coarsened_with_another_V" in errors(other)
    assert "has V built in, which this compiler cannot check" in errors("-U__clang__", other)


def test_an_output_with_values_built_in_can_be_coarsened_along_another_dimension(compare):
    case = case_of(KERNEL.format("", "out[i] = in[i] * V + N;"), "generated", (4, 2))
    case = replace(case, kernel=built_with(case.kernel, ["-DV=0.5f", "-DN=4"]))
    compare(
        case,
        (2,),
        rewrite=lambda kernel, factor: coarsen(coarsen(kernel, factor), factor, 1),
        launch=lambda launch, factor: coarsen_launch(coarsen_launch(launch, factor), factor, 1),
    )


def test_a_name_keeps_its_meaning_where_a_declaration_moves(compare):
    compare(stored_case("typedef-shadow.cl"), (2,))
    compare(case_of(SHADOWS, "generated", (4, 1)), (2,))


def test_many_jumps_give_the_same_output(compare):
    compare(case_of(MANY_JUMPS, "generated", (4, 1)), (2,))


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
