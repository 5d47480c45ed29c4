import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.errors import UserError
from zoo.models import fusion
from zoo.models.base import Batch, Shape
from zoo.models.fusion import Fusion
from zoo.models.gaussian import Points, Process

SHAPE = Shape(choices=2, aux=("transfer",), features=("work", "other"))


def batch(code, transfer, costs=None):
    code, transfer = (torch.as_tensor(each).float() for each in (code, transfer))
    logs = torch.tensor(np.log(np.ones((len(code), 2)) if costs is None else costs)).float()
    return Batch(code, transfer[:, None], logs.argmin(1), logs[:, :1] - logs, logs[:, :0], logs)


def offloading(rows, seed):
    """The second choice wins where there is much work for each byte."""
    work, other, transfer = 10 ** np.random.default_rng(seed).uniform(1, 5, (3, rows))
    return batch(np.c_[work, other], transfer, np.c_[work, transfer])


@given(seed=st.integers(0, 999))
def test_the_closed_form_equals_fitting_again_without_each_kernel(seed):
    generator = torch.Generator().manual_seed(seed)
    kernels = torch.tensor([0, 1, *torch.randint(4, (8,), generator=generator)])
    code, launch, targets = torch.randn(3, 10, 2, generator=generator, dtype=torch.float64)
    points = Points(code[kernels], launch)
    means, variances = Process(points).left_out(targets)
    for kernel in kernels.unique():
        out = kernels == kernel
        rest, own = (Points(*(part[rows] for part in points)) for rows in (~out, out))
        again = Process(rest).predict(own, targets[~out])
        torch.testing.assert_close(again, (means[out], variances[out]))


@pytest.mark.parametrize("expert_rows", [1000, 70])
def test_a_ratio_is_learned_by_one_process_or_several_and_survives_storing(
    expert_rows, monkeypatch
):
    monkeypatch.setattr(fusion, "EXPERT_ROWS", expert_rows)
    torch.manual_seed(0)
    model, restored, test = Fusion(SHAPE), Fusion(SHAPE), offloading(200, 1)
    model.fit(offloading(200, 0))
    logits = model(test).logits
    assert (logits.argmax(1) == test.labels).float().mean() > 0.93
    restored.restore(model.state_dict())
    torch.testing.assert_close(restored(test).logits, logits)
    torch.testing.assert_close(model(batch(test.code[:1], test.aux[:1, 0])).logits, logits[:1])


def test_one_great_loss_outweighs_two_slight_wins():
    model = Fusion(SHAPE)
    model.fit(batch([[1, 1]] * 3, [1] * 3, [[1, 0.99], [1, 0.99], [1, 5]]))
    assert model(batch([[1, 1]], [1])).logits.argmax() == 0


def test_far_from_all_training_rows_caution_falls_back_on_the_safe_choice():
    costs = [[1, 0.5]] * 3 + [[1, 3]]
    rows = batch([[1, 1], [2, 1], [3, 1], [900, 1]], [1] * 4, costs)
    answers = {}
    for caution in (0, 0.5):
        model = Fusion(SHAPE, slopes=[0], cautions=[caution])
        model.fit(rows)
        answers[caution] = model(batch([[2, 1], [-1e9, 1]], [1, 1])).logits.argmax(1).tolist()
    assert answers == {0: [1, 1], 0.5: [1, 0]}


def test_the_training_rows_reject_a_caution_that_gives_up_sure_gains():
    model = Fusion(SHAPE, cautions=[50, 0])
    model.fit(offloading(60, 0))
    assert model.caution == 0


@pytest.mark.parametrize("costs", [[[1, 1]], [[2, 1]], [[1, 1], [1, 1]]])
def test_rows_that_teach_nothing_give_finite_answers(costs):
    model = Fusion(SHAPE)
    model.fit(batch([[1, 1]] * len(costs), [1] * len(costs), costs))
    assert model(batch([[5, 0]], [1e9])).logits.isfinite().all()


@pytest.mark.parametrize(
    "setting", [{"slopes": []}, {"cautions": [-1]}, {"ratios": "work"}, {"ratios": [["work"]]}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=f"model.{next(iter(setting))}"):
        Fusion(SHAPE, **setting)


def test_a_device_that_never_wins_is_not_the_safe_one_where_none_has_a_majority():
    logs = torch.tensor([[0.0, 1, 1, 5], [1, 0, 1, 5], [1, 1, 0, 5], [1, 0, 1, 5], [0, 1, 1, 5]])
    labels, nothing = logs.argmin(1), logs[:, :0]
    model = Fusion(Shape(choices=4, features=("work",)), cautions=[0.5])
    model.fit(
        Batch(torch.arange(5.0)[:, None], nothing, labels, torch.eye(4)[labels], nothing, logs)
    )
    assert model(Batch(torch.tensor([[1e9]]), *[nothing[:1]] * 4)).logits.argmax() == 0


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("inputs", torch.zeros(9, 1)),
        ("inputs", torch.zeros(0, 5)),
        ("targets", torch.zeros(9, 1)),
        ("means", torch.zeros(9, 1, 1)),
        ("caution", torch.tensor(torch.nan)),
        ("scale.offset", torch.zeros(1000, 1)),
        ("scale.spread", torch.ones(1000, 1)),
    ],
)
def test_stored_numbers_that_do_not_fit_are_refused(name, values):
    model = Fusion(SHAPE)
    model.fit(offloading(9, 0))
    with pytest.raises(ValueError, match="must"):
        Fusion(SHAPE).restore(model.state_dict() | {name: values})


def test_too_many_rows_are_refused_in_fitting_and_in_loading(monkeypatch):
    large = Fusion(SHAPE)
    large.fit(offloading(30, 0))
    monkeypatch.setattr(fusion, "MOST_ROWS", 20)
    with pytest.raises(ValueError, match="from 1 to 20 rows, not 30"):
        Fusion(SHAPE).restore(large.state_dict())
    with pytest.raises(UserError, match="at most 20 rows, not 30"):
        Fusion(SHAPE).fit(offloading(30, 0))


def test_an_unusual_kernel_gets_warnings_short_enough_to_read(tmp_path):
    nest, body = "for (long j = 0; j < 1L << 40; j++)" * 6, "barrier(1); y[j] ^= y[0] / j;" * 40
    path = tmp_path / "k.cl"
    path.write_text(f"kernel void k(global int* y) {{ {nest} {{ {body} }} }}")
    (found,) = zoo.predict(path, "fusion", transfer=[2**n for n in range(40, 50)], wgsize=10**6)
    weakness, transfer, wgsize, code = found.warnings
    assert "reads no launch" in weakness
    assert transfer.endswith(", and 6 more.")
    assert "wgsize 1,000,000" in wgsize
    assert "work 1e+18" in code
    assert len(code) < 200
