"""A job: its parts, with the trainers that fit them, their checks and their identity."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from zoo.jobs import checks, identity, trainer, usage
from zoo.jobs.parts import JobParts
from zoo.results.records import JobInfo
from zoo.training.cross_validation import CrossValidation
from zoo.training.fitting import Fitter


@dataclass(frozen=True)
class Job(JobParts):
    """One combination of settings, with all its platforms and folds."""

    @property
    def observed(self) -> bool:
        """Whether a callback or a Lightning logger of the user's follows each fit."""
        return bool(trainer.callback_configs(self.config) or self.tracker.logs_fits)

    @property
    def stacks(self) -> bool:
        """Whether its folds learn side by side, as a solver's can if nothing looks at them."""
        alone = self.observed or self.config["validation"]
        return self.model_class.learning == "epochs" and not alone

    def fitter(self, folder: Path, prefix: str = "") -> Fitter:
        """Its trainers write under `folder`, with `prefix` before the name of each fit."""
        make = partial(trainer.for_fit, self, folder, prefix)
        return Fitter(self.task, make, self.observed, self.stacks)

    def cross_validation(self, platform: str, folder: Path, prefix: str = "") -> CrossValidation:
        fitter = self.fitter(folder, prefix)
        return CrossValidation(self.data(platform), fitter, self.config["inner_folds"])

    @property
    def workers(self) -> int | None:
        """Processes for this job's folds, or None for all cores. A GPU gets one."""
        on_cpu = trainer.build(self).strategy.root_device.type == "cpu"
        workers: int | None = self.config["workers"] if on_cpu else 1
        return workers

    def check(self) -> None:
        """Raise a `UserError` for all that can be known to fail before training."""
        checks.check(self)

    def ignored(self, key: str) -> str | None:
        """Why the setting or group `key` would have no effect on this job, if it would not."""
        return usage.ignored(self, key)

    @property
    def label(self) -> str:
        """A short name, safe as a folder's."""
        return identity.label(self)

    @cached_property
    def info(self) -> JobInfo:
        return identity.describe(self)
