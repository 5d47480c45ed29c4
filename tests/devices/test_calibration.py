"""These run the microbenchmarks on PoCL, which `make test` installs."""

from pathlib import Path
from statistics import median
from types import SimpleNamespace

import pytest

from zoo.devices.catalogue import calibrated_dir, find_profile
from zoo.measure.calibration import FURTHER, calibrate
from zoo.measure.driver import KernelFailure, OpenCLWorker
from zoo.measure.plan import LocalDevice

FULL = "calibrated-version-1.json"
COMMAND = ("devices", "calibrate", "--quick", "--device", "mine=serial")


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "basic")


def test_a_calibrated_device_is_found_by_its_name(cli):
    result = cli(*COMMAND)
    assert result.returncode == 0, result.stderr
    profile = find_profile("mine")
    assert (profile.device_class, profile.units) == ("cpu", 1)
    assert tuple(profile.measured) == FURTHER and profile.is_quick


@pytest.fixture
def figures(monkeypatch):
    """Answers each microbenchmark at once, from this table or else with 1000."""
    table, ask = {}, OpenCLWorker.ask

    def answer(self, function, arguments, *rest):
        if function == "microbenchmarks.measure":
            return table.get(arguments[1], 1000)
        return ask(self, function, arguments, *rest)

    monkeypatch.setattr(OpenCLWorker, "ask", answer)
    return table


def test_a_quick_calibration_replaces_a_full_one_only_by_force_and_keeps_it(cli, figures):
    path = calibrated_dir() / "mine.json"
    path.parent.mkdir(parents=True)
    path.write_text(full := (Path(__file__).with_name("cases") / FULL).read_text())
    refused = cli(*COMMAND)
    assert refused.returncode == 2 and "--force" in refused.stderr and path.read_text() == full
    assert cli(*COMMAND, "--force").returncode == 0 and find_profile("mine").is_quick
    assert path.with_name("mine.json.1.bak").read_text() == full


def test_a_cpu_with_more_units_than_free_cores_is_warned_of(figures, caplog):
    calibrate(OpenCLWorker(), "wide", LocalDevice("0:0", "Wide", "cpu", 4096, "Example", "1"))
    assert "wide has 4,096 compute units" in caplog.text and "idle machine" in caplog.text


def test_a_gpu_gets_its_last_cache_from_its_card_and_not_from_its_driver(figures):
    figures |= {"cache_bytes": 32 * 2**10, "memory_bytes": 2**34, "gflops": 50_000}
    facts = ("0:0", "gfx1100", "gpu", 48, "AMD", "1")
    card = calibrate(OpenCLWorker(), "gpu", LocalDevice(*facts, board="AMD Radeon RX 7900 XTX"))
    assert (card.cache_bytes, card.multiprocessors, card.memory_bytes) == (96 * 2**20, 96, 2**34)
    unknown = calibrate(OpenCLWorker(), "gpu", LocalDevice(*facts))
    assert unknown.architecture.name == "rdna3" and "cache_bytes" in unknown.defaults


@pytest.mark.parametrize(("kind", "reported", "last"), [("CPU", 32, 32), ("GPU", 0.03, 256)])
def test_even_a_quick_test_of_memory_is_far_larger_than_the_last_cache(kind, reported, last):
    from zoo.measure.microbenchmarks import buffer_bytes, cl

    device = SimpleNamespace(
        type=getattr(cl.device_type, kind),
        global_mem_cache_size=int(reported * 2**20),
        max_mem_alloc_size=2**32,
        global_mem_size=2**34,
    )
    assert buffer_bytes(device, quick=True) >= 4 * last * 2**20


@pytest.mark.parametrize("stalled", [(), (1,), (1, 2), (3, 5)])
def test_a_stall_of_the_machine_does_not_end_a_microbenchmark_early(stalled):
    from zoo.measure.microbenchmarks import _Bench

    calls = iter(range(100))

    def run(amount):
        """A nanosecond for each, and a launch that takes 20 us longer than the empty one did."""
        return amount * 1e-9 + 7e-5 + 0.01 * (next(calls) in stalled)

    bench = SimpleNamespace(seconds=0.002, runs=3, launch=5e-5)
    assert median(_Bench._rates(bench, run, 1, 2**24)) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize(("event", "status"), [(KeyboardInterrupt, 130), (KernelFailure, 1)])
def test_a_calibration_that_is_cut_short_leaves_the_old_profile(cli, monkeypatch, event, status):
    old = '{"format_version": 1, "device_class": "cpu"}'
    calibrated_dir().mkdir(parents=True)
    (calibrated_dir() / "mine.json").write_text(old)
    ask = OpenCLWorker.ask

    def cut_short(self, function, arguments, *rest):
        if "gflops" in arguments:
            raise event
        return ask(self, function, arguments, *rest)

    monkeypatch.setattr(OpenCLWorker, "ask", cut_short)
    assert cli(*COMMAND).returncode == status
    assert [path.read_text() for path in calibrated_dir().iterdir()] == [old]
