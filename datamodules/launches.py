"""All data sets that know their launches, as one: what the shipped `roofline` learns from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from zoo.datamodules.base import DataModule
from zoo.datamodules.clgen import Clgen
from zoo.datamodules.fpga_energy import FpgaEnergy
from zoo.datamodules.pyschedcl import PySchedCl
from zoo.datamodules.starter.datamodule import Starter, StarterCalibrated
from zoo.devices.profile import Profile
from zoo.kernel import Kernel
from zoo.representations.base import Features, Representation, Value
from zoo.table import SYSTEM, Row, Table


class _TwoGpus(FpgaEnergy):
    """The times of the FPGA data's two GPUs, for the versions that they ran themselves."""

    platforms = ("k620_gtx980",)  # type: ignore[assignment]

    def table(self, platform: str) -> Table:
        devices, runs = platform.split("_"), self.runs
        rows = tuple(
            Row(
                index=index,
                name=version.name,
                code=version.code,
                costs=tuple(version.microseconds[device] / 1e3 for device in devices),
                application=version.family,
                aux={"transfer": 0.0, "wgsize": math.prod(launch.local_size or (0,))},
                launch=launch,
            )
            for index, version in enumerate(self._figures.versions)
            if version.name in runs and runs[version.name].gpu == (version.name,)
            for launch in [runs[version.name].launch]
        )
        return Table(platform, ("K620", "GTX980"), rows, unit="ms")

    def represent(self, representation: Representation, rows: Sequence[Row]) -> list[Value]:
        return [
            Features({name: n for name, n in value.features.items() if "@" not in name})
            if isinstance(value, Features)
            else value
            for value in super().represent(representation, rows)
        ]


class Launches(DataModule):
    """Each row was timed on one of several pairs of devices, which its input `system` tells.

    The platform only decides which of CLgen's pairs is the first, and so a checkpoint's default.
    """

    credit = " ".join(each.credit for each in (Clgen, PySchedCl, Starter, FpgaEnergy))
    default_task = "devmap"
    platforms = Clgen.platforms

    def __init__(self) -> None:
        super().__init__()
        self._sets: Mapping[str, DataModule] = {
            "clgen": Clgen(),
            "pyschedcl": PySchedCl(),
            "starter": Starter(),
            "starter_calibrated": StarterCalibrated(),
            "two_gpus": _TwoGpus(),
        }

    def _systems(self, platform: str) -> list[tuple[str, str]]:
        self._check_platform(platform)
        systems = [(name, own) for name, data in self._sets.items() for own in data.platforms]
        return sorted(systems, key=lambda system: system[1] != platform)

    def table(self, platform: str) -> Table:
        rows: list[Row] = []
        for system, (name, own) in enumerate(self._systems(platform)):
            rows += [
                replace(
                    row,
                    index=index,
                    code=f"{name}/{row.code}",
                    suite=name,
                    aux={**row.aux, SYSTEM: system},
                )
                for index, row in enumerate(self._sets[name].table(own).rows, len(rows))
            ]
        return Table(platform, ("CPU", "GPU"), tuple(rows), unit="ms")

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        parts = (code.split("/", 1) for code in codes)
        return [self._sets[name].kernels([code])[0] for name, code in parts]

    def represent(self, representation: Representation, rows: Sequence[Row]) -> list[Value]:
        values: dict[int, Value] = {}
        for system in dict.fromkeys(row.aux[SYSTEM] for row in rows):
            own = {at: row for at, row in enumerate(rows) if row.aux[SYSTEM] == system}
            plain = [replace(row, code=row.code.split("/", 1)[1]) for row in own.values()]
            found = self._sets[plain[0].suite].represent(representation, plain)
            values |= dict(zip(own, found, strict=True))
        return [values[at] for at in range(len(rows))]

    def checksums(self) -> Mapping[str, str]:
        return {
            name: sum_ for data in self._sets.values() for name, sum_ in data.checksums().items()
        }

    def devices(self, platform: str) -> tuple[Profile, ...]:
        systems = self._systems(platform)
        return tuple(device for name, own in systems for device in self._sets[name].devices(own))

    def notes(self, table: Table) -> list[str]:
        return [
            "Most of these rows are CLgen's small kernels, and in some CPU and GPU only stand for "
            "the first and the second device of a pair. Judge a model on each data set alone."
        ]
