"""Lightning's loop round solvers, which bring their own update rule in place of an optimiser."""

from pytorch_lightning import LightningModule
from torch import Tensor

from zoo.models.base import Stack


class Stacked(LightningModule):
    """One step is one epoch of every solver in `stack`."""

    def __init__(self, stack: Stack) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.stack = stack
        self.losses: list[Tensor] = []
        """For each epoch, the loss of each solver."""

    def train_dataloader(self) -> list[int]:
        """The stack holds its own rows, so an epoch is one empty batch."""
        return [0]

    def training_step(self, batch: int, index: int) -> None:
        self.losses.append(self.stack.step().detach())
        self.trainer.should_stop = self.stack.done

    def on_train_end(self) -> None:
        self.stack.finish()

    def configure_optimizers(self) -> None:
        return None
