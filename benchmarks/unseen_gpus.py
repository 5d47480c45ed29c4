"""Estimates for a GPU that has no training rows, from its clpeak log alone.

Each GPU of `datamodule=launches` that has a log is left out in turn. The controls are the same
terms without any fit, and extra trees on the other GPUs' rows and peak rates.
"""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from zoo.costmodel.fitted import Fitted, counts_of
from zoo.costmodel.fitting import Timings
from zoo.costmodel.learning import learn
from zoo.datamodules.launches import Launches
from zoo.representations.work import Work
from zoo.table import SYSTEM

MOST_ROWS = 2000
HEAVY = 2e-4
SIZES = ("items", "group_size", "transfer", "launches")


def gpu_timings() -> list[Timings]:
    data = Launches()
    rows = data.table("nvidia").rows
    values = data.represent(Work(), rows)
    groups = np.unique([row.application for row in rows], return_inverse=True)[1]
    found = []
    for place, device in enumerate(data.devices("nvidia")):
        if device.device_class == "gpu":
            system, choice = divmod(place, 2)
            own = np.flatnonzero([row.aux[SYSTEM] == system for row in rows])
            work = counts_of([values[at].features for at in own])
            seconds = np.array([rows[at].costs[choice] for at in own]) / 1e3
            found.append(Timings(device, work, np.log(seconds), groups[own], own))
    return found


def forest(train: list[Timings], test: Timings, names: tuple[str, ...]) -> np.ndarray:
    def inputs(each: Timings) -> np.ndarray:
        device, ones = each.device, np.ones(len(each.rows))
        rates = device.gflops, device.memory_gbps, device.copy_gbps, device.launch_us
        return np.log1p([*(each.work[name] for name in names), *(ones * r for r in rates)]).T

    trees = ExtraTreesRegressor(100, random_state=0)
    trees.fit(np.vstack(list(map(inputs, train))), np.concatenate([t.log_seconds for t in train]))
    return trees.predict(inputs(test))


def main() -> None:
    random, every = np.random.default_rng(0), gpu_timings()
    drawn = [each.take(random.permutation(len(each.rows))[:MOST_ROWS]) for each in every]
    print("Median error factor, of all launches / of those above 0.2 ms each\n")
    print(
        "| GPU | Rows | `roofline` | In its interval, % | Not fitted | Trees on `work` | On sizes |"
    )
    print("|---" * 7 + "|")
    for at, test in enumerate(every):
        if "gflops" in test.device.defaults:
            continue
        train = drawn[:at] + drawn[at + 1 :]
        found = learn(train, folds=3).fitted.estimate(test.work, test.device)
        estimates = (
            np.log(found.seconds),
            np.log(Fitted().estimate(test.work, test.device).seconds),
            forest(train, test, tuple(test.work)),
            forest(train, test, SIZES),
        )
        heavy = np.exp(test.log_seconds) / test.work["launches"] > HEAVY
        errors = [np.abs(each - test.log_seconds) for each in estimates]
        cells = [f"{np.exp(np.median(e)):.2f} / {np.exp(np.median(e[heavy])):.2f}" for e in errors]
        cells.insert(1, f"{100 * np.mean(errors[0] <= found.widths):.0f}")
        print(f"| `{test.device.name}` | {len(heavy)} / {heavy.sum()} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
