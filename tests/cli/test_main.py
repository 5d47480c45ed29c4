"""What every command has in common: its errors, its imports and Ctrl-C."""

import logging
import signal
import sys
import time

import pytest

from zoo.cli import report
from zoo.errors import UserError
from zoo.system.progress import track

ESCAPE = "a\x1b]0;title\x07\x9b2J\u202eé"
SPELLED = r"a\x1b]0;title\x07\x9b2J\u202eé"


@pytest.fixture
def command(cli, monkeypatch):
    """Run a function as if it were a command."""

    def run(function, *arguments):
        monkeypatch.setattr(report, "main", lambda _: function() or 0)
        return cli("report", *arguments)

    return run


def test_a_name_in_an_error_or_a_warning_stays_text(command):
    def fail():
        with track(ESCAPE, 1):
            logging.getLogger("zoo.anything").warning("%s is odd.", ESCAPE)
        raise UserError(f"{ESCAPE} is bad:\n\tline 1")

    assert (
        command(fail).stderr == f"warning: {SPELLED} is odd.\nerror: {SPELLED} is bad:\n\tline 1\n"
    )


def test_a_refusal_by_the_system_is_a_message_with_the_name(command, tmp_path):
    done = command((tmp_path / ("x" * 300)).mkdir)
    assert done.returncode == 2
    assert done.stderr.endswith("xxx: File name too long. Use a shorter name.\n")


@pytest.mark.parametrize("goes_on", [0, 30])
def test_ctrl_c_in_a_finalizer_still_stops_the_command(command, goes_on):
    class Profiler:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    reached = []

    def work():
        Profiler()
        time.sleep(goes_on)
        reached.append(goes_on)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = command(work)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
    assert 30 not in reached


def test_the_current_folder_is_searched_last_and_only_for_a_users_classes(
    command, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    command(lambda: 0)
    assert str(tmp_path) not in sys.path
    command(lambda: 0, "--class=mine.Model")
    assert sys.path[-1] == str(tmp_path)


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("report . --plot-format png", "Add --plots DIR"),
        ("pretrain --coverage devmap --min-count 5", "Leave out --min-count"),
        ("checkpoints pull roofline-devmap-nvidia --task coarsening", "Leave out --task"),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(cli, command, remedy):
    run = cli(*command.split())
    assert run.returncode == 2 and remedy in run.stderr
