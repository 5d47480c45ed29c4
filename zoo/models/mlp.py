"""A multi-layer perceptron (Perina and Bonato, FPT 2018, section II-D).

Hidden layers are tanh and the output is linear. One network is fitted to the indicator of the
cheapest choice and, where the task asks, a second one to the cost of each choice.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from zoo.errors import UserError
from zoo.models.base import Batch, Output, Shape, Stack
from zoo.models.levenberg_marquardt import (
    Array,
    Examples,
    LevenbergMarquardt,
    activations,
    layers,
    parameter_count,
)
from zoo.models.stacking import VectorSolver, least_squares_output, require_between, require_count


class MLP(VectorSolver):
    """`validation` is the share of the training rows that only decides when to stop."""

    weights: Tensor
    """[networks, parameters]: the class network, then any cost network."""

    def __init__(
        self,
        shape: Shape,
        hidden: Sequence[int] | int = (5,),
        validation: float = 0.15,
        patience: int = 6,
        log: bool = True,
    ) -> None:
        super().__init__(shape, log)
        widths = hidden if isinstance(hidden, list | tuple) else [hidden]
        if not widths:
            raise UserError("model.hidden needs at least one layer, as in model.hidden=[5].")
        self.sizes = (self.width, *(require_count("hidden", w) for w in widths), shape.choices)
        self.validation = 0 if validation == 0 else require_between("validation", validation, 0, 1)
        self.patience = require_count("patience", patience)
        networks = 2 if shape.estimates else 1
        self.register_buffer("weights", torch.zeros(networks, parameter_count(self.sizes)))

    def forward(self, batch: Batch) -> Output:
        inputs, weights = _centred(self.inputs(batch)).cpu(), self.weights.cpu().double()
        outputs = torch.from_numpy(activations(weights.numpy(), self.sizes, inputs.numpy())[-1])
        return least_squares_output(outputs[0], outputs[1] if self.shape.estimates else None)

    def size(self) -> int:
        return self.weights.numel()

    @classmethod
    def stack(cls, solvers: Sequence[Self], batches: Sequence[Batch]) -> Stack:
        return _MLPStack(solvers, batches)


def _centred(inputs: Tensor) -> Tensor:
    return 2 * inputs - 1


def _initialise(weights: Array, sizes: Sequence[int], training: Examples) -> None:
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
        noise: list[Array] = []
        inputs: list[Tensor] = []
        targets: list[Tensor] = []
        cuts: list[int] = []
        for solver, batch in zip(solvers, batches, strict=True):
            generator = solver.generator()
            order = torch.from_numpy(generator.permutation(len(batch.labels)))
            own = _centred(solver.fit_inputs(batch))[order]
            costs = [batch.targets.cpu().double()] if solver.shape.estimates else []
            for wanted in (solver.indicators(batch), *costs):
                noise.append(generator.uniform(-1, 1, solver.weights.shape[1]))
                inputs.append(own)
                targets.append(wanted[order])
                cuts.append(min(round(solver.validation * len(own)), len(own) - 1))

        def examples(parts: Sequence[slice]) -> Examples:
            return Examples.of(
                [x[part] for x, part in zip(inputs, parts, strict=True)],
                [y[part] for y, part in zip(targets, parts, strict=True)],
            )

        training = examples([np.s_[cut:] for cut in cuts])
        validation = examples([np.s_[:cut] for cut in cuts])
        weights, setup = np.stack(noise), solvers[0]
        _initialise(weights, setup.sizes, training)
        self.optimiser = LevenbergMarquardt(
            weights, setup.sizes, training, validation, setup.patience
        )

    def step(self) -> Tensor:
        return torch.from_numpy(self.optimiser.step().reshape(len(self.solvers), -1).mean(axis=1))

    @property
    def done(self) -> bool:
        return self.optimiser.done

    def finish(self) -> None:
        learned = torch.from_numpy(self.optimiser.best).chunk(len(self.solvers))
        for solver, weights in zip(self.solvers, learned, strict=True):
            solver.keep("weights", weights)
