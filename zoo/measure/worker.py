"""Kernels run in a process of their own, because a bad one takes its process down with it."""

import faulthandler
import multiprocessing
import os
import signal
import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Self

from zoo.errors import UserError
from zoo.measure.plan import Case, Device, Protocol, Timing

START_SECONDS = 120.0
"""For loading the drivers and trying them, which a short limit for kernels must not cut off."""
ORPHAN_SECONDS = 10.0


class KernelFailure(Exception):
    """One request failed. The message completes a sentence about the kernel."""


class _Crash(KernelFailure):
    pass


def _serve(pipe: Connection, environment: Mapping[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    # PyOpenCL's cache of binaries loses the names of arguments. Drivers keep their own caches.
    os.environ.update(environment, PYOPENCL_NO_CACHE="1")
    # Linux often wakes PoCL's threads on one core, and a short kernel ends before they are moved.
    # PoCL pins thread i to core i, which suits only a process that may use every core.
    if sys.platform == "linux" and len(os.sched_getaffinity(0)) == os.cpu_count():
        os.environ.setdefault("POCL_AFFINITY", "1")
    # Kernels may printf on every run, and drivers repeat there what their errors already say.
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    limit = START_SECONDS

    def announce(stage: str) -> None:
        # Ends a hung kernel whose parent was killed. Unlike a thread, this does not need the GIL.
        faulthandler.dump_traceback_later(limit + ORPHAN_SECONDS, exit=True, file=silence)
        pipe.send(("stage", stage))

    while True:
        try:
            function, arguments, limit = pipe.recv()
        except EOFError:
            return
        try:
            from zoo.measure import opencl

            answer = ("done", getattr(opencl, function)(announce, *arguments))
        except UserError as error:
            answer = ("failed", str(error))
        except Exception as error:
            answer = ("failed", f"{type(error).__name__}: {error}")
        faulthandler.cancel_dump_traceback_later()
        pipe.send(answer)


class Worker:
    """Starts its process when needed, and again after a failure. Use it in a `with` block."""

    def __init__(self) -> None:
        self.environment: Mapping[str, str] = {}
        self._running: tuple[BaseProcess, Connection] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def stop(self) -> None:
        if self._running:
            (process, pipe), self._running = self._running, None
            process.kill()
            process.join()
            pipe.close()

    def devices(self) -> list[Device]:
        devices: list[Device] = self._ask("list_devices", (), START_SECONDS)
        return devices

    def time(
        self, case: Case, devices: Mapping[str, Device], protocol: Protocol
    ) -> dict[str, Timing]:
        request = ("time_case", (case, devices, protocol), protocol.timeout)
        used = self._running is not None
        try:
            timings: dict[str, Timing] = self._ask(*request)
        except _Crash:
            if not used:
                raise
            # An earlier kernel may have damaged the process. Blame only one that crashes alone.
            timings = self._ask(*request)
        return timings

    def _ask(self, function: str, arguments: tuple[Any, ...], limit: float) -> Any:
        if self._running is None:
            # Drivers do not survive a fork.
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            started = context.Process(target=_serve, args=(theirs, self.environment), daemon=True)
            started.start()
            theirs.close()
            self._running = started, ours
        process, pipe = self._running
        stage, wait = "starting", START_SECONDS
        try:
            pipe.send((function, arguments, limit))
            while pipe.poll(wait):
                kind, content = pipe.recv()
                if kind == "done":
                    return content
                if kind == "failed":
                    failure = KernelFailure(content)
                    break
                stage, wait = content, limit
            else:
                failure = KernelFailure(
                    f"it was stopped after {wait:g} s of {stage}. "
                    "If it is slow and not hung, raise --timeout."
                )
        except (EOFError, ConnectionError):
            process.join(ORPHAN_SECONDS)
            code = process.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            failure = _Crash(f"it crashed while {stage} ({cause}).")
        self.stop()
        raise failure
