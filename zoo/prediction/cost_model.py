"""The predictor that estimates any device from its profile. It imports no torch."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from zoo.analysis.work.account import Account
from zoo.costmodel.fitted import Fitted, counts_of
from zoo.errors import UserError, on_successes, paired_successes
from zoo.prediction import explanation, guessed_trips, hardware
from zoo.prediction.answers import ENERGY, LaunchAnswer
from zoo.prediction.candidates import Candidate, Outcome, Outcomes
from zoo.prediction.counts import accounts_of
from zoo.prediction.timed import TimedLaunch, corrected
from zoo.system.words import listed


def _overlap(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Tells whether most of two intervals is common to them, on a logarithmic scale."""
    (low, high), (start, end) = first, second
    return math.log(min(high, end) / max(low, start)) > math.log(high / low * end / start) / 4


def close_calls(intervals: Mapping[str, tuple[float, float]], best: str) -> tuple[str, ...]:
    """Returns the other choices whose intervals mostly overlap that of `best`."""
    others = (name for name in intervals if name != best)
    return tuple(name for name in others if _overlap(intervals[name], intervals[best]))


@dataclass(frozen=True)
class CostModelPredictor:
    """Estimates times or energies, and chooses the cheapest candidate."""

    fitted: Fitted
    unit: str
    explains: bool
    timings: Sequence[TimedLaunch] = field(default=(), kw_only=True)

    def _price(self, counted: Sequence[tuple[Candidate, Account]]) -> Iterator[Outcome | UserError]:
        """Yields the outcomes of candidates that all have one device, from their accounts."""
        device = counted[0][0].device
        assert device
        # Candidates with one account share a row, so that rounding cannot break their tie.
        distinct = {id(account): account.features for _, account in counted}
        rows = {key: row for row, key in enumerate(distinct)}
        work = counts_of(list(distinct.values()))
        estimate = corrected(self.fitted, work, device, self.timings)
        per_second = (device.watts or 0) if self.unit == ENERGY else 1e3
        intervals = (estimate.intervals * per_second).tolist()
        for candidate, account in counted:
            row = rows[id(account)]
            if obstacle := hardware.obstacle(candidate, account, self.unit == ENERGY):
                yield UserError(obstacle)
                continue
            yield Outcome(
                candidate,
                account,
                float(estimate.seconds[row] * per_second),
                interval=tuple(intervals[row]),
                width=float(estimate.widths[row]),
                breakdown={limit: float(shares[row]) for limit, shares in estimate.shares.items()},
            )

    def _as_counted(self, candidates: Sequence[Candidate]) -> list[Outcome | UserError]:
        """Returns each candidate's outcome, with guessed trip counts taken as they are."""
        accounts = accounts_of(candidates, lines=self.explains)
        by_device = groupby(paired_successes(candidates, accounts), lambda pair: id(pair[0].device))
        outcomes = [outcome for _, counted in by_device for outcome in self._price(list(counted))]
        return on_successes(lambda _: outcomes, accounts)

    def estimate(self, candidates: Sequence[Candidate]) -> list[Outcome | UserError]:
        outcomes = self._as_counted(candidates)
        if self.timings:  # A measurement settles what the guessed trips cost.
            return outcomes
        return on_successes(
            lambda sound: guessed_trips.with_scenarios(sound, self._as_counted), outcomes
        )

    def choose(self, outcomes: Outcomes, refused: Mapping[str, str]) -> LaunchAnswer:
        return guessed_trips.choose_for_any_trips(outcomes, self._cheapest)

    def ratio_width(self, outcome: Outcome) -> float:
        assert outcome.account and outcome.candidate.device
        work = counts_of([outcome.account.features])
        return float(self.fitted.estimate(work, outcome.candidate.device).ratio_widths[0])

    def _cheapest(self, outcomes: Outcomes) -> LaunchAnswer:
        """Returns the answer that names the candidate with the lowest cost."""
        costs = {name: outcome.cost for name, outcome in outcomes.items()}
        intervals = {name: o.interval for name, o in outcomes.items() if o.interval}
        breakdown = {name: outcome.breakdown for name, outcome in outcomes.items()}
        widths = np.array([[outcome.width for outcome in outcomes.values()]])
        chances = self.fitted.probabilities(np.array([list(costs.values())]), widths)[0]
        best = min(costs, key=costs.__getitem__)
        return LaunchAnswer(
            outcomes[best].candidate.launch.transfer,
            best,
            dict(zip(outcomes, chances.tolist(), strict=True)),
            costs,
            intervals=intervals,
            limits={name: max(parts, key=parts.__getitem__) for name, parts in breakdown.items()},
            breakdown=breakdown,
            close_to=close_calls(intervals, best),
        )

    def notes(self, outcomes: Outcomes) -> Iterator[str]:
        if self.timings:
            timed = listed([timing.device.name for timing in self.timings])
            yield from (timing.note for timing in self.timings if timing.note)
            yield f"The estimates are corrected by the time that was measured on {timed}."
        yield from hardware.notes(self.fitted, outcomes)

    def explain(self, outcomes: Outcomes) -> Mapping[str, Any]:
        return explanation.explain(self.fitted, outcomes, self.unit) if self.explains else {}
