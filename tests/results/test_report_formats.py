import base64
import csv
import io
import os
import re
from dataclasses import replace
from html.parser import HTMLParser
from importlib import metadata
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from result_samples import ROWS, SUITES, TRUTH, folds_of, write_job

from zoo.results.comparison import compare
from zoo.results.plots import plots
from zoo.results.tables import tables
from zoo.results.terminal import to_text

ODD = r"=1+1 <script>alert(1)</script> $\x{ & 5% a|b *c* _d_ [e](f)"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A job in which every name is awkward."""
    rows = [(ODD, *ROWS[0][1:]), *ROWS[1:]]
    folds = folds_of("CGCC", rows=rows, platform=ODD)
    names = {"model": ODD, "representation": ODD, "notes": (f"{ODD}\x1b[2J",)}
    return write_job(tmp_path_factory.mktemp("odd"), folds, **names)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name in ("cdfg_call_mem", "cfg"):
        for seed, answers in enumerate([TRUTH, "GGGC"]):
            facts = {"model": "ggnn_cdfg", "representation": name, "seed": seed}
            write_job(folder / f"a{name}{seed}", answers, **facts)
            write_job(folder / f"b{name}{seed}", folds_of(answers, SUITES), split="suite", **facts)
    return folder


def test_the_page_is_self_contained_and_keeps_names_as_text(cli, odd):
    page = Page(cli("report", odd, "--format", "html").stdout)
    assert "script" not in page.tags
    assert page.texts.count(ODD) > 2
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    images = [address for address in page.addresses if address.startswith("data:")]
    assert len(images) == 3
    for image in images:
        texts = ElementTree.fromstring(base64.b64decode(image.split(",")[1])).itertext()
        assert ODD in " ".join(filter(str.strip, texts))  # A long title is wrapped.


def test_markdown_renders_names_as_text(cli, odd):
    markdown = cli("report", odd, "--format", "markdown").stdout
    page = Page(MarkdownIt().enable("table").render(markdown))
    assert "table" in page.tags
    assert not page.tags & {"script", "em", "a"}
    assert page.texts.count(ODD) > 2


def test_latex_escapes_names_and_keeps_its_columns(cli, odd):
    latex = cli("report", odd, "--format", "latex").stdout
    assert r"\textless{}script\textgreater{}" in latex
    assert r"\$\textbackslash{}x\{ \& 5\% a\textbar{}b {*}c{*} \_d\_" in latex
    found = re.findall(r"\\begin\{tabular\}\{(\w+)\}\n\\toprule(.*?)\\bottomrule", latex, re.DOTALL)
    assert len(found) == 4
    for columns, body in found:
        assert {line.count(" & ") + 1 for line in body.split(r" \\")[:-1]} == {len(columns)}


def test_csv_has_numbers_and_no_formula(cli, odd):
    model, static, oracle = csv.DictReader(io.StringIO(cli("report", odd, "--format=csv").stdout))
    assert model["model"] == model["platform"] == f"'{ODD}"
    assert [float(line["accuracy"]) for line in (model, static, oracle)] == [0.75, 0.5, 1]
    assert float(oracle["speedup"]) == pytest.approx(8**0.25)


def test_no_name_can_drive_the_terminal(cli, odd):
    text = cli("report", odd, "--details").stdout
    assert ODD in text
    assert "\x1b" not in text


@pytest.mark.parametrize("width", [50, 80, 100])
def test_a_narrow_terminal_loses_no_figure(study, width):
    report = compare([study])
    narrow, wide = (
        to_text(report, tables(report.sections, True), each).plain for each in (width, None)
    )
    assert max(map(len, narrow.splitlines())) <= width
    assert sorted(re.findall(r"\d+\.\d+", narrow)) == sorted(re.findall(r"\d+\.\d+", wide))


def test_the_output_s_name_picks_the_format(cli, study, tmp_path):
    done = cli("report", study, "--output", tmp_path / "new/table.tex")
    assert (done.returncode, done.stdout) == (0, "")
    assert r"\toprule" in (tmp_path / "new/table.tex").read_text()


def test_an_output_that_is_a_pipe_or_a_link_is_written_through(cli, odd, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to("target")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    for name in ("pipe", "link"):
        assert cli("report", odd, "--output", tmp_path / name).returncode == 0
    with os.fdopen(reader) as pipe:
        assert pipe.read() == (tmp_path / "target").read_text() == cli("report", odd).stdout


def test_each_plot_that_the_results_allow_is_saved(cli, study, tmp_path):
    assert cli("report", study, "--plots", tmp_path).returncode == 0
    saved = {path.stem.removeprefix("devmap-on-toy-"): path for path in tmp_path.iterdir()}
    assert saved.keys() == {
        "memory",
        *(f"representations-{score}" for score in ("accuracy", "speedup")),
        *(f"random-{plot}" for plot in ("accuracy", "speedup", "difference")),
        *(f"suite-{plot}" for plot in ("accuracy", "speedup", "difference", "suites")),
    }
    assert "87.5" in ElementTree.parse(saved["random-accuracy"]).getroot().itertext()
    assert plots(compare([study]))[0].render("svg") == saved["memory"].read_bytes()


def test_latex_tables_have_labels_and_the_best_in_bold_and_come_one_at_a_time(cli, tmp_path):
    write_job(tmp_path / "a", "GCCC")
    write_job(tmp_path / "b", "GGGC", model="tree")
    write_job(tmp_path / "c", "GCCC", split="kernel")
    labels = re.findall(r"\\label\{(.*)\}", cli("report", tmp_path, "--format=latex").stdout)
    assert len(set(labels)) == len(labels) == 8
    latex = cli("report", tmp_path, "--format=latex", "--table", labels[0]).stdout
    assert re.findall(r"\\label\{(.*)\}", latex) == ["tab:devmap-on-toy-random-amd-scores"]
    assert r"net/tokens & 1 & \textbf{75.0} & \textbf{75.0} & \textbf{1.41} & 10 &" in latex
    assert r"tree/tokens & 1 & \textbf{75.0} & \textbf{75.0} & 1.00 & 10 &" in latex
    assert "oracle &  & 100.0" in latex
    assert cli("report", tmp_path, "--table", "intervals").stdout.count("95% intervals") == 2
    done = cli("report", tmp_path, "--table", "nvidia")
    assert (done.returncode, "devmap-on-toy-kernel-amd-scores" in done.stderr) == (2, True)


def test_the_page_has_the_commands_and_versions(cli, tmp_path):
    write_job(tmp_path / "a", TRUTH, command="zoo model=net 'out=<b>'")
    write_job(tmp_path / "b", TRUTH, model="old", seed=3)
    texts = Page(cli("report", tmp_path, "--format", "html").stdout).texts
    assert "zoo model=net 'out=<b>'" in texts
    assert any("model=old split=random seed=3" in text for text in texts)
    assert any(f"numpy {metadata.version('numpy')}" in text for text in texts)


def test_estimates_and_curves_are_plotted_where_jobs_have_them(tmp_path):
    for share, answers in ((0.25, "CCCC"), (1, TRUTH)):
        curves = [{"val_loss": (3.0, 2.0, 1.0)}, {"val_loss": (1.0, 1.0)}]
        pairs = zip(folds_of(answers, estimate=2.0), curves, strict=True)
        folds = [replace(fold, curves=own) for fold, own in pairs]
        write_job(tmp_path / str(share), folds, settings={"split.train_share": share})
    drawn = {}
    for plot in plots(compare([tmp_path])):
        plot.draw(figure := Figure())
        drawn[plot.name.rpartition("-")[2]] = figure.axes[0]
    assert drawn["learning"].lines[0].get_xydata().tolist() == [[25, 50], [100, 100]]
    validation, training = drawn["validation"].lines[:2]
    assert (list(validation.get_ydata()), list(training.get_ydata())) == ([2, 1.5, 1], [1.5, 0.5])
    _, cpu, _ = drawn["estimates"].lines
    assert sorted(cpu.get_xydata().tolist()) == [[1, 2], [1, 2], [2, 2], [4, 2]]
    assert drawn["estimates"].get_xscale() == drawn["estimates"].get_yscale() == "log"


@pytest.mark.parametrize("suffix", ["txt", "md", "tex", "json", "csv", "html"])
def test_an_output_replaces_a_report_and_nothing_else_unless_forced(cli, odd, tmp_path, suffix):
    path = tmp_path / f"paper.{suffix}"
    path.write_text("My only copy.")
    done = cli("report", odd, "--output", path)
    assert (done.returncode, "--force" in done.stderr) == (2, True)
    assert path.read_text() == "My only copy."
    assert cli("report", odd, "--output", path, "--force").returncode == 0
    assert (
        cli("report", odd, "--output", path, "--format=markdown", "--table=suites").returncode == 0
    )
    assert cli("report", odd, "--output", path, "--format=csv").returncode == 0


def test_a_plot_replaces_no_other_drawing(cli, tmp_path):
    write_job(tmp_path / "job", TRUTH)
    own = tmp_path / "devmap-on-toy-random-speedup.svg"
    own.write_text("<svg>By hand</svg>")
    assert cli("report", tmp_path, "--plots", tmp_path).returncode == 2
    assert list(tmp_path.glob("*.svg")) == [own]
    own.write_bytes(plots(compare([tmp_path]))[0].render("svg"))
    assert cli("report", tmp_path, "--plots", tmp_path).returncode == 0
