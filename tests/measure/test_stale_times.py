"""A measured line counts only for the code and the launch that it timed.

cases/measured-flags/both.csv was written by version 0.1.0, with --repeats 3.
"""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from zoo.datamodules.csv_file import CsvFile
from zoo.datamodules.starter import MANIFEST, MEASUREMENTS, PROFILES
from zoo.errors import UserError
from zoo.formats.fingerprints import match_lines
from zoo.formats.manifest import read_manifest
from zoo.formats.measurements import read_measurements
from zoo.measure.comparison import recorded_times

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CASES / "measured-flags", tmp_path / "my lab")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def serial_times(folder, manifest):
    cases = read_manifest(folder / manifest)
    times = recorded_times(cases, folder / "both.csv", folder / manifest)
    return [row and row["SERIAL"] for row in times]


def test_each_flag_is_set_beside_its_own_time(cli, folder):
    options = "--measured", folder / "both.csv", "--devices", PROFILES["serial"], "--json"
    (prediction,) = json.loads(cli("predict", folder / "one.yaml", *options).stdout)
    assert prediction["measured"] == {"serial": 22.7862}
    head, first, second = (folder / "both.yaml").read_text().splitlines()
    (folder / "turned.yaml").write_text("\n".join([head, second, first]))
    assert serial_times(folder, "turned.yaml") == [22.7862, 0.007653]
    edit(folder / "both.csv", ",fingerprint", ",remark")
    assert serial_times(folder, "turned.yaml") == [22.7862, 0.007653]


def test_a_line_of_other_inputs_is_named_and_not_used(folder, caplog):
    edit(folder / "both.yaml", 'float[n]"}}\n  -', 'float[n] = 1"}}\n  -')
    assert serial_times(folder, "both.yaml") == [None, 22.7862]
    assert "stale times of k (line 2)" in caplog.text


def test_after_an_edit_an_older_file_is_neither_compared_nor_trained_on(folder):
    assert len(CsvFile(folder / "both.csv").table("local").rows) == 2
    edit(folder / "k.cl", "0.1f", "0.2f")
    with pytest.raises(UserError, match=r"stale times of k \(lines 2, 3\).* zoo measure"):
        serial_times(folder, "both.yaml")
    with pytest.raises(
        UserError, match=r"lines 2, 3: the times are stale.* zoo measure .*both.yaml"
    ):
        CsvFile(folder / "both.csv").table("local")


def test_training_on_a_stale_line_is_refused_with_the_command_that_mends_it(
    cli, folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("POCL_DEVICES", "basic pthread")
    (folder / "k.cl").write_text('#include "k.h"\nkernel void k(global float *o) { *o = ONE; }')
    (folder / "k.h").write_text("#define ONE 1")
    options = "--repeats", 2, "--device", "a=serial", "--device", "b=parallel"
    output = tmp_path / "times.csv"
    assert cli("measure", folder / "one.yaml", "-o", output, *options).returncode == 0
    (folder / "k.h").write_text("#define ONE 2")
    with pytest.raises(UserError, match="line 2: the times are stale") as refusal:
        CsvFile(output).table("local")
    _, *command = shlex.split(str(refusal.value).partition("Measure again: ")[2])
    assert cli(*command).returncode == 0
    assert CsvFile(output).table("local").choices == ("A", "B")


@pytest.mark.parametrize("name", ["starter.csv", "calibrated.csv", "coarsening.csv"])
def test_the_shipped_times_are_of_the_shipped_kernels(name):
    matches = match_lines(read_manifest(MANIFEST), read_measurements(MEASUREMENTS.with_name(name)))
    assert all(match and not match.is_stale for match in matches)
