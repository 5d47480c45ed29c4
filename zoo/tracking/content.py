"""What the runs hold. The dashboard's panels refer to the names given here."""

import csv
import hashlib
import io
import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean, geometric_mean
from typing import Any

from zoo.results.entries import described
from zoo.results.export import Grid, grid_of
from zoo.results.files import PREDICTIONS, Result
from zoo.results.metrics import Run
from zoo.results.predictions import PER_CHOICE
from zoo.results.records import GROUPS, JobInfo
from zoo.results.settings import essential
from zoo.results.times import ERROR, RANKING_SCORES, SLOW
from zoo.system.text import undefuse

JOB, SUMMARY = "train", "summary"
"""The runs' job types."""
SETUP, EPOCH, LOSS = "setup", "epoch", "loss"
VALIDATION_LOSS, VALIDATION_ACCURACY = "val_loss", "val_accuracy"
FOLD_TABLE, PREDICTION_TABLE, COMPARISON_TABLE = "folds", "predictions", "comparison"
PLOTS = "plots"
LIVE = "live/"
"""The prefix of the curves that are sent while a job trains. Its `epoch` runs on over all folds."""

_OVERALL: dict[str, Callable[[list[float]], float]] = {
    **dict.fromkeys(["speedup", ERROR, "error_p90", SLOW + ERROR], geometric_mean),
    **dict.fromkeys(["accuracy", "within_2x", "within_interval", *RANKING_SCORES], fmean),
}
"""The scores that a run has over all its platforms, and how those are averaged."""
_MOST_CURVES = 20
_NAMING = ("platform", "fold", "callbacks", "experiment")
"""Keys that tell jobs apart, but are not among their settings."""


def _names(info: JobInfo) -> str:
    names = dict.fromkeys([info.task, info.datamodule, info.split, info.model, info.representation])
    return "-".join(name for name in names if name != "none")


def run_name(info: JobInfo) -> str:
    """Returns the job's parts, and the settings that its command changes, such as `rounds=1`."""
    words = (word.lstrip("+").partition("=") for word in shlex.split(info.command))
    typed = {key: value for key, _, value in words if key in info.settings or key in _NAMING}
    detail = described(typed, typed, short=True)
    return " ".join(filter(None, [_names(info), detail, f"seed{info.seed}"]))


def setup_name(result: Result) -> str:
    """Returns a name that the jobs which may be averaged share, so that a chart can group by it."""
    info = result.info
    folds = [(fold.platform, fold.fold) for fold in result.folds]
    identity = json.dumps([essential(info.settings), info.checksums, folds], sort_keys=True)
    return f"{_names(info)}-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"


def config(result: Result) -> dict[str, Any]:
    """Returns the resolved config, with the option chosen from each group under `names`."""
    info = result.info
    names = {group: getattr(info, group) for group in GROUPS}
    return {**info.config, "names": names, SETUP: setup_name(result)}


def live_point(metrics: Mapping[str, float], epoch: int) -> dict[str, float]:
    """Returns one epoch's `metrics` under the names of the live curves."""
    named = {LIVE + name.removeprefix("train_"): value for name, value in metrics.items()}
    return named | {LIVE + EPOCH: epoch}


def history(result: Result) -> Iterator[dict[str, float]]:
    """Yields a step for each epoch, with each curve's mean overall, by platform and by fold.

    A fold that stopped early counts in a mean only while it ran. Many folds get no curves each.
    """
    curves: dict[str, list[Sequence[float]]] = defaultdict(list)
    sizes = Counter(fold.platform for fold in result.folds)
    for fold in result.folds:
        for name, curve in {LOSS: fold.curve, **fold.curves}.items():
            curves[name].append(curve)
            curves[f"{name}/{fold.platform}"].append(curve)
            if sizes[fold.platform] <= _MOST_CURVES:
                curves[f"fold_{name}/{fold.platform}/{fold.fold}"].append(curve)
    for epoch in range(max(len(curve) for group in curves.values() for curve in group)):
        values = {key: [c[epoch] for c in group if epoch < len(c)] for key, group in curves.items()}
        yield {EPOCH: epoch + 1} | {key: sum(xs) / len(xs) for key, xs in values.items() if xs}


def summary(result: Result) -> dict[str, float]:
    """Returns the job's scores beside those of the task's marks, in all and by platform."""
    runs = {platform: result.run(platform) for platform in result.predictions}
    marks: dict[str, Callable[[Run], Run]] = {"static_": Run.static, "oracle_": Run.oracle}
    if result.folds[0].main_score == ERROR:
        marks = {"control_": Run.control}
    figures = dict(result.totals())
    for prefix, mark in {"": lambda run: run, **marks}.items():
        by_platform = {platform: mark(run).scores for platform, run in runs.items()}
        for name, mean in _OVERALL.items():
            if values := [scores[name] for scores in by_platform.values() if name in scores]:
                figures[prefix + name] = mean(values)
        for platform, scores in by_platform.items():
            figures |= {f"{platform}/{prefix}{name}": value for name, value in scores.items()}
    return figures


def fold_table(result: Result) -> Grid:
    runs = map(result.run, result.predictions)
    facts = ("platform", "fold", "name", "parameters", "train_seconds", "inference_seconds")
    return grid_of(
        [
            {name: getattr(fold, name) for name in facts} | run.only(fold).scores
            for run in runs
            for fold in run.folds
        ]
    )


def prediction_table(result: Result) -> Grid:
    def typed(title: str, cell: str) -> Any:
        if title.startswith(tuple(PER_CHOICE)):
            return float(cell) if cell else None
        return int(cell) if title in ("fold", "row") else undefuse(cell)

    text = (result.folder / PREDICTIONS).read_bytes().decode()
    header, *lines = csv.reader(io.StringIO(text, newline=""))
    return header, [list(map(typed, header, line)) for line in lines]
