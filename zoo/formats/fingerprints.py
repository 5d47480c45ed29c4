"""Tells which lines of `zoo measure` still hold for the code and the launch of a manifest."""

import functools
import hashlib
import itertools
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from zoo.formats.case import Case
from zoo.formats.measurements import Line, Measurements
from zoo.formats.sources import read_flags, without_paths
from zoo.table import are_factors

Runs = tuple[int, int]
"""The numbers of warm-up runs and of timed runs."""
Coarsening = tuple[int, int, int]
"""A factor, its dimension and its stride."""

DIGITS = 16
USUAL_RUNS = (2, 15)
OPTIONS = ("device", "factors", "dimension", "stride", "warmup", "repeats", "timeout")
"""The options of `zoo measure` that a line's `options` cell records."""
_ROUND = (*range(250, 1000, 50), *range(1000, 10_001, 500))
_LIKELY_RUNS = ((*range(1, 11), 15, 20, 25, 50, 100), (*range(1, 201), *_ROUND))
"""The numbers of runs that are tried on the fingerprint of a line that has no `options`."""
_MOST_SEARCHES = 4
"""The failed searches after which a kernel's other lines count as stale, which saves time."""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:DIGITS]


def _fingerprints(
    case: Case, devices: Mapping[str, str], factors: Sequence[Coarsening], runs: Iterable[Runs]
) -> Iterable[str]:
    # Stored files hold digests of exactly this text.
    facts = (
        (case.code, case.global_size, case.local_size, case.tolerance),
        sorted(case.names.items()),
        sorted((a.name, a.role, a.type, a.length, a.fill) for a in case.arguments),
        sorted(devices.items()),
    )
    start = repr(facts).removesuffix(")")
    for pair in runs:
        digest = _digest(f"{start}, {pair})")
        yield _digest(repr((digest, list(factors)))) if factors else digest


def fingerprint(
    case: Case, devices: Mapping[str, str], runs: Runs, factors: Sequence[Coarsening] = ()
) -> str:
    """Digests all that a time depends on. Moving files or renaming an application keeps it."""
    (digest,) = _fingerprints(case, devices, factors, [runs])
    return digest


def digest_in(line: Line, column: str) -> str:
    """Returns the digest in a cell, or "" if there is none or a spreadsheet made a number of it."""
    cell = line.cells.get(column, "").lower()
    return cell if re.fullmatch(f"[0-9a-f]{{{DIGITS}}}", cell) else ""


def _options(line: Line) -> list[str]:
    pattern = f"--({'|'.join(OPTIONS)})=.*"
    try:
        words = shlex.split(line.cells.get("options", ""))
    except ValueError:
        return []
    return [word for word in words if re.fullmatch(pattern, word)]


def remeasuring(path: Path, line: Line, manifest: Path) -> str:
    """Returns the advice on how to measure a line again, by its own manifest or else `manifest`."""
    if named := line.cells.get("manifest"):
        manifest = Path(named) if named == "starter" else path.parent / named
    command = shlex.join(["zoo", "measure", str(manifest), "-o", str(path), *_options(line)])
    return f"Measure again{'' if named else ', adding the options that you gave then'}: {command}"


class _Verifier:
    """Checks the fingerprints of one file's lines."""

    def __init__(self, measured: Measurements) -> None:
        self._factors = list(map(int, measured.choices)) if are_factors(measured.choices) else []
        self._runs: set[Runs] = set()
        self._failed_searches = Counter[str]()

    def holds(self, line: Line, case: Case) -> bool:
        """Tells whether a line's fingerprint is that of `case`, on the line's own devices."""
        cells, wanted = line.cells, digest_in(line, "fingerprint")
        columns = (name for name in cells if name.startswith("device_"))
        devices = {name.removeprefix("device_"): cells[name] for name in columns}
        way = [cells.get("dimension", "0"), cells.get("stride", "1")]
        dimension, stride = (int(cell) if cell.isdecimal() else -1 for cell in way)
        factors = [(factor, dimension, stride) for factor in self._factors]
        given = dict(re.findall(r"--(warmup|repeats)=(\d{1,9})", cells.get("options", "")))
        warmup, repeats = USUAL_RUNS
        tries = [
            (int(given.get("warmup", warmup)), int(given.get("repeats", repeats))),
            *self._runs,
        ]
        if wanted in _fingerprints(case, devices, factors, tries):
            return True
        if "manifest" in cells or self._failed_searches[case.code] >= _MOST_SEARCHES:
            return False
        tries = list(itertools.product(*_LIKELY_RUNS))
        for runs, digest in zip(tries, _fingerprints(case, devices, factors, tries), strict=True):
            if digest == wanted:
                self._runs.add(runs)
                return True
        self._failed_searches[case.code] += 1
        return False


@dataclass(frozen=True)
class MatchedLine:
    """The line of a file of measurements that has a case's kernel and launch."""

    line: Line
    is_stale: bool
    """Whether the line is of this launch, but of other code or other inputs."""


@functools.lru_cache(maxsize=256)
def _written_flags(cell: str) -> tuple[str, ...]:
    return tuple(without_paths(read_flags(cell, Path)))


def match_lines(cases: Sequence[Case], measured: Measurements) -> list[MatchedLine | None]:
    """Returns the line of each case, or None where it has none.

    A line with a fingerprint holds only if that does. One without counts for the launch, the flags
    and the code digest in its cells, and the order of the lines settles what those leave open.
    """
    columns = [
        name for name in ("size", "wgsize", "global", "local", "args") if name in measured.columns
    ]
    lines: dict[tuple[object, ...], list[Line]] = {}
    for line in measured.lines:
        cells = line.cells
        flags = _written_flags(cells.get("flags", ""))
        names = (PureWindowsPath(cells.get("source", "")).name, cells.get("kernel"), flags)
        lines.setdefault((*names, *(cells.get(name, "") for name in columns)), []).append(line)

    def candidates(case: Case) -> list[Line]:
        source, cells = case.kernel.source, case.cells
        flags = tuple(without_paths(source.flags if "flags" in measured.columns else ()))
        names = (Path(source.path).name, case.kernel.name, flags)
        return lines.get((*names, *(cells[name] for name in columns)), [])

    verifier, taken = _Verifier(measured), set[int]()

    def holds(line: Line, case: Case) -> bool:
        if digest_in(line, "fingerprint"):
            return verifier.holds(line, case)
        return line.number not in taken and case.code.startswith(digest_in(line, "code_digest"))

    matches: list[MatchedLine | None] = [None] * len(cases)
    for position, case in enumerate(cases):
        if current := next((line for line in candidates(case) if holds(line, case)), None):
            matches[position] = MatchedLine(current, is_stale=False)
            taken.add(current.number)
    for position, case in enumerate(cases):
        left = (line for line in candidates(case) if line.number not in taken)
        if matches[position] is None and (stale := next(left, None)):
            matches[position] = MatchedLine(stale, is_stale=True)
    return matches
