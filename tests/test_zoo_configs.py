"""Whatever is in conf/ is tested by being there."""

import dataclasses
import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from stand_in import CHOICES, configs, job_of, stand_in_job

from zoo.errors import UserError
from zoo.job import Job
from zoo.representations.base import ColumnRepresentation, Features, Graph, Tokens

ROOT = Path(__file__).parents[1]
MODELS = configs().options("model")
# The others only change some settings of one of these.
BASIC = [name for name in MODELS if not any(name.startswith(f"{other}_") for other in MODELS)]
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
    kind, ran = base.model_class.kind, 0
    for name, config in representations.items():
        job = Job(base.config | {"representation": config}, base.names | {"representation": name})
        view = job.representation
        if model == "aux_only" and task != "devmap":
            refusal = "model=static is the control"
        elif kind and (view is None or view.kind != kind):
            refusal = f"reads a {kind}.*can take: "
        elif isinstance(view, ColumnRepresentation) and PUBLISHES[name] != task:
            refusal = f"lacks representation={name}.*can take: .*opcount"
        else:
            refusal = None
        if refusal:
            with pytest.raises(UserError, match=refusal):
                job.check()
            continue
        job.check()
        (fold,) = job.study("test").evaluate(job.split, job.folds("test")[:1], lambda _: None)
        assert [row.row for row in fold.predictions] == list(range(0, 24, 3))
        for row in fold.predictions:
            assert row.prediction in CHOICES[task]
            assert sum(row.probabilities.values()) == pytest.approx(1)
            assert all(1 <= cost <= 9 for cost in row.estimates.values())
        ran += 1
    assert ran or model == "aux_only"


@pytest.mark.parametrize(
    ("task", "model"), list(itertools.product(CHOICES, sorted({*MODELS} - {*BASIC})))
)
def test_every_variant_of_a_model_builds(task, model):
    job = stand_in_job(task, f"model={model}")
    job.check()
    assert job.info.model == model


@pytest.mark.parametrize("group", ["datamodule", "split", "trainer", "logger", "task"])
def test_every_option_of_a_group_builds(group):
    for name in configs().options(group):
        job = job_of(f"{group}={name}", *["datamodule.path=my.csv"] * (name == "csv"))
        assert job.names[group] == name
        assert job.datamodule.platforms
        assert job.split.seed == 204
        assert job.task().batch_size > 0
        assert callable(job.tracker.log_job)


@pytest.mark.parametrize("name", configs().options("experiment"))
def test_every_experiment_pairs_models_with_what_they_read(name):
    requests = configs().plan([f"experiment={name}", "seed=0"]).requests
    assert len(requests) > 1
    for request in requests:
        job = Job(request.config, request.names)
        assert job.model_class.kind == (job.representation and job.representation.kind)
        assert job.platforms


def other_value(value):
    if isinstance(value, Graph):
        return Graph(("unseen",) * len(value.nodes), value.edges, value.edge_types)
    if isinstance(value, Tokens):
        return Tokens(("unseen", *value.tokens))
    return value and Features(dict.fromkeys(value.features, 1e6))


@pytest.mark.parametrize("model", BASIC)
def test_nothing_fitted_sees_a_test_row(model):
    task = {"magni": "coarsening", "mlp": "fpga_energy", "ggnn_ast": "fpga_energy"}
    job = small(stand_in_job(task.get(model, "devmap"), f"model={model}"))
    study, fold = job.study("test"), job.folds("test")[0]

    def fitted(changed):
        rows, values = list(study.table.rows), list(study.values)
        for at in changed:
            # The last choice wins by far, on other code with other inputs.
            costs = (*[1e9] * (len(rows[at].costs) - 1), 1e-9)
            rows[at] = dataclasses.replace(
                rows[at], costs=costs, aux=dict.fromkeys(rows[at].aux, 1e9)
            )
            values[at] = other_value(values[at])
        table = dataclasses.replace(study.table, rows=tuple(rows))
        other = dataclasses.replace(study, table=table, values=values)
        predictor = other.fit({"0": fold.train}, lambda _: None)[0].predictor
        return predictor.encoding, predictor.model.state_dict()

    def same(one, other):
        return one[0] == other[0] and all(torch.equal(v, other[1][k]) for k, v in one[1].items())

    assert same(fitted([]), fitted(fold.test))
    assert not same(fitted([]), fitted(fold.train))


def test_a_seed_fixes_the_model_and_leaves_the_folds_alone():
    def run(seed):
        job = stand_in_job("devmap", "model=ggnn_cdfg", "split=random", f"seed={seed}")
        (fold,) = job.study("test").evaluate(job.split, job.folds("test")[:1], lambda _: None)
        return np.array([(row.row, row.probabilities["GPU"]) for row in fold.predictions]).T

    first, again, other = run(0), run(0), run(1)
    assert (first == again).all()
    assert (first[0] == other[0]).all()
    assert (first[1] != other[1]).all()


def test_the_matrix_in_the_docs_is_that_of_the_configs():
    matrix = runpy.run_path(str(ROOT / "docs" / "matrix.py"))["matrix"]()
    assert matrix in (ROOT / "docs" / "models.md").read_text()
