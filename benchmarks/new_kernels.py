"""Estimates for kernels that were written after the model was fixed, from calibration alone.

The controls are the better fixed choice on these launches, and extra trees as in `model=forest`,
trained on `datamodule=starter_calibrated`. That set was timed on the same kind of CPU, and the
checkpoint learned from it too: the kernels are new to both, but the hardware is not.

It reads committed times and profiles. To take them again, in `benchmarks/new_kernels/`:

    zoo devices calibrate --device serial --device parallel --output .
    zoo measure launches.yaml --device serial --device parallel --restart
"""

from pathlib import Path

import headlines
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

import zoo
from zoo.datamodules.csv_file import CsvFile
from zoo.datamodules.starter.datamodule import StarterCalibrated
from zoo.representations.base import LaunchRepresentation
from zoo.representations.sizes import Sizes
from zoo.representations.work import Work
from zoo.table import Table

FOLDER = Path(__file__).with_suffix("")
TREES = {"n_estimators": 300, "random_state": 0}


def table_of(data: CsvFile) -> Table:
    return data.table(data.platforms[0])


def roofline(data: CsvFile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shipped checkpoint's choices, times and intervals, in the order of the measurements."""
    table = table_of(data)
    names = [choice.lower() for choice in table.choices]
    found = zoo.predict(FOLDER / "launches.yaml", devices=[FOLDER / f"{n}.json" for n in names])
    by_launch = {(each.kernel, each.launch.global_size): each for each in found}
    answers = [by_launch.pop((row.application, row.launch.global_size)) for row in table.rows]
    if by_launch:
        raise SystemExit(f"These launches were not measured: {list(by_launch)}")
    return (
        np.array([names.index(each.prediction) for each in answers]),
        np.array([[each.estimates[name] for name in names] for each in answers]),
        np.array([[each.intervals[name] for name in names] for each in answers]),
    )


def forest(train: CsvFile, test: CsvFile, view: LaunchRepresentation) -> tuple[np.ndarray, ...]:
    """Its choices and times."""

    def inputs(data: CsvFile) -> np.ndarray:
        values = data.represent(view, table_of(data).rows)
        return np.log1p([list(each.features.values()) for each in values])

    assert table_of(train).choices == table_of(test).choices
    known, new = inputs(train), inputs(test)
    costs = np.log([row.costs for row in table_of(train).rows])
    return (
        ExtraTreesClassifier(**TREES).fit(known, costs.argmin(1)).predict(new),
        np.exp(ExtraTreesRegressor(**TREES).fit(known, costs).predict(new)),
    )


def factors(estimated: np.ndarray, measured: np.ndarray) -> np.ndarray:
    return np.maximum(estimated / measured, measured / estimated)


def slowdown(measured: np.ndarray, chosen: np.ndarray | int) -> float:
    return np.exp(np.log(measured[np.arange(len(measured)), chosen] / measured.min(1)).mean())


def scores(
    measured: np.ndarray,
    chosen: np.ndarray | int,
    estimated: np.ndarray | None = None,
    intervals: np.ndarray | None = None,
) -> tuple[str, ...]:
    error = close = inside = ""
    if estimated is not None:
        errors = factors(estimated, measured)
        error, close = f"{np.median(errors):.2f}", f"{100 * np.mean(errors <= 2):.0f}"
    if intervals is not None:
        held = (intervals[..., 0] <= measured) & (measured <= intervals[..., 1])
        inside = f"{100 * held.mean():.0f}"
    accuracy = 100 * np.mean(chosen == measured.argmin(1))
    return error, close, inside, f"{accuracy:.1f}", f"{slowdown(measured, chosen):.3f}"


def main() -> None:
    data, train = CsvFile(FOLDER / "launches.csv"), StarterCalibrated()
    table = table_of(data)
    measured = np.array([row.costs for row in table.rows])
    chosen, estimated, intervals = roofline(data)
    answers = {
        "`roofline`": (chosen, estimated, intervals),
        "Trees on `work`": forest(train, data, Work()),
        "Trees on `sizes`": forest(train, data, Sizes()),
        **{f"Always `{choice.lower()}`": (column,) for column, choice in enumerate(table.choices)},
    }
    headlines.table(
        ("Model", "Error", "Within 2x, %", "In its interval, %", "Accuracy, %", "Chosen over best"),
        [(name, *scores(measured, *answer)) for name, answer in answers.items()],
        f"{len(measured)} launches, each on {len(table.choices)} devices, which no model was "
        "fitted on.",
    )

    kernels = np.array([row.application for row in table.rows])
    errors = {k: np.median(factors(estimated, measured)[kernels == k]) for k in set(kernels)}
    print(f"\nEach kernel's error, and estimated over measured time on {'; '.join(table.choices)}")
    for kernel in sorted(errors, key=errors.get, reverse=True):
        ratios = (estimated / measured)[kernels == kernel].T
        cells = "; ".join(" ".join(f"{ratio:.2f}" for ratio in device) for device in ratios)
        print(f"  {kernel:20}{errors[kernel]:5.2f}   {cells}")


if __name__ == "__main__":
    main()
