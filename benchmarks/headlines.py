"""What a benchmark gives the docs: lines of the table of speeds, or a table of its own.

A benchmark prints them, and `record.py --bench` reads them from its output.
"""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

_HEADLINE, _ROW, _PROTOCOL = "=> ", "| ", "Protocol: "


def headline(what: str, figure: str) -> None:
    """Prints a line of the table of speeds: what is compared, and a ratio in words."""
    print(f"{_HEADLINE}{what}: {figure}", flush=True)


def table(head: Sequence[str], rows: Iterable[Sequence[object]], protocol: str) -> None:
    """Prints the benchmark's one table, and the sentences that say how it was measured."""
    for row in (head, *rows):
        print(_ROW + " | ".join(map(str, row)) + " |")
    print(_PROTOCOL + protocol, flush=True)


@dataclass
class Printed:
    figures: dict[str, str] = field(default_factory=dict)
    rows: list[list[str]] = field(default_factory=list)
    protocol: str = ""


def measure(script: Path) -> Printed:
    """Runs a benchmark, and returns its headlines and its table."""
    printed = Printed()
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            if line.startswith(_HEADLINE):
                what, _, figure = line.removeprefix(_HEADLINE).strip().rpartition(": ")
                printed.figures[what] = figure
            elif line.startswith(_ROW):
                printed.rows.append([cell.strip() for cell in line.split("|")[1:-1]])
            elif line.startswith(_PROTOCOL):
                printed.protocol = line.removeprefix(_PROTOCOL).strip()
    if process.returncode or not (printed.figures or printed.protocol):
        sys.exit(f"{script} failed or printed nothing to record, so its earlier figures are kept.")
    return printed
