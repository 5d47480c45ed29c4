"""The control for times: trees that see the launch's sizes and the device, but no code."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from zoo.datamodules.base import Partition
from zoo.datamodules.batching import Subset
from zoo.inference import inputs
from zoo.inference.encoding import Encoding, Numbers

_TREES = 100
_MOST_TIMES = 5000
"""Each tree learns from at most this many times, drawn at random."""


def estimate(partition: Partition, test: Subset) -> Numbers:
    """Returns [rows, choices] for `test`, with NaN where no time was measured.

    The trees learn from the fold's whole training side, and follow no job's seed or settings. So
    all the jobs on one fold have the same control.
    """
    choices, train = partition.table.choices, partition.all_train

    def described(subset: Subset) -> Numbers:
        aux = [{**row.aux, **inputs.of_launch(row.launch)} for row in subset.rows if row.launch]
        sizes = Encoding.fit(choices, [None], aux).for_devices("launch", partition.devices)
        return np.log1p(np.abs(sizes.pair_numbers(aux, *np.nonzero(subset.measured))), dtype=float)

    times = np.log(train.costs[train.measured])
    drawn = {"bootstrap": True, "max_samples": _MOST_TIMES} if len(times) > _MOST_TIMES else {}
    trees = ExtraTreesRegressor(_TREES, random_state=0, **drawn).fit(described(train), times)
    estimates = np.full(test.costs.shape, np.nan)
    estimates[test.measured] = np.exp(trees.predict(described(test)))
    return estimates
