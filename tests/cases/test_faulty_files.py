"""Small files that each stand for a kind of fault, with the right result for each."""

import json
import re
import shutil
from pathlib import Path

import pytest

from zoo.datamodules.csv_file import CsvFile
from zoo.errors import UserError
from zoo.formats.manifest import read_manifest

FILES = Path(__file__).with_name("files")
OK = (FILES / "ok.csv").read_text()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "lab"))


@pytest.fixture
def train(cli):
    quick = "split=kernel split.folds=2 model=static logger=none out=out"
    return lambda file, *more: cli(
        "datamodule=csv", f"datamodule.path={file}", *quick.split(), *more
    )


def table(name, text=None, **settings):
    if text is not None:
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return CsvFile(name, **settings).table("local")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("rows-dropped.csv", "line 5: a second header has other columns"),
        (
            "tab-thousands.csv",
            "line 2: runtime_cpu '1.250' could be 1.25 or 1250; set datamodule.decimal",
        ),
        ("shifted.csv", "line 2: '1,250' may be one number"),
        ("paren-std.csv", "a statistic such as min or std is no choice"),
        ("mj-MJ.csv", "the costs mix units (MJ, mJ)"),
    ],
)
def test_a_table_in_doubt_is_refused_with_its_cause(train, name, cause):
    done = train(name)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_point_is_the_decimal_mark_between_commas_and_a_setting_decides_between_tabs():
    tabs = Path("tab-thousands.csv").read_text()
    assert table("commas.csv", tabs.replace("\t", ",")).rows[0].costs == (1.25, 900)
    assert table("tab-thousands.csv", decimal="comma").rows[0].costs == (1250, 900)


def test_a_ratio_is_no_choice_and_the_choices_are_printed(train):
    done = train("ratio.csv")
    assert done.returncode == 0
    printed = " ".join((done.stdout + done.stderr).split())
    assert "Read 2 rows of ratio.csv, with the choices CPU, GPU, in no stated unit." in printed
    assert "ignored: runtime_ratio" in printed


def test_windows_1252_is_read_in_groups_and_in_file_names():
    assert table("cp1252.csv").rows[0].application == "Bob\u2019s"
    shutil.copy("a.cl", "Bob\u2019s.cl")
    assert table("x.csv", OK.replace("a.cl", "Bob\u2019s.cl").encode("cp1252")) == table("ok.csv")


@pytest.mark.parametrize(
    "text",
    [
        "# source, runtime_cpu and runtime_gpu, from 3 runs\n" + OK,
        OK.replace("b.cl", "# slow, so again: 1, 2\n#c.cl,5,6\nb.cl"),
        OK.replace("runtime_", "runtime\u00a0").replace("a.cl", "\u00a0a.cl\u00a0"),
        OK.replace("a.cl", "my\u00a0a.cl"),
    ],
)
def test_comments_and_spaces_that_do_not_break_change_nothing(text):
    shutil.copy("a.cl", "my a.cl")
    assert table("x.csv", text) == table("ok.csv")


def test_a_total_is_named_as_one():
    with pytest.raises(UserError, match="line 4: a total or an average is no measurement"):
        table("x.csv", OK + "Total,4,4\n")


def test_a_header_with_very_many_spaces_is_read():
    """A pattern that is quadratic in them would take a quarter of an hour."""
    wide = OK.replace("runtime_gpu", f"runtime_gpu,x{' ' * 125_000}y")
    assert table("x.csv", wide) == table("ok.csv")


def test_a_name_is_text_and_an_interpolation_that_is_meant_still_works(train, monkeypatch):
    shutil.copy("ok.csv", "run${1}.csv")
    assert train("run${1}.csv").returncode == 0
    monkeypatch.setenv("DATA", str(Path.cwd()))
    assert train("${oc.env:DATA}/ok.csv").returncode == 0
    results = [json.loads(file.read_text()) for file in Path("out").rglob("result.json")]
    assert {Path(r["config"]["datamodule"]["path"]).name for r in results} == {
        "run${1}.csv",
        "ok.csv",
    }


def test_the_name_of_a_platform_is_never_a_path(train, tmp_path):
    before = set(tmp_path.rglob("*"))
    done = train("ok.csv", "save=true", "datamodule.platform=x/../../../y")
    assert done.returncode == 0 or "platform" in done.stderr
    assert all(
        Path.cwd() / "out" in (new, *new.parents) for new in set(tmp_path.rglob("*")) - before
    )


@pytest.mark.parametrize("name", ["escape.csv", "absent\x1b[2J.csv"])
def test_an_escape_stays_text_in_an_error(cli, name):
    done = cli("measure", "--compare", name, name)
    assert done.returncode == 2
    assert "\\x1b[2J" in done.stderr and "\x1b" not in done.stderr + done.stdout


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hugenum.yaml", "line 3: Cannot work out '10+...0+': it is too large"),
        ("selfmerge.yaml", r"line 2: \*a is used inside its own definition"),
        ("laughs.yaml", r"line \d+: with its aliases spelled out, .* limit of 200,000 values"),
        ("grid.yaml", "line 2: the launches pass the limit of 20,000"),
        ("wrap.yaml", "line 6: .* does not fit in 64 bits"),
    ],
)
def test_a_manifest_that_cannot_end_well_is_refused_with_its_line(name, cause):
    with pytest.raises(UserError) as caught:
        read_manifest(Path(name))
    assert re.search(cause, str(caught.value))


def test_a_comma_that_may_separate_thousands_is_refused():
    with pytest.raises(UserError, match="line 3: 16,384 could be one number or two"):
        read_manifest(Path("thousands.yaml"))


def test_a_ulong_is_filled_from_its_whole_range():
    (case,) = read_manifest(Path("ulong.yaml"))
    values = case.arguments[0].data(case.names)
    assert values.dtype == "uint64" and values.min() < 2**63 < values.max()
