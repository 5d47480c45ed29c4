"""Generated kernels with made-up times on three GPUs, which stand in for a data set of launches."""

import math

from stand_in import job_of, kernel_text

from zoo.datamodules.base import DataModule
from zoo.devices.catalogue import find_profile
from zoo.kernel import Kernel, Launch, Source
from zoo.table import Row, Table

GPUS = ("rtx3080", "a10", "v100")
GROUPS = (64, 256)


class Timed(DataModule):
    """Six kernels at two sizes, each a space of two work-group sizes. The V100 lacks kernel 1.

    `spoiled` names a device whose times are a thousand times too long.
    """

    credit = "Made up."
    platforms = ("gpus",)

    def __init__(self, spoiled=None, spaces=True, unit="ms", extra=False):
        super().__init__()
        self.spoiled, self.spaces, self.unit, self.extra = spoiled, spaces, unit, extra

    def _time(self, number, items, group, gpu):
        if (number, gpu) == (1, "v100"):
            return math.nan
        work = items * (40 if number % 2 else 8) * (1.3 if group == 64 else 1)
        time = 0.01 + work / find_profile(gpu).memory_gbps / 1e6
        return time * (1000 if gpu == self.spoiled else 1) * {"us": 1000}.get(self.unit, 1)

    def table(self, platform):
        cases = [
            (n, 2**power, group) for n in range(1, 7) for power in (18, 24) for group in GROUPS
        ]
        rows = [
            Row(
                index,
                f"k{number}",
                str(number),
                tuple(self._time(number, items, group, gpu) for gpu in GPUS),
                application=f"a{number}",
                suite=f"s{number % 3}",
                aux={"transfer": 0, "wgsize": group} | ({"phase": number} if self.extra else {}),
                launch=Launch((items,), (group,)),
                space=f"k{number} {items}" * self.spaces,
            )
            for index, (number, items, group) in enumerate(cases)
        ]
        return Table(platform, GPUS, tuple(rows), self.unit)

    def kernels(self, codes):
        return [Kernel(Source(kernel_text(n, n % 2))) for n in map(int, codes)]

    def checksums(self):
        return {}

    def devices(self, platform):
        return tuple(map(find_profile, GPUS))


WORDS = ("datamodule=starter", "datamodule._target_=timed_stand_in.Timed", "logger=none")


def timed_job(*overrides):
    return job_of("task=runtime", *WORDS, *overrides)
