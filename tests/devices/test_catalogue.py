"""The logs here are made up, in clpeak's layouts."""

from dataclasses import replace

import pytest

from zoo.devices.catalogue import find_profile, shipped_profiles
from zoo.devices.profile import to_json
from zoo.errors import UserError

LOG = """
Platform: Example
  Device: Example GPU
    Compute units   : 20
    Clock frequency : 1500 MHz

    Global memory bandwidth (GBPS)
      float   : 200.25
      float4  : 250.50

    Single-precision compute (GFLOPS)
      float   : 4000.00
      float4  : 5000.00

    Transfer bandwidth (GBPS)
      enqueueWriteBuffer : 12.00
      enqueueReadBuffer  : 12.00
"""
XML = """<?xml version="1.0"?><clpeak><platform name="Example">
<device name="Example GPU" compute_units="20" clock_frequency="1500">
<global_memory_bandwidth><float>200.25</float><float4>250.5</float4></global_memory_bandwidth>
<single_precision_compute><float>4000</float><float4>5000</float4></single_precision_compute>
<transfer_bandwidth><enqueuewritebuffer>12</enqueuewritebuffer>
<enqueuereadbuffer>12</enqueuereadbuffer></transfer_bandwidth></device></platform></clpeak>"""


@pytest.fixture
def read(tmp_path):
    def run(content, name="Mine.log"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return find_profile(str(tmp_path / name))

    return run


@pytest.mark.parametrize(
    "content", [LOG, XML, LOG.replace("\n", "\r\n").encode("utf-16"), LOG.replace(".", ",")]
)
def test_a_log_gives_its_figures_and_marks_the_defaults(read, content):
    found = read(content)
    assert (found.name, found.device_class, found.units) == ("Mine", "gpu", 20)
    assert (found.gflops, found.scalar_gflops) == (5000, 4000)
    assert (found.memory_gbps, found.copy_gbps) == (250.5, 12)
    assert "double_gflops" in found.defaults and "copy_gbps" not in found.defaults


def test_a_figure_that_no_such_device_gives_takes_the_default(read):
    found = read(LOG.replace("12.00", "0.40"))
    assert found.copy_gbps == 11 and "implausibly low" in found.defaults["copy_gbps"]


def test_every_shipped_profile_has_its_credit_and_reads_back(read):
    profiles = shipped_profiles()
    assert len(profiles) >= 100
    for profile in profiles:
        assert profile.source
        assert read(to_json(profile), "copy.json") == replace(profile, name="copy")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (LOG[:220], "a.log", "no single-precision compute"),
        (XML[:200], "a.xml", "cut short"),
        ('{"format_version": 1', "a.json", "not valid JSON"),
        ('{"format_version": 1, "gflops": -1}', "a.json", "gflops must be"),
        ('{"format_version": 1}', "a.json", "lacks name"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(read, content, name, cause):
    with pytest.raises(UserError, match=cause):
        read(content, name)


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(UserError, match=r"nearest names are .*tesla_v100"):
        find_profile("tesla v101")
