"""The index of a folder of `.zoo` files: their checksums, and which one answers by default."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib import resources
from itertools import chain
from pathlib import Path
from typing import Self

from zoo.errors import UserError, unknown
from zoo.pretrained.card import Score
from zoo.pretrained.container import SUFFIX
from zoo.system.files import file_checksum, from_home, write_atomically
from zoo.system.formats import check_version
from zoo.system.schema import decode

INDEX = "index.json"
FORMAT = "kernel-zoo checkpoint index"
FORMAT_VERSION = 1

USUAL_PLATFORMS = ("nvidia", "kepler", "stratix5_gtx980", "pool")
"""The platforms to prefer where none is named. The first also decides the usual task."""

_ESTIMATING_TASKS = ("fpga_energy",)
"""Callers read the estimates in these tasks' answers, so a default must give them."""


@dataclass(frozen=True)
class IndexEntry:
    """What choosing a checkpoint needs to know. Its file is `<name>.zoo`, beside the index."""

    name: str
    task: str
    platform: str
    model: str
    representation: str
    choices: tuple[str, ...]
    reads_ir: bool
    """Whether it can answer for `.ll` and `.bc` files."""
    score: Score | None
    size: int
    sha256: str
    needs_launch: bool = False

    @property
    def file(self) -> str:
        return f"{self.name}{SUFFIX}"

    def rivals(self, other: "IndexEntry") -> bool:
        """Tells whether both entries answer the same question."""
        keys = "task", "platform", "needs_launch"
        return all(getattr(self, key) == getattr(other, key) for key in keys)


def contenders(rivals: Iterable[IndexEntry]) -> list[IndexEntry]:
    """Returns the rivals that may be the default. A task that estimates prefers those that do."""
    entries = list(rivals)
    return [
        entry
        for entry in entries
        if entry.task in _ESTIMATING_TASKS and entry.score and entry.score.error_factor
    ] or entries


def _best(entries: Iterable[IndexEntry]) -> IndexEntry:
    def rank(entry: IndexEntry) -> tuple[float, float, float, str]:
        if (score := entry.score) is None:
            return math.inf, 0, 0, entry.name
        if score.control_error_factor and score.error_factor:
            return score.error_factor, 0, 0, entry.name
        return -score.speedup, -score.accuracy, score.error_factor or math.inf, entry.name

    return min(contenders(entries), key=rank)


@dataclass(frozen=True)
class _StoredIndex:
    defaults: Mapping[str, Mapping[str, str]]
    checkpoints: tuple[IndexEntry, ...]
    launch_defaults: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Index:
    folder: Path
    entries: tuple[IndexEntry, ...] = ()
    defaults: frozenset[str] = frozenset()
    """The names of the entries that answer before their rivals."""

    @classmethod
    def read(cls, folder: Path | None = None) -> Self:
        """Reads the index in `folder`, or else in `ZOO_CHECKPOINTS`, or else the shipped one."""
        if folder is None and (setting := os.environ.get("ZOO_CHECKPOINTS")):
            folder = from_home(setting)
            if not (folder / INDEX).is_file():
                raise UserError(
                    f"ZOO_CHECKPOINTS is {setting}, which has no {INDEX}. Unset it, or make one "
                    f"with `zoo checkpoints export OUT --index {setting}`."
                )
        folder = folder or Path(str(resources.files("zoo.checkpoints")))
        path = folder / INDEX
        try:
            document = json.loads(path.read_bytes())
            if document["format"] != FORMAT:
                raise ValueError("its format is another")
            check_version(path, document["format_version"], FORMAT_VERSION)
            stored = decode(_StoredIndex, document)
        except FileNotFoundError:
            return cls(folder)
        except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
            raise UserError(f"{path} is no readable index of checkpoints: {error}.") from error
        by_task = *stored.defaults.values(), *stored.launch_defaults.values()
        names = (name for platforms in by_task for name in platforms.values())
        return cls(folder, stored.checkpoints, frozenset(names))

    def write(self) -> None:
        defaults: dict[bool, dict[str, dict[str, str]]] = {False: {}, True: {}}
        for entry in self.entries:
            if entry.name in self.defaults:
                defaults[entry.needs_launch].setdefault(entry.task, {})[entry.platform] = entry.name
        document = {"format": FORMAT, "format_version": FORMAT_VERSION}
        stored = _StoredIndex(defaults[False], self.entries, defaults[True])
        text = json.dumps(document | asdict(stored), indent=1)
        write_atomically(self.folder / INDEX, f"{text}\n")

    def adding(self, new: Iterable[IndexEntry]) -> Self:
        """Returns this index with `new` entries, and with the best scores as its defaults."""
        by_name = {entry.name: entry for entry in (*self.entries, *new)}
        entries = sorted(by_name.values(), key=lambda e: (e.task, e.platform, e.name))
        defaults = {_best(filter(entry.rivals, entries)).name for entry in entries}
        return type(self)(self.folder, tuple(entries), frozenset(defaults))

    def matching(
        self, task: str | None = None, platform: str | None = None, model: str | None = None
    ) -> list[IndexEntry]:
        """Returns the entries with these values. A value that leaves none is a `UserError`."""
        entries = list(self.entries)
        scope = ""
        for key, wanted in {"task": task, "platform": platform, "model": model}.items():
            if wanted is not None and entries:
                known = dict.fromkeys(getattr(entry, key) for entry in entries)
                entries = [entry for entry in entries if same(getattr(entry, key), wanted)]
                if not entries:
                    raise unknown(f"{scope}{key}", wanted, known)
                scope += f"{wanted} "
        return entries

    def choose(
        self,
        task: str | None = None,
        platform: str | None = None,
        model: str | None = None,
        for_ir: bool = False,
        launch: bool = False,
    ) -> IndexEntry:
        """Returns the default, or else the best, among the entries that fit.

        Unless `model` is named, they need a launch if `launch`, and otherwise need none.
        """
        usable = tuple(e for e in self.entries if model or e.needs_launch == launch)
        of_platform = [e for e in self.entries if platform and same(e.platform, platform)]
        if usable and of_platform and not any(entry in usable for entry in of_platform):
            raise UserError(
                f"The checkpoints for {platform} {'cannot use' if launch else 'need'} a launch. "
                f"Leave out --platform, or {'leave out' if launch else 'add'} --global."
            )
        entries = replace(self, entries=usable).matching(task, platform, model)
        if not entries:
            raise UserError(
                f"{self.folder} has no checkpoints{' that take a launch' if launch else ''}. "
                "Train one with save=true, and name its folder with --checkpoint."
            )
        usual = [e for name in USUAL_PLATFORMS for e in self.entries if e.platform == name]
        by_platform = (e for u in usual for e in entries if e.platform == u.platform)
        by_task = (e for u in usual for e in entries if e.task == u.task)
        entries = list(filter(next(chain(by_platform, by_task, entries)).rivals, entries))
        first = entries[0]
        if for_ir and not (entries := [entry for entry in entries if entry.reads_ir]):
            raise UserError(
                f"No checkpoint for {first.task} on {first.platform} reads LLVM IR. "
                "Give the kernel's OpenCL C, or name another with --checkpoint."
            )
        return _best([entry for entry in entries if entry.name in self.defaults] or entries)

    def verified(self, entry: IndexEntry) -> Path:
        """Returns the entry's file, unless its checksum is not the one that the index lists."""
        path = self.folder / entry.file
        if not path.is_file() or file_checksum(path) != entry.sha256:
            raise UserError(
                f"{path} is missing or altered: it does not have the checksum in {INDEX}. "
                "Install or export it again."
            )
        return path


def same(name: str, typed: str) -> bool:
    """Tells whether a user who typed `typed` means `name`: `fpga-energy` is `fpga_energy`."""
    return name.lower().replace("-", "_") == typed.lower().replace("-", "_")
