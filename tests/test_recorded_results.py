import runpy
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def record():
    return runpy.run_path(str(ROOT / "benchmarks" / "record.py"))


def test_the_scores_in_the_docs_are_those_recorded(record):
    text = record["PAGE"].read_text(encoding="utf-8")
    assert "<!-- scores devmap random -->" in text
    assert record["page"](text, record["recorded"]()) == text


@pytest.mark.published
def test_a_recorded_command_gives_its_recorded_line(record, cli, tmp_path):
    line = next(each for each in record["recorded"]() if each["model"] == "grewe")
    done = cli(*shlex.split(line["command"])[1:], "logger=none", f"out={tmp_path}")
    assert done.returncode == 0, done.stderr
    (file,) = tmp_path.glob("*/result.json")
    assert list(record["lines_of"](record["read_result"](file.parent), record["Configs"]())) == [
        line
    ]
