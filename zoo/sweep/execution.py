"""What a launcher runs to train a job. Importing this does not load torch."""

import gc
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from hydra.core.utils import env_override

from zoo.errors import UserError
from zoo.sweep import slurm
from zoo.sweep.checking import folder_name
from zoo.sweep.configs import JobRequest
from zoo.sweep.job_folder import is_finished, locked, log_error, output_logged
from zoo.sweep.mailbox import EventWriter
from zoo.sweep.origin import Origin
from zoo.system import progress


def describe(error: BaseException) -> str:
    """Returns one sentence on what went wrong."""
    if cause := slurm.cause_of(error):
        return cause
    if isinstance(error, UserError):
        return str(error)
    first = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first}." if first else f"{type(error).__name__}."


@dataclass(frozen=True)
class TrainJob:
    """Runs the job that is posted under an index, and returns why it failed, or None."""

    origin: Origin
    out: Path
    group: str

    def __call__(self, index: int) -> str | None:
        writer = EventWriter(self.origin.mailbox, index)
        with self.origin.served(writer):
            writer.send("start")
            name, request = self.origin.mailbox.posted(index)
            failure = self._attempt(request, self.out / name)
            writer.send("end", failure)
        # Lightning's objects hold each other, and with them a job's tensors.
        gc.collect()
        return failure

    def _attempt(self, request: JobRequest, folder: Path) -> str | None:
        try:
            folder.mkdir(exist_ok=True)
            output = nullcontext() if self.origin.is_here else output_logged(folder)
            with locked(folder), output, env_override(dict(request.environment)):
                if not is_finished(folder):
                    self._run(request, folder)
        except SystemExit:
            # That is Lightning's answer to SIGTERM, and submitit's way to requeue.
            if self.origin.is_here:
                raise KeyboardInterrupt from None
            raise
        except Exception as error:
            return describe(error) + log_error(folder, error)
        return None

    def _run(self, request: JobRequest, folder: Path) -> None:
        job = self.origin.job(request)
        from zoo.jobs.runner import run_job

        # The job's bar is for training. Its data is in the cache since the check.
        with progress.listen(progress.ignore):
            name = folder_name(job)
        if name != folder.name:
            raise UserError(
                "Its data or code is not what was checked when the command started. Keep both "
                "unchanged during a sweep, and the same on every machine."
            )
        run_job(job, folder, self.out, self.group)
