"""The names of OpenCL C's built-in functions, from its specification and common extensions."""

import re

_FUNCTIONS = """
    get_work_dim get_global_size get_global_id get_local_size get_enqueued_local_size get_local_id
    get_num_groups get_group_id get_global_offset get_global_linear_id get_local_linear_id
    barrier mem_fence read_mem_fence write_mem_fence get_fence printf prefetch wait_group_events
    async_work_group_copy async_work_group_strided_copy
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh
    cospi erf erfc exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb
    ldexp lgamma lgamma_r log log2 log10 log1p logb mad maxmag minmag modf nan nextafter pow pown
    powr remainder remquo rint rootn round rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma
    trunc abs abs_diff add_sat hadd rhadd clamp clz ctz mad_hi mad_sat max min mul_hi rotate sub_sat
    upsample popcount mad24 mul24 degrees mix radians step smoothstep sign cross dot distance length
    normalize fast_distance fast_length fast_normalize isequal isnotequal isgreater isgreaterequal
    isless islessequal islessgreater isfinite isinf isnan isnormal isordered isunordered signbit any
    all bitselect select shuffle shuffle2 bit_reverse ndrange_1D ndrange_2D ndrange_3D
    enqueue_marker retain_event release_event create_user_event is_valid_event set_user_event_status
    capture_event_profiling_info get_default_queue is_valid_reserve_id get_max_sub_group_size
    get_num_sub_groups get_enqueued_num_sub_groups get_clock
"""
FUNCTIONS = frozenset(_FUNCTIONS.split())

_FAMILY = re.compile(
    r"(convert|native|half|atomic|atom|work_group|sub_group|get_sub_group|get_image|bitfield|dot"
    r"|intel|amd|arm)_|v(load|store)|(read|write)_image|get_clock$"
)
_MANGLED = re.compile(r"_Z(\d+)(.*)", re.DOTALL)
# What clang calls by plain names, and what old toolchains left unmangled.
_PLAIN = re.compile(
    r"printf|barrier|get_(work_dim|num_groups|(global|local|group)_(id|size|offset))"
    r"|__(translate_sampler_initializer|to_(global|local|private)|enqueue_kernel_\w+"
    r"|get_kernel_\w+_impl|get_pipe_\w+|(\w+_)?(read|write)_pipe\w*)"
)
_OVERLOAD_SUFFIX = re.compile(r"(\.(p\d\w*|v\d\w*|b?f\d+|i\d+))+$")


def builtin_name(symbol: str) -> str | None:
    """Returns the name, without types, of the built-in that a symbol is; None for a user's own."""
    if symbol.startswith("llvm."):
        return _OVERLOAD_SUFFIX.sub("", symbol)
    if mangled := _MANGLED.match(symbol):
        name = mangled[2][: int(mangled[1])]
        return name if name in FUNCTIONS or _FAMILY.match(name) else None
    return symbol if _PLAIN.fullmatch(symbol) else None
