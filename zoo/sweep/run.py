"""A command's jobs: check them, then run those that are not finished."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.utils import env_override

from zoo.errors import UserError
from zoo.sweep import slurm
from zoo.sweep.checking import CheckedJob, CheckJobs
from zoo.sweep.configs import JobRequest, SweepPlan
from zoo.sweep.execution import TrainJob, describe
from zoo.sweep.job_folder import is_finished, log_error
from zoo.sweep.launchers import Dispatcher, place
from zoo.sweep.mailbox import open_mailbox
from zoo.sweep.monitor import Monitor
from zoo.sweep.origin import Origin
from zoo.system.processes import SHARED_FOLDER
from zoo.system.progress import ignore, track
from zoo.system.targets import build
from zoo.system.words import counted
from zoo.tracking.base import Tracker

_WANDB = ("WANDB_MODE", "WANDB_BASE_URL", "WANDB_PROJECT", "WANDB_ENTITY")
"""The variables that say where runs go. The key is left out, since a launcher may store it."""


class Sweep:
    """The distinct jobs of a command, by index. `open_sweep` makes one."""

    def __init__(self, out: Path, origin: Origin, dispatcher: Dispatcher) -> None:
        self.out = out
        self.failures: dict[int, str | None] = {}
        """Why each job that was run failed, or None."""
        self.kept = 0
        """How many jobs an earlier command had finished."""
        self._origin = origin
        self._dispatcher = dispatcher
        self._group = out.resolve().name
        self._jobs: list[CheckedJob] = []
        self._indices: dict[str, int] = {}
        self._unfinished: list[int] = []

    def __len__(self) -> int:
        return len(self._jobs)

    def folder(self, index: int) -> Path:
        return self.out / self._jobs[index].name

    def ignored(self, indices: Sequence[int]) -> set[str]:
        """Returns the typed keys that none of these jobs has a use for."""
        return set.intersection(*(set(self._jobs[index].ignored) for index in indices))

    def check(self, requests: Sequence[JobRequest]) -> list[CheckedJob]:
        """Returns the checked jobs, or raises a `UserError` for the first that cannot run."""
        check, placement = CheckJobs(self._origin, requests), self._dispatcher.placement
        monitor = Monitor(self._origin.mailbox, {}, lambda amount: None)
        with track("Loading and checking", 0), monitor.following():
            if not placement.pool:
                return check(0)
            try:
                checked = self._dispatcher.run(check, range(placement.at_once))[0]
            except BrokenExecutor as error:
                raise UserError(
                    f"One of {placement.at_once} workers died while loading, perhaps for lack of "
                    "memory. Lower hydra.launcher.n_jobs, or try hydra/launcher=basic."
                ) from error
        if isinstance(checked, Exception):
            raise checked
        return list(checked)

    def add(self, jobs: Sequence[CheckedJob]) -> list[int]:
        """Takes these jobs in, and returns their indices. Equal jobs share one."""
        for job in jobs:
            if job.name not in self._indices:
                index = self._indices[job.name] = len(self._jobs)
                self._jobs.append(job)
                if is_finished(self.folder(index)):
                    self.kept += 1
                else:
                    self._unfinished.append(index)
        return [self._indices[job.name] for job in jobs]

    def train(self) -> None:
        """Runs the jobs that wait. A failed one is noted, and does not stop the others."""
        pending = [index for index in self._unfinished if index not in self.failures]
        if not pending:
            return
        count, placement = len(pending), self._dispatcher.placement
        for index in pending:
            self._post(index, count)
        labels = {index: self._jobs[index].label for index in pending}
        task = TrainJob(self._origin, self.out.absolute(), self._group)
        # A lone job has a bar of its own, but none while it waits in a cluster's queue.
        overall = track if count > 1 or placement.cores is None else ignore
        with overall(f"Training {counted(count, 'job')}", count) as advance:
            monitor = Monitor(self._origin.mailbox, labels, advance)
            try:
                with monitor.following():
                    if placement.singly:
                        self._dispatcher.run_singly(task, pending, partial(self._end, monitor))
                    else:
                        self._run_together(task, pending, monitor)
            finally:
                self.failures |= monitor.ended

    def _post(self, index: int, among: int) -> None:
        request, placement = self._jobs[index].request, self._dispatcher.placement
        config: dict[str, Any] = {**request.config, "out": str(self.out)}
        config["workers"] = config["workers"] or placement.workers(config["threads"], among)
        # What all jobs share, such as a copied key, stays off the disk.
        particular = dict(request.environment.items() - self._origin.environment.items())
        posted = replace(request, config=config, environment=particular)
        self._origin.mailbox.post(index, self._jobs[index].name, posted)

    def _run_together(self, task: TrainJob, pending: list[int], monitor: Monitor) -> None:
        """Runs jobs side by side. After a crash each running one runs alone, to find the cause."""
        batches = deque([pending])
        while batches:
            batch = batches.popleft()
            try:
                values = self._dispatcher.run(task, batch)
            except UserError:
                raise
            except (Exception, SystemExit) as error:
                monitor.poll()
                left = [index for index in batch if index not in monitor.ended]
                suspects = [index for index in left if index in monitor.started]
                values = dict.fromkeys(suspects or left, error)
                for index in suspects:
                    monitor.close_bar(index)
                if len(suspects) > 1:
                    values = {}
                    batches.extend([index] for index in suspects)
                if suspects and (others := [index for index in left if index not in suspects]):
                    batches.append(others)
            for index, value in values.items():
                self._end(monitor, index, value)

    def _end(self, monitor: Monitor, index: int, value: str | BaseException | None) -> None:
        monitor.poll()
        if isinstance(value, BaseException):
            reason = describe(value)
            if index in monitor.started and not slurm.cause_of(value):
                reason = "Its process crashed, or was killed for its use of memory or time."
            value = reason + log_error(self.folder(index), value)
        monitor.end(index, value)

    def outcome(self) -> tuple[list[Path], list[str]]:
        """Returns the folders of the finished jobs, and a line for each of the others."""
        missing = {
            index: f"{folder.name} ({'failed' if self.failures.get(index) else 'not finished'})"
            for index in self._unfinished
            if not is_finished(folder := self.folder(index))
        }
        finished = [self.folder(index) for index in range(len(self)) if index not in missing]
        return finished, list(missing.values())

    def log_summary(self, folders: Sequence[Path]) -> None:
        """Lets the logger catch up on the finished jobs, and compare them if there are several."""
        if folders:
            # Not `Job.tracker`, which would load torch into a command whose workers did the rest.
            logger = build("logger", self._jobs[0].request.config["logger"], Tracker)
            logger.log_sweep(folders, self.out, self._group)


@contextmanager
def open_sweep(plan: SweepPlan, loader: ConfigLoader, jobs: int) -> Iterator[Sweep]:
    """Yields an empty sweep that runs up to `jobs` at a time. Leaving it stops its workers."""
    dispatcher = Dispatcher(plan.hydra, loader, place(plan, jobs))
    with (
        open_mailbox(plan.out.absolute()) as mailbox,
        env_override({SHARED_FOLDER: str(mailbox.folder)}),
    ):
        # Ray's workers inherit nothing from the command.
        ours = {k: v for k, v in os.environ.items() if k.startswith("ZOO_") or k in _WANDB}
        origin = Origin(mailbox, {**ours, **plan.requests[0].environment})
        yield Sweep(plan.out, origin, dispatcher)
