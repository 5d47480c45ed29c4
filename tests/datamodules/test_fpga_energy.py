import csv
import json
import os
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from zoo.analysis.work.features import FEATURES as WORK
from zoo.datamodules import fpga_energy
from zoo.datamodules.fpga_energy import FIGURES, Figures, FpgaEnergy
from zoo.datamodules.fpga_figures import derive, features_text, mean_times, to_text
from zoo.datamodules.fpga_launches import LAUNCHES
from zoo.errors import UserError
from zoo.representations.opcount import FEATURES, OpCount
from zoo.representations.traits import Traits
from zoo.representations.work import Work

SHIPPED = Figures.read()
MIRROR = Path(os.environ.get("ZOO_DATA_MIRROR", ""), SHIPPED.repository, SHIPPED.commit)
needs_kernels = pytest.mark.skipif(
    not (MIRROR / SHIPPED.versions[0].path).exists(), reason="the mirror lacks the FPGA kernels"
)


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("ZOO_DATA_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "cache"))


def rows_of(platform):
    return {row.name: row for row in FpgaEnergy().table(platform).rows}


@pytest.mark.parametrize(
    ("platform", "rows", "wins"),
    [
        ("stratix5_gtx980", 47, 12),
        ("stratix5_k620", 47, 3),
        ("arria10_gtx980", 34, 3),
        ("arria10_k620", 34, 1),
    ],
)
def test_each_pair_accounts_for_its_rows_and_warns_if_it_is_lopsided(platform, rows, wins, offline):
    table = FpgaEnergy().table(platform)
    labels = Counter(table.choices[row.label] for row in table.rows)
    assert labels == {"FPGA": wins, "GPU": rows - wins}
    notes = " ".join(FpgaEnergy().notes(table))
    assert f"{rows} of the 56" in notes
    assert ("means little" in notes) == (wins < 12)


def test_the_stratix_beats_the_gtx_980_on_these_kernels():
    wins = " ".join(name for name, row in rows_of("stratix5_gtx980").items() if row.label == 0)
    assert wins == (
        "A/nn A/lud1 A/ndrsd1 A/ndrsd2 A/ndrsd3 A/ndrsd4 "
        "B/poisson1 B/poisson2 B/nw1 B/nw2 B/hotspot C/nw"
    )


def test_energy_is_mean_time_times_design_power_in_joules():
    assert rows_of("stratix5_gtx980")["A/hotspot"].costs == pytest.approx(
        (3193.15e-6 * 25, 86.35e-6 * 165)
    )
    assert rows_of("arria10_k620")["A/hotspot"].costs[1] == pytest.approx(353.4e-6 * 41)


def test_a_version_tuned_for_the_fpga_competes_with_the_plain_one_on_the_gpu():
    gpu = {name: row.costs[1] for name, row in rows_of("stratix5_k620").items()}
    assert gpu["B/srad"] == gpu["A/srad"]
    assert gpu["C/nw"] == pytest.approx(gpu["A/nw1"] + gpu["A/nw2"])


def test_versions_and_stages_of_a_kernel_are_one_application():
    rows = rows_of("stratix5_gtx980") | rows_of("arria10_gtx980")
    sizes = Counter(row.application for row in rows.values())
    assert [sizes[name] for name in ("ndrsd", "nw", "hotspot", "hotspot3D")] == [5, 5, 3, 3]
    assert sizes["md"] == sizes["md5hash"] == sizes["stencil2d"] == 1


def test_a_row_has_the_same_index_on_every_pair():
    for platform in FpgaEnergy.platforms:
        for name, row in rows_of(platform).items():
            assert SHIPPED.versions[row.index].name == name


def test_all_56_versions_have_all_features():
    assert [tuple(version.opcount) for version in SHIPPED.versions] == [FEATURES] * 56
    assert all(version.opcount["lp"] > 0 for version in SHIPPED.versions)


def test_opcount_needs_no_download_at_the_shipped_trip_count(offline):
    row = rows_of("stratix5_gtx980")["A/hotspot"]
    (value,) = FpgaEnergy().represent(OpCount(features=["bars", "tc"]), [row])
    # Two barriers in one loop of unknown length, and one before it.
    assert value.features == {"bars": 601, "tc": 300}
    with pytest.raises(UserError, match="ZOO_DATA_MIRROR"):
        FpgaEnergy().represent(OpCount(trip_count=10), [row])


@pytest.mark.parametrize("platform", FpgaEnergy.platforms)
def test_a_pair_has_launches_work_and_profiles_without_a_download(platform, offline):
    data = FpgaEnergy()
    rows = data.table(platform).rows
    for row, value in zip(rows, data.represent(Work(), rows), strict=True):
        # The GPU ran another version of the kernel, which has counts of its own.
        assert tuple(value.features) == (*WORK, *(f"{name}@GPU" for name in WORK))
        assert value.features["items"] == pytest.approx(row.launch.items, rel=1e-5)
        assert value.features["launches"] == row.launch.launches
        assert value.features["transfer"] == 0
    assert all(value.features["instructions"] for value in data.represent(Traits(), rows))
    fpga, gpu = data.devices(platform)
    assert (fpga.device_class, gpu.device_class) == ("fpga", "gpu")
    assert [fpga.watts, gpu.watts] == [fpga_energy.WATTS[name] for name in platform.split("_")]


def test_shipped_features_stand_for_no_other_launch_or_setting(offline):
    row = rows_of("stratix5_gtx980")["A/nn"]
    larger = replace(row, launch=replace(row.launch, global_size=(2**20,)))
    for representation, asked in (Work(), larger), (Traits(trip_count=5), row):
        with pytest.raises(UserError, match="ZOO_DATA_MIRROR"):
            FpgaEnergy().represent(representation, [asked])


def test_a_run_names_the_versions_behind_its_gpu_time():
    times = {version.name: version.microseconds.get("k620") for version in SHIPPED.versions}
    for name, run in FpgaEnergy().runs.items():
        assert times[name] == pytest.approx(sum(times[other] for other in run.gpu))
        assert run.gpu == (name,) or name[0] != "A"


def test_an_altered_kernel_is_refused(offline, tmp_path):
    path = tmp_path / "mirror" / SHIPPED.repository / SHIPPED.commit / SHIPPED.versions[1].path
    path.parent.mkdir(parents=True)
    path.write_text("kernel void k(void) {}")
    with pytest.raises(UserError, match="checksum"):
        FpgaEnergy().kernels([SHIPPED.versions[1].code])


def test_an_unknown_pair_is_refused_with_the_known_ones():
    with pytest.raises(UserError, match="stratix5_k620"):
        FpgaEnergy().table("amd")


def test_figures_in_a_newer_format_are_refused(monkeypatch, tmp_path):
    newer = Path(shutil.copy(FIGURES, tmp_path))
    newer.write_text(json.dumps(json.loads(newer.read_text()) | {"format_version": 2}))
    monkeypatch.setattr(fpga_energy, "FIGURES", newer)
    with pytest.raises(UserError, match="newer"):
        FpgaEnergy().table("stratix5_gtx980")


@pytest.mark.published
def test_the_shipped_times_are_those_of_the_published_runs():
    assert mean_times(SHIPPED) == {v.name: v.microseconds for v in SHIPPED.versions}


@pytest.mark.published
@needs_kernels
def test_another_trip_count_is_computed_from_the_downloaded_kernel_and_header():
    row = rows_of("stratix5_gtx980")["A/hotspot"]
    (value,) = FpgaEnergy().represent(OpCount(trip_count=10, features=["bars"]), [row])
    assert value.features == {"bars": 21}


@pytest.mark.published
@needs_kernels
def test_the_shipped_figures_are_current():
    blank = [replace(v, code="", microseconds={}, opcount={}) for v in SHIPPED.versions]
    fresh = to_text(derive(replace(SHIPPED, versions=blank)))
    assert fresh == FIGURES.read_text(), "Run python -m zoo.datamodules.fpga_figures"


@pytest.mark.published
def test_each_time_covers_as_many_launches_as_the_authors_averaged_over():
    runs, differing = FpgaEnergy().runs, set()
    for path in (path for path in SHIPPED.files if path.endswith(".csv")):
        for line in csv.DictReader(SHIPPED.fetch(path).read_text().splitlines()):
            name = f"{path[0]}/{line['kernel']}"
            if name in runs and line["total0"] not in ("", "---"):
                launches = round(float(line["total0"]) / float(line["periter0"]))
                if launches != runs[name].launch.launches:
                    differing.add((name, Path(path).name[:3], launches))
    assert differing == {("A/kmeans", "gpu", 120)}
    assert "120" in json.loads(LAUNCHES.read_bytes())["launches"]["A/kmeans"]["uncertain"]


@pytest.mark.published
@needs_kernels
def test_the_shipped_traits_and_work_of_a_sample_are_current():
    # A tuned version's features include those of its namesake, which the GPU ran.
    names = ("A/lavamd", "A/md", "A/lud2", "B/lud2", "A/hotspot", "C/hotspot")
    sample = [version for version in SHIPPED.versions if version.name in names]
    fresh = json.loads(features_text(replace(SHIPPED, versions=sample)))["representations"]
    stored = json.loads(fpga_energy.FEATURES.read_bytes())["representations"]
    for key, section in fresh.items():
        assert section.pop("names") == stored[key]["names"]
        for name, values in section.items():
            assert stored[key][name] == pytest.approx(values, rel=1e-4), "Run fpga_figures"
