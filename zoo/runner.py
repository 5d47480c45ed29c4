"""Run a job: its folds, piece by piece so that a kill loses little, then its result files."""

import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import joblib
import torch
from threadpoolctl import threadpool_limits

from zoo.datamodules.splits import Fold
from zoo.errors import UserError
from zoo.files import write_atomically
from zoo.job import Job
from zoo.models.base import Solver
from zoo.progress import Advance, track
from zoo.results.files import fold_from_json, fold_to_json, write_result
from zoo.results.records import FoldResult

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

    def _path(self, fold: Fold) -> Path:
        return self.folder / f"{self.job.platforms.index(self.platform)}-{fold.index}.json"

    def stored(self) -> list[FoldResult]:
        """All of the piece's results, or none."""
        try:
            return [fold_from_json(self._path(fold).read_bytes()) for fold in self.folds]
        except (OSError, UserError):
            return []

    def run(self, advance: Advance = lambda _: None) -> list[FoldResult]:
        config = self.job.config
        torch.set_num_threads(config["threads"])
        with threadpool_limits(config["threads"]):
            study = self.job.study(self.platform)
            results = study.evaluate(self.job.split, self.folds, advance, config["inner_folds"])
        for fold, result in zip(self.folds, results, strict=True):
            write_atomically(self._path(fold), fold_to_json(result))
        return results


def _pieces(job: Job, folder: Path) -> Iterator[_Piece]:
    size = _STACK if issubclass(job.model_class, Solver) else 1
    for platform in job.platforms:
        folds = job.folds(platform)
        for start in range(0, len(folds), size):
            yield _Piece(job, platform, folds[start : start + size], folder)


def _run(pieces: Sequence[_Piece], workers: int, advance: Advance) -> Iterator[FoldResult]:
    """Run pieces here until it is clear that the rest are worth sharing among processes."""
    fastest = float("inf")
    for done, piece in enumerate(pieces, start=1):
        began = time.perf_counter()
        yield from piece.run(advance)
        fastest = min(fastest, time.perf_counter() - began)
        rest = pieces[done:]
        if min(workers, len(rest)) > 1 and fastest * len(rest) > _WORTH_WORKERS:
            pool = joblib.Parallel(min(workers, len(rest)), return_as="generator_unordered")
            for results in pool(joblib.delayed(_Piece.run)(piece) for piece in rest):
                advance(len(results))
                yield from results
            return


def run_job(job: Job, folder: Path, out: Path, group: str) -> None:
    """Write the results of `job` in `folder`, going on from the folds that are already there."""
    unfinished = folder / f".folds-{job.info.fingerprint[:16]}"
    pieces = list(_pieces(job, unfinished))
    with track(job.label, sum(len(piece.folds) for piece in pieces)) as advance:
        stored = [piece.stored() for piece in pieces]
        results = [result for found in stored for result in found]
        advance(len(results))
        left = [piece for piece, found in zip(pieces, stored, strict=True) if not found]
        results += _run(left, job.config["workers"] or joblib.cpu_count(), advance)
        results.sort(key=lambda result: (job.platforms.index(result.platform), result.fold))
        write_result(folder, job.info, results)
    shutil.rmtree(unfinished, ignore_errors=True)
    job.tracker.log_job(folder, out, group)
