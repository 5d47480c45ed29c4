"""A network of times, from its job to `zoo evaluate` and to each command that answers."""

import json

import pytest
from stand_in import kernel_text
from timed_stand_in import GPUS, WORDS

from zoo.cli.main import main
from zoo.results.files import read_result

LAUNCH = ("--global", 2**24, "--wgsize", 256)
"""That of row 11, whose kernel is number 3."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    words = "task=runtime model=ggnn_cdfg inputs=work trainer.max_epochs=3 split.folds=2 save=true"
    assert main([*words.split(), *WORDS, f"out={folder / 'job'}"]) == 0
    assert main(["checkpoints", "export", str(folder / "job"), "-o", str(folder / "net.zoo")]) == 0
    for number in (2, 3):
        (folder / f"k{number}.cl").write_text(kernel_text(number, number % 2))
    return folder


@pytest.fixture
def evaluate(cli, folder, tmp_path_factory):
    def run(*words, checkpoint=folder / "net.zoo"):
        out = tmp_path_factory.mktemp("out")
        done = cli("evaluate", checkpoint, *WORDS, *words, f"out={out}")
        assert done.returncode == 0, done.stderr
        return read_result(next(out.glob("*/result.json")).parent), done

    return run


def test_predict_gives_the_estimate_that_was_recorded_for_the_row(folder, evaluate, predict):
    rows = evaluate()[0].predictions["gpus"]
    (answer,) = predict(folder / "k3.cl", *LAUNCH, "--checkpoint", folder / "net.zoo")
    assert rows.kernel[11] == "k3"
    assert answer["estimates"] == pytest.approx(
        dict(zip(GPUS, rows.estimates[11], strict=True)), 1e-4
    )
    assert answer["intervals"]["a10"] == pytest.approx([rows.lows[11, 1], rows.highs[11, 1]], 1e-4)
    assert answer["score"]["control_error_factor"] > 1


def test_a_result_says_how_many_kernels_were_trained_on_and_reports_take_it(evaluate, cli):
    result, done = evaluate()
    assert "was trained on 6 of the 6 kernels" in done.stdout
    (section,) = json.loads(cli("report", result.folder, "--format", "json").stdout)["sections"]
    assert section["entries"][0]["error_factor"] == result.metrics()["gpus"]["error_factor"]
    assert section["control"] == "trees on sizes"


def test_another_unit_of_time_changes_no_score(evaluate):
    scores = [evaluate(f"+datamodule.unit={unit}")[0].metrics()["gpus"] for unit in ("ms", "us")]
    assert scores[1]["error_p90"] == pytest.approx(scores[0]["error_p90"])


def test_the_cost_model_is_scored_on_devices_and_kernels_that_it_has_not_seen(
    evaluate, predict, folder
):
    (answer,) = predict(folder / "k3.cl", *LAUNCH, "--devices", "a10", "--task", "runtime")
    result, done = evaluate("task=runtime", checkpoint=answer["checkpoint"])
    assert "was trained on 0 of the 6 kernels" in done.stdout
    assert result.predictions["gpus"].estimates[11, 1] == pytest.approx(
        answer["estimates"]["a10"], 1e-4
    )


@pytest.mark.parametrize(
    ("checkpoint", "word", "message"),
    [
        (None, "+datamodule.unit=J", "learned costs in ms, and datamodule=starter has them in J"),
        (None, "split=suite", "takes no split="),
        ("forest-devmap-amd", "seed=1", "takes no seed="),
        (
            "forest-devmap-amd",
            "platform=gpus",
            "knows the choices CPU, GPU, and datamodule=starter",
        ),
    ],
)
def test_what_does_not_fit_is_refused_and_writes_nothing(
    cli, folder, tmp_path, checkpoint, word, message
):
    done = cli("evaluate", checkpoint or folder / "net.zoo", *WORDS, word, f"out={tmp_path}/out")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert message in done.stderr


def test_a_setting_of_the_data_that_has_no_effect_is_refused(cli, tmp_path):
    words = "datamodule=gemm datamodule.sample=all datamodule.seed=1"
    done = cli("evaluate", "roofline-runtime-pool", *words.split(), f"out={tmp_path}/out")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "datamodule.seed=1 would have no effect" in done.stderr


def test_a_network_answers_for_other_gpus_but_for_no_other_class(folder, cli, predict):
    asked = folder / "k3.cl", *LAUNCH, "--checkpoint", folder / "net.zoo", "--devices"
    (usual,), (other,) = predict(*asked[:-1]), predict(*asked, "a10,rtx4090")
    assert other["estimates"]["a10"] == pytest.approx(usual["estimates"]["a10"], 1e-4)
    assert any("no timings of rtx4090" in note for note in other["notes"])
    assert "learned only from GPUs" in cli("predict", *asked, "intel_i9_13900k").stderr


def test_explain_gives_each_line_a_share_and_says_what_that_is_not(folder, cli, predict):
    asked = folder / "k3.cl", *LAUNCH, "--checkpoint", folder / "net.zoo", "--explain"
    (answer,) = predict(*asked)
    assert sum(line["shares"]["a10"] for line in answer["lines"]) == pytest.approx(1)
    assert "sqrt" in {line["line"]: line["source"] for line in answer["lines"]}[3]
    assert "no share of the time" in cli("predict", *asked).stdout


def test_tune_and_compare_take_a_network(folder, cli, predict):
    model = "--checkpoint", folder / "net.zoo"
    old, new = (predict(folder / f"k{n}.cl", *LAUNCH, *model)[0]["estimates"] for n in (2, 3))
    tune = "tune", folder / "k3.cl", "--global", 2**24, "--wgsize", "64,256", *model
    tuned = {entry["wgsize"]: entry for entry in json.loads(cli(*tune, "--json").stdout)}
    assert tuned[256]["estimates"] == pytest.approx(new)
    compare = "compare", folder / "k2.cl", folder / "k3.cl", *LAUNCH, *model
    (compared,) = json.loads(cli(*compare, "--json").stdout)
    assert compared["ratios"] == pytest.approx({gpu: new[gpu] / old[gpu] for gpu in GPUS})
    assert cli(*tune).returncode == cli(*compare).returncode == 0
