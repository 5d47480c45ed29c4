"""The data sets that ship with the package. docs/starter.md says how they were measured."""

from zoo.datamodules.csv_file import CsvFile
from zoo.datamodules.starter import CALIBRATED, FACTORS, MEASUREMENTS, PROFILES
from zoo.devices.defaults import unmeasured
from zoo.devices.profile import Profile
from zoo.table import Table


class _OnPocl(CsvFile):
    may_be_stale = False
    credit = (
        "Kernels written for kernel-zoo (MIT licence), timed by zoo measure on PoCL's one-thread "
        "and many-thread devices."
    )

    def notes(self, table: Table) -> list[str]:
        return ["The starter set compares one CPU thread with several. It is not CPU against GPU."]


class Starter(_OnPocl):
    def __init__(self) -> None:
        super().__init__(MEASUREMENTS, platform="pocl")

    def devices(self, platform: str) -> tuple[Profile, ...]:
        """Its machine was never calibrated, and only the numbers of threads are on record."""
        threads = {"PARALLEL": 2, "SERIAL": 1}
        return tuple(unmeasured(name, "cpu", {"units": units}) for name, units in threads.items())


class StarterCalibrated(_OnPocl):
    def __init__(self) -> None:
        profiles = {name: str(path) for name, path in PROFILES.items()}
        super().__init__(CALIBRATED, platform="pocl", devices=profiles)


class StarterCoarsening(CsvFile):
    """Factors along dimension 0, with stride 1. A row's launch is that of factor 1."""

    credit = (
        "Kernels written for kernel-zoo (MIT licence), coarsened and timed by zoo measure on "
        "PoCL's one-thread device."
    )

    def __init__(self) -> None:
        super().__init__(FACTORS, platform="pocl", devices=[str(PROFILES["serial"])])

    def notes(self, table: Table) -> list[str]:
        return ["These factors were timed on one CPU thread. They say nothing about a GPU."]
