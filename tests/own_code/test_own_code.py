"""The example's classes. `result` is what version 0.1 wrote for model=centroids with `WORDS`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from zoo.results.files import read_result

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "own_parts"
WORDS = ("--config-dir", "conf", "datamodule=roots", "split=halves", "logger=none", "out=out")


@pytest.fixture
def train(cli, monkeypatch, tmp_path):
    """Run in a copy of the user's folder, whose module is read anew as by a new process."""
    shutil.copytree(EXAMPLE / "conf", tmp_path / "conf")
    shutil.copy(EXAMPLE / "lab.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(*words):
        sys.modules.pop("lab", None)
        done = cli(*WORDS, *words)
        assert done.returncode == 0, done.stderr
        return done

    yield run
    sys.modules.pop("lab", None)


def results():
    return [read_result(path.parent) for path in Path("out").glob("*/result.json")]


def edit(old, new):
    source = Path("lab.py").read_text()
    assert old in source
    Path("lab.py").write_text(source.replace(old, new))


@pytest.mark.parametrize("model", ["linear", "centroids", "hebb"])
def test_a_users_subclasses_learn_and_predict(model, train, cli):
    train(f"model={model}", "save=true")
    (result,) = results()
    assert result.metrics()["lab"]["accuracy"] == 1
    (checkpoint,) = Path("out").glob("*/checkpoint-lab")
    Path("k.cl").write_text("kernel void k(global float* a) {" + "*a = sqrt(*a);" * 5 + "}")
    classes = ["--class", f"lab.{model.title()}", "--class", "lab.Count"]
    done = cli("predict", "k.cl", "--checkpoint", checkpoint, *classes, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)[0]["prediction"] == "GPU"


def test_a_result_of_an_earlier_version_opens_and_is_reproduced(train, cli):
    train("model=centroids")
    (new,), old = results(), read_result(HERE / "result")
    for score in ("accuracy", "speedup", "saved"):
        assert new.metrics()["lab"][score] == old.metrics()["lab"][score] > 0
    done = cli("report", HERE / "result", "--format", "csv")
    assert done.returncode == 0, done.stderr
    assert "centroids" in done.stdout


def test_an_edited_model_is_trained_again_and_reported_apart(train, cli):
    train("model=centroids")
    edit("class Centroids(Estimator):\n", "class Centroids(Estimator):\n    # A remark.\n")
    assert "Already finished" in train("model=centroids").stderr
    edit("-torch.cdist", "torch.cdist")
    assert "Already finished" not in train("model=centroids").stderr
    assert sorted(result.metrics()["lab"]["accuracy"] for result in results()) == [0, 1]
    report = cli("report", "out", "--format", "csv").stdout
    assert sum("centroids" in line for line in report.splitlines()) == 2


def test_a_representation_of_the_launch_estimates_times(train):
    train(
        "task=runtime",
        "datamodule=starter",
        "model=forest",
        "representation=operations",
        "inputs=aux",
        "model.trees=3",
        "fold=0",
    )
    (result,) = results()
    assert result.info.representation == "operations"
    assert 1 < result.metrics()["pocl"]["error_factor"] < 10
