import json
import os
import struct
import sys
import time
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml
from hydra.utils import instantiate
from result_samples import TRUTH, folds_of, write_job
from stand_in import evaluated
from timed_stand_in import WORDS, timed_job
from wandb_server import HANG, serving

from zoo.results.comparison import compare
from zoo.results.files import read_result
from zoo.results.plots import plots
from zoo.system.processes import SHARED_FOLDER
from zoo.tracking import client, content
from zoo.tracking.base import announce
from zoo.training.cross_validation import CrossValidation

BLOCK = 32768
UNREACHABLE = os.environ["WANDB_BASE_URL"]
"""A closed port on loopback, which conftest.py holds."""


def tracker(name="wandb", **settings):
    path = Path(__file__).parents[2] / "conf" / "logger" / f"{name}.yaml"
    return instantiate(yaml.safe_load(path.read_text()), **settings)


def records(path):
    """The records of a run's log, which has LevelDB's log format behind a header of 7 bytes."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, position, pending = path.read_bytes(), 7, b""
    while position + 7 <= len(data):
        if BLOCK - position % BLOCK < 7:
            position += BLOCK - position % BLOCK
            continue
        _, size, kind = struct.unpack_from("<IHB", data, position)
        pending += data[position + 7 : position + 7 + size]
        position += 7 + size
        if kind in (1, 4):  # a whole record, or the last part of one
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


class Logged:
    def __init__(self, path):
        self.folder = path.parent
        self.records = list(records(path))
        (self.run,) = self.all("run")
        self.config = values(self.run.config.update)
        self.history = [values(step.item) for step in self.all("history")]
        self.summary = values(item for each in self.all("summary") for item in each.update)

    def all(self, kind):
        return [getattr(record, kind) for record in self.records if record.HasField(kind)]

    def table(self, name):
        (path,) = self.folder.glob(f"files/media/table/{name}_*")
        table = json.loads(path.read_text())
        return [dict(zip(table["columns"], line, strict=True)) for line in table["data"]]


def runs(out, job_type):
    found = map(Logged, out.glob("wandb/offline-run-*/*.wandb"))
    wanted = (each for each in found if each.run.job_type == job_type)
    return sorted(wanted, key=lambda each: each.run.display_name)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """A sweep of two jobs, of which the second was killed before its run was logged."""
    out = tmp_path_factory.mktemp("sweep")
    curves = [{"val_loss": (2, 1), "val_accuracy": (0, 1)}, {"val_loss": (4,)}]
    folds = [replace(f, curves=c) for f, c in zip(folds_of("GGGC"), curves, strict=True)]
    command = "zoo model=net model.width=8 logger.project=p 'out=my runs' seed="
    folders = [
        write_job(out / "a", folds, command=f"{command}0"),
        write_job(out / "b", TRUTH, seed=1, fingerprint="g", command=f"{command}1"),
    ]
    (out / "a/checkpoint-amd").mkdir()
    (out / "a/checkpoint-amd/weights.safetensors").write_bytes(b"weights")
    with client.environment({"WANDB_MODE": None, "WANDB_RUN_ID": "one"}):
        tracker().log_job(folders[0], out, "sweep-1")
        tracker().log_sweep([*folders, out / "failed"], out, "sweep-1")
    return out


def test_each_job_is_one_finished_offline_run_in_the_sweep_s_group(out):
    jobs = runs(out, "train")
    names = [f"devmap-toy-random-net-tokens width=8 seed{seed}" for seed in (0, 1)]
    assert [job.run.display_name for job in jobs] == names
    assert len({job.run.run_id for job in jobs}) == 2
    assert {(job.run.project, job.run.run_group) for job in jobs} == {("kernel-zoo", "sweep-1")}
    assert [job.all("exit")[0].exit_code for job in jobs] == [0, 0]
    assert jobs[0].config["setup"] == jobs[1].config["setup"]
    assert not any(job.all("stats") for job in jobs)


def test_a_run_holds_the_config_curves_scores_and_predictions(out):
    job = runs(out, "train")[0]
    assert job.config["model"] == {"width": 8}
    assert job.config["names"]["model"] == "net"
    curve = [(s["epoch"], s["loss"], s["fold_loss/amd/1"]) for s in job.history if "loss" in s]
    assert curve == [(1, 1.5, 2), (2, 0.5, 0.5)]
    assert job.summary["accuracy"] == job.summary["amd/accuracy"] == 0.75
    assert [step["val_loss"] for step in job.history if "val_loss" in step] == [3, 1]
    assert (job.summary["static_accuracy"], job.summary["amd/static_speedup"]) == (0.5, 1)
    assert job.summary["oracle_speedup"] == pytest.approx(8**0.25)
    assert [(fold["fold"], fold["accuracy"]) for fold in job.table("folds")] == [(0, 0.5), (1, 1)]
    wrong = [line for line in job.table("predictions") if line["truth"] != line["prediction"]]
    assert [(line["kernel"], line["row"], line["cost_GPU"]) for line in wrong] == [("b0", 2, 8)]


def test_a_checkpoint_is_an_artifact_kept_under_out(out):
    first, second = (
        [a for a in j.all("artifact") if a.type == "model"] for j in runs(out, "train")
    )
    (entry,) = first[0].manifest.contents
    assert (len(first), len(second), entry.path) == (1, 0, "weights.safetensors")
    assert Path(entry.local_path).read_bytes() == b"weights"
    assert Path(entry.local_path).is_relative_to(out.resolve())


def test_the_summary_run_holds_the_comparison_and_its_charts(out):
    (summary,) = runs(out, "summary")
    accuracies = {line["model"]: line["accuracy"] for line in summary.table("comparison")}
    assert summary.run.run_group == "sweep-1"
    assert accuracies == {"net": 0.875, "static": 0.5, "oracle": 1}
    assert len(list(summary.folder.glob("files/media/images/*.png"))) == len(plots(compare([out])))


def test_a_summary_is_logged_once_for_each_set_of_results(tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.results.plots.plots", lambda report: [])
    a, b, c = (write_job(tmp_path / str(seed), TRUTH, seed=seed) for seed in range(3))
    counts = []
    for folders in ([a], [a, b], [b, a], [a, b, c]):
        tracker().log_sweep(folders, tmp_path, "g")
        counts.append((len(runs(tmp_path, "train")), len(runs(tmp_path, "summary"))))
    assert counts == [(1, 0), (2, 1), (2, 1), (3, 2)]


def test_a_failed_plot_keeps_no_job_from_being_logged(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("zoo.results.plots.plots", lambda report: 1 / 0)
    folders = [write_job(tmp_path / str(seed), TRUTH, seed=seed) for seed in range(2)]
    tracker().log_sweep(folders, tmp_path, "g")
    assert (len(runs(tmp_path, "train")), len(runs(tmp_path, "summary"))) == (2, 0)
    assert "W&B could not log" in caplog.text


def test_logging_is_silent_and_leaves_nothing_elsewhere(tmp_path, monkeypatch, capfd):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    monkeypatch.chdir(elsewhere)
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "WANDB_DIR"):
        monkeypatch.setenv(name, str(elsewhere))
    before = dict(os.environ)
    tracker().log_job(write_job(tmp_path / "out/a", TRUTH), tmp_path / "out", "g")
    assert len(runs(tmp_path / "out", "train")) == 1
    assert capfd.readouterr() == ("", "")
    assert list(elsewhere.iterdir()) == []
    assert dict(os.environ) == before


@pytest.mark.parametrize("fault", ["no room", "bad project", "not installed"])
def test_a_failure_gives_one_warning_and_keeps_the_result(tmp_path, monkeypatch, caplog, fault):
    folder, logger = write_job(tmp_path / "a", TRUTH), tracker()
    if fault == "no room":
        (tmp_path / "wandb").write_text("a file in the way")
    elif fault == "bad project":
        logger = type(logger)(project="a/b")
    else:
        monkeypatch.setitem(sys.modules, "wandb", None)
    logger.log_job(folder, tmp_path, "g")
    assert [message.startswith("W&B could not log") for message in caplog.messages] == [True]
    assert read_result(folder).metrics()["amd"]["accuracy"] == 1


@pytest.mark.parametrize(("name", "mode"), [("none", "offline"), ("wandb", "disabled")])
def test_logging_can_be_turned_off(tmp_path, monkeypatch, name, mode):
    monkeypatch.setenv("WANDB_MODE", mode)
    folder = write_job(tmp_path / "a", TRUTH)
    tracker(name).log_job(folder, tmp_path, "g")
    tracker(name).log_sweep([folder], tmp_path, "g")
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(("name", "file"), [("csv", "metrics.csv"), ("tensorboard", "events.*")])
def test_a_fit_logs_in_a_cleared_folder_of_its_own(tmp_path, name, file):
    for fit in ("amd-fold0", "amd-fold1"):
        (tmp_path / "logs" / fit).mkdir(parents=True)
        (tmp_path / "logs" / fit / "stale").touch()
    logger = instantiate(tracker(name).fit_logger(tmp_path, "amd-fold0"))
    logger.log_metrics({"val_accuracy": 0.5}, step=0)
    logger.finalize("success")
    (log,) = tmp_path.glob(f"logs/amd-fold0/{file}")
    assert b"val_accuracy" in log.read_bytes()
    assert [path.parent.name for path in tmp_path.rglob("stale")] == ["amd-fold1"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving() as server:
        (tmp_path / "shared").mkdir()
        for name, value in {
            "HOME": tmp_path / "home",
            "NETRC": tmp_path / "netrc",
            "no_proxy": "127.0.0.1",
            SHARED_FOLDER: tmp_path / "shared",
            "WANDB_API_KEY": "0" * 40,
            "WANDB_BASE_URL": server.url,
            "WANDB_MODE": "online",
        }.items():
            monkeypatch.setenv(name, str(value))
        yield server


@pytest.fixture
def logged(caplog):
    """Ours, without the client's own log."""
    caplog.handler.addFilter(lambda record: record.name.startswith("zoo"))
    return caplog


def test_an_offline_job_is_sent_once_when_it_is_logged_again_online(server, tmp_path, logged):
    folder = write_job(tmp_path / "a", TRUTH)
    (folder / "checkpoint-amd").mkdir()
    (folder / "checkpoint-amd/weights.safetensors").write_bytes(b"weights")
    with client.environment({"WANDB_MODE": "offline"}):
        tracker().log_job(folder, tmp_path, "g")
    assert not server.asked
    tracker().log_job(folder, tmp_path, "g")
    ((run_id, run),) = server.runs.items()
    assert (run_id, run.finished) == (runs(tmp_path, "train")[0].run.run_id, True)
    assert json.loads(run.summary)["accuracy"] == 1
    assert b"weights" in server.files.values()
    server.asked.clear()
    tracker().log_sweep([folder], tmp_path, "g")
    assert (server.asked, logged.messages) == ([], [])


@pytest.mark.parametrize(
    ("part", "fault"),
    [("graphql", 503), ("graphql", HANG), ("stream", 503), ("stream", 403), ("file", 403)],
)
def test_after_a_failure_all_jobs_go_offline_and_a_rerun_resumes(
    server, tmp_path, logged, part, fault
):
    a, b = (write_job(tmp_path / name, TRUTH, fingerprint=name) for name in "ab")
    server.faults[part] = fault
    tracker(timeout=20 if fault == 403 else 0.5).log_job(a, tmp_path, "g")
    server.faults.clear()
    tracker().log_job(b, tmp_path, "g")
    (warning,) = logged.messages
    assert f"wandb sync {tmp_path}/wandb/offline-run-*" in warning
    assert fault != 403 or "403" in warning
    assert len(runs(tmp_path, "train")) == 2

    server.files.clear()
    with client.environment({SHARED_FOLDER: None}):
        tracker().log_job(a, tmp_path, "g")
    (run,) = server.runs.values()
    assert [json.loads(line)["_step"] for line in run.history] == [0, 1, 2]
    assert any("media/table/predictions" in path for path in server.files)
    assert logged.messages == [warning]


@pytest.mark.parametrize("fault", [None, 403, HANG], ids=["unreachable", "refusing", "hanging"])
def test_a_sweep_prints_its_table_whatever_the_server_does(
    cli, server, tmp_path, monkeypatch, fault
):
    server.faults["graphql"] = fault
    if not fault:
        monkeypatch.setenv("WANDB_BASE_URL", UNREACHABLE)
    words = "-m task=fpga_energy platform=arria10_k620 fold=0 model=static,random"
    done = cli(*words.split(), "logger.timeout=0.5", "hydra/launcher=basic", f"out={tmp_path}/out")
    assert (done.returncode, done.stderr.count("W&B did not take a run")) == (0, 1), done.stderr
    assert "random" in done.stdout
    assert all(read_result(job.parent).folds for job in tmp_path.glob("out/*/result.json"))
    assert len(runs(tmp_path / "out", "train")) == 2


def test_the_server_gets_the_first_epochs_while_the_job_trains(cli, server, tmp_path, monkeypatch):
    early = []

    def waiting(*arguments):
        """Stands before the second fold, until the server shows the first."""
        deadline = time.monotonic() + 30
        while server.runs and not early and time.monotonic() < deadline:
            early.extend(json.loads(line) for run in server.runs.values() for line in run.history)
            time.sleep(0.05)
        return evaluate(*arguments)

    evaluate = CrossValidation.evaluate
    monkeypatch.setattr(client, "_SENT_EVERY", 0.1)
    monkeypatch.setattr(CrossValidation, "evaluate", waiting)
    words = "task=runtime model=ggnn_cdfg trainer.max_epochs=2 split.folds=2 logger=wandb workers=1"
    done = cli(*WORDS, *words.split(), f"out={tmp_path}/out")
    assert (done.returncode, "W&B" in done.stderr) == (0, False), done.stderr
    result = read_result(next(tmp_path.glob("out/*/result.json")).parent)
    assert (early[0]["live/epoch"], early[0]["live/loss"]) == (1, result.folds[0].curve[0])
    (run,) = server.runs.values()
    history = list(map(json.loads, run.history))
    assert [step["live/epoch"] for step in history if "live/loss" in step] == [1, 2, 3, 4]
    assert [step["epoch"] for step in history if "loss" in step] == [1, 2]
    assert json.loads(run.summary)["error_factor"] == result.metrics()["gpus"]["error_factor"]


def test_each_curve_has_one_axis(out):
    # W&B picks at random among the patterns that a name matches.
    job = runs(out, "train")[0]
    axes = [(metric.name or metric.glob_name, metric.step_metric) for metric in job.all("metric")]
    expected = {"live/loss": "live/epoch", "loss": "epoch", "fold_val_loss/amd/1": "epoch"}
    for curve, axis in expected.items():
        assert {step for pattern, step in axes if fnmatch(curve, pattern)} == {axis}


def test_a_server_that_fails_during_training_costs_one_warning(server, tmp_path, logged):
    folder, logger = write_job(tmp_path / "a", TRUTH), tracker(timeout=1)
    with logger.following(read_result(folder).info, tmp_path, "g"):
        announce({"train_loss": 1})
        server.faults |= {"stream": 503, "graphql": 503}
        announce({"train_loss": 0.5})
    logger.log_job(folder, tmp_path, "g")
    assert [message.startswith("W&B did not take") for message in logged.messages] == [True]
    assert runs(tmp_path, "train")[0].summary["accuracy"] == 1


@pytest.mark.parametrize(("settings", "project"), [({}, "theirs"), ({"project": "typed"}, "typed")])
def test_the_environment_names_the_project_and_entity(tmp_path, monkeypatch, settings, project):
    monkeypatch.setenv("WANDB_PROJECT", "theirs")
    monkeypatch.setenv("WANDB_ENTITY", "team")
    tracker(**settings).log_job(write_job(tmp_path / "a", TRUTH), tmp_path, "g")
    (job,) = runs(tmp_path, "train")
    assert (job.run.project, job.run.entity) == (project, "team")


def test_a_job_is_not_logged_until_the_server_shows_it(server, tmp_path, monkeypatch, logged):
    monkeypatch.setattr("wandb_server.Handler.stream", lambda *_: {})
    tracker(timeout=1).log_job(write_job(tmp_path / "a", TRUTH), tmp_path, "g")
    assert "W&B did not take a run" in logged.text
    assert [path.suffix for path in (tmp_path / "wandb/logged").iterdir()] == [""]


def test_no_login_goes_offline_without_a_prompt(server, tmp_path, monkeypatch, logged):
    monkeypatch.delenv("WANDB_API_KEY")
    tracker().log_job(write_job(tmp_path / "a", TRUTH), tmp_path, "g")
    assert "wandb login" in logged.text
    assert (len(runs(tmp_path, "train")), server.asked) == (1, [])


@pytest.mark.filterwarnings("ignore::DeprecationWarning:wandb_workspaces")
def test_every_panel_of_the_dashboard_shows_something_that_is_logged(cli, out):
    words = "model=ggnn_cdfg", "trainer.max_epochs=1", "split=suite"
    job = timed_job(*words)
    timed = read_result(write_job(out.parent / "timed", evaluated(job, 1)))
    done = cli("dashboard", "--dry-run", "--entity", "team")
    view = json.loads(done.stdout)
    sections = view["spec"]["section"]["panelBankConfig"]["sections"]
    panels = [panel["config"] for section in sections for panel in section["panels"]]
    job, summary = runs(out, "train")[0], runs(out, "summary")[0]
    steps = (key.partition(".")[0] for step in job.history + summary.history for key in step)
    times = (*content.summary(timed), *next(content.history(timed)))
    steps = (*steps, *times, *content.live_point({"train_loss": 1}, 1))
    logged = {key for key in (*steps, *job.summary) if not key.startswith("_")}
    assert (done.returncode, view["entity"], view["project"]) == (0, "team", job.run.project)
    assert len(panels) == 21
    for panel in panels:
        named = [*panel.get("metrics", []), *panel.get("mediaKeys", [])]
        named += [
            panel[axis].removeprefix("summary:") for axis in ("xAxis", "yAxis") if axis in panel
        ]
        assert set(named) <= logged
        assert named or any(f'"val": "{key}"' in json.dumps(panel) for key in logged)


def test_the_dashboard_names_its_missing_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb_workspaces.workspaces", None)
    done = cli("dashboard", "--dry-run")
    assert done.returncode == 2
    assert "kernel-zoo[dashboard]" in done.stderr
