"""Matches the lines of a measurements file with another file's, or with a manifest's launches."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.formats.faults import report
from zoo.formats.fingerprints import match_lines, remeasuring
from zoo.formats.measurements import Measurements, read_measurements
from zoo.system.words import abridged

log = logging.getLogger(__name__)


def _read(path: Path) -> Measurements:
    measured = read_measurements(path)
    if measured.faults:
        raise report(path, measured.faults)
    return measured


def recorded_times(
    cases: Sequence[Case], path: Path, manifest: Path
) -> list[dict[str, float] | None]:
    """Returns each case's milliseconds by choice in a file of `zoo measure`, if it has a line.

    A line of other code or other inputs is named in a warning, and is not used.
    """
    measured = _read(path)
    if measured.unit != "ms" or not {"kernel", "size"} <= set(measured.columns):
        raise UserError(f"{path} was not written by zoo measure. Run that on the manifest first.")
    matches = match_lines(cases, measured)
    lines = [match.line if match and not match.is_stale else None for match in matches]
    if stale := [match.line for match in matches if match and match.is_stale]:
        kernels = abridged(list(dict.fromkeys(line.cells["kernel"] for line in stale)))
        numbers = sorted({line.number for line in stale})
        message = (
            f"{path} has stale times of {kernels} (line{'s' * (len(numbers) > 1)} "
            f"{abridged(numbers)}), which are not used: the code or the inputs have changed since. "
            f"{remeasuring(path, stale[0], manifest)}"
        )
        if not any(lines):
            raise UserError(message)
        log.warning(message)
    return [
        dict(zip(measured.choices, line.costs, strict=True)) if line else None for line in lines
    ]


@dataclass(frozen=True)
class Agreement:
    """How two measurements of the same kernels compare, in numbers of rows."""

    shared: int
    """The rows that both files have."""
    same: int
    """Those of them that have the same cheapest choice in both."""
    unmatched: int


def labels(path: Path) -> dict[tuple[object, ...], str]:
    """Returns the cheapest choice of each line, by its file, kernel, size and inputs."""
    measured = _read(path)
    seen = Counter[tuple[object, ...]]()
    winners = {}
    for line in measured.lines:
        file = PureWindowsPath(line.cells["source"]).name
        key = (file, line.cells.get("kernel", ""), line.cells.get("size", ""), *line.aux.values())
        seen[key] += 1
        costs = zip(line.costs, range(len(line.costs)), strict=True)
        winners[(*key, seen[key])] = measured.choices[min(c for c in costs if c[0] > 0)[1]]
    return winners


def agreement(first: Path, second: Path) -> Agreement:
    """Counts the labels that two measurements of the same kernels share."""
    a, b = labels(first), labels(second)
    shared = a.keys() & b.keys()
    if not shared:
        raise UserError(f"{first} and {second} have no kernel and size in common.")
    return Agreement(len(shared), sum(a[key] == b[key] for key in shared), len(a.keys() ^ b.keys()))
