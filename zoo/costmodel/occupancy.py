"""How many work-groups a GPU's multiprocessor holds at once, and what limits that."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from zoo.costmodel.cost import Counts, Numbers
from zoo.devices.profile import Profile

_UNCERTAIN = 1.25
"""An estimate of a kernel's registers is seldom too high by more than this factor."""


class Occupancy(NamedTuple):
    """What one multiprocessor holds of some launches. Each field has a value for each launch."""

    wanted: Numbers
    """The registers that a work-item would take if there were no limit."""
    allowed: Numbers
    """The registers that it may take. The rest spill."""
    room: Mapping[str, Numbers]
    """The work-groups that fit by each resource: `warps`, `groups`, `registers`, `local memory`."""
    groups: Numbers
    """The work-groups that one multiprocessor holds, also counting how many the launch has."""
    warps: Numbers
    """The warps of those work-groups."""

    @property
    def registers(self) -> Numbers:
        """The registers that a work-item takes."""
        return np.minimum(self.wanted, self.allowed)


def multiprocessors(device: Profile) -> float:
    """Returns the GPU's multiprocessors. If the profile does not know, they follow its rate."""
    if "gflops" not in device.defaults and "units" not in device.defaults:
        return device.multiprocessors
    return max(device.gflops * 500 / device.clock_mhz / device.architecture.paired_float_lanes, 1)


def compiles_with_llvm(device: Profile) -> bool:
    """Returns whether the GPU's compiler is LLVM to the end, as AMD's is.

    That sinks operations to their users, and makes room for the largest work-group that it allows.
    """
    return device.architecture.native_api == "hip"


def occupancy(whole: Counts, device: Profile) -> Occupancy:
    """Returns the occupancy of some launches on a GPU."""
    chip, is_llvm = device.architecture, compiles_with_llvm(device)
    wanted = whole["sunk_registers" if is_llvm else "registers"]
    group_warps = np.ceil(whole["group_size"] / chip.warp)
    lanes = group_warps * chip.warp
    largest = np.where(whole["native_api"], chip.declared_max_group, chip.max_group)
    bound = np.where(whole["bounded_items"], whole["bounded_items"], largest * is_llvm)
    allowed = chip.registers * chip.group_span / np.maximum(bound, lanes)
    by_flag = np.where(whole["register_limit"], whole["register_limit"], np.inf)
    allowed = np.minimum(np.minimum(allowed, by_flag), chip.max_registers)
    taken = np.ceil(np.minimum(wanted, allowed) / chip.register_granule) * chip.register_granule
    room = {
        "warps": chip.max_warps / group_warps,
        "groups": np.full_like(lanes, chip.max_groups),
        "registers": chip.registers / np.maximum(taken * lanes, 1),
        "local memory": chip.local_bytes / np.maximum(whole["group_memory"], 1),
    }
    span = chip.group_span
    room = {name: np.maximum(np.floor(fit * span), 1) / span for name, fit in room.items()}
    given = np.ceil(whole["groups"] / multiprocessors(device))
    groups = np.minimum(np.minimum.reduce(list(room.values())), given)
    return Occupancy(wanted, allowed, room, groups, groups * group_warps)


def lacks_registers(whole: Counts, device: Profile) -> Numbers:
    """Returns for each launch the registers that its work-group needs beyond doubt, or else 0.

    A compiler that is not told the work-group's size may take more registers than the launch can
    have, which then fails. One that is told, or that assumes the largest, spills instead.
    """
    if device.device_class != "gpu" or device.architecture.native_api != "cuda":
        return np.zeros_like(whole["items"])
    chip = device.architecture
    needed = np.minimum(whole["registers"] / _UNCERTAIN, chip.max_registers) * whole["group_size"]
    is_told = whole["bounded_items"] + whole["register_limit"] + whole["driver_groups"] > 0
    return np.where((needed > chip.registers) & ~is_told, needed, 0)
