"""Match the lines of a measurements file with those of another, or with a manifest's launches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.formats.faults import report
from zoo.formats.measurements import Measurements, read_measurements


def _read(path: Path) -> Measurements:
    measured = read_measurements(path)
    if measured.faults:
        raise report(path, measured.faults)
    return measured


def recorded_times(cases: Sequence[Case], path: Path) -> list[dict[str, float] | None]:
    """Each case's milliseconds by choice in a file of `zoo measure`, or None if it has no line."""
    measured = _read(path)
    if measured.unit != "ms" or not {"kernel", "size"} <= set(measured.columns):
        raise UserError(f"{path} was not written by zoo measure. Run that on the manifest first.")
    # Older files have no launch, and there the order settles what these cells leave open.
    known = ("size", "wgsize", "global", "local", "args")
    names = [name for name in known if name in measured.columns]
    times: dict[tuple[str | None, ...], list[dict[str, float]]] = {}
    for line in measured.lines:
        file = PureWindowsPath(line.cells["source"]).name
        key = (file, *(line.cells.get(name, "") for name in ("kernel", *names)))
        times.setdefault(key, []).append(dict(zip(measured.choices, line.costs, strict=True)))
    found = []
    for case in cases:
        file, cells = Path(case.kernel.source.path).name, case.cells
        lines = times.get((file, case.kernel.name, *(cells[name] for name in names)))
        found.append(lines.pop(0) if lines else None)
    return found


@dataclass(frozen=True)
class Agreement:
    shared: int
    """Rows that both files have."""
    same: int
    """Those of them with the same cheapest choice."""
    unmatched: int


def labels(path: Path) -> dict[tuple[object, ...], str]:
    """The cheapest choice of each line, by what was run."""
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
    """How many labels two measurements of the same kernels share."""
    a, b = labels(first), labels(second)
    shared = a.keys() & b.keys()
    if not shared:
        raise UserError(f"{first} and {second} have no kernel and size in common.")
    return Agreement(len(shared), sum(a[key] == b[key] for key in shared), len(a.keys() ^ b.keys()))
