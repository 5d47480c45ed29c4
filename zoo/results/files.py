"""A job's two files. `result.json` is written last and holds the checksum of `predictions.csv`, so
a job is finished exactly when `read_result` succeeds.
"""

import codecs
import csv
import hashlib
import json
import math
import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from zoo import __version__
from zoo.errors import UserError
from zoo.results.metrics import Run, effort
from zoo.results.predictions import Predictions, from_csv, to_csv
from zoo.results.records import FoldFacts, FoldResult, JobInfo
from zoo.system.files import write_atomically
from zoo.system.formats import check_version
from zoo.system.schema import decode

FORMAT = "kernel-zoo result"
FORMAT_VERSION = 1
RESULT = "result.json"
PREDICTIONS = "predictions.csv"

_LIBRARIES = (
    "hydra-core",
    "libclang",
    "llvmlite",
    "numpy",
    "pytorch-lightning",
    "scikit-learn",
    "scipy",
    "torch",
    "torch-geometric",
    "ziglang",
)
_DAMAGE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, csv.Error)


@dataclass(frozen=True, kw_only=True)
class _Stored(JobInfo):
    """The fields of `result.json` that are read."""

    folds: tuple[FoldFacts, ...]
    versions: Mapping[str, str]
    predictions_sha256: str


@dataclass(frozen=True)
class Result:
    """A finished job."""

    folder: Path
    info: JobInfo
    folds: tuple[FoldFacts, ...]
    predictions: Mapping[str, Predictions]
    """The test rows of each platform."""
    versions: Mapping[str, str] = field(default_factory=dict)

    def run(self, platform: str) -> Run:
        folds = [fold for fold in self.folds if fold.platform == platform]
        return Run(self.predictions[platform], tuple(sorted(folds, key=lambda fold: fold.fold)))

    def totals(self) -> dict[str, float]:
        """Returns the `effort` of all platforms, with a whole number of parameters."""
        totals = effort(self.folds)
        return totals | {"parameters": round(totals["parameters"])}

    def metrics(self) -> dict[str, dict[str, Any]]:
        """Returns each platform's scores, with each fold's under `folds`, for `result.json`."""
        runs = {platform: self.run(platform) for platform in self.predictions}
        return {
            platform: _time_metrics(run) if run.of_times else _choice_metrics(run)
            for platform, run in runs.items()
        }


def _time_metrics(run: Run) -> dict[str, Any]:
    def scores(part: Run) -> dict[str, Any]:
        return {"rows": len(part.rows), **part.scores, "control": part.control().scores}

    folds = [{"fold": f.fold, "name": f.name} | scores(run.only(f)) for f in run.folds]
    suites = {name: run.suite_scores(name) for name in dict.fromkeys(run.rows.suite) if name}
    return scores(run) | {"suites": suites, "folds": folds}


def _choice_metrics(run: Run) -> dict[str, Any]:
    def scores(part: Run, static: Run) -> dict[str, Any]:
        marks = {"static": static.scores, "oracle": part.oracle().scores}
        return {"rows": len(part.rows), **part.scores, **marks}

    # A fold's mark is the whole run's fixed choice, since the fold's own would be an oracle.
    static = run.static()
    folds = [
        {"fold": fold.fold, "name": fold.name} | scores(run.only(fold), static.only(fold))
        for fold in run.folds
    ]
    whole = scores(run, static)
    if run.holds_out_suites:
        whole["suites"] = {fold["name"]: fold["accuracy"] for fold in folds}
    return whole | {"folds": folds}


@cache
def _versions() -> dict[str, str]:
    """Returns the libraries' versions from their metadata, since importing them takes seconds."""
    versions = {"kernel-zoo": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def json_ready(value: Any) -> Any:
    """Returns `value` in plain types. JSON has no NaN or infinity, so those become text."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, str | int) else str(value)


def _cause(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_result(folder: Path, info: JobInfo, folds: Sequence[FoldResult]) -> None:
    """Stores a finished job in `folder`."""
    text = to_csv([prediction for fold in folds for prediction in fold.predictions])
    # Scored from the text, so that the two files cannot disagree.
    result = Result(folder, info, tuple(fold.facts for fold in folds), from_csv(text))
    content = text.encode(errors="replace")
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **vars(info),
        **result.totals(),
        "versions": _versions(),
        "predictions_sha256": _checksum(content),
        "metrics": result.metrics(),
        "folds": [vars(fold) for fold in result.folds],
    }
    described = json.dumps(json_ready(document), indent=1) + "\n"
    write_atomically(folder / PREDICTIONS, content)
    write_atomically(folder / RESULT, described)


def _predictions_text(folder: Path, checksum: str) -> str:
    content = (folder / PREDICTIONS).read_bytes()
    if _checksum(content) != checksum:
        # Git on Windows, or an editor, may have changed nothing but the line endings.
        content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if _checksum(content) != checksum:
        raise UserError(
            f"{folder / RESULT} does not match the {PREDICTIONS} beside it. Run the job again."
        )
    return content.decode()


def _check_folds(folds: Sequence[FoldFacts], predictions: Mapping[str, Predictions]) -> None:
    tested = [(name, i) for name, rows in predictions.items() for i in set(rows.fold.tolist())]
    if sorted(tested) != sorted((fold.platform, fold.fold) for fold in folds):
        raise ValueError("its folds are not those of the predictions")
    if any(f.fold < 0 or not math.isfinite(f.train_seconds + f.inference_seconds) for f in folds):
        raise ValueError("a fold has an impossible number or time")


def read_result(folder: Path) -> Result:
    """Returns the job in `folder`. A missing, damaged, foreign or newer file is a `UserError`."""
    path = folder / RESULT
    try:
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise UserError(f"{path} is not a kernel-zoo result.")
        check_version(path, document["format_version"], FORMAT_VERSION)
        stored = decode(_Stored, document, finite=False)
        predictions = from_csv(_predictions_text(folder, stored.predictions_sha256))
        _check_folds(stored.folds, predictions)
        info = JobInfo(**{fact.name: getattr(stored, fact.name) for fact in fields(JobInfo)})
        return Result(folder, info, stored.folds, predictions, stored.versions)
    except OSError as error:
        beside = "" if error.filename == str(path) else f", which {path} needs"
        raise UserError(f"Cannot read {error.filename}{beside}: {error.strerror}.") from error
    except (*_DAMAGE, RecursionError) as error:
        raise UserError(f"{path} is damaged ({_cause(error)}). Run the job again.") from error


def fold_to_json(fold: FoldResult) -> str:
    """Returns a finished fold as text, from which a job can be resumed."""
    return json.dumps(json_ready({"format_version": FORMAT_VERSION, **asdict(fold)}))


def fold_from_json(text: str | bytes) -> FoldResult:
    """Returns the fold that `fold_to_json` wrote. Anything else is a `UserError`."""
    try:
        stored = json.loads(text)
        check_version("A stored fold", stored["format_version"], FORMAT_VERSION)
        return decode(FoldResult, stored, finite=False)
    except _DAMAGE as error:
        raise UserError(f"A stored fold is damaged ({_cause(error)}).") from error
