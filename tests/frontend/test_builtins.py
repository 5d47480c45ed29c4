"""The built-ins that the OpenCL C specification and extensions list, through both front ends."""

import re

import pytest

from zoo.analysis.operations import operations
from zoo.frontend.ir import load_ir
from zoo.frontend.options import STANDARDS
from zoo.kernel import Kernel, Source
from zoo.representations.ast import SyntaxGraph

FAST = "cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan"
FOLDS = "add min max"
ALL_FOLDS = f"{FOLDS} mul and or xor logical_and logical_or logical_xor"
SCANS = "reduce scan_inclusive scan_exclusive"


def joined(*parts):
    """Every name that is made of one word from each part."""
    first, *rest = (part.split() for part in parts)
    tails = joined(*parts[1:]).split() if rest else [""]
    return " ".join(head + "_" * bool(tail) + tail for head in first for tail in tails)


# From arguments to the names that take them.
COMPUTING = {
    "": "get_work_dim",
    "0": joined("get", "global_size global_id local_size local_id num_groups group_id")
    + " get_global_offset",
    "f": """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erfc erf
        exp exp2 exp10 expm1 fabs floor ilogb lgamma log log2 log10 log1p logb rint round rsqrt sin
        sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees radians sign length normalize
        fast_length fast_normalize isfinite isinf isnan isnormal signbit convert_int4_sat_rte
        convert_double4 convert_half4_rtz """
    + joined("half native", FAST),
    "f, f": """atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr
        remainder max min step cross dot distance fast_distance isequal isnotequal isgreater
        isgreaterequal isless islessequal islessgreater isordered isunordered """
    + joined("half native", "divide powr"),
    "f, f, f": "fma mad clamp mix smoothstep bitselect",
    "f, &f": "fract modf sincos",
    "f, &i": "frexp lgamma_r",
    "f, f, &i": "remquo",
    "f, i": "ldexp pown rootn",
    "f, f, i": "select",
    "f, u": "shuffle",
    "f, f, u": "shuffle2",
    "u": "nan",
    "i": "abs clz popcount any all convert_float4",
    "i, i": "abs_diff add_sat hadd rhadd max min mul_hi rotate sub_sat mul24",
    "i, i, i": "clamp mad_hi mad_sat mad24",
    "i, u": "upsample",
    "0, floats": "vload2 vload3 vload4 vload8 vload16",
    "0, halves": "vload_half vload_half4 vloada_half3",
    "f, 0, floats": "vstore4",
    "f, 0, halves": "vstore_half4 vstore_half4_rtn vstorea_half4",
    "CLK_LOCAL_MEM_FENCE": "barrier mem_fence read_mem_fence write_mem_fence",
    "tile, floats, 4, 0": "async_work_group_copy",
    "tile, floats, 4, 2, 0": "async_work_group_strided_copy",
    "floats, 4": "prefetch",
    "ints": joined("atomic atom", "inc dec"),
    "ints, 1": joined("atomic atom", "add sub xchg min max and or xor"),
    "ints, 1, 2": "atomic_cmpxchg atom_cmpxchg",
    "image": joined("get_image", "width height dim channel_data_type channel_order"),
    "image, sampler, f.xy": "read_imagef read_imagei read_imageui read_imageh",
    "volume, i, f": "write_imagef",
    " ": joined("get", "sub_group_size max_sub_group_size num_sub_groups sub_group_id")
    + " get_sub_group_local_id",
    "1": f"sub_group_all sub_group_any {joined('sub_group', SCANS, FOLDS)}",
    "f.x, 1u": "sub_group_broadcast intel_sub_group_shuffle intel_sub_group_shuffle_xor",
    "f, f, 1u": "intel_sub_group_shuffle_up intel_sub_group_shuffle_down",
    "(global uint *)ints": "intel_sub_group_block_read intel_sub_group_block_read8",
    "(global uint *)ints, u": "intel_sub_group_block_write4",
    "CLK_GLOBAL_MEM_FENCE": "sub_group_barrier",
}
FROM_VERSION_2 = {
    "": "get_global_linear_id get_local_linear_id get_enqueued_num_sub_groups sub_group_elect "
    + joined("get_sub_group", "eq ge gt le lt", "mask"),
    "0": "get_enqueued_local_size",
    "1": f"""ctz bit_reverse work_group_all work_group_any {joined("work_group", SCANS, FOLDS)}
        {joined("sub_group_non_uniform", "all any all_equal")} sub_group_broadcast_first
        {joined("sub_group_non_uniform", SCANS, ALL_FOLDS)} sub_group_ballot""",
    "u": "sub_group_inverse_ballot "
    + joined("sub_group_ballot", "bit_count inclusive_scan exclusive_scan find_lsb find_msb"),
    "u, 1u": "sub_group_ballot_bit_extract",
    "1, 2u": f"""work_group_broadcast sub_group_non_uniform_broadcast sub_group_rotate
        sub_group_shuffle {joined("sub_group_shuffle", "xor up down")}
        {joined("sub_group_clustered_reduce", ALL_FOLDS)}""",
    "1, 1, 2u": "sub_group_clustered_rotate",
    "i, 1u, 2u": "bitfield_extract_signed bitfield_extract_unsigned",
    "i, i, 1u, 2u": "bitfield_insert",
    "1u, 2u": "dot_4x8packed_uu_uint dot_4x8packed_ss_int",
    "(char4)1, (char4)2, 3": "dot_acc_sat",
    "CLK_LOCAL_MEM_FENCE, memory_scope_work_group": "work_group_barrier sub_group_barrier",
    "CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device": "atomic_work_item_fence",
    "ATOM": "atomic_load",
    "ATOM, 1": joined("atomic", "init store exchange")
    + " "
    + joined("atomic_fetch", "add sub or xor and min max"),
    "ATOM, 1, memory_order_seq_cst, memory_scope_all_svm_devices": "atomic_fetch_add_explicit",
    "ATOM, ints, 1": joined("atomic_compare_exchange", "strong weak"),
    "(global atomic_flag *)ints": "atomic_flag_test_and_set atomic_flag_clear",
    "(global atomic_float *)floats, 1.f": "atomic_fetch_add atomic_fetch_max",
}
# These are no operations of a device's arithmetic.
SERVICES = """
    reserve_id_t id = reserve_read_pipe(in, 1); commit_read_pipe(in, id); is_valid_reserve_id(id);
    work_group_commit_read_pipe(in, work_group_reserve_read_pipe(in, 1)); read_pipe(in, ints);
    sub_group_commit_write_pipe(out, sub_group_reserve_write_pipe(out, 1)); write_pipe(out, ints);
    get_pipe_num_packets(in); get_pipe_max_packets(in); printf("%d", 1);
    int *any = ints; to_global(any); to_local(any); to_private(any); get_fence(any);
    clk_event_t event = create_user_event(); retain_event(event); is_valid_event(event);
    set_user_event_status(event, CL_COMPLETE); release_event(event);
    capture_event_profiling_info(event, CLK_PROFILING_COMMAND_EXEC_TIME, ints);
    enqueue_marker(get_default_queue(), 1, &event, &event);
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{});
    get_kernel_work_group_size(^{}); get_kernel_preferred_work_group_size_multiple(^{});
    get_kernel_sub_group_count_for_ndrange(ndrange_1D(1), ^{});
"""


def calls(table):
    return [(name, given) for given, names in table.items() for name in names.split()]


@pytest.mark.parametrize("standard", STANDARDS)
def test_every_built_in_is_known_and_counted_as_what_it_does(standard):
    used = calls(COMPUTING) + (calls(FROM_VERSION_2) if standard != "CL1.2" else [])
    body = "".join(f"{name}({given});\n" for name, given in used)
    text = f"""#define ATOM (global atomic_int *)ints
    kernel void k(float4 f, int4 i, uint4 u, global float *floats, global half *halves,
        global int *ints, local float *tile, image2d_t image, write_only image3d_t volume,
        sampler_t sampler) {{ {body} }}"""
    kernel = Kernel(Source(text, flags=(f"-cl-std={standard}",)))
    made = [each for each in load_ir(kernel).entry.instructions if each.callee]
    assert [each.callee.name for each in made] == [name for name, _ in used]
    assert not [each.callee.name for each in made if "other_call" in operations(each).counts]
    assert {f"CallExpr:{name}" for name, _ in used} <= set(SyntaxGraph().extract(kernel).nodes)


@pytest.mark.parametrize("standard", STANDARDS[1:])
def test_pipes_and_enqueueing_are_known(standard):
    text = f"kernel void k(global int *ints, pipe int in, write_only pipe int out) {{{SERVICES}}}"
    nodes = SyntaxGraph().extract(Kernel(Source(text, flags=(f"-cl-std={standard}",)))).nodes
    assert {f"CallExpr:{name}" for name in re.findall(r"(\w+)\(", SERVICES)} <= set(nodes)
