import gc
import json
import os
import socket
import subprocess
import sys
from functools import partial

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

MIRROR = os.environ.get("ZOO_DATA_MIRROR")
FIRST = ("tests/sweep/", "tests/test_")
"""These files have few tests, and long ones. Started last, they would leave a worker idle."""

# Two workers that each spin on every core only slow each other down.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Without bytecode, each of the hundreds of processes that the tests start would compile zoo anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# The services' clients default to a port of our own that refuses all. This is set before any test
# is collected, because the hub's client reads the environment only when it is imported.
_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
for _name in ("HF_ENDPOINT", "WANDB_BASE_URL"):
    os.environ[_name] = f"http://127.0.0.1:{_closed.getsockname()[1]}"
os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "WANDB_ERROR_REPORTING": "false"}


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    """Tests share one fresh cache and an empty mirror, so none can reach an outside host."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZOO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ZOO_DATA_MIRROR", str(tmp_path_factory.mktemp("empty-mirror")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("no-calibration")))
        patch.setenv("WANDB_MODE", "offline")
        for name in ("ZOO_CHECKPOINTS", "ZOO_CLANG"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def published_data(request, tmp_path_factory, monkeypatch):
    """Only marked tests get the mirror, and a cache of their own for what they download.

    Fixtures of a wider scope are set up earlier, so they never see the mirror.
    """
    if request.node.get_closest_marker("published"):
        monkeypatch.setenv("ZOO_DATA_MIRROR", MIRROR)
        # The workers of one run share it, so that the published kernels are compiled once.
        base = tmp_path_factory.getbasetemp()
        run = base.parent if hasattr(request.config, "workerinput") else base
        monkeypatch.setenv("ZOO_CACHE", str(run / "published-cache"))


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(FIRST))
    if not MIRROR:
        for item in items:
            if item.get_closest_marker("published"):
                item.add_marker(pytest.mark.skip(reason="ZOO_DATA_MIRROR is not set"))


def pytest_collection_finish():
    """Spare the collector the libraries' objects, which it would walk after each job."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, which saves importing torch again."""
    from zoo.cli.main import main

    def run(*arguments):
        words = [str(argument) for argument in arguments]
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        return subprocess.CompletedProcess(words, status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def zoo_process():
    """Run a command as a user does, in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "zoo", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture
def json_of(cli):
    """Run a command that must succeed, and return what it prints with --json."""

    def run(*arguments):
        done = cli(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def predict(json_of):
    return partial(json_of, "predict")
