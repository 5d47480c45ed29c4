"""What the tasks share: learning to choose the cheapest of some choices, with any model."""

import zlib
from collections import Counter
from dataclasses import asdict, replace
from typing import Any, ClassVar

import numpy as np
import torch
from pytorch_lightning import Callback
from torch import Tensor
from torch.nn import functional

from zoo.datamodules.base import DataModule, Partition
from zoo.datamodules.batching import Subset
from zoo.errors import UserError
from zoo.inference.caution import Caution
from zoo.inference.encoding import CostScale, Encoding, Numbers
from zoo.inference.per_device import predictor_for
from zoo.inference.predictor import Answers, Predictor, Values
from zoo.models.base import Batch, Output
from zoo.pretrained import Checkpoint
from zoo.results.records import RowPrediction
from zoo.system import settings
from zoo.table import Table
from zoo.tasks import checks, scoring, warm_start
from zoo.tasks.holder import seeded
from zoo.tasks.learner import Learner
from zoo.tasks.recipe import ModelSpec, Recipe


class Task(Learner):
    """Builds its `model` for a datamodule's training rows, fits it, and scores it.

    A batch holds about `batch_size` kernels. A fit follows from the platform, the fold and `seed`,
    which is by default that of `seed_everything` or `torch.manual_seed`. A network can start from
    the encoder of a `pretrained` checkpoint.
    """

    reference: ClassVar[str | None] = None
    """The choice that gains are measured against, where the data has it."""
    main_score: ClassVar[str] = "accuracy"
    """The score that its reports lead with."""
    compares_choices: ClassVar[bool] = True
    """Whether it picks among a row's choices, and so needs the same ones in every row."""
    default_inputs: ClassVar[str] = "aux"
    """What its models get beside their representation, unless the datamodule says."""

    def __init__(
        self,
        learning_rate: float = 5e-3,
        weight_decay: float = 0.01,
        schedule: str = "one_cycle",
        clip: float = 1.0,
        batch_size: int = 16,
        side_weight: float = 0.2,
        estimates: bool = False,
        *,
        model: ModelSpec | None = None,
        seed: int | None = None,
        pretrained: Checkpoint | None = None,
    ) -> None:
        if model is None:
            raise UserError("A task needs a model. Pass model=, or use zoo.create_task.")
        super().__init__(Recipe(model), learning_rate, weight_decay, schedule, clip, batch_size)
        self.side_weight = settings.zero_or_between("task.side_weight", side_weight)
        self.estimates = estimates
        self.seed = None if seed is None else settings.count("seed", seed, 0)
        self.pretrained = pretrained
        # Plain values only, so that a checkpoint loads without unpickling anything.
        self.save_hyperparameters(ignore=["model", "pretrained"])
        self.save_hyperparameters({"model": self.recipe.config})

    # What a task may change.

    def baseline(self, table: Table) -> int:
        """The choice that speedup is reported against. No model is told of it."""
        if self.reference in table.choices:
            return table.choices.index(self.reference)
        return Counter(sorted(row.label for row in table.rows)).most_common(1)[0][0]

    def merit(self, costs: Numbers) -> Numbers:
        """[rows, choices]: what each choice is worth. The static choice has the greatest mean."""
        wins: Numbers = np.eye(costs.shape[1])[costs.argmin(axis=1)]
        return wins

    def cost_scale(self, costs: Numbers) -> CostScale | None:
        """The scale on which a model estimates costs, if this task asks for estimates."""
        return CostScale.fit(costs, log=True) if self.estimates else None

    def caution(self, table: Table, costs: Numbers) -> Caution | None:
        """What holds a model to a safe choice, learned from the training rows' `costs`."""
        return None

    def loss(self, output: Output, batch: Batch) -> Tensor:
        """Cross-entropy of the choice and of any second head, plus the error of any estimates."""
        loss = functional.cross_entropy(output.logits, batch.labels)
        if output.side_logits is not None:
            side = functional.cross_entropy(output.side_logits, batch.labels)
            loss = loss + self.side_weight * side
        if output.estimates is not None and self.encoding.cost_scale:
            loss = loss + functional.mse_loss(output.estimates, batch.targets)
        return loss

    # The model.

    @property
    def predictor(self) -> Predictor:
        return predictor_for(self.encoding, self.model)

    def build(self, data: DataModule) -> None:
        """Make a new model for the training rows of `data`. Nothing here sees another row."""
        checks.refuse_representation(self.recipe.kind, data)
        encoding, partition = self._offered(data), data.partition
        checks.refuse_held_out_device(partition, self.main_score)
        if self.pretrained:
            warm_start.check(self.pretrained, self.recipe, data)
            known = self.pretrained.encoding.vocabulary
            encoding = encoding.starting_with(known, closed=partition.embedding is not None)
        seed = torch.initial_seed() if self.seed is None else self.seed
        self._fit_seed = zlib.crc32(f"{seed} {partition.table.platform} {partition.name}".encode())
        self.encoding = self._with_costs(encoding, data)
        self.own_steps, self._stack = 0, None
        shape = self.encoding.shape(partition.embedding, partition.devices, partition.table.unit)
        self._instantiate(shape)
        if self.pretrained:
            self.model.adopt(self.pretrained.predictor.model)
        self._fit_scales(partition.train)

    def _with_costs(self, encoding: Encoding, data: DataModule) -> Encoding:
        """Returns `encoding` with what it learns from the costs of the training rows."""
        costs = data.partition.train.costs
        caution = self.caution(data.partition.table, costs)
        return replace(encoding, cost_scale=self.cost_scale(costs), caution=caution)

    def _fit_scales(self, train: Subset) -> None:
        self.model.fit_scales(torch.from_numpy(self.encoding.numbers(train.aux)))

    def _offered(self, data: DataModule) -> Encoding:
        """Returns the encoding of the training rows of `data`, as far as the model reads them."""
        if not self.recipe.kind.is_cost_model:
            data.settle_inputs(self.default_inputs)
        encoding = data.partition.encoding
        return encoding if self.recipe.kind.kind else encoding.without_code()

    @property
    def _data(self) -> DataModule:
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, DataModule):
            raise UserError("Give the trainer datamodule=zoo.create_datamodule(...).")
        return data

    def configure_callbacks(self) -> list[Callback]:
        # The first hook that Lightning calls, and the last before its processes wait on each other.
        checks.refuse_devices(self.trainer)
        return []

    def prepare_data(self) -> None:
        checks.refuse_trainer(self.trainer, self._data)
        # Callbacks are set up before their module, and some of them copy or freeze its weights.
        if self.automatic_optimization and not hasattr(self, "model"):
            self.build(self._data)

    def setup(self, stage: str) -> None:
        """A network that is fitted again goes on from its weights. Other models start afresh."""
        if not hasattr(self, "model") or (stage == "fit" and not self.automatic_optimization):
            self.build(self._data)
        checks.refuse_representation(self.recipe.kind, self._data)
        checks.refuse_other_data(self.encoding, self._offered(self._data))

    # From rows to answers.

    def _values(self, subset: Subset) -> Values:
        return subset.values if self.model.kind else [None] * len(subset)

    def _measured(self, subset: Subset, code: Any, aux: Tensor) -> Batch:
        """Returns a batch of these inputs, with the measurements of `subset`."""
        costs, scale = subset.costs, self.encoding.cost_scale
        return Batch(
            code,
            aux,
            labels=torch.from_numpy(subset.labels),
            merit=torch.from_numpy(self.merit(costs)).float(),
            targets=torch.from_numpy(scale.apply(costs) if scale else costs[:, :0]).float(),
            log_costs=torch.from_numpy(np.log(costs)).float(),
            groups=torch.from_numpy(subset.groups),
            spaces=torch.from_numpy(subset.spaces),
            measured=torch.from_numpy(subset.measured),
        )

    def collate(self, subset: Subset) -> Batch:
        """Training rows as the model takes them, with their measurements."""
        inputs = self.predictor.batch(self._values(subset), subset.aux)
        return self._measured(subset, inputs.code, inputs.aux)

    def forward(self, subset: Subset) -> Output:
        """The model's output for what a loader yields. The model is shown no measurement."""
        inputs = self.predictor.batch(self._values(subset), subset.aux)
        output: Output = self.model(inputs.to(self._place()))
        return output

    def _output(self, subset: Subset) -> Output:
        if not (self.automatic_optimization or self.own_steps):
            raise UserError("This model is not fitted yet. Call trainer.fit, or give a ckpt_path.")
        device = None if self._place().type == "cpu" else self.device
        with seeded(self._fit_seed):
            return self.predictor.output(self._values(subset), subset.aux, device)

    def answer(self, subset: Subset) -> Answers:
        """Answers for any number of rows. This and the next two methods need evaluation mode."""
        return self.predictor.read(self._output(subset))

    def scores(self, partition: Partition, subset: Subset, prefix: str) -> dict[str, float]:
        """The loss, accuracy and speedup on some rows, under the names that are logged."""
        output, aux = self._output(subset), torch.from_numpy(self.encoding.numbers(subset.aux))
        loss = float(self.loss(output, self._measured(subset, None, aux)))
        scores = scoring.scores(subset, self.predictor.read(output), self.baseline(partition.table))
        return {f"{prefix}_{name}": score for name, score in {"loss": loss, **scores}.items()}

    def predictions(
        self, partition: Partition, subset: Subset, answers: Answers
    ) -> list[RowPrediction]:
        """Each row's answer, beside its measurements and the fixed choices."""
        static = int(self.merit(partition.train.costs).mean(axis=0).argmax())
        baseline = self.baseline(partition.table)
        return scoring.predictions(partition, subset, answers, static, baseline)

    def validation_step(self, subset: Subset, index: int) -> None:
        if self.automatic_optimization or not self.trainer.sanity_checking:
            self.log_dict(self.scores(self._data.partition, subset, "val"), batch_size=len(subset))

    def test_step(self, subset: Subset, index: int) -> None:
        self.log_dict(self.scores(self._data.partition, subset, "test"), batch_size=len(subset))

    def predict_step(self, subset: Subset, index: int = 0) -> list[dict[str, Any]]:
        """The fields of each row's `RowPrediction`, since Lightning refuses frozen dataclasses."""
        rows = self.predictions(self._data.partition, subset, self.answer(subset))
        return [asdict(row) for row in rows]
