"""Workers that crash, hang, and outlive nobody."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from zoo.errors import UserError
from zoo.system.worker import Worker, WorkerCrash, WorkerFailure, WorkerTimeout, announce


def test_each_kind_of_failure_is_told_apart_and_the_next_call_works():
    def refuse():
        raise UserError("No.")

    def crash():
        announce("linking", 60)
        os.kill(os.getpid(), signal.SIGSEGV)

    def hang():
        announce("waiting", 0.2)
        time.sleep(60)

    with Worker() as worker:
        for function, kind, message in [
            (refuse, UserError, "^No.$"),
            (lambda: 1 / 0, WorkerFailure, "unexpected ZeroDivisionError"),
            (crash, WorkerCrash, r"crashed while linking \(Segmentation fault"),
            (hang, WorkerTimeout, "after 0.2 s of waiting"),
        ]:
            with pytest.raises(kind, match=message):
                worker.call(function, seconds=60)
            assert worker.call(lambda x: print("noise") or x + 1, 1, seconds=60) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the time limit ends them")
@pytest.mark.parametrize("forks", [False, True])
def test_workers_end_with_a_killed_caller_even_while_native_code_holds_them(forks, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    program = f"""
import ctypes, os, sys
from zoo.system import worker
if {forks}:
    worker.allow_forks()
    sys.copied = True
def hold():
    with open({str(pipe)!r}, "w") as pipe:
        pipe.write(str(hasattr(sys, "copied")))
    ctypes.PyDLL(None).sleep(600)
busy, idle = worker.Worker(), worker.Worker()
busy.start(), idle.start()
busy.call(hold, seconds=600)
"""
    with subprocess.Popen([sys.executable, "-c", program]) as caller:
        copied = pipe.read_text()
        workers = psutil.Process(caller.pid).children()
        caller.kill()
    assert copied == str(forks) and len(workers) == 2
    deadline = time.monotonic() + 20
    for process in workers:
        try:
            while process.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.02)
        except psutil.NoSuchProcess:
            continue
