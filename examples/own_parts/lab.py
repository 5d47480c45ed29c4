"""A small subclass of each base class. docs/extending.md describes them."""

from dataclasses import dataclass

import numpy as np
import torch

from zoo.datamodules.base import DataModule
from zoo.datamodules.splits import Fold, Split
from zoo.kernel import Kernel, Source
from zoo.models.base import Estimator, Output, Solver, Stack
from zoo.models.network import Network
from zoo.representations.base import Features, LaunchRepresentation, SourceRepresentation
from zoo.representations.code import ir_of, source_of
from zoo.table import Row, Table


class Roots(DataModule):
    """The GPU wins where a kernel takes more than three square roots."""

    credit = "Made up."
    platforms = ("lab",)

    def table(self, platform):
        rows = [Row(n, f"k{n}", str(n), (1.0 + 9 * (n % 2), 4.0), f"a{n}") for n in range(12)]
        return Table(platform, ("CPU", "GPU"), tuple(rows), "ms")

    def kernels(self, codes):
        text = "kernel void k(global float* a) {{ a[{0}] = 1; {1} }}"
        roots = "a[0] = sqrt(a[0]);"
        return [Kernel(Source(text.format(n, roots * (1 + 4 * (n % 2))))) for n in map(int, codes)]

    def checksums(self):
        return {}


@dataclass(frozen=True)
class Count(SourceRepresentation):
    kind = "vector"
    version = 1
    word: str = "sqrt"

    def extract(self, kernel):
        return Features({self.word: source_of(kernel).count(self.word) - 3.0})


@dataclass(frozen=True)
class Operations(LaunchRepresentation):
    """A rough count of a launch's loads and stores: those in the IR, times the work-items."""

    version = 1

    def evaluate(self, launches):
        def count(kernel, word):
            return sum(word in line for function in ir_of(kernel).values() for line in function)

        return [
            Features({word: count(kernel, word) * launch.items for word in ("load", "store")})
            for kernel, launch in launches
        ]


@dataclass(frozen=True)
class Halves(Split):
    def divide(self, rows):
        first, second = np.array_split(np.arange(len(rows)), 2)
        return [Fold(0, first, second), Fold(1, second, first)]


class Linear(Network):
    kind = "vector"

    def __init__(self, shape, width=8):
        super().__init__(shape, width, hidden=[8], aux_bins=4)
        self.encoder = torch.nn.Linear(len(shape.features), width)

    def embed(self, code):
        return self.encoder(code)


class Centroids(Estimator):
    kind = "vector"

    def __init__(self, shape):
        super().__init__()
        self.register_buffer("centres", torch.zeros(shape.choices, len(shape.features)))

    def fit(self, batch):
        for choice in batch.labels.unique():
            self.centres[choice] = batch.code[batch.labels == choice].mean(dim=0)

    def forward(self, batch):
        return Output(-torch.cdist(batch.code, self.centres))


class Hebb(Solver):
    kind = "vector"

    def __init__(self, shape):
        super().__init__()
        self.register_buffer("weights", torch.zeros(len(shape.features), shape.choices))

    @classmethod
    def stack(cls, solvers, batches):
        return HebbStack(solvers, batches)

    def forward(self, batch):
        return Output(batch.code @ self.weights)


class HebbStack(Stack):
    def __init__(self, solvers, batches):
        self.solvers, self.batches = solvers, batches
        self.weights = [solver.weights.clone() for solver in solvers]
        self.steps = 0

    def step(self):
        self.steps += 1
        for weights, batch in zip(self.weights, self.batches, strict=True):
            weights += 0.1 * batch.code.T @ batch.merit
        return torch.full([len(self.solvers)], 1 / self.steps)

    @property
    def done(self):
        return self.steps == 3

    def finish(self):
        for solver, weights in zip(self.solvers, self.weights, strict=True):
            solver.weights.copy_(weights)
