"""The interface of what a `logger` config builds, and how a fit's epochs reach it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from zoo.results.records import JobInfo

Follower = Callable[[Mapping[str, float]], None]
"""Takes what one epoch of a fit logged, such as `train_loss`."""

_follower: ContextVar[Follower | None] = ContextVar("follower", default=None)


def announce(metrics: Mapping[str, float]) -> None:
    """Hands an epoch's metrics to whatever follows the job that this thread runs."""
    if follower := _follower.get():
        follower(metrics)


@contextmanager
def followed_by(follower: Follower) -> Iterator[None]:
    token = _follower.set(follower)
    try:
        yield
    finally:
        _follower.reset(token)


class Tracker:
    """The base of all trackers. By itself it logs nothing, as `logger=none`.

    `log_job` and `log_sweep` are called once results are safely stored. They write only under
    `out`, and turn their own failures into warnings. `group` names the sweep.
    """

    logs_fits = False
    """Whether `fit_logger` gives a logger."""

    def fit_logger(self, folder: Path, fit: str) -> Mapping[str, Any] | None:
        """Returns the config of the Lightning logger for one fit of a job, such as `amd-fold3`.

        Call it only as that fit starts: it may clear what an earlier attempt at the fit logged.
        """
        return None

    def following(self, info: JobInfo, out: Path, group: str) -> AbstractContextManager[None]:
        """Returns the context in which a job trains, for a tracker that shows it meanwhile."""
        return nullcontext()

    def log_job(self, folder: Path, out: Path, group: str) -> None:
        """Logs the finished job in `folder`."""

    def log_sweep(self, folders: Sequence[Path], out: Path, group: str) -> None:
        """Ends a command, even of one job, by logging what is new of the jobs in `folders`."""
