import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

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


@pytest.mark.parametrize("setting", [{"slopes": []}, {"cautions": [-1]}, {"ratios": "work"}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=f"model.{next(iter(setting))}"):
        Fusion(SHAPE, **setting)
