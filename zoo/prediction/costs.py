"""From `roofline`'s estimates to an answer: each choice's cost, the cheapest, and its lines."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from zoo.analysis.work.account import Account
from zoo.costmodel.fitted import Estimate, Fitted
from zoo.devices.profile import Profile
from zoo.frontend.includes import find_headers, home
from zoo.kernel import Source
from zoo.prediction.prediction import LaunchAnswer, SourceLine


@dataclass(frozen=True)
class Outcome:
    """Of one launch under one choice."""

    cost: float
    interval: tuple[float, float]
    width: float
    breakdown: Mapping[str, float]

    def overlaps(self, other: "Outcome") -> bool:
        """Whether most of both intervals is common to them, on a logarithmic scale."""
        (low, high), (start, end) = self.interval, other.interval
        common = math.log(min(high, end) / max(low, start))
        return common > math.log(high / low * end / start) / 4


def outcomes_of(found: Estimate, per_second: float) -> list[Outcome]:
    """For each launch, in a unit of which a second has `per_second`."""
    ends = (found.intervals * per_second).tolist()
    return [
        Outcome(
            float(found.seconds[at] * per_second),
            (low, high),
            float(found.widths[at]),
            {limit: float(shares[at]) for limit, shares in found.shares.items()},
        )
        for at, (low, high) in enumerate(ends)
    ]


def cheapest(
    fitted: Fitted, transfer: int, choices: Sequence[str], able: Mapping[str, Outcome]
) -> LaunchAnswer:
    """Among the `able` ones of `choices`."""
    costs, widths = np.array([[each.cost, each.width] for each in able.values()]).T
    chances = dict(zip(able, fitted.probabilities(costs[None], widths[None])[0], strict=True))
    best = min(able, key=lambda choice: able[choice].cost)
    return LaunchAnswer(
        transfer,
        best,
        {choice: float(chances.get(choice, 0)) for choice in choices},
        {choice: each.cost for choice, each in able.items()},
        intervals={choice: each.interval for choice, each in able.items()},
        limits={c: max(each.breakdown, key=each.breakdown.__getitem__) for c, each in able.items()},
        breakdown={choice: each.breakdown for choice, each in able.items()},
        close_to=tuple(c for c, each in able.items() if c != best and each.overlaps(able[best])),
    )


def lines_of(
    fitted: Fitted, source: Source, account: Account, devices: Mapping[str, Profile]
) -> Iterator[SourceLine]:
    """Those that take any time on any of the devices, in the order of the source."""

    @cache
    def text(file: str) -> list[str]:
        if file == source.path:
            return source.text.split("\n") if source.language == "cl" else []
        places = {Path(file).resolve(), (home(source) / file).resolve()}
        found = (d for path, d in find_headers(source).contents.items() if path.resolve() in places)
        return [line.decode(errors="replace") for line in next(found, b"").splitlines()]

    places = sorted(account.lines, key=lambda place: (place.file != source.path, place))
    counts = [account.lines[place] for place in places]
    shares = {
        choice: fitted.line_shares(account.features, counts, device).tolist()
        for choice, device in devices.items()
    }
    for at, (file, line) in enumerate(places):
        if any((own := {choice: each[at] for choice, each in shares.items()}).values()):
            yield SourceLine(
                file or source.path, line, own, "".join(text(file)[line - 1 : line]).strip()
            )
