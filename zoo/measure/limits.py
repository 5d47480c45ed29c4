"""Checks that a device can run a launch. A driver may give a bare code, or run it anyway."""

import math
from collections import Counter
from collections.abc import Sequence, Set

import psutil
import pyopencl as cl

from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.system.sizes import format_shape, format_size


def check_limits(kernel: cl.Kernel, device: cl.Device, case: Case, constant: Set[str]) -> None:
    """Refuses a work-group, or local or constant memory, beyond the device's limits.

    Call it before any argument is set, since only some drivers then count the local ones.
    `constant` names the buffers that lie in constant memory.
    """
    info, name = cl.kernel_work_group_info, device.name.strip()
    sides = (*(case.local_size or ()), 1, 1, 1)[:3]
    required = tuple(kernel.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, device))
    if any(required) and (case.local_size is None or sides != required):
        raise UserError(
            f"it requires work-groups of {format_shape(required)} (reqd_work_group_size). "
            "Give that size as wgsizes, with as many sides as global has."
        )
    most = kernel.get_work_group_info(info.WORK_GROUP_SIZE, device)
    longest = device.max_work_item_sizes[:3]
    if math.prod(sides) > most or any(map(int.__gt__, sides, longest)):
        raise UserError(
            f"{name} runs at most {most:,} of its work-items in a work-group, with sides up to "
            f"{format_shape(longest)}. Give smaller wgsizes."
        )
    local = kernel.get_work_group_info(info.LOCAL_MEM_SIZE, device)
    local += sum(argument.bytes for argument in case.arguments if argument.role == "local")
    if local > device.local_mem_size:
        raise UserError(
            f"it needs {format_size(local)} of local memory, and {name} has "
            f"{format_size(device.local_mem_size)}. Make its local arrays smaller."
        )
    constants = sum(argument.bytes for argument in case.arguments if argument.name in constant)
    # A CPU's driver reports a limit too, but keeps constant buffers in ordinary memory.
    if device.type & cl.device_type.GPU and constants > device.max_constant_buffer_size:
        raise UserError(
            f"its constant buffers take {format_size(constants)}, and {name} has "
            f"{format_size(device.max_constant_buffer_size)} of constant memory. Give smaller "
            "sizes, or make them global."
        )


def check_memory(devices: Sequence[cl.Device], case: Case) -> None:
    """Refuses buffers that do not fit. Each entry of `devices` holds a copy at the same time."""
    buffers = [argument for argument in case.arguments if argument.is_buffer]
    total = sum(buffer.bytes for buffer in buffers)
    for device, copies in Counter(devices).items():
        name = device.name.strip()
        for buffer in buffers:
            if buffer.bytes > device.max_mem_alloc_size:
                raise UserError(
                    f"'{buffer.name}' takes {format_size(buffer.bytes)}, and a buffer on {name} "
                    f"holds at most {format_size(device.max_mem_alloc_size)}. Give smaller sizes."
                )
        if copies * total > device.global_mem_size:
            times = f" for each of {copies} factors" * (copies > 1)
            raise UserError(
                f"its buffers take {format_size(total)}{times}, and {name} has "
                f"{format_size(device.global_mem_size)} of memory. Give smaller sizes."
            )
    # The host holds the inputs once, each device's outputs, and the buffers of a CPU.
    outputs = sum(buffer.bytes for buffer in buffers if buffer.fetched)
    host = total + sum(outputs + total * bool(d.type & cl.device_type.CPU) for d in devices)
    if host > (free := psutil.virtual_memory().available):
        raise UserError(
            f"its buffers and their copies take {format_size(host)} of the host's memory, of which "
            f"{format_size(free)} is free. Give smaller sizes."
        )
