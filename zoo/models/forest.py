"""Extremely randomised trees (Geurts et al., 2006): the controls that a deep model has to beat."""

from typing import ClassVar

import torch
from torch import Tensor

from zoo.models.base import Batch, Estimator, Output, Shape
from zoo.models.scaling import signed_log
from zoo.models.trees import Trees, draw_seed
from zoo.representations.base import Kind
from zoo.system import settings


class Forest(Estimator):
    """Extra trees on a vector representation and the auxiliary inputs."""

    kind: ClassVar[Kind | None] = "vector"

    def __init__(self, shape: Shape, trees: int = 300, min_samples_leaf: int = 1) -> None:
        super().__init__()
        self.shape = shape
        self.options = {
            "n_estimators": settings.count("model.trees", trees),
            "min_samples_leaf": settings.count("model.min_samples_leaf", min_samples_leaf),
        }
        self.classifier = Trees()
        self.regressor = Trees()

    def _inputs(self, batch: Batch) -> Tensor:
        # Cuts are drawn uniformly, so inputs that span orders of magnitude need a log scale.
        return signed_log(torch.cat([batch.code, batch.aux], dim=1))

    def fit(self, batch: Batch) -> None:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        inputs = self._inputs(batch).numpy()
        if not self.shape.per_device:
            forest = ExtraTreesClassifier(**self.options, random_state=draw_seed())
            forest.fit(inputs, batch.labels.numpy())
            self.classifier.take(forest.estimators_, self.shape.choices, forest.classes_)
        if self.shape.estimates:
            forest = ExtraTreesRegressor(**self.options, random_state=draw_seed())
            forest.fit(inputs, batch.targets.squeeze(1).numpy())
            self.regressor.take(forest.estimators_, self.shape.choices)

    def forward(self, batch: Batch) -> Output:
        inputs = self._inputs(batch)
        estimates = self.regressor(inputs) if self.shape.estimates else None
        shares = torch.ones(len(inputs), 1) if self.shape.per_device else self.classifier(inputs)
        return Output.of(shares, estimates)

    def size(self) -> int:
        return len(self.classifier) + len(self.regressor)


class AuxOnly(Forest):
    """The same trees on the auxiliary inputs alone: what can be had without reading the code."""

    kind = None

    def __init__(self, shape: Shape, trees: int = 300, min_samples_leaf: int = 1) -> None:
        if not shape.aux:
            raise ValueError(
                "this data set has no auxiliary inputs; model=static is the control there"
            )
        super().__init__(shape, trees, min_samples_leaf)
