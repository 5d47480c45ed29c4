"""`hydra/sweeper=optuna`."""

import json
import shlex
from pathlib import Path
from statistics import fmean

import optuna
import pytest
from sweep_parts import write_data

from zoo.sweep.configs import Configs
from zoo.sweep.overrides import parse
from zoo.sweep.search_space import SearchSpace

OPTUNA = ["hydra/sweeper=optuna", "validation=0.3"]
EACH_ONCE = "hydra.sweeper.sampler._target_=optuna.samplers.BruteForceSampler"
FRAGILE = """
from zoo.models.forest import Forest

class Fragile(Forest):
    def __init__(self, shape, trees, min_samples_leaf):
        super().__init__(shape, trees, min_samples_leaf)
        self.breaks = min_samples_leaf == 2

    def fit(self, *arguments):
        if self.breaks:
            raise RuntimeError("the forest caught fire")
        super().fit(*arguments)
"""


@pytest.fixture
def train(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    data = ["datamodule=csv", f"datamodule.path={write_data(Path('data'))}", "split.folds=3"]
    usual = [*data, "model=forest", "hydra/launcher=basic", "logger=none", "out=out"]
    return lambda *arguments: cli(*usual, *arguments)


def results():
    return [json.loads(path.read_text()) for path in Path("out").glob("*/result.json")]


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize(
    ("metric", "best_of", "most"), [("val_accuracy", max, 3), ("val_loss", min, 9)]
)
def test_three_trials_survive_a_failed_one_and_name_the_best(train, metric, best_of, most):
    Path("fragile.py").write_text(FRAGILE)
    model = ["model._target_=fragile.Fragile", "model.trees=5"]
    search = [EACH_ONCE, f"hydra.sweeper.n_trials={most}", f"hydra.sweeper.metric={metric}"]
    done = train(*model, *OPTUNA, *search, "model.min_samples_leaf=choice(1,2,50)", "fold=0-1")
    assert done.returncode == 1
    assert "min_samples_leaf=2: failed. RuntimeError: the forest caught fire" in done.stderr
    assert "optimistic" in done.stderr and "Traceback" not in done.stderr
    scores = {1: [], 50: []}
    for result in results():
        (fold,) = result["folds"]
        scores[result["config"]["model"]["min_samples_leaf"]].append(fold["measures"][metric])
    assert [len(each) for each in scores.values()] == [2, 2]
    assert fmean(scores[1]) != fmean(scores[50])
    best = best_of(scores, key=lambda leaf: fmean(scores[leaf]))
    lines = done.stdout.splitlines()
    assert lines[0].split() == ["trial", metric, "model.min_samples_leaf"]
    assert lines[1].split()[1:] == [f"{fmean(scores[best]):.4f}", str(best)]
    assert lines[3].split()[1:] == ["failed", "2"]
    assert lines[4:] == ["", "Best settings:", f"model.min_samples_leaf={best}"]


def test_an_experiments_search_resumes_and_its_best_settings_are_a_finished_job(train):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/tune.yaml").write_text(
        """# @package _global_
defaults: [{override /hydra/sweeper: optuna}]
validation: 0.3
fold: 0
hydra: {sweeper: {n_trials: 2, n_jobs: 2, params: {model.trees: 'int(interval(1, 9))'}}}
"""
    )
    command = ["--config-dir=mine", "experiment=tune"]
    done, stored = train(*command), results()
    assert done.returncode == 0, done.stderr
    assert "optimistic" not in done.stderr
    assert (train(*command).stdout, results()) == (done.stdout, stored)
    best = shlex.split(done.stdout.splitlines()[-1])
    assert "Already finished in out: 1 of 1" in train(*command, *best).stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("model.trees=2,3 validation=0", "Add validation=0.1"),
        ("seed=0-3", "nothing to search"),
        ("model.trees=2,3 hydra.sweeper.metric=accuracy", "never chooses by a test score"),
        ("model.trees=2,3 hydra.sweeper.direction=minimize", "val_accuracy is maximize"),
        ("model.trees=2,3 hydra.sweeper.n_trials=0", "n_trials must be a whole number"),
        ("model.trees=2,3 hydra.sweeper.trials=3", "Did you mean hydra.sweeper.n_trials?"),
        ("model.trees=2,3 +hydra.sweeper.storage=x", "Unknown key of hydra.sweeper 'storage'"),
        ("model.trees=2,3 hydra.sweeper.sampler=tpe", "sampler._target_="),
        ("split.folds=2,3", "cannot choose split.folds"),
        ("datamodule.cost=runtime,energy", "cannot choose datamodule.cost"),
        ("+datamodule.sample=50,100", "cannot choose datamodule.sample"),
        ("model=choice(forest,frost)", "Unknown model 'frost'"),
        ("task.clip=tag(log,interval(0,1))", "must start above 0"),
        ("task.clip=tag(lg,interval(1,2))", "unknown tag"),
        ("task.clip=tag(log,choice(1,2))", "needs an interval"),
        ("task.clip=interval(2,1)", "the lower one first"),
        ("model.trees=interval(2,9)", "int(interval("),
        ("task.learning_rate=interval(0.1,0.2)", "task.learning_rate would have no effect"),
    ],
)
def test_a_search_that_cannot_work_is_refused_before_any_trial(train, words, said):
    done = train(*OPTUNA, *words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert not Path("out").exists()


def test_a_trial_averages_over_every_kind_of_seed_and_chooses_none():
    seeds = ["seed=0,1", "split.seed=0,1", "datamodule.seed=0,1"]
    space = SearchSpace(parse([*seeds, "model.trees=2,3"], Configs().loader))
    assert (space.fixed, list(space.distributions)) == (seeds, ["model.trees"])


def test_draws_keep_to_their_ranges_and_scales():
    words = ["a=tag(log,interval(1e-6,1))", "b=interval(0,1)", "+c=range(9,0,-4)", "d=[1],x", "e=1"]
    space = SearchSpace(parse(words, Configs().loader))
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    points = [space.point(study.ask(space.distributions).params) for _ in range(200)]
    a, b = ([float(point[key][2:]) for point in points] for key in "ab")
    assert 1e-6 <= min(a) < max(a) <= 1
    assert 80 < sum(x < 1e-3 for x in a) < 120 and 80 < sum(x < 0.5 for x in b) < 120
    assert {point["c"] for point in points} == {"+c=9", "+c=5", "+c=1"}
    assert {point["d"] for point in points} == {"d=[1]", "d=x"}
    assert space.fixed == ["e=1"]
