"""The control for times: trees that see the launch's sizes and the device, but no code."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GroupKFold

from zoo.datamodules.base import Partition
from zoo.datamodules.batching import Subset
from zoo.inference import inputs
from zoo.inference.encoding import Encoding, Numbers

_TREES = 100
_FOLDS = 5
_MOST_TIMES = 5000
"""Each tree learns from at most this many times, drawn at random."""


def _estimate(partition: Partition, train: Subset, test: Subset) -> Numbers:
    """Returns [rows, choices]: the times of `test`, by trees that are fitted on `train`."""

    def sizes_of(subset: Subset) -> Numbers:
        aux = [{**row.aux, **inputs.of_launch(row.launch)} for row in subset.rows if row.launch]
        sizes = Encoding.fit(partition.table.choices, [None], aux)
        sizes = sizes.for_devices("launch", partition.devices)
        return np.log1p(np.abs(sizes.pair_numbers(aux, *np.nonzero(subset.measured))), dtype=float)

    times = np.log(train.costs[train.measured])
    drawn = {"bootstrap": True, "max_samples": _MOST_TIMES} if len(times) > _MOST_TIMES else {}
    trees = ExtraTreesRegressor(_TREES, random_state=0, **drawn).fit(sizes_of(train), times)
    estimates = np.full(test.costs.shape, np.nan)
    estimates[test.measured] = np.exp(trees.predict(sizes_of(test)))
    return estimates


def estimate(partition: Partition, rows: Subset) -> Numbers:
    """Returns [rows, choices] for some held-out `rows`, with NaN where no time was measured.

    The trees learn from the fold's whole training side, and follow no job's seed or settings. So
    all the jobs on one fold have the same control. Where no rows are held out, the trees are
    cross-validated on the applications of `rows`, and one application gives no estimates.
    """
    if partition.test:
        return _estimate(partition, partition.all_train, rows)
    estimates, groups = np.full(rows.costs.shape, np.nan), rows.groups
    if groups.any():
        for train, test in GroupKFold(min(groups.max() + 1, _FOLDS)).split(groups, groups=groups):
            estimates[test] = _estimate(partition, rows.take(train), rows.take(test))
    return estimates
