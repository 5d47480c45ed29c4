"""The CSV that `zoo measure` writes, which is also all that it needs to resume."""

import contextlib
import csv
import io
import logging
import math
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from zoo.errors import UserError
from zoo.formats import fingerprints
from zoo.formats.case import Case
from zoo.formats.measurements import FORMAT_VERSION, read_measurements
from zoo.formats.sources import relative
from zoo.frontend.options import path_in
from zoo.measure.driver import OpenCLWorker
from zoo.measure.plan import LocalDevice, Protocol, Timing
from zoo.system.files import keep_backup, write_output
from zoo.system.text import defuse

log = logging.getLogger(__name__)

Cells = Mapping[str, object]


def relative_flags(flags: Sequence[str], folder: Path) -> list[str]:
    """Returns `flags` with their paths relative to `folder`, as a file there must give them."""
    return [
        option + relative(path, folder) if option else flag
        for flag in flags
        for option, path in [path_in(flag)]
    ]


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other commands from measuring into `path`. The lock ends with its process."""
    real = Path(os.path.realpath(path))
    lock = FileLock(real.with_name(f".{real.name[:60]}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise UserError(
            f"Another zoo measure is writing {path}. Wait for it, or choose another --output."
        ) from error
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


class MeasurementFile:
    """Holds the finished lines of `cases`, and writes them in the manifest's order."""

    task = "devmap"
    """The task that learns from the file."""
    factors: Sequence[fingerprints.Coarsening] = ()

    def __init__(
        self,
        path: Path,
        cases: Sequence[Case],
        devices: Mapping[str, LocalDevice],
        protocol: Protocol,
    ) -> None:
        self.path, self.devices, self.protocol = path, devices, protocol
        self.cases = [(self._fingerprint(case), case) for case in cases]
        self.timed = [f"{kind}_{name}" for kind in ("runtime", "spread") for name in self.choices]
        self.finished: dict[str, Cells] = {}
        self.origin = {"manifest": "", "options": ""}
        """The cells from which a reader can tell the command that measures a line again."""

    @property
    def choices(self) -> list[str]:
        return list(self.devices)

    @property
    def settings(self) -> Cells:
        """Further cells, which are the same on every line."""
        return {}

    def time(self, driver: OpenCLWorker, case: Case) -> dict[str, Timing]:
        """Times a case under each choice. A `KernelFailure` says why there are no times."""
        variants = {choice: (device, case) for choice, device in self.devices.items()}
        return driver.time_variants(variants, self.protocol)

    def _fingerprint(self, case: Case) -> str:
        devices = {choice: device.description for choice, device in self.devices.items()}
        runs = (self.protocol.warmup, self.protocol.repeats)
        return fingerprints.fingerprint(case, devices, runs, self.factors)

    def resume(self) -> None:
        """Takes over the lines of the existing file that still hold."""
        if not self.path.is_file() or not self.path.stat().st_size:
            return
        remedy = "Choose another --output, or pass --restart --force to overwrite it."
        try:
            old = read_measurements(self.path)
        except UserError as error:
            raise UserError(f"{error} {remedy}") from error
        # A full disk can cut the last line short, which leaves it with neither mark.
        torn = "fingerprint" in old.columns and not self.path.read_bytes().endswith(b"\n")
        if not all("fingerprint" in line.cells for line in old.lines[: -1 if torn else None]):
            raise UserError(f"{self.path} has lines that zoo measure did not write. {remedy}")
        wanted = {fingerprint for fingerprint, _ in self.cases}
        damaged = {fault.line for fault in old.faults}
        known = set(self._header())
        lost = len(damaged - {old.header_line})
        for line in old.lines:
            cells = {"fingerprint": "", **line.cells}
            if added := sorted(set(cells) - known if cells["fingerprint"] in wanted else ()):
                raise UserError(f"{self.path} has the added column '{added[0]}'. {remedy}")
            if line.number in damaged:
                continue
            if cells["fingerprint"] in wanted and all(name in cells for name in self.timed):
                costs = zip(old.choices, line.costs, strict=True)
                self.finished[cells["fingerprint"]] = {n: cells[n] for n in self.timed} | {
                    f"runtime_{choice.lower()}": f"{cost:.6g}"
                    for choice, cost in costs
                    if not math.isnan(cost)
                }
            else:
                lost += 1
        if lost:
            backup = keep_backup(self.path)
            log.warning(
                "%d of the lines in %s no longer match the kernels, manifest, devices or options, "
                "and are not reused. The old file is kept as %s.",
                *(lost, self.path, backup.name),
            )

    def pending(self) -> dict[str, Case]:
        return {key: case for key, case in self.cases if key not in self.finished}

    def record(self, fingerprint: str, timings: Mapping[str, Timing]) -> None:
        """Adds a line at the end of the file, which costs the same however long the file is."""
        cells = {f"runtime_{choice}": f"{t.median:.6g}" for choice, t in timings.items()}
        cells |= {f"spread_{choice}": f"{t.spread:.3g}" for choice, t in timings.items()}
        self.finished[fingerprint] = cells
        if not self.path.exists():
            self.save()
            return
        lines = [self._line(key, case) for key, case in self.cases if key == fingerprint]
        try:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(self._format(lines))
        except OSError as error:
            raise UserError(f"Cannot write {self.path}: {error.strerror}.") from error

    def save(self) -> None:
        """Writes the header and all finished lines. No file is created before it has a line."""
        lines = [self._line(key, case) for key, case in self.cases if key in self.finished]
        if lines or self.path.exists():
            write_output(self.path, ",".join(self._header()) + "\n" + self._format(lines))

    def _header(self) -> list[str]:
        # The fingerprint is last, so a line that a kill cuts short is never taken for finished.
        return [
            *("source", "kernel", "application", "suite", "flags"),
            *("size", "global", "local", "args", "transfer", "wgsize"),
            *["space"] * any(case.space for _, case in self.cases),
            *self.settings,
            *self.timed,
            "unit",
            *(f"device_{choice}" for choice in self.devices),
            *self.origin,
            *("code_digest", "format_version", "fingerprint"),
        ]

    def _format(self, lines: Sequence[Cells]) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, self._header(), lineterminator="\n")
        writer.writerows({name: defuse(str(cell)) for name, cell in line.items()} for line in lines)
        return text.getvalue()

    def _line(self, fingerprint: str, case: Case) -> Cells:
        folder, source = self.path.parent, case.kernel.source
        return {
            "source": relative(source.path, folder),
            "kernel": case.kernel.name,
            "application": case.application,
            "suite": case.suite,
            "flags": shlex.join(relative_flags(source.flags, folder)),
            **case.cells,
            **({"space": case.space} if case.space else {}),
            **self.settings,
            **self.finished[fingerprint],
            "unit": "ms",
            **{f"device_{choice}": device.description for choice, device in self.devices.items()},
            **self.origin,
            "code_digest": case.code[: fingerprints.DIGITS],
            "format_version": FORMAT_VERSION,
            "fingerprint": fingerprint,
        }
