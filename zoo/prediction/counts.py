"""The counted work of candidates, which a long run keeps in the cache so that it can resume."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache as memoised
from pathlib import Path

from zoo import __version__
from zoo.analysis.work.account import Account
from zoo.analysis.work.features import FEATURES
from zoo.errors import UserError
from zoo.frontend import cache
from zoo.frontend.workers import parallelism
from zoo.kernel import Kernel, Launch
from zoo.prediction.candidates import Candidate
from zoo.representations.work import Pairs, Work, account_all
from zoo.system.progress import track
from zoo.system.schema import decode

_KERNELS_PER_CORE = 32
"""The kernels that each core counts before their accounts are stored."""


def _load(entry: Path | None, launch: Launch) -> Account | None:
    if (stored := cache.load(entry)) is None:
        return None
    account = decode(Account, stored)
    # JSON does not tell a whole argument from a fraction, so only the fitted group is taken over.
    return replace(account, launch=replace(launch, local_size=account.launch.local_size))


def _kept_accounts(pairs: Pairs) -> list[Account | UserError]:
    fingerprint, version = memoised(cache.fingerprint), (__version__, Work.version, FEATURES)
    entries = [cache.entry(fingerprint(k.source), k.name, version, launch) for k, launch in pairs]
    results: dict[int, Account | UserError] = {}
    missing: dict[Kernel, list[int]] = {}
    for position, (kernel, launch) in enumerate(pairs):
        if account := _load(entries[position], launch):
            results[position] = account
        else:
            missing.setdefault(kernel, []).append(position)
    groups, step = list(missing.values()), _KERNELS_PER_CORE * parallelism(len(missing))
    with track("Estimating", len(groups)) as advance:
        for start in range(0, len(groups), step):
            positions = [position for group in groups[start : start + step] for position in group]
            counted = account_all([pairs[position] for position in positions])
            for position, result in zip(positions, counted, strict=True):
                results[position] = result
                if isinstance(result, Account):
                    cache.store(entries[position], asdict(result))
            advance(min(step, len(groups) - start))
    return [results[position] for position in range(len(pairs))]


def accounts_of(
    candidates: Sequence[Candidate], lines: bool = False, keep: bool = False
) -> list[Account | UserError]:
    """Counts each candidate's work, by line if `lines`, or else through the cache if `keep`.

    Candidates that differ only in their device share a count, and each kernel is analysed once.
    """
    keys = [(candidate.kernel, repr(candidate.launch)) for candidate in candidates]
    distinct = {key: (c.kernel, c.launch) for key, c in zip(keys, candidates, strict=True)}
    if not (pairs := list(distinct.values())):
        return []
    counted = _kept_accounts(pairs) if keep and not lines else account_all(pairs, lines)
    accounts = dict(zip(distinct, counted, strict=True))
    return [accounts[key] for key in keys]
