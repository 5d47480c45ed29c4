"""Whether a device can run a launch. A driver may give a bare code instead, or run it anyway."""

import math

import pyopencl as cl

from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.system.sizes import format_shape, format_size


def check_limits(kernel: cl.Kernel, device: cl.Device, case: Case) -> None:
    """Ask before any argument is set, since drivers differ in whether they then count those."""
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
    local += sum(each.bytes for each in case.arguments if each.role == "local")
    if local > device.local_mem_size:
        raise UserError(
            f"it needs {format_size(local)} of local memory, and {name} has "
            f"{format_size(device.local_mem_size)}. Make its local arrays smaller."
        )
    for each in case.arguments:
        if (each.sent or each.fetched) and each.bytes >= device.max_mem_alloc_size:
            raise UserError(
                f"'{each.name}' takes {format_size(each.bytes)}, and a buffer on {name} must stay "
                f"below {format_size(device.max_mem_alloc_size)}. Give smaller sizes."
            )
