"""`work`: the operations, bytes and longest chains of a launch, from static analysis.

`symbolic` turns a kernel into terms, `counting` sums them over a launch, and `arithmetic` and
`memory` make the features of those sums.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from zoo.analysis.work.account import Account, accounts
from zoo.analysis.work.features import FEATURES, of_choice
from zoo.errors import UncountableError, UserError
from zoo.frontend import cache
from zoo.frontend.workers import run_each
from zoo.kernel import Kernel, Launch
from zoo.representations.base import Features, LaunchRepresentation
from zoo.representations.work.factors import coarsened
from zoo.system import settings
from zoo.system.progress import track

Pairs = Sequence[tuple[Kernel, Launch]]


def _by_kernel(pairs: Pairs) -> dict[Kernel, list[int]]:
    positions: dict[Kernel, list[int]] = {}
    for at, (kernel, _) in enumerate(pairs):
        positions.setdefault(kernel, []).append(at)
    return positions


def _task(lines: bool, job: tuple[Kernel, list[Launch]]) -> list[Account | UserError]:
    return accounts(*job, lines)


def account_all(pairs: Pairs, lines: bool = False) -> list[Account | UserError]:
    """Each pair's account, or the reason why it has none. No kernel can take the others down."""
    groups = list(_by_kernel(pairs).items())
    jobs = [(kernel, [pairs[at][1] for at in own]) for kernel, own in groups]
    results: dict[int, Account | UserError] = {}
    work = run_each(partial(_task, lines), jobs, [kernel.source.path for kernel, _ in groups])
    with track("Counting work", len(jobs)) as advance, closing(work):
        for position, found in work:
            for place, at in enumerate(groups[position][1]):
                results[at] = (
                    UncountableError(found) if isinstance(found, UserError) else found[place]
                )
            advance(1)
    return [results[at] for at in range(len(pairs))]


@dataclass(frozen=True)
class Work(LaunchRepresentation):
    """`features.py` lists what it counts.

    It counts the launch again under each of `factors`. Where one cannot be applied, all is 0.
    """

    version = 2
    factors: Sequence[int] = ()

    def __post_init__(self) -> None:
        factors = (settings.count("representation.factors", each, 2) for each in self.factors)
        object.__setattr__(self, "factors", tuple(factors))

    def evaluate(self, launches: Pairs) -> list[Features | UserError]:
        values = self._counted(launches)
        for factor in self.factors:
            pairs = coarsened(launches, factor)
            found = iter(self._counted([p for p in pairs if not isinstance(p, UserError)]))
            for at, (value, pair) in enumerate(zip(values, pairs, strict=True)):
                own = pair if isinstance(pair, UserError) else next(found)
                counts = own.features if isinstance(own, Features) else dict.fromkeys(FEATURES, 0.0)
                if isinstance(value, Features):
                    values[at] = Features({**value.features, **of_choice(counts, factor)})
        return values

    def _counted(self, launches: Pairs) -> list[Features | UserError]:
        results: dict[int, Features | UserError] = {}
        missing = []
        for kernel, own in _by_kernel(launches).items():
            asked = [launches[at][1] for at in own]
            entry = cache.entry(
                cache.fingerprint(kernel.source), kernel.name, self.version, FEATURES, asked
            )
            if (stored := cache.load(entry)) is None:
                missing.append((entry, own))
            else:
                results |= {
                    at: Features(dict(zip(FEATURES, row, strict=True)))
                    for at, row in zip(own, stored, strict=True)
                }
        found = iter(
            account_all([launches[at] for _, own in missing for at in own]) if missing else ()
        )
        for entry, own in missing:
            made = [next(found) for _ in own]
            rows = [list(each.features.values()) for each in made if isinstance(each, Account)]
            if len(rows) == len(own):
                cache.store(entry, rows)
            for at, each in zip(own, made, strict=True):
                results[at] = each if isinstance(each, UserError) else Features(each.features)
        return [results[at] for at in range(len(launches))]
