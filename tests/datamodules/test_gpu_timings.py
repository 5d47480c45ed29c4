"""The data sets of kernel times on current GPUs, on stand-ins for their files."""

import json
from math import nan

import numpy as np
import pytest
import timed_stand_ins as stand_ins
from stand_in import job_of

from zoo.datamodules.convolution import Convolution
from zoo.datamodules.gemm import Gemm
from zoo.datamodules.hecbench import ARGUMENTS, SELECTION
from zoo.datamodules.hecbench.datamodule import HecBench
from zoo.datamodules.polybench import Polybench
from zoo.devices.catalogue import find_profile
from zoo.errors import UserError
from zoo.kernel import Launch
from zoo.representations.work import Work


@pytest.fixture
def load(tmp_path, monkeypatch):
    def build(make, **settings):
        data = stand_ins.loaded(make, tmp_path, monkeypatch, **settings)
        return data, data.table(data.platforms[0])

    return build


def flops(data, rows):
    return [value.features["flops"] for value in data.represent(Work(), rows)]


def test_a_row_of_gemm_is_one_configuration_on_every_gpu(load):
    data, table = load(stand_ins.gemm)
    first, second = table.rows[:2]
    np.testing.assert_equal([first.costs, second.costs], [(1, nan), (2, 2)])
    assert (second.launch.global_size, second.launch.local_size) == ((1024, 4096), (8, 32))
    assert {(row.space, row.launch.kernel_only) for row in table.rows} == {("gemm", True)}
    assert flops(data, [first, second]) == [4096**2] * 2
    assert data.notes(table) == []


def test_a_sample_follows_its_seed_and_not_the_times_and_holds_every_smaller_one(load):
    def drawn(**settings):
        return {row.code for row in load(stand_ins.gemm, **settings)[1].rows}

    few = drawn(sample=5)
    assert len(few) == 5
    assert few == drawn(sample=5, time=lambda number: 100.0 - number) != drawn(sample=5, seed=1)
    assert few < drawn(sample=20) < drawn(sample="all") == drawn(sample=99)
    data, table = load(stand_ins.gemm, sample=5)
    assert "5 of the 36 configurations" in data.notes(table)[0]


@pytest.mark.parametrize("sample", [0, -1, 0.5, True, None, "most"])
def test_a_sample_is_a_count_or_all(sample):
    with pytest.raises(UserError, match=r"datamodule\.sample must be a whole number.*or all"):
        Gemm(sample)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("task=runtime datamodule=gemm datamodule.sample=all datamodule.seed=1", "nothing is"),
        ("task=runtime datamodule=launches datamodule.sample=all datamodule.seed=1", "nothing is"),
        ("task=devmap datamodule=launches datamodule.sample=5", "only task=runtime"),
        ("task=devmap datamodule=launches datamodule.seed=1", "only task=runtime"),
        ("task=runtime datamodule=gemm datamodule.seed=1", None),
        ("task=runtime datamodule=launches datamodule.sample=all", None),
    ],
)
def test_a_job_knows_where_no_sample_is_drawn(words, cause):
    key = words.split()[-1].partition("=")[0]
    reason = job_of("model=forest", *words.split()).ignored(key)
    assert cause in reason if cause else reason is None


def test_convolution_keeps_what_its_source_ran_and_rounds_the_grid_up(load):
    data, table = load(stand_ins.convolution)
    (row,) = table.rows
    assert (row.costs, row.launch) == ((2.5,), Launch((29 * 48, 4096), (48, 2), kernel_only=True))
    assert flops(data, [row]) == [29 * 48 * 4096 * 15 * 3]
    assert "1 configuration that ran on no GPU" in data.notes(table)[1]


def test_polybench_follows_each_hosts_launch_and_counts_what_it_leaves_out(load):
    data, table = load(stand_ins.polybench)
    rows = {row.name: row for row in table.rows}
    np.testing.assert_equal(
        {name: (row.launch.global_size, row.costs) for name, row in rows.items()},
        {
            "gemm/gemm_kernel n=64 32x8": ((64, 64), (1, 2)),
            "gemm/gemm_kernel n=64 8x8": ((64, 64), (nan, 3)),
            "2mm/mm2_kernel1 n=64 32x8": ((64, 64), (nan, 2)),
            "atax/atax_kernel1 n=64 16x4": ((64, 4), (nan, 5)),
            "correlation/reduce_kernel n=64 16x8": ((64, 64), (nan, 6)),
            "covariance/reduce_kernel n=64 16x2": ((64, 8), (8, nan)),
            "fdtd2d/fdtd_step2_kernel n=64 32x1": ((64, 64), (nan, 2)),
            "gramschmidt/gramschmidt_kernel1 n=64 32x2": ((32, 2), (nan, 0.5)),
        },
    )
    last = rows["gramschmidt/gramschmidt_kernel1 n=64 32x2"]
    assert last.launch.args == {"k": 32, "M": 64, "N": 64}
    assert flops(data, [last]) == [64]
    assert rows["gemm/gemm_kernel n=64 8x8"].space == "gemm/gemm_kernel n=64"
    assert not rows["covariance/reduce_kernel n=64 16x2"].space
    for reason in ("1 are of runs whose result failed", "1 repeat a launch", "1 are sums"):
        assert reason in data.notes(table)[1]


def test_hecbench_joins_the_table_the_selection_and_the_labels(load):
    data, table = load(stand_ins.hecbench)
    step, fill = table.rows
    np.testing.assert_equal(step.costs, (0.002, nan, nan, 0.001))
    timing = {"kernel_only": True, "cold": True}
    assert step.launch == Launch((256, 8), (32, 4), {"n": 5}, shared=128, **timing)
    assert fill.launch == Launch((192,), (64,), **timing)
    assert (step.suite, fill.suite) == ("model_labelled", "settled")
    assert flops(data, table.rows) == [256 * 8 * 5, 0]
    assert "1 have a loop on data" in data.notes(table)[0]


@pytest.mark.parametrize("make", [Gemm, Convolution, Polybench, HecBench])
def test_every_timed_gpu_has_a_profile(make):
    data = make()
    devices = data.devices(data.platforms[0])
    assert {device.device_class for device in devices} == {"gpu"}
    for device in devices:
        assert (device.clock_mhz < find_profile(device.name).clock_mhz) == (make is HecBench)


def test_the_selection_accounts_for_every_profiled_kernel_and_has_each_label_that_it_needs():
    selection, labels = (json.loads(path.read_bytes()) for path in (SELECTION, ARGUMENTS))
    taken = selection["kernels"]
    assert len(taken.keys() | selection["left_out"]) == 1286
    assert not taken.keys() & selection["left_out"]
    assert len(taken) >= 500
    assert {entry["source"] for entry in taken.values()} == selection["flags"].keys()
    assert selection["flags"].keys() <= selection["files"].keys()
    labelled = [code.split("/") for code, entry in taken.items() if entry["needs_label"]]
    assert len(labelled) >= 150
    assert all(labels[folder][symbol]["from"] for folder, symbol in labelled)
