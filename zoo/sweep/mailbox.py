"""A hidden folder under `out` through which a command and its workers talk.

Files are the one channel that every launcher has. The command posts each job under its index
in the sweep. The worker appends events to a file of that index, and the command follows them.
"""

import json
import logging
import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from zoo.errors import UserError
from zoo.sweep.configs import JobRequest
from zoo.system.files import write_atomically
from zoo.system.progress import Advance

_PREFIX = ".sweep-"
_BETWEEN_ADVANCES = 0.2


@dataclass(frozen=True)
class Mailbox:
    folder: Path

    def post(self, index: int, name: str, request: JobRequest) -> None:
        text = yaml.safe_dump([name, vars(request)], sort_keys=False)
        write_atomically(self.folder / f"{index}.yaml", text)

    def posted(self, index: int) -> tuple[str, JobRequest]:
        """Returns the name of a job's folder, and the job."""
        name, request = yaml.safe_load((self.folder / f"{index}.yaml").read_bytes())
        return name, JobRequest(**request)

    def abandoned(self) -> bool:
        """Whether the command has ended. Only its own machine can tell that it was killed."""
        try:
            if (self.folder / "host").read_text() != socket.gethostname():
                return False
            with FileLock(self.folder / "lock", timeout=0):
                return True
        except FileNotFoundError:
            return True
        except (Timeout, OSError):
            return False


@contextmanager
def open_mailbox(out: Path) -> Iterator[Mailbox]:
    """Yields a new mailbox under `out`. Folders made only for it are removed with it."""
    mailbox = Mailbox(out / f"{_PREFIX}{uuid.uuid4().hex[:12]}")
    made = [folder for folder in (out, *out.parents) if not os.path.lexists(folder)]

    def remove() -> None:
        shutil.rmtree(mailbox.folder, ignore_errors=True)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()

    with ExitStack() as stack:
        stack.callback(remove)
        try:
            mailbox.folder.mkdir(parents=True)
            stack.enter_context(FileLock(mailbox.folder / "lock"))
            # After the lock, so that no other command takes a new mailbox for an abandoned one.
            (mailbox.folder / "host").write_text(socket.gethostname())
        except OSError as error:
            raise UserError(
                f"Cannot write to {out}: {error.strerror}. Set out= to a folder that you can "
                "write, on a disk with free space."
            ) from error
        for host in list(out.glob(f"{_PREFIX}*/host")):
            if host.parent != mailbox.folder and Mailbox(host.parent).abandoned():
                shutil.rmtree(host.parent, ignore_errors=True)
        yield mailbox


class EventWriter(logging.Handler):
    """A worker's end: sends progress and, as a logging handler, warnings."""

    def __init__(self, mailbox: Mailbox, index: int) -> None:
        super().__init__(logging.WARNING)
        self._path = mailbox.folder / f"{index}.{uuid.uuid4().hex[:8]}.events"
        self._tracking = False

    def send(self, *event: object) -> None:
        # A job is worth more than its progress bar.
        with suppress(OSError), self._path.open("a") as file:
            file.write(json.dumps(event) + "\n")

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", record.levelno, record.getMessage())

    @contextmanager
    def track(self, description: str, total: float) -> Iterator[Advance]:
        """Sends the progress of the outermost work only, which makes one bar for each worker."""
        if self._tracking:
            yield lambda amount: None
            return
        done, sent, sent_at = 0.0, 0.0, time.monotonic()

        def advance(amount: float) -> None:
            nonlocal done, sent, sent_at
            done += amount
            if time.monotonic() - sent_at >= _BETWEEN_ADVANCES or done - sent >= total / 100:
                sent, sent_at = done, time.monotonic()
                self.send("share", min(done / total, 1.0) if total else 0.0)

        self._tracking = True
        self.send("track", description, total > 0)
        try:
            yield advance
        finally:
            self._tracking = False
            self.send("untrack")


class EventReader:
    """The command's end, which reads the events of all workers."""

    def __init__(self, mailbox: Mailbox) -> None:
        self._mailbox = mailbox
        self._offsets: dict[Path, int] = {}

    def events(self) -> Iterator[tuple[int, list[Any]]]:
        """Yields the events since the last call, each with its job's index."""
        for path in list(self._mailbox.folder.glob("*.events")):
            try:
                with path.open("rb") as file:
                    file.seek(self._offsets.get(path, 0))
                    *lines, unfinished = file.read().split(b"\n")
                    self._offsets[path] = file.tell() - len(unfinished)
            except OSError:
                continue
            for line in lines:
                try:
                    event = json.loads(line)
                except ValueError:  # Cut short by a full disk.
                    continue
                yield int(path.name.split(".")[0]), event
                if event[0] == "end":
                    del self._offsets[path]
                    with suppress(OSError):
                        path.unlink()
