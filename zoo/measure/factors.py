"""`zoo measure --factors`: the choices are coarsening factors, on one device."""

import functools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from zoo.coarsening import coarsen, coarsen_launch
from zoo.coarsening.geometry import Merge
from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.kernel import Kernel, Launch
from zoo.measure.driver import KernelFailure, OpenCLWorker
from zoo.measure.output import Cells, MeasurementFile
from zoo.measure.plan import LocalDevice, Protocol, Timing

log = logging.getLogger(__name__)


def coarsened(case: Case, kernel: Kernel, launch: Launch) -> Case:
    """Returns `case` with a coarser kernel and launch. Even arguments that use `wg` stay as is."""
    return replace(
        case, kernel=kernel, global_size=launch.global_size, local_size=launch.local_size
    )


class FactorFile(MeasurementFile):
    """A file whose choices are `coarsenings`. They differ only in their factors, from 1 up."""

    task = "coarsening"

    def __init__(
        self,
        path: Path,
        cases: Sequence[Case],
        devices: Mapping[str, LocalDevice],
        protocol: Protocol,
        coarsenings: Sequence[Merge],
    ) -> None:
        if len(devices) != 1:
            raise UserError(
                "--factors compares factors on one device. Give --device once, with one of: "
                f"{', '.join(devices)}."
            )
        self.coarsenings = tuple(coarsenings)
        self.factors = [(how.factor, how.dimension, how.stride) for how in coarsenings]
        # A kernel's sizes follow one another.
        self._coarsen = functools.lru_cache(len(coarsenings))(coarsen)
        super().__init__(path, cases, devices, protocol)

    @property
    def choices(self) -> list[str]:
        return [str(how.factor) for how in self.coarsenings]

    @property
    def settings(self) -> Cells:
        how = self.coarsenings[0]
        return {} if how == Merge(1) else {"dimension": how.dimension, "stride": how.stride}

    def _variants(self, case: Case) -> dict[int, Case]:
        """Returns the coarsened case under each factor that divides the launch."""
        variants = {1: case}
        for how in self.coarsenings[1:]:
            setting = (how.factor, how.dimension, how.stride)
            try:
                launch = coarsen_launch(case.launch, *setting)
            except UserError as reason:
                log.warning("%s: runtime_%d stays empty. %s", case.title, how.factor, reason)
                continue
            variants[how.factor] = coarsened(case, self._coarsen(case.kernel, *setting), launch)
        return variants

    def time(self, driver: OpenCLWorker, case: Case) -> dict[str, Timing]:
        try:
            variants = self._variants(case)
        except UserError as refusal:
            raise KernelFailure(str(refusal)) from refusal
        if case.tolerance is None:
            log.warning("%s: with 'check: false', no factor's output is checked.", case.title)
        (device,) = self.devices.values()
        named = {f"factor {factor}": (device, variant) for factor, variant in variants.items()}
        times = driver.time_variants(named, self.protocol)
        return {str(factor): times[name] for factor, name in zip(variants, named, strict=True)}
