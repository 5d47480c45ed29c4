"""What a launch leaves open about a kernel's work, as data. `assumptions` puts it into words."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class GuessedLoop:
    """A loop that runs in the launch, and whose trip count is a guess."""

    file: str
    line: int
    trips_line: int
    """The key by which `Launch.trips` corrects the guess, or 0 if it cannot."""
    trips: float
    """How often the body is taken to run each time that the loop is entered."""
    cause: Literal["data", "argument", "endless"]
    """Whether data ends the loop, an argument that was left out would, or nothing is seen to."""


@dataclass(frozen=True)
class Unknowns:
    """What the counts of one launch had to guess. Each missing argument is in one field only."""

    loop_arguments: tuple[str, ...] = ()
    """Missing arguments in the tests of a loop that runs, and whose trips are not stated."""
    branch_arguments: tuple[str, ...] = ()
    """Missing arguments that decide a branch, other than a loop's test or a bounds check of ids."""
    guard_arguments: tuple[str, ...] = ()
    """Missing arguments that only bound the ids or shape addresses."""
    local_buffers: tuple[str, ...] = ()
    """The `__local` pointers whose sizes were left out."""
    loops: tuple[GuessedLoop, ...] = ()
    dimensions: int = 1
    """How many dimensions of ids the kernel reads: 2 if it asks for an id of dimension 1."""
    declares_group: bool = False
    """Whether the kernel has `reqd_work_group_size`, for which some drivers allow larger groups."""
