"""Each file in cases/ says on its first line what `zoo predict` must answer."""

import json
from pathlib import Path

import pytest
from checkpoint_parts import SAXPY

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def answer(cli):
    def run(kernel, options, devices):
        result = cli("predict", kernel, *options.split(), "--devices", devices, "--json")
        assert result.returncode == 0, result.stderr
        (prediction,) = json.loads(result.stdout)
        return prediction, result.stdout + result.stderr

    return run


@pytest.mark.parametrize(
    ("kernel", "options", "able", "unable", "cause"),
    [
        (
            *("group-too-large.cl", "--global 1024x1024 --wgsize 32x32", "tesla_t4"),
            *("m1,intel_uhd_graphics_620", "a work-group with 1024 work-items: its limit is 256"),
        ),
        (
            *("local-60k.cl", "--global 1M --wgsize 256", "amd_mi100"),
            *("tesla_v100", "a work-group with 60 KiB of local memory"),
        ),
        (
            *("no-doubles.cl", "--global 16M", "intel_core_i5_4570"),
            *("m1", "this kernel: it has no double precision"),
        ),
        (
            *(SAXPY, "--global 8G --arg n=2000M", "amd_epyc_7763"),
            *("geforce_gtx_1060", "a launch with"),
        ),
    ],
)
def test_a_device_that_cannot_run_a_launch_is_named_and_never_chosen(
    answer, kernel, options, able, unable, cause
):
    prediction, text = answer(CASES / kernel, options, f"{unable},{able}")
    assert prediction["prediction"] == able and list(prediction["estimates"]) == [able]
    for name in unable.split(","):
        assert f"{name} cannot run {cause}" in text


@pytest.mark.parametrize(
    ("log", "options", "least", "most"),
    [
        ("card-by-id", "--transfer 1G", 380, 500),  # 1 GiB at 2.8 GB/s
        ("early-v2", "", 1.3, 2),  # 768 MiB at 610 GB/s
        ("two-drivers", "", 1.6, 2.5),  # 768 MiB at 500 GB/s
    ],
)
def test_a_log_is_read_as_the_device_that_it_means(answer, log, options, least, most):
    prediction, _ = answer(SAXPY, f"--global 64M {options}", CASES / f"{log}.log")
    assert least < prediction["estimates"][log] < most
