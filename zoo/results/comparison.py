"""Sort runs into sections, inside which every model was asked the same questions."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from zoo.results.bootstrap import Interval, gain_of
from zoo.results.collect import Collection, Setup, collect, questions
from zoo.results.entries import SIGNS, Entry, described, differing
from zoo.results.metrics import Run, pooled
from zoo.results.predictions import Predictions
from zoo.results.published import Published, figures_beside, pooled_platforms
from zoo.results.selection import with_choices
from zoo.results.settings import completed, superseded
from zoo.results.times import ERROR, RANKING_SCORES
from zoo.system.words import natural
from zoo.table import JOULES

ALL = "all"
SPLITS = ("random", "kernel", "application", "suite")
"""From the one that leaves a model the most to remember to the one that leaves it the least."""
_DATA_KEYS = ("datamodule.", "split.")

Members = Mapping[Setup, Mapping[int, Run]]
"""The runs of one section, by setup and seed."""
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Section:
    """The runs on one platform, or on `ALL` of them pooled, that share one set of folds."""

    task: str
    datamodule: str
    split: str
    platform: str
    variant: str
    """The settings that tell it from other sections with the same four names."""
    data: str
    """A digest of the data files' checksums."""
    unit: str
    models: tuple[Entry, ...]
    static: Entry
    """The mark to beat: the best fixed choice, or for times the trees on the launch's sizes."""
    oracle: Entry
    published: tuple[Published, ...]
    shared: str = ""
    """The settings that all its models have and that differ from the defaults."""
    pickers: tuple[Entry, ...] = ()
    """The ways to pick from a tuning space without a model."""
    baseline: Entry | None = None
    """The row that the user asked to compare with."""

    @property
    def subject(self) -> str:
        """The task and its data."""
        return self.task if self.task == self.datamodule else f"{self.task} on {self.datamodule}"

    @property
    def where(self) -> str:
        return "all platforms" if self.platform == ALL else self.platform

    @property
    def title(self) -> str:
        parts = [self.subject, f"{self.split} split", self.where, self.variant, self.shared]
        return ", ".join(filter(None, parts))

    @property
    def flaws(self) -> str:
        """The settings with which its models keep a known flaw of the data."""
        settings = superseded(self.models[0].settings)
        return described(settings, settings)

    @property
    def rows(self) -> Predictions:
        return self.oracle.rows

    @property
    def entries(self) -> tuple[Entry, ...]:
        marks = self.controls if self.of_times else (self.static, self.oracle)
        return (*self.models, *marks)

    @property
    def of_times(self) -> bool:
        """Whether its task is scored on estimated times, and not on choices."""
        return self.oracle.of_times

    @property
    def controls(self) -> list[Entry]:
        """The marks for times that these rows allow."""
        return [entry for entry in (self.static, *self.pickers) if entry.runs[0].observations]

    @property
    def listed(self) -> list[Entry]:
        return [entry for entry in self.models if entry.listed]

    @property
    def unlisted(self) -> list[Entry]:
        return [entry for entry in self.models if not entry.listed]

    @cached_property
    def control(self) -> Entry:
        """The `baseline`, or else the most accurate of the rows that never see the code."""
        blind = [entry for entry in (self.static, *self.models) if entry.blind]
        if self.of_times:
            return self.baseline or min(blind, key=lambda entry: entry.scores.get(ERROR, math.inf))
        return self.baseline or max(blind, key=lambda entry: entry.scores["accuracy"])

    @cached_property
    def ranking_control(self) -> Entry:
        """The `baseline`, or else the control whose first pick is the fastest."""
        blind = (self.control, self.static, *self.pickers)
        return self.baseline or max(blind, key=lambda entry: entry.scores.get("first_pick", 0))

    def control_for(self, score: str) -> Entry:
        """Returns the entry with which the gains in `score` are paired."""
        return self.ranking_control if score in RANKING_SCORES else self.control

    def _gains(self, entry: Entry) -> dict[str, Interval]:
        gains: dict[str, Interval] = {}
        for control, scores in grouped(entry.tally.samples, self.control_for).items():
            paired = {} if entry is control else entry.tally.against(control.tally)
            gains |= {name: paired[name] for name in map(gain_of, scores) if name in paired}
        return gains

    @cached_property
    def intervals(self) -> dict[Entry, dict[str, Interval]]:
        """Each entry's scores, and its gains over the control. Empty for a single application."""
        resampled = [entry for entry in self.entries if entry.tally.samples]
        return {entry: entry.tally.intervals() | self._gains(entry) for entry in resampled}

    @property
    def joules(self) -> float | None:
        """The unit in joules, where costs are energies."""
        return JOULES.get(self.unit)

    @property
    def gain_name(self) -> str:
        """What the score `speedup` is called for these costs."""
        return "energy gain" if self.joules else "speedup"

    @property
    def holds_out_suites(self) -> bool:
        return self.oracle.runs[0].holds_out_suites

    @property
    def has_draws(self) -> bool:
        return _has_draws(self.oracle.runs[0])


@dataclass(frozen=True)
class Report:
    """All that is known about some folders of results."""

    sections: tuple[Section, ...]
    jobs: int
    notes: tuple[str, ...]
    missing: tuple[str, ...]
    left_out: tuple[str, ...]
    commands: tuple[str, ...]
    versions: Mapping[str, Sequence[str]]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Returns `items` by their key, with keys and items in the order of appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def spans(numbers: Iterable[int]) -> str:
    """Returns `numbers` as ranges, such as `0-3,7`."""
    stretches = groupby(enumerate(sorted(set(numbers))), key=lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in stretch] for _, stretch in stretches)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _has_draws(run: Run) -> bool:
    """Whether folds overlap: random draws do, and the folds of a cross-validation do not."""
    rows = run.rows
    # A row that is tested once for each held-out device has another measured choice each time.
    return len(set(zip(rows.platform, rows.row, rows.always(0), strict=True))) < len(rows)


def _with_pooled(setup: Setup, runs: Mapping[str, Run]) -> Iterator[tuple[str, Run]]:
    """Yields the run of each platform, and a pooled one where a paper gives one figure for all."""
    yield from runs.items()
    for platforms in pooled_platforms(setup.datamodule, setup.split):
        parts = [runs[name] for name in platforms if name in runs]
        shapes = {(run.rows.choices, tuple(f.name for f in run.folds)) for run in parts}
        if len(parts) == len(platforms) and len(shapes) == 1:
            yield ALL, pooled(parts)


def _family(setup: Setup) -> tuple[str, ...]:
    return (setup.task, setup.datamodule, setup.model, setup.representation)


def _facts(setup: Setup) -> dict[str, Any]:
    """Returns all that may tell a setup from another of its family."""
    return {**completed(setup.settings), "data": setup.data[:8]}


def _shared(members: Members) -> set[str]:
    """Returns the keys that some setup has changed, and on whose values all of them agree."""
    changed = {key for setup in members for key in setup.changed}
    return changed - differing([setup.settings for setup in members])


def _entries(
    members: Members, telling_keys: Mapping[tuple[str, ...], set[str]], collection: Collection
) -> Iterator[Entry]:
    """Yields an entry for each setup, labelled with the settings that are particular to it."""
    shared = _shared(members)
    for family, setups in sorted(grouped(members, _family).items()):
        keys = telling_keys[family] | differing([_facts(setup) for setup in setups])
        entries = [
            Entry(
                kind="model",
                model=setup.model,
                runs=dict(sorted(members[setup].items())),
                representation=setup.representation,
                detail=described(_facts(setup), keys | (setup.changed - shared), short=True),
                settings=setup.settings,
                folders=tuple(collection.folders[setup]),
            )
            for setup in setups
        ]
        yield from sorted(entries, key=lambda entry: natural(entry.detail))


def _models(everything: Iterable[Entry]) -> Iterator[Entry]:
    """Yields the entries, with the best and the nested choice of each model that was tuned."""
    for entries in grouped(everything, lambda entry: entry.model).values():
        inner = any(f"inner_{score}" in entry.scores for entry in entries for score in SIGNS)
        tuned = inner or _has_draws(next(iter(entries[0].runs.values())))
        yield from with_choices(entries) if tuned else entries


def _data_settings(members: Members) -> dict[str, Any]:
    """Returns the settings of the data and the split on which all `members` agree."""
    settings = [completed(setup.settings) for setup in members]
    varied = differing(settings)
    return {k: v for k, v in settings[0].items() if k.startswith(_DATA_KEYS) and k not in varied}


def _variants(rivals: Sequence[Members]) -> list[str]:
    """Returns for each of some sections with the same names what tells it from the others."""
    runs = [next(run for seeds in members.values() for run in seeds.values()) for members in rivals]
    facts = [
        _data_settings(members) | {"fold": spans(fold.fold for fold in run.folds)}
        for members, run in zip(rivals, runs, strict=True)
    ]
    keys = differing(facts)
    # A setting that keeps a known flaw is named even where no other section differs in it.
    variants = [
        described(settings, keys | superseded(next(iter(members)).settings).keys())
        for settings, members in zip(facts, rivals, strict=True)
    ]
    if len(set(variants)) == len(variants):
        return variants
    return [
        f"{variant} data={questions(run.rows)[:8]}".strip()
        for variant, run in zip(variants, runs, strict=True)
    ]


def _mark(run: Run, unit: str) -> Entry:
    """Returns the entry that models must beat on the rows of `run`."""
    if run.of_times:
        return Entry("static", "trees on sizes", {0: run.control()})
    static, gain = run.static(), "saved" if unit in JOULES else "speedup"
    names = dict.fromkeys([static.name("accuracy"), static.name(gain)])
    return Entry("static", "static", {0: static}, detail=f"({f'; {gain}: '.join(names)})")


def _section(platform: str, variant: str, members: Members, models: Iterable[Entry]) -> Section:
    setup = min(members, key=lambda setup: setup.data)
    runs = [run for seeds in members.values() for run in seeds.values()]
    # Only a model that estimates costs records the static estimate's error.
    sample = next((run for run in runs if "rmse_static" in run.folds[0].measures), runs[0])
    pickers = sample.ranking_controls() if sample.of_times else {}
    return Section(
        task=setup.task,
        datamodule=setup.datamodule,
        split=setup.split,
        platform=platform,
        variant=variant,
        data=setup.data,
        unit=setup.unit,
        models=tuple(_models(models)),
        static=_mark(sample, setup.unit),
        oracle=Entry("oracle", "oracle", {0: sample.oracle()}),
        published=figures_beside(setup.datamodule, setup.split, setup.settings, sample),
        shared=described(setup.settings, (k for k in _shared(members) if f"{k}=" not in variant)),
        pickers=tuple(Entry("static", name, {0: run}) for name, run in pickers.items()),
    )


def _sections(collection: Collection) -> Iterator[Section]:
    places: dict[tuple[str, ...], dict[str, dict[Setup, dict[int, Run]]]] = defaultdict(dict)
    for setup, seeds in collection.runs.items():
        for seed, runs in seeds.items():
            for platform, run in _with_pooled(setup, runs):
                place = places[setup.task, setup.datamodule, setup.split, platform]
                # Models that were given a flawed input never share a table with the others.
                asked = f"{questions(run.rows)} {superseded(setup.settings)}"
                place.setdefault(asked, {}).setdefault(setup, {})[seed] = run
    # Taken over all sections, so that a setup has one label throughout the report.
    telling_keys = {
        family: {k for k in differing(list(map(_facts, setups))) if not k.startswith(_DATA_KEYS)}
        - {"data"}
        for family, setups in grouped(collection.runs, _family).items()
    }
    for (*_, platform), by_questions in places.items():
        groups = list(by_questions.values())
        for variant, members in zip(_variants(groups), groups, strict=True):
            yield _section(platform, variant, members, _entries(members, telling_keys, collection))


def _order(section: Section) -> tuple[Any, ...]:
    split = SPLITS.index(section.split) if section.split in SPLITS else len(SPLITS)
    place = (section.platform == ALL, section.platform)
    return (section.subject, split, section.split, *place, natural(section.variant))


def _notes(collection: Collection) -> Iterator[str]:
    """Yields each note under its data set's name, or under its models' if only some have it."""
    for datamodule, setups in sorted(grouped(collection.notes, lambda s: s.datamodule).items()):
        pairs = ((note, setup.model) for setup in setups for note in collection.notes[setup])
        for note, carriers in sorted(grouped(pairs, lambda pair: pair[0]).items()):
            models = {model for _, model in carriers}
            everyone = models == {setup.model for setup in setups}
            yield f"{datamodule if everyone else ', '.join(sorted(models))}: {note}"


def compare(folders: Sequence[Path], missing: Sequence[str] = ()) -> Report:
    """Compares the jobs at or under `folders`. `missing` names jobs known to be unfinished."""
    collection = collect(folders)
    return Report(
        sections=tuple(sorted(_sections(collection), key=_order)),
        jobs=collection.jobs,
        notes=tuple(_notes(collection)),
        missing=(*missing, *collection.unfinished),
        left_out=tuple(collection.left_out),
        commands=tuple(sorted(collection.commands, key=natural)),
        versions={library: sorted(versions) for library, versions in collection.versions.items()},
    )
