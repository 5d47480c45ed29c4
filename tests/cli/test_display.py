"""The progress display, driven by a clock of the test's own."""

import io
import logging

from rich.console import Console

from zoo.cli.display import Display, showing_progress
from zoo.sweep.mailbox import EventWriter, open_mailbox
from zoo.sweep.monitor import Monitor
from zoo.system import progress


class Screen:
    def __init__(self, terminal):
        self.now = 0.0
        self.file = io.StringIO()
        console = Console(
            file=self.file, width=100, force_terminal=terminal, force_interactive=terminal
        )
        self.display = Display(console, lambda: self.now)

    def after(self, seconds, advance=None, amount=1):
        """What is written once this much more time has passed and work is done."""
        self.now += seconds
        if advance:
            advance(amount)
        start = self.file.tell()
        self.display.tick()
        return self.file.getvalue()[start:]


def test_a_terminal_shows_the_share_and_the_time_remaining_with_names_as_plain_text():
    screen = Screen(terminal=True)
    with screen.display.track("[bold]run[/x]", 10) as advance:
        shown = screen.after(120, advance, 2)
    assert all(part in shown for part in ("[bold]run[/x]", "20%", "8 min left"))


def test_work_that_was_already_done_does_not_shorten_the_estimate():
    screen = Screen(terminal=False)
    with screen.display.track("Resuming", 10) as advance:
        advance(6)
        assert screen.after(1800, advance) == "Resuming: 70%, 1 h 30 min left\n"


def test_a_sweep_is_not_said_to_end_before_its_slowest_running_job():
    screen = Screen(terminal=False)
    with screen.display.track("Sweep", 2) as sweep, screen.display.track("Slow job", 10) as job:
        screen.now = 60
        job(1)
        assert screen.after(0, sweep, 1.1) == "Sweep: 55%, 9 min left\n"


def test_a_jobs_slow_first_step_does_not_set_the_sweeps_estimate():
    screen = Screen(terminal=False)
    with screen.display.track("Sweep", 2) as sweep, screen.display.track("Job", 400) as job:
        screen.now = 10
        job(1)
        assert screen.after(0, sweep) == "Sweep: 50%, 10 s left\n"


def test_quick_work_shows_nothing():
    screen = Screen(terminal=True)
    with screen.display.track("Quick", 2) as advance:
        screen.after(0.5, advance)
    assert screen.file.getvalue() == ""


def test_a_log_gets_a_few_plain_lines_however_long_the_work():
    screen = Screen(terminal=False)
    with screen.display.track("Outer", 1000) as advance, screen.display.track("Inner", 1):
        lines = "".join(screen.after(60, advance) for _ in range(1000)).splitlines()
    assert len(lines) == 10
    assert all(line.startswith("Outer: ") and "\x1b" not in line for line in lines)


def test_a_warning_goes_to_standard_error_once(capsys):
    with showing_progress():
        for _ in range(3):
            logging.getLogger("zoo.anything").warning("Only %d rows.", 5)
    assert capsys.readouterr() == ("", "warning: Only 5 rows.\n")


def test_a_workers_progress_reaches_its_own_bar_and_the_sweeps(tmp_path):
    screen, overall = Screen(terminal=True), []
    with open_mailbox(tmp_path) as mailbox, progress.listen(screen.display.track):
        monitor, worker = (
            Monitor(mailbox, {7: "job seven"}, overall.append),
            EventWriter(mailbox, 7),
        )
        with monitor.following(), worker.track("Folds", 4) as advance:
            with worker.track("Inner", 1) as inner:
                inner(1)
            advance(1)
            monitor.poll()
            shown = screen.after(2)
            assert "job seven" in shown and "25%" in shown and "Inner" not in shown
            assert sum(overall) == 0.25
            worker.send("end", None)
    assert sum(overall) == 1
    assert monitor.ended == {7: None}


def test_a_pipe_gets_the_progress_of_compiling_while_jobs_are_checked():
    screen = Screen(terminal=False)
    with screen.display.track("Loading and checking", 0):
        assert screen.after(6) == "Loading and checking...\n"
        with screen.display.track("Extracting", 10_000) as advance:
            assert screen.after(60, advance, 2500) == "Extracting: 25%, 3 min left\n"
            assert screen.after(60, advance, 2500) == "Extracting: 50%, 2 min left\n"
