"""Sweeps in real processes, under each launcher, and what survives when those die."""

import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from sweep_parts import write_data

from zoo.cli.main import main

FOLDS = 3
TWO_WORKERS = "hydra.launcher.n_jobs=2"
SERIAL = "hydra/launcher=basic"


@pytest.fixture(scope="module")
def ggnn(tmp_path_factory):
    return [
        "datamodule=csv",
        f"datamodule.path={write_data(tmp_path_factory.mktemp('data'))}",
        "model=ggnn_cdfg",
        f"split.folds={FOLDS}",
        "trainer.max_epochs=2",
        "trainer._target_=sweep_parts.Troubled",
        "+trainer.seed=${seed}",
        "logger=none",
    ]


def prepare(patch, folder):
    patch.chdir(folder)
    patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    patch.setenv("ZOO_TEST_JOURNAL", str(folder / "journal"))
    patch.setenv("ZOO_TEST_TROUBLE", "")


@pytest.fixture(autouse=True)
def in_own_folder(monkeypatch, tmp_path):
    prepare(monkeypatch, tmp_path)


def predictions(out="out"):
    """By seed. They hold the probabilities too, so equal ones mean equal weights."""
    return {
        json.loads(path.read_text())["seed"]: path.with_name("predictions.csv").read_text()
        for path in Path(out).glob("*/result.json")
    }


def journal(column):
    """Each fit's seed, the parent of its process, or the W&B server that it was told of."""
    return [line.split()[column] for line in Path("journal").read_text().splitlines()]


def fits():
    return Counter(map(int, journal(0)))


@pytest.fixture(scope="module")
def unbroken(ggnn, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        prepare(patch, tmp_path_factory.mktemp("serial"))
        assert main([*ggnn, "seed=0-3", SERIAL, "workers=1", "out=out"]) == 0
        found = predictions()
    assert len(set(found.values())) == 4
    return found


def of(found, *seeds):
    return {seed: found[seed] for seed in seeds}


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300
    while not condition():
        assert process is None or process.poll() is None, Path(process.errors).read_text()
        assert time.monotonic() < deadline
        time.sleep(0.1)


def stalled(count):
    return lambda: len(list(Path().glob("stalled-*"))) >= count


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def start():
    """Start a command in a process group of its own, as a shell does."""
    started = []

    def run(*arguments, trouble=""):
        name = f"command{len(started)}"
        with Path(f"{name}.out").open("w") as output, Path(f"{name}.err").open("w") as errors:
            process = subprocess.Popen(
                [sys.executable, "-m", "zoo", *arguments],
                env=os.environ | {"ZOO_TEST_TROUBLE": trouble},
                stdout=output,
                stderr=errors,
                start_new_session=True,
                # Tests that run in the background would hand down an ignored SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        process.output, process.errors = output.name, errors.name
        started.append(process)
        return process

    yield run
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def namespace(*kinds):
    """The command prefix that runs its arguments in new namespaces."""
    prefix = ["unshare", "--map-root-user", *kinds]
    with suppress(FileNotFoundError):
        if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode == 0:
            return prefix
    pytest.skip(f"This machine does not allow {shlex.join(prefix)}.")


def test_joblib_goes_on_beside_jobs_that_raise_or_crash_and_stops_at_ctrl_c(start, ggnn, unbroken):
    sweep = start(
        *ggnn, "-m", "seed=0-4", TWO_WORKERS, "out=out", trouble="0:raise 1:crash 4:stall"
    )

    def only_the_last_job_is_left():
        has_failed = Path(sweep.errors).read_text().count(" failed: ") == 2
        return has_failed and len(predictions()) == 2 and stalled(1)()

    wait_for(only_the_last_job_is_left, sweep)
    workers = psutil.Process(sweep.pid).children(recursive=True)
    os.killpg(sweep.pid, signal.SIGINT)
    assert sweep.wait(300) == 130
    wait_for(lambda: not any(map(alive, workers)))
    assert predictions() == of(unbroken, 2, 3)
    assert set(journal(1)) == {str(sweep.pid)}, "Every fit runs in a child of the command."

    table, errors = Path(sweep.output).read_text(), Path(sweep.errors).read_text()
    raised, crashed, sound = (next(Path("out").glob(f"*seed{seed}*")) for seed in range(3))
    assert "\nggnn_cdfg" in table
    assert f"{raised.name} (failed)" in table and f"{crashed.name} (failed)" in table
    assert "seed0 failed: RuntimeError: the loss caught fire." in errors
    assert "seed1 failed: Its process crashed" in errors
    assert errors.endswith("run the same command with out=out\nInterrupted.\n")
    assert "Traceback" not in errors and "chatter" not in table + errors

    assert "sweep_parts.py" in (raised / "job.log").read_text()
    assert "SIGKILL" in (crashed / "job.log").read_text()
    chatter = (sound / "job.log").read_text().splitlines()
    # The crash may have cut one of its fits short, which then began again.
    assert set(chatter) == {"A library's chatter."} and len(chatter) >= FOLDS


def test_a_second_sweep_waits_for_the_first_and_redoes_no_fold_when_that_is_killed(
    cli, start, ggnn, unbroken, caplog
):
    command = [*ggnn, "seed=0-3", "out=out"]
    first = start(*command, TWO_WORKERS, trouble="1:stall 2:stall")
    wait_for(stalled(2), first)
    workers = psutil.Process(first.pid).children(recursive=True)

    def kill_the_first():
        wait_for(lambda: "Another command" in caplog.text)
        time.sleep(0.3)
        meanwhile = predictions(), fits()
        first.kill()
        wait_for(lambda: not any(map(alive, workers)))
        return meanwhile

    with ThreadPoolExecutor(1) as thread:
        killing = thread.submit(kill_the_first)
        second = cli(*command, SERIAL)
    assert killing.result() == (of(unbroken, 0), {0: FOLDS, 1: 1, 2: 1})
    assert (second.returncode, "1 of 4 jobs" in second.stderr) == (0, True)
    assert predictions() == unbroken
    assert fits() == dict.fromkeys(range(4), FOLDS)
    assert "4 of 4 jobs" in cli(*command, SERIAL).stderr
    assert len(list(Path("out").iterdir())) == 4, "The killed command's messages are cleared away."


def test_submitit_gives_the_serial_predictions_beside_a_crash(cli, ggnn, unbroken, monkeypatch):
    # It would wait 15 seconds for the crashed job's answer to cross a network file system.
    monkeypatch.setattr(pytest.importorskip("submitit").Job, "_results_timeout_s", 1)
    monkeypatch.setenv("ZOO_TEST_TROUBLE", "0:crash")
    done = cli(*ggnn, "seed=0-1", "hydra/launcher=submitit_local", "out=out")
    assert done.returncode == 1
    assert "seed0 failed: Its process crashed" in done.stderr
    assert "submitit_local hides any GPU" in done.stderr
    assert predictions() == of(unbroken, 1)


ON_TWO_NODES = """
import fcntl, os, socket, struct, sys
from ray.cluster_utils import Cluster
from zoo.cli.main import main

fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # Loopback comes up.
cluster = Cluster(shutdown_at_exit=False)
node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
unused = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
for _ in range(2):
    cluster.add_node(**node, **unused)
os.environ["WANDB_BASE_URL"] += "/only-the-command-knows"
sys.exit(main([*sys.argv[1:], f"hydra.launcher.address={cluster.address}"]))
"""


def test_ray_on_two_nodes_gives_the_serial_predictions(ggnn, unbroken):
    pytest.importorskip("ray")
    # Loopback is the only network there, and all of Ray dies with the namespace's first process.
    isolated = namespace("--net", "--pid", "--mount-proc", "--kill-child")
    words = [*ggnn, "seed=0-3", "out=out", "hydra/launcher=ray"]
    # Short, because Ray keeps its sockets there.
    with tempfile.TemporaryDirectory(prefix="ray") as scratch:
        done = subprocess.run(
            [*isolated, sys.executable, "-c", ON_TWO_NODES, *words],
            env=os.environ
            | {
                "RAY_AUTH_TOKEN": secrets.token_hex(),
                "RAY_USAGE_STATS_ENABLED": "0",
                "RAY_TMPDIR": scratch,
                "HOME": scratch,
            },
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
    assert done.returncode == 0, done.stderr
    assert predictions() == unbroken
    assert len(set(journal(1))) == 2, "Both nodes run jobs."
    assert set(journal(2)) == {f"{os.environ['WANDB_BASE_URL']}/only-the-command-knows"}


def test_a_full_disk_is_named_and_leaves_finished_results_whole(ggnn, unbroken):
    Path("disk").mkdir()
    zoo = shlex.join([sys.executable, "-m", "zoo", *ggnn, "seed=0-3", SERIAL, "out=disk/out"])
    script = f"mount -t tmpfs -o size=64k tmpfs disk && {zoo}; s=$?; cp -r disk/out out; exit $s"
    done = subprocess.run(
        [*namespace("--mount"), "sh", "-c", script], capture_output=True, text=True, check=False
    )
    assert done.returncode == 1
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    finished = predictions()
    assert 0 < len(finished) < 4
    assert finished == of(unbroken, *finished)
