"""From a job's `trainer`, `callbacks` and `logger` to Lightning's Trainer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.loggers import Logger

from zoo.datamodules.base import DataModule
from zoo.errors import UserError
from zoo.jobs import usage
from zoo.jobs.folders import folder_name
from zoo.jobs.parts import JobParts
from zoo.system import targets
from zoo.training.trainers import leave_signals, one_process, quiet_lightning


def _listed(key: str, given: object) -> list[Mapping[str, Any]]:
    """The configs in `given`: one, a list of them, or a mapping from names to them."""
    if isinstance(given, Mapping):
        given = [given] if targets.TARGET in given else list(given.values())
    entries: list[Any] = given if isinstance(given, list) else [given]
    configs = [each for each in entries if each is not None]
    if not all(isinstance(each, Mapping) and targets.TARGET in each for each in configs):
        raise UserError(
            f"Each entry of {key} needs a {targets.TARGET}, as in "
            "'+trainer.callbacks=[{_target_:pytorch_lightning.callbacks.LearningRateMonitor}]'."
        )
    return configs


def callback_configs(config: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Those of the `callbacks` group, and those of `trainer.callbacks`."""
    own = _listed("trainer.callbacks", config["trainer"].get("callbacks"))
    return _listed("callbacks", config["callbacks"]) + own


def build(
    job: JobParts,
    ours: Sequence[Callback] = (),
    loggers: Sequence[Logger] = (),
    root: Path = Path(),
) -> Trainer:
    """A new trainer with new callbacks. What they write goes under `root`."""
    learning = job.model_class.learning
    config = {
        key: value
        for key, value in job.config["trainer"].items()
        if key == targets.TARGET or not usage.unused_by(learning, key)
    }
    if config.get("logger") or config.get("enable_checkpointing"):
        raise UserError(
            "trainer.logger and trainer.enable_checkpointing stay off. Set logger=csv, "
            "callbacks=model_checkpoint or save=true."
        )
    callbacks = [targets.build("callback", c, Callback) for c in callback_configs(job.config)]
    plugins = _listed("trainer.plugins", config.pop("plugins", None))
    config.pop("callbacks", None)
    config.setdefault("default_root_dir", str(root))
    config["enable_checkpointing"] = any(isinstance(each, Checkpoint) for each in callbacks)
    if any(isinstance(each, ProgressBar) for each in callbacks):
        config["enable_progress_bar"] = True
    if not job.config["validation"]:
        config["limit_val_batches"] = 0
    if learning != "gradient":
        config["accelerator"] = "cpu"
    with quiet_lightning():
        trainer = targets.build(
            "trainer",
            config,
            Trainer,
            callbacks=[*ours, *callbacks],
            logger=list(loggers),
            plugins=[one_process(), *(targets.build("plugin", each, object) for each in plugins)],
        )
    return leave_signals(trainer)


def for_fit(
    job: JobParts, folder: Path, prefix: str, data: DataModule, progress: Callback, curves: Logger
) -> Trainer:
    """The trainer for `data`, whose logs and Lightning checkpoints get a folder of their own."""
    partition = data.partition
    fold = f"fold{partition.name}" if partition.test else partition.name
    fit = folder_name(f"{prefix}{partition.table.platform}-{fold}")
    config = job.tracker.fit_logger(folder, fit)
    loggers = [targets.build("logger", config, Logger)] if config else []  # type: ignore[type-abstract]
    return build(job, [progress], [*loggers, curves], folder / "logs" / fit)
