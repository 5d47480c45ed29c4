"""`zoo inspect`, and the arguments that it shares with `zoo predict`."""

import io
import json
import subprocess
import sys
from importlib import resources
from itertools import pairwise
from xml.etree import ElementTree

import pytest
import yaml
from hydra.utils import get_class

from zoo.representations.base import LaunchRepresentation, SourceRepresentation

TWO = """
float twice(float x) { return 2 * x; }
kernel void rows(global float* a, int n) { for (int i = 0; i < n; i++) a[i] = twice(a[i]); }
kernel void idle() {}
"""
CLASSES = {
    file.name.removesuffix(".yaml"): get_class(config["_target_"])
    for file in (resources.files("zoo.conf") / "representation").iterdir()
    if file.name.endswith(".yaml") and (config := yaml.safe_load(file.read_text()))
}
FROM_SOURCE = sorted(name for name in CLASSES if issubclass(CLASSES[name], SourceRepresentation))
KEYS = {"graph": {"nodes", "lines", "edges"}, "sequence": {"tokens"}, "vector": {"features"}}


@pytest.fixture
def two(tmp_path):
    path = tmp_path / "deux é.cl"
    path.write_text(TWO)
    return path


def asked(name):
    needs_launch = issubclass(CLASSES[name], LaunchRepresentation)
    return ["--representation", name, *["--global", "64"] * needs_launch]


def kernels(done):
    return [item["kernel"] for item in json.loads(done.stdout)]


@pytest.mark.parametrize("name", FROM_SOURCE)
def test_every_representation_of_source_has_json_and_a_summary(cli, two, name):
    done = cli("inspect", two, *asked(name), "--json")
    assert (done.returncode, kernels(done)) == (0, ["rows", "idle"])
    assert set(json.loads(done.stdout)[0]) == {"file", "kernel"} | KEYS[CLASSES[name].kind]
    assert f"rows ({name})" in cli("inspect", two, *asked(name)).stdout


def test_no_representation_imports_torch(two):
    code = (
        "import sys; from zoo.cli.main import main\n"
        f"for words in {list(map(asked, FROM_SOURCE))}:\n"
        "    assert main(['inspect', sys.argv[1], *words]) == 0\n"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code, two], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["ast", "ast_df", "cfg", "cdfg_call_mem"])
def test_a_drawing_has_every_node_and_edge_and_no_overlap(cli, two, tmp_path, name):
    arguments = ("inspect", two, "-r", name, "--kernel", "rows")
    (graph,) = json.loads(cli(*arguments, "--json").stdout)
    assert cli(*arguments, "--svg", tmp_path / "g.svg").returncode == 0
    svg = ElementTree.parse(tmp_path / "g.svg")
    nodes = svg.findall(".//{*}g[@class='node']")
    assert [node.findtext("{*}text") for node in nodes] == graph["nodes"]
    drawn = [path.get("class") for path in svg.findall(".//{*}path[@class]")]
    assert drawn == [kind for *_, kind in graph["edges"]]
    boxes = sorted([int(node[0].get(key)) for key in ("y", "x", "width")] for node in nodes)
    assert all(a[0] < b[0] or a[1] + a[2] < b[1] for a, b in pairwise(boxes))


def test_macros_headers_and_standard_input(cli, tmp_path, monkeypatch):
    (tmp_path / "h.h").write_text("kernel void NAME(global atomic_int* a) {}")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"#include <h.h>")))
    done = cli("inspect", "-", "-I", tmp_path, "-DNAME=given", "--std", "3.0", "--json")
    assert kernels(done) == ["given"]


def test_one_bad_file_of_a_folder_does_not_stop_the_others(cli, two):
    (two.parent / "bad.CL").write_text("kernel void k() {\n oops; }")
    (two.parent / "._junk.cl").write_bytes(bytes(9))
    done = cli("inspect", two.parent, "--json")
    assert (done.returncode, kernels(done)) == (1, ["rows", "idle"])
    assert "bad.CL:2:2: use of undeclared identifier 'oops'" in done.stderr
    assert "junk" not in done.stderr
    alone = cli("inspect", two.parent / "bad.CL", "--json")
    assert (alone.returncode, alone.stdout) == (2, "")


def test_the_name_of_a_bad_file_among_others_cannot_steer_the_terminal(cli, two):
    errors = cli("inspect", two, two.with_name("gone\x1b[2J.cl")).stderr
    assert r"gone\x1b[2J.cl" in errors and "\x1b" not in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kernel", "row"], "Did you mean rows"),
        (["-r", "cdgf"], "Did you mean cdfg"),
        (["-r", "grewe"], "columns of a published data set"),
        (["-r", "tokens", "--svg", "g.svg"], "draws graphs"),
        (["--std", "9"], "CL1.2"),
        (["-D", "=1"], "NAME=VALUE"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2(cli, two, arguments, message):
    done = cli("inspect", two, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_drawing_replaces_only_a_drawing_unless_it_is_forced(cli, two, tmp_path):
    header = tmp_path / "defs.h"
    header.write_text("#define N 4")
    for path in header, two:
        before, done = path.read_text(), cli("inspect", two, "--svg", path)
        assert (done.returncode, "--force" in done.stderr, path.read_text()) == (2, True, before)
    assert cli("inspect", two, "--svg", header, "--force").returncode == 0
    assert cli("inspect", two, "--svg", header).returncode == 0


def test_a_missing_file_or_an_empty_folder_is_named(cli, tmp_path):
    assert "absent.cl: No such file" in cli("inspect", tmp_path / "absent.cl").stderr
    assert "holds no .cl" in cli("inspect", tmp_path).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("name", ["cdfg_call_mem", "ast_df"])
def test_a_file_name_that_is_not_utf_8_is_shown_and_drawn(cli, tmp_path, name):
    path, picture = tmp_path / "d\udce9" / "caf\udce9.cl", tmp_path / "k.svg"
    path.parent.mkdir()
    path.write_text('#include "two.h"')
    path.with_name("two.h").write_text(TWO)
    assert "d?/caf?.cl: rows" in cli("inspect", path, "-r", name).stdout
    assert cli("inspect", path, "-r", name, "--svg", picture).returncode == 0
    assert "d?/caf?.cl: rows" in "".join(ElementTree.parse(picture).getroot().itertext())
