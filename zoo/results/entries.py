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

from zoo.results.bootstrap import Resampled, Tally, TimeTally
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
    """The run of each seed."""
    representation: str = "none"
    detail: str = ""
    """The settings that tell it from other entries of the same name."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()
    """The folders of its jobs."""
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
        """Whether the entry never sees the code, which makes it a control."""
        return self.representation in ("none", "sizes") and self.settings.get("inputs") != "work"

    @cached_property
    def tally(self) -> Resampled:
        runs = list(self.runs.values())
        return TimeTally(runs) if self.of_times else Tally.of(runs)

    @property
    def of_times(self) -> bool:
        return next(iter(self.runs.values())).of_times

    @property
    def chosen_by(self) -> tuple[str, ...]:
        """The scores of `SIGNS` by which its task chooses among setups."""
        return tuple(score for score in SIGNS if (score == ERROR) == self.of_times)

    @cached_property
    def suites(self) -> dict[str, Scores]:
        """The scores on each suite, as means over seeds. Empty where the data names no suites."""
        names = sorted(set(self.rows.suite))
        if not any(names):
            return {}
        return {name or "(none)": self._on_suite(name) for name in names}

    def _on_suite(self, suite: str) -> Scores:
        if self.of_times:
            seeds = [run.suite_scores(suite) for run in self.runs.values()]
            return {name: fmean(scores[name] for scores in seeds) for name in seeds[0]}
        members = self.rows.suite == suite
        return {
            "rows": int(members.sum()),
            "accuracy": float(self.hits[members].mean()),
            "speedup": float(np.exp(self.log_speedups[members].mean())),
        }

    @property
    def rows(self) -> Predictions:
        """The test rows, with one seed's answers."""
        return next(iter(self.runs.values())).rows

    @cached_property
    def per_seed(self) -> dict[str, list[float]]:
        """The value for each seed, of every score that all seeds have."""
        runs = self.runs.values()
        seeds = [run.scores | (effort(run.folds) if self.fitted else {}) for run in runs]
        shared = [name for name in seeds[0] if all(name in scores for scores in seeds)]
        return {name: [scores[name] for scores in seeds] for name in shared}

    @cached_property
    def scores(self) -> Scores:
        """The mean of each score over seeds. That of the speedup is geometric."""
        means = {name: float(np.mean(values)) for name, values in self.per_seed.items()}
        return means | {"speedup": float(np.exp(self.log_speedups.mean()))}

    def spread(self, name: str) -> float | None:
        """Returns a score's sample standard deviation over seeds, or None for one seed."""
        values = self.per_seed.get(name, ())
        known = len(values) > 1 and np.isfinite(values).all()
        return float(np.std(values, ddof=1)) if known else None

    @cached_property
    def hits(self) -> Floats:
        """For each row, the share of seeds that are right."""
        return np.asarray(np.mean([run.hits for run in self.runs.values()], axis=0))

    @cached_property
    def log_speedups(self) -> Floats:
        """For each row, the mean over seeds of the logarithm of its speedup."""
        return np.asarray(np.mean([run.log_speedups for run in self.runs.values()], axis=0))

    def over_folds(self) -> Scores:
        """Returns the worst, best and mean fold of all seeds (Perina and Bonato's table III)."""
        runs = self.runs.values()
        values = {"accuracy": np.concatenate([means_by(run.rows.fold, run.hits) for run in runs])}
        if "rmse" in self.scores:
            values["rmse"] = np.array([fold.measures["rmse"] for run in runs for fold in run.folds])
        scores: Scores = {}
        for name, folds in values.items():
            worst, best = (folds.min(), folds.max())[:: SIGNS[name]]
            scores |= {f"{name}_worst": worst, f"{name}_best": best, f"{name}_mean": folds.mean()}
        return {name: float(value) for name, value in scores.items()}


def differing(settings: Sequence[Mapping[str, Any]]) -> set[str]:
    """Returns the keys on which not all of `settings` agree."""
    counts = Counter(
        (key, json.dumps(value, sort_keys=True))
        for setup in settings
        for key, value in setup.items()
    )
    return {key for (key, _), count in counts.items() if count < len(settings)}


def described(settings: Mapping[str, Any], keys: Iterable[str], short: bool = False) -> str:
    """Returns `keys` as a user types them. `short` drops a key's group where that is clear."""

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
