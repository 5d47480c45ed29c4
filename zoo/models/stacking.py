"""What the small vector networks share so that many of them can train side by side."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from zoo.models.base import Batch, Output, Shape, Solver
from zoo.models.scaling import Scaler

ROWS_AT_ONCE = 1024
_NUMBERS_AT_ONCE = 2**20
_FARTHEST = 1e6


class VectorSolver(Solver):
    """Reads features and auxiliary inputs, scaled to [0, 1] by its own training rows.

    Stacks compute on the CPU in float64: their linear systems are small and badly conditioned.
    """

    kind = "vector"

    def __init__(self, shape: Shape, log: bool) -> None:
        super().__init__()
        self.shape = shape
        self.width = len(shape.features) + len(shape.aux)
        self.scaler = Scaler(self.width, log=log, unit_range=True)
        self.seed = int(torch.randint(2**62, ()))

    def generator(self) -> np.random.Generator:
        """The source of all randomness in training, fixed when the solver was built."""
        return np.random.default_rng(self.seed)

    def fit_inputs(self, batch: Batch) -> Tensor:
        """Fit the scale on `batch`, and give its inputs on the CPU."""
        self.scaler.fit(torch.cat([batch.code, batch.aux], dim=1))
        return self.inputs(batch).cpu()

    def inputs(self, batch: Batch) -> Tensor:
        """[rows, width]. The limit keeps distances finite far outside the training range."""
        scaled: Tensor = self.scaler(torch.cat([batch.code, batch.aux], dim=1))
        return scaled.clamp(-_FARTHEST, _FARTHEST).double()

    def indicators(self, batch: Batch) -> Tensor:
        """[rows, choices]: 1 for each row's cheapest choice, else 0."""
        return torch.eye(self.shape.choices, dtype=torch.float64)[batch.labels.cpu()]

    def keep(self, name: str, learned: Tensor) -> None:
        """Replace a buffer, on the buffer's device and without holding on to the whole stack."""
        setattr(self, name, learned.to(getattr(self, name), copy=True))


def least_squares_output(scores: Tensor, estimates: Tensor | None) -> Output:
    """The answer of linear outputs that were fitted to indicators and to scaled costs.

    Such scores estimate probabilities but can leave [0, 1], and none justifies certainty. Costs
    stay within the training range, below which they would soon be negative.
    """
    shares = scores.clamp_min(0) + 0.01
    return Output.of(
        (shares / shares.sum(dim=1, keepdim=True)).float(),
        None if estimates is None else estimates.clamp(0, 1).float(),
    )


def pad(tensors: Sequence[Tensor], value: float = 0.0) -> Tensor:
    """Stack tensors that differ in their number of rows."""
    return pad_sequence(list(tensors), batch_first=True, padding_value=value)


def group_size(numbers_each: int) -> int:
    """How many networks to work on at once, if each needs this much scratch space."""
    return max(1, _NUMBERS_AT_ONCE // numbers_each)


def squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    """[..., points, centres], by differences: the faster product form blurs near neighbours."""
    return torch.cdist(points, centres, compute_mode="donot_use_mm_for_euclid_dist").square()
