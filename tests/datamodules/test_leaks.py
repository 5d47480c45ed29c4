"""No data set has one kernel or program on both sides of a split that holds out groups."""

from pathlib import Path

import numpy as np
import pytest
import timed_stand_ins as stand_ins
import yaml
from stand_in import job_of

import zoo
from zoo.datamodules.cummins import CumminsDataModule
from zoo.datamodules.fpga_energy import FpgaEnergy
from zoo.datamodules.pyschedcl import PySchedCl
from zoo.datamodules.splits import Grouped, UnavailableError
from zoo.kernel import Kernel, Source
from zoo.system import targets
from zoo.table import SYSTEM

CONFIGS = Path(zoo.__file__).with_name("conf") / "datamodule"
NAMES = sorted({path.stem for path in CONFIGS.glob("*.yaml")} - {"csv"})
"""The starter sets are CSV files."""
SPLITS = Grouped(by="kernel", folds=2), Grouped(by="application", folds=2)
SPLITS += (Grouped(by="suite", folds=None),)

pytestmark = pytest.mark.published


@pytest.fixture
def without_sources(monkeypatch):
    """Lets a checksum stand for each source that the mirror lacks, or that takes long to repair."""

    def patch(data_set, identify):
        def kernels(data, codes):
            return [Kernel(Source(repr(identify(data, code)))) for code in codes]

        monkeypatch.setattr(data_set, "kernels", kernels)

    patch(CumminsDataModule, lambda data, code: hash(data._sources[code].text))
    patch(FpgaEnergy, lambda data, code: data._figures.files[data._by_code[code].path])
    patch(PySchedCl, lambda data, code: (data._descriptions[code]["src"], code))


@pytest.mark.usefixtures("without_sources")
@pytest.mark.parametrize("name", NAMES)
def test_no_kernel_or_program_is_on_both_sides(name, tmp_path, monkeypatch):
    if name == "launches":
        data = stand_ins.pool(tmp_path, monkeypatch)
    elif make := getattr(stand_ins, name, None):
        data = stand_ins.loaded(make, tmp_path, monkeypatch)
    else:
        config = yaml.safe_load((CONFIGS / f"{name}.yaml").read_bytes())
        data = targets.build("datamodule", config, object)
    for platform in {data.platforms[0], data.platforms[-1]}:
        rows = data.table(platform).rows
        # The text, and not the row's code, says what ran. A configuration's flags do not count.
        codes = list(dict.fromkeys(row.code for row in rows))
        texts = {
            code: hash((" ".join(kernel.source.text.split()), kernel.name))
            for code, kernel in zip(codes, data.kernels(codes), strict=True)
        }
        kernels = np.array([texts[row.code] for row in rows])
        programs = np.array([(row.application or row.name).lower() for row in rows])
        for split in SPLITS:
            try:
                folds = split.divide(rows)
            except UnavailableError:
                assert split.by == "suite" or len(set(programs)) == 1
                continue
            for fold in folds:
                for ids in (kernels,) if split.by == "kernel" else (kernels, programs):
                    assert not set(ids[fold.train]) & set(ids[fold.test]), split


def test_the_pool_has_a_choice_for_each_device_and_keeps_relatives_together(tmp_path, monkeypatch):
    data = stand_ins.pool(tmp_path, monkeypatch)
    tasks = "runtime", "devmap"
    platforms = [job_of(f"task={task}", "datamodule=launches").platforms for task in tasks]
    assert platforms == [("pool",), ("amd", "nvidia")]
    table = data.table("pool")
    rows = table.rows
    assert tuple(device.name for device in data.devices("pool")) == table.choices
    assert SYSTEM not in rows[0].aux

    def timed_on(choice):
        return {row.suite for row in rows if not np.isnan(row.costs[table.choices.index(choice)])}

    assert timed_on("A100 PCIe 40GB") == {"gemm", "convolution"}
    assert timed_on("GTX 1080 Ti") == {"gemm", "polybench"}
    assert timed_on("SERIAL") == timed_on("calibrated_SERIAL") == {"starter"}
    left_out = {
        fold.name: {
            f"{rows[position].suite}/{rows[position].application}"
            for position in np.setdiff1d(range(len(rows)), [*fold.train, *fold.test])
        }
        for fold in Grouped(by="suite", folds=None).divide(rows)
    }
    assert len(left_out) == 8
    assert not left_out["clgen"]
    assert {"polybench/gemm", "pyschedcl/3mm", "starter/matmul", "two_gpus/gemm"} < left_out["gemm"]
    assert "pyschedcl/atax" not in left_out["gemm"]
    assert left_out["convolution"] == {"pyschedcl/2DConvolution", "starter/filters"}
    assert {"pyschedcl/atax", "pyschedcl/fdtd2d", "gemm/gemm"} < left_out["polybench"]
    assert left_out["hecbench"] == {"starter/heat"}
