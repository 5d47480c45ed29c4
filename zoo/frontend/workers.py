"""The front end's pool of workers, in which a crash or a hang in LLVM costs only one result."""

import atexit
import contextlib
import os
import queue
import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import TypeVar

from zoo.errors import UserError
from zoo.frontend import limits
from zoo.system.worker import Worker, WorkerCrash, WorkerFailure, WorkerTimeout

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 16
# NumPy would start a thread for each core in each worker.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

# One worker outlives a call, which spares a caller that asks for one kernel at a time the start.
_spare: queue.Queue[tuple[Worker, object]] = queue.Queue(maxsize=1)


def _surroundings() -> object:
    """Returns what a worker inherits. It can be used again only while that stays the same."""
    settings = {name: value for name, value in os.environ.items() if name.startswith("ZOO_")}
    return os.getpid(), [Path(folder).absolute() for folder in sys.path], settings


@atexit.register
def _stop_spare() -> None:
    with contextlib.suppress(queue.Empty):
        _spare.get_nowait()[0].stop()


def _hire() -> Worker:
    with contextlib.suppress(queue.Empty):
        worker, surroundings = _spare.get_nowait()
        if surroundings == _surroundings():
            return worker
        worker.stop()
    return Worker(_ONE_THREAD)


def _in_folder(folder: Path, function: Callable[[Item], Result], item: Item) -> Result:
    """Calls a function in the caller's working folder, which may have changed since the start."""
    os.chdir(folder)
    return function(item)


def _attempt(
    worker: Worker, function: Callable[[Item], Result], item: Item, name: str
) -> Result | UserError:
    seconds = limits.EXTRACT_SECONDS
    try:
        return worker.call(partial(_in_folder, Path.cwd(), function, item), seconds=seconds)
    except UserError as error:
        return error
    except WorkerTimeout:
        return UserError(f"{name} took longer than the limit of {seconds} s. Simplify it.")
    except WorkerCrash:
        return UserError(f"The compiler crashed on {name}. Check that it is valid, or simplify it.")
    except WorkerFailure as failure:
        return UserError(f"{name} {failure}. Simplify it.")


def parallelism(jobs: int) -> int:
    """Returns how many of `jobs` to run at once."""
    if jobs <= 1:
        return 1
    from joblib import cpu_count

    return min(jobs, int(cpu_count()), _MOST_WORKERS)


def run_each(
    function: Callable[[Item], Result], items: Sequence[Item], names: Sequence[str]
) -> Generator[tuple[int, Result | UserError], None, None]:
    """Yields each item's position and result as it is ready. `names` are for error messages."""
    workers = [_hire() for _ in range(parallelism(len(items)))]
    free: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        worker.start()  # Before there are threads, which rule out a fork.
        free.put(worker)

    def run(position: int) -> tuple[int, Result | UserError]:
        worker = free.get()
        try:
            return position, _attempt(worker, function, items[position], names[position])
        finally:
            free.put(worker)

    threads = ThreadPoolExecutor(len(workers))
    try:
        for future in as_completed([threads.submit(run, i) for i in range(len(items))]):
            yield future.result()
        with contextlib.suppress(queue.Full):
            _spare.put_nowait((workers[-1], _surroundings()))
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
    """Returns the results of `run_each`, in the order of `items`."""
    results = dict(run_each(function, items, names))
    return [results[position] for position in range(len(items))]
