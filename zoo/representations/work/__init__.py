"""`work`: what a launch executes, as features. `zoo.analysis.work` does the counting."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from zoo.analysis.work.account import Account, accounts
from zoo.analysis.work.features import FEATURES, of_choice
from zoo.errors import UncountableError, UserError, failures, map_successes, on_successes, successes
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


def _count_in_worker(lines: bool, job: tuple[Kernel, list[Launch]]) -> list[Account | UserError]:
    return accounts(*job, lines)


def count_by_kernel(pairs: Pairs, lines: bool = False) -> Iterator[dict[int, Account | UserError]]:
    """Yields each kernel's accounts by their positions in `pairs`, as soon as they are counted."""
    kernels = _by_kernel(pairs)
    jobs = [(kernel, list(launches.values())) for kernel, launches in kernels.items()]
    if not jobs:
        return
    paths = [kernel.source.path for kernel in kernels]
    work = run_each(partial(_count_in_worker, lines), jobs, paths)
    with track("Counting work", len(jobs)) as advance, closing(work):
        for job, counted in work:
            kernel, launches = jobs[job]
            if isinstance(counted, UserError):
                counted = [UncountableError(counted)] * len(launches)
            yield dict(zip(kernels[kernel], counted, strict=True))
            advance(1)


def account_all(pairs: Pairs, lines: bool = False) -> list[Account | UserError]:
    """Returns each pair's account, or why it has none. No kernel can take the others down."""
    results: dict[int, Account | UserError] = {}
    for counted in count_by_kernel(pairs, lines):
        results |= counted
    return [results[position] for position in range(len(pairs))]


def _features(pairs: Pairs) -> list[Features | UserError]:
    """Returns each pair's features. Those of a kernel are cached as soon as they are counted."""
    results: dict[int, Features | UserError] = {}
    missing: list[int] = []
    entries = {}
    for kernel, launches in _by_kernel(pairs).items():
        asked = kernel.name, Work.version, FEATURES, list(launches.values())
        entries[kernel] = cache.entry(cache.fingerprint(kernel.source), *asked)
        if (stored := cache.load(entries[kernel])) is None:
            missing += launches
        else:
            for position, row in zip(launches, stored, strict=True):
                results[position] = Features(dict(zip(FEATURES, row, strict=True)))
    for counted in count_by_kernel([pairs[position] for position in missing]):
        positions = [missing[rank] for rank in counted]
        values = map_successes(lambda account: Features(account.features), counted.values())
        results.update(zip(positions, values, strict=True))
        if not failures(values):
            kernel, _ = pairs[positions[0]]
            cache.store(
                entries[kernel], [[*value.features.values()] for value in successes(values)]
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
        factors = (settings.count("representation.factors", factor, 2) for factor in self.factors)
        object.__setattr__(self, "factors", tuple(factors))

    def evaluate(self, launches: Pairs) -> list[Features | UserError]:
        values, nothing = _features(launches), dict.fromkeys(FEATURES, 0.0)
        for factor in self.factors:
            coarser = on_successes(_features, coarsened(launches, factor))
            for position, (value, coarse) in enumerate(zip(values, coarser, strict=True)):
                if isinstance(value, Features):
                    counts = coarse.features if isinstance(coarse, Features) else nothing
                    values[position] = Features({**value.features, **of_choice(counts, factor)})
        return values
