"""How much of a device one launch uses: its rates beside the peaks, and a GPU's occupancy."""

from collections.abc import Mapping
from dataclasses import dataclass

from zoo.analysis.work.features import CAPACITIES
from zoo.costmodel import cpu, gpu
from zoo.costmodel.cost import Counts, interpolated
from zoo.costmodel.fitted import counts_of
from zoo.costmodel.occupancy import occupancy
from zoo.devices.profile import Profile

_UNITS = {"flops": "GFLOP/s", "double flops": "FP64 GFLOP/s", "instructions": "G instructions/s"}


@dataclass(frozen=True)
class Utilisation:
    """A launch's rates over the kernel's own time. Only a GPU has the last three fields."""

    operations: str
    """`flops`, `double flops` where those set the peak, or `instructions` where there are none."""
    gops: float
    """Billions of those a second."""
    peak_gops: float
    gbps: float
    """Gigabytes a second to and from the device's memory, behind all caches."""
    peak_gbps: float
    registers: int | None = None
    """An estimate for one work-item."""
    occupancy: float | None = None
    """The share of a multiprocessor's warps that are resident."""
    occupancy_limit: str | None = None
    """What allows no further work-group: `warps`, `groups`, `registers`, `local memory` or
    `launch size`."""

    @property
    def unit(self) -> str:
        """The unit of `gops`."""
        return _UNITS[self.operations]


def kernel_share(breakdown: Mapping[str, float]) -> float:
    """Returns the share of a time that is the kernel's own. It is never quite zero."""
    return max(breakdown["memory"] + breakdown["compute"] + breakdown["latency"], 1e-12)


def _memory_bytes(work: Counts, device: Profile) -> float:
    """Returns the bytes that one launch moves to and from the device's memory."""
    if device.device_class == "gpu":
        traffic = gpu.traffic(work, device)
        return float((traffic.touched + traffic.refetched)[0])
    if device.device_class == "fpga":
        return float((work["distinct_read"] + work["distinct_written"])[0])
    orders = ("stream", "scatter")
    again = sum(interpolated(work, order, CAPACITIES, device.cache_bytes) for order in orders)
    return float((cpu.touched(work) + again)[0])


def _operations(features: Mapping[str, float], device: Profile) -> tuple[str, float, float]:
    """Returns the name, the count and the peak rate of the operations that bound a launch."""
    flops, doubles = features["flops"], features["double_flops"]
    if not flops:  # A multiply-add is two flops, but one instruction.
        return "instructions", features["active_slots"], device.gflops / 2
    if doubles and doubles / device.double_gflops > (flops - doubles) / device.gflops:
        return "double flops", doubles, device.double_gflops
    return "flops", flops, device.gflops


def utilisation(features: Mapping[str, float], device: Profile, seconds: float) -> Utilisation:
    """Returns the use of `device` by a kernel that takes `seconds` for all its launches."""
    work, per_nanosecond = counts_of([features]), features["launches"] / seconds / 1e9
    name, count, peak = _operations(features, device)
    # A rate above its peak means that the compiler or a cache saves some of what was counted.
    gops = min(count * per_nanosecond, peak)
    gbps = min(_memory_bytes(work, device) * per_nanosecond, device.memory_gbps)
    rates = name, gops, peak, gbps, device.memory_gbps
    if device.device_class != "gpu":
        return Utilisation(*rates)
    resident = occupancy(work, device)
    limits = (name for name, room in resident.room.items() if room[0] <= resident.groups[0])
    share = min(float(resident.warps[0]) / device.architecture.max_warps, 1)
    return Utilisation(*rates, round(resident.registers[0]), share, next(limits, "launch size"))
