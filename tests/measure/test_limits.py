"""What `zoo measure` allocates, and what it says when a device cannot run a launch."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pyopencl as cl
import pytest

from zoo.errors import UserError
from zoo.formats.manifest import read_manifest
from zoo.measure.limits import check_memory
from zoo.measure.opencl import explain

CASES = Path(__file__).with_name("cases")
TABLE = 64 * 2**10
# This runs in a process of its own, since a driver stays loaded. Its device is PoCL's, but
# reports the given largest allocation.
ALLOCATE = """
import sys, pathlib
import pyopencl as cl
from zoo.formats.manifest import read_manifest
from zoo.measure.opencl import _PreparedLaunch, _all_devices
(case,) = read_manifest(pathlib.Path(sys.argv[1]))
launch = _PreparedLaunch(next(iter(_all_devices())), case)
print(*(buffer.size for buffer in launch.buffers.values()))
cl.Device.max_mem_alloc_size = 2**16 + 16
print(launch._allocate(case.arguments[0], is_constant=False).size)
"""


class Card(SimpleNamespace):
    name, type, __hash__ = "Card", cl.device_type.GPU, object.__hash__


def test_no_guard_follows_a_constant_buffer_or_passes_the_largest_allocation():
    command = [sys.executable, "-c", ALLOCATE, CASES / "constant-64k.yaml"]
    sizes = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert list(map(int, sizes)) == [TABLE, 256 + 4096, TABLE + 16]


def test_the_buffers_of_all_factors_must_fit_the_device_together():
    (case,) = read_manifest(CASES / "constant-64k.yaml")
    card = Card(max_mem_alloc_size=TABLE, global_mem_size=2 * TABLE)
    check_memory([card], case)
    with pytest.raises(UserError, match="for each of 2 factors, and Card has 128 KiB of memory"):
        check_memory([card, card], case)
    with pytest.raises(UserError, match="'table' takes 64 KiB"):
        check_memory([Card(max_mem_alloc_size=TABLE - 1)], case)


@pytest.mark.parametrize(
    ("status", "cause"),
    [("MEM_OBJECT_ALLOCATION_FAILURE", "no room"), ("<unknown error -9999>", "outside a buffer")],
)
def test_a_status_of_a_driver_is_turned_into_its_cause(status, cause):
    explained = explain(f"clFinish failed: {status}")
    assert cause in explained and status in explained


def test_an_estimate_refuses_a_missing_buffer_as_a_measurement_does(cli, tmp_path):
    cause = "the kernel takes (table, out), but args has (out). Add table."
    estimate = cli("predict", CASES / "missing-buffer.yaml", "--devices", "a100")
    measurement = cli("measure", CASES / "missing-buffer.yaml", "-o", tmp_path / "times.csv")
    assert estimate.returncode == 2 and cause in estimate.stderr
    assert measurement.returncode == 1 and cause in measurement.stderr
    assert not list(tmp_path.iterdir())
