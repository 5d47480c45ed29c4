"""Calls functions in another process, so that a crash or a hang in native code costs one result.

`multiprocessing` would import the caller's main module, and with it torch, and loky loses every
pending call when one worker dies. A worker here is a bare Python that answers over its pipes.
"""

import contextlib
import contextvars
import faulthandler
import gc
import io
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, NoReturn, Self, TypeVar

from zoo.errors import UserError

Result = TypeVar("Result")

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_THREADED_LIBRARIES = ("torch", "pyopencl", "sklearn")

_may_fork = False
_answers: BinaryIO | None = None


class WorkerFailure(Exception):
    """A call gave no result, for another reason than a `UserError`."""


class WorkerCrash(WorkerFailure):
    """The process died. The message is like `crashed while linking (Segmentation fault)`."""


class WorkerTimeout(WorkerFailure):
    """The message is like `was stopped after 60 s of linking`."""


def allow_forks() -> None:
    """Lets workers start as copies of this process, which saves them every import.

    Only a program that knows all the code in its process can say that this is safe.
    """
    global _may_fork
    _may_fork = sys.platform == "linux"


def _send(*message: object) -> None:
    assert _answers, "Only a worker has a caller to answer."
    _answers.write(pickle.dumps(message))
    _answers.flush()


def _allow(seconds: float) -> None:
    # This watchdog is a C thread, so it also ends a hang that holds the interpreter.
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)


def announce(stage: str, seconds: float) -> None:
    """Tells the caller a worker's stage, such as `linking`, and allows that stage `seconds`."""
    _send("stage", (stage, seconds, time.time()))
    _allow(seconds)


def _end_with_caller(pipe: int) -> None:
    """Has the system kill this process when `pipe`, which the caller never reads, is closed.

    A thread that watched would need the interpreter, and Linux's signal for a parent's death comes
    when the thread that started this process ends. Other systems wait for the call's time limit.
    """
    if sys.platform == "linux":
        import fcntl

        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(pipe, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
        os.write(pipe, b"\n")  # Raises if the caller has gone already.


def serve() -> None:
    """Answers a caller's requests in a worker, until the caller closes the pipe or dies."""
    global _answers
    # The caller decides what Ctrl-C means, but on Windows it cannot stop waiting for an answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN if os.name == "posix" else signal.SIG_DFL)
    requests, _answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _end_with_caller(os.dup(2))
    # Native code prints too, and must not write into the answers.
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    # A large kernel is a million small objects, which the default setting would scan many times.
    gc.set_threshold(200_000)
    with contextlib.suppress(EOFError):
        while True:
            request, seconds = pickle.load(requests)
            _allow(seconds)
            try:
                function, arguments = pickle.loads(request)
                _send("done", function(*arguments))
            except UserError as error:
                _send("raise", UserError(str(error)))
            except (MemoryError, RecursionError):
                _send("raise", WorkerFailure("is too large or too deeply nested"))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                cause = f"met an unexpected {error!r} at {place.filename}:{place.lineno}"
                _send("raise", WorkerFailure(cause))
            faulthandler.cancel_dump_traceback_later()


class _Fork:
    """A copy of this process that serves, with as much of `Popen` as a worker needs."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        requests, answers, errors = os.pipe(), os.pipe(), os.pipe()
        theirs = (requests[0], answers[1], errors[1])
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of daemons.
            self.pid = os.fork()
        if not self.pid:
            self._become_worker(theirs, environment)
        for end in theirs:
            os.close(end)
        self.stdin = os.fdopen(requests[1], "wb")
        self.stdout, self.stderr = os.fdopen(answers[0], "rb"), os.fdopen(errors[0], "rb")
        self.returncode: int | None = None

    @staticmethod
    def _become_worker(streams: tuple[int, ...], environment: Mapping[str, str]) -> NoReturn:
        try:
            gc.freeze()  # The caller's garbage must not close files here.
            for number, end in enumerate(streams):
                os.dup2(end, number)
            # Such as the pipes of other workers, which would keep those alive.
            os.closerange(3, os.sysconf("SC_OPEN_MAX"))
            os.environ.update(environment)
            # A live display stands in for these, and its lock may have been copied while held.
            sys.stdout = sys.stderr = io.StringIO()
            logging.disable()
            contextvars.Context().run(serve)
        finally:
            os._exit(0)

    def _reap(self, options: int) -> int | None:
        if self.returncode is None and (ended := os.waitpid(self.pid, options))[0]:
            self.returncode = os.waitstatus_to_exitcode(ended[1])
        return self.returncode

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self) -> int | None:
        return self._reap(0)

    def kill(self) -> None:
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class Worker:
    """A process that starts on first use and again after it dies, with `environment` added."""

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self.environment = dict(environment or {})
        self._process: subprocess.Popen[bytes] | _Fork | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """Starts the process now. That is quickest while the caller has no other thread."""
        if self.running:
            return
        self.stop()
        # The daemons that draw progress hold no lock that a worker needs.
        alone = sum(not thread.daemon for thread in threading.enumerate()) == 1
        if _may_fork and alone and not sys.modules.keys() & _THREADED_LIBRARIES:
            self._process = _Fork(self.environment)
        else:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | self.environment,
            )

    def call(
        self,
        function: Callable[..., Result],
        *arguments: object,
        seconds: float,
    ) -> Result:
        """Returns `function(*arguments)`, or raises its `UserError` or a `WorkerFailure`.

        It has `seconds`, until it announces a stage with a limit of its own.
        """
        # cloudpickle also carries a function that a script or a notebook defines.
        import cloudpickle

        request = cloudpickle.dumps((function, arguments))
        self.start()
        process, stage, since = self._process, "", time.time()
        assert process and process.stdin and process.stdout
        try:
            pickle.dump((request, seconds), process.stdin)
            process.stdin.flush()
            while (message := pickle.load(process.stdout))[0] == "stage":
                stage, seconds, since = message[1]
        except (EOFError, OSError, pickle.UnpicklingError):
            code = self.stop() or 0
            if code == 1 and time.time() - since >= seconds:
                during = f" of {stage}" if stage else ""
                raise WorkerTimeout(f"was stopped after {seconds:g} s{during}") from None
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise WorkerCrash(f"crashed{f' while {stage}' if stage else ''} ({cause})") from None
        except BaseException:
            self.stop()  # Or the next call would get this one's answer.
            raise
        content: Any = message[1]
        if message[0] == "raise":
            raise content
        result: Result = content
        return result

    def kill(self) -> None:
        """Makes a call that another thread has in progress return."""
        if process := self._process:
            process.kill()

    def stop(self) -> int | None:
        """Ends the process, and returns its exit status."""
        process, self._process = self._process, None
        if not process:
            return None
        process.kill()
        status = process.wait()
        for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
            with contextlib.suppress(OSError):
                pipe.close()
        return status
