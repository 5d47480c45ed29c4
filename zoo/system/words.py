"""Counts and lists, as messages word them and people sort them."""

import re
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str], joint: str = "and") -> str:
    """Returns words as a list in a sentence, such as `a, b and c`."""
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def abridged(items: Sequence[object], most: int = 12, separator: str = ", ") -> str:
    """Returns the first few items, and a count of the rest."""
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*map(str, items[:most]), *rest])


def natural(text: str) -> list[object]:
    """Returns a sorting key that puts `neurons=4` before `neurons=16`."""
    parts = re.split("([0-9]+)", text)
    return [(len(part), part) if index % 2 else part for index, part in enumerate(parts)]
