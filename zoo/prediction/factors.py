"""The cost model's choice among coarsening factors, and how to apply and check one."""

import math
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zoo.costmodel.fitted import counts_of
from zoo.errors import UserError, successes
from zoo.inference.caution import greatest_clear_gain
from zoo.inference.encoding import Encoding
from zoo.prediction.answers import Gain, LaunchAnswer
from zoo.prediction.candidates import Candidate, Outcome, Outcomes
from zoo.prediction.cost_model import CostModelPredictor
from zoo.representations.work.factors import coarsened

ORIGINAL = "1"
MEASURE = (
    "To measure the factors, draft a manifest with `zoo measure --scaffold FILE`, and run "
    "`zoo measure MANIFEST --factors 1,2,4,8 --dimension {dimension} --device DEVICE`."
)


def coarsen_command(file: str, kernel: str, flags: Iterable[str], factor: str, axis: int) -> str:
    """Returns the shell command that applies a factor."""
    path = "-" if file == "<stdin>" else f"./{file}" if file.startswith("-") else file
    how = "--factor", factor, "--dimension", str(axis), "--kernel", kernel
    return shlex.join(["zoo", "coarsen", path, *how, *flags])


@dataclass(frozen=True)
class FactorPredictor(CostModelPredictor):
    """The cost model, where the candidates are one launch's coarsenings on one device."""

    encoding: Encoding
    dimension: int

    def ratio_width(self, outcome: Outcome) -> float:
        """Returns the width of a gain, which held-out coarsenings give."""
        assert outcome.account and outcome.candidate.device
        work = counts_of([outcome.account.features])
        return float(self.fitted.gain_widths(work, outcome.candidate.device)[0])

    def _was_scored(self, original: Outcome) -> bool:
        """Tells whether the checkpoint's card scores this device and this dimension."""
        device, timed = original.candidate.device, self.fitted.devices[0].profile
        return self.dimension == 0 and bool(device and device.is_same_device(timed))

    def _factor(self, answer: LaunchAnswer, gain: Gain, was_scored: bool) -> str:
        """Returns the factor with the greatest clear gain, or 1.

        Where the card has a score, a gain is clear as it was in scoring. Elsewhere its whole
        interval must lie above 1, which is a chance of 90%.
        """
        if was_scored and (caution := self.encoding.caution):
            chances = [answer.probabilities.get(name, 0) for name in self.encoding.choices]
            wanted = int(self.encoding.choices[caution.choose(np.array([chances]))[0]])
            return max((factor for factor in gain.gains if int(factor) <= wanted), key=int)
        is_clear = [was_scored or low > 1 for low, _ in gain.intervals.values()]
        log_gains = np.log([list(gain.gains.values())])
        return list(gain.gains)[int(greatest_clear_gain(log_gains, np.array([is_clear]), 0)[0])]

    def estimate(self, candidates: Sequence[Candidate]) -> list[Outcome | UserError]:
        return self._as_counted(candidates)  # Coarsening moves the loops that `trips` would name.

    def choose(self, outcomes: Outcomes, refused: Mapping[str, str]) -> LaunchAnswer:
        answer, original = self._cheapest(outcomes), outcomes[ORIGINAL]
        kernel, best = original.candidate.kernel, answer.prediction
        assert answer.estimates
        reach = math.exp(self.ratio_width(original))
        gains = {f: answer.estimates[ORIGINAL] / cost for f, cost in answer.estimates.items()}
        source = kernel.source
        command = coarsen_command(source.path, str(kernel.name), source.flags, best, self.dimension)
        intervals = {factor: (gain / reach, gain * reach) for factor, gain in gains.items()}
        gain = Gain(
            dimension=self.dimension,
            factor=best,
            gains=gains,
            intervals=intervals | {ORIGINAL: (1.0, 1.0)},
            command=None if best == ORIGINAL else command,
            refused=refused,
        )
        factor = self._factor(answer, gain, self._was_scored(original))
        return replace(answer, prediction=factor, close_to=(), coarsening=gain)

    def _gain_along(self, original: Outcome, dimension: int) -> float:
        """Returns the greatest gain of any factor along another dimension."""
        candidate = original.candidate
        candidates = [
            Candidate(factor, *pair, candidate.device)
            for factor in self.encoding.choices
            for pair in successes(
                coarsened([(candidate.kernel, candidate.launch)], int(factor), dimension)
            )
        ]
        outcomes = successes(self._as_counted(candidates))
        return max((original.cost / outcome.cost for outcome in outcomes), default=0)

    def notes(self, outcomes: Outcomes) -> Iterator[str]:
        original = outcomes[ORIGINAL]
        if not self._was_scored(original):
            yield (
                "The model has timed coarsenings on one device and along dimension 0 only, so "
                "these gains are unvalidated."
            )
        if self.dimension:
            return
        best_gain = original.cost / min(outcome.cost for outcome in outcomes.values())
        for dimension in range(1, len(original.candidate.launch.global_size)):
            if round(gain := self._gain_along(original, dimension), 1) > round(best_gain, 1):
                yield (
                    f"{original.candidate.kernel.name} may gain more along dimension {dimension}, "
                    f"{gain:.1f}x by an unvalidated estimate. See --dimension {dimension}."
                )

    def explain(self, outcomes: Outcomes) -> Mapping[str, Any]:
        return super().explain({ORIGINAL: outcomes[ORIGINAL]})
