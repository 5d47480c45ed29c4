import json

import pytest
from result_samples import SUITES, TRUTH, folds_of, write_job


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_job(tmp_path / "runs/narrow", "GCCC", settings={"model.width": 8})
    write_job(tmp_path / "runs/wide", TRUTH, settings={"model.width": 16})
    write_job(tmp_path / "runs/tree", "CCCG", model="tree")
    return tmp_path


def differences(done):
    assert done.returncode == 0, done.stderr
    sections = json.loads(done.stdout)["sections"]
    return [[e.get("accuracy_difference") for e in section["entries"]] for section in sections]


@pytest.mark.parametrize(
    "job",
    [
        "net/tokens width=8",
        "net width=8",
        "model.width=8 model=net",
        "runs/narrow",
        "runs/narrow/result.json",
    ],
)
def test_every_row_is_compared_with_the_one_named(cli, jobs, job):
    done = cli("report", "runs", "--baseline", job, "--format=json")
    assert differences(done) == [[None, 0.25, -0.5, -0.25, 0.25]]
    assert "difference from net/tokens width=8" in cli("report", "runs", "--baseline", job).stdout


def test_a_page_shows_the_differences_from_a_baseline_without_unfolding(cli, jobs, monkeypatch):
    monkeypatch.setattr("zoo.results.page.plots", lambda report: [])
    page = cli("report", "runs", "--baseline", "tree", "--format=html").stdout
    shown, _, folded = page.partition("<details>")
    assert "paired difference from tree" in shown
    assert "Accuracy by suite" in folded


@pytest.mark.parametrize(
    ("representation", "inputs", "is_control"),
    [
        ("none", "aux", True),
        ("sizes", "launch", True),
        ("sizes", "work", False),
        ("work", "aux", False),
    ],
)
def test_the_control_is_the_best_row_that_sees_no_code(
    cli, tmp_path, representation, inputs, is_control
):
    write_job(tmp_path, TRUTH, representation=representation, settings={"inputs": inputs})
    (section,) = json.loads(cli("report", tmp_path, "--format=json").stdout)["sections"]
    assert section["control"].startswith("net" if is_control else "static")


def test_a_baseline_may_lie_elsewhere_or_in_another_table_of_the_same_rows(cli, tmp_path):
    old = {"datamodule._target_": "zoo.datamodules.devmap.Devmap"}
    write_job(tmp_path / "old", TRUTH, settings=old)
    write_job(tmp_path / "new", "GCCC", settings=old | {"datamodule.transfer": "per_run"})
    done = cli("report", tmp_path / "new", "--baseline", tmp_path / "old", "--format=json")
    assert [section[0] for section in differences(done)] == [-0.25, None]
    named = cli("report", tmp_path, "--baseline", "transfer=published", "--format=json")
    assert named.stdout == done.stdout


@pytest.mark.parametrize(
    ("job", "problem", "candidates"),
    [
        ("forest", "matches no row", 5),
        ("", "matches no row", 5),
        ("x" * 5000, "matches no row", 5),
        ("net", "matches several rows", 2),
        ("other", "was tested on the rows of 'devmap on toy, suite split", 5),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_baseline_that_is_not_one_row_lists_the_candidates(cli, jobs, job, problem, candidates):
    write_job(jobs / "runs/x", folds_of(TRUTH, SUITES), model="other", split="suite")
    done = cli("report", "runs", "--baseline", job)
    assert (done.returncode, done.stdout) == (2, "")
    assert problem in done.stderr
    assert "\n  net/tokens width=16\n" in done.stderr
    assert done.stderr.count("\n  ") == candidates
