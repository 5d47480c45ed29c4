"""What a `logger` config builds."""

from collections.abc import Sequence
from pathlib import Path


class Tracker:
    """Logs nothing, as `logger=none`.

    A tracker is called once results are safely stored. It writes only under `out`, and turns its
    own failures into warnings. `group` names the sweep.
    """

    def log_job(self, folder: Path, out: Path, group: str) -> None:
        """Log the finished job in `folder`."""

    def log_sweep(self, folders: Sequence[Path], out: Path, group: str) -> None:
        """End a command, even of one job: log what is new of the finished jobs in `folders`."""
