"""The kernels on which a model does worst."""

from dataclasses import dataclass

import numpy as np

from zoo.results.entries import Entry
from zoo.results.metrics import means_by
from zoo.results.predictions import Integers


@dataclass(frozen=True)
class Mistake:
    """One kernel's wrong answers, over all its rows and all seeds."""

    application: str
    kernel: str
    rows: int
    wrong: float
    """The share of its answers that are wrong."""
    slowdown: float
    """The geometric mean of the answer's cost over the oracle's."""
    lost: float
    """The mean of the answer's cost less the oracle's, in the data's unit."""
    share: float
    """Its part of the gap between the model's speedup and the oracle's, on a logarithmic scale."""


@dataclass(frozen=True)
class Miss:
    """How far off the estimates of one kernel are, over all its times and all seeds."""

    application: str
    kernel: str
    times: int
    ratio: float
    """The geometric mean of the estimated over the measured time."""


def _kernels(entry: Entry) -> tuple[list[tuple[str, str]], Integers]:
    """Returns the kernels as applications and names, since names repeat, and each row's number."""
    pairs = list(zip(entry.rows.application, entry.rows.kernel, strict=True))
    names = sorted(set(pairs))
    numbers = {pair: number for number, pair in enumerate(names)}
    return names, np.array([numbers[pair] for pair in pairs])


def furthest_off(entry: Entry, count: int) -> list[Miss]:
    """Returns the kernels whose estimates are the worst, the worst first."""
    names, kernel = _kernels(entry)
    rows, choices = np.nonzero(~np.isnan(entry.rows.costs))
    ratios = [run.rows.estimates / run.rows.costs for run in entry.runs.values()]
    logs = means_by(kernel[rows], np.log(ratios).mean(axis=0)[rows, choices])
    sizes = np.bincount(kernel[rows])
    worst = np.argsort(-np.abs(logs), kind="stable")[:count]
    return [Miss(names[i][0], names[i][1], int(sizes[i]), float(np.exp(logs[i]))) for i in worst]


def costliest(entry: Entry, count: int) -> list[Mistake]:
    """Returns the kernels that take the most from the entry's speedup, the worst first."""
    rows = entry.rows
    names, kernel = _kernels(entry)
    best = rows.cost(rows.truth)
    costs = np.array([rows.cost(run.rows.prediction) for run in entry.runs.values()])
    sizes = np.bincount(kernel)
    gaps = np.bincount(kernel, np.log(costs / best).mean(axis=0))
    lost, hits = means_by(kernel, (costs - best).mean(axis=0)), means_by(kernel, entry.hits)
    return [
        Mistake(
            application=names[i][0],
            kernel=names[i][1],
            rows=int(sizes[i]),
            wrong=float(1 - hits[i]),
            slowdown=float(np.exp(gaps[i] / sizes[i])),
            lost=float(lost[i]),
            share=float(gaps[i] / gaps.sum()),
        )
        for i in np.argsort(-gaps, kind="stable")[:count]
        if gaps[i] > 0
    ]
