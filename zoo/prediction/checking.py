"""`zoo predict --measured`: checks estimates against the times that `zoo measure` took."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Self

from zoo.devices.profile import slug
from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.measure.comparison import recorded_times
from zoo.prediction.answers import LaunchPrediction
from zoo.system.words import listed

Times = Mapping[str, float]


def measured_times(
    cases: Sequence[Case], path: Path, choices: Collection[str], manifest: Path
) -> list[Times]:
    """Returns each case's milliseconds under those of `choices` that the file has."""
    recorded = recorded_times(cases, path, manifest)
    if not any(recorded):
        raise UserError(f"{path} has none of these launches. Run zoo measure on this manifest.")
    columns = dict.fromkeys(slug(name) for times in recorded for name in times or ())
    if not columns.keys() & map(slug, choices):
        raise UserError(
            f"{path} has the times of {listed(list(columns))}, and the estimates are for "
            f"{listed(list(choices))}. Give --devices the profiles of the measured devices, under "
            "their names: zoo devices calibrate writes them."
        )
    by_slug = ({slug(name): ms for name, ms in (times or {}).items()} for times in recorded)
    return [{c: row[slug(c)] for c in choices if row.get(slug(c), 0) > 0} for row in by_slug]


@dataclass(frozen=True)
class Check:
    """How some predictions compare with measured times."""

    times: int
    """The number of measured times that have an estimate."""
    error: float
    """The median factor between the two."""
    inside: int
    """The number of times that lie in their intervals."""
    launches: int
    """The number of launches with two or more such times."""
    right: int
    """The number of those launches whose predicted choice was the fastest."""
    slowdown: float
    """The chosen time over the best one, as a geometric mean over those launches."""

    @classmethod
    def of(cls, pairs: Sequence[tuple[LaunchPrediction, Times]]) -> Self:
        """Compares each prediction with the times that were measured for its launch."""
        errors, inside, slowdowns = [], 0, []
        for prediction, measured in pairs:
            estimates, intervals = prediction.estimates or {}, prediction.intervals or {}
            both = {choice: ms for choice, ms in measured.items() if choice in estimates}
            errors += [abs(math.log(estimates[choice] / ms)) for choice, ms in both.items()]
            inside += sum(intervals[c][0] <= ms <= intervals[c][1] for c, ms in both.items())
            if len(both) > 1:
                lowest = min(both, key=estimates.__getitem__)
                chosen = both.get(prediction.prediction, both[lowest])
                slowdowns.append(math.log(chosen / min(both.values())))
        error, slowdown = math.exp(median(errors or [0])), math.exp(fmean(slowdowns or [0]))
        return cls(len(errors), error, inside, len(slowdowns), slowdowns.count(0), slowdown)

    def sentences(self) -> Iterator[str]:
        """Yields the check in words."""
        if self.times:
            yield (
                f"Against {self.times:,} measured times: the median error is a factor of "
                f"{self.error:.2f}, and {self.inside / self.times:.0%} lie inside their intervals."
            )
        if self.launches:
            yield (
                f"The choice is right for {self.right:,} of {self.launches:,} launches, and takes "
                f"{self.slowdown:.2f} times as long as the best one (geometric mean)."
            )
