"""FPGA or GPU by energy: 56 kernel versions, each timed on two FPGAs and two GPUs.

The mean times and OpCount features ship in `fpga_energy.json`, and those of `traits` and `work` in
`fpga_features.json`. `fpga_figures` derives both from the authors' files. Only other
representations and settings need the kernels' text.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from zoo.datamodules.base import DataModule
from zoo.datamodules.fpga_launches import LAUNCHES, HostRun, read_runs
from zoo.devices.catalogue import find_profile
from zoo.devices.profile import Profile
from zoo.frontend.source import read_source
from zoo.kernel import Kernel
from zoo.representations.base import Features, Representation, Value
from zoo.representations.opcount import OpCount
from zoo.system.download import RemoteFile, fetch
from zoo.system.files import file_checksum
from zoo.system.formats import check_version
from zoo.table import Row, Table

FIGURES = Path(__file__).with_suffix(".json")
FEATURES = FIGURES.with_name("fpga_features.json")
FORMAT_VERSION = 1
WATTS = {"stratix5": 25, "arria10": 30, "gtx980": 165, "k620": 41}
"""Thermal design power. As in the paper, energy is this times the time."""
_PROFILES = {
    "stratix5": "stratix_v",
    "arria10": "arria_10",
    "gtx980": "geforce_gtx_980",
    "k620": "quadro_k620",
}
_FEW_WINS = 0.15


@dataclass(frozen=True)
class Version:
    """One kernel of one of the authors' sets A, B and C."""

    name: str
    path: str
    code: str
    """A digest of the kernel and its headers, without comments and layout."""
    microseconds: Mapping[str, float]
    """The mean time on each device on which it ran."""
    opcount: Mapping[str, float]

    @property
    def family(self) -> str:
        """Its name without set and number. The Reed-Solomon stages and their whole are one."""
        return re.sub(r"^\w/|(\d+|(?<=ndrsd)full)$", "", self.name)


@dataclass(frozen=True)
class Figures:
    """The content of `FIGURES`."""

    format_version: int
    credit: str
    repository: str
    commit: str
    trip_count: int
    """The setting with which `Version.opcount` was computed."""
    files: Mapping[str, str]
    """The SHA-256 of each timing file, kernel and header, by its path in the repository."""
    versions: tuple[Version, ...]

    @classmethod
    def read(cls) -> "Figures":
        """Returns the figures that ship with the package."""
        stored = json.loads(FIGURES.read_bytes())
        check_version(FIGURES, stored["format_version"], FORMAT_VERSION)
        return cls(**stored | {"versions": tuple(Version(**v) for v in stored["versions"])})

    def fetch(self, path: str) -> Path:
        """Returns a verified copy of one of `files`."""
        return fetch(RemoteFile(self.repository, self.commit, path, self.files[path]))

    def headers(self, version: Version) -> list[Path]:
        """Returns verified copies of what the kernel includes. They share one folder."""
        folder = PurePosixPath(version.path).parents[1] / "include"
        return [self.fetch(path) for path in self.files if path.startswith(f"{folder}/")]

    def kernel(self, version: Version) -> Kernel:
        """Downloads the kernel and its headers."""
        flags = [f"-I{header.parent}" for header in self.headers(version)[:1]]
        return Kernel(read_source(self.fetch(version.path), flags))


def identity(representation: Representation) -> str:
    """Returns a representation's class, settings and version, which decide all its values."""
    version = getattr(representation, "version", None)
    return f"{type(representation).__module__}.{representation!r} {version}"


class FpgaEnergy(DataModule):
    """The energy of each kernel version. A platform is a pair of an FPGA and a GPU."""

    credit = (
        "Measured by André Bannwart Perina and Vanderlei Bonato, and published under the MIT "
        "licence at https://github.com/comododragon/opencl-4all."
    )
    default_task = "fpga_energy"
    platforms = ("stratix5_gtx980", "stratix5_k620", "arria10_gtx980", "arria10_k620")

    @cached_property
    def _figures(self) -> Figures:
        return Figures.read()

    @cached_property
    def _by_code(self) -> dict[str, Version]:
        return {version.code: version for version in self._figures.versions}

    @cached_property
    def runs(self) -> dict[str, HostRun]:
        """What each row's times cover, by the row's name."""
        return read_runs()

    def _pair(self, platform: str) -> list[str]:
        self._check_platform(platform)
        return platform.split("_")

    def devices(self, platform: str) -> tuple[Profile, ...]:
        return tuple(find_profile(_PROFILES[d]) for d in self._pair(platform))

    def table(self, platform: str) -> Table:
        devices = self._pair(platform)
        rows = tuple(
            Row(
                index=index,
                name=version.name,
                code=version.code,
                costs=tuple(version.microseconds[d] * WATTS[d] / 1e6 for d in devices),
                application=version.family,
                launch=self.runs[version.name].launch,
            )
            for index, version in enumerate(self._figures.versions)
            if version.microseconds.keys() >= set(devices)
        )
        return Table(platform, ("FPGA", "GPU"), rows, unit="J")

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        return [self._figures.kernel(self._by_code[code]) for code in codes]

    def checksums(self) -> Mapping[str, str]:
        """Returns the checksums of the shipped figures, which pin all the files behind them."""
        return {file.name: file_checksum(file) for file in (FIGURES, FEATURES, LAUNCHES)}

    def notes(self, table: Table) -> list[str]:
        rows, versions = len(table.rows), len(self._figures.versions)
        notes = [
            f"{table.platform} has {rows} of the {versions} kernel versions: the authors have no "
            f"time for the other {versions - rows} on one of its devices.",
            "Most tuned versions take the GPU time of their untuned namesake. Only "
            "split=application keeps such a time on one side of a fold.",
        ]
        if (wins := sum(row.label == 0 for row in table.rows)) < _FEW_WINS * rows:
            notes.append(
                f"On {table.platform} the FPGA wins only {wins} of {rows} rows, so always-GPU "
                f"scores {1 - wins / rows:.3f} and a hit rate means little. Judge models on "
                f"{self.platforms[0]}."
            )
        return notes

    def represent(self, representation: Representation, rows: Sequence[Row]) -> list[Value]:
        if (
            type(representation) is OpCount
            and representation.trip_count == self._figures.trip_count
        ):
            values = {code: representation.select(v.opcount) for code, v in self._by_code.items()}
            return [values[row.code] for row in rows]
        stored = json.loads(FEATURES.read_bytes())
        check_version(FEATURES, stored["format_version"], FORMAT_VERSION)
        shipped = stored["representations"].get(identity(representation))
        names = [self._by_code[row.code].name for row in rows]
        if not shipped or [row.launch for row in rows] != [self.runs[n].launch for n in names]:
            return super().represent(representation, rows)
        return [Features(dict(zip(shipped["names"], shipped[n], strict=True))) for n in names]
