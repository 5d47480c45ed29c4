"""An FPGA's kernel is a pipeline, whose operations all run at once."""

import numpy as np

from zoo.costmodel.cost import Cost, Counts, Prior
from zoo.devices.profile import Profile

_BURST = 64
"""The bytes that memory delivers for any request."""


def costs(work: Counts, whole: Counts, device: Profile) -> dict[str, Cost]:
    """Returns the terms of one launch. `work` is all of `whole`, or one line's part."""
    cycle, byte = 1e-6 / device.clock_mhz, 1e-9 / device.memory_gbps
    slot = cycle / np.minimum(whole["pipelines"], whole["items"])
    distinct = work["distinct_read"] + work["distinct_written"]
    return {
        "slots": Cost(work["pipeline_slots"] * slot, "compute", "pipeline", Prior(0.3, 0.3)),
        "barriers": Cost(work["barriers"] * slot / 2, "latency", "pipeline"),
        # A work-group fills the pipeline, and drains it at each barrier.
        "drains": Cost(work["barriers"] / whole["group_size"] * slot * 20, "latency", "pipeline"),
        "dependence": Cost(work["pipeline_waits"] * cycle, "latency", "dependence"),
        "distinct": Cost(distinct * byte * 1.25, "memory", "memory", Prior(0.3, 0.3)),
        "loads": Cost((work["lockstep_32k"] + work["bytes_read"] / 8) * byte, "memory", "memory"),
        "stores": Cost(work["warp_written_sectors"] * _BURST / 2 * byte, "memory", "memory"),
        "atomics": Cost(work["atomics"] * cycle * 20, "memory", "memory"),
    }
