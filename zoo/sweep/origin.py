"""How a worker stands in for the command that launched it. Importing this does not load torch."""

import logging
import os
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from hydra.core.utils import env_override

from zoo.sweep.configs import JobRequest
from zoo.sweep.mailbox import EventWriter, Mailbox
from zoo.system import progress
from zoo.system.processes import find_modules_here, import_for_good

if TYPE_CHECKING:
    from zoo.jobs.job import Job


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


@lru_cache(maxsize=1)
def _start_afresh(mailbox: Mailbox) -> None:
    """Forgets the data that this process loaded for an earlier command, once for each command."""
    from zoo.jobs.builders import forget

    forget()


@dataclass(frozen=True)
class Origin:
    """The command, as a worker needs to know it."""

    mailbox: Mailbox
    environment: Mapping[str, str]
    cwd: Path = field(default_factory=Path.cwd)
    process: tuple[str, int] = field(default_factory=_this_process)

    @property
    def is_here(self) -> bool:
        return self.process == _this_process()

    def job(self, request: JobRequest) -> "Job":
        import_for_good("zoo.jobs.runner")
        from zoo.jobs.job import Job

        _start_afresh(self.mailbox)
        return Job(request.config, request.names, request.command, request.changed)

    @contextmanager
    def served(self, writer: EventWriter) -> Iterator[None]:
        """Lets a worker act as if in the command's process, and live no longer than it."""
        with ExitStack() as stack:
            stack.enter_context(env_override(dict(self.environment)))
            stack.enter_context(progress.listen(writer.track))
            if not self.is_here:
                stack.enter_context(chdir(self.cwd))
                find_modules_here()
                logging.getLogger().addHandler(writer)
                stack.callback(logging.getLogger().removeHandler, writer)
                finished = threading.Event()
                stack.callback(finished.set)
                threading.Thread(target=self._watch, args=(finished,), daemon=True).start()
            yield

    def _watch(self, finished: threading.Event) -> None:
        while not self.mailbox.abandoned():
            if finished.wait(0.5):
                return
        if not finished.is_set():
            os._exit(1)
