"""All data sets that know their launches, as one: what the shipped `roofline` learns from."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from zoo.datamodules.base import DataModule, kernel_only_aux
from zoo.datamodules.clgen import Clgen
from zoo.datamodules.convolution import Convolution
from zoo.datamodules.fpga_energy import FpgaEnergy
from zoo.datamodules.gemm import Gemm
from zoo.datamodules.hecbench.datamodule import HecBench
from zoo.datamodules.polybench import Polybench
from zoo.datamodules.pyschedcl import PySchedCl
from zoo.datamodules.relatives import across_data_sets
from zoo.datamodules.starter.datamodule import Starter, StarterCalibrated
from zoo.devices.profile import Profile
from zoo.kernel import Kernel
from zoo.representations.base import Features, Representation, Value
from zoo.table import POOL, SYSTEM, Row, Table


class _TwoGpus(FpgaEnergy):
    """The times of the FPGA data's two GPUs, for the versions that they ran themselves."""

    platforms = ("k620_gtx980",)  # type: ignore[assignment]

    def table(self, platform: str) -> Table:
        devices = platform.split("_")
        launches = {name: run.launch for name, run in self.runs.items() if run.gpu == (name,)}
        rows = tuple(
            Row(
                index=index,
                name=version.name,
                code=version.code,
                costs=tuple(version.microseconds[device] / 1e3 for device in devices),
                application=version.family,
                aux=kernel_only_aux(launch),
                launch=launch,
            )
            for index, version in enumerate(self._figures.versions)
            if (launch := launches.get(version.name))
        )
        return Table(platform, ("K620", "GTX980"), rows, unit="ms")

    def represent(self, representation: Representation, rows: Sequence[Row]) -> list[Value]:
        """Leaves out the features such as `flops@GPU`, since both devices ran one version."""
        return [
            Features({name: n for name, n in value.features.items() if "@" not in name})
            if isinstance(value, Features)
            else value
            for value in super().represent(representation, rows)
        ]


class _System(NamedTuple):
    """One platform of a data set."""

    suite: str
    """Systems that timed the same kernels have the same suite."""
    data: DataModule
    platform: str
    prefix: str = ""
    """The prefix that tells its devices from another system's with the same names."""

    @property
    def devices(self) -> tuple[Profile, ...]:
        return self.data.devices(self.platform)

    @property
    def choices(self) -> list[str]:
        return [self.prefix + device.name for device in self.devices]


def _related(rows: Sequence[Row]) -> tuple[Row, ...]:
    """Numbers the rows, and adds the families that tie programs of different suites together."""
    programs = {(row.suite, row.application.lower()) for row in rows}
    suites_with = Counter(program for _, program in programs)
    families = {
        program: across_data_sets(program) + (program,) * (count > 1)
        for program, count in suites_with.items()
    }
    return tuple(
        replace(row, index=index, families=row.families + families[row.application.lower()])
        for index, row in enumerate(rows)
    )


class Launches(DataModule):
    """The data sets with launches, each as a suite.

    `sample` and `seed` are those of the two large tuning spaces.

    `task=runtime` runs on the platform `pool`, where a row has the times of a few of the devices.
    A task that picks one of two devices gets the data sets of pairs, and a row's input `system`
    tells its pair. There the platform only decides which of CLgen's pairs is the first, and so a
    checkpoint's default.
    """

    credit = " ".join(
        data.credit
        for data in (Clgen, PySchedCl, Starter, FpgaEnergy, Gemm, Convolution, Polybench, HecBench)
    )
    platforms = (*Clgen.platforms, POOL)

    def __init__(self, sample: int | Literal["all"] = 1000, seed: int = 0) -> None:
        super().__init__()
        clgen = Clgen()
        self._pairs = [
            *(_System("clgen", clgen, platform) for platform in clgen.platforms),
            _System("pyschedcl", PySchedCl(), "pyschedcl"),
            _System("starter", Starter(), "pocl"),
            _System("starter", StarterCalibrated(), "pocl", "calibrated_"),
            _System("two_gpus", _TwoGpus(), "k620_gtx980"),
        ]
        self._others = [
            _System(data.platforms[0], data, data.platforms[0])
            for data in (Gemm(sample, seed), Convolution(sample, seed), Polybench(), HecBench())
        ]
        self._tables: dict[str, Table] = {}

    def platforms_for(self, compares_choices: bool) -> tuple[str, ...]:
        return Clgen.platforms if compares_choices else (POOL,)

    def ignores(self, setting: str, platforms: Sequence[str]) -> str | None:
        if setting in ("sample", "seed") and POOL not in platforms:
            return "only task=runtime has the tuning spaces from which a sample is drawn"
        return self._data("gemm").ignores(setting, platforms)

    def _systems(self, platform: str) -> list[_System]:
        if self._check_platform(platform) == POOL:
            return [*self._pairs, *self._others]
        return sorted(self._pairs, key=lambda system: system.platform != platform)

    def _data(self, suite: str) -> DataModule:
        return next(system.data for system in self._systems(POOL) if system.suite == suite)

    def _pooled_devices(self) -> dict[str, Profile]:
        return {
            choice: replace(device, name=choice)
            for system in self._systems(POOL)
            for choice, device in zip(system.choices, system.devices, strict=True)
        }

    def _joined(self, platform: str) -> Table:
        choices = tuple(self._pooled_devices()) if platform == POOL else ("CPU", "GPU")
        rows = []
        for number, system in enumerate(self._systems(platform)):
            timed = system.choices if platform == POOL else choices
            for row in system.data.table(system.platform).rows:
                costs = dict(zip(timed, row.costs, strict=True))
                rows.append(
                    replace(
                        row,
                        code=f"{system.suite}/{row.code}",
                        costs=tuple(costs.get(choice, math.nan) for choice in choices),
                        suite=system.suite,
                        aux=row.aux if platform == POOL else {**row.aux, SYSTEM: number},
                    )
                )
        return Table(platform, choices, _related(rows), unit="ms")

    def table(self, platform: str) -> Table:
        if platform not in self._tables:
            self._tables[platform] = self._joined(platform)
        return self._tables[platform]

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        by_suite: dict[str, list[str]] = {}
        for suite, code in (code.split("/", 1) for code in codes):
            by_suite.setdefault(suite, []).append(code)
        kernels = {
            f"{suite}/{code}": kernel
            for suite, plain in by_suite.items()
            for code, kernel in zip(plain, self._data(suite).kernels(plain), strict=True)
        }
        return [kernels[code] for code in codes]

    def represent(self, representation: Representation, rows: Sequence[Row]) -> list[Value]:
        values: dict[int, Value] = {}
        for suite in dict.fromkeys(row.suite for row in rows):
            positions = [position for position, row in enumerate(rows) if row.suite == suite]
            plain = [replace(rows[p], code=rows[p].code.split("/", 1)[1]) for p in positions]
            represented = self._data(suite).represent(representation, plain)
            values |= dict(zip(positions, represented, strict=True))
        return [values[position] for position in range(len(rows))]

    def checksums(self) -> Mapping[str, str]:
        sets = (system.data for system in self._systems(POOL))
        return {name: sha256 for data in sets for name, sha256 in data.checksums().items()}

    def devices(self, platform: str) -> tuple[Profile, ...]:
        if platform == POOL:
            return tuple(self._pooled_devices().values())
        return tuple(device for system in self._systems(platform) for device in system.devices)

    def notes(self, table: Table) -> list[str]:
        if table.platform == POOL:
            return ["Most of these rows are CLgen's small kernels. Judge a model on each suite."]
        return [
            "Most of these rows are CLgen's small kernels, and in some CPU and GPU only stand for "
            "the first and the second device of a pair. Judge a model on each data set alone."
        ]
