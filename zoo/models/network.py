"""The end-to-end form of Brauckmann et al., CC 2020, section 4.1: an encoder, then a head."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.models.base import Batch, Model, Output, Shape
from zoo.models.scaling import Ramps
from zoo.models.time_head import TimeHead
from zoo.system import settings


def perceptron(*widths: int) -> nn.Sequential:
    """Linear layers of these widths, from input to output, with a ReLU between each two."""
    layers: list[nn.Module] = []
    for narrow, wide in pairwise(widths):
        layers += [nn.ReLU(inplace=True), nn.Linear(narrow, wide)]
    return nn.Sequential(*layers[1:])


def lookup(entries: int, width: int) -> nn.Embedding:
    """A vector for each label. No training row has the unknown label, so its vector is zero."""
    table = nn.Embedding(entries, width)
    with torch.no_grad():
        table.weight[0] = 0
    return table


class _BatchNorm(nn.BatchNorm1d):
    """Batch normalisation that also takes a batch of one row, which has no spread of its own."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            if self.training and self.num_batches_tracked is not None:
                # A plain mean at first, or the initial statistics would outlast a short training.
                self.momentum = max(0.1, 1 / (int(self.num_batches_tracked) + 1))
            return super().forward(rows)
        statistics = self.running_mean, self.running_var
        return functional.batch_norm(rows, *statistics, self.weight, self.bias, eps=self.eps)


class Network(Model):
    """Trained by gradient descent. `encoder` turns code into a vector, and `head` decides."""

    encoder: nn.Module
    learning = "gradient"

    def __init__(
        self,
        shape: Shape,
        width: int,
        hidden: Sequence[int],
        aux_bins: int,
        batch_norm: bool = True,
    ) -> None:
        super().__init__()
        self.shape = shape
        self.scale_aux = Ramps(len(shape.aux), settings.count("model.aux_bins", aux_bins))
        joined = width + self.scale_aux.outputs
        self.normalise = _BatchNorm(joined) if batch_norm else nn.Identity()
        outputs = shape.choices * (2 if shape.estimates else 1)
        self.times = TimeHead(len(shape.aux)) if shape.per_device else None
        outputs = self.times.outputs if self.times else outputs
        self.head = perceptron(joined, *settings.widths("model.head", hidden), outputs)
        if self.times:
            # So that training starts from the head's fixed prices.
            for parameter in self.head[-1].parameters():
                nn.init.zeros_(parameter)

    @abstractmethod
    def embed(self, code: Any) -> Tensor:
        """[rows, width]: the vector of each row's kernel."""

    def decide(self, embedding: Tensor, aux: Tensor) -> Output:
        """The head's answer for rows with these vectors and unscaled auxiliary inputs."""
        outputs = self.head(self.normalise(torch.cat([embedding, self.scale_aux(aux)], dim=1)))
        if self.times:
            return Output(outputs.new_zeros(len(aux), 1), log_costs=self.times(aux, outputs))
        logits, estimates = outputs.tensor_split([self.shape.choices], dim=1)
        return Output(logits, estimates if self.shape.estimates else None)

    def forward(self, batch: Batch) -> Output:
        return self.decide(self.embed(batch.code), batch.aux)

    def fit_scales(self, aux: Tensor) -> None:
        self.scale_aux.fit(aux)

    def fit_times(self, aux: Tensor, log_costs: Tensor) -> None:
        if self.times:
            self.times.fit(aux, log_costs)

    def encoder_sizes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(weights.shape) for name, weights in self.encoder.state_dict().items()}

    def adopt(self, other: Self) -> None:
        """Start from the encoder of `other`, whose vocabulary is the start of this one's.

        The head stays new, since the choices and the auxiliary inputs may differ.
        """
        ours = self.encoder.state_dict()
        for name, weights in other.encoder.state_dict().items():
            ours[name][: len(weights)] = weights
