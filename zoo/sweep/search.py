"""`hydra/sweeper=optuna`: Optuna proposes settings, and their validation score answers."""

import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import optuna
from hydra.core.override_parser.types import Override

from zoo.errors import UserError, unknown
from zoo.results.files import read_result
from zoo.sweep.checking import CheckedJob, refuse_ignored
from zoo.sweep.configs import Configs, SweepPlan
from zoo.sweep.overrides import Overrides, as_typed
from zoo.sweep.run import Sweep
from zoo.sweep.search_space import SearchSpace
from zoo.system.progress import track
from zoo.system.settings import count
from zoo.system.targets import TARGET, build, locate

_DIRECTIONS: Mapping[str, Literal["minimize", "maximize"]] = {
    "val_accuracy": "maximize",
    "val_speedup": "maximize",
    "val_loss": "minimize",
    "val_error_factor": "minimize",
    "val_within_2x": "maximize",
}
_RATIOS = ("val_speedup", "val_error_factor")
_SETTINGS = ("n_trials", "n_jobs", "metric", "direction", "sampler")


@dataclass(frozen=True)
class ScoredTrial:
    number: int
    """The trial's place in the search, counted from 1."""
    overrides: tuple[str, ...]
    """The override of each searched key."""
    score: float | None
    failure: str = ""


class _Study(optuna.Study):
    """A study that notes when a grid's sampler stops it. Optuna's raises outside `optimize`."""

    exhausted = False

    def stop(self) -> None:
        self.exhausted = True


class Search:
    """A search in trials, each a sweep with a job for each listed seed, fold or platform."""

    def __init__(
        self, configs: Configs, settings: Mapping[str, Any], overrides: Mapping[str, Override]
    ) -> None:
        for key in settings.keys() - {*_SETTINGS, "_target_"}:
            raise unknown("key of hydra.sweeper", key, [*_SETTINGS, "params"])
        self.n_trials = count("hydra.sweeper.n_trials", settings.get("n_trials"))
        self._at_once = min(self.n_trials, count("hydra.sweeper.n_jobs", settings.get("n_jobs")))
        self._configs = configs
        self._space = SearchSpace(overrides)
        self._probes = [self._plan(point) for point in self._space.probes()]
        self.metric = str(settings.get("metric") or _main_score(self.first_plan))
        self._study = _study(self.metric, settings)
        self.trials: list[ScoredTrial] = []
        self.folds: set[int] = set()
        """The folds whose validation rows were scored."""

    @property
    def first_plan(self) -> SweepPlan:
        return self._probes[0]

    @property
    def jobs_at_once(self) -> int:
        return self._at_once * len(self.first_plan.requests)

    def ranking(self) -> list[ScoredTrial]:
        """Returns the trials with the best first and the failed last. The earlier wins a tie."""
        sign = 1 if _DIRECTIONS[self.metric] == "minimize" else -1
        return sorted(self.trials, key=lambda t: math.inf if t.score is None else sign * t.score)

    def run(self, sweep: Sweep) -> Iterator[ScoredTrial]:
        """Yields each trial as it ends. A failed one does not stop the others."""
        self._check(sweep)
        with track(f"Searching in {self.n_trials} trials", self.n_trials) as advance:
            while not self._study.exhausted and (left := self.n_trials - len(self.trials)):
                asked = [
                    self._study.ask(self._space.distributions)
                    for _ in range(min(left, self._at_once))
                ]
                points = [self._space.point(trial.params) for trial in asked]
                added = [self._add(point, sweep) for point in points]
                sweep.train()
                for trial, point, jobs in zip(asked, points, added, strict=True):
                    self.trials.append(self._tell(trial, point, jobs, sweep))
                    advance(1)
                    yield self.trials[-1]

    def _plan(self, point: Overrides) -> SweepPlan:
        plan = self._configs.plan([*self._space.fixed, *point.values()])
        if plan.hydra.get("sweeps"):
            raise UserError("A search cannot take an experiment's `sweeps`. Add sweeps=null.")
        if not all(request.config.get("validation") for request in plan.requests):
            raise UserError(
                "A search chooses by a validation score, never a test score, and there are no "
                "validation rows. Add validation=0.1."
            )
        return plan

    def _check(self, sweep: Sweep) -> None:
        """Refuses what no trial could run or obey. One bad value only fails its own trials."""
        if any(plan.out != sweep.out for plan in self._probes):
            raise UserError("All trials share one `out`. Each job gets its own folder there.")
        sound: list[CheckedJob] = []
        errors = []
        for plan in self._probes:
            try:
                sound += sweep.check(plan.requests[:1])
            except UserError as error:
                errors.append(error)
        if not sound:
            hint = " An interval of whole numbers is int(interval(A,B))."
            raise UserError(f"{errors[0]}{hint * ('whole number' in str(errors[0]))}")
        refuse_ignored(sound, each_value=False)

    def _add(self, point: Overrides, sweep: Sweep) -> list[int] | str:
        """Returns the indices of the point's jobs, or why they cannot run."""
        try:
            return sweep.add(sweep.check(self._plan(point).requests))
        except UserError as error:
            return str(error)

    def _tell(
        self, trial: optuna.Trial, point: Overrides, jobs: list[int] | str, sweep: Sweep
    ) -> ScoredTrial:
        outcome = jobs if isinstance(jobs, str) else self._score(jobs, sweep)
        # Such as a learning rate for a forest, which a command of its own would refuse.
        idle = set() if isinstance(jobs, str) else sweep.ignored(jobs)
        words = tuple(as_typed(key, word) for key, word in point.items() if key not in idle)
        if isinstance(outcome, str):
            self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
            return ScoredTrial(trial.number + 1, words, None, outcome)
        self._study.tell(trial, outcome)
        return ScoredTrial(trial.number + 1, words, outcome)

    def _score(self, indices: list[int], sweep: Sweep) -> float | str:
        """Returns the mean score over all folds of these jobs, or why there is none."""
        if failure := next(filter(None, map(sweep.failures.get, indices)), None):
            return failure
        folds = [fold for index in indices for fold in read_result(sweep.folder(index)).folds]
        scores = [fold.measures.get(self.metric, math.nan) for fold in folds]
        if not all(map(math.isfinite, scores)):
            return f"A fold has no finite {self.metric}."
        self.folds |= {fold.fold for fold in folds}
        mean = statistics.geometric_mean if self.metric in _RATIOS else statistics.fmean
        return mean(scores)


def _main_score(plan: SweepPlan) -> str:
    task = locate("task", plan.requests[0].config["task"].get(TARGET))
    return f"val_{getattr(task, 'main_score', 'accuracy')}"


def _study(metric: str, settings: Mapping[str, Any]) -> _Study:
    if metric not in _DIRECTIONS:
        raise UserError(
            f"hydra.sweeper.metric={metric} is no validation score, and a search never chooses "
            f"by a test score. Choose from: {', '.join(_DIRECTIONS)}."
        )
    direction = _DIRECTIONS[metric]
    if settings.get("direction") not in (None, direction):
        raise UserError(
            f"The direction for {metric} is {direction}. Leave out hydra.sweeper.direction, or "
            "choose another hydra.sweeper.metric."
        )
    if not isinstance(config := settings.get("sampler"), Mapping):
        raise UserError(
            "Choose a sampler with hydra.sweeper.sampler._target_=optuna.samplers.NAME."
        )
    sampler = build("hydra.sweeper.sampler", config, optuna.samplers.BaseSampler)  # type: ignore[type-abstract]
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = optuna.storages.InMemoryStorage()
    name = optuna.create_study(storage=storage, direction=direction).study_name
    return _Study(name, storage, sampler)
