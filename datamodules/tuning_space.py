"""What the data sets of one tuned kernel share: a row is a configuration, timed on several GPUs."""

import hashlib
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

from zoo.datamodules.base import DataModule, kernel_only_aux
from zoo.datamodules.pinned import checksums_of
from zoo.devices.catalogue import find_profile
from zoo.devices.profile import Profile
from zoo.errors import UserError
from zoo.kernel import Kernel, Launch
from zoo.system import settings
from zoo.system.download import RemoteFile, fetch
from zoo.system.words import counted
from zoo.table import Row, Table

Configuration = Mapping[str, int]
"""The value of each tuning parameter."""


def _code(configuration: Configuration) -> str:
    return " ".join(f"{name}={value}" for name, value in configuration.items())


def _configuration(code: str) -> Configuration:
    return {name: int(value) for name, value in (pair.split("=") for pair in code.split())}


class TuningSpace(DataModule):
    """One kernel's configurations: a `sample` of them drawn with `seed`, or `all`.

    The draw sees only the parameters, and a larger sample holds every smaller one.
    """

    default_task = "runtime"
    timings: ClassVar[Mapping[str, RemoteFile]]
    """Each GPU's times, by the name of its profile."""
    sources: ClassVar[Sequence[RemoteFile]]

    def __init__(self, sample: int | Literal["all"] = 1000, seed: int = 0) -> None:
        super().__init__()
        if sample != "all" and not (type(sample) is int and sample > 0):
            raise UserError(
                f"datamodule.sample must be a whole number of at least 1, or all, not {sample!r}."
            )
        self._sample = None if sample == "all" else sample
        self._seed = settings.count("datamodule.seed", seed, 0)

    @abstractmethod
    def read_times(self, path: Path) -> list[tuple[Configuration, float]]:
        """Returns the milliseconds of each configuration in a GPU's file, or NaN if it failed."""

    @abstractmethod
    def read_kernel(self) -> Kernel:
        """Returns the kernel, to which a configuration adds its parameters with `-D`."""

    @abstractmethod
    def launch(self, configuration: Configuration) -> Launch:
        """Returns how the tuner launched a configuration."""

    @cached_property
    def _times(self) -> dict[str, list[float]]:
        """The time of each configuration on each GPU, by the configuration's code."""
        times: dict[str, list[float]] = {}
        for column, file in enumerate(self.timings.values()):
            for configuration, time in self.read_times(fetch(file)):
                costs = times.setdefault(_code(configuration), [math.nan] * len(self.timings))
                costs[column] = time
        return times

    @cached_property
    def _drawn(self) -> set[str]:
        def lot(code: str) -> bytes:
            return hashlib.sha256(f"{self._seed} {code}".encode()).digest()

        return set(sorted(self._times, key=lot)[: self._sample])

    def _row(self, index: int, code: str) -> Row:
        (name,), launch = self.platforms, self.launch(_configuration(code))
        return Row(
            index=index,
            name=f"{name} {code}",
            code=code,
            costs=tuple(self._times[code]),
            application=name,
            suite=name,
            aux=kernel_only_aux(launch),
            launch=launch,
            space=name,
        )

    def table(self, platform: str) -> Table:
        self._check_platform(platform)
        rows = tuple(
            self._row(index, code)
            for index, (code, costs) in enumerate(self._times.items())
            if code in self._drawn and not all(map(math.isnan, costs))
        )
        return Table(platform, tuple(self.timings), rows, unit="ms")

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        kernel = self.read_kernel()
        definitions = (tuple(f"-D{pair}" for pair in code.split()) for code in codes)
        return [
            replace(kernel, source=replace(kernel.source, flags=flags)) for flags in definitions
        ]

    def checksums(self) -> Mapping[str, str]:
        return checksums_of([*self.sources, *self.timings.values()])

    def ignores(self, setting: str, platforms: Sequence[str]) -> str | None:
        if setting == "seed" and self._sample is None:
            return "datamodule.sample=all takes every configuration, so nothing is drawn"
        return None

    def devices(self, platform: str) -> tuple[Profile, ...]:
        return tuple(map(find_profile, self.timings))

    def notes(self, table: Table) -> list[str]:
        notes = []
        if len(self._drawn) < len(self._times):
            notes.append(
                f"These are {len(self._drawn):,} of the {len(self._times):,} configurations, and "
                "the best speed is the best among them. datamodule.sample=all takes every one."
            )
        if failed := len(self._drawn) - len(table.rows):
            notes.append(f"Left out: {counted(failed, 'configuration')} that ran on no GPU.")
        return notes
