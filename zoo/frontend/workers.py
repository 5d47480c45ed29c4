"""Run functions in other processes, so that a crash or hang in LLVM costs only one result.

`multiprocessing` would import the caller's main module, and with it torch, and loky loses every
pending call when one worker dies. A worker here is a bare Python that answers over its pipes.
"""

import atexit
import contextlib
import faulthandler
import gc
import os
import pickle
import queue
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from zoo.errors import UserError
from zoo.frontend import limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 16
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def _attempt(request: bytes, name: str) -> bytes:
    try:
        function, item = pickle.loads(request)
        return pickle.dumps(function(item))
    except UserError as error:
        message = str(error)
    except (MemoryError, RecursionError):
        message = f"{name} is too large or too deeply nested. Simplify it."
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{name}: unexpected {error!r} at {place.filename}:{place.lineno}."
    return pickle.dumps(UserError(message))


def serve() -> None:
    """A worker's life: answer requests until the caller closes the pipe or dies."""
    answers = os.fdopen(os.dup(1), "wb")
    # Native code prints too, and must not write into the answers.
    os.dup2(2, 1)
    # A large kernel is a million small objects, which the default setting would scan many times.
    gc.set_threshold(200_000)
    with contextlib.suppress(EOFError):
        while True:
            request, name, seconds = pickle.load(sys.stdin.buffer)
            # This watchdog is a C thread, so it also ends a hang that holds the interpreter.
            faulthandler.dump_traceback_later(seconds, exit=True)
            answer = _attempt(request, name)
            faulthandler.cancel_dump_traceback_later()
            answers.write(answer)
            answers.flush()


def _surroundings() -> object:
    """What a worker inherits. It can be used again only while these stay the same."""
    settings = {name: value for name, value in os.environ.items() if name.startswith("ZOO_")}
    return os.getpid(), Path.cwd(), list(sys.path), settings


class _Worker:
    """One process, started on first use and again after it dies."""

    def __init__(self) -> None:
        self.surroundings = _surroundings()
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function: Callable[[Any], Any], item: object, name: str) -> Any:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # NumPy would start a thread for each core in each worker.
                env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )
        process, seconds = self._process, limits.EXTRACT_SECONDS
        assert process.stdin and process.stdout
        # cloudpickle also carries a representation that a script or a notebook defines.
        request = cloudpickle.dumps((function, item))
        start = time.monotonic()
        try:
            pickle.dump((request, name, seconds), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
        if time.monotonic() - start >= seconds:
            return UserError(f"{name} took longer than the limit of {seconds} s. Simplify it.")
        return UserError(f"The compiler crashed on {name}. Check that it is valid, or simplify it.")

    def kill(self) -> None:
        """Make a call that another thread has in progress return."""
        if process := self._process:
            process.kill()

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with contextlib.suppress(OSError), process:
                process.kill()


# One worker outlives a call, which spares a caller that asks for one kernel at a time the start.
_spare: queue.Queue[_Worker] = queue.Queue(maxsize=1)


@atexit.register
def _stop_spare() -> None:
    with contextlib.suppress(queue.Empty):
        _spare.get_nowait().stop()


def _hire() -> _Worker:
    with contextlib.suppress(queue.Empty):
        worker = _spare.get_nowait()
        if worker.surroundings == _surroundings():
            return worker
        worker.stop()
    return _Worker()


def parallelism(jobs: int) -> int:
    """How many of `jobs` to run at once."""
    if jobs <= 1:
        return 1
    from joblib import cpu_count

    return min(jobs, int(cpu_count()), _MOST_WORKERS)


def run_each(
    function: Callable[[Item], Result], items: Sequence[Item], names: Sequence[str]
) -> Generator[tuple[int, Result | UserError], None, None]:
    """Yield each item's position and result as it is ready. `names` are for error messages."""
    workers = [_hire() for _ in range(parallelism(len(items)))]
    free: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    for worker in workers:
        free.put(worker)

    def run(position: int) -> tuple[int, Result | UserError]:
        worker = free.get()
        try:
            return position, worker.call(function, items[position], names[position])
        finally:
            free.put(worker)

    threads = ThreadPoolExecutor(len(workers))
    try:
        for future in as_completed([threads.submit(run, i) for i in range(len(items))]):
            yield future.result()
        with contextlib.suppress(queue.Full):
            _spare.put_nowait(workers[-1])
            workers.pop()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.kill()
        threads.shutdown()
        for worker in workers:
            worker.stop()


def run_all(
    function: Callable[[Item], Result], items: Sequence[Item], names: Sequence[str]
) -> list[Result | UserError]:
    """The results of `run_each`, in the order of `items`."""
    results = dict(run_each(function, items, names))
    return [results[position] for position in range(len(items))]
