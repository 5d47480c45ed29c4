"""A multi-layer perceptron (Perina and Bonato, FPT 2018, section II-D).

Hidden layers are tanh and the output is linear. One network is fitted to the indicator of the
cheapest choice and, where the task asks, a second one to the cost of each choice.
"""

from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np
import torch
from scipy.linalg import helmert
from torch import Tensor

from zoo.errors import UserError
from zoo.models.base import Batch, Output, Shape, Stack
from zoo.models.levenberg_marquardt import (
    Array,
    LevenbergMarquardt,
    PaddedRows,
    activations,
    layers,
    parameter_count,
)
from zoo.models.stacking import VectorSolver, least_squares_output
from zoo.system import settings


class MLP(VectorSolver):
    """`validation` is the share of the training rows that only decides when to stop."""

    def __init__(
        self,
        shape: Shape,
        hidden: Sequence[int] | int = (5,),
        validation: float = 0.15,
        patience: int = 6,
        log: bool = True,
    ) -> None:
        super().__init__(shape, log)
        widths = settings.widths("model.hidden", hidden)
        if not widths:
            raise UserError("model.hidden needs at least one layer, as in model.hidden=[5].")
        body = (self.width, *widths)
        self.validation = settings.zero_or_between("model.validation", validation, 1)
        self.patience = settings.count("model.patience", patience)
        self.networks = {"classes": (*body, shape.choices - 1)}
        """The layer widths of each network, by the name of the buffer with its flat weights."""
        if shape.estimates:
            self.networks["costs"] = (*body, shape.choices)
        for name, sizes in self.networks.items():
            self.register_buffer(name, torch.zeros(parameter_count(sizes)))

    def forward(self, batch: Batch) -> Output:
        inputs = _centred(self.inputs(batch)).cpu().numpy()
        outputs = {}
        for name, sizes in self.networks.items():
            weights = getattr(self, name).cpu().double().numpy()
            outputs[name] = torch.from_numpy(activations(weights[None], sizes, inputs)[-1][0])
        scores = outputs["classes"] @ _corners(self.shape.choices).T + 1 / self.shape.choices
        return least_squares_output(scores, outputs.get("costs"))

    def size(self) -> int:
        return sum(map(parameter_count, self.networks.values()))

    @classmethod
    def stack(cls, solvers: Sequence[Self], batches: Sequence[Batch]) -> Stack:
        return _MLPStack(solvers, batches)


@cache
def _corners(choices: int) -> Tensor:
    """[choices, choices - 1]: the indicators, in the plane in which they sum to 1.

    Distances are the same there, and the output that is saved halves the system for two choices.
    """
    return torch.from_numpy(helmert(choices).T)


def _centred(inputs: Tensor) -> Tensor:
    return 2 * inputs - 1


def _initialise(weights: Array, sizes: Sequence[int], training: PaddedRows) -> None:
    """Turn uniform noise in [-1, 1] into starting weights.

    Hidden layers follow Nguyen and Widrow, who spread the units' steep regions over the inputs'
    range. The output starts as the mean target, so a network whose validation error never improves
    answers with that mean and not with noise.
    """
    *hidden, output = layers(weights, sizes)
    for layer in hidden:
        length = 0.7 * layer.shape[2] ** (1 / (layer.shape[1] - 1))
        layer[:, :-1] /= np.linalg.norm(layer[:, :-1], axis=1, keepdims=True)
        layer *= length
    output[:, :-1] = 0
    output[:, -1] = (training.targets * training.scale).sum(axis=1) / training.scale.sum(axis=1)


class _MLPStack(Stack):
    def __init__(self, solvers: Sequence[MLP], batches: Sequence[Batch]) -> None:
        self.solvers = solvers
        setup = solvers[0]
        generators = [solver.generator() for solver in solvers]
        inputs = [_centred(s.fit_inputs(batch)) for s, batch in zip(solvers, batches, strict=True)]
        targets = {
            "classes": [_corners(setup.shape.choices)[batch.labels.cpu()] for batch in batches],
            "costs": [batch.targets.cpu().double() for batch in batches],
        }
        fitted, held = [], []
        for own, generator in zip(inputs, generators, strict=True):
            order = torch.from_numpy(generator.permutation(len(own)))
            cut = min(round(setup.validation * len(own)), len(own) - 1)
            fitted.append(order[cut:])
            held.append(order[:cut])

        def examples(name: str, rows: Sequence[Tensor]) -> PaddedRows:
            return PaddedRows.of(
                [x[own] for x, own in zip(inputs, rows, strict=True)],
                [y[own] for y, own in zip(targets[name], rows, strict=True)],
            )

        self.optimisers: dict[str, LevenbergMarquardt] = {}
        for name, sizes in setup.networks.items():
            training, validation = examples(name, fitted), examples(name, held)
            weights = np.stack([g.uniform(-1, 1, parameter_count(sizes)) for g in generators])
            _initialise(weights, sizes, training)
            self.optimisers[name] = LevenbergMarquardt(
                weights, sizes, training, validation, setup.patience
            )

    def step(self) -> Tensor:
        losses = [optimiser.step() for optimiser in self.optimisers.values()]
        return torch.from_numpy(np.sum(losses, axis=0))

    @property
    def done(self) -> bool:
        return all(optimiser.done for optimiser in self.optimisers.values())

    def finish(self) -> None:
        for name, optimiser in self.optimisers.items():
            for solver, weights in zip(self.solvers, optimiser.best, strict=True):
                solver.keep(name, torch.from_numpy(weights))
