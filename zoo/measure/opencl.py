"""Everything that touches a driver. Only the worker process imports this."""

import functools
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from zoo.errors import UserError
from zoo.formats.arguments import Argument
from zoo.formats.case import Case
from zoo.formats.signatures import bind
from zoo.frontend.program import Parameter, Space
from zoo.frontend.source import for_driver
from zoo.kernel import Source
from zoo.measure.limits import check_limits, check_memory
from zoo.measure.plan import LocalDevice, Protocol, Timing

Announce = Callable[[str], None]
Arrays = Mapping[str, NDArray[Any]]

GUARD = np.full(4096, 0xA5, np.uint8)
"""These bytes follow each writable buffer, as far as the largest allocation leaves room. A kernel
that writes past the end spoils them, and not the heap."""
HEARTBEAT_SECONDS = 0.25
POCL_PREFIX = "_cl_"
"""PoCL puts this before any name that is also a built-in's, such as `length` or `step`."""
_CAUSES = {
    "DEVICE_NOT_AVAILABLE": "the device is busy or switched off",
    "MEM_OBJECT_ALLOCATION_FAILURE": "the device has no room for its buffers. Give smaller sizes",
    "OUT_OF_RESOURCES": "it reads or writes outside a buffer, runs into the driver's watchdog, or "
    "needs more registers, local or constant memory than the device has",
    "OUT_OF_HOST_MEMORY": "the host has no memory left for the driver. Give smaller sizes",
    "INVALID_BUFFER_SIZE": "a buffer is larger than the device allows. Give smaller sizes",
    "INVALID_BUILD_OPTIONS": "the driver does not take one of its flags",
    "BUILD_PROGRAM_FAILURE": "the driver's compiler rejects it",
    "INVALID_KERNEL_NAME": "the driver's build has no such kernel. An #if may leave it out",
    "INVALID_ARG_SIZE": "the size of a value in args is not that of the kernel's argument",
    "INVALID_ARG_VALUE": "a value in args does not suit the kernel's argument",
    "INVALID_WORK_GROUP_SIZE": "the device does not run it in work-groups of that size",
    "INVALID_WORK_ITEM_SIZE": "a side of its work-group is too long for the device",
    "INVALID_GLOBAL_WORK_SIZE": "its global size is too large for the device",
    "INVALID_COMMAND_QUEUE": "the device gave up on it, as after an access outside a buffer",
    "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST": "the device gave up on it while it ran",
    "-9999": "it reads or writes outside a buffer",  # This code is NVIDIA's own.
}
"""What a driver's status says about a kernel."""
_PROBE = Source("__kernel void probe(__global int *x) { x[0] = 1; }")


@functools.cache
def _all_devices() -> dict[str, cl.Device]:
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        return {}
    devices: dict[str, cl.Device] = {}
    for p, platform in enumerate(platforms):
        try:
            devices |= {f"{p}:{d}": device for d, device in enumerate(platform.get_devices())}
        except cl.Error:
            continue  # A driver whose hardware is absent.
    return devices


@functools.cache
def queue_of(device: str) -> cl.CommandQueue:
    return cl.CommandQueue(cl.Context([_all_devices()[device]]))


def _option(flag: str, spare: Path) -> str:
    """Returns `flag` as a driver takes it. `spare` is a free path, at which a link may be made."""
    value = flag[2:]
    if flag.startswith("-I") and " " in value and os.name == "posix":
        # PoCL splits a folder's name at its spaces, however it is quoted.
        spare.symlink_to(value)
        value = str(spare)
    return f'{flag[:2]}"{value}"' if " " in value else flag[:2] + value


@functools.lru_cache(maxsize=16)
def build(device: str, source: Source) -> cl.Program:
    source = for_driver(source)
    os.chdir(Path(source.path).parent)
    program = cl.Program(queue_of(device).context, source.text)
    with tempfile.TemporaryDirectory() as links:
        flags = [_option(flag, Path(links, str(i))) for i, flag in enumerate(source.flags)]
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            program.build(["-cl-kernel-arg-info", "-I.", *flags])
    return program


def explain(error: cl.Error) -> str:
    """Returns the compiler's errors if there are any, or else the cause of the driver's status."""
    lines = str(error).strip().splitlines() or ["the driver failed"]
    if errors := [line for line in lines if "error:" in line.lower()]:
        return "\n".join(errors)
    causes = (cause for status, cause in _CAUSES.items() if status in lines[0])
    return next((f"{cause} ({lines[0]})." for cause in causes), lines[0])


def _probe(device: str) -> str:
    """Returns why a device cannot run a trivial kernel, or nothing if it can."""
    try:
        queue = queue_of(device)
        buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)
        cl.Kernel(build(device, _PROBE), "probe")(queue, (1,), None, buffer)
        queue.finish()
    except cl.Error as error:
        return explain(error).splitlines()[0]
    return ""


def list_devices(announce: Announce) -> list[LocalDevice]:
    """Returns every device of every driver, each tried on a trivial kernel."""
    kinds = {cl.device_type.GPU: "gpu", cl.device_type.CPU: "cpu"}
    devices = []
    for key, device in _all_devices().items():
        announce(f"trying {device.name.strip()}")
        kind = next((name for bit, name in kinds.items() if device.type & bit), "accelerator")
        facts = (device.max_compute_units, device.platform.name, device.driver_version)
        board = target = ""
        if "cl_amd_device_attribute_query" in device.extensions and kind == "gpu":
            board = device.board_name_amd
        if "cl_nv_device_attribute_query" in device.extensions:
            target = f"sm_{device.compute_capability_major_nv}{device.compute_capability_minor_nv}"
        devices.append(
            LocalDevice(key, device.name.strip(), kind, *facts, _probe(key), board, target)
        )
    return devices


def _parameters(kernel: cl.Kernel) -> list[Parameter]:
    """Returns the kernel's arguments as this driver built them, under its own macros."""
    info, qualifier = cl.kernel_arg_info, cl.kernel_arg_address_qualifier
    spaces: dict[object, Space] = {
        qualifier.GLOBAL: "global",
        qualifier.CONSTANT: "constant",
        qualifier.LOCAL: "local",
    }
    return [
        Parameter(
            str(kernel.get_arg_info(position, info.NAME)).removeprefix(POCL_PREFIX),
            str(kernel.get_arg_info(position, info.TYPE_NAME)),
            spaces.get(kernel.get_arg_info(position, info.ADDRESS_QUALIFIER), "private"),
        )
        for position in range(kernel.num_args)
    ]


def round_trip(
    queue: cl.CommandQueue,
    sent: Sequence[tuple[cl.Buffer, NDArray[Any]]],
    kernel: cl.Kernel,
    global_size: tuple[int, ...],
    local_size: tuple[int, ...] | None,
    fetched: Sequence[tuple[NDArray[Any], cl.Buffer]],
) -> float:
    """Returns the host's seconds to copy in, compute and copy out, with one wait at the end."""
    queue.finish()
    start = time.perf_counter()
    # Dropping the event of a copy waits for it, which would add a round trip to each.
    events = [cl.enqueue_copy(queue, to, data, is_blocking=False) for to, data in sent]
    launch = cl.enqueue_nd_range_kernel(queue, kernel, global_size, local_size)
    events += [cl.enqueue_copy(queue, to, data, is_blocking=False) for to, data in fetched]
    queue.finish()
    elapsed = time.perf_counter() - start
    launch.wait()  # Raises if the device gave up on the kernel.
    return elapsed


class _PreparedLaunch:
    """A case made ready on one device."""

    def __init__(self, device: str, case: Case) -> None:
        self.case, self.queue = case, queue_of(device)
        program, name = build(device, case.kernel.source), str(case.kernel.name)
        renamed = POCL_PREFIX + name in program.kernel_names.split(";")
        self.kernel = cl.Kernel(program, POCL_PREFIX + name if renamed else name)
        parameters = _parameters(self.kernel)
        self.arguments = bind(parameters, case.arguments)
        constant = {parameter.name for parameter in parameters if parameter.space == "constant"}
        check_limits(self.kernel, self.queue.device, case, constant)
        self.buffers: dict[str, cl.Buffer] = {}
        self.guards: dict[str, NDArray[Any]] = {}
        self.outputs = {
            a.name: np.empty(a.length, a.dtype)
            for a in self.arguments
            if a.fetched or a.role == "device"
        }
        for position, argument in enumerate(self.arguments):
            if argument.role == "local":
                local: Any = cl.LocalMemory(argument.bytes)  # PyOpenCL's annotation omits it.
                self.kernel.set_arg(position, local)
            elif argument.role == "value":
                self.kernel.set_arg(position, argument.data(case.names).tobytes())
            else:
                self.kernel.set_arg(position, self._allocate(argument, argument.name in constant))

    def _allocate(self, argument: Argument, is_constant: bool) -> cl.Buffer:
        guard = GUARD[: 0 if is_constant else self.queue.device.max_mem_alloc_size - argument.bytes]
        size = argument.bytes + guard.nbytes
        buffer = cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, size)
        self.buffers[argument.name] = buffer
        if guard.size:
            self.guards[argument.name] = guard
            cl.enqueue_copy(self.queue, buffer, guard, dst_offset=argument.bytes)
        return buffer

    def run(self, inputs: Arrays) -> float:
        """Returns the milliseconds of one round trip. Every run starts from the same state."""
        queue, buffers = self.queue, self.buffers
        for argument in self.arguments:
            if argument.is_buffer and not argument.sent:
                cl.enqueue_copy(queue, buffers[argument.name], inputs[argument.name])
        sent = [(buffers[a.name], inputs[a.name]) for a in self.arguments if a.sent]
        fetched = [(self.outputs[a.name], buffers[a.name]) for a in self.arguments if a.fetched]
        grid = (self.case.global_size, self.case.local_size)
        return round_trip(queue, sent, self.kernel, *grid, fetched) * 1e3

    def fetch_resident(self) -> None:
        """Copies the buffers that stay on the device into `outputs`, outside any timed run."""
        for name in (argument.name for argument in self.arguments if argument.role == "device"):
            cl.enqueue_copy(self.queue, self.outputs[name], self.buffers[name])

    def check_bounds(self) -> None:
        for argument in self.arguments:
            if (guard := self.guards.get(argument.name)) is not None:
                buffer, after = self.buffers[argument.name], np.empty_like(guard)
                cl.enqueue_copy(self.queue, after, buffer, src_offset=argument.bytes)
                if not np.array_equal(after, guard):
                    raise UserError(f"it writes past the end of '{argument.name}'.")


def _compare(launches: Mapping[str, _PreparedLaunch], tolerance: float) -> None:
    """Refuses launches whose outputs differ from those of the first."""
    (first, reference), *others = launches.items()
    for choice, launch in others:
        for name, expected in reference.outputs.items():
            actual = launch.outputs[name]
            if np.issubdtype(expected.dtype, np.integer):
                same = actual == expected
            else:
                # A sum that cancels to nearly zero has the error of its terms.
                finite = np.abs(expected[np.isfinite(expected)], dtype=np.float64)
                floor = tolerance * float(np.median(finite)) if finite.size else 0.0
                same = np.isclose(actual, expected, tolerance, floor, equal_nan=True)
            if not same.all():
                index = int(np.argmin(same))
                raise UserError(
                    f"the outputs disagree on {np.count_nonzero(~same)} of {same.size} values: "
                    f"{name}[{index}] is {expected[index]} on {first} and {actual[index]} on "
                    f"{choice}. If that is expected, raise 'tolerance' or set 'check: false'."
                )


def time_variants(
    announce: Announce, variants: Mapping[str, tuple[LocalDevice, Case]], protocol: Protocol
) -> dict[str, Timing]:
    """Times each variant. All get the first one's inputs, and must give its outputs."""
    _, case = next(iter(variants.values()))
    try:
        check_memory([_all_devices()[device.id] for device, _ in variants.values()], case)
        launches = {}
        for choice, (device, variant) in variants.items():
            announce(f"building for {choice}")
            launches[choice] = _PreparedLaunch(device.id, variant)
        announce("making its inputs")
        inputs = {a.name: a.data(case.names) for a in case.arguments if a.is_buffer}
        for choice, launch in launches.items():
            for _ in range(protocol.warmup):
                announce(f"running on {choice}")
                launch.run(inputs)
            launch.check_bounds()
            launch.fetch_resident()
        if case.tolerance is not None:
            announce("comparing outputs")
            _compare(launches, case.tolerance)
        times: dict[str, list[float]] = {choice: [] for choice in launches}
        announced = 0.0
        # The choices take turns, so that a busy moment on the machine slows them all.
        for _ in range(protocol.repeats):
            for choice, launch in launches.items():
                # Each message wakes the parent, which would compete with a short run for a core.
                if time.monotonic() - announced > HEARTBEAT_SECONDS:
                    announce("repeating its runs")
                    announced = time.monotonic()
                times[choice].append(launch.run(inputs))
    except cl.Error as error:
        raise UserError(explain(error)) from error
    except MemoryError as error:
        raise UserError("its buffers do not fit in memory.") from error
    quartiles = {choice: np.percentile(runs, [25, 50, 75]) for choice, runs in times.items()}
    return {choice: Timing(float(q[1]), float(q[2] - q[0])) for choice, q in quartiles.items()}
