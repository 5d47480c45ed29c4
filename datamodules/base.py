"""What every data set offers: tables of measurements, their kernels, and a fold's loaders."""

import copy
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
from zoo.errors import UserError, unknown
from zoo.inference.encoding import Encoding
from zoo.kernel import Kernel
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
from zoo.system import settings
from zoo.table import Row, Table


@dataclass(frozen=True)
class Selection:
    """Which rows of a data set its loaders give, and in which view."""

    platform: str | None = None
    """None stands for the only one."""
    representation: Representation | None = None
    split: Split = Random()  # noqa: RUF009
    fold: int | Fold | None = 0
    """None trains on all rows."""
    validation: float = 0
    """The share of the training rows that is held out, in whole groups of the split."""
    name: str = ""
    """Tells the fits on one platform apart, in their seeds. By default, the fold's index."""

    def __post_init__(self) -> None:
        settings.zero_or_between("validation", self.validation, 1)


@dataclass(frozen=True, eq=False)
class Represented:
    """All rows of one platform, in one view."""

    platform: str
    representation: Representation | None
    table: Table
    rows: Subset
    embedding: Embedding | None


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
        """All rows of one of `platforms`."""

    @abstractmethod
    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        """The kernel behind each `Row.code`."""

    @abstractmethod
    def checksums(self) -> Mapping[str, str]:
        """The SHA-256 of each file that the rows and kernels come from, by a portable name."""

    def platforms_for(self, task: str) -> tuple[str, ...]:
        """Returns those of `platforms` that a job of the task with this name runs on."""
        return self.platforms

    def devices(self, platform: str) -> tuple[Profile, ...]:
        """What is known of the devices that `platform` was measured on, if anything."""
        return ()

    def notes(self, table: Table) -> list[str]:
        """What a reader of scores on `table` must be warned of."""
        return []

    def represent(self, representation: Representation, rows: Sequence[Row]) -> list[Value]:
        """A value for each row. Rows that run the same code share one object."""
        if isinstance(representation, ColumnRepresentation):
            names = representation.columns
            return [Features({name: row.columns[name] for name in names}) for row in rows]
        assert isinstance(representation, SourceRepresentation)
        codes = list(dict.fromkeys(row.code for row in rows))
        kernels = dict(zip(codes, self.kernels(codes), strict=True))
        values: Sequence[Value | UserError]
        if isinstance(representation, LaunchRepresentation):
            launches = [(kernels[row.code], row.launch) for row in rows if row.launch]
            if len(launches) < len(rows):
                raise UserError(
                    f"{len(rows) - len(launches)} of the {len(rows)} rows have no launch, which "
                    "this representation needs. A CSV gives it in the columns global, local and "
                    "args."
                )
            values = representation.evaluate(launches)
        else:
            found = extract_all(representation, list(kernels.values()))
            by_code = dict(zip(codes, found, strict=True))
            values = [by_code[row.code] for row in rows]
        if failures := [str(value) for value in values if isinstance(value, UserError)]:
            raise UserError("\n".join(dict.fromkeys(failures)))
        return [value for value in values if not isinstance(value, UserError)]

    def represented(self, platform: str, view: Representation | None) -> Represented:
        """Loaded once, for this datamodule and all that are selected from it."""
        for known in self.__represented:
            if (known.platform, known.representation) == (platform, view):
                return known
        table = self.table(platform)
        values = self.represent(view, table.rows) if view else [None] * len(table.rows)
        embedding = view.embedding() if view else None
        loaded = Represented(platform, view, table, Subset.of(table, values), embedding)
        self.__represented.append(loaded)
        return loaded

    def select(self, **changes: Any) -> Self:
        """A datamodule of the same data set, with these fields of its `Selection` changed."""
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
        """What `setup` makes."""
        chosen, platform = self.selection, self.selected_platform()
        loaded = self.represented(platform, chosen.representation)
        rows, fold = loaded.table.rows, chosen.fold
        if fold is None:
            fold = Fold(0, np.arange(len(rows)), np.arange(0))
        elif not isinstance(fold, Fold):
            fold = numbered(chosen.split.divide(rows), fold)
        name = chosen.name or ("all" if chosen.fold is None else str(fold.index))
        at = *chosen.split.training(rows, fold, chosen.validation), fold.test
        train, validation, test = (loaded.rows.take(np.asarray(each)) for each in at)
        encoding = Encoding.fit(loaded.table.choices, train.values, train.aux)
        if loaded.embedding:
            encoding = encoding.starting_with(loaded.embedding.vocabulary, closed=True)
        known = encoding, loaded.embedding, self.devices(platform)
        return Partition(loaded.table, fold, name, train, validation, test, *known)

    def prepare_data(self) -> None:
        """Download the data set, and extract the representation into the cache."""
        self.represented(self.selected_platform(), self.selection.representation)

    def setup(self, stage: str | None = None) -> None:
        """Split the rows, hold out those for validation, and fit the encoding on the rest."""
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
        """The test rows, or all rows where none are held out."""
        loaded = self.represented(self.selected_platform(), self.selection.representation)
        return OneBatch(self.partition.test or loaded.rows)
