"""Times the kernels of microbenchmarks.cl. Only the worker process imports this."""

import functools
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pyopencl as cl

from zoo.errors import UserError
from zoo.kernel import Source
from zoo.measure.opencl import Announce, build, explain, queue_of, round_trip
from zoo.system.text import MIB

SOURCE = Path(__file__).with_suffix(".cl")
GROUP = 256
MOST_TRIPS = 2**24
LARGEST_GPU_CACHE = 256 * MIB


def _power_of_two(limit: int) -> int:
    """Returns the largest power of two that is at most `limit`."""
    return 1 << max(limit, 1).bit_length() - 1


def buffer_bytes(device: cl.Device, quick: bool) -> int:
    """Returns a buffer's size that is far above the last cache's, as far as memory allows."""
    # The drivers of AMD's and NVIDIA's GPUs report their first caches.
    is_cpu = device.type & cl.device_type.CPU
    cache = device.global_mem_cache_size if is_cpu else LARGEST_GPU_CACHE
    wanted = max((64 if quick else 256) * MIB, 8 * cache)
    return _power_of_two(
        min(wanted, device.max_mem_alloc_size, device.global_mem_size // 8, 1024 * MIB)
    )


class _Bench:
    """One device's buffers. Rates are in billions a second, and leave out the launch's own cost."""

    def __init__(self, device: str, quick: bool) -> None:
        self.id, self.queue = device, queue_of(device)
        self.device = hardware = self.queue.device
        self.seconds, self.runs = (0.002, 3) if quick else (0.04, 9)
        self.widths = (16,) if quick else (1, 4, 8, 16)
        self.bytes = buffer_bytes(hardware, quick)
        self.copied = min(self.bytes // 2, 32 * MIB if quick else self.bytes)
        self.host = np.ones(self.bytes // 4, np.float32)
        self.out, self.ones = (
            cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, self.bytes) for _ in range(2)
        )
        for buffer in (self.out, self.ones):
            cl.enqueue_copy(self.queue, buffer, self.host)
        self.launch = self.trip_seconds(0, 0)

    def kernel(self, name: str, scalar: str = "float", width: int = 1) -> cl.Kernel:
        vector = f"{scalar}{width if width > 1 else ''}"
        flags = (f"-DT={scalar}", f"-DV={vector}", *["-DSCALAR_FLOAT"] * (vector == "float"))
        source = Source(SOURCE.read_text("utf-8"), str(SOURCE), flags=flags)
        kernel = cl.Kernel(build(self.id, source), name)
        kernel.set_args(self.out, self.ones, np.uint32(1))
        return kernel

    def group(self, kernel: cl.Kernel) -> int:
        most = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self.device)
        return _power_of_two(min(GROUP, most, self.device.max_work_item_sizes[0]))

    def trip_seconds(self, copies: int, size: int) -> float:
        """Times an empty kernel between `copies` in and as many out, as `zoo measure` would."""
        kernel, (sent, fetched) = self.kernel("touch"), np.split(self.host, 2)
        group = self.group(kernel)
        inputs = [(self.ones, sent[: size // 4])] * copies
        outputs = [(fetched[: size // 4], self.ones)] * copies
        times = []
        for _ in range(2 + self.runs * (1 if size > MIB else 40)):
            # There, other work lies between two runs, in which a driver's threads fall asleep.
            pause = time.perf_counter() + 2e-4
            while time.perf_counter() < pause:
                pass
            times.append(round_trip(self.queue, inputs, kernel, (group,), (group,), outputs))
        return median(times[2:])

    def _rates(self, run: Callable[[int], float], least: int, most: int) -> list[float]:
        """Returns the rate of each of several runs of an amount of work.

        The amount grows until every run is long enough, since a stall can make any one run long.
        """
        amount, times = least, list[float]()
        run(amount)
        while len(times) < self.runs:
            times.append(taken := run(amount))
            if amount < most and taken < self.seconds / (2 if times[1:] else 1):
                amount, times = min(most, amount * (8 if taken < self.seconds / 16 else 2)), []
        return [amount / max(taken - self.launch, taken / 2) / 1e9 for taken in times]

    def trips(self, kernel: cl.Kernel, alone: bool = False) -> list[float]:
        """Returns rates of loop trips, over a full device or in one work-item `alone`."""
        group = 1 if alone else self.group(kernel)
        per_unit = 8 if self.device.type & cl.device_type.CPU else 32
        groups = min(per_unit * self.device.max_compute_units, self.bytes // 4 // group)
        items = 1 if alone else groups * group

        def run(trips: int) -> float:
            kernel.set_arg(2, np.uint32(trips))
            return round_trip(self.queue, [], kernel, (items,), (group,), [])

        return [items * rate for rate in self._rates(run, 1, MOST_TRIPS)]

    def items(
        self, kernel: cl.Kernel, mask: int = 1, size: int = 4, whole: bool = False, group: int = 0
    ) -> list[float]:
        """Returns rates of work-items with `size` bytes each. `whole` keeps caches from serving."""
        group, most = group or self.group(kernel), self.bytes // size
        kernel.set_arg(2, np.uint32(mask))

        def run(items: int) -> float:
            return round_trip(self.queue, [], kernel, (items,), (group,), [])

        return self._rates(run, most if whole else GROUP, most)

    def arithmetic(self, scalar: str, widths: tuple[int, ...]) -> float:
        """Returns the rate of operations in multiply-adds, at the best of `widths`."""
        trips = {w: max(self.trips(self.kernel("multiply_add", scalar, w))) for w in widths}
        return max(2 * 48 * width * rate for width, rate in trips.items())

    def scalar_arithmetic(self) -> float:
        unrolled = 2 * 384 * max(self.items(self.kernel("multiply_add_unrolled")))
        return max(unrolled, self.arithmetic("float", (1,)))

    def reading(self, span: int) -> float:
        """Returns the rate at which bytes are read from the first `span` of the buffer."""
        rates, whole = [], span == self.bytes
        for width in self.widths:
            kernel, block = self.kernel("stream", width=width), 16 * 4 * width
            if span >= block * self.group(kernel):
                mask = span // (4 * width) - 1
                rates.append(block * max(self.items(kernel, mask, block if whole else 4, whole)))
        return max(rates)

    def memory(self) -> float:
        """Returns the memory's bandwidth. Some devices reach more if they also write."""
        width = self.widths[len(self.widths) // 3]
        moved = 8 * width * max(self.items(self.kernel("move", width=width), 1, 4 * width, True))
        return max(moved, self.reading(self.bytes))

    def copy_cost(self) -> float:
        """Returns the fixed seconds of one copy, which are above 0 however noisy the runs are."""
        return max((self.trip_seconds(2, 4) - self.trip_seconds(0, 0)) / 4, 1e-7)

    def copying(self, size: int) -> float:
        taken = self.trip_seconds(1, size)
        return 2 * size / max(taken - self.trip_seconds(1, 4), taken / 10) / 1e9

    def cache(self) -> float:
        # A GPU's driver may report a nearer cache than its last, and that one holds at least this.
        return self.reading(_power_of_two(max(self.device.global_mem_cache_size // 4, MIB // 4)))


_FIGURES: dict[str, Callable[[_Bench], float]] = {
    "clock_mhz": lambda b: b.device.max_clock_frequency,
    "cache_bytes": lambda b: b.device.global_mem_cache_size,
    "memory_bytes": lambda b: b.device.global_mem_size,
    "max_group": lambda b: b.device.max_work_group_size,
    "local_bytes": lambda b: b.device.local_mem_size,
    "shared_memory": lambda b: b.device.host_unified_memory,
    "launch_us": lambda b: b.launch * 1e6,
    "gflops": lambda b: b.arithmetic("float", b.widths),
    "scalar_gflops": _Bench.scalar_arithmetic,
    "double_gflops": lambda b: (
        b.arithmetic("double", b.widths) if "fp64" in b.device.extensions else 0
    ),
    "integer_gops": lambda b: b.arithmetic("uint", b.widths),
    "memory_gbps": _Bench.memory,
    "copy_gbps": lambda b: b.copying(b.copied),
    "copy_us": lambda b: b.copy_cost() * 1e6,
    "cached_copy_gbps": lambda b: b.copying(MIB),
    "cache_gbps": _Bench.cache,
    "chain_ns": lambda b: 1 / 16 / median(b.trips(b.kernel("chain"), alone=True)),
    "loop_gops": lambda b: 4 * 20 * median(b.trips(b.kernel("scalars"))),
    "maths_gops": lambda b: 3 * median(b.trips(b.kernel("maths"))),
    "sqrt_gops": lambda b: 3 * median(b.trips(b.kernel("roots"))),
    "divide_gops": lambda b: 3 * median(b.trips(b.kernel("quotients"))),
    "gather_gops": lambda b: median(b.items(b.kernel("gather"), b.bytes // 4 - 1)),
    "atomic_gops": lambda b: median(b.items(b.kernel("atomics"), 2**16 - 1)),
    "contended_atomic_gops": lambda b: median(b.items(b.kernel("atomics"), 0)),
    "barrier_gops": lambda b: 2 * median(b.trips(b.kernel("barriers"))),
    "item_gops": lambda b: median(b.items(b.kernel("touch"), size=16)),
    "group_mops": lambda b: 1e3 * median(b.items(b.kernel("touch"), group=1)),
}
_bench = functools.lru_cache(maxsize=1)(_Bench)


def measure(announce: Announce, device: str, figure: str, quick: bool) -> float:
    """Returns one figure of a profile, or 0 where the device has none."""
    announce(f"measuring {figure}")
    try:
        return float(_FIGURES[figure](_bench(device, quick)))
    except cl.Error as error:
        raise UserError(explain(error)) from error
