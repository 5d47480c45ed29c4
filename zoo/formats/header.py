"""What the header of a CSV of measurements says: its columns, its choices and their unit."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from zoo.system.words import natural

COSTS = ("runtime", "energy")
AUX = ("transfer", "wgsize")
LAUNCH = ("global", "local", "args", "shared")
GROUPS = ("application", "suite", "space")
NAMED = ("source", "kernel", *GROUPS, "flags", "unit", "format_version", *AUX)
EXAMPLE = "source,kernel,runtime_cpu,runtime_gpu"
MOST_CHOICES = 256
MOST_COLUMNS = 2000

_SQUEEZED = {name.replace("_", ""): name for name in NAMED}
_SQUEEZED |= {"globalsize": "global", "localsize": "local"}
_MEASURED = re.compile(r"size|manifest|options|code_digest|fingerprint|(spread|device)_.+")
"""Matches the further columns that `zoo measure` writes."""
_AVERAGE = re.compile(r"mean|median|avg|average", re.I)
_NO_CHOICE = re.compile(
    r"(?:^|_)(?:std|stdev|stddev|stderr|sd|sem|sigma|var|variance|err|error|min|minimum|max|maximum"
    r"|spread|iqr|mad|cv|ci[0-9]*|count|p(?:5|25|50|75|90|95|99)"  # A P40 or a P100 is a GPU.
    r"|ratio|speed_?up|slowdown|diff|difference|delta|gain|vs|over|minus|pct|percent)(?:_|$)"
    r"|^(?:total|sum|best|worst|oracle|winner|rel|relative|norm|normali[sz]ed|units?)$",
    re.I,
)
_UNITS = {
    spelling: spellings.split()[0]
    for spellings in (
        *("s sec secs seconds", "ms msec millis milliseconds", "ns nsec nanos nanoseconds"),
        *("us \u00b5s \u03bcs usec micros microseconds", "cycles"),
        *("J j joule joules", "MJ", "kJ kj", "mJ mj", "uJ uj \u00b5j \u03bcj", "nJ nj"),
        *("Wh wh", "mWh mwh", "kWh kwh"),
    )
    for spelling in spellings.split()
}
_BRACKET = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")


@dataclass(frozen=True)
class Column:
    """What one cell of the header says."""

    name: str
    """The plain name, such as `source` or `runtime_cpu_ms`."""
    cost: str
    """One of `COSTS`, or "" for a column that is no cost."""
    choice: str
    units: frozenset[str]


def _unit(word: str) -> str:
    """Returns a unit's one spelling, or "". Letter case matters only where it tells mJ from MJ."""
    return _UNITS.get(word) or _UNITS.get(word.lower(), "")


def read_choice(suffix: str) -> tuple[str, str]:
    """Returns the choice and the unit in what follows `runtime_`, such as `cpu_mean_ms`.

    The choice is empty for a derived figure, and for a statistic other than an average.
    """
    words = [word for word in suffix.split("_") if not _AVERAGE.fullmatch(word)]
    unit = _unit(words[-1]) if len(words) > 1 else ""
    choice = "_".join(words[:-1] if unit else words)
    return ("", "") if _NO_CHOICE.search(choice) else (choice.upper(), unit)


def read_column(cell: str) -> Column:
    """Reads a name such as `Runtime CPU (ms)`: the column `runtime_cpu`, the choice `CPU`, `ms`."""
    name, unit = cell, ""
    if match := _BRACKET.search(cell):
        name, unit = cell[: match.start()].strip(), match[1].strip()
        statistic = _AVERAGE.fullmatch(unit) or _NO_CHOICE.fullmatch(unit)
        # `(min)` may be minutes, and the best of several runs is a cost.
        if name.lower() in COSTS or (statistic and unit.lower() not in ("min", "best", "total")):
            name, unit = cell, ""
    name = re.sub(r"[\W_]+", "_", name).strip("_")
    start = re.match(r"((?i:run_?time|energy))(?:_|(?=[0-9])|(?<=[a-z])(?=[A-Z]))(.+)", name)
    if not start:
        plain = _SQUEEZED.get(name.lower().replace("_", ""), name.lower())
        return Column(plain, "", "", frozenset({unit} - {""}))
    cost, (choice, suffix) = start[1].lower().replace("_", ""), read_choice(start[2])
    return Column(f"{cost}_{start[2].lower()}", cost, choice, frozenset({unit, suffix} - {""}))


def likeness(cells: Iterable[str]) -> int:
    """Returns how many of a header's three marks the cells have: `source`, and two costs."""
    columns = [read_column(cell.strip(' "')) for cell in cells]
    return any(c.name == "source" for c in columns) + min(2, sum(bool(c.cost) for c in columns))


def find_choices(columns: Sequence[Column], cost: str | None, faults: list[str]) -> list[Column]:
    """Returns a column for each choice, sorted so that the order of columns changes no result."""
    names = Counter(column.name for column in columns)
    if "source" not in names:
        faults.append("the column 'source' is missing. It holds each kernel file's path.")
    kinds = [kind for kind in COSTS if any(column.cost == kind for column in columns)]
    if cost is None and len(kinds) > 1:
        faults.append(
            "there are both runtime_ and energy_ columns. "
            "Set datamodule.cost=runtime or datamodule.cost=energy."
        )
    cost = cost or (kinds or COSTS)[0]
    by_choice: dict[str, Column] = {}
    for column in {column.name: column for column in columns}.values():
        name, choice = column.name, column.choice if column.cost == cost else ""
        if names[name] > 1 and (choice or name in _used_names(names)):
            faults.append(f"the column '{name}' appears {names[name]} times. Keep one.")
        if choice and (first := by_choice.setdefault(choice, column).name) != name:
            faults.append(f"'{first}' and '{name}' are both the choice {choice}. Keep one.")
    if len(by_choice) < 2:
        faults.append(
            f"two or more {cost}_<choice> columns are needed, as in '{EXAMPLE}', and a statistic "
            f"such as min or std is no choice. The columns are: {', '.join(filter(None, names))}."
        )
    return [by_choice[choice] for choice in sorted(by_choice, key=natural)]


def find_unit(choices: Sequence[Column], cells: Iterable[str], faults: list[str]) -> str:
    """Returns the one unit that the header and the `cells` of the column `unit` state, if any."""
    for unit in sorted({unit for column in choices for unit in column.units if not _unit(unit)}):
        if not all(unit.lower() in map(str.lower, column.units) for column in choices):
            faults.append(f"'({unit})' is no known unit, and only some costs have it. Remove it.")
    written = {*cells, *(unit for column in choices for unit in column.units)} - {""}
    stated = {_unit(unit) or unit.lower(): _unit(unit) or unit for unit in sorted(written)}
    if len(stated) > 1:
        faults.append(f"the costs mix units ({', '.join(sorted(stated.values()))}). Use one.")
    return max(stated.values(), default="")


def _used_names(names: Iterable[str]) -> tuple[str, ...]:
    """Returns the columns that are read beside the costs. Those of a launch need `global`."""
    return NAMED + LAUNCH if "global" in names else NAMED


def ignored(names: Sequence[str], choices: Iterable[Column]) -> list[str]:
    """Returns the columns that nothing reads, each with the name that may have been meant."""
    used = {"", *_used_names(names), *(column.name for column in choices)}
    absent = sorted({*NAMED, *LAUNCH} - set(names))
    unused = []
    for name in dict.fromkeys(names):
        if name not in used and not _MEASURED.fullmatch(name):
            close = difflib.get_close_matches(name, absent, 1, 0.7)
            unused.append(f"{name} (did you mean {close[0]}?)" if close else name)
    return unused
