import pytest

from zoo.devices.catalogue import find_profile


@pytest.fixture(autouse=True)
def no_calibrated_devices(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


@pytest.fixture
def read(tmp_path):
    """Saves a file, and gives the profile that its path names, with `pick` after it."""

    def run(content, name="Mine.log", pick=""):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return find_profile(f"{tmp_path / name}{pick}")

    return run
