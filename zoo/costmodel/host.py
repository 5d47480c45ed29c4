"""What the host pays around a kernel: copying, and launching."""

from itertools import pairwise

import numpy as np

from zoo.costmodel.cost import COPYING, DRIVER, LAUNCHING, Cost, Counts, Prior
from zoo.devices.profile import Profile

_SIZES = (0, 2**15, 2**18, 2**21, 2**24, np.inf)
"""Drivers stage small copies, and caches hold them, so each range has a rate of its own."""
_CACHED = 2**21
_EVENT_SECONDS, _PROFILER_CYCLES = 8e-6, 2500
"""What an empty kernel takes between two events, and under a profiler."""


def costs(whole: Counts, device: Profile) -> dict[str, Cost]:
    """Returns the terms of the copy and of all its launches."""
    transfer, launch = whole["transfer"], np.full_like(whole["items"], device.launch_us * 1e-6)
    # A card is told of each copy over a bus, and the host waits for it before the next.
    usual = device.launch_us / (12 if device.shared_memory else 2)
    per_copy = np.where(transfer > 0, device.measured.get("copy_us", usual) * 1e-6, 0.0)
    further = np.maximum(whole["read_buffers"] - 1, 0)
    if device.device_class == "cpu" and "launch_us" in device.defaults:
        launch /= 2  # The other half of a typical launch wakes threads, which `cpu` counts.
    on_device, profiled = whole["kernel_only"] * whole["launches"], whole["cold"]
    terms = {
        "launch": Cost(
            launch * (whole["launches"] - on_device), "launch", LAUNCHING, Prior(0.08, 0.7)
        ),
        # A time that is taken on the device has only the kernel's start and end in it.
        "events": Cost(_EVENT_SECONDS * on_device * (1 - profiled), "launch", LAUNCHING, DRIVER),
        "profiler": Cost(
            _PROFILER_CYCLES / device.clock_mhz / 1e6 * on_device * profiled, "launch", LAUNCHING
        ),
        "first_copy": Cost(per_copy, "transfer", COPYING, DRIVER),
        "inputs": Cost(per_copy * further / 2, "transfer", COPYING, DRIVER),
        "buffers": Cost(per_copy * whole["buffers"] / 4, "transfer", COPYING, DRIVER),
        "results": Cost(per_copy * whole["written_buffers"] / 2, "transfer", COPYING, DRIVER),
    }
    cached = device.measured.get("cached_copy_gbps", device.copy_gbps)
    for position, (low, high) in enumerate(pairwise(_SIZES)):
        rate = (cached if high <= _CACHED else device.copy_gbps) * 1e9
        seconds = (np.clip(transfer, low, high) - low) / rate
        prior = DRIVER if high <= _CACHED else Prior(0.08, 0.6)
        terms[f"copy_{position}"] = Cost(seconds, "transfer", COPYING, prior)
    return terms
