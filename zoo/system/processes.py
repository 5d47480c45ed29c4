"""A command's process and its workers: what they share, and how they end."""

import gc
import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SHARED_FOLDER = "ZOO_SWEEP_FOLDER"
"""The environment variable through which a sweep names its `shared_folder`."""


def shared_folder() -> Path | None:
    """Returns the scratch folder that a training command shares with its workers, if it has one."""
    return Path(folder) if (folder := os.environ.get(SHARED_FOLDER)) else None


def find_modules_here() -> None:
    """Lets imports find the current folder's modules, but never in place of an installed one."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)


def import_for_good(module: str) -> None:
    """Imports `module`, and spares the collector its objects, which last as long as the process.

    Walking those of torch and Lightning again and again takes a third of a job's start-up.
    """
    if module in sys.modules:
        return
    collecting = gc.isenabled()
    gc.disable()
    try:
        importlib.import_module(module)
        gc.freeze()
    finally:
        if collecting:
            gc.enable()


@contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Delivers again a Ctrl-C that arrives in a finalizer, where Python would only print it."""
    usual = sys.unraisablehook
    repeats: list[threading.Timer] = []

    def hook(unraisable: "sys.UnraisableHookArgs") -> None:
        if not issubclass(unraisable.exc_type, KeyboardInterrupt):
            usual(unraisable)
            return
        # A little later, or it would be lost again in this very function.
        repeats.append(threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)))
        repeats[-1].start()

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual
        for repeat in repeats:
            repeat.cancel()
    if repeats:
        raise KeyboardInterrupt


def serve(parent: int) -> None:
    """Starts a pool's worker, which leaves Ctrl-C to `parent` and exits when that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # joblib takes a job's batches for a leak, and would replace a worker that has just spent
    # seconds on imports. It has no setting for that.
    if pool := sys.modules.get("joblib.externals.loky.process_executor"):
        vars(pool)["_USE_PSUTIL"] = False

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    # Windows reports a virtual environment's launcher as the parent, and never a new one.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
