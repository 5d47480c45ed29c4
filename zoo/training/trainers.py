"""What a job adds to Lightning's Trainer: progress, curves, and silence."""

import logging
import math
import signal
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger

from zoo.system.progress import Advance
from zoo.tracking import base as tracking

Curve = tuple[float, ...]


class CurveLogger(Logger):
    """Keeps what is logged in memory: for each name, its last value in each epoch."""

    name = version = ""

    def __init__(self) -> None:
        super().__init__()
        self.epoch = 0
        self._logged: dict[str, dict[int, float]] = defaultdict(dict)

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """A job's result has them."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        for name in metrics.keys() - {"epoch"}:
            self._logged[name][self.epoch] = float(metrics[name])

    def announce(self) -> None:
        """Passes on what the current epoch has logged, if anything."""
        logged = self._logged.items()
        if metrics := {name: values[self.epoch] for name, values in logged if self.epoch in values}:
            tracking.announce(metrics)

    def curves(self) -> dict[str, Curve]:
        """An epoch in which a name was not logged has NaN."""
        return {
            name: tuple(values.get(epoch, math.nan) for epoch in range(max(values) + 1))
            for name, values in sorted(self._logged.items())
        }


class EpochProgress(Callback):
    """Reports each epoch as a share of `units` of work, and tells `curves` which epoch it is."""

    def __init__(self, advance: Advance, units: int, curves: CurveLogger) -> None:
        self._advance, self._units, self._curves = advance, units, curves
        self._left = float(units)

    def on_train_epoch_start(self, trainer: Trainer, _: LightningModule) -> None:
        self._curves.announce()
        self._curves.epoch = trainer.current_epoch

    def on_train_epoch_end(self, trainer: Trainer, _: LightningModule) -> None:
        share = min(self._units / max(trainer.max_epochs or 1, 1), self._left)
        self._left -= share
        self._advance(share)

    def on_train_end(self, trainer: Trainer, _: LightningModule) -> None:
        self._curves.announce()
        self._advance(self._left)


def one_process() -> LightningEnvironment:
    """The plugin for a job, which is one process also where Slurm or MPI offers more."""
    return LightningEnvironment()


def leave_signals(trainer: Trainer) -> Trainer:
    """Keep `trainer` from handling SIGTERM, on which it exits before submitit can requeue a job."""
    # Lightning has no setting for this.
    vars(trainer._signal_connector)["register_signal_handlers"] = lambda: None
    return trainer


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hold back Lightning's banners and tips, and leave Ctrl-C to the caller."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    handler = signal.getsignal(signal.SIGINT)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            yield
        except SystemExit as stop:
            # Lightning answers Ctrl-C by ignoring further ones and exiting.
            if not isinstance(stop.__context__, KeyboardInterrupt):
                raise
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, handler)
            raise KeyboardInterrupt from None
