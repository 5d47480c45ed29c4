"""A job's folder: whether it is finished, its lock and its log."""

import faulthandler
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from zoo.errors import UserError
from zoo.pretrained.container import refusing, unpack
from zoo.results.files import read_result

log = logging.getLogger(__name__)

_LOG = "job.log"


def is_finished(folder: Path) -> bool:
    """Whether the result is whole and, with `save=true`, each platform's checkpoint too."""
    try:
        result = read_result(folder)
        if not result.info.config.get("save"):
            return True
        checkpoints = list(folder.glob("checkpoint-*/"))
        return sum(map(_is_sound, checkpoints)) >= len(result.predictions)
    except UserError:
        return False


def _is_sound(checkpoint: Path) -> bool:
    with suppress(UserError), refusing(checkpoint.name):
        return bool(unpack(checkpoint))
    return False


@contextmanager
def output_logged(folder: Path) -> Iterator[None]:
    """Sends a worker's prints and crash dump to the job's log, off the command's display."""
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, folder / _LOG)
        file = stack.enter_context((folder / _LOG).open("ab"))
        for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
            saved = os.dup(descriptor)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, descriptor)
            stack.callback(stream.flush)
            os.dup2(file.fileno(), descriptor)
        faulthandler.enable(2)
        yield


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        if not path.stat().st_size:
            path.unlink()


def log_error(folder: Path, error: BaseException) -> str:
    """Adds the traceback to the job's log, and returns the sentence that points to it."""
    try:
        folder.mkdir(exist_ok=True)
        with (folder / _LOG).open("a", errors="backslashreplace") as file:
            traceback.print_exception(error, file=file)
    except OSError:
        return ""
    return f" See {folder / _LOG}"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds the job's lock, which the operating system drops when its process dies."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning(
            "Another command is writing to %s. Waiting for the jobs it runs.", folder.parent
        )
        lock.acquire(poll_interval=0.5)
    try:
        yield
    finally:
        lock.release()
