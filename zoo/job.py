"""From a resolved config to the objects that it names. Nothing else in training instantiates."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from importlib import resources
from typing import Any, TypeVar

import numpy as np
import yaml
from hydra.errors import InstantiationException
from hydra.utils import instantiate

from zoo import __version__, pretrained, transfer
from zoo.datamodules.base import DataModule
from zoo.datamodules.splits import Fold, Split, UnavailableError, possible
from zoo.encoding import distinct, symbols
from zoo.errors import UserError, unknown
from zoo.models.base import Model, Shape
from zoo.pretrained import Checkpoint
from zoo.representations.base import (
    ColumnRepresentation,
    Embedding,
    Features,
    Graph,
    Representation,
    Value,
)
from zoo.results.records import JobInfo
from zoo.study import Study
from zoo.table import Table
from zoo.tasks.base import Task
from zoo.tracking.base import Tracker
from zoo.training import Teacher, quiet_lightning

T = TypeVar("T")

_PARTS = ("task", "datamodule", "representation", "model", "split")


def _build(group: str, config: Mapping[str, Any], kind: type[T], *extra: Any, **more: Any) -> T:
    """The object that `config` describes. Settings that its class rejects are a user's mistake."""
    try:
        built = _factory(json.dumps(config))(*extra, **more)
    except UserError:
        raise
    except InstantiationException as error:
        cause = error.__cause__ or error
        raise UserError(f"Cannot build the {group}: {str(cause).splitlines()[0]}") from error
    except Exception as error:
        raise UserError(f"Cannot build the {group} with these settings: {error}") from error
    if not isinstance(built, kind):
        raise UserError(f"The {group} {config.get('_target_')} is not a {kind.__name__}.")
    return built


@lru_cache(maxsize=64)
def _factory(config: str) -> Any:
    made = instantiate(json.loads(config), _convert_="all", _partial_=True)
    # Hydra's own partial checks its target again on every call, which hundreds of folds notice.
    return partial(made.func, *made.args, **made.keywords)


@lru_cache(maxsize=4)
def _datamodule(config: str) -> DataModule:
    return _build("datamodule", json.loads(config), DataModule)  # type: ignore[type-abstract]


@dataclass(frozen=True)
class _Loaded:
    table: Table
    values: Sequence[Value | None]
    digest: str
    """Of the values, so that it changes with any extractor, compiler or repair that matters."""


@lru_cache(maxsize=16)
def _load(data: DataModule, platform: str, config: str) -> _Loaded:
    table = data.table(platform)
    representation = _representation(config)
    if representation is None:
        return _Loaded(table, [None] * len(table.rows), "")
    values = data.represent(representation, table.rows)
    kernels, index = distinct(values)
    digest = hashlib.sha256(index.tobytes())
    for kernel in kernels:
        text = dict(kernel.features) if isinstance(kernel, Features) else symbols(kernel)
        digest.update(json.dumps(text).encode())
        digest.update(kernel.edges.tobytes() if isinstance(kernel, Graph) else b"")
    if embedding := _embedding(config):
        digest.update(np.ascontiguousarray(embedding.vectors).tobytes())
    return _Loaded(table, values, digest.hexdigest())


def _representation(config: str) -> Representation | None:
    settings = json.loads(config)
    return _build("representation", settings, Representation) if settings else None


@lru_cache(maxsize=2)
def _embedding(config: str) -> Embedding | None:
    representation = _representation(config)
    return representation.embedding() if representation else None


@lru_cache(maxsize=2)
def _checkpoint(reference: str, classes: tuple[type, ...]) -> Checkpoint:
    return pretrained.load(reference, classes=classes)


def forget() -> None:
    """Drop the data that jobs of this process share, so that changed files are read again."""
    for cache in (_datamodule, _load, _embedding, _checkpoint):
        cache.cache_clear()


def _flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _offers(table: Table, representation: Representation) -> bool:
    if isinstance(representation, ColumnRepresentation):
        return table.rows[0].columns.keys() >= set(representation.columns)
    return True


def _usable(table: Table, kind: str | None) -> str:
    """The shipped representations of `kind` that `table` has."""
    names = []
    for file in (resources.files("zoo.conf") / "representation").iterdir():
        representation = _representation(json.dumps(yaml.safe_load(file.read_text())))
        if representation and representation.kind == kind and _offers(table, representation):
            names.append(file.name.removesuffix(".yaml"))
    return ", ".join(sorted(names))


@dataclass(frozen=True)
class Job:
    """One combination of settings, with all its platforms and folds.

    `config` is resolved, in plain containers. `names` has the chosen option of each config group.
    """

    config: Mapping[str, Any]
    names: Mapping[str, str]
    command: str = ""
    """A command that runs this job, for a checkpoint's card."""

    @property
    def datamodule(self) -> DataModule:
        return _datamodule(json.dumps(self.config["datamodule"]))

    @property
    def split(self) -> Split:
        return _build("split", self.config["split"], Split)  # type: ignore[type-abstract]

    @property
    def tracker(self) -> Tracker:
        return _build("logger", self.config["logger"], Tracker)

    @property
    def model_class(self) -> type[Model]:
        target = self.config["model"].get("_target_")
        try:
            found = _factory(json.dumps({"_target_": target})).func
        except (InstantiationException, AttributeError) as error:
            raise UserError(f"Cannot import the model's _target_, {target}.") from error
        if not (isinstance(found, type) and issubclass(found, Model)):
            raise UserError(f"The model {target} is not a subclass of zoo.models.base.Model.")
        return found

    @property
    def _representation_config(self) -> str:
        """Empty for a model that reads no code, so that it can be swept beside any others."""
        return json.dumps(self.config["representation"] if self.model_class.kind else {})

    @property
    def representation(self) -> Representation | None:
        return _representation(self._representation_config)

    @property
    def platforms(self) -> tuple[str, ...]:
        offered, chosen = self.datamodule.platforms, str(self.config["platform"])
        if chosen not in ("all", *offered):
            raise unknown("platform", chosen, ["all", *offered])
        return offered if chosen == "all" else (chosen,)

    @property
    def pretrained(self) -> Checkpoint | None:
        """Where training starts. A control that reads no code ignores it."""
        if self.config["pretrained"] is None or not self.representation:
            return None
        classes = self.model_class, type(self.representation)
        return _checkpoint(str(self.config["pretrained"]), classes)

    def task(self) -> Task:
        return _build("task", self.config["task"], Task)

    def model(self, shape: Shape) -> Model:
        return _build("model", self.config["model"], self.model_class, shape)

    def _trainer(self, **options: Any) -> Any:
        return _build("trainer", self.config["trainer"], object, **options)

    def _loaded(self, platform: str) -> _Loaded:
        return _load(self.datamodule, platform, self._representation_config)

    def folds(self, platform: str) -> list[Fold]:
        """The folds that this job runs."""
        rows = self.datamodule.table(platform).rows
        try:
            folds = self.split.divide(rows)
        except UnavailableError as error:
            others = ", ".join(possible(rows)) or "none"
            raise UserError(
                f"datamodule={self.names['datamodule']} cannot offer split={self.names['split']}. "
                f"{error} Its splits: {others}."
            ) from error
        except (TypeError, ValueError) as error:
            raise UserError(f"Cannot split with these settings: {error}") from error
        chosen = self.config["fold"]
        if chosen == "all":
            return folds
        if type(chosen) is not int or not 0 <= chosen < len(folds):
            raise UserError(f"There is no fold '{chosen}'. Choose all, or 0 to {len(folds) - 1}.")
        return [folds[chosen]]

    def study(self, platform: str) -> Study:
        loaded = self._loaded(platform)
        return Study(
            loaded.table,
            loaded.values,
            self.model,
            Teacher(self.task, self._trainer, self.datamodule),
            self.config["seed"],
            _embedding(self._representation_config),
            self.pretrained.predictor if self.pretrained else None,
        )

    def _check_numbers(self) -> None:
        numbers = dict(_flattened(self.config))
        numbers["workers"] = 1 if numbers["workers"] is None else numbers["workers"]
        least = {"seed": 0, "threads": 1, "workers": 1, "inner_folds": 0, "trainer.max_epochs": 1}
        for key, bound in least.items():
            if type(numbers[key]) is not int or numbers[key] < bound:
                raise UserError(f"{key} is '{numbers[key]}'; give a whole number from {bound} up.")
        if type(numbers["save"]) is not bool:
            raise UserError(f"save is '{numbers['save']}'; give true or false.")

    def _check_pair(self, table: Table) -> None:
        kind, representation = self.model_class.kind, self.representation
        model, name = self.names["model"], self.names["representation"]
        if kind and (representation is None or representation.kind != kind):
            cause = f"model={model} reads a {kind}, and representation={name} is not one."
        elif representation and not _offers(table, representation):
            cause = f"datamodule={self.names['datamodule']} lacks representation={name}."
        else:
            return
        raise UserError(f"{cause} Here {model} can take: {_usable(table, kind)}.")

    def check(self) -> None:
        """Raise a `UserError` for all that can be known to fail before training."""
        self._check_numbers()
        self.task()
        with quiet_lightning():
            self._trainer()
        for platform in self.platforms:
            table = self.datamodule.table(platform)
            self._check_pair(table)
            first = self.folds(platform)[0]
            if self.config["inner_folds"]:
                self.split.within(table.rows, first, self.config["inner_folds"])
        if self.config["save"] and isinstance(self.representation, ColumnRepresentation):
            raise UserError(
                f"save=true needs a representation that is computed from source, such as opcount. "
                f"representation={self.names['representation']} exists only in published files."
            )
        if start := self.pretrained:
            model = self.model(start.predictor.encoding.shape())
            transfer.refuse_misfit(start, self.config["representation"], model)
            transfer.refuse_seen_rows(start, map(self.datamodule.table, self.datamodule.platforms))
        self.study(platform).lesson(first.train, "check")

    def _notes(self) -> Iterator[str]:
        for platform in self.platforms:
            yield from self.datamodule.notes(self.datamodule.table(platform))
        limit = self.config["model"].get("max_length")
        kernels, _ = distinct(self._loaded(self.platforms[0]).values)
        if limit and (cut := sum(len(symbols(kernel)) > limit for kernel in kernels)):
            yield f"{cut} of {len(kernels)} kernels are cut at model.max_length={limit}."

    @cached_property
    def _parts(self) -> dict[str, str]:
        names = {part: self.names[part] for part in _PARTS}
        return names if self.model_class.kind else names | {"representation": "none"}

    @property
    def label(self) -> str:
        """A short name, safe as a folder's."""
        words = [*dict.fromkeys(self._parts.values()), f"seed{self.config['seed']}"]
        return re.sub(r"[^\w.-]", "_", "-".join(word for word in words if word != "none"))

    @cached_property
    def info(self) -> JobInfo:
        config = {**self.config, "representation": json.loads(self._representation_config)}
        deciding = (*_PARTS, "trainer", "threads", "inner_folds")
        settings = dict(_flattened({key: config[key] for key in deciding}))
        if start := self.pretrained:
            settings["pretrained"] = f"{start.name}@{start.digest[:12]}"
        if version := getattr(self.representation, "version", None):
            settings["representation.version"] = version
        checksums = dict(self.datamodule.checksums())
        identity = [
            __version__,
            self._parts,
            settings,
            checksums,
            [config[key] for key in ("seed", "fold", "save")],
            {platform: self._loaded(platform).digest for platform in self.platforms},
        ]
        return JobInfo(
            **self._parts,
            seed=config["seed"],
            config=config,
            settings=settings,
            checksums=checksums,
            fingerprint=hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest(),
            unit=self.datamodule.table(self.platforms[0]).unit,
            notes=tuple(dict.fromkeys(self._notes())),
        )
