"""The ways to divide rows into folds. A grouped split never has a group on both sides."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn import model_selection

from zoo.errors import UserError, unknown
from zoo.inference.encoding import Indices
from zoo.system import settings
from zoo.table import SYSTEM, Row, Table

PUBLISHED_SEED = 204
"""With this seed, `Random` gives the folds of Cummins et al. (PACT 2017)."""


@dataclass(frozen=True, eq=False)
class Fold:
    """The training and test rows of one fit, as positions in a table's rows."""

    index: int
    train: Indices
    test: Indices
    name: str = ""
    """The group that is left out, where exactly one is."""
    device: int | None = None
    """The choice that is held out: only its costs are tested, and none of them is learned from."""
    hidden: int | None = None
    """A choice whose costs are on neither side, because an outer fold holds it out."""


class UnavailableError(UserError):
    """The rows cannot be split in this way."""


def _joined(rows: Sequence[Row], names: Sequence[str]) -> list[set[str]]:
    """Partitions the rows' `names`, so that all versions of a kernel lie in one part."""
    groups = DisjointSet(names)
    owners: dict[tuple[str, str], str] = {}
    for row, name in zip(rows, names, strict=True):
        ties = [("code", row.code), *(("family", family) for family in row.families)]
        for tie in [*ties, ("space", row.space)] if row.space else ties:
            if (owner := owners.setdefault(tie, name)) != name:
                groups.merge(name, owner)
    parts: list[set[str]] = groups.subsets()
    return parts


def kernels(rows: Sequence[Row]) -> list[str]:
    """Returns each row's group, which is the least code among the versions of its kernel."""
    codes = [row.code for row in rows]
    least: dict[str, str] = {}
    for group in _joined(rows, codes):
        least |= dict.fromkeys(group, min(group))
    return [least[code] for code in codes]


def applications(rows: Sequence[Row]) -> list[str]:
    """Returns each row's application, joined with every other that shares a kernel with it."""
    names = [row.application or row.name for row in rows]
    joined = {name: "+".join(sorted(group)) for group in _joined(rows, names) for name in group}
    return [joined[name] for name in names]


def numbered(folds: Sequence[Fold], number: object, or_all: bool = False) -> Fold:
    """Returns the fold that a user asks for. With `or_all`, they could have asked for all."""
    if isinstance(number, bool) or not isinstance(number, int | np.integer):
        number = repr(number)
    elif 0 <= number < len(folds):
        return folds[int(number)]
    choose = "Choose all, or" if or_all else "Choose from"
    raise UserError(f"There is no fold {number}. {choose} 0 to {len(folds) - 1}.")


def selected(folds: Sequence[Fold], wanted: object) -> list[Fold]:
    """Returns the folds that `fold=` asks for: all, or some by their numbers or names."""
    if wanted == "all":
        return list(folds)
    names, chosen = {fold.name for fold in folds} - {""}, set()
    for entry in wanted if isinstance(wanted, list) and wanted else [wanted]:
        if names and isinstance(entry, str):
            if entry not in names:
                raise unknown("fold", entry, sorted(names))
            chosen |= {fold.index for fold in folds if fold.name == entry}
        else:
            chosen.add(numbered(folds, entry, or_all=True).index)
    return [fold for fold in folds if fold.index in chosen]


def _folds(pairs: Iterable[tuple[Indices, Indices]]) -> list[Fold]:
    return [Fold(index, np.sort(train), np.sort(test)) for index, (train, test) in enumerate(pairs)]


@dataclass(frozen=True)
class Split(ABC):
    """A way to divide rows into folds.

    `seed` redraws the folds. Only `train_share` of a fold's training groups is learned from.
    """

    seed: int = PUBLISHED_SEED
    train_share: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        settings.count("split.seed", self.seed, 0, 2**32 - 1)
        share = self.train_share
        if type(share) not in (int, float) or not 0 < share <= 1:
            raise UserError(f"split.train_share must be above 0 and at most 1, not {share!r}.")

    @property
    def is_drawn(self) -> bool:
        """Whether `seed` changes what `divide` gives."""
        return True

    def groups(self, rows: Sequence[Row]) -> list[str]:
        """Returns each row's group, which stays on one side. By default a row is its own."""
        return [str(position) for position in range(len(rows))]

    def apart(self, rows: Sequence[Row], train: Indices, held_out: Indices) -> Indices:
        """Returns the rows of `train` that may be learned from while others are `held_out`."""
        return train

    @abstractmethod
    def divide(self, rows: Sequence[Row]) -> list[Fold]:
        """Returns the folds of `rows`."""

    def folds_of(self, table: Table) -> list[Fold]:
        """Returns the folds of `table`, with a held-out device's name on each fold of it."""
        return [
            fold if fold.device is None else replace(fold, name=table.choices[fold.device])
            for fold in self.divide(table.rows)
        ]

    def training(
        self, rows: Sequence[Row], fold: Fold, validation: float
    ) -> tuple[Indices, Indices]:
        """Divides the training rows of `fold` into those to learn from and those to validate on.

        Both are whole groups. The second are as near to the share `validation` of the rows as the
        drawn order allows, and are the same for every `train_share`. A smaller `train_share` keeps
        some of the groups of a larger one, so that a learning curve only ever adds rows.
        """
        if not validation and self.train_share == 1:
            return fold.train, fold.train[:0]
        groups = np.array(self.groups(rows))[fold.train]
        _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        random = np.random.default_rng([self.seed, fold.index])
        for_validation, for_training = (random.permutation(len(sizes)) for _ in range(2))
        held, missing = [], validation * len(groups)
        for group in for_validation.tolist():
            if sizes[group] < 2 * missing:
                held.append(group)
                missing -= sizes[group]
        if validation and not held:
            held = [for_validation[sizes[for_validation].argmin()]]
        left = for_training[~np.isin(for_training, held)]
        if not len(left):
            remedy = "Lower it" if len(sizes) > 1 else "Set validation=0"
            raise UserError(
                f"validation={validation:g} holds out all {len(sizes)} of the training groups, and "
                f"leaves none to train on. {remedy}, or choose a split with more groups."
            )
        kept = left[: max(round(self.train_share * len(left)), 1)]
        held_out = fold.train[np.isin(group_of, held)]
        return self.apart(rows, fold.train[np.isin(group_of, kept)], held_out), held_out

    def within(self, rows: Sequence[Row], fold: Fold, count: int) -> list[Fold]:
        """Returns up to `count` folds of the training rows of `fold`, to choose settings on."""
        groups = np.array(self.groups(rows))[fold.train]
        count = min(count, len(set(groups)))
        if count < 2:
            raise UserError("inner_folds needs a value of 2 or more, and two groups to train on.")
        splitter = model_selection.GroupKFold(count, shuffle=True, random_state=self.seed)
        pairs = splitter.split(groups, groups=groups)
        sides = ((fold.train[train], fold.train[test]) for train, test in pairs)
        inner = _folds((self.apart(rows, train, test), test) for train, test in sides)
        return [replace(part, hidden=fold.device) for part in inner]


def _require(available: int, what: str, asked: int | str | None) -> int | None:
    """Returns the number of folds, or None for one for each of the `available` groups."""
    folds = None if asked in (None, "all") else asked
    if not (folds is None or (type(folds) is int and folds >= 2)):
        raise UserError(f"split.folds must be a whole number of at least 2, or all, not {asked!r}.")
    if available < (folds or 2):
        remedy = f" Set split.folds={available}, or add more." if available > 1 else ""
        raise UnavailableError(
            f"This split needs at least {folds or 2} {what}, and the data has {available}.{remedy}"
        )
    return folds


@dataclass(frozen=True)
class Random(Split):
    """Stratified folds over rows. A kernel may be on both sides, with different inputs."""

    folds: int | Literal["all"] = 10

    def divide(self, rows: Sequence[Row]) -> list[Fold]:
        count = _require(len(rows), "rows", self.folds) or len(rows)
        labels = np.array([row.label for row in rows])
        stratify = np.bincount(labels).max() >= count
        splitter = model_selection.StratifiedKFold if stratify else model_selection.KFold
        # A label that is too rare to be in every fold is no fault.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            folds = splitter(count, shuffle=True, random_state=self.seed)
            return _folds(folds.split(labels, labels))


@dataclass(frozen=True)
class Subsample(Split):
    """Independent random draws of the test rows, as in Perina and Bonato (FPT 2018)."""

    draws: int = 100
    test_share: float = 1 / 6

    def divide(self, rows: Sequence[Row]) -> list[Fold]:
        settings.count("split.draws", self.draws)
        settings.between("split.test_share", self.test_share, 0, 1)
        _require(len(rows), "rows", None)
        held_out = min(max(round(len(rows) * self.test_share), 1), len(rows) - 1)
        draws = model_selection.ShuffleSplit(self.draws, test_size=held_out, random_state=self.seed)
        return _folds(draws.split(np.arange(len(rows))))


@dataclass(frozen=True)
class Grouped(Split):
    """Folds of whole groups, or with `folds="all"` or None one fold for each group.

    `by` is `kernel` (the same code, tuning space or family), `name`, `application` or `suite`.
    Suites can share programs, so those of a held-out suite are not learned from in the others.
    """

    by: str = "kernel"
    folds: int | Literal["all"] | None = 10

    @property
    def is_drawn(self) -> bool:
        return self.folds not in (None, "all")

    def groups(self, rows: Sequence[Row]) -> list[str]:
        fields = {"kernel": "code", "name": "name", "application": "application", "suite": "suite"}
        if self.by not in fields:
            raise unknown("split.by", self.by, fields)
        groups = [getattr(row, fields[self.by]) for row in rows]
        if lacking := groups.count(""):
            raise UnavailableError(
                f"This split needs the {self.by} of every row, and {lacking} of {len(rows)} "
                "rows have none."
            )
        join = {"kernel": kernels, "application": applications}.get(self.by)
        return join(rows) if join else groups

    def apart(self, rows: Sequence[Row], train: Indices, held_out: Indices) -> Indices:
        if self.by != "suite":
            return train
        programs = applications(rows)
        seen = {programs[position] for position in held_out}
        unrelated: Indices = train[[programs[position] not in seen for position in train]]
        if not len(unrelated):
            raise UnavailableError(
                f"The suite {rows[held_out[0]].suite} shares a kernel or an application with "
                "every other row, so that none is left to train on."
            )
        return unrelated

    def divide(self, rows: Sequence[Row]) -> list[Fold]:
        groups = np.array(self.groups(rows))
        names = list(dict.fromkeys(groups.tolist()))
        count = _require(len(names), f"distinct {self.by}s", self.folds)
        if count is None:
            folds = [
                Fold(index, np.flatnonzero(groups != name), np.flatnonzero(groups == name), name)
                for index, name in enumerate(names)
            ]
        else:
            splitter = model_selection.GroupKFold(count, shuffle=True, random_state=self.seed)
            folds = _folds(splitter.split(groups, groups=groups))
        return [replace(fold, train=self.apart(rows, fold.train, fold.test)) for fold in folds]


@dataclass(frozen=True)
class ByDevice(Split):
    """Holds out the times of one device at a time.

    With a number of `folds`, applications are held out too: each device is tested on each fold of
    them, after training on the other applications and the other devices.
    """

    folds: int | Literal["all"] | None = None

    @property
    def is_drawn(self) -> bool:
        return self.folds not in (None, "all")

    def groups(self, rows: Sequence[Row]) -> list[str]:
        return applications(rows)

    def divide(self, rows: Sequence[Row]) -> list[Fold]:
        if any(row.aux.get(SYSTEM) for row in rows):
            raise UnavailableError("Its choices stand for other devices from row to row.")
        measured, everything = ~np.isnan([row.costs for row in rows]), np.arange(len(rows))
        _require(int(measured.any(axis=0).sum()), "devices", None)
        parts = [Fold(0, everything, everything)]
        if self.folds is not None:
            parts = Grouped(self.seed, "application", self.folds).divide(rows)
        folds: list[Fold] = []
        for device, part in product(range(measured.shape[1]), parts):
            train = part.train[np.delete(measured, device, axis=1)[part.train].any(axis=1)]
            if len(test := part.test[measured[part.test, device]]):
                if not len(train):
                    raise UnavailableError("A fold would have no other device's time to train on.")
                folds.append(Fold(len(folds), train, test, device=device))
        return folds


def possible(rows: Sequence[Row]) -> list[str]:
    """Returns the names of the splits that `rows` allow at their default settings."""
    splits = {
        "random": Random(),
        "kernel": Grouped(by="kernel"),
        "application": Grouped(by="application"),
        "suite": Grouped(by="suite", folds=None),
        "subsample": Subsample(),
    }
    names = []
    for name, split in splits.items():
        try:
            split.divide(rows)
        except UnavailableError:
            continue
        names.append(name)
    return names
