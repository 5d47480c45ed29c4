"""From a command line to the configs of its jobs. Nothing here trains."""

import importlib.util
import shlex
import subprocess
import sys
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.singleton import Singleton
from hydra.types import RunMode
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from zoo.sweep import composer, launchers
from zoo.sweep.configs import Configs


@pytest.fixture(autouse=True)
def in_own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def jobs(cli):
    def composed(*arguments):
        done = cli(*arguments, "--cfg", "job")
        assert done.returncode == 0, done.stderr
        return list(yaml.safe_load_all(done.stdout))

    return composed


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.parametrize(
    "line", ["-m seed=0-2,7 fold=1-2", "seed=0-2,7 --multirun fold=1-2", "fold=1,2 seed=0,1-2,7"]
)
def test_ranges_are_inclusive_and_the_sweep_flag_may_stand_anywhere(jobs, line):
    found = [(job["seed"], job["fold"]) for job in jobs(*line.split())]
    assert found == [(seed, fold) for seed in (0, 1, 2, 7) for fold in (1, 2)]


@pytest.mark.parametrize(
    "line",
    [
        "model.trees=3 model=forest seed=4 +split.extra=[1,2] ~trainer.max_epochs ++fold=1",
        "model=forest hydra.launcher.n_jobs=3 out=${hydra:job.override_dirname} split={seed:5}",
    ],
)
def test_values_set_on_merged_files_give_the_config_that_hydra_composes(line):
    configs, words = Configs(), line.split()
    ours = configs.compose({word.lstrip("+~").partition("=")[0]: word for word in words})
    hydras = configs.loader.load_configuration("config", words, RunMode.RUN)
    assert OmegaConf.to_container(ours) == OmegaConf.to_container(hydras)


def test_configs_compose_after_a_launcher_has_made_hydra_import_its_plugins_again(monkeypatch):
    monkeypatch.setattr(composer, "_shipped", {})
    configs = Configs()
    configs.compose({})
    Singleton.set_state(Singleton.get_state())
    assert configs.compose({"model": "model=forest"}).hydra.runtime.choices.model == "forest"


def test_a_setting_that_refers_to_the_seed_follows_it(jobs):
    assert [job["split"]["seed"] for job in jobs("seed=3-5", "split.seed=${seed}")] == [3, 4, 5]


def test_fpga_energy_may_be_written_with_a_hyphen(jobs):
    hyphens = jobs("task=fpga-energy", "datamodule=fpga-energy", "model=static")
    assert hyphens == jobs("task=fpga_energy", "model=static")


@settings(max_examples=10)
@given(st.text(" ,()[]{}=:'\"\\*#é漢-a1/", min_size=1, max_size=10))
def test_a_path_arrives_as_typed(name):
    path = f"x{name}"
    (request,) = Configs().plan([f"out={path}", f"pretrained={path}"]).requests
    assert request.config["out"] == request.config["pretrained"] == path


@pytest.mark.parametrize("name", ["run${1}.csv", "${seed}.csv", "a\\${b", "${oc.env:DATA}/x.csv"])
def test_a_file_that_exists_is_never_an_interpolation(jobs, name):
    write(name, "")
    (request,) = Configs().plan(["datamodule=csv", f"datamodule.path={name}"]).requests
    assert request.config["datamodule"]["path"] == name
    assert jobs(*shlex.split(request.command)[1:]) == [request.config]


def test_an_interpolation_in_a_path_is_resolved_where_it_can_be_meant(jobs, monkeypatch):
    monkeypatch.setenv("DATA", "lab")
    (job,) = jobs("datamodule=csv", "datamodule.path=${oc.env:DATA}/lab.csv", "out=run${1}")
    assert (job["datamodule"]["path"], job["out"]) == ("lab/lab.csv", "run${1}")


def test_an_added_key_is_taken_if_a_setting_refers_to_it(jobs):
    assert [job["split"]["seed"] for job in jobs("+n=4,5", "split.seed=${n}")] == [4, 5]


def test_an_experiments_hydra_settings_apply_under_the_users(monkeypatch):
    monkeypatch.setenv("SITE", "north")
    write(
        "mine/experiment/cluster.yaml",
        """# @package _global_
defaults:
  - override /hydra/launcher: submitit_slurm
hydra:
  launcher: {partition: long, timeout_min: 600}
  sweeper: {params: {seed: 0-1}}
  sweep: {dir: 'runs/${hydra:job.name}'}
  job: {name: ablation, env_copy: [SITE], env_set: {SLOT: '${hydra:job.num}'}}
split: {seed: '${hydra:job.num}'}
""",
    )
    plan = Configs(Path("mine")).plan(["experiment=cluster", "hydra.launcher.timeout_min=5"])
    launcher = plan.hydra.hydra.launcher
    assert (launcher.partition, launcher.timeout_min, launcher.name) == ("long", 5, "ablation")
    assert plan.out == Path("runs/ablation")
    assert [
        (r.config["seed"], r.config["split"]["seed"], r.environment) for r in plan.requests
    ] == [(number, number, {"SITE": "north", "SLOT": str(number)}) for number in (0, 1)]


def test_jobs_that_ask_for_different_launchers_are_refused(cli):
    write("mine/experiment/two.yaml", "# @package _global_\nsweeps: [hydra/launcher=basic, seed=1]")
    done = cli("experiment=two", "--config-dir=mine")
    assert done.returncode == 2
    assert "The jobs differ in hydra.launcher" in done.stderr


def test_composing_leaves_a_programs_own_hydra_as_it_was():
    write("own/config.yaml", "answer: 42")
    with hydra.initialize_config_dir(str(Path("own").absolute()), version_base="1.3"):
        (request,) = Configs().plan(["out=${hydra:job.name}"]).requests
        assert (request.config["out"], hydra.compose("config").answer) == ("zoo", 42)


def test_a_comma_separates_paths_only_when_each_exists(jobs):
    def paths():
        return [job["datamodule"]["path"] for job in jobs("datamodule=csv", "datamodule.path=a,b")]

    write("a", "")
    assert paths() == ["a,b"]
    write("b", "")
    assert paths() == ["a", "b"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("seed=9-0", "Write seed=0-9"),
        ("seed=0-99999999999", "more than 100,000 jobs"),
        ("seed=", "has no value"),
        ("seed=0, 1", "'1' is not KEY=VALUE"),
        ("model=static,ggnn_cfdg", "Did you mean ggnn_cdfg?"),
        ("model=modèle", "Unknown model 'modèle'"),
        ("model=3", "Unknown model '3'"),
        ("experiment=nothing", "Unknown experiment 'nothing'"),
        ("modle=static", "Unknown key 'modle'. Did you mean model?"),
        ("model=forest model.tres=3", "Did you mean model.trees?"),
        ("hydra/launcher=spark", "joblib, ray"),
        ("hydra/launcher=basic,joblib", "Cannot sweep over"),
        ("hydra.launcher.n_job=1", "Did you mean hydra.launcher.n_jobs?"),
        ("hydra.launcher.n_jobs=0", "of at least 1"),
        ("hydra.launcher.batch_size=4", "batch_size would have no effect"),
        ("hydra.sweep.dir=runs out=other", "both name the output folder"),
        ("hydra.sweep.subdir=x", "hydra.sweep.subdir would have no effect"),
        ("hydra.job.chdir=true", "hydra.job.chdir would have no effect"),
        ("hydra/job_logging=stdout", "would have no effect"),
        ("~hydra/launcher", "would have no effect"),
        ("hydra.job.env_copy=[ZOO_UNSET]", "'ZOO_UNSET', which is not set"),
        ("~logger", "Every job needs `logger`, so it cannot be removed. Choose from:"),
        ("~seed", "Every job needs `seed`"),
        ("+sede=3", "Unknown key 'sede'. Did you mean seed?"),
        ("+optimizer.lr=3", "Unknown key 'optimizer'"),
        ("task.clip=interval(1,2)", "Add hydra/sweeper=optuna"),
        ("threads=many", "whole number"),
        ("seed=${nothing}", "nothing"),
        ("seed=0-1 out=runs/${seed}", "share one `out`"),
        ("--config-dir nowhere", "not a folder"),
        ("--fast", "--fast"),
    ],
)
def test_a_mistake_gets_one_line_with_the_remedy_and_leaves_nothing(cli, words, said):
    done = cli(*words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert done.stderr.count("\n") == 1
    assert not list(Path().iterdir())


def test_an_out_that_cannot_be_written_is_named(cli):
    write("file", "")
    done = cli("out=file/runs")
    assert done.returncode == 2
    assert "Cannot write to" in done.stderr and "file/runs: Not a directory" in done.stderr


def test_a_launcher_without_its_extra_says_how_to_install_it(cli, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "ray" and find(name))
    monkeypatch.setattr(composer, "_shipped", {})
    Configs()
    stored = ConfigStore.instance().repo["hydra"]["launcher"]
    monkeypatch.delitem(stored, "submitit_slurm.yaml", raising=False)
    for launcher, extra in (("ray", "ray"), ("submitit_slurm", "slurm")):
        done = cli(f"hydra/launcher={launcher}")
        assert done.returncode == 2
        assert f"pip install 'kernel-zoo[{extra}]'" in done.stderr


def test_help_and_a_wrong_name_do_not_wait_for_torch():
    script = (
        "import sys; from zoo.cli.main import main;"
        "assert [main(['--help']), main(['train', '--help']), main(['model=x'])] == [0, 0, 2];"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert all(word in done.stdout for word in ("ggnn_cdfg", "suite", "joblib", "seed=0"))


@pytest.fixture
def experiment(jobs):
    write(
        "mine/experiment/sizes.yaml",
        "# @package _global_\nfold: 2\n"
        "sweeps: ['model=forest model.trees=2,4 seed=0-1', 'model=aux_only model.trees=9']",
    )

    def run(*arguments):
        found = jobs("--config-dir", "mine", "experiment=sizes", *arguments)
        assert all(job["fold"] == 2 and "sweeps" not in job for job in found)
        return {(job["model"].get("trees"), job["seed"]) for job in found}

    return run


def test_each_line_of_an_experiment_is_a_sweep_of_its_own(experiment):
    assert experiment() == {(2, 0), (2, 1), (4, 0), (4, 1), (9, 0)}


def test_the_users_overrides_win_over_an_experiments(experiment):
    assert experiment("seed=5") == {(2, 5), (4, 5), (9, 5)}
    assert experiment("model.trees=7") == {(7, 0), (7, 1)}
    assert experiment("model=static", "seed=5") == {(None, 5)}


def test_the_command_kept_with_a_job_runs_just_that_job(experiment, jobs):
    words = ["experiment=sizes", "datamodule=csv", "datamodule.path=it's (é).csv", "seed=3"]
    requests = Configs(Path("mine")).plan(words).requests
    assert len(requests) == 3
    for request in requests:
        assert jobs(*shlex.split(request.command)[1:]) == [request.config]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("sweeps: model=static", "must be a list"),
        ("sweeps: ['seed=3-1']", "`sweeps` of experiment=bad: seed=3-1"),
        ("sweeps: [a\n", "bad.yaml"),
        ("hydra: {verbose: true}", "hydra.verbose would have no effect"),
    ],
)
def test_a_faulty_experiment_file_is_named(cli, text, said):
    write("mine/experiment/bad.yaml", f"# @package _global_\n{text}")
    done = cli("experiment=bad", "--config-dir=mine")
    assert done.returncode == 2
    assert said in done.stderr


@pytest.mark.parametrize(
    ("words", "at_once", "workers"),
    [
        ("seed=0", 1, 8),
        ("seed=0-2", 3, 2),
        ("seed=0-19", 8, 1),
        ("seed=0-19 threads=4", 2, 1),
        ("seed=0-19 threads=16", 1, 1),
        ("seed=0-19 hydra/launcher=basic", 1, 8),
        ("seed=0-19 hydra/launcher=submitit_local", 8, 1),
    ],
)
def test_eight_cores_are_used_but_not_oversubscribed(monkeypatch, words, at_once, workers):
    monkeypatch.setattr(launchers, "cpu_count", lambda: 8)
    plan = Configs().plan(words.split())
    placement = launchers.place(plan, len(plan.requests))
    threads = plan.requests[0].config["threads"]
    assert (placement.at_once, placement.workers(threads, len(plan.requests))) == (at_once, workers)
