"""Counts by source line, for several launches at once."""

from typing import NamedTuple

import numpy as np

from zoo.analysis.symbolic.terms import Numbers
from zoo.analysis.work.features import BY_LINE
from zoo.frontend.program import Instruction

_ROWS = {name: row for row, name in enumerate(BY_LINE)}


class Place(NamedTuple):
    file: str
    line: int
    """0 where the IR does not say."""


class Ledger:
    def __init__(self, launches: int, by_line: bool) -> None:
        self.totals = np.zeros((len(BY_LINE), launches))
        self.lines: dict[Place, Numbers] = {}
        """Shaped like `totals`. Empty unless `by_line`."""
        self._by_line = by_line

    def add(self, name: str, at: Instruction, amounts: Numbers) -> None:
        self.totals[_ROWS[name]] += amounts
        if self._by_line:
            place = Place(at.file, at.line)
            if place not in self.lines:
                self.lines[place] = np.zeros_like(self.totals)
            self.lines[place][_ROWS[name]] += amounts
