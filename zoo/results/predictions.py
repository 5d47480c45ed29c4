"""`predictions.csv`: its text, and its columns as arrays."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from zoo.results.records import RowPrediction
from zoo.system.text import defuse, undefuse

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Names = NDArray[np.object_]

_PLAIN = (
    "platform",
    "fold",
    "row",
    "kernel",
    "truth",
    "prediction",
    "static",
    "baseline",
    "application",
    "suite",
)
_OPTIONAL = ("space", "wgsize")
PER_CHOICE = {
    "cost_": "costs",
    "probability_": "probabilities",
    "estimate_": "estimates",
    "low_": "lows",
    "high_": "highs",
    "control_": "controls",
}
"""The prefix of each kind of column that every choice has, and its field in a `RowPrediction`."""


def counted_choices(costs: Floats) -> Integers:
    """Returns what each choice of each row is scored as, given the [rows, choices] of `costs`.

    A measured choice is itself. Any other is the nearest measured one before it, or else the first.
    """
    measured = ~np.isnan(costs)
    choices = np.where(measured, np.arange(costs.shape[1]), measured.argmax(axis=1)[:, None])
    return np.asarray(np.maximum.accumulate(choices, axis=1))


@dataclass(frozen=True, eq=False)
class Predictions:
    """Test rows with their answers. Each array has an entry per row and fold."""

    choices: tuple[str, ...]
    platform: Names
    fold: Integers
    row: Integers
    kernel: Names
    application: Names
    suite: Names
    truth: Integers
    """An index into `choices`, like the two that follow."""
    prediction: Integers
    baseline: Integers
    costs: Floats
    """(rows, choices); NaN where not measured."""
    estimates: Floats
    """(rows, choices); NaN where the model gave none, like the ends of their 80% intervals."""
    lows: Floats
    highs: Floats
    controls: Floats
    """The estimates of trees on the launch's sizes, where the task has that control."""
    space: Names
    wgsize: Names

    def __len__(self) -> int:
        return len(self.row)

    def where(self, selection: NDArray[Any]) -> Self:
        """Returns the rows that a mask or an array of positions selects."""
        return replace(self, **{name: getattr(self, name)[selection] for name in _ARRAYS})

    def cost(self, answers: Integers) -> Floats:
        """Returns what each row costs under its answer."""
        return self.costs[np.arange(len(self)), answers]

    def always(self, choice: int) -> Integers:
        """Returns the answers of one who always takes `choice`, as `counted_choices` scores it."""
        return self._counted[:, choice]

    @cached_property
    def _counted(self) -> Integers:
        return counted_choices(self.costs)

    def answering(self, answers: Integers) -> Self:
        """Returns the same rows with other answers, and no estimates."""
        none = np.broadcast_to(np.nan, self.costs.shape)
        return replace(self, prediction=answers, estimates=none, lows=none, highs=none)


_ARRAYS = tuple(field.name for field in fields(Predictions) if field.name != "choices")


def joined(parts: Sequence[Predictions]) -> Predictions:
    """Returns the rows of all `parts`, which share their choices."""
    columns: list[Any] = [np.concatenate([getattr(p, name) for p in parts]) for name in _ARRAYS]
    return Predictions(parts[0].choices, *columns)


def csv_text(lines: Iterable[Iterable[object]]) -> str:
    """Returns CSV text. A name that a spreadsheet would take for a formula gets a `'` in front."""
    text = io.StringIO()
    # The writer quotes a cell with a lone carriage return only if its line ending has one.
    writer = csv.writer(text, lineterminator="\r\n")
    for line in lines:
        writer.writerow(defuse(cell) if isinstance(cell, str) else cell for cell in line)
        text.seek(text.tell() - 2)
        text.write("\n")
        text.truncate()
    return text.getvalue()


def to_csv(predictions: Sequence[RowPrediction]) -> str:
    """Returns the text of `predictions.csv`."""
    choices = dict.fromkeys(name for p in predictions for name in (*p.probabilities, *p.costs))
    extra = [
        (prefix + choice, field, choice)
        for prefix, field in PER_CHOICE.items()
        if any(getattr(p, field) for p in predictions)
        for choice in choices
    ]
    titles = [*_PLAIN, *(name for name in _OPTIONAL if any(getattr(p, name) for p in predictions))]

    def line(prediction: RowPrediction) -> list[object]:
        numbers = (getattr(prediction, field).get(choice) for _, field, choice in extra)
        plain = [getattr(prediction, name) for name in titles]
        return [*plain, *(None if number is None else float(number) for number in numbers)]

    return csv_text(chain([[*titles, *(title for title, _, _ in extra)]], map(line, predictions)))


def from_csv(text: str) -> dict[str, Predictions]:
    """Returns each platform's rows. Text that `to_csv` did not write raises a built-in error."""
    header, *lines = csv.reader(io.StringIO(text, newline=""))
    columns = dict.fromkeys(_OPTIONAL, ("",) * len(lines))
    columns |= zip(header, zip(*lines, strict=True), strict=True)
    choices = tuple(title.removeprefix("cost_") for title in header if title.startswith("cost_"))

    def names(title: str) -> Names:
        # A thousand jobs repeat the same few hundred names.
        shared = {cell: sys.intern(undefuse(cell)) for cell in set(columns[title])}
        return np.array([shared[cell] for cell in columns[title]], dtype=object)

    def indices(title: str) -> Integers:
        index = {cell: choices.index(undefuse(cell)) for cell in set(columns[title])}
        return np.array([index[cell] for cell in columns[title]], dtype=np.intp)

    def numbers(prefix: str) -> Floats:
        table = np.full((len(lines), len(choices)), np.nan)
        for i, choice in enumerate(choices):
            if prefix + choice in columns:
                table[:, i] = [float(cell or "nan") for cell in columns[prefix + choice]]
        return table

    everything = Predictions(
        choices=choices,
        platform=names("platform"),
        fold=np.array(list(map(int, columns["fold"])), dtype=np.intp),
        row=np.array(list(map(int, columns["row"])), dtype=np.intp),
        kernel=names("kernel"),
        application=names("application"),
        suite=names("suite"),
        truth=indices("truth"),
        prediction=indices("prediction"),
        baseline=indices("baseline"),
        costs=numbers("cost_"),
        estimates=numbers("estimate_"),
        lows=numbers("low_"),
        highs=numbers("high_"),
        controls=numbers("control_"),
        space=names("space"),
        wgsize=names("wgsize"),
    )
    platforms = everything.platform
    return {name: everything.where(platforms == name) for name in dict.fromkeys(platforms)}
