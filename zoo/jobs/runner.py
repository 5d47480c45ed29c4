"""Run a job: its folds, piece by piece so that a kill loses little, then its result files."""

import os
import shutil
import time
import zlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import joblib
import torch
from threadpoolctl import ThreadpoolController

from zoo.datamodules.splits import Fold
from zoo.errors import UserError
from zoo.jobs import final_fit
from zoo.jobs.job import Job
from zoo.results.files import fold_from_json, fold_to_json, write_result
from zoo.results.records import FoldFacts, FoldResult
from zoo.system.files import write_atomically
from zoo.system.processes import serve
from zoo.system.progress import Advance, track
from zoo.tracking.base import announce

_STACK = 100
"""Solvers train this many folds side by side."""
_WORTH_WORKERS = 30.0
"""Seconds of work left above which starting more processes pays for their imports."""


@dataclass(frozen=True)
class _Piece:
    """Folds that are fitted together, and the folder that keeps them until the job is done."""

    job: Job
    platform: str
    folds: Sequence[Fold]
    folder: Path
    prefix: str = ""
    """Of the names of their logs."""

    @property
    def paths(self) -> tuple[Path, ...]:
        split = zlib.crc32(repr(self.job.split).encode())
        prefix = f"{split:08x}-{self.job.platforms.index(self.platform)}"
        return tuple(self.folder / f"{prefix}-{fold.index}.json" for fold in self.folds)

    def results(self) -> list[FoldResult]:
        return [fold_from_json(path.read_bytes()) for path in self.paths]

    def stored(self) -> bool:
        try:
            self.results()
        except (OSError, UserError):
            return False
        return True

    def run(self, advance: Advance = lambda _: None) -> list[FoldFacts]:
        """Fit, test and store the folds, and return how their training went."""
        with _threads(self.job):
            validation = self.job.cross_validation(self.platform, self.folder.parent, self.prefix)
            results = validation.evaluate(self.folds, advance)
        for path, result in zip(self.paths, results, strict=True):
            write_atomically(path, fold_to_json(result))
        return [result.facts for result in results]


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def _threads(job: Job) -> AbstractContextManager[object]:
    torch.set_num_threads(job.config["threads"])
    limit: AbstractContextManager[object] = _pools().limit(limits=job.config["threads"])
    return limit


def _pieces(job: Job, platform: str, folder: Path, prefix: str = "") -> list[_Piece]:
    size = _STACK if job.stacks else 1
    folds = job.folds(platform)
    return [
        _Piece(job, platform, folds[first : first + size], folder, prefix)
        for first in range(0, len(folds), size)
    ]


def _run(pieces: Sequence[_Piece], workers: int, advance: Advance) -> None:
    """Run pieces here until it is clear that the rest are worth sharing among processes."""
    fastest = float("inf")
    for done, piece in enumerate(pieces, start=1):
        began = time.perf_counter()
        piece.run(advance)
        fastest = min(fastest, time.perf_counter() - began)
        rest = pieces[done:]
        if min(workers, len(rest)) > 1 and fastest * len(rest) > _WORTH_WORKERS:
            pool = joblib.Parallel(
                min(workers, len(rest)),
                backend="loky",
                return_as="generator_unordered",
                initializer=serve,
                initargs=(os.getpid(),),
            )
            for folds in pool(joblib.delayed(_Piece.run)(piece) for piece in rest):
                advance(len(folds))
                for fold in folds:  # Only this process talks to the tracker.
                    _announce_curves(fold)
            return


def _announce_curves(fold: FoldFacts) -> None:
    curves = {"train_loss": fold.curve, **fold.curves}.items()
    for epoch in range(len(fold.curve)):
        announce({name: curve[epoch] for name, curve in curves if epoch < len(curve)})


def _scoring(job: Job, platform: str, folder: Path) -> list[_Piece]:
    scoring = final_fit.scoring_job(job, platform)
    return _pieces(scoring, platform, folder, "card-") if scoring else []


def _results(pieces: Sequence[_Piece]) -> list[FoldResult]:
    return [result for piece in pieces for result in piece.results()]


def run_job(job: Job, folder: Path, out: Path, group: str) -> None:
    """Write the results of `job` in `folder`, going on from the folds that are already there."""
    unfinished = folder / f".folds-{job.info.fingerprint[:16]}"
    tests = [piece for platform in job.platforms for piece in _pieces(job, platform, unfinished)]
    cards = {p: _scoring(job, p, unfinished) for p in job.platforms if job.config["save"]}
    # Where the job's own split is the one that scores a checkpoint, its folds serve both.
    pieces = {piece.paths: piece for piece in chain(*cards.values(), tests)}.values()
    left = [piece for piece in pieces if not piece.stored()]
    total = sum(len(piece.folds) for piece in pieces)
    tracker = job.tracker
    with track(job.label, total + len(cards)) as advance, tracker.following(job.info, out, group):
        advance(total - sum(len(piece.folds) for piece in left))
        _run(left, job.workers or joblib.cpu_count(), advance)
        for platform, scoring in cards.items():
            score = (
                final_fit.score(scoring[0].job.names["split"], _results(scoring))
                if scoring
                else None
            )
            with _threads(job):
                final_fit.fit_and_save(job, platform, score, folder, advance)
        write_result(folder, job.info, _results(tests))
    shutil.rmtree(unfinished, ignore_errors=True)
    tracker.log_job(folder, out, group)
