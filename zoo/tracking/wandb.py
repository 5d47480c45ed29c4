"""Weights & Biases: a run for each job, and a summary run for each sweep."""

import hashlib
import logging
import os
import re
import shlex
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.results.comparison import compare
from zoo.results.export import Grid, to_grid
from zoo.results.files import RESULT, read_result
from zoo.results.records import JobInfo
from zoo.system import settings
from zoo.system.files import write_atomically
from zoo.system.processes import shared_folder
from zoo.tracking import client, content
from zoo.tracking.base import Tracker, followed_by

if TYPE_CHECKING:
    from wandb import Run

log = logging.getLogger(__name__)

_FAILURES = Exception, SystemExit
"""W&B exits when its helper process fails."""
_GAVE_UP = "wandb-offline"
"""A file in a command's shared folder, which tells all its workers to stay offline."""
_AFTER_LIVE = 10**7
"""The step at which a finished job's curves start, if its run also has live ones."""
PROJECT = "kernel-zoo"


def _cause(error: BaseException) -> str:
    return " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__


@contextmanager
def _harmless(out: Path) -> Iterator[None]:
    """Turns a failure of W&B into a warning."""
    try:
        yield
    except _FAILURES as error:
        # The same words for every job, so that the command line says them once.
        log.warning(
            "W&B could not log (%s). The results in %s are whole; logger=none turns W&B off.",
            _cause(error),
            out,
        )


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _run_id(group: str, fingerprints: Iterable[str]) -> str:
    """Returns the same id at every attempt, so that a run is resumed and not made again."""
    return _digest(part.encode(errors="replace") for part in (group, *sorted(fingerprints)))[:16]


def _live_mark(out: Path, run_id: str) -> Path:
    """Returns the file that shows that a run's first steps were taken by live curves."""
    return out / "wandb" / "live" / run_id


def _define_axes(run: "Run", curves: Iterable[str] = ()) -> None:
    """Gives the live curves their own axis, and the finished `curves` the epoch within a fold."""
    run.define_metric(f"{content.LIVE}*", step_metric=content.LIVE + content.EPOCH)
    # By name, because W&B picks at random among the patterns that a name matches.
    for name in curves:
        run.define_metric(name, step_metric=content.EPOCH)


def _job_options(info: JobInfo, group: str) -> dict[str, Any]:
    """Returns the arguments of `wandb.init` that make a job's live and finished run the same."""
    run_id = _run_id(group, [info.fingerprint])
    return {"id": run_id, "name": content.run_name(info), "job_type": content.JOB}


def _table(grid: Grid) -> Any:
    import wandb

    header, lines = grid
    # W&B checks every cell's type, and takes twice as long where a cell may be empty.
    gaps = [None in column for column in zip(*lines, strict=True)]
    return wandb.Table(columns=list(header), data=lines, optional=gaps)


@dataclass(frozen=True)
class _DraftRun:
    """A run that is yet to be logged."""

    options: dict[str, Any]
    """The arguments of `wandb.init`."""
    fill: Callable[["Run"], None]
    """Logs the run's content. It numbers each step, so that a resumed run gets none twice."""


def _job_draft(folders: Sequence[Path], out: Path, group: str) -> _DraftRun:
    (folder,) = folders
    result = read_result(folder)
    options = _job_options(result.info, group)

    def fill(run: "Run") -> None:
        history = list(content.history(result))
        _define_axes(run, history[0].keys() - {content.EPOCH} if history else ())
        tables = {
            content.FOLD_TABLE: _table(content.fold_table(result)),
            content.PREDICTION_TABLE: _table(content.prediction_table(result)),
        }
        first = _AFTER_LIVE if _live_mark(out, options["id"]).exists() else 0
        for step, values in enumerate([*history, tables], first):
            run.log(values, step=step, commit=True)
        run.summary.update(content.summary(result))
        for path in sorted(folder.glob("checkpoint*/")):
            label = f"{content.setup_name(result)}-seed{result.info.seed}-{path.name}"
            run.log_artifact(path, name=re.sub(r"[^A-Za-z0-9_.-]", "_", label)[-120:], type="model")

    about = {"config": content.config(result), "notes": "\n".join(result.info.notes) or None}
    return _DraftRun(options | about, fill)


def _summary_draft(folders: Sequence[Path], out: Path, group: str) -> _DraftRun | None:
    from zoo.results.plots import plots  # matplotlib is slow to import

    report = compare(folders)
    if not report.sections:
        return None
    # Drawn first, so that a plot that fails leaves no half-made run.
    pictures = [(plot, plot.render("png")) for plot in plots(report)]

    def fill(run: "Run") -> None:
        import wandb

        run.log({content.COMPARISON_TABLE: _table(to_grid(report))}, step=0, commit=True)
        # A step for each plot: W&B wants the images of one step to have one size.
        with tempfile.TemporaryDirectory(dir=out, prefix=".plots-") as scratch:
            for step, (plot, picture) in enumerate(pictures, start=1):
                path = Path(scratch, f"{plot.name}.png")
                path.write_bytes(picture)
                image = wandb.Image(str(path), caption=f"{plot.title}. {plot.caption}")
                run.log({content.PLOTS: image}, step=step, commit=True)

    run_id = _run_id(group, (read_result(folder).info.fingerprint for folder in folders))
    about = {"id": run_id, "name": f"{group} summary", "job_type": content.SUMMARY}
    return _DraftRun(about | {"config": {"jobs": report.jobs}}, fill)


class WandbTracker(Tracker):
    """Logs to W&B, online if `WANDB_MODE=online` and the server has not failed, else offline.

    `project` and `entity` are by default those of `WANDB_PROJECT` and `WANDB_ENTITY`.
    """

    def __init__(
        self, project: str | None = None, entity: str | None = None, timeout: float = 20
    ) -> None:
        project = project or os.environ.get("WANDB_PROJECT") or PROJECT
        entity = entity or os.environ.get("WANDB_ENTITY") or None
        self._where: dict[str, Any] = {"project": str(project), "entity": entity}
        self._patience = settings.between("logger.timeout", timeout, 0, 86400)
        self._gave_up = False

    @contextmanager
    def following(self, info: JobInfo, out: Path, group: str) -> Iterator[None]:
        """Online, sends each epoch to the job's run, which `log_job` later completes."""
        opened = ExitStack()

        @cache
        def live_run() -> "Run":
            options = _job_options(info, group) | self._where
            options |= {"group": group, "config": dict(info.config)}
            write_atomically(_live_mark(out, options["id"]), "")
            opening = client.open_run(out, True, self._patience, "training", **options)
            _define_axes(run := opened.enter_context(opening))
            return run

        def send(metrics: Mapping[str, float]) -> None:
            if self._online():
                with self._or_offline(out):
                    run = live_run()
                    run.log(content.live_point(metrics, run.step + 1))

        try:
            with followed_by(send):
                yield
        except BaseException as error:
            # The run ends as a failed one, and the error stays the job's.
            with suppress(*_FAILURES):
                opened.__exit__(type(error), error, error.__traceback__)
            raise
        with self._or_offline(out):
            opened.close()

    @contextmanager
    def _or_offline(self, out: Path) -> Iterator[None]:
        """Answers a failure of W&B by logging the rest of the command offline."""
        try:
            yield
        except _FAILURES as error:
            with _harmless(out):
                self._give_up(error, out)

    def log_job(self, folder: Path, out: Path, group: str) -> None:
        with _harmless(out):
            self._log(_job_draft, [folder], out, group)

    def log_sweep(self, folders: Sequence[Path], out: Path, group: str) -> None:
        finished = [folder for folder in folders if (folder / RESULT).is_file()]
        with _harmless(out):
            # A kill or a failure of W&B may have come between a job's result and its run.
            for folder in finished:
                self._log(_job_draft, [folder], out, group)
        if len(finished) > 1:
            with _harmless(out):
                self._log(_summary_draft, finished, out, group)

    def _log(
        self,
        drafted: Callable[[Sequence[Path], Path, str], _DraftRun | None],
        folders: Sequence[Path],
        out: Path,
        group: str,
    ) -> None:
        """Logs one run for just the results now in `folders`, unless a receipt shows it done."""
        if client.mode() == "disabled":
            return
        results = _digest(sorted((folder / RESULT).read_bytes() for folder in folders))
        server = [os.environ.get(name) for name in ("WANDB_BASE_URL", "WANDB_ENTITY")]
        stored = out / "wandb" / "logged" / results
        sent = stored.with_suffix(f".{_digest([repr((server, self._where)).encode()])[:16]}")
        online = self._online()
        if sent.exists() or (stored.exists() and not online):
            return
        if (draft := drafted(folders, out, group)) is None:
            return

        def attempt(online: bool, receipt: Path) -> None:
            options = draft.options | self._where | {"group": group}
            with client.open_run(out, online, self._patience, results[:16], **options) as run:
                draft.fill(run)
            write_atomically(receipt, "")

        if online:
            with self._or_offline(out):
                return attempt(True, sent)
        if not stored.exists():
            attempt(False, stored)

    def _online(self) -> bool:
        shared = shared_folder()
        gave_up = self._gave_up or bool(shared and (shared / _GAVE_UP).exists())
        return client.mode() not in ("offline", "dryrun", "disabled") and not gave_up

    def _give_up(self, error: BaseException, out: Path) -> None:
        self._gave_up = True
        try:
            if shared := shared_folder():
                (shared / _GAVE_UP).touch(exist_ok=False)
        except FileExistsError:
            return
        log.warning(
            "W&B did not take a run (%s), so the rest is logged offline. To upload later, run "
            "this command again with out=%s, or: wandb sync %s/offline-run-*",
            _cause(error),
            shlex.quote(str(out)),
            shlex.quote(str(out / "wandb")),
        )
