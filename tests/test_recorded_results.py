import shlex
from importlib import import_module
from pathlib import Path

import pytest

from zoo.results.files import read_result
from zoo.sweep.configs import Configs

ROOT = Path(__file__).parents[1]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module


def test_the_tables_in_the_docs_are_those_recorded(script):
    tables, recorded = script("result_tables"), script("recorded").Recorded.read()
    for page in tables.PAGES:
        text = page.read_text(encoding="utf-8")
        bare = "".join(line for line in text.splitlines(True) if not line.startswith("| `"))
        assert len(tables.filled(bare, recorded)) > len(bare)
        assert tables.filled(text, recorded) == text
        assert "Not run" not in text


@pytest.mark.parametrize(
    ("seeds", "verdict"),
    [
        (("0.79", "0.81"), "Yes"),
        (("0.69", "0.71"), "No"),
        (("0.70", "0.90"), "Yes, narrowly"),
        (("0.75", "0.76"), "Yes, narrowly"),
        (("0.75", "0.75"), "No, narrowly"),
    ],
)
def test_a_claim_is_judged_by_the_mean_over_seeds(script, seeds, verdict):
    where = {"datamodule": "devmap", "split": "random", "settings": "", "seed": "0"}
    lines = [
        where | {"model": "deeptune", "accuracy": accuracy, "seed": str(seed)}
        for seed, accuracy in enumerate(seeds)
    ]
    lines.append(where | {"model": "ggnn_ast", "accuracy": "0.75", "inference_seconds": "1"})
    lines.append(where | {"model": "ggnn_ast", "accuracy": "1", "settings": "model.rounds=2"})
    rows = script("result_tables").claims(script("recorded").Recorded(lines), "cc20")
    verdicts = {claim: holds for claim, holds, *_ in rows}
    assert verdicts.pop("Random split: DeepTune beats GNN-AST") == verdict
    assert set(verdicts.values()) == {"Holds here", "Not run"}


@pytest.mark.published
@pytest.mark.parametrize(("model", "settings"), [("grewe", ""), ("static", "split.seed=205")])
def test_a_recorded_command_gives_its_recorded_line(script, cli, tmp_path, model, settings):
    line = script("recorded").Recorded.read().where(model=model, settings=settings).lines[0]
    done = cli(*shlex.split(line["command"])[1:], "logger=none", f"out={tmp_path}")
    assert done.returncode == 0, done.stderr
    (file,) = tmp_path.glob("*/result.json")
    (again,) = script("record").lines_of(read_result(file.parent), Configs(), line["hardware"])
    assert again | {key: line[key] for key in line if key.endswith("seconds")} == line
