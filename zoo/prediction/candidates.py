"""Every question is a list of candidates, which a predictor estimates and then chooses from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from zoo.analysis.work.account import Account
from zoo.devices.profile import Profile
from zoo.errors import UserError
from zoo.kernel import Kernel, Launch
from zoo.prediction.answers import LaunchAnswer


@dataclass(frozen=True)
class Candidate:
    """One way to run a kernel. `name` is the choice that it stands for, such as `GPU` or `4`."""

    name: str
    kernel: Kernel
    launch: Launch
    """For a model that reads only the code, this has no global size."""
    device: Profile | None
    """The device's profile, or None for a model that knows its choices only by name."""


@dataclass(frozen=True)
class Outcome:
    """What a predictor expects of one candidate. Each predictor fills the fields that it knows."""

    candidate: Candidate
    account: Account | None
    """The launch's counted work, unless the model reads only the code."""
    cost: float = math.nan
    """The time or the energy, unless `answer` holds all that the model says."""
    warnings: Sequence[str] = ()
    interval: tuple[float, float] | None = None
    """The 80% interval of `cost`."""
    width: float = 0
    """The logarithm of the factor by which the interval reaches above `cost`."""
    breakdown: Mapping[str, float] = field(default_factory=dict)
    """The share of `cost` that each limit accounts for."""
    scenarios: Sequence["Outcome"] = ()
    """The same candidate under other trip counts of its guessed loops; see `guessed_trips`."""
    answer: LaunchAnswer | None = None
    """The answer of a model that weighs all its choices in one pass."""


Outcomes = Mapping[str, Outcome]
"""The outcomes of those candidates for one launch that can run, by their names."""


def devices_of(outcomes: Outcomes) -> dict[str, Profile]:
    """Returns the profile of each choice that has one."""
    devices = {name: outcome.candidate.device for name, outcome in outcomes.items()}
    return {name: device for name, device in devices.items() if device}


class CandidatePredictor(Protocol):
    """What the driver asks of a model. The cost model and any torch model both offer it."""

    def estimate(self, candidates: Sequence[Candidate]) -> Sequence[Outcome | UserError]:
        """Returns each candidate's outcome, or the reason why it cannot run or be estimated."""

    def choose(self, outcomes: Outcomes, refused: Mapping[str, str]) -> LaunchAnswer:
        """Returns the answer for one launch. `refused` says why other choices have no outcome."""

    def ratio_width(self, outcome: Outcome) -> float:
        """Returns `Outcome.width` for the ratio of this cost to that of another version."""

    def notes(self, outcomes: Outcomes) -> Iterable[str]:
        """Returns sentences that say what the outcomes rest on."""

    def explain(self, outcomes: Outcomes) -> Mapping[str, Any]:
        """Returns the fields that `--explain` adds to a prediction, if it was asked for."""
