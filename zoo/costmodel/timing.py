"""Combines a device's terms, each times its fitted efficiency, into the time of a launch.

The terms of one pipe add up. The serial pipes then add up too, and the others overlap. Where the
result would beat the device's peak rates, it is raised to them.
"""

from collections.abc import Mapping
from typing import get_args

import numpy as np

from zoo.costmodel import cpu, fpga, gpu, host
from zoo.costmodel.cost import (
    COPYING,
    LAUNCHING,
    STALLING,
    Cost,
    Counts,
    Limit,
    Numbers,
    issued_slots,
)
from zoo.devices.profile import Profile

LIMITS: tuple[Limit, ...] = get_args(Limit)
_KERNELS = {"cpu": cpu.costs, "gpu": gpu.costs, "fpga": fpga.costs}
_OVERLAP = {"cpu": 2, "gpu": 3, "fpga": 3}
"""The norm over the pipes' times: 1 would add them, and infinity take the longest."""
_SERIAL = (COPYING, LAUNCHING, STALLING)
_KERNEL, _OVERLAPPING = slice(_SERIAL.index(STALLING), None), slice(len(_SERIAL), None)
"""Ranges of the pipes, which begin with `_SERIAL`."""
_INSTANT = 1e-30


def kernel_costs(work: Counts, whole: Counts, device: Profile) -> dict[str, Cost]:
    """Returns the kernel's terms over all launches of `whole`, for its part `work`."""
    terms = _KERNELS[device.device_class](work, whole, device)
    return {name: c._replace(seconds=c.seconds * whole["launches"]) for name, c in terms.items()}


def _bus_bytes(work: Counts, device: Profile) -> Numbers:
    """Returns the bytes of one launch that cannot but cross the memory bus."""
    if device.device_class == "gpu":
        traffic = gpu.traffic(work, device)
        # Reuse between regular accesses may be better than estimated, but not between random ones.
        is_random = work["irregular_sectors"] > work["warp_sectors"] / 2
        return traffic.touched + traffic.refetched * is_random
    touched = cpu.touched(work)
    return np.where(touched > device.cache_bytes, touched, 0)


def _peak_seconds(work: Counts, device: Profile) -> tuple[Numbers, Numbers]:
    """Returns what the copy and the launches take at the device's peak rates."""

    def at_peak(amount: Numbers, figure: str) -> Numbers:
        """Returns `amount` over one of the device's rates, or 0 if that rate is only a default."""
        return np.asarray(amount / getattr(device, figure) * (figure not in device.defaults))

    # Bytes may come from a cache, which is taken as four times as fast where it was not measured.
    is_faster = device.device_class == "gpu" or "memory_gbps" in device.defaults
    cached = device.measured.get("cache_gbps", 0) or device.memory_gbps * (4 if is_faster else 1)
    distinct = work["distinct_read"] + work["distinct_written"]
    # The compiler may have shared or hoisted operations that the source asks for.
    active = work["active_slots"] / (issued_slots(work) + _INSTANT)
    floats, doubles = (2 * work[f"lane_{unit}"] * active for unit in ("floats", "doubles"))
    least = [
        np.minimum(work["flops"], floats + doubles) / device.gflops,
        at_peak(np.minimum(work["double_flops"], doubles), "double_gflops"),
        at_peak(2 * work["lane_multiplies"] * (device.device_class == "gpu"), "integer_gops"),
        distinct / max(cached, device.memory_gbps),
        _bus_bytes(work, device) / device.memory_gbps,
    ]
    copy = max(device.copy_gbps, device.measured.get("cached_copy_gbps", 0))
    known = "copy_gbps" not in device.defaults
    return work["transfer"] / copy / 1e9 * known, np.max(least, axis=0) * work["launches"] / 1e9


class CostTerms:
    """The terms of some launches on one device. An efficiency is the log of a factor on a term."""

    def __init__(self, work: Counts, device: Profile) -> None:
        self.costs: Mapping[str, Cost] = host.costs(work, device) | kernel_costs(work, work, device)
        self._seconds = np.array([cost.seconds for cost in self.costs.values()])
        pipes = list(dict.fromkeys([*_SERIAL, *(cost.pipe for cost in self.costs.values())]))
        self._pipe = np.array([pipes.index(cost.pipe) for cost in self.costs.values()])
        self._members = self._pipe == np.arange(len(pipes))[:, None]
        """[pipes, terms]: whether each term belongs to each pipe."""
        self._norm = _OVERLAP[device.device_class]
        self._least_copy, self._least_kernel = _peak_seconds(work, device)
        self.least = self._least_copy + self._least_kernel
        """The seconds that the device's peak rates allow."""
        self._work = work

    def _pipes(self, efficiencies: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """Returns three arrays of [pipes, launches], whose product is each pipe's part of the time.

        They are the pipe's own seconds, the share of them that overlapping leaves, and the factor
        that raises them to the peak rates.
        """
        pipes = (self._members * np.exp(efficiencies)) @ self._seconds + _INSTANT
        factors, raised = np.ones((2, *pipes.shape))
        relative = pipes[_OVERLAPPING] / pipes[_OVERLAPPING].max(axis=0)
        weights = relative ** (self._norm - 1)
        factors[_OVERLAPPING] = weights / (weights * relative).sum(axis=0) ** (1 - 1 / self._norm)
        raised[0] = np.maximum(self._least_copy / pipes[0], 1)
        raised[_KERNEL] = np.maximum(self._least_kernel / (pipes * factors)[_KERNEL].sum(axis=0), 1)
        return pipes, factors, raised

    def seconds(self, efficiencies: Numbers) -> Numbers:
        """Returns each launch's time."""
        pipes, factors, raised = self._pipes(efficiencies)
        return np.asarray((pipes * factors * raised).sum(axis=0))

    def parts(self, efficiencies: Numbers) -> Numbers:
        """Returns [terms, launches]: what each term adds to `seconds`."""
        _, factors, raised = self._pipes(efficiencies)
        alone = self._seconds * np.exp(efficiencies)[:, None]
        return np.asarray(alone * (factors * raised)[self._pipe])

    def slopes(self, efficiencies: Numbers) -> Numbers:
        """Returns [terms, launches]: the slope of the logarithm of `seconds` by each efficiency."""
        pipes, factors, raised = self._pipes(efficiencies)
        factors = factors * (raised == 1) / (pipes * factors * raised).sum(axis=0)
        return np.asarray(self._seconds * np.exp(efficiencies)[:, None] * factors[self._pipe])

    def shares(self, parts: Numbers) -> Numbers:
        """Returns [fields of `Spread`, launches]: each kind of doubt's share of the time."""
        work, parts = self._work, parts / parts.sum(axis=0)
        kernel = parts[self._pipe >= _KERNEL.start].sum(axis=0)
        erratic = parts[[cost.is_erratic for cost in self.costs.values()]].sum(axis=0)
        # Where addresses or branches are data, the counts themselves are in doubt.
        sectors = work["warp_sectors"] + work["warp_written_sectors"] + work["atomic_sectors"]
        guessed = np.maximum(
            work["irregular_sectors"] / (sectors + _INSTANT),
            np.minimum(20 * work["data_branches"] / (work["active_slots"] + _INSTANT), 1),
        )
        streaming = parts[list(self.costs).index("distinct")] * (1 - guessed)
        erratic += (kernel - erratic) * guessed
        # An atomic operation may take far longer than its estimate, however small that is.
        erratic = np.maximum(erratic, np.sqrt(kernel) * (work["atomics"] > 0) / 2)
        # So may a loop that was assumed to be short.
        assumed = np.sqrt(kernel) * work["assumed"]
        regular = np.maximum(kernel - streaming - erratic, 0)
        return np.stack([1 - kernel, streaming, regular, erratic, assumed])
