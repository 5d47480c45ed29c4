"""Says why a device cannot run a launch.

A kernel in CUDA or HIP is taken to be ported to the API that a device's maker offers: the same
source builds under both, and a device with neither has the limits of OpenCL.
"""

import math
from dataclasses import dataclass

from zoo.devices.profile import Profile
from zoo.system.sizes import format_size


@dataclass(frozen=True)
class Needs:
    """What a launch asks of a device."""

    api: str = "opencl"
    """The kernel's language: `opencl`, `cuda` or `hip`."""
    group: tuple[int, ...] = ()
    """The work-group's sides, or nothing where the driver chooses them."""
    declares_group: bool = False
    """Whether the kernel has `reqd_work_group_size`."""
    local_bytes: float = 0
    """All local memory of a work-group."""
    dynamic_bytes: float = 0
    """The part of `local_bytes` that a launch in CUDA or HIP gives."""
    doubles: bool = False
    buffer_bytes: float = 0
    """The sizes of all buffers together."""


def _is_native(device: Profile, api: str) -> bool:
    return api != "opencl" and bool(device.architecture.native_api)


def _group_obstacle(device: Profile, needs: Needs) -> str | None:
    architecture, native = device.architecture, _is_native(device, needs.api)
    items, most = math.prod(needs.group), device.max_group
    has_larger = architecture.declared_max_group > max(most, architecture.max_group)
    if native or (needs.declares_group and has_larger):
        most, has_larger = architecture.declared_max_group, False
    if items > most:
        remedy = f", or {architecture.declared_max_group} with reqd_work_group_size" * has_larger
        return f"{items} work-items: {_limit_name(device, 'max_group')} is {most}{remedy}"
    depth = architecture.max_group_depth
    if architecture.maker and math.prod(needs.group[2:]) > depth:
        return f"a third side of {needs.group[2]}: its limit is {depth}"
    return None


def _local_obstacle(device: Profile, needs: Needs) -> str | None:
    architecture, asked = device.architecture, f"{format_size(needs.local_bytes)} of local memory"
    if not _is_native(device, needs.api):
        most = device.local_bytes
        limit = _limit_name(device, "local_bytes")
        if architecture.native_api and architecture.native_local_bytes > most:
            limit += " under OpenCL"
        return f"{asked}: {limit} is {format_size(most)}" if needs.local_bytes > most else None
    if needs.local_bytes > architecture.native_local_bytes:
        return f"{asked}: its limit is {format_size(architecture.native_local_bytes)}"
    static, most = needs.local_bytes - needs.dynamic_bytes, architecture.group_local_bytes
    if architecture.native_api == "cuda" and static > most:
        return f"{asked}: beyond {format_size(most)}, CUDA needs dynamic shared memory"
    return None


def _limit_name(device: Profile, field: str) -> str:
    return "the usual limit of its class" if field in device.defaults else "its limit"


def obstacle(name: str, device: Profile, needs: Needs) -> str | None:
    """Says why the device called `name` cannot run the launch, or returns None if it can."""
    if cause := _group_obstacle(device, needs) or _local_obstacle(device, needs):
        return f"{name} cannot run a work-group with {cause}."
    if needs.doubles and not device.has_doubles:
        return f"{name} cannot run this kernel: it has no double precision."
    if device.memory_bytes and needs.buffer_bytes > device.memory_bytes:
        return (
            f"{name} cannot run a launch with {format_size(needs.buffer_bytes)} of buffers: "
            f"it has {format_size(device.memory_bytes)} of memory."
        )
    return None


def needs_porting(device: Profile, api: str) -> bool:
    """Tells whether a kernel in the language `api` must be rewritten to run on the device."""
    native = device.architecture.native_api
    if device.device_class == "gpu" and not device.architecture.maker:
        return False
    return (api == "cuda" and native != "cuda") or (api == "hip" and not native)
