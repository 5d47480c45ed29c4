"""The logs here are made up, in clpeak's layouts."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.devices.catalogue import (
    find_profile,
    resolve,
    resolve_all,
    shipped_entries,
    shipped_profiles,
)
from zoo.devices.profile import from_document, to_document, to_json
from zoo.errors import UserError

CASES = Path(__file__).with_name("cases")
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


@pytest.mark.parametrize(
    "content", [LOG, XML, LOG.replace("\n", "\r\n").encode("utf-16"), LOG.replace(".", ",")]
)
def test_a_log_gives_its_figures_and_marks_the_defaults(read, content):
    profile = read(content)
    assert (profile.name, profile.device_class, profile.units) == ("Mine", "gpu", 20)
    assert (profile.gflops, profile.scalar_gflops) == (5000, 4000)
    assert (profile.memory_gbps, profile.copy_gbps) == (250.5, 12)
    assert "double_gflops" in profile.defaults and "copy_gbps" not in profile.defaults


def test_a_figure_that_no_such_device_gives_takes_the_default(read):
    profile = read(LOG.replace("12.00", "0.40"))
    assert profile.copy_gbps == 11 and "implausibly low" in profile.defaults["copy_gbps"]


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


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("RTX 3060 Ti", "geforce_rtx_3060_ti"),
        ("rtx3060ti", "geforce_rtx_3060_ti"),
        ("rtx4070tisuper", "geforce_rtx_4070_ti_super"),
        ("TITAN V", "nvidia_titan_v"),
        ("A100 PCIe 40GB", "nvidia_a100_pcie_40gb"),
        ("Instinct MI250X", "amd_mi250x"),
        ("MI250", "amd_mi250"),
        ("A10", "nvidia_a10"),
        ("7900xtx", "radeon_rx_7900_xtx"),
        ("RTX 3090 24 GB", "geforce_rtx_3090"),
        ("Tesla V100-PCIE-32GB", "tesla_v100"),
        ("NVIDIA H100 80GB HBM3", "nvidia_h100_sxm5_80gb"),
        ("Intel(R) Arc(TM) A770 Graphics", "arc_a770"),
        ("Apple M1", "m1"),
        ("i5-4570", "intel_core_i5_4570"),
    ],
)
def test_a_clear_spelling_names_its_device_and_stays_as_typed(spelling, name):
    assert resolve(spelling) == (replace(find_profile(name), name=spelling), None)


def test_every_card_is_found_by_its_description():
    for name, entry in shipped_entries().items():
        profile, _ = resolve(entry["description"].partition(",")[0])
        assert profile.is_same_device(find_profile(name)), name


@pytest.mark.parametrize(("family", "usual"), [("a100", "A100 SXM4 40GB"), ("H100", "H100 SXM5")])
def test_a_family_gives_its_usual_member_and_says_so(family, usual):
    profile, note = resolve(family)
    assert usual in profile.description and usual in note and "_pcie_" in note


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("rtx 4095", "Unknown .* are geforce_rtx_4090, geforce_rtx_4080"),
        ("rx 580", "Unknown .* are rx_570"),
        ("xeon 8480", "Unknown .* are xeon_platinum"),
        ("RTX 3080 Laptop GPU", "Unknown .* are geforce_rtx_3080,"),
        ("rx 7900", "Ambiguous .* radeon_rx_7900_xtx"),
        ("titan x", "Ambiguous .* geforce_gtx_titan_x, nvidia_titan_x_pascal"),
        ("9" * 5000, "Unknown"),
    ],
    ids=lambda value: value[:12],
)
def test_an_unclear_name_gets_the_nearest_of_its_kind(spelling, message):
    with pytest.raises(UserError, match=message):
        find_profile(spelling)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text("artxi 01349_-#(é", max_size=12))
def test_any_name_gives_a_device_or_a_clear_error(spelling):
    try:
        assert find_profile(spelling).name == spelling.strip()
    except UserError as error:
        assert "zoo devices list" in str(error)


def test_all_gives_each_device_once_and_keeps_a_typed_name():
    profiles, _ = resolve_all(["ALL", "RTX 4090"])
    names = [profile.name for profile in profiles]
    assert len(names) == len(shipped_profiles())
    assert "RTX 4090" in names and "geforce_rtx_4090" not in names


@pytest.mark.parametrize(
    ("word", "count"), [("a100", 4), ("hopper", 5), ("fpga", 2), ("threadrip", 2)]
)
def test_the_list_is_filtered(cli, word, count):
    assert len(json.loads(cli("devices", "list", word, "--json").stdout)) == count


def test_show_gives_each_figure_with_its_origin(cli):
    shown = " ".join(cli("devices", "show", "rtx", "4090").stdout.split())
    assert "cache_bytes 72 MiB nominal: TechPowerUp" in shown
    assert "memory_cycles 624 measured: RRZE-HPC/gpu-benches, on the L40" in shown


def test_a_profile_that_was_calibrated_in_version_1_opens_whole():
    path = CASES / "calibrated-version-1.json"
    stored, document = json.loads(path.read_text()), to_document(find_profile(str(path)))
    assert stored.pop("format_version") == 1 and stored.pop("name") and stored["measured"]
    assert {key: document[key] for key in stored} == stored


def test_a_corrected_profile_is_still_the_device_that_a_checkpoint_stored(read):
    old = from_document(json.loads((CASES / "m1-version-1.json").read_text()), "a checkpoint")
    new = find_profile("m1")
    assert new.gflops > 2 * old.gflops and new.is_same_device(old)
    assert not find_profile("m1_pro").is_same_device(old)
    # A user's copy is that device until it is edited.
    assert read(to_json(new), "copy.json").is_same_device(new)
    assert not read(to_json(replace(new, gflops=9)), "copy.json").is_same_device(new)
