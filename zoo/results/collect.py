"""Find the jobs under some folders, and join their folds into one run per seed and platform."""

import hashlib
import json
import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from zoo.errors import UserError
from zoo.results.files import PREDICTIONS, RESULT, Result, read_result
from zoo.results.metrics import Run, pooled
from zoo.results.predictions import Predictions
from zoo.results.records import GROUPS
from zoo.results.settings import essential, superseded

_STARTED = (PREDICTIONS, ".folds-", "job.log")
"""What a job leaves in its folder before it has finished."""


@dataclass(frozen=True)
class Setup:
    """The choices, settings and data that jobs must share to be averaged."""

    task: str
    datamodule: str
    split: str
    model: str
    representation: str
    unit: str
    data: str
    """A digest of the data files' checksums."""
    identity: str
    """The essential settings as canonical JSON, which can be hashed."""
    settings: Mapping[str, Any] = field(compare=False)
    changed: frozenset[str] = field(compare=False)
    """The keys of the settings that differ from the defaults."""


@dataclass
class Collection:
    """All jobs under some folders, and what could not be used there."""

    runs: dict[Setup, dict[int, dict[str, Run]]] = field(default_factory=dict)
    """The run of each setup, seed and platform."""
    notes: dict[Setup, dict[str, None]] = field(default_factory=dict)
    folders: dict[Setup, list[Path]] = field(default_factory=dict)
    commands: dict[str, None] = field(default_factory=dict)
    versions: dict[str, set[str]] = field(default_factory=dict)
    """The versions of each library that any job ran with."""
    jobs: int = 0
    unfinished: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """A sentence on each file that could not be used."""


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def questions(rows: Predictions) -> str:
    """Returns a digest of all but the answers. Runs that share it compare row by row."""
    numbers = (rows.fold, rows.row, rows.truth, rows.baseline, rows.costs)
    names = "\0".join([*rows.choices, *rows.platform, *rows.kernel, *rows.application, *rows.suite])
    return _digest(names.encode(), *(array.tobytes() for array in numbers))


def _setup(result: Result) -> Setup:
    info = result.info
    return Setup(
        task=info.task,
        datamodule=info.datamodule,
        split=info.split,
        model=info.model,
        representation=info.representation,
        unit=info.unit,
        data=_digest(json.dumps(info.checksums, sort_keys=True).encode()),
        identity=json.dumps(essential(info.settings), sort_keys=True),
        settings=info.settings,
        changed=frozenset(info.changed.keys() & info.settings.keys()),
    )


def _command(result: Result) -> str:
    """Returns the command that runs a job again, or for want of one the job's choices."""
    info = result.info
    words = [f"{key}={getattr(info, key)}" for key in (*GROUPS, "seed")]
    flaws = [f"{key}={value}" for key, value in superseded(info.settings).items()]
    rest = f"  # and any other settings in {RESULT}"
    return info.command or shlex.join(["zoo", *words, *flaws]) + rest


def _folders(roots: Sequence[Path], collection: Collection) -> Iterator[tuple[Path, list[str]]]:
    """Yields each folder at or under `roots` once, with its names. Hidden ones are skipped."""

    def unreadable(error: OSError) -> None:
        collection.left_out.append(f"Cannot read {error.filename}: {error.strerror}.")

    seen: set[str] = set()
    for root in sorted(root for root in roots if root.is_dir()):
        for folder, subfolders, files in os.walk(root, onerror=unreadable, followlinks=True):
            real = os.path.realpath(folder)
            if real in seen:
                subfolders.clear()
                continue
            seen.add(real)
            yield Path(folder), files + subfolders
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))


def _compact(run: Run, known: dict[str, Predictions]) -> Run:
    """Returns `run` in a fixed order, sharing with the `known` runs all but its answers."""
    rows = run.rows.where(np.lexsort((run.rows.row, run.rows.fold)))
    shared = known.setdefault(questions(rows), rows)
    answers = shared.answering(rows.prediction)
    if not np.isnan(rows.estimates).all():
        answers = replace(answers, estimates=rows.estimates, lows=rows.lows, highs=rows.highs)
    answers = replace(answers, controls=rows.controls) if run.of_times else answers
    # Only a fit that was validated has its curves plotted.
    return Run(answers, tuple(f if f.curves else replace(f, curve=()) for f in run.folds))


def _join(parts: Sequence[tuple[Path, Run]], collection: Collection) -> Run:
    """Returns one seed's folds on one platform, from however many jobs, each fold once."""
    if len(parts) == 1:
        return parts[0][1]
    kept: dict[int, tuple[Path, Run]] = {}
    for folder, run in parts:
        for fold in run.folds:
            piece = run.only(fold)
            first, other = kept.setdefault(fold.fold, (folder, piece))
            if not np.array_equal(piece.rows.prediction, other.rows.prediction):
                collection.left_out.append(
                    f"{folder / RESULT} repeats the settings, seed and folds of {first / RESULT} "
                    "with other predictions. To see it, report it on its own."
                )
    return pooled([kept[index][1] for index in sorted(kept)])


def collect(roots: Sequence[Path]) -> Collection:
    """Reads every job at or under `roots`."""
    collection = Collection()
    known: dict[str, Predictions] = {}
    parts: dict[tuple[Setup, int, str], list[tuple[Path, Run]]] = defaultdict(list)
    jobs = set()
    for folder, names in _folders(roots, collection):
        if RESULT not in names:
            if any(name.startswith(_STARTED) for name in names):
                collection.unfinished.append(f"{folder} (unfinished)")
            continue
        try:
            result = read_result(folder)
        except UserError as error:
            collection.left_out.append(str(error))
            continue
        setup, seed = _setup(result), result.info.seed
        jobs.add((setup, seed, tuple((fold.platform, fold.fold) for fold in result.folds)))
        collection.notes.setdefault(setup, {}).update(dict.fromkeys(result.info.notes))
        collection.folders.setdefault(setup, []).append(folder)
        collection.commands[_command(result)] = None
        for library, version in result.versions.items():
            collection.versions.setdefault(library, set()).add(version)
        for platform in result.predictions:
            parts[setup, seed, platform].append((folder, _compact(result.run(platform), known)))
    for (setup, seed, platform), pieces in parts.items():
        collection.runs.setdefault(setup, {}).setdefault(seed, {})[platform] = _join(
            pieces, collection
        )
    collection.jobs = len(jobs)
    collection.left_out = list(dict.fromkeys(collection.left_out))
    return collection
