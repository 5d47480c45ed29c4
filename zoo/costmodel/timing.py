"""From a device's terms and their efficiencies to a time."""

from collections.abc import Mapping
from typing import get_args

import numpy as np

from zoo.costmodel import cpu, fpga, gpu, host
from zoo.costmodel.cost import COPYING, LAUNCHING, Cost, Counts, Limit, Numbers
from zoo.devices.profile import Profile

LIMITS: tuple[Limit, ...] = get_args(Limit)
_KERNELS = {"cpu": cpu.costs, "gpu": gpu.costs, "fpga": fpga.costs}
_OVERLAP = {"cpu": 2, "gpu": 3, "fpga": 3}
"""The norm over the pipes' times: 1 would add them, and infinity take the longest."""
_INSTANT = 1e-30


def kernel_costs(work: Counts, whole: Counts, device: Profile) -> dict[str, Cost]:
    """Of all launches of `whole`, for the part `work` of it."""
    found = _KERNELS[device.device_class](work, whole, device)
    return {name: c._replace(seconds=c.seconds * whole["launches"]) for name, c in found.items()}


def _peak_seconds(work: Counts, device: Profile) -> tuple[Numbers, Numbers]:
    """What the copy and the launches take at the device's peak rates."""
    cached = device.measured.get("cache_gbps", 0) or device.memory_gbps * (
        4 if "memory_gbps" in device.defaults else 1
    )
    distinct = work["distinct_read"] + work["distinct_written"]
    kernel = np.maximum.reduce(
        [
            work["flops"] / device.gflops,
            work["double_flops"] / device.double_gflops * ("double_gflops" not in device.defaults),
            distinct / max(cached, device.memory_gbps),
            np.where(distinct > device.cache_bytes, distinct, 0) / device.memory_gbps,
        ]
    )
    copy = max(device.copy_gbps, device.measured.get("cached_copy_gbps", 0))
    known = "copy_gbps" not in device.defaults
    return work["transfer"] / copy / 1e9 * known, kernel * work["launches"] / 1e9


class Terms:
    """Of some launches on one device. Efficiencies are the logarithms of a factor for each term."""

    def __init__(self, work: Counts, device: Profile) -> None:
        self.costs: Mapping[str, Cost] = host.costs(work, device) | kernel_costs(work, work, device)
        self._seconds = np.array([cost.seconds for cost in self.costs.values()])
        pipes = list(dict.fromkeys([COPYING, LAUNCHING, *(c.pipe for c in self.costs.values())]))
        self._pipe = np.array([pipes.index(cost.pipe) for cost in self.costs.values()])
        self._members = self._pipe == np.arange(len(pipes))[:, None]
        self._norm = _OVERLAP[device.device_class]
        self._least = _peak_seconds(work, device)
        self.least = self._least[0] + self._least[1]
        self._assumed = work["assumed"]

    def _pipes(self, efficiencies: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """[pipes, launches]: seconds, the factor with which they count, and a peak rate's on it."""
        pipes = (self._members * np.exp(efficiencies)) @ self._seconds + _INSTANT
        factors, raised = np.ones((2, *pipes.shape))
        relative = pipes[2:] / pipes[2:].max(axis=0)
        factors[2:] = relative ** (self._norm - 1)
        factors[2:] /= (factors[2:] * relative).sum(axis=0) ** (1 - 1 / self._norm)
        raised[0] = np.maximum(self._least[0] / pipes[0], 1)
        raised[2:] = np.maximum(self._least[1] / (pipes[2:] * factors[2:]).sum(axis=0), 1)
        return pipes, factors, raised

    def seconds(self, efficiencies: Numbers) -> Numbers:
        pipes, factors, raised = self._pipes(efficiencies)
        return np.asarray((pipes * factors * raised).sum(axis=0))

    def parts(self, efficiencies: Numbers) -> Numbers:
        """[terms, launches]: what each term adds to `seconds`."""
        _, factors, raised = self._pipes(efficiencies)
        alone = self._seconds * np.exp(efficiencies)[:, None]
        return np.asarray(alone * (factors * raised)[self._pipe])

    def slopes(self, efficiencies: Numbers) -> Numbers:
        """[terms, launches]: of the logarithm of `seconds`, by each efficiency."""
        pipes, factors, raised = self._pipes(efficiencies)
        factors = factors * (raised == 1) / (pipes * factors * raised).sum(axis=0)
        return np.asarray(self._seconds * np.exp(efficiencies)[:, None] * factors[self._pipe])

    def shares(self, parts: Numbers) -> Numbers:
        """[3, launches]: those of the host, of the kernel, and of its loops with assumed trips."""
        kernel = parts[self._pipe > 1].sum(axis=0) / parts.sum(axis=0)
        # A loop that was assumed to be short may be long, however little its estimate is.
        return np.stack([1 - kernel, kernel, np.sqrt(kernel) * self._assumed])
