"""What every data set offers: tables of measurements, their kernels, and a fold's loaders."""

import copy
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from pytorch_lightning import LightningDataModule

from zoo.datamodules.batching import Batching, KernelBatches, OneBatch, Subset
from zoo.datamodules.splits import Fold, Random, Split, numbered
from zoo.devices.profile import Profile
from zoo.errors import UserError, all_or_raise, unknown
from zoo.inference.encoding import Encoding, Indices
from zoo.inference.inputs import INPUTS, of_launch
from zoo.kernel import Kernel, Launch
from zoo.representations.base import (
    ColumnRepresentation,
    Embedding,
    Features,
    LaunchRepresentation,
    Representation,
    SourceRepresentation,
    Value,
)
from zoo.representations.extraction import extract_all
from zoo.representations.work import Work
from zoo.system import settings
from zoo.table import Row, Table


def kernel_only_aux(launch: Launch) -> dict[str, float]:
    """Returns the auxiliary inputs of a row whose times include no copying."""
    return {"transfer": 0.0, "wgsize": float(math.prod(launch.local_size or (0,)))}


def _launches(rows: Sequence[Row], asker: str, remedy: str) -> list[Launch]:
    launches = [row.launch for row in rows if row.launch]
    if len(launches) < len(rows):
        raise UserError(
            f"{asker} needs launches, and {len(rows) - len(launches)} of the {len(rows)} rows "
            f"have none. {remedy}, or use data with launches: starter, hecbench, polybench, "
            "pyschedcl, clgen, or a CSV with the columns global, local and args."
        )
    return launches


@dataclass(frozen=True)
class Selection:
    """Which rows of a data set its loaders give, and in which view."""

    platform: str | None = None
    """None stands for a data set's only platform."""
    representation: Representation | None = None
    split: Split = Random()  # noqa: RUF009
    fold: int | Fold | None = 0
    """None trains on all rows."""
    validation: float = 0
    """The share of the training rows that is held out, in whole groups of the split."""
    name: str = ""
    """The name from which a fit derives its seed. By default it is the fold's index."""
    inputs: str | None = None
    """What a model gets beside the representation. None leaves that to the first task."""

    def __post_init__(self) -> None:
        if self.inputs not in (None, *INPUTS):
            raise unknown("inputs", str(self.inputs), INPUTS)
        settings.zero_or_between("validation", self.validation, 1)


@dataclass(frozen=True, eq=False)
class Represented:
    """All rows of one platform, in one view."""

    platform: str
    representation: Representation | None
    table: Table
    rows: Subset
    embedding: Embedding | None
    inputs: str = "aux"


@dataclass(frozen=True, eq=False)
class Partition:
    """The rows of one fit. Only `train` went into the encoding."""

    table: Table
    fold: Fold
    name: str
    train: Subset
    validation: Subset
    test: Subset
    encoding: Encoding
    embedding: Embedding | None
    devices: tuple[Profile, ...]
    all_train: Subset
    """The fold's whole training side, before validation and `train_share` take rows from it."""


class DataModule(LightningDataModule, ABC):
    """A data set. Building one does no work; `table` and `kernels` load on first use.

    Its loaders give the rows of its `selection`, as `Subset`s that suit any model.
    """

    credit: ClassVar[str]
    """Who measured the data, where it is published, and under which licence."""
    platforms: tuple[str, ...]
    default_task: ClassVar[str | None] = None
    """The task that it was measured for, if it is not meant for all."""

    def __init__(self) -> None:
        super().__init__()
        self.selection = Selection()
        self.__represented: list[Represented] = []

    @abstractmethod
    def table(self, platform: str) -> Table:
        """Returns all rows of one of `platforms`."""

    @abstractmethod
    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        """Returns the kernel behind each `Row.code`."""

    @abstractmethod
    def checksums(self) -> Mapping[str, str]:
        """Returns the SHA-256 of each file behind the rows and kernels, by a portable name."""

    def platforms_for(self, compares_choices: bool) -> tuple[str, ...]:
        """Returns those of `platforms` that suit a task that compares choices, or any other."""
        return self.platforms

    def ignores(self, setting: str, platforms: Sequence[str]) -> str | None:
        """Returns why one of its settings has no effect on `platforms`, or None if it has one."""
        return None

    def devices(self, platform: str) -> tuple[Profile, ...]:
        """Returns the profiles of the devices that `platform` was measured on, if known."""
        return ()

    def notes(self, table: Table) -> list[str]:
        """Returns what a reader of scores on `table` must be warned of."""
        return []

    def represent(self, representation: Representation, rows: Sequence[Row]) -> list[Value]:
        """Returns a value for each row. Rows that run the same code share one object."""
        if isinstance(representation, ColumnRepresentation):
            names = representation.columns
            return [Features({name: row.columns[name] for name in names}) for row in rows]
        assert isinstance(representation, SourceRepresentation)
        codes = list(dict.fromkeys(row.code for row in rows))
        kernels = dict(zip(codes, self.kernels(codes), strict=True))
        values: Sequence[Value | UserError]
        if isinstance(representation, LaunchRepresentation):
            launches = _launches(rows, "This representation", "Choose another")
            launched = zip((kernels[row.code] for row in rows), launches, strict=True)
            values = representation.evaluate(list(launched))
        else:
            extracted = extract_all(representation, list(kernels.values()))
            by_code = dict(zip(codes, extracted, strict=True))
            values = [by_code[row.code] for row in rows]
        return all_or_raise(values)

    def represented(
        self, platform: str, view: Representation | None, inputs: str | None = None
    ) -> Represented:
        """Returns all rows in a view. They load once, also for the datamodules of `select`."""
        inputs = inputs or "aux"
        for known in self.__represented:
            if (known.platform, known.representation, known.inputs) == (platform, view, inputs):
                return known
        if inputs == "aux":
            table = self.table(platform)
            values = self.represent(view, table.rows) if view else [None] * len(table.rows)
            embedding = view.embedding() if view else None
            loaded = Represented(platform, view, table, Subset.of(table, values), embedding)
        else:
            aux, plain = self.__launch_inputs(platform, inputs), self.represented(platform, view)
            loaded = replace(plain, rows=replace(plain.rows, aux=aux), inputs=inputs)
        self.__represented.append(loaded)
        return loaded

    def row_launches(self, platform: str, asker: str, remedy: str) -> list[Launch]:
        """Returns each row's launch. `asker` and `remedy` word the error if a row has none."""
        return _launches(self.represented(platform, None).table.rows, asker, remedy)

    def __launch_inputs(self, platform: str, inputs: str) -> list[Mapping[str, float]]:
        launches = self.row_launches(platform, f"inputs={inputs}", "Set inputs=aux")
        loaded = self.represented(platform, Work() if inputs == "work" else None).rows
        return [
            {**aux, **of_launch(launch, value.features if isinstance(value, Features) else None)}
            for aux, launch, value in zip(loaded.aux, launches, loaded.values, strict=True)
        ]

    def __selected(self) -> Represented:
        chosen = self.selection
        return self.represented(self.selected_platform(), chosen.representation, chosen.inputs)

    def settle_inputs(self, default: str) -> None:
        """Takes a task's `default` inputs, unless some were selected."""
        if self.selection.inputs is None and default != "aux":
            self.selection = replace(self.selection, inputs=default)
            vars(self).pop("partition", None)

    def select(self, **changes: Any) -> Self:
        """Returns a datamodule of the same data, with these fields of its `Selection` changed."""
        selected = copy.copy(self)
        selected.selection, selected.trainer = replace(self.selection, **changes), None
        vars(selected).pop("partition", None)
        return selected

    def selected_platform(self) -> str:
        chosen = self.selection.platform
        if chosen is None and len(self.platforms) > 1:
            raise UserError(f"Give a platform. This data set has: {', '.join(self.platforms)}.")
        return self.platforms[0] if chosen is None else self._check_platform(chosen)

    def _check_platform(self, platform: str) -> str:
        if platform not in self.platforms:
            raise unknown("platform", platform, self.platforms)
        return platform

    @cached_property
    def partition(self) -> Partition:
        """The rows of the selected fold, and the encoding that was fitted on its training rows."""
        chosen, loaded = self.selection, self.__selected()
        table, fold, devices = loaded.table, self.__fold(loaded), self.devices(loaded.platform)

        def side(positions: Indices, is_test: bool = False) -> Subset:
            subset = loaded.rows.take(np.asarray(positions))
            unseen = fold.hidden if fold.device is None else fold.device
            if unseen is None:
                return subset
            is_unseen = np.arange(len(table.choices)) == unseen
            return subset.timed_on(is_unseen if is_test and unseen == fold.device else ~is_unseen)

        train, validation = map(side, chosen.split.training(table.rows, fold, chosen.validation))
        encoding = Encoding.fit(table.choices, train.values, train.aux)
        encoding = encoding.for_devices(loaded.inputs, devices)
        encoding = replace(encoding, work_version=Work.version if loaded.inputs == "work" else None)
        if loaded.embedding:
            encoding = encoding.starting_with(loaded.embedding.vocabulary, closed=True)
        return Partition(
            table=table,
            fold=fold,
            name=chosen.name or ("all" if chosen.fold is None else str(fold.index)),
            train=train,
            validation=validation,
            test=side(fold.test, is_test=True),
            encoding=encoding,
            embedding=loaded.embedding,
            devices=devices,
            all_train=side(fold.train),
        )

    def __fold(self, loaded: Represented) -> Fold:
        fold = self.selection.fold
        if fold is None:
            return Fold(0, np.arange(len(loaded.rows)), np.arange(0))
        if isinstance(fold, Fold):
            return fold
        return numbered(self.selection.split.folds_of(loaded.table), fold)

    def prepare_data(self) -> None:
        """Downloads the data set, and extracts the representation into the cache."""
        self.__selected()

    def setup(self, stage: str | None = None) -> None:
        """Splits the rows, holds out those for validation, and fits the encoding on the rest."""
        if stage == "validate" and not self.partition.validation:
            raise UserError("There are no validation rows. Create the data with validation=0.1.")
        if not self.partition.test and stage == "test":
            raise UserError("fold=None trains on all rows. Give a fold to have test rows.")

    def train_dataloader(self) -> Iterable[Subset]:
        module = self.trainer.lightning_module if self.trainer else None
        return KernelBatches(self.partition.train, getattr(module, "batching", None) or Batching())

    def val_dataloader(self) -> Iterable[Subset]:
        # Lightning takes a loader without rows for a mistake, and here it is the default.
        warnings.filterwarnings("ignore", f"Total length of `{OneBatch.__name__}`")
        return OneBatch(self.partition.validation)

    def test_dataloader(self) -> Iterable[Subset]:
        return OneBatch(self.partition.test)

    def predict_dataloader(self) -> Iterable[Subset]:
        """Returns the test rows, or all rows where none are held out."""
        return OneBatch(self.partition.test or self.__selected().rows)
