"""The counted work of candidates. It is cached, so that a question can be repeated or resumed."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache as memoised

from zoo import __version__
from zoo.analysis.work.account import Account
from zoo.analysis.work.features import FEATURES
from zoo.errors import UserError, paired_successes
from zoo.frontend import cache
from zoo.prediction.candidates import Candidate
from zoo.representations.work import Pairs, Work, account_all, count_by_kernel
from zoo.system.schema import decode


def _cached_accounts(pairs: Pairs) -> list[Account | UserError]:
    """Returns each pair's account, and stores a new one as soon as its kernel is counted.

    `Work` caches only the features, for all launches of a kernel together. An answer also needs
    the assumptions, and a search asks for other launches of a kernel in each round.
    """
    fingerprint, version = memoised(cache.fingerprint), (__version__, Work.version, FEATURES)
    entries = [
        cache.entry(fingerprint(kernel.source), kernel.source.path, kernel.name, version, launch)
        for kernel, launch in pairs
    ]
    results: dict[int, Account | UserError] = {}
    for position, (_, launch) in enumerate(pairs):
        if stored := cache.load(entries[position]):
            account = decode(Account, stored)
            # Decoding turns whole arguments into floats, so only the required group is taken over.
            fitted = replace(launch, local_size=account.launch.local_size)
            results[position] = replace(account, launch=fitted)
    missing = [position for position in range(len(pairs)) if position not in results]
    for counted in count_by_kernel([pairs[position] for position in missing]):
        positions = [missing[index] for index in counted]
        results |= zip(positions, counted.values(), strict=True)
        for position, account in paired_successes(positions, counted.values()):
            cache.store(entries[position], asdict(account))
    return [results[position] for position in range(len(pairs))]


def accounts_of(candidates: Sequence[Candidate], lines: bool = False) -> list[Account | UserError]:
    """Returns each candidate's counted work. Counts by line, if `lines`, are not cached.

    Candidates that differ only in their device share a count, and each kernel is analysed once.
    """
    keys = [(candidate.kernel, repr(candidate.launch)) for candidate in candidates]
    distinct = {key: (c.kernel, c.launch) for key, c in zip(keys, candidates, strict=True)}
    pairs = list(distinct.values())
    counted = account_all(pairs, lines) if lines else _cached_accounts(pairs)
    accounts = dict(zip(distinct, counted, strict=True))
    return [accounts[key] for key in keys]
