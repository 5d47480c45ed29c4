"""What `work` counts. Each feature but those of `SHAPE` is a sum over source lines."""

from collections.abc import Mapping

CAPACITIES: Mapping[str, int] = {"32k": 2**15, "512k": 2**19, "8m": 2**23, "128m": 2**27}
"""The sizes of cache for which traffic is given, in bytes."""

SHAPE = (
    "items",
    "group_size",
    "groups",
    "driver_groups",  # 1 where the driver chooses the work-groups.
    "group_memory",  # The bytes of local memory that a work-group holds.
    "buffers",
    "read_buffers",
    "written_buffers",
    "transfer",
    "launches",
    "pipelines",  # On an FPGA: `num_simd_work_items` times `num_compute_units`.
    "assumed",  # The share of the instructions that lie in loops with assumed trip counts.
)
OPERATIONS = (
    # As the source asks, with each lane of a vector counted.
    "flops",
    "double_flops",
    "bytes_read",
    "bytes_written",
    "local_bytes",
    "divisions",
    "roots",
    "transcendentals",  # In sines: an exponential counts half, and double precision twice.
    "powers",
    "fast_functions",  # `native_*` and `half_*`.
    "integer_divisions",  # One of 64 bits counts three times.
    "barriers",
    "atomics",
    "local_atomics",
    "contended_atomics",  # Global ones, for each cache line that they touch.
    "data_branches",  # Branches on data that differs between work-items or iterations.
    "accesses",  # To global and constant memory.
    # As a CPU runs them: a vector or a multiply-add is one instruction.
    "instructions",
    "index_instructions",  # Further ones, for addresses and counters.
    "simd_instructions",  # The part of `instructions` that any compiler can vectorise.
    "barrier_instructions",  # In loops with barriers, where a work-item's values live in memory.
    "stall_cycles",  # In which a loop only waits for its previous iteration.
    # As a GPU runs them, with the idle lanes of each warp.
    "lane_operations",
    "lane_indexing",
    "lane_local",  # Accesses to local memory, times their bank conflicts.
    "warp_lines",  # 128-byte lines, and 32-byte sectors, that warps ask of global memory.
    "warp_sectors",
    "warp_written_sectors",
    "warp_waits",  # For global memory. Four loads that can overlap count as one.
    # As an FPGA runs them.
    "pipeline_slots",  # Work-items, and iterations of loops that are not unrolled.
)
LONGEST = (
    "group_instructions",  # Of the busiest work-group.
    # Of the busiest work-item.
    "chain_operations",
    "chain_cycles",  # Of its loops' recurrences.
    "chain_loads",  # Waits for global memory, outside loops or in loops that write to it.
    "chain_streamed_loads",  # Those in other loops, which can overlap.
    "chain_barriers",
    "pipeline_waits",  # Cycles in which an FPGA's loop waits for its previous iteration.
)
ORDERS = ("stream", "scatter", "lockstep")
"""Work-item after work-item, in small or in wide steps; and a work-group's work-items together."""
TRAFFIC = (
    "distinct_read",
    "distinct_written",
    # Bytes that a cache of each size fetches again, because it could not keep them.
    *(f"{order}_{size}" for order in ORDERS for size in CAPACITIES),
)
BY_LINE = (*OPERATIONS, *LONGEST, *TRAFFIC)
FEATURES = (*SHAPE, *BY_LINE)


def of_choice(features: Mapping[str, float], choice: object) -> dict[str, float]:
    """Named for the one choice under which other code runs, such as `flops@4` for factor 4."""
    return {f"{name}@{choice}": count for name, count in features.items()}
