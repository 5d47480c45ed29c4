"""The bytes that a nest of strides touches, in pieces of a given size.

A set of addresses is approximated by a lattice: a few dimensions, each a stride and a count. Taken
from the smallest stride up, a dimension either lengthens a run of touched bytes, or lays more such
runs beside it.
"""

from typing import NamedTuple

import numpy as np

from zoo.analysis.symbolic.functions import Numbers

LATTICE_DIMENSIONS = 3
_SAME_GAP = 1.5
"""Gaps up to this factor above the smallest belong to one dimension."""


class Lattice(NamedTuple):
    """The sums of up to `count - 1` of each stride. Both arrays are [dimensions, launches]."""

    strides: Numbers
    counts: Numbers


def lattice(addresses: Numbers) -> Lattice:
    """Returns a lattice with as many points as each launch's row has distinct numbers."""
    strides = np.zeros((LATTICE_DIMENSIONS, len(addresses)))
    counts, points = np.ones_like(strides), addresses
    for dimension in range(LATTICE_DIMENSIONS):
        points = np.sort(points)
        gaps = points[:, 1:] - points[:, :-1]
        if not (is_gap := gaps > 0).any():
            break
        smallest = np.min(gaps, axis=1, where=is_gap, initial=np.inf, keepdims=True)
        joined = is_gap & ((gaps <= _SAME_GAP * smallest) | (dimension == LATTICE_DIMENSIONS - 1))
        distinct, steps = is_gap.sum(axis=1) + 1, joined.sum(axis=1)
        strides[dimension] = np.sum(gaps, axis=1, where=joined) / np.maximum(steps, 1)
        counts[dimension] = distinct / (distinct - steps)
        points[:, 1:][joined | ~is_gap] = np.nan
    return Lattice(strides, counts)


def footprints(
    size: Numbers, strides: Numbers, counts: Numbers, reach: Numbers, granules: Numbers
) -> Numbers:
    """Returns [granules, prefixes, launches]: the bytes touched by accesses of `size` bytes.

    `strides` is [dimensions, launches]. A prefix takes some of those dimensions, so `counts` is
    [dimensions, prefixes, launches], with 1 for each that is left out. No footprint exceeds its
    `reach`, which is [prefixes, launches].
    """
    granule = granules[:, None, None]
    moving = ((strides > 0) & (counts > 1).any(axis=1)).any(axis=1)
    order = np.argsort(strides[moving], axis=0, kind="stable")
    strides = np.take_along_axis(strides[moving], order, axis=0)
    counts = np.take_along_axis(counts[moving], order[:, None], axis=0)
    # So far there are `blocks` blocks, each of `rows` runs of `run` bytes that lie `pitch` apart.
    run = size + np.zeros((len(granules), *reach.shape))
    blocks, rows, pitch = np.ones_like(run), np.ones_like(run), np.ones_like(run)
    for stride, count in zip(strides, counts, strict=True):
        lengthens = stride <= np.maximum(run, granule)
        adds_rows = ~lengthens & (stride <= pitch * rows)
        is_apart = ~lengthens & ~adds_rows & (count > 1)
        run = run + lengthens * stride * (count - 1)
        blocks = np.where(is_apart, blocks * rows, blocks)
        rows = np.where(is_apart, count, rows + adds_rows * (count - 1) * stride / pitch)
        pitch = np.where(is_apart, stride, pitch)
    touched = blocks * rows * np.ceil(run / granule - 1e-9) * granule
    return np.asarray(np.minimum(touched, np.ceil(reach / granule) * granule))
