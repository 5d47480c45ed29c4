"""What all answers for a launch share: its work is counted, and the result is labelled."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import prod

from zoo.analysis.work.account import Account
from zoo.errors import UserError
from zoo.prediction import warnings
from zoo.prediction.prediction import LaunchAnswer, LaunchPrediction, SourceLine, flips, provenance
from zoo.prediction.queries import Query
from zoo.pretrained import Checkpoint
from zoo.representations.work import account_all


@dataclass(frozen=True)
class Counted:
    query: Query
    accounts: Sequence[Account]
    """Of each of its launches."""


@dataclass(frozen=True)
class Verdict:
    """What a model makes of one query."""

    answers: Sequence[LaunchAnswer]
    warnings: Iterable[str] = ()
    notes: Iterable[str] = ()
    devices: Mapping[str, str] = field(default_factory=dict)
    lines: tuple[SourceLine, ...] | None = None


class Answerer(ABC):
    """Answers with one checkpoint, in `unit`. Options that it cannot obey are refused at once."""

    choices: Sequence[str] = ()
    """Those that it gives estimates with intervals for."""

    def __init__(self, checkpoint: Checkpoint, unit: str, explain: bool) -> None:
        self.checkpoint, self.unit, self.explain = checkpoint, unit, explain

    @abstractmethod
    def judge(self, counted: Sequence[Counted]) -> Iterable[Verdict | UserError]:
        """A verdict for each, in order."""

    def _count(self, queries: Sequence[Query]) -> Iterable[Counted | UserError]:
        pairs = [(each.kernel, launch) for each in queries for launch in each.launches]
        found = iter(account_all(pairs, self.explain))
        for query in queries:
            own = list(islice(found, len(query.launches)))
            counted = Counted(query, [each for each in own if isinstance(each, Account)])
            yield next((each for each in own if isinstance(each, UserError)), counted)

    def _labelled(self, counted: Counted, verdict: Verdict) -> LaunchPrediction:
        query, account, card = counted.query, counted.accounts[0], self.checkpoint.card
        caveats = *account.assumptions, *query.warnings, *verdict.warnings
        return LaunchPrediction(
            **vars(verdict.answers[0]),
            file=query.kernel.source.path,
            kernel=str(query.kernel.name),
            wgsize=prod(local) if (local := account.launch.local_size) else None,
            unit=self.unit,
            by_transfer=tuple(verdict.answers),
            flips=tuple(flips(verdict.answers)),
            warnings=tuple(dict.fromkeys([*caveats, *warnings.about_version(self.checkpoint)])),
            **provenance(card),
            launch=account.launch,
            devices=verdict.devices,
            notes=tuple(verdict.notes),
            lines=verdict.lines,
        )

    def answer(self, queries: Sequence[Query]) -> list[LaunchPrediction | UserError]:
        """Each query's prediction, or the reason why it has none."""
        counted = list(self._count(queries)) if queries else []
        sound = [each for each in counted if isinstance(each, Counted)]
        judged = (
            verdict if isinstance(verdict, UserError) else self._labelled(each, verdict)
            for each, verdict in zip(sound, self.judge(sound), strict=True)
        )
        return [each if isinstance(each, UserError) else next(judged) for each in counted]
