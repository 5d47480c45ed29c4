"""How a model learns inside Lightning: by an optimiser, or by a rule of its own."""

from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor

from zoo.datamodules.batching import Batching, Subset
from zoo.errors import UserError, unknown
from zoo.models.base import Batch, Output, Stack
from zoo.system import settings
from zoo.tasks.holder import ModelHolder
from zoo.tasks.optimizers import Joined, OneCycle, OwnRule
from zoo.tasks.recipe import Recipe

SCHEDULES = ("one_cycle", "constant")


class Learner(ModelHolder):
    """The training steps and the optimiser. A subclass says what a batch and its loss are."""

    def __init__(
        self,
        recipe: Recipe,
        learning_rate: float,
        weight_decay: float,
        schedule: str,
        clip: float,
        batch_size: int,
    ) -> None:
        super().__init__(recipe)
        if schedule not in SCHEDULES:
            raise unknown("task.schedule", schedule, SCHEDULES)
        self.learning_rate = settings.between("task.learning_rate", learning_rate, 0)
        self.weight_decay = settings.zero_or_between("task.weight_decay", weight_decay)
        self.schedule = schedule
        self.clip = settings.between("task.clip", clip, 0)
        self.batch_size = settings.count("task.batch_size", batch_size)
        self._stack: Stack | None = None
        self._joined: Joined | None = None
        self._batches: dict[Subset, Batch] = {}
        self._losses: list[Tensor] = []

    @abstractmethod
    def collate(self, subset: Subset) -> Batch:
        """Returns training rows as the model takes them, with their measurements."""

    @abstractmethod
    def loss(self, output: Output, batch: Batch) -> Tensor:
        """Returns what a network minimises."""

    @property
    def batching(self) -> Batching:
        size = self.batch_size if self.automatic_optimization else None
        return Batching(size, self._fit_seed, lambda: self.trainer.current_epoch)

    def on_train_start(self) -> None:
        self._callers_random = torch.get_rng_state()
        torch.manual_seed(self._fit_seed)

    def training_step(self, subset: Subset, index: int) -> Tensor | None:
        if not self.automatic_optimization:
            self._own_step(subset)
            return None
        batch = self._batches.get(subset) or self.collate(subset)
        reloads = self.trainer.reload_dataloaders_every_n_epochs  # type: ignore[attr-defined]
        if self.model.keeps_batches and not reloads:
            self._batches[subset] = batch
        batch = batch if self.device.type == "cpu" else batch.to(self.device)
        loss = self.loss(self.model(batch), batch)
        self._losses.append(loss.detach())
        return loss

    def _own_step(self, subset: Subset) -> None:
        """One epoch by the model's own rule."""
        if self._stack is None:
            # A stack's state is in no checkpoint, but follows from the seed: a resumed fit replays.
            if self.own_steps:
                self._instantiate(self._shape)
            self._place()
            self._stack = self.model.stack([self.model], [self.collate(subset)])
            for _ in range(self.own_steps):
                self._stack.step()
        if not (self.own_steps and self._stack.done):
            self._losses += self._stack.step().detach()
            self._stack.finish()
            self.own_steps += 1
        self.trainer.should_stop |= self._stack.done
        self.optimizers().step()  # type: ignore[union-attr]

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self._joined:
            self._joined.collect()

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """The trainer's limit, where it has one, takes the place of `clip`."""
        limit = self.clip if gradient_clip_val is None else gradient_clip_val
        self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def on_train_epoch_end(self) -> None:
        # Once an epoch, since logging each step would cost a small network a tenth of its time.
        if self._losses:
            self.log("train_loss", torch.stack(self._losses).mean())
            self._losses.clear()

    def on_train_end(self) -> None:
        if self._joined:
            self._joined.part()
        # Only the cycle collector frees a task, which would keep all this till then.
        self._stack, self._joined, self._batches = None, None, {}
        torch.set_rng_state(self._callers_random)

    def optimizer(self) -> torch.optim.Optimizer:
        """AdamW on all that a network learns."""
        learned = [parameter for parameter in self.parameters() if parameter.requires_grad]
        # On a GPU, cuDNN lays out an LSTM's weights itself.
        if all(each.is_cpu and each.dtype == torch.float32 for each in learned):
            self._joined = Joined(learned)
            learned = [self._joined.whole]
        return torch.optim.AdamW(
            learned, self.learning_rate, weight_decay=self.weight_decay, fused=True
        )

    def configure_optimizers(self) -> Any:
        if not self.automatic_optimization:
            return OwnRule()
        optimizer = self.optimizer()
        if self.schedule == "constant":
            return optimizer
        steps = self.trainer.estimated_stepping_batches
        if not 0 < steps < float("inf"):
            raise UserError("A one_cycle schedule needs max_epochs. Set it, or schedule=constant.")
        scheduler = OneCycle(optimizer, self.learning_rate, int(steps))
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }
