"""The objects that a job's config stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from zoo.datamodules.base import DataModule
from zoo.datamodules.splits import Fold, Split, UnavailableError, possible, selected
from zoo.errors import UserError, unknown
from zoo.inference.inputs import INPUTS
from zoo.jobs import builders
from zoo.models.base import Model
from zoo.pretrained import Checkpoint
from zoo.representations.base import Representation
from zoo.system import targets
from zoo.tasks.base import Task
from zoo.tasks.recipe import model_class
from zoo.tracking.base import Tracker


@dataclass(frozen=True)
class JobParts:
    """The data set, split, representation, task and tracker that a config stands for.

    `config` is resolved, in plain containers. `names` has the chosen option of each config group.
    """

    config: Mapping[str, Any]
    names: Mapping[str, str]
    command: str = ""
    """A command that runs this job, for its result and its checkpoints' cards."""
    changed: Sequence[str] = ()
    """The keys whose values differ from the defaults of its choices."""

    @property
    def datamodule(self) -> DataModule:
        return builders.datamodule(self.config["datamodule"])

    @property
    def split(self) -> Split:
        return targets.build("split", self.config["split"], Split)  # type: ignore[type-abstract]

    @property
    def tracker(self) -> Tracker:
        return targets.build("logger", self.config["logger"], Tracker)

    @property
    def model_class(self) -> type[Model]:
        return model_class(targets.locate("model", self.config["model"].get(targets.TARGET)))

    @property
    def representation_config(self) -> Mapping[str, Any]:
        """Empty for a model that reads no code, so that it can be swept beside any others."""
        return self.config["representation"] if self.model_class.kind else {}

    @cached_property
    def representation(self) -> Representation | None:
        config = self.representation_config
        return targets.build("representation", config, Representation) if config else None

    @property
    def inputs(self) -> str:
        """What the model gets beside its representation. A cost model takes all that it needs."""
        if (chosen := self.config["inputs"]) not in INPUTS:
            raise unknown("inputs", str(chosen), INPUTS)
        return "aux" if self.model_class.is_cost_model else str(chosen)

    @property
    def platforms(self) -> tuple[str, ...]:
        task_class = targets.locate("task", self.config["task"].get(targets.TARGET))
        offered = self.datamodule.platforms_for(getattr(task_class, "compares_choices", True))
        chosen = str(self.config["platform"])
        if chosen not in ("all", *offered):
            raise unknown("platform", chosen, ["all", *offered])
        return offered if chosen == "all" else (chosen,)

    @property
    def pretrained(self) -> Checkpoint | None:
        """Where training starts. A control that reads no code ignores it."""
        if self.config["pretrained"] is None or not self.representation:
            return None
        classes = self.model_class, type(self.representation)
        return builders.checkpoint(str(self.config["pretrained"]), classes)

    def task(self) -> Task:
        given = {key: self.config[key] for key in ("model", "seed")}
        return targets.build("task", self.config["task"], Task, **given, pretrained=self.pretrained)

    def data(self, platform: str, fold: Fold | None = None) -> DataModule:
        """What `zoo.create_datamodule` would give. Without a fold, it trains on all rows."""
        return self.datamodule.select(
            platform=platform,
            representation=self.representation,
            split=self.split,
            fold=fold,
            validation=self.config["validation"],
            inputs=self.inputs,
        )

    def folds(self, platform: str) -> list[Fold]:
        """The folds that this job runs."""
        table = self.datamodule.table(platform)
        try:
            folds = self.split.folds_of(table)
        except UnavailableError as error:
            others = ", ".join(possible(table.rows)) or "none"
            raise UserError(
                f"datamodule={self.names['datamodule']} cannot offer split={self.names['split']}. "
                f"{error} Its splits: {others}."
            ) from error
        except (TypeError, ValueError) as error:
            raise UserError(f"Cannot split with these settings: {error}") from error
        return selected(folds, self.config["fold"])

    def sample(self) -> tuple[Task, DataModule]:
        """The first fold's data, and a task with its unfitted model."""
        task, platform = self.task(), self.platforms[0]
        data = self.data(platform, self.folds(platform)[0])
        task.build(data)
        return task, data
