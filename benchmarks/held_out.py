"""The cost model, fitted without some rows, as a checkpoint that `zoo.predict` can answer with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pytorch_lightning import Trainer

import zoo
from zoo.datamodules.base import DataModule
from zoo.datamodules.splits import Fold, Split, applications
from zoo.pretrained.assembly import serialised
from zoo.table import Row


@dataclass(frozen=True)
class _Without(Split):
    """One fold, whose test rows are those that `is_held_out` and all their relatives."""

    is_held_out: Callable[[Row], bool] = bool
    device: int | None = None

    def divide(self, rows: Sequence[Row]) -> list[Fold]:
        groups = applications(rows)
        held = {group for group, row in zip(groups, rows, strict=True) if self.is_held_out(row)}
        tested = np.array([group in held for group in groups])
        timed = np.isfinite([row.costs for row in rows])
        on_device = np.arange(timed.shape[1]) == self.device
        train = ~tested & timed[:, ~on_device].any(axis=1)
        test = tested & (self.device is None or timed[:, self.device])
        return [Fold(0, np.flatnonzero(train), np.flatnonzero(test), device=self.device)]


def fitted_without(
    data: DataModule,
    is_held_out: Callable[[Row], bool],
    device: int | None = None,
    platform: str | None = None,
) -> zoo.Checkpoint:
    """Fits on the other rows of `data`, and on no time of the device in column `device`."""
    split = _Without(is_held_out=is_held_out, device=device)
    platform = platform or data.platforms_for("runtime")[0]
    fold = zoo.create_datamodule(data, platform=platform, representation="work", split=split)
    task = zoo.create_task("runtime", model="roofline", seed=0)
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    Trainer(max_epochs=1, enable_model_summary=False, **quiet).fit(task, datamodule=fold)
    return replace(zoo.load(), tensors=serialised(task.model))
