"""The OpenCL drivers run in a worker, because a bad kernel takes its process down with it."""

import functools
import importlib
import os
import sys
from collections.abc import Mapping
from typing import Any

from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.measure.plan import LocalDevice, Protocol, Timing
from zoo.system.worker import Worker, WorkerCrash, WorkerFailure, announce

START_SECONDS = 120.0
"""The time for loading and trying the drivers, which a kernel's short limit must not cut."""


class KernelFailure(Exception):
    """One request failed. The message completes a sentence about the kernel."""


def _run(name: str, arguments: tuple[object, ...], limit: float) -> object:
    """Calls a function of this package within the worker, which alone imports PyOpenCL."""
    announce("starting", START_SECONDS)
    module, _, function = name.rpartition(".")
    step = getattr(importlib.import_module(f"zoo.measure.{module}"), function)
    return step(functools.partial(announce, seconds=limit), *arguments)


class OpenCLWorker(Worker):
    """The process that holds the OpenCL drivers. Use it in a `with` block."""

    def __init__(self) -> None:
        # PyOpenCL's cache of binaries loses the names of arguments. Drivers keep their own caches.
        super().__init__({"PYOPENCL_NO_CACHE": "1"})
        # Linux often wakes PoCL's threads on one core, and a short kernel ends before they are
        # moved. PoCL pins thread i to core i, which suits only a process that may use every core.
        if sys.platform == "linux" and len(os.sched_getaffinity(0)) == os.cpu_count():
            self.environment["POCL_AFFINITY"] = os.environ.get("POCL_AFFINITY", "1")

    def devices(self) -> list[LocalDevice]:
        devices: list[LocalDevice] = self.ask("opencl.list_devices", (), START_SECONDS)
        return devices

    def time_variants(
        self, variants: Mapping[str, tuple[LocalDevice, Case]], protocol: Protocol
    ) -> dict[str, Timing]:
        request = ("opencl.time_variants", (variants, protocol), protocol.timeout)
        timings: dict[str, Timing] = self.ask(*request)
        return timings

    def ask(self, function: str, arguments: tuple[object, ...], limit: float) -> Any:
        """Calls `function` of this package, with a callback for its stages and `arguments`.

        Each stage has `limit` seconds. After any failure, the next call gets a new process.
        """
        used = self.running
        try:
            return self.call(_run, function, arguments, limit, seconds=START_SECONDS)
        except (UserError, WorkerFailure) as failure:
            self.stop()
            if used and isinstance(failure, WorkerCrash):
                # An earlier kernel may have damaged the process. Blame only one that crashes alone.
                return self.ask(function, arguments, limit)
            message = str(failure) if isinstance(failure, UserError) else f"it {failure}."
            raise KernelFailure(message) from failure
