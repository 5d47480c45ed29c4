"""A line of the comparison: one setup's seeds, all on the same test rows."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np

from zoo.results.bootstrap import Tally, TimeTally
from zoo.results.metrics import Run, Scores, effort, means_by
from zoo.results.predictions import Floats, Predictions
from zoo.results.times import ERROR

Role = Literal["model", "nested", "static", "oracle"]
SIGNS = {"accuracy": 1, "rmse": -1, ERROR: -1}
"""The scores that setups are chosen by: 1 where more is better, and -1 where less is."""
FEW = 4
"""More setups of one model than this are a grid, of which only the winners are listed."""


@dataclass(frozen=True, eq=False)
class Entry:
    """A model with its settings, a nested choice among settings, or a reference."""

    kind: Role
    model: str
    runs: Mapping[int, Run]
    """By seed."""
    representation: str = "none"
    detail: str = ""
    """What tells it from others of the same name."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()
    """Of its setup's jobs."""
    best_at: tuple[str, ...] = ()
    """The scores on which it beat its model's other setups on the test rows: optimistic ones."""
    among: int = 1
    """How many setups it was chosen from."""
    listed: bool = True
    """False for the rest of a large grid, which only the complete tables show."""

    @property
    def name(self) -> str:
        implied = self.representation in ("none", self.model) or self.kind == "nested"
        return self.model if implied else f"{self.model}/{self.representation}"

    @property
    def spelled_out(self) -> str:
        return f"{self.name} {self.detail}".strip()

    @property
    def label(self) -> str:
        if self.best_at and self.among > FEW:
            return f"{self.model} best {'+'.join(self.best_at)}*"
        return self.spelled_out + ("*" if self.best_at else "")

    @property
    def fitted(self) -> bool:
        return self.kind in ("model", "nested")

    @property
    def blind(self) -> bool:
        """Whether it never sees the code."""
        return self.representation == "none" and self.settings.get("inputs") != "work"

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(list(self.runs.values()))

    @cached_property
    def time_tally(self) -> TimeTally:
        return TimeTally.of(list(self.runs.values()))

    @property
    def of_times(self) -> bool:
        return next(iter(self.runs.values())).of_times

    @property
    def chosen_by(self) -> tuple[str, ...]:
        """Those of `SIGNS` by which its task chooses among setups."""
        return tuple(score for score in SIGNS if (score == ERROR) == self.of_times)

    @cached_property
    def suites(self) -> dict[str, Scores]:
        """The scores of its times on each suite, as means over seeds."""
        suites = {}
        for name in sorted(set(self.rows.suite) - {""}):
            seeds = [run.suite_scores(name) for run in self.runs.values()]
            suites[name] = {score: fmean(own[score] for own in seeds) for score in seeds[0]}
        return suites

    @property
    def rows(self) -> Predictions:
        """The test rows, with one seed's answers."""
        return next(iter(self.runs.values())).rows

    @cached_property
    def per_seed(self) -> dict[str, list[float]]:
        """The scores that all seeds have."""
        runs = self.runs.values()
        each = [run.scores | (effort(run.folds) if self.fitted else {}) for run in runs]
        shared = [name for name in each[0] if all(name in scores for scores in each)]
        return {name: [scores[name] for scores in each] for name in shared}

    @cached_property
    def scores(self) -> Scores:
        """The means over seeds, which for speedup is geometric here too."""
        means = {name: float(np.mean(values)) for name, values in self.per_seed.items()}
        return means | {"speedup": float(np.exp(self.log_speedups.mean()))}

    def spread(self, name: str) -> float | None:
        """The sample standard deviation over seeds, which one seed does not have."""
        values = self.per_seed.get(name, ())
        known = len(values) > 1 and np.isfinite(values).all()
        return float(np.std(values, ddof=1)) if known else None

    @cached_property
    def hits(self) -> Floats:
        """For each row, the share of seeds that are right."""
        return np.asarray(np.mean([run.hits for run in self.runs.values()], axis=0))

    @cached_property
    def log_speedups(self) -> Floats:
        """For each row, the mean over seeds."""
        return np.asarray(np.mean([run.log_speedups for run in self.runs.values()], axis=0))

    def over_folds(self) -> Scores:
        """The worst, best and mean fold of all seeds, as in Perina and Bonato's table III."""
        runs = self.runs.values()
        values = {"accuracy": np.concatenate([means_by(run.rows.fold, run.hits) for run in runs])}
        if "rmse" in self.scores:
            values["rmse"] = np.array([fold.measures["rmse"] for run in runs for fold in run.folds])
        found: Scores = {}
        for name, each in values.items():
            worst, best = (each.min(), each.max())[:: SIGNS[name]]
            found |= {f"{name}_worst": worst, f"{name}_best": best, f"{name}_mean": each.mean()}
        return {name: float(value) for name, value in found.items()}


def differing(settings: Sequence[Mapping[str, Any]]) -> set[str]:
    """The keys on which not all of `settings` agree."""
    counts = Counter(
        (key, json.dumps(value, sort_keys=True)) for each in settings for key, value in each.items()
    )
    return {key for (key, _), count in counts.items() if count < len(settings)}


def described(settings: Mapping[str, Any], keys: Iterable[str], short: bool = False) -> str:
    """Those `keys` as they are typed. `short` drops a key's group where that is unambiguous."""

    def typed(value: Any) -> str:
        if isinstance(value, list):
            return f"[{','.join(map(typed, value))}]"
        return value if isinstance(value, str) else json.dumps(value)

    last = {key: key.rpartition(".")[2] for key in sorted(keys)}
    # A bare `seed` would be read as the job's own.
    uses = Counter([*last.values(), "seed"])
    return " ".join(
        f"{name if short and uses[name] == 1 else key}={typed(settings[key])}"
        for key, name in last.items()
        if key in settings
    )
