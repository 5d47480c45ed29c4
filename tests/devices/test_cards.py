"""Architectures and cards' entries. Expected rates are the makers' own."""

import dataclasses

import pytest

from zoo.devices import architecture
from zoo.devices.cards import nominal_profile
from zoo.devices.catalogue import CARDS, find_profile, shipped_entries, shipped_profiles
from zoo.devices.limits import Needs, needs_porting, obstacle
from zoo.devices.profile import CREDIT, to_json
from zoo.errors import UserError

KIB, GIB = 2**10, 2**30
ENTRY = {
    "name": "mine",
    "architecture": "ada",
    "units": "50",
    "base_mhz": "1500",
    "boost_mhz": "2000",
    "memory_gbps": "500",
    "memory_gb": "12",
    "cache_mb": "1.5",
}


def entry(**changes):
    cells = ENTRY | changes
    return f"{','.join(cells)}\n{','.join(cells.values())}\n"


@pytest.mark.parametrize(
    ("name", "single", "double"),
    [
        ("RTX 4090", 82.6, 1.29),
        ("RTX 3080", 29.8, 0.465),
        ("H100 SXM5", 66.9, 33.5),
        ("A100 PCIe 80GB", 19.5, 9.7),
        ("P100 PCIe 16GB", 9.5, 4.7),
        ("RX 6900 XT", 23.04, 1.44),
        ("MI210", 45.3, 22.6),
    ],
)
def test_a_card_has_the_teraflops_of_its_data_sheet(name, single, double):
    card = find_profile(name)
    assert (card.gflops / 1e3, card.double_gflops / 1e3) == pytest.approx((single, double), 0.02)


def test_a_log_and_the_nominal_figures_of_a_card_are_in_a_plausible_ratio():
    """A GeForce boosts up to a quarter beyond its data sheet, and none beats its memory's bus."""
    compared = 0
    for logged in shipped_profiles():
        if logged.source.startswith(CREDIT) and logged.name in shipped_entries():
            card = nominal_profile(shipped_entries()[logged.name], CARDS)
            nominal = {
                "gflops": (card.gflops, 0.8, 1.3),
                "integer_gops": (card.integer_gops, 0.65, 1.7),
                "memory_gbps": (card.nominal_gbps, 0.65, 1),
            }
            for figure, (rate, low, high) in nominal.items():
                if logged.origins[figure] == "measured":
                    assert low < getattr(logged, figure) / rate < high, (logged.name, figure)
                    compared += 1
    assert compared > 70


@pytest.mark.parametrize(
    ("name", "gflops"),
    [("m1", 2617), ("m1_pro", 5221), ("amd_hawaii_w9100", 5238), ("amd_oland_w4170m", 691)],
)
def test_a_log_that_is_far_too_slow_does_not_stand_for_its_card(name, gflops):
    assert find_profile(name).gflops == pytest.approx(gflops, 0.01)


@pytest.mark.parametrize("name", architecture.names())
def test_every_figure_of_an_architecture_says_where_it_comes_from(name):
    chip = architecture.shipped_architecture(name)
    about = {"name", "description", "maker", "targets", "origins"}
    assert chip.origins.keys() == {field.name for field in dataclasses.fields(chip)} - about
    assert chip.float_lanes <= chip.warp * chip.schedulers
    assert chip.max_group <= chip.declared_max_group <= chip.warp * chip.max_warps
    assert chip.group_local_bytes <= chip.native_local_bytes <= chip.local_bytes
    assert chip.first_cache_cycles < chip.second_cache_cycles < chip.memory_cycles


def test_the_base_clock_lowers_the_rates_but_not_the_bandwidth():
    boosted = find_profile("A10")
    locked = boosted.at_base_clock()
    assert locked.clock_mhz == 885 and locked.gflops == pytest.approx(72 * 128 * 2 * 0.885, 1e-3)
    assert locked.memory_gbps == boosted.memory_gbps and locked.is_same_device(boosted)


@pytest.mark.parametrize(
    "content",
    [
        entry(),
        entry().replace(",", ";").replace("1.5", "1,5"),
        f"My card\n{entry()}".encode("utf-16"),
    ],
)
def test_a_user_describes_a_card_as_the_shipped_ones_are(read, content):
    card = read(content, "card.csv")
    assert (card.gflops, card.double_gflops, card.memory_gbps) == (25600, 400, 475)
    assert (card.cache_bytes, card.memory_bytes) == (1536 * KIB, 12 * GIB)


def test_one_of_several_cards_is_named_after_the_path(read):
    both = entry() + entry(name="Other", units="10").partition("\n")[2]
    assert read(both, "cards.csv", "#other").units == 10
    with pytest.raises(UserError, match=r"mine, Other\. Name one, as in .*cards.csv#mine"):
        read(both, "cards.csv")
    with pytest.raises(UserError, match=r"1, Other\. Name one, as in .*cards.csv#1"):
        read(both.replace("mine", ""), "cards.csv")


def test_a_card_may_bring_its_own_architecture_and_keeps_it_when_stored(read, tmp_path):
    (tmp_path / "next.toml").write_text('like = "ada"\n[nominal."a leak"]\ndouble_lanes = 8\n')
    card = read(entry(architecture="next.toml"), "mine.csv")
    assert card.double_gflops == 1600 and card.architecture.max_warps == 48
    assert card.architecture.origins["memory_cycles"] == "typical: as ada"
    assert read(to_json(card), "mine.json") == card
    (tmp_path / "next.toml").write_text('like = "ada"\n[nominal."a leak"]\nwarp = 0\n')
    with pytest.raises(UserError, match="warp must be greater than or equal to 1, not 0"):
        read(entry(architecture="next.toml"), "mine.csv")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"units": ""}, "mine lacks units"),
        ({"units": "16384"}, "units must be a whole number from 1 to 4,096"),
        ({"units": "1.5"}, "units must be a whole number"),
        ({"boost_mhz": "2.5"}, "boost_mhz must be a number from 50"),
        ({"memory_gbps": "nan"}, "memory_gbps must be"),
        ({"memory_gb": "-8"}, "memory_gb must be"),
        ({"base_mhz": "2100"}, "base_mhz needs a boost_mhz that is at least as large"),
        ({"architecture": "amper"}, "Did you mean ampere"),
        ({"wats": "100"}, "Did you mean watts"),
    ],
)
def test_a_missing_or_impossible_figure_is_refused_by_its_name(read, change, cause):
    with pytest.raises(UserError, match=cause):
        read(entry(**change), "card.csv")


@pytest.mark.parametrize(
    ("name", "needs", "cause"),
    [
        ("MI100", Needs(group=(32, 32)), "256, or 1024 with reqd_work_group_size"),
        ("MI100", Needs(group=(32, 32), declares_group=True), None),
        ("MI100", Needs("hip", (32, 32)), None),
        ("MI100", Needs("cuda", (1024,), local_bytes=64 * KIB), None),
        ("MI100", Needs("hip", (2048,)), "its limit is 1024"),
        ("m1", Needs("cuda", (512,)), "its limit is 256"),
        ("T4", Needs("cuda", (1, 1, 128)), "a third side of 128"),
        ("H100", Needs(local_bytes=60 * KIB), "under OpenCL is 48 KiB"),
        ("H100", Needs("cuda", local_bytes=60 * KIB), "needs dynamic shared memory"),
        ("H100", Needs("cuda", local_bytes=200 * KIB, dynamic_bytes=190 * KIB), None),
        ("T4", Needs("hip", local_bytes=65 * KIB, dynamic_bytes=65 * KIB), "limit is 64 KiB"),
        ("Arc A770", Needs(doubles=True), "no double precision"),
        ("Arc B580", Needs(doubles=True), None),
        ("geforce_gtx_1060", Needs(buffer_bytes=64 * GIB), "it has 3 GiB of memory"),
        ("H100", Needs(buffer_bytes=64 * GIB), None),
    ],
)
def test_a_launch_is_held_to_the_limits_of_its_api(name, needs, cause):
    sentence = obstacle(name, find_profile(name), needs)
    assert sentence is None if cause is None else cause in sentence


def test_only_a_kernel_that_a_device_cannot_build_needs_porting():
    devices = [find_profile(name) for name in ("T4", "MI100", "m1")]
    assert [needs_porting(device, "cuda") for device in devices] == [False, True, True]
    assert [needs_porting(device, "hip") for device in devices] == [False, False, True]
    assert not any(needs_porting(device, "opencl") for device in devices)
