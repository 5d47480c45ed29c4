"""The total time of a program whose kernels are the entries of a manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from zoo.errors import UserError
from zoo.prediction.answers import ManifestPrediction, Prediction, ProgramShare

if TYPE_CHECKING:
    from zoo.formats.case import Case


def _runs(cases: Sequence["Case"]) -> Iterator[tuple[int, ...]]:
    """Yields the positions of the launches of each run of the program.

    The entries are one program where each has one launch, or one for each of the same sizes.
    Otherwise their launches are alternatives, which have no total.
    """
    entries: dict[int, list[int]] = {}
    for position, case in enumerate(cases):
        entries.setdefault(case.entry, []).append(position)
    sizes = {tuple(cases[position].size for position in entry) for entry in entries.values()}
    is_one_run = len(entries) == len(cases)
    has_same_sizes = len(sizes) == 1 and all(len(set(labels)) == len(labels) for labels in sizes)
    if len(entries) > 1 and (is_one_run or has_same_sizes):
        yield from zip(*entries.values(), strict=True)


def with_totals(
    cases: Sequence["Case"], results: Sequence[Prediction | UserError]
) -> list[Prediction | UserError]:
    """Gives each launch its share of its program, on the devices that can run all of that."""
    totalled = list(results)
    for run, positions in enumerate(_runs(cases)):
        parts = {p: part for p in positions if isinstance(part := results[p], ManifestPrediction)}
        costs = [part.estimates or {} for part in parts.values()]
        if len(parts) < len(positions) or any(part.coarsening for part in parts.values()):
            continue
        able = [choice for choice in costs[0] if all(choice in cost for cost in costs)]
        totals = {choice: sum(cost[choice] for cost in costs) for choice in able}
        for (position, part), cost in zip(parts.items(), costs, strict=True):
            shares = {choice: cost[choice] / totals[choice] for choice in able}
            if able:
                totalled[position] = replace(part, program=ProgramShare(run, totals, shares))
    return totalled
