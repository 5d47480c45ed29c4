"""Estimates the configurations of one problem, and ranks them on the first device."""

import math
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields, replace
from functools import partial
from typing import Any, Self

from zoo.analysis.symbolic.arguments import scalars
from zoo.errors import (
    UserError,
    attempt,
    failures,
    map_successes,
    on_successes,
    or_raise,
    successes,
)
from zoo.formats.signatures import check_signatures
from zoo.formats.space import FACTOR, GROUP, MOST_LISTED, Configuration, Problem, macros, names_in
from zoo.frontend import kernels_of
from zoo.frontend.ir import load_ir
from zoo.frontend.kernels import name_of
from zoo.frontend.workers import run_all
from zoo.kernel import Kernel, Launch
from zoo.prediction.answers import TunedPrediction
from zoo.prediction.candidates import Outcome
from zoo.prediction.driver import Driver, Results
from zoo.prediction.queries import Query
from zoo.prediction.tuning.problems import unread_macros
from zoo.prediction.tuning.search import search
from zoo.representations.work.factors import coarsened
from zoo.system.words import abridged

_MOST_TRIED = 16
"""The configurations that are compiled, one by one, to learn the kernel's name and parameters."""


@dataclass(frozen=True)
class Trial:
    """One configuration with its prediction."""

    configuration: Configuration
    prediction: TunedPrediction
    kernel: Kernel | None
    """The kernel with its macros and its coarsening, if the configuration has a launch."""
    outcome: Outcome | UserError
    """The estimate on the first device, or the reason why there is none."""

    @property
    def cost(self) -> float:
        """The estimated milliseconds on the first device, which are infinite if it is refused."""
        return self.outcome.cost if isinstance(self.outcome, Outcome) else math.inf

    def saying(self, **changes: Any) -> Self:
        """Returns this trial with some fields of its prediction changed."""
        return replace(self, prediction=replace(self.prediction, **changes))


@dataclass(frozen=True)
class Ranking:
    """The configurations of one problem, the fastest first and the refused last."""

    problem: Problem
    device: str
    trials: Sequence[Trial]
    unused: Sequence[str]
    """The parameters that neither the source nor the launch uses."""
    notes: Sequence[str]

    @property
    def best(self) -> TunedPrediction:
        """The prediction of the configuration that comes first."""
        return self.trials[0].prediction

    def best_by_value(self) -> dict[str, dict[Any, float]]:
        """Returns the least cost under each value of each parameter that makes any difference."""
        table: dict[str, dict[Any, float]] = {}
        for name, values in self.problem.space.parameters.items():
            best: dict[Any, float] = {}
            for trial in (trial for trial in self.trials if trial.cost < math.inf):
                value = trial.configuration[name]
                best[value] = min(trial.cost, best.get(value, math.inf))
            if len(best) > 1 and name not in self.unused:
                table[name] = {value: best[value] for value in values if value in best}
        return dict(sorted(table.items(), key=lambda item: -max(item[1].values())))


def _scalar_positions(kernel: Kernel) -> dict[str, str]:
    """Returns the name of each scalar argument by its position, by which a T1 file knows it."""
    program = load_ir(kernel)
    names = enumerate(parameter.name for parameter in program.entry.parameters)
    return {str(position): name for position, name in names if name in scalars(program)}


class _TrialMaker:
    """Turns configurations into trials, and keeps them all."""

    def __init__(
        self, driver: Driver, problem: Problem, listed: Sequence[Configuration], dimension: int
    ) -> None:
        self._driver, self._problem, self._dimension = driver, problem, dimension
        self.trials: list[Trial] = []
        self.device, self.unread = next(iter(driver.devices)), unread_macros(problem)
        self._name, self._positions = problem.kernel.name, dict[str, str]()
        for configuration in listed[:: math.ceil(len(listed) / _MOST_TRIED)]:
            if successes([attempt(kernels_of, self._kernel(configuration).source)]):
                self._read_signature(configuration)
                break

    def _read_signature(self, configuration: Configuration) -> None:
        """Learns the kernel's name and arguments from a configuration that compiles."""
        kernel = self._kernel(configuration)
        resolved = name_of(kernel)  # An unknown name stops the whole run.
        self._name = self._name or resolved
        for positions in successes(run_all(_scalar_positions, [kernel], [resolved])):
            self._positions = positions
        if case_of := self._problem.case:
            case = attempt(partial(case_of, configuration), replace(kernel, name=resolved))
            check_signatures(successes([case]), "The manifest")

    def _kernel(self, configuration: Configuration) -> Kernel:
        """Returns a configuration's kernel. Unread macros are left out, to share one analysis."""
        source = self._problem.kernel.source
        read = (
            f"-D{n}={value}" for n, value in macros(configuration).items() if n not in self.unread
        )
        return Kernel(replace(source, flags=(*source.flags, *read)), self._name)

    def _pair(self, configuration: Configuration) -> tuple[Kernel, Launch]:
        """Returns a configuration's kernel and launch, before any coarsening."""
        launch = self._problem.launch(configuration)
        # A T1 file gives its arguments by position, and only the scalars among them count.
        args = {self._positions.get(name, name): value for name, value in launch.args.items()}
        args = {name: value for name, value in args.items() if not name.isdecimal()}
        return self._kernel(configuration), replace(launch, args=args)

    def _queries(self, configurations: Sequence[Configuration]) -> list[Query | UserError]:
        """Returns each configuration's query, whose kernel is coarsened by its factor."""
        pairs = map_successes(self._pair, configurations)
        for factor in {int(configuration.get(FACTOR, 1)) for configuration in configurations} - {1}:
            positions = [n for n, c in enumerate(configurations) if c[FACTOR] == factor]
            coarsen = partial(coarsened, factor=factor, dimension=self._dimension)
            coarser = on_successes(coarsen, [pairs[position] for position in positions])
            for position, pair in zip(positions, coarser, strict=True):
                pairs[position] = pair
        return map_successes(lambda pair: Query(pair[0], (pair[1],)), pairs)

    def _refused(self, query: Query | None) -> dict[str, Any]:
        """Returns the fields of a prediction for a configuration that no device can run."""
        source, card = self._problem.kernel.source, self._driver.checkpoint.card
        return {
            **{field.name: None for field in fields(TunedPrediction) if field.default is MISSING},
            **dict.fromkeys(("by_transfer", "flips", "warnings", "notes"), ()),
            "file": source.path,
            "kernel": self._name,
            "language": source.language,
            "launch": query and query.launches[0],
            "estimates": {},
            "probabilities": dict.fromkeys(self._driver.devices, 0.0),
            "unit": self._driver.unit,
            "checkpoint": card.name,
            "task": card.task,
            "platform": card.platform,
        }

    def _trial(
        self,
        configuration: Configuration,
        query: Query | UserError,
        results: Sequence[Results] | UserError,
    ) -> Trial:
        outcome: Outcome | UserError | None = None
        asked = query if isinstance(query, Query) else None
        try:
            by_launch = or_raise(results)
            outcome = by_launch[0][self.device]
            known = vars(self._driver.prediction(or_raise(query), by_launch))
        except UserError as error:
            # The first device's own reason says more than that of all devices together.
            outcome, known = failures([outcome, error])[0], self._refused(asked)
        tuned: dict[str, Any] = known | {
            "parameters": {name: v for name, v in configuration.items() if name != GROUP},
            "flags": tuple(f"-D{name}={value}" for name, value in macros(configuration).items()),
            "size": self._problem.size,
            "refused": None if isinstance(outcome, Outcome) else str(outcome),
        }
        kernel = asked.kernel if asked else None
        return Trial(configuration, TunedPrediction(**tuned), kernel, outcome)

    def costs_of(self, configurations: Sequence[Configuration]) -> list[float]:
        """Adds a trial of each configuration to `trials`, and returns their costs."""
        queries = self._queries(configurations)
        outcomes = on_successes(self._driver.outcomes, queries)
        trials = list(map(self._trial, configurations, queries, outcomes))
        self.trials += trials
        return [trial.cost for trial in trials]


def _marked(driver: Driver, trials: Sequence[Trial]) -> list[Trial]:
    """Marks the trials whose ratio to the first has an 80% interval that includes 1."""
    best = or_raise(trials[0].outcome)
    limit = best.cost * math.exp(driver.predictor.ratio_width(best))
    return [trial.saying(close_to_best=trial.cost <= limit) for trial in trials]


def rank(driver: Driver, problem: Problem, budget: int, dimension: int) -> Ranking:
    """Ranks the configurations, or `budget` of them. Factors coarsen along `dimension`."""
    space, listed = problem.space, problem.space.configurations()
    maker = _TrialMaker(driver, problem, listed, dimension)
    search(space, listed, budget, maker.costs_of)
    trials = sorted(maker.trials, key=lambda trial: trial.cost)
    if trials[0].cost == math.inf:
        reasons = list(dict.fromkeys(str(trial.outcome) for trial in trials))
        raise UserError("No configuration can run:\n  " + abridged(reasons, 3, "\n  "))
    notes = list(problem.notes)
    if len(trials) < len(listed) or space.combinations > MOST_LISTED:
        size = f"{len(listed):,} configurations"
        if space.combinations > MOST_LISTED:
            size = f"{space.combinations:,} combinations"
        notes.append(
            f"The space has {size}, so {len(trials):,} were searched, and a better one may have "
            "been missed. --budget sets that number."
        )
    in_launch = names_in(problem.expressions)
    groups = " ".join(map(str, space.parameters[GROUP]))
    unused = [name for name in maker.unread if name not in in_launch and name not in groups]
    return Ranking(problem, maker.device, _marked(driver, trials), unused, notes)
