"""`work`: what a launch executes, as features. `zoo.analysis.work` does the counting."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from zoo.analysis.work.account import Account, accounts
from zoo.analysis.work.features import FEATURES, of_choice
from zoo.errors import UncountableError, UserError, on_successes, successes
from zoo.frontend import cache
from zoo.frontend.workers import run_each
from zoo.kernel import Kernel, Launch
from zoo.representations.base import Features, LaunchRepresentation
from zoo.representations.work.factors import coarsened
from zoo.system import settings
from zoo.system.progress import track

Pairs = Sequence[tuple[Kernel, Launch]]


def _by_kernel(pairs: Pairs) -> dict[Kernel, dict[int, Launch]]:
    """Returns each kernel's launches, by their positions among `pairs`."""
    launches: dict[Kernel, dict[int, Launch]] = {}
    for position, (kernel, launch) in enumerate(pairs):
        launches.setdefault(kernel, {})[position] = launch
    return launches


def _task(lines: bool, job: tuple[Kernel, list[Launch]]) -> list[Account | UserError]:
    return accounts(*job, lines)


def _count(
    kernels: Mapping[Kernel, Mapping[int, Launch]], lines: bool
) -> Iterator[tuple[Kernel, dict[int, Account | UserError]]]:
    """Yields each kernel with its launches' accounts, as soon as a worker has counted them."""
    jobs = [(kernel, list(launches.values())) for kernel, launches in kernels.items()]
    work = run_each(partial(_task, lines), jobs, [kernel.source.path for kernel in kernels])
    with track("Counting work", len(jobs)) as advance, closing(work):
        for job, counted in work:
            kernel, launches = jobs[job]
            if isinstance(counted, UserError):
                counted = [UncountableError(counted)] * len(launches)
            yield kernel, dict(zip(kernels[kernel], counted, strict=True))
            advance(1)


def account_all(pairs: Pairs, lines: bool = False) -> list[Account | UserError]:
    """Returns each pair's account, or why it has none. No kernel can take the others down."""
    results: dict[int, Account | UserError] = {}
    for _, counted in _count(_by_kernel(pairs), lines):
        results |= counted
    return [results[position] for position in range(len(pairs))]


def _features(pairs: Pairs) -> list[Features | UserError]:
    """Returns each pair's features. Those of a kernel are cached as soon as they are counted."""
    results: dict[int, Features | UserError] = {}
    missing, entries = {}, {}
    for kernel, launches in _by_kernel(pairs).items():
        asked = kernel.name, Work.version, FEATURES, list(launches.values())
        entries[kernel] = cache.entry(cache.fingerprint(kernel.source), *asked)
        if (stored := cache.load(entries[kernel])) is None:
            missing[kernel] = launches
        else:
            for position, row in zip(launches, stored, strict=True):
                results[position] = Features(dict(zip(FEATURES, row, strict=True)))
    for kernel, counted in _count(missing, lines=False) if missing else ():
        rows = [list(account.features.values()) for account in successes(counted.values())]
        if len(rows) == len(counted):
            cache.store(entries[kernel], rows)
        for position, account in counted.items():
            results[position] = (
                account if isinstance(account, UserError) else Features(account.features)
            )
    return [results[position] for position in range(len(pairs))]


@dataclass(frozen=True)
class Work(LaunchRepresentation):
    """The counts of a launch, which `zoo.analysis.work.features` lists.

    It counts the launch again under each of `factors`. Where one cannot be applied, all is 0.
    """

    version = 2
    factors: Sequence[int] = ()

    def __post_init__(self) -> None:
        factors = (settings.count("representation.factors", each, 2) for each in self.factors)
        object.__setattr__(self, "factors", tuple(factors))

    def evaluate(self, launches: Pairs) -> list[Features | UserError]:
        values = _features(launches)
        for factor in self.factors:
            coarser = on_successes(_features, coarsened(launches, factor))
            for position, (value, coarse) in enumerate(zip(values, coarser, strict=True)):
                counts = (
                    coarse.features
                    if isinstance(coarse, Features)
                    else dict.fromkeys(FEATURES, 0.0)
                )
                if isinstance(value, Features):
                    values[position] = Features({**value.features, **of_choice(counts, factor)})
        return values
