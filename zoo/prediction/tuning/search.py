"""Chooses the configurations to estimate, where a space has more than the budget."""

import random
from collections.abc import Callable, Sequence
from itertools import chain
from operator import itemgetter

from zoo.formats.space import Configuration, Space

BUDGET = 5000
"""The most configurations of one space that are estimated by default."""
_ROUNDS = 10


def search(
    space: Space,
    listed: Sequence[Configuration],
    budget: int,
    costs_of: Callable[[Sequence[Configuration]], Sequence[float]],
) -> None:
    """Calls `costs_of` on at most `budget` configurations in all, and on none twice.

    It draws half of the budget from `listed` at random, with a fixed seed. It spends the rest in
    rounds, on the unseen neighbours of the cheapest so far.
    """
    if len(listed) <= budget:
        costs_of(listed)
        return
    drawn = random.Random(0).sample(listed, min(2 * budget, len(listed)))
    seen: dict[tuple[object, ...], tuple[float, Configuration]] = {}
    offered, size = iter(drawn), max(budget // 2, 1)
    while room := budget - len(seen):
        batch: dict[tuple[object, ...], Configuration] = {}
        for configuration in offered:
            if (key := tuple(configuration.values())) not in seen:
                batch[key] = configuration
            if len(batch) == min(size, room):
                break
        costs = costs_of(list(batch.values()))
        seen |= zip(batch, zip(costs, batch.values(), strict=True), strict=True)
        cheapest = [configuration for _, configuration in sorted(seen.values(), key=itemgetter(0))]
        offered = chain(chain.from_iterable(map(space.neighbours, cheapest)), drawn)
        size = max(budget // (2 * _ROUNDS), 1)
