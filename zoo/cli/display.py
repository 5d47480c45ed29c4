"""Progress and warnings on standard error: bars on a terminal, a few plain lines elsewhere."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from zoo.cli.messages import printable, say
from zoo.system import progress

if TYPE_CHECKING:
    from rich.console import Console
    from rich.live import Live

_TICK = 0.25
_SHOWN_AFTER = 1.0
"""The seconds after which work is shown. Quicker work would only flicker."""
_FIRST_LINE_AFTER = 5.0
_BETWEEN_LINES = 30.0
_MOST_BARS = 9
_TELLING_SHARE = 0.02
"""The share of a job from which its pace counts. Less than that is mostly its start-up."""


def _duration(seconds: float) -> str:
    """Words a duration coarsely, so that the figure does not change at every glance."""
    if seconds < 57.5:
        return f"{max(5, 5 * round(seconds / 5))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


@dataclass(eq=False)
class _TrackedWork:
    description: str
    total: float
    started: float
    done: float = 0.0
    skipped: float = 0.0
    """The work that was done at once, such as stored folds, which says nothing of the pace."""
    advanced: float = 0.0
    last_line: tuple[float, float] | None = None
    """The time and the share of the latest plain line."""

    @property
    def share(self) -> float:
        return min(self.done / self.total, 1.0) if self.total > 0 else 0.0

    def seconds_left(self, now: float) -> float | None:
        if self.done <= self.skipped:
            return None
        pace = (self.advanced - self.started) / (self.done - self.skipped)
        return pace * (self.total - self.done) - (now - self.advanced)


def _remaining(work: _TrackedWork, parts: Sequence[_TrackedWork], now: float) -> str:
    """Words the time that `work` still needs, which is at least that of each running part."""
    if work.seconds_left(now) is None or work.share == 1:
        return ""
    telling = [part for part in parts if part.done - part.skipped > _TELLING_SHARE * part.total]
    return f"{_duration(max(part.seconds_left(now) or 0 for part in (work, *telling)))} left"


class Display:
    """Shows the work that `track` announces, as of the latest `tick`; by default on stderr."""

    def __init__(
        self, console: "Console | None" = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._given = console
        self._clock = clock
        self._works: list[_TrackedWork] = []
        self._live: Live | None = None
        self._lock = threading.RLock()

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console  # Only now: a quick command shows nothing.

        interactive = None if sys.stderr.isatty() else False
        return self._given or Console(stderr=True, force_interactive=interactive)

    @contextmanager
    def track(self, description: str, total: float) -> Iterator[progress.Advance]:
        work = _TrackedWork(printable(description), total, self._clock())

        def advance(amount: float) -> None:
            with self._lock:
                work.done += amount
                work.advanced = self._clock()
                if work.advanced - work.started < _TICK:
                    work.skipped = work.done

        with self._lock:
            self._works.append(work)
        try:
            yield advance
        finally:
            with self._lock:
                self._works.remove(work)
                if not self._works:
                    # At once, because the command's own output comes next.
                    self.clear()

    def tick(self) -> None:
        with self._lock:
            now = self._clock()
            shown = [work for work in self._works if now - work.started >= _SHOWN_AFTER]
            if not shown:
                self.clear()
            elif self._console.is_interactive:
                self._draw(shown, now)
            else:
                self._write_line(shown, now)

    def clear(self) -> None:
        with self._lock:
            if self._live:
                self._live.stop()
                self._live = None

    def _draw(self, works: list[_TrackedWork], now: float) -> None:
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        width = self._console.width
        grid = Table.grid(padding=(0, 1))
        grid.add_column(width=max(10, min(54, width - 44)), no_wrap=True, overflow="ellipsis")
        grid.add_column(width=max(4, min(22, width - 32)))
        grid.add_column(width=4, justify="right")
        grid.add_column(no_wrap=True, style="dim")
        for place, work in enumerate(works[:_MOST_BARS]):
            known = work.total > 0
            grid.add_row(
                Text(f"  {work.description}" if place else work.description),
                ProgressBar(1, work.share, complete_style="cyan") if known else "",
                f"{int(100 * work.share)}%" if known else "",
                _remaining(work, [] if place else works, now)
                if known
                else f"{now - work.started:.0f} s so far",
            )
        if len(works) > _MOST_BARS:
            grid.add_row(f"  and {len(works) - _MOST_BARS} more")
        if not self._live:
            self._live = Live(
                console=self._console,
                auto_refresh=False,
                transient=True,
                # Rich would otherwise move piped results to standard error.
                redirect_stdout=sys.stdout.isatty(),
            )
            self._live.start()
        self._live.update(grid, refresh=True)

    def _write_line(self, works: list[_TrackedWork], now: float) -> None:
        """Writes at most one line for each tenth of the outermost work whose size is known."""
        work = next((work for work in works if work.total > 0), works[0])
        if work.last_line:
            then, share = work.last_line
            due = now - then >= _BETWEEN_LINES and work.share - share >= 0.1
        else:
            due = now - work.started >= _FIRST_LINE_AFTER
        if due and work.share < 1:
            work.last_line = (now, work.share)
            remaining = _remaining(work, works, now)
            state = f": {int(100 * work.share)}%, {remaining}" if remaining else "..."
            print(f"{work.description}{state}", file=self._console.file, flush=True)


class _Messages(logging.Handler):
    """Prints each warning only once, since every job of a sweep says the same about its data."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        line = f"{record.levelname.lower()}: {record.getMessage()}"
        if line not in self._said:
            self._said.add(line)
            with suppress(OSError):
                say(line)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Shows progress and warnings while a command runs."""
    display = Display()
    finished = threading.Event()

    def keep_up() -> None:
        # A closed or full standard error must not stop the work.
        with suppress(OSError):
            while not finished.wait(_TICK):
                display.tick()

    ticker = threading.Thread(target=keep_up, daemon=True)
    messages = _Messages()
    logging.getLogger().addHandler(messages)
    ticker.start()
    try:
        with progress.listen(display.track):
            yield
    finally:
        finished.set()
        ticker.join()
        display.clear()
        logging.getLogger().removeHandler(messages)
