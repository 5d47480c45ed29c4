"""Check a sweep's jobs before any trains. Importing this does not load torch."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hydra.core.utils import env_override

from zoo.errors import UserError
from zoo.sweep.configs import JobRequest
from zoo.sweep.mailbox import EventWriter
from zoo.sweep.origin import Origin
from zoo.system.processes import import_for_good

if TYPE_CHECKING:
    from zoo.jobs.job import Job

_FINGERPRINT_DIGITS = 12


def folder_name(job: "Job") -> str:
    return f"{job.label}-{job.info.fingerprint[:_FINGERPRINT_DIGITS]}"


@dataclass(frozen=True)
class TypedSettings:
    """What the user asked of a job, and what the job would not obey."""

    request: JobRequest
    ignored: Mapping[str, str]
    """Why the job has no use for a typed key, by key."""


@dataclass(frozen=True)
class CheckedJob(TypedSettings):
    """A job that can run, with the names that its fingerprint gives it."""

    label: str
    name: str
    """The name of the job's folder."""


def refuse_ignored(jobs: Iterable[TypedSettings], *, each_value: bool = True) -> None:
    """Refuses a typed setting that none of the jobs that have it would obey."""
    reasons: dict[str, list[str | None]] = {}
    for job in jobs:
        for key, word in job.request.typed.items():
            reasons.setdefault(word if each_value else key, []).append(job.ignored.get(key))
    for setting, causes in reasons.items():
        if all(causes):
            raise UserError(f"{setting} would have no effect. {causes[0]}")


@dataclass(frozen=True)
class CheckJobs:
    """The worker with index 0 checks every job. The others load the libraries meanwhile.

    Loading them takes seconds, which a sweep would pay twice if it checked in its own process.
    """

    origin: Origin
    requests: Sequence[JobRequest]

    def __call__(self, index: int) -> list[CheckedJob]:
        with self.origin.served(EventWriter(self.origin.mailbox, index)):
            if index:
                self._load_libraries()
                return []
            return [self._check(request) for request in self.requests]

    def _check(self, request: JobRequest) -> CheckedJob:
        try:
            with env_override(dict(request.environment)):
                job = self.origin.job(request)
                job.check()
                ignored = {key: why for key in request.typed if (why := job.ignored(key))}
                return CheckedJob(request.without(ignored), ignored, job.label, folder_name(job))
        except UserError as error:
            choices = [
                f"{group}={name}"
                for group, name in request.names.items()
                if self._varies(group) and group in request.config
            ]
            if not choices:
                raise
            raise UserError(f"With {' '.join(choices)}: {error}") from error

    def _varies(self, group: str) -> bool:
        return len({request.names.get(group) for request in self.requests}) > 1

    def _load_libraries(self) -> None:
        nodes = [node for request in self.requests for node in request.config.values()]
        targets = {str(node.get("_target_")) for node in nodes if isinstance(node, Mapping)}
        for module in ("zoo.jobs.runner", *(target.rpartition(".")[0] for target in targets)):
            # The checking worker reports what is wrong with a target.
            with suppress(Exception):
                import_for_good(module)
