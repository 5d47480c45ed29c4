import json
import math

import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer
from stand_in import evaluated, stand_in_job
from timed_stand_in import GPUS, WORDS, Timed, timed_job

import zoo
from zoo.datamodules.splits import ByDevice
from zoo.errors import UserError
from zoo.results.metrics import Run
from zoo.tasks import time_losses

SMALL = {
    "roofline": ["model.folds=2"],
    "forest": ["model.trees=5"],
    "ggnn_cdfg": ["trainer.max_epochs=2"],
    "deeptune": ["trainer.max_epochs=2"],
    "mlp": ["trainer.max_epochs=2"],
}


def estimates(fold):
    return [row.estimates for row in fold.predictions]


@pytest.mark.parametrize("model", [*SMALL, "fusion", "rbf"])
def test_a_model_estimates_every_measured_time_and_no_other(model):
    (fold,) = evaluated(timed_job(f"model={model}", *SMALL.get(model, []), "split=suite"), 1)
    assert {row.kernel: len(row.costs) for row in fold.predictions} == {"k1": 2, "k4": 3}
    for row in fold.predictions:
        assert row.estimates.keys() == row.controls.keys() == row.costs.keys()
        assert all(0 < time < math.inf for time in row.estimates.values())
        assert row.prediction == min(row.estimates, key=row.estimates.get)
    assert "rmse" not in fold.measures


@pytest.mark.parametrize(
    "words", ["model=roofline", "model=ggnn_cdfg", "model=forest task.residual=true"]
)
def test_no_time_of_a_held_out_device_is_learned_from(words):
    def fold(spoiled):
        model = words.split()[0].removeprefix("model=")
        chosen = "split=device", "fold=a10", f"+datamodule.spoiled={spoiled}"
        (result,) = evaluated(timed_job(*words.split(), *SMALL[model], *chosen))
        assert (result.name, {c for row in result.predictions for c in row.costs}) == (
            "a10",
            {"a10"},
        )
        return [(row.estimates, row.lows, row.controls) for row in result.predictions]

    assert fold("null") == fold("a10") != fold("v100")


def test_a_device_and_applications_can_be_held_out_together():
    table, tested = Timed().table("gpus"), []
    for fold in ByDevice(folds=3).folds_of(table):
        sides = [{table.rows[i].application for i in side} for side in (fold.train, fold.test)]
        assert not sides[0] & sides[1]
        assert all(inner.hidden == fold.device for inner in ByDevice().within(table.rows, fold, 2))
        tested += [(i, fold.name) for i in fold.test]
    times = [(r.index, g) for r in table.rows for g, t in zip(GPUS, r.costs, strict=True) if t > 0]
    assert sorted(tested) == sorted(times)


def test_folds_are_chosen_by_name_or_number():
    def chosen(text):
        return [fold.name for fold in timed_job("split=suite", f"fold={text}").folds("gpus")]

    assert (chosen("s2"), chosen("[s0,s1]"), chosen("[0,s0]")) == (
        ["s2"],
        ["s1", "s0"],
        ["s1", "s0"],
    )
    with pytest.raises(UserError, match="s0"):
        chosen("gemm")


def test_the_counts_let_a_network_tell_what_the_sizes_cannot():
    def error(inputs):
        words = "model=ggnn_cdfg", "trainer.max_epochs=1", "task.learning_rate=1e-9", "validation=0"
        run = Run.of(evaluated(timed_job(*words, "split=suite", f"inputs={inputs}")))
        return run.scores["error_p90"]

    # With no learning, the graph says nothing, and only the counts show which kernels are heavy.
    assert error("work") < 2 < error("launch")


@pytest.mark.parametrize(
    ("inputs", "has", "lacks"),
    [("aux", "wgsize", "items"), ("launch", "memory_gbps@a10", "flops"), ("work", "flops", "x")],
)
def test_inputs_reach_a_model_on_the_papers_tasks_too(inputs, has, lacks):
    task, _ = timed_job("task=devmap", "split=suite", f"inputs={inputs}").sample()
    assert has in task.model.shape.aux
    assert lacks not in task.model.shape.aux


@pytest.mark.parametrize("words", ["model=aux_only", "model=forest representation=sizes"])
def test_a_control_gets_no_counts(words):
    assert timed_job(*words.split()).inputs == "launch"


def test_the_perceptron_obeys_the_loss_and_has_an_interval():
    def fold(loss):
        words = "model=mlp", "model.hidden=[4]", f"task.loss={loss}", "split=suite"
        return evaluated(timed_job(*words, *SMALL["mlp"]), 1)[0]

    robust = fold("huber")
    assert estimates(robust) != estimates(fold("squared"))
    assert all(row.lows.keys() == row.costs.keys() for row in robust.predictions)


def test_the_ranking_loss_counts_only_pairs_of_one_space():
    measured, swapped = torch.tensor([0.0, 1.0, 0.0]), torch.tensor([1.0, 0.0, 5.0])

    def added(*spaces):
        given = swapped, measured, torch.tensor(spaces)
        return float(time_losses.ranking(*given) - time_losses.huber(*given))

    assert added(0, 0, 1) == pytest.approx(math.log1p(math.exp(1 / 0.25)))
    assert added(0, 1, 2) == added(-1, -1, -1) == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("task.loss=ranking +datamodule.spaces=false", "needs tuning spaces.*polybench"),
        ("task.loss=cubic", "huber"),
        ("task.residual=true inputs=launch", "needs inputs=work"),
        ("inputs=all", "aux, launch, work"),
        ("model=lvq", "estimates no times"),
        ("task=devmap split=device", "task=runtime"),
    ],
)
def test_what_cannot_work_is_refused_before_training(words, message):
    with pytest.raises(UserError, match=message):
        timed_job("split=suite", *words.split()).check()


def test_inputs_need_launches():
    with pytest.raises(UserError, match=r"inputs=work needs launches.*inputs=aux.*starter"):
        stand_in_job("devmap", "inputs=work").check()


def test_a_checkpoint_with_inputs_that_predict_cannot_give_is_warned_of(caplog):
    timed_job("model=forest", "split=suite", "save=true", "+datamodule.extra=true").check()
    assert "zoo predict will refuse" in caplog.text
    assert "phase" in caplog.text


def test_a_users_trainer_gets_the_counts_by_default_and_keeps_the_interval(tmp_path):
    data = zoo.create_datamodule(Timed(), representation="cdfg", split="suite", validation=0.3)
    task = zoo.create_task("runtime", model="ggnn_cdfg", loss="ranking", seed=0)
    trainer = Trainer(max_epochs=2, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(task, datamodule=data)
    assert "flops" in task.encoding.aux
    (rows,) = trainer.predict(task, datamodule=data)
    assert all(row["lows"][gpu] < row["estimates"][gpu] for row in rows for gpu in row["costs"])
    factors = [
        max(e / r["costs"][g], r["costs"][g] / e) for r in rows for g, e in r["estimates"].items()
    ]
    (scores,) = trainer.test(task, datamodule=data, verbose=False)
    assert scores["test_error_factor"] == pytest.approx(np.median(factors))
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    loaded = type(task).load_from_checkpoint(tmp_path / "last.ckpt")
    assert trainer.predict(loaded, datamodule=data) == [rows]


def test_a_search_chooses_by_the_validation_error(cli, tmp_path):
    words = "task=runtime model=forest model.trees=2,3 split=suite fold=0 validation=0.3"
    search = "hydra/sweeper=optuna", "hydra.sweeper.n_trials=2"
    done = cli(*words.split(), *WORDS, *search, f"out={tmp_path}")
    assert done.returncode == 0, done.stderr
    errors = [float(line.split()[1]) for line in done.stdout.splitlines()[1:3]]
    folds = [json.loads(path.read_text())["folds"][0] for path in tmp_path.glob("*/result.json")]
    assert "val_error_factor" in done.stdout
    assert errors[0] == pytest.approx(
        min(f["measures"]["val_error_factor"] for f in folds), abs=1e-4
    )
