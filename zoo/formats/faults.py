"""The faults of a user's file, gathered so that one message names them all."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import UserError
from zoo.system.words import abridged, counted


@dataclass(frozen=True)
class Fault:
    line: int
    message: str


def brief(text: str, limit: int = 80) -> str:
    """Returns `text`, without its middle if it is long."""
    return text if len(text) <= limit else f"{text[: limit // 2]}...{text[-limit // 2 :]}"


def report(path: Path, faults: Iterable[Fault]) -> UserError:
    """Returns one error for all faults, in which lines with the same fault share an entry."""
    grouped: dict[str, list[int]] = {}
    for fault in sorted(faults, key=lambda fault: fault.line):
        grouped.setdefault(fault.message, []).append(fault.line)
    entries = [
        f"line{'s' * (len(lines) > 1)} {abridged(lines)}: "
        + brief(message, 600).replace("\n", "\n      ")
        for message, lines in grouped.items()
    ]
    count = counted(len(entries), "fault")
    return UserError(f"{path} has {count}:\n  " + abridged(entries, separator="\n  "))
