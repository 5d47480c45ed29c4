"""Levenberg-Marquardt training of many tanh networks at once, with MATLAB's `trainlm` rules.

An epoch solves (J'J + mu I) step = J'e, where e holds the errors, scaled so that e'e is their mean
square, and J their derivatives. It raises mu until the step lowers the error, then lowers mu.

Shapes: weights are flat, [networks, parameters]; inputs [networks, rows, width]; targets and errors
[networks, rows, outputs].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor

from zoo.errors import UserError
from zoo.models.stacking import ROWS_AT_ONCE, group_size, pad

MU_START = 1e-3
MU_FACTOR = 10.0
MU_MIN = 1e-12
MU_MAX = 1e10
MIN_GRADIENT = 1e-7
# Three matrices of this order in float64 take about 1 GB.
_LARGEST_SYSTEM = 6500


def parameter_count(sizes: Sequence[int]) -> int:
    """Of a network whose layers have these widths, from its inputs to its outputs."""
    return sum((before + 1) * after for before, after in pairwise(sizes))


def layers(weights: Tensor, sizes: Sequence[int]) -> list[Tensor]:
    """Views of each layer, [networks, before + 1, after], with the bias last."""
    shapes = [(before + 1, after) for before, after in pairwise(sizes)]
    parts = weights.split([rows * columns for rows, columns in shapes], dim=1)
    return [part.view(len(weights), *shape) for part, shape in zip(parts, shapes, strict=True)]


def activations(weights: Tensor, sizes: Sequence[int], inputs: Tensor) -> list[Tensor]:
    """The inputs, each hidden layer's values, and the outputs."""
    values = [inputs]
    for layer in layers(weights, sizes):
        sums = torch.baddbmm(layer[:, -1:], values[-1], layer[:, :-1])
        values.append(sums.tanh_() if len(values) < len(sizes) - 1 else sums)
    return values


@dataclass(frozen=True)
class Examples:
    """Each network's rows, padded to one length."""

    inputs: Tensor
    targets: Tensor
    scale: Tensor
    """[networks, rows, 1]: the factor of each row's errors, which is 0 for padding."""

    @classmethod
    def of(cls, inputs: Sequence[Tensor], targets: Sequence[Tensor]) -> Self:
        """From a [rows, width] and a [rows, outputs] for each network."""
        padded = pad(targets).double()
        rows = torch.tensor([len(own) for own in targets], dtype=torch.float64)[:, None, None]
        real = torch.arange(padded.shape[1])[:, None] < rows
        return cls(pad(inputs), padded, real / (rows * padded.shape[2]).clamp_min(1).sqrt())

    def __getitem__(self, index: Tensor | tuple[slice, slice]) -> "Examples":
        return Examples(self.inputs[index], self.targets[index], self.scale[index])

    def loss(self, weights: Tensor, sizes: Sequence[int]) -> Tensor:
        """[networks]: the mean squared error, which is 0 without rows."""
        outputs = activations(weights, sizes, self.inputs)[-1]
        return ((self.targets - outputs) * self.scale).square().sum(dim=(1, 2))


def _linearise(
    weights: Tensor, sizes: Sequence[int], examples: Examples
) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
    """The errors as a column, and each layer's part of J as two factors.

    The factors are the layer's inputs, [networks, rows, before + 1], and the slope of each output
    in the layer's sums, [networks, rows, outputs, after]. Row by row, J is their outer product.
    """
    *values, outputs = activations(weights, sizes, examples.inputs)
    errors = ((examples.targets - outputs) * examples.scale).flatten(1)[..., None]
    slopes = [examples.scale[..., None] * torch.eye(sizes[-1], dtype=weights.dtype)]
    for layer, value in zip(layers(weights, sizes)[:0:-1], values[:0:-1], strict=True):
        back = (slopes[0].flatten(1, 2) @ layer[:, :-1].mT).unflatten(1, (-1, sizes[-1]))
        slopes.insert(0, back.mul_(1 - value.square()[:, :, None]))
    with_bias = [torch.nn.functional.pad(value, (0, 1), value=1.0) for value in values]
    return errors, list(zip(with_bias, slopes, strict=True))


def _solve_damped(matrices: Tensor, columns: Tensor, mu: Tensor) -> Tensor:
    """Overwrites `matrices`. Gives NaN where mu is too small to make one definite."""
    matrices.diagonal(dim1=1, dim2=2).add_(mu[:, None])
    factors, failed = torch.linalg.cholesky_ex(matrices)
    half = torch.linalg.solve_triangular(factors, columns, upper=False)
    solutions: Tensor = torch.linalg.solve_triangular(factors.mT, half, upper=True)
    return solutions.masked_fill_(failed[:, None, None] > 0, torch.nan)


class _ParameterSystem:
    """J'J, summed over a few rows at a time: for more errors than parameters."""

    def __init__(self, weights: Tensor, sizes: Sequence[int], examples: Examples) -> None:
        networks, parameters = weights.shape
        self.matrix = weights.new_zeros(networks, parameters, parameters)
        self.descent = weights.new_zeros(networks, parameters, 1)
        chunk = max(1, ROWS_AT_ONCE // sizes[-1])
        for first in range(0, examples.inputs.shape[1], chunk):
            errors, factors = _linearise(weights, sizes, examples[:, first : first + chunk])
            parts = [(x[:, :, None, :, None] * s[:, :, :, None]).flatten(3) for x, s in factors]
            jacobian = torch.cat(parts, dim=3).flatten(1, 2)
            self.matrix.baddbmm_(jacobian.mT, jacobian)
            self.descent.baddbmm_(jacobian.mT, errors)
        self.gradient = 2 * self.descent.square().sum(dim=(1, 2)).sqrt()

    def steps(self, chosen: Tensor, mu: Tensor) -> Tensor:
        return _solve_damped(self.matrix[chosen], self.descent[chosen], mu).flatten(1)


class _ErrorSystem:
    """JJ', for more parameters than errors: the same step is J' (JJ' + mu I)^-1 e.

    J is never formed, since a product of outer products is the product of their factors' products.
    """

    def __init__(self, weights: Tensor, sizes: Sequence[int], examples: Examples) -> None:
        self.errors, self.factors = _linearise(weights, sizes, examples)
        networks, rows, outputs = examples.targets.shape
        blocks = weights.new_zeros(networks, rows, outputs, rows * outputs)
        for inputs, slopes in self.factors:
            flat = slopes.flatten(1, 2)
            overlap = inputs @ inputs.repeat_interleave(outputs, dim=1).mT
            blocks.addcmul_((flat @ flat.mT).view_as(blocks), overlap[:, :, None])
        self.matrix = blocks.flatten(1, 2)
        self.gradient = 2 * (self.errors.mT @ self.matrix @ self.errors).flatten().abs().sqrt()

    def steps(self, chosen: Tensor, mu: Tensor) -> Tensor:
        solutions = _solve_damped(self.matrix[chosen], self.errors[chosen], mu)
        shares = solutions.view(len(chosen), *self.factors[0][1].shape[1:3], 1)
        parts = [x[chosen].mT @ (s[chosen] * shares).sum(dim=2) for x, s in self.factors]
        return torch.cat([part.flatten(1) for part in parts], dim=1)


class LevenbergMarquardt:
    """Trains networks of one layout, each with its own rows, mu and moment to stop.

    A network stops when its gradient vanishes, when no mu up to `MU_MAX` helps, or when its
    validation error has been above its best for `patience` epochs. `best` holds the weights with
    the least validation error, which without validation rows are the latest.
    """

    def __init__(
        self,
        weights: Tensor,
        sizes: Sequence[int],
        training: Examples,
        validation: Examples,
        patience: int,
    ) -> None:
        self.weights, self.best = weights.clone(), weights.clone()
        self.sizes = sizes
        self.training, self.validation = training, validation
        self.patience = patience
        networks, parameters = weights.shape
        errors = training.targets[0].numel()
        order = min(errors, parameters)
        if order > _LARGEST_SYSTEM:
            raise UserError(
                f"Levenberg-Marquardt cannot fit {parameters:,} parameters to {errors:,} targets "
                f"in bounded memory: one of them must be at most {_LARGEST_SYSTEM:,}. "
                "Choose a smaller model.hidden."
            )
        self.system = _ErrorSystem if errors < parameters else _ParameterSystem
        self.group = group_size(4 * order * (order + ROWS_AT_ONCE // 4) + 3 * errors * sum(sizes))
        self.running = torch.ones(networks, dtype=torch.bool)
        self.mu = weights.new_full((networks,), MU_START)
        self.failures = torch.zeros(networks, dtype=torch.int64)
        groups = torch.arange(networks).split(self.group)
        self.loss = torch.cat([training[g].loss(weights[g], sizes) for g in groups])
        self.least = torch.cat([validation[g].loss(weights[g], sizes) for g in groups])

    @property
    def done(self) -> bool:
        """Whether every network has stopped."""
        return not self.running.any()

    def step(self) -> Tensor:
        """Run an epoch of the networks that have not stopped, and give every training loss."""
        if not self.done:
            for group in self.running.nonzero().flatten().split(self.group):
                self._descend(group)
                self._validate(group)
        return self.loss.clone()

    def _descend(self, group: Tensor) -> None:
        system = self.system(self.weights[group], self.sizes, self.training[group])
        self.running[group] = system.gradient >= MIN_GRADIENT
        pending = self.running[group].nonzero().flatten()
        while len(pending):
            networks = group[pending]
            mu = self.mu[networks]
            trial = system.steps(pending, mu).add_(self.weights[networks])
            loss = self.training[networks].loss(trial, self.sizes)
            better = loss < self.loss[networks]
            self.weights[networks[better]] = trial[better]
            self.loss[networks[better]] = loss[better]
            mu = torch.where(better, mu / MU_FACTOR, mu * MU_FACTOR).clamp_min(MU_MIN)
            self.mu[networks] = mu
            self.running[networks] = mu <= MU_MAX
            pending = pending[~better & (mu <= MU_MAX)]

    def _validate(self, group: Tensor) -> None:
        weights = self.weights[group]
        loss = self.validation[group].loss(weights, self.sizes)
        best = loss <= self.least[group]
        self.best[group[best]] = weights[best]
        self.least[group[best]] = loss[best]
        self.failures[group] = (self.failures[group] + 1) * ~best
        self.running[group] &= self.failures[group] < self.patience
