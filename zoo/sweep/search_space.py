"""Hydra's `interval`, `range`, `choice` and `tag(log, ...)` as Optuna's distributions."""

import math
import re
from collections.abc import Mapping
from typing import Any

from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from zoo.errors import UserError
from zoo.sweep.overrides import Overrides, alternatives, example

_REPEATS = ("seed", "fold", "platform", "split.seed", "datamodule.seed")
"""A trial averages over these. To choose among them would be to choose luck."""
_QUESTION = re.compile(r"task|datamodule(\.(path|sample|cost))?|split(\..*)?|validation|experiment")
"""The keys that decide which rows and costs a trial is scored on."""
_MOST_PROBES = 16
"""At most this many values of one key are checked before the first trial."""


def is_searched(key: str, override: Override) -> bool:
    return override.is_sweep_override() and key not in _REPEATS


def _distribution(override: Override) -> BaseDistribution:
    """Returns what Optuna draws from: numbers, or for a choice its whole overrides."""
    sweep: Any = override.value()
    word = override.input_line
    tags: set[str] = getattr(sweep, "tags", set())
    if tags - {"log"}:
        raise UserError(f"{word} has an unknown tag. The only one is log.")
    if isinstance(sweep, IntervalSweep):
        low, high, step = sweep.start, sweep.end, 1
    elif isinstance(sweep, RangeSweep) and isinstance(steps := sweep.range(), range) and steps:
        (low, high), step = sorted((steps[0], steps[-1])), abs(steps.step)
    elif tags:
        raise UserError(f"{word}: the tag log needs an interval, or a range of whole numbers.")
    else:
        return CategoricalDistribution(list(dict.fromkeys(alternatives(override))))
    assert low is not None and high is not None
    if not -math.inf < low <= high < math.inf:
        raise UserError(f"{word} needs two finite ends, the lower one first.")
    if tags and (low <= 0 or step > 1):
        raise UserError(f"{word}: a log scale must start above 0, and takes no step.")
    if isinstance(low, int):
        return IntDistribution(low, int(high), bool(tags), step)
    return FloatDistribution(low, high, bool(tags))


class SearchSpace:
    """The keys that a search varies. A point of it is one override for each of them."""

    def __init__(self, overrides: Mapping[str, Override]) -> None:
        self._searched = {k: v for k, v in overrides.items() if is_searched(k, v)}
        self.fixed = [str(v.input_line) for k, v in overrides.items() if k not in self._searched]
        for key in filter(_QUESTION.fullmatch, self._searched):
            raise UserError(
                f"A search cannot choose {key}, because scores on different rows do not compare. "
                "Give it one value."
            )
        if not self._searched:
            raise UserError(
                "There is nothing to search. Give a key a range of values, as in "
                "'task.learning_rate=tag(log,interval(1e-4,1e-1))' or 'model=choice(mlp,forest)'."
            )
        self.distributions = {key: _distribution(sweep) for key, sweep in self._searched.items()}

    def point(self, drawn: Mapping[str, Any]) -> Overrides:
        """Returns the point for the values that Optuna drew."""
        return {key: self._word(key, drawn[key]) for key in self._searched}

    def probes(self) -> list[Overrides]:
        """Returns a few points that have the listed choices between them, to check first."""
        base = {key: example(sweep) for key, sweep in self._searched.items()}
        points = [base]
        for key, distribution in self.distributions.items():
            others = getattr(distribution, "choices", None) or [vars(distribution)["high"]]
            points += [base | {key: self._word(key, value)} for value in others[:_MOST_PROBES]]
        return list({tuple(point.values()): point for point in points}.values())

    def _word(self, key: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        if isinstance(scale := self.distributions[key], FloatDistribution):
            # The trial runs with the digits that are printed.
            value = min(max(float(f"{value:.6g}"), scale.low), scale.high)
        return f"{self._searched[key].get_key_element()}={value}"
