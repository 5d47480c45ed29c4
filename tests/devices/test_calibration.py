"""These run the microbenchmarks on PoCL, which `make test` installs."""

from statistics import median
from types import SimpleNamespace

import pytest

from zoo.devices.catalogue import calibrated_dir, find_profile
from zoo.measure.calibration import FURTHER
from zoo.measure.driver import Driver, KernelFailure

COMMAND = ("devices", "calibrate", "--quick", "--device", "mine=serial")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("POCL_DEVICES", "basic")


def test_a_calibrated_device_is_found_by_its_name(cli):
    result = cli(*COMMAND)
    assert result.returncode == 0, result.stderr
    profile = find_profile("mine")
    assert (profile.device_class, profile.units) == ("cpu", 1)
    assert tuple(profile.measured) == FURTHER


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
    ask = Driver.ask

    def cut_short(self, function, arguments, *rest):
        if "gflops" in arguments:
            raise event
        return ask(self, function, arguments, *rest)

    monkeypatch.setattr(Driver, "ask", cut_short)
    assert cli(*COMMAND).returncode == status
    assert [path.read_text() for path in calibrated_dir().iterdir()] == [old]
