"""Whatever is in conf/ is tested by being there."""

import dataclasses
import itertools
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from stand_in import CHOICES, StandIn, configs, evaluated, job_of, stand_in_job

from zoo.errors import UserError
from zoo.jobs import trainer
from zoo.jobs.job import Job
from zoo.representations.base import (
    ColumnRepresentation,
    Features,
    Graph,
    LaunchRepresentation,
    Tokens,
)
from zoo.training.cross_validation import CrossValidation
from zoo.training.fitting import Fitter

ROOT = Path(__file__).parents[1]
MODELS = configs().options("model")
# The others only change some settings of one of these.
BASIC = [name for name in MODELS if not any(name.startswith(f"{other}_") for other in MODELS)]
CLASS_ONLY = ("grewe", "lvq", "magni", "random", "static")
NEED_LAUNCHES = ("roofline",)
"""The stand-in data has none, so these are only seen to be refused."""
PUBLISHES = {"grewe": "devmap", "magni": "coarsening"}


def small(job):
    return (
        dataclasses.replace(job, config=job.config | {"model": job.config["model"] | {"trees": 3}})
        if "trees" in job.config["model"]
        else job
    )


@pytest.fixture(scope="module")
def representations():
    names = configs().options("representation")
    return {name: job_of(f"representation={name}").config["representation"] for name in names}


@pytest.mark.parametrize("task", CHOICES)
@pytest.mark.parametrize("model", BASIC)
def test_every_valid_combination_runs_and_every_other_is_refused(task, model, representations):
    base = small(stand_in_job(task, f"model={model}"))
    kind, ran = base.model_class.kind, set()
    for name, config in representations.items():
        job = Job(base.config | {"representation": config}, base.names | {"representation": name})
        view = job.representation
        if model == "aux_only" and task != "devmap":
            refusal = "model=static is the control"
        elif kind and (view is None or view.kind != kind):
            refusal = f"reads a {kind}.*can take: "
        elif isinstance(view, ColumnRepresentation) and PUBLISHES[name] != task:
            refusal = f"lacks representation={name}.*can take: .*opcount"
        elif isinstance(view, LaunchRepresentation):
            refusal = "needs launches, and 24 of the 24 rows have none"
        elif model in NEED_LAUNCHES:
            refusal = "reads only representation=work"
        else:
            refusal = None
        if refusal:
            with pytest.raises(UserError, match=refusal):
                job.check()
            continue
        job.check()
        # A model that reads no code is the same job with every representation.
        if view in ran:
            continue
        (fold,) = evaluated(job, 1)
        assert [row.row for row in fold.predictions] == list(range(0, 24, 3))
        for row in fold.predictions:
            assert row.prediction in CHOICES[task]
            assert tuple(row.probabilities) == CHOICES[task]
            assert bool(row.estimates) == (task == "fpga_energy" and model not in CLASS_ONLY)
        ran.add(view)
    assert ran or model in ("aux_only", *NEED_LAUNCHES)


@pytest.mark.parametrize(
    ("task", "model"), list(itertools.product(CHOICES, sorted({*MODELS} - {*BASIC})))
)
def test_every_variant_of_a_model_builds(task, model):
    job = stand_in_job(task, f"model={model}")
    job.check()
    assert job.info.model == model


@pytest.mark.parametrize("group", ["datamodule", "split", "trainer", "callbacks", "logger", "task"])
def test_every_option_of_a_group_builds(group):
    for name in configs().options(group):
        word = f"{group}={name}"
        job = job_of(word, *["datamodule.path=my.csv"] * (word == "datamodule=csv"))
        assert job.names[group] == name
        assert job.datamodule.platforms
        assert job.split.seed == 204
        assert job.task().batch_size > 0
        assert callable(job.tracker.log_job)
        built = trainer.build(job)
        assert built.max_epochs == job.config["trainer"]["max_epochs"]
        offered = {each["_target_"].rpartition(".")[2] for each in job.config["callbacks"].values()}
        assert {type(callback).__name__ for callback in built.callbacks} == offered


@cache
def planned(experiment):
    return configs().plan([f"experiment={experiment}", "seed=0"]).requests


@pytest.mark.parametrize("name", configs().options("experiment"))
def test_every_experiment_pairs_models_with_what_they_read(name):
    requests = planned(name)
    assert len(requests) > 1
    for request in requests:
        job = Job(request.config, request.names)
        assert job.model_class.kind == (job.representation and job.representation.kind)
        assert job.platforms


def test_fpt18_is_the_whole_of_table_ii_with_the_papers_scaling():
    requests = planned("fpt18")
    models = Counter(request.names["model"] for request in requests)
    assert models == {"lvq": 3 * 9, "mlp": 19 * 3, "rbf": 6 * 3, "static": 1}
    jobs = [request.config for request in requests]
    assert len({str((config["model"], config["representation"])) for config in jobs}) == 103
    assert not any(config["model"].get("log") for config in jobs)
    assert {(c["platform"], c["split"]["draws"], c["task"]["energy_scale"]) for c in jobs} == {
        ("stratix5_gtx980", 100, "linear")
    }


def other_value(value):
    if isinstance(value, Graph):
        return Graph(("unseen",) * len(value.nodes), value.edges, value.edge_types)
    if isinstance(value, Tokens):
        return Tokens(("unseen", *value.tokens))
    return value and Features(dict.fromkeys(value.features, 1e6))


@pytest.mark.parametrize("model", [name for name in BASIC if name not in NEED_LAUNCHES])
def test_nothing_fitted_or_chosen_sees_a_test_row(model):
    task = {"magni": "coarsening", "mlp": "fpga_energy", "ggnn_ast": "fpga_energy"}
    task = task.get(model, "devmap")
    job = small(stand_in_job(task, f"model={model}", "split=application", "split.folds=3"))
    fold, original = job.folds("test")[0], job.datamodule.represented("test", job.representation)
    validation = 0.2 * (model != "rbf")  # One solver takes the path of stacked folds.
    job = dataclasses.replace(job, config=job.config | {"validation": validation})

    def learned(changed):
        """All that is fitted for the fold and its inner folds, after a change to some rows."""
        rows, values = list(original.table.rows), list(original.rows.values)
        for at in changed:
            # The last choice wins by far, on other code with other inputs.
            costs = (*[1e9] * (len(rows[at].costs) - 1), 1e-9)
            aux = dict.fromkeys(rows[at].aux, 1e9)
            rows[at] = dataclasses.replace(rows[at], costs=costs, aux=aux)
            values[at] = other_value(values[at])
        fits = []

        class Changed(StandIn):
            def table(self, platform):
                return dataclasses.replace(original.table, rows=tuple(rows))

            def represent(self, representation, rows):
                return values

        class Watched(Fitter):
            def fit(self, *arguments):
                fits.extend(found := super().fit(*arguments))
                return found

        data = Changed(task).select(**vars(job.data("test").selection))
        watched = CrossValidation(data, Watched(**vars(job.fitter(Path()))), inner_folds=2)
        (result,) = watched.evaluate([fold], lambda _: None)
        assert len(fits) == 3
        return (
            [fit.task.encoding for fit in fits],
            [[t.tolist() for t in fit.task.state_dict().values()] for fit in fits],
            {name: score for name, score in result.measures.items() if name.startswith("inner")},
            result.curves.get("val_loss"),
        )

    assert learned([]) == learned(fold.test) != learned(fold.train)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model.compress=no", "model.compress must be true or false"),
        ("representation.memory=off", "representation.memory must be true or false"),
        ("split.seed=null", "split.seed must be a whole number"),
        ("model.rounds=-1", "model.rounds must be a whole number"),
        ("model.head=[0]", "model.head must be a whole number"),
        ("model=deeptune model.max_length=abc", "model.max_length must be a whole number"),
        ("model=forest model.trees=0", "model.trees must be a whole number"),
        ("task.learning_rate=inf", "task.learning_rate must be a number above 0"),
        ("task.batch_size=2.5", "task.batch_size must be a whole number"),
        ("trainer.max_epochs=0", "trainer.max_epochs must be a whole number"),
        ("trainer.accelerator=cpu trainer.devices=2", "one device"),
        ("+trainer.precision=64", "32 bits"),
        ("trainer.enable_checkpointing=true", "callbacks=model_checkpoint or save=true"),
        ("+logger.colour=red", "Cannot build the logger"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_training(words, message):
    with pytest.raises(UserError, match=message):
        stand_in_job("devmap", *words.split()).check()


def test_a_data_set_named_alone_brings_its_task_and_a_mismatch_is_noted():
    assert job_of("datamodule=coarsening").names["task"] == "coarsening"
    job = job_of("task=devmap", "datamodule=fpga_energy", "model=static")
    assert any("the data of task=fpga_energy" in note for note in job.info.notes)


def test_a_seed_fixes_the_model_and_leaves_the_folds_alone():
    def run(seed):
        job = stand_in_job("devmap", "model=ggnn_cdfg", "split=random", f"seed={seed}")
        (fold,) = evaluated(job, 1)
        return np.array([(row.row, row.probabilities["GPU"]) for row in fold.predictions]).T

    first, again, other = run(0), run(0), run(1)
    assert (first == again).all()
    assert (first[0] == other[0]).all()
    assert (first[1] != other[1]).all()
