"""Counts by source line, for several launches at once."""

from typing import NamedTuple

import numpy as np

from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.work.features import BY_LINE
from zoo.frontend.program import Instruction

_ROWS = {name: row for row, name in enumerate(BY_LINE)}


class Place(NamedTuple):
    """A line of source."""

    file: str
    line: int
    """0 where the IR does not say."""


class Ledger:
    """Adds up the features of `BY_LINE` for some launches, and with `by_line` for each line too."""

    def __init__(self, launches: int, by_line: bool) -> None:
        self.totals = np.zeros((len(BY_LINE), launches))
        self.lines: dict[Place, Numbers] = {}
        """Each line's part of `totals`, in the same shape."""
        self._by_line = by_line

    def add(self, name: str, instruction: Instruction, amounts: Numbers) -> None:
        """Adds each launch's amount of the feature `name`, on the line of `instruction`."""
        self.totals[_ROWS[name]] += amounts
        if self._by_line:
            place = Place(instruction.file, instruction.line)
            if place not in self.lines:
                self.lines[place] = np.zeros_like(self.totals)
            self.lines[place][_ROWS[name]] += amounts
