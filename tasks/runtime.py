"""Estimating how long a launch takes on each device."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.costmodel.storage import to_bytes
from zoo.datamodules.base import DataModule, Partition
from zoo.datamodules.batching import Subset
from zoo.errors import UserError, unknown
from zoo.inference.encoding import CostScale, Encoding, Numbers
from zoo.inference.per_device import PerDevicePredictor, log_priors
from zoo.inference.predictor import Answers
from zoo.models.base import Batch, Output
from zoo.models.roofline.model import Roofline
from zoo.representations.work import Work
from zoo.results.records import RowPrediction
from zoo.results.times import ERROR
from zoo.tasks import scoring, size_trees
from zoo.tasks.base import Task
from zoo.tasks.holder import seeded
from zoo.tasks.time_losses import LOSSES

_COVERAGE = 0.8
_MOST_COVERED = 0.95
"""With few validation applications, an interval covers up to this share of their errors."""


class Runtime(Task):
    """Estimates the time of each row on each device. A row may lack the times of some devices.

    A model learns from each measured pair of a launch and a device, and so can answer for a device
    that it has not seen. With `residual`, it learns a factor on the estimate of `roofline`, which
    is fitted on the same rows. Its errors on the validation rows give its 80% interval.
    """

    main_score = ERROR
    compares_choices = False
    default_inputs = "work"

    def __init__(self, loss: str = "huber", residual: bool = False, **settings: Any) -> None:
        super().__init__(**settings)
        if loss not in LOSSES:
            raise unknown("task.loss", loss, LOSSES)
        if not self.recipe.kind.can_estimate:
            raise UserError(
                f"{self.recipe.kind.__name__} only chooses, and estimates no times. Choose a model "
                "such as roofline, forest or ggnn_cdfg; each table of times has its own controls."
            )
        self.loss_name, self.residual = loss, residual and not self.recipe.kind.is_cost_model

    # The model.

    def _offered(self, data: DataModule) -> Encoding:
        data.row_launches(data.selected_platform(), "Estimating times", "Choose another task")
        return super()._offered(data)

    def _with_costs(self, encoding: Encoding, data: DataModule) -> Encoding:
        partition = data.partition
        if self.loss_name == "ranking" and not any(row.space for row in partition.train.rows):
            raise UserError(
                "task.loss=ranking needs tuning spaces, and the training rows have none. Set "
                "task.loss=huber, use datamodule=polybench or launches, or give a CSV a space "
                "column."
            )
        if self.recipe.kind.is_cost_model:
            return encoding
        prior = self._fitted_roofline(data) if self.residual else ""
        encoding = replace(encoding, per_device=True, prior=prior)
        costs = np.exp(_log_targets(encoding, partition.train))
        return replace(encoding, cost_scale=CostScale.fit(costs, log=True))

    def _fitted_roofline(self, data: DataModule) -> str:
        """Returns the weights of a `roofline` that has seen only the training rows of `data`."""
        if data.selection.inputs != "work" or not data.partition.encoding.devices:
            raise UserError(
                "task.residual needs inputs=work, and a profile of each device. A CSV names them "
                "with datamodule.devices."
            )
        counted, inner = data.select(representation=Work(), inputs="aux"), Runtime(model=Roofline)
        inner.build(counted)
        assert isinstance(inner.model, Roofline)
        with seeded(self._fit_seed):
            inner.model.fit(inner.collate(counted.partition.train))
        return to_bytes(inner.model.fitted).decode()

    def _fit_scales(self, train: Subset) -> None:
        if self.encoding.per_device:
            aux = self.encoding.pair_numbers(train.aux, *np.nonzero(train.measured))
            targets = torch.from_numpy(_log_targets(self.encoding, train)).float()
            self.model.fit_scales(torch.from_numpy(aux))
            self.model.fit_times(torch.from_numpy(aux), targets)

    # Learning.

    def collate(self, subset: Subset) -> Batch:
        """Returns one example for each measured time. A cost model gets whole rows instead."""
        predictor, scale = self.predictor, self.encoding.cost_scale
        if not (isinstance(predictor, PerDevicePredictor) and scale):
            return super().collate(subset)
        logs = _log_targets(self.encoding, subset)
        rows = np.nonzero(subset.measured)[0]
        return replace(
            predictor.batch(self._values(subset), subset.aux, subset.measured),
            labels=torch.zeros(len(rows), dtype=torch.long),
            merit=torch.ones(len(rows), 1),
            targets=torch.from_numpy(scale.apply(np.exp(logs))).float(),
            log_costs=torch.from_numpy(logs).float(),
            groups=torch.from_numpy(subset.groups[rows]),
            spaces=_spaces_on_devices(subset),
            measured=torch.ones(len(rows), 1, dtype=torch.bool),
        )

    def loss(self, output: Output, batch: Batch) -> Tensor:
        logs = output.log_costs
        if logs is None:
            assert output.estimates is not None
            assert self.encoding.cost_scale
            low, span = map(float, np.ravel(self.encoding.cost_scale.frame))
            logs = low + span * output.estimates
        return LOSSES[self.loss_name](logs[:, 0], batch.log_costs[:, 0], batch.spaces)

    def on_train_end(self) -> None:
        super().on_train_end()
        validation = self._data.partition.validation
        if validation and self.encoding.per_device:
            self.model.eval()
            estimated, measured = self._log_times(validation)
            self.model.train()
            # The conformal rank, with applications as the units that err independently.
            share = min(_COVERAGE * (1 + 1 / (validation.groups.max() + 1)), _MOST_COVERED)
            width = float(np.quantile((measured - estimated).abs().numpy(), share))
            self.encoding = replace(self.encoding, interval=(-width, width))

    # From rows to answers.

    def _log_times(self, subset: Subset) -> tuple[Tensor, Tensor]:
        """Returns the estimated and the measured logarithm of each time that `subset` has."""
        estimates = self.answer(subset).estimates
        assert estimates is not None
        estimated, measured = np.log([estimates[subset.measured], subset.costs[subset.measured]])
        return torch.from_numpy(estimated), torch.from_numpy(measured)

    def scores(self, partition: Partition, subset: Subset, prefix: str) -> dict[str, float]:
        """Returns the loss, the median error factor and the share within 2x on some rows."""
        estimated, measured = self._log_times(subset)
        factors = (estimated - measured).abs().exp().numpy()
        loss = LOSSES[self.loss_name](estimated, measured, _spaces_on_devices(subset))
        return {
            f"{prefix}_loss": float(loss),
            f"{prefix}_{ERROR}": float(np.median(factors)),
            f"{prefix}_within_2x": float(np.mean(factors <= 2)),
        }

    def predictions(
        self, partition: Partition, subset: Subset, answers: Answers
    ) -> list[RowPrediction]:
        """Returns each measured time beside its estimate and that of the control."""
        assert answers.estimates is not None
        measured, intervals = subset.measured, answers.intervals
        estimates = np.where(measured, answers.estimates, np.nan)
        if intervals is not None:
            intervals = np.where(measured[..., None], intervals, np.nan)
        answers = Answers(np.nanargmin(estimates, 1), answers.probabilities, estimates, intervals)
        choices, controls = partition.table.choices, size_trees.estimate(partition, subset)
        records = super().predictions(partition, subset, answers)
        return [
            replace(
                record,
                space=row.space,
                wgsize="x".join(map(str, (row.launch and row.launch.local_size) or ())),
                controls=scoring.by_choice(choices, control),
            )
            for record, row, control in zip(records, subset.rows, controls, strict=True)
        ]


def _log_targets(encoding: Encoding, subset: Subset) -> Numbers:
    """Returns [pairs, 1]: the logarithm of what a model is to give for each measured time."""
    logs = np.log(subset.costs) - log_priors(encoding, subset.aux)
    return np.asarray(logs[subset.measured][:, None])


def _spaces_on_devices(subset: Subset) -> Tensor:
    """Returns a number for each measured time, equal within one space and device, or else -1."""
    rows, choices = np.nonzero(subset.measured)
    spaces = subset.spaces[rows]
    return torch.from_numpy(np.where(spaces < 0, -1, spaces * subset.measured.shape[1] + choices))
