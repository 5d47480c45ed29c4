import math
from collections import Counter
from types import SimpleNamespace

import pytest

from zoo.coarsening.geometry import Merge
from zoo.datamodules.splits import possible
from zoo.datamodules.starter import CALIBRATED, FACTORS, MANIFEST, MEASUREMENTS
from zoo.datamodules.starter.datamodule import Starter, StarterCalibrated, StarterCoarsening
from zoo.formats.manifest import read_manifest
from zoo.formats.measurements import read_measurements
from zoo.measure.factors import FactorFile
from zoo.measure.output import MeasurementFile
from zoo.measure.plan import Protocol


@pytest.fixture(scope="module")
def table():
    return Starter().table("pocl")


def test_the_starter_set_is_large_and_varied_enough_for_every_split(table):
    sizes = Counter(row.code for row in table.rows)
    assert len(table.rows) >= 300
    assert len(sizes) >= 60 and min(sizes.values()) >= 3
    assert len({row.application for row in table.rows}) >= 20
    assert possible(table.rows) == ["random", "kernel", "application", "suite", "subsample"]


def test_each_device_wins_at_least_a_quarter_of_the_rows(table):
    wins = Counter(table.choices[row.label] for row in table.rows)
    assert min(wins["SERIAL"], wins["PARALLEL"]) >= len(table.rows) / 4


def test_each_choice_has_its_profile(table):
    profiles = Starter().devices("pocl")
    assert tuple(profile.name for profile in profiles) == table.choices
    assert [profile.units for profile in profiles] == [2, 1]


def test_the_calibrated_set_has_the_profiles_of_the_devices_that_were_timed():
    module = StarterCalibrated()
    profiles = module.devices("pocl")
    assert tuple(profile.name for profile in profiles) == module.table("pocl").choices
    cells = read_measurements(CALIBRATED).lines[0].cells
    for profile in profiles:
        assert profile.description == cells[f"device_{profile.name.lower()}"]
        assert not profile.defaults


@pytest.mark.parametrize(("path", "repeats"), [(MEASUREMENTS, 15), (CALIBRATED, 9)])
def test_the_timings_are_those_of_the_shipped_kernels_and_manifest(path, repeats):
    """After an edit to either, the set must be measured again: see docs/starter.md."""

    class Recorded:
        def __init__(self, description):
            self.description = description

    lines = read_measurements(path).lines
    devices = {name: Recorded(lines[0].cells[f"device_{name}"]) for name in ("serial", "parallel")}
    book = MeasurementFile(path, read_manifest(MANIFEST), devices, Protocol(repeats=repeats))
    assert list(book.pending()) == [line.cells["fingerprint"] for line in lines]
    for line, case in zip(lines, book.pending().values(), strict=True):
        assert case.cells.items() <= line.cells.items()


def test_the_factors_were_timed_on_the_shipped_launches_and_the_profiles_device():
    module, cases = StarterCoarsening(), read_manifest(MANIFEST)
    table, (profile,) = module.table("pocl"), module.devices("pocl")
    assert table.choices == ("1", "2", "4", "8")
    devices = {"serial": SimpleNamespace(description=profile.description)}
    factors = [Merge(int(choice)) for choice in table.choices]
    book = FactorFile(FACTORS, cases, devices, Protocol(1, 7), factors)
    lines = read_measurements(FACTORS).lines
    assert list(book.pending()) == [line.cells["fingerprint"] for line in lines]
    for row, case in zip(table.rows, cases, strict=True):
        assert row.launch == case.launch
        divides = [case.local_size[0] % each.factor == 0 for each in factors]
        assert [not math.isnan(cost) for cost in row.costs] == divides
