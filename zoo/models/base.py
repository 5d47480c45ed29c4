"""What a model is given and gives back, and the three ways in which one can learn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from zoo.models.shape import Item as Item
from zoo.models.shape import Shape as Shape
from zoo.representations.base import Kind


@dataclass(frozen=True)
class Batch:
    """Some rows. The fields from `labels` on are empty when a model is asked to predict."""

    code: Any
    """What the model's `collate` made of the rows' kernels."""
    aux: Tensor
    """[rows, aux], unscaled."""
    labels: Tensor
    """[rows]: the cheapest choice."""
    merit: Tensor
    """[rows, choices]: what each choice is worth to the task. More is better."""
    targets: Tensor
    """[rows, choices]: costs scaled to [0, 1], where the task asks for estimates."""
    log_costs: Tensor = field(default_factory=lambda: torch.empty(0))
    """[rows, choices]: the logarithm of each choice's cost."""
    groups: Tensor = field(default_factory=lambda: torch.empty(0, dtype=torch.long))
    """[rows]: a number for each row's application, so that a model can hold some out."""
    spaces: Tensor = field(default_factory=lambda: torch.empty(0, dtype=torch.long))
    """[rows]: a number for each row's tuning space, or -1 for a row that has none."""
    measured: Tensor = field(default_factory=lambda: torch.empty(0, dtype=torch.bool))
    """[rows, choices]: False where a cost only repeats that of another choice."""

    @classmethod
    def unmeasured(cls, code: Any, aux: Tensor) -> Self:
        """Returns rows to predict, which have no measurements."""
        nothing = torch.empty(len(aux), 0)
        return cls(code, aux, nothing, nothing, nothing, nothing)

    def to(self, device: torch.device | str, **options: Any) -> Self:
        """A copy on `device`. Lightning calls this."""
        return replace(self, **{name: value.to(device) for name, value in vars(self).items()})


@dataclass(frozen=True)
class Output:
    """A model's answer for a batch."""

    logits: Tensor
    """[rows, choices]: their softmax is the probability of each choice."""
    estimates: Tensor | None = None
    """[rows, choices] on the scale of `Batch.targets`, where asked for and the model can."""
    side_logits: Tensor | None = None
    """[rows, choices] from a second head that only helps training."""
    choice: Tensor | None = None
    """[rows], where the model's decision is not simply the most probable choice."""
    log_costs: Tensor | None = None
    """[rows, choices], from a model that estimates costs in their own unit, on no fitted scale."""
    log_intervals: Tensor | None = None
    """[rows, choices, 2]: the ends of an 80% interval around `log_costs`."""

    @classmethod
    def of(cls, probabilities: Tensor, estimates: Tensor | None = None) -> Self:
        """The output of a model that works in probabilities, which need not be normalised."""
        return cls(probabilities.clamp_min(1e-12).log(), estimates)


class Model(nn.Module, ABC):
    """Built as `Model(shape, **plain_settings)`. All that it learns is in its `state_dict`."""

    kind: ClassVar[Kind | None]
    """The kind of representation that it reads, or None if it never sees the code."""
    learning: ClassVar[Literal["gradient", "epochs", "once"]]
    """By an optimiser, by epochs of its own rule, or in one call. The last two have a `stack`."""
    can_estimate: ClassVar[bool] = True
    """Whether it gives estimates where its `Shape` asks for them."""
    is_cost_model: ClassVar[bool] = False
    """Whether its weights are a `zoo.costmodel` fit, which answers for any device without torch."""
    can_attribute: ClassVar[bool] = False
    """Whether it has `attribute`, and so can serve `zoo predict --explain`."""
    keeps_batches = True
    """Whether a collated batch is worth keeping from one epoch to the next."""
    max_length: int | None = None
    """Where set, the model reads only this many leading tokens."""

    @classmethod
    def stored_settings(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """What to build a checkpoint's model with. Anyone may have written `settings`."""
        return settings

    def collate(self, items: Sequence[Item], index: NDArray[np.int64]) -> Any:
        """Pack distinct kernels as `Batch.code`; row i runs `items[index[i]]`.

        The result needs a `to(device)` method. This default gives [rows, features].
        """
        return torch.from_numpy(np.array([item.values for item in items])[index])

    @abstractmethod
    def forward(self, batch: Batch) -> Output:
        """Answer for each row. In evaluation mode, no row's answer depends on another row."""

    def fit_scales(self, aux: Tensor) -> None:
        """Called once, before any learning, with the training rows' auxiliary inputs."""

    def fit_times(self, aux: Tensor, log_costs: Tensor) -> None:
        """Called after `fit_scales` if `Shape.per_device`, with each training row's time too."""

    @classmethod
    def stack(cls, solvers: Sequence[Self], batches: Sequence[Batch]) -> "Stack":
        """Start training each model on its batch, by a rule of its own."""
        raise NotImplementedError

    def attribute(self, item: Item, aux: Tensor) -> Tensor:
        """Returns [outputs, nodes]: each node's part in the answers for one graph with `aux`."""
        raise NotImplementedError

    def encoder_sizes(self) -> dict[str, tuple[int, ...]]:
        """Those of the weights that another model could `adopt`, if there are any."""
        return {}

    def adopt(self, other: Self) -> None:
        """Start from the encoder of `other`."""
        raise NotImplementedError

    def size(self) -> int:
        """The number of learned parameters."""
        return sum(parameter.numel() for parameter in self.parameters() if parameter.requires_grad)

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """Load a `state_dict`, whose buffers may have taken their length from the training rows.

        Their other sizes must be as built, unless that is `torch.empty(0)`: another shape could
        broadcast into a wrong answer or a huge tensor.
        """
        for name, built in list(self.named_buffers()):
            if name in state:
                stored = state[name]
                alike = (stored.ndim, stored.shape[1:]) == (built.ndim, built.shape[1:])
                if not alike and built.shape != (0,):
                    raise ValueError(f"its {name} must be shaped like {tuple(built.shape)}")
                owner, _, leaf = name.rpartition(".")
                setattr(self.get_submodule(owner), leaf, torch.empty_like(stored))
        self.load_state_dict(state)


class Estimator(Model):
    """Fitted in one call on all training rows."""

    learning = "once"

    @classmethod
    def stack(cls, solvers: Sequence[Self], batches: Sequence[Batch]) -> "Stack":
        return _Once(solvers, batches)

    @abstractmethod
    def fit(self, batch: Batch) -> None:
        """Learn from `batch`. Randomness comes from torch's generator, which is seeded."""


class Stack(ABC):
    """Solvers of one setup that train side by side, each on its own rows."""

    @abstractmethod
    def step(self) -> Tensor:
        """Run one epoch, and return each solver's loss."""

    @property
    @abstractmethod
    def done(self) -> bool:
        """Whether further steps would change nothing."""

    @abstractmethod
    def finish(self) -> None:
        """Give each solver what was learned for it so far. More steps may follow."""


class _Once(Stack):
    """Fits estimators in its one step, and has no loss to show."""

    done = False

    def __init__(self, estimators: Sequence[Estimator], batches: Sequence[Batch]) -> None:
        self._fits = zip(estimators, batches, strict=True)

    def step(self) -> Tensor:
        for estimator, batch in self._fits:
            estimator.fit(batch)
        self.done = True
        return torch.empty(0)

    def finish(self) -> None:
        """An estimator keeps what it learns."""


class Solver(Model):
    """A small network with an update rule of its own. Lightning steps many folds at once.

    A solver draws all its randomness when it is built, so that what it learns does not depend on
    the others in its stack.
    """

    learning = "epochs"

    @classmethod
    @abstractmethod
    def stack(cls, solvers: Sequence[Self], batches: Sequence[Batch]) -> Stack:
        """Start training each solver on its batch. Batches may differ in their number of rows."""
