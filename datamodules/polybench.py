"""Polybench's CUDA kernels at about 50 block shapes and up to ten sizes, on two GPUs."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from zoo.datamodules.base import DataModule, kernel_only_aux
from zoo.datamodules.pinned import checksums_of, pinned_files
from zoo.datamodules.relatives import within_polybench
from zoo.devices.catalogue import find_profile
from zoo.devices.profile import Profile
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Launch
from zoo.system.download import RemoteFile, fetch_all
from zoo.table import Row, Table

_FACTS = Path(__file__).with_suffix(".json")
"""The checksum of each file, and the dimensions and integer parameters of each kernel."""
_GPUS = {"RTX 2070 SUPER": "geforcertx2070super_1", "GTX 1080 Ti": "gtx1080ti"}
"""The log of each GPU. The first has several repetitions, and these are the most complete."""
_FLAGS = ("-Xptxas=-dlcm=cg",)
"""The makefiles make loads from global memory bypass the first cache."""
_RECORD = re.compile(r"\[trace: n=(\d+), bx=(\d+), by=(\d+),([^\]]*)\].*?(PASS|FAIL)", re.DOTALL)
_TIME = re.compile(r"elapsed_(\w+)=([\d.]+)")
_COUNTERS = ("i", "k", "t")
"""The parameters that count a host's loop. Every other integer is the problem's size."""
_UNEVEN = "gramschmidt/gramschmidt_kernel3"
"""Its work shrinks from launch to launch, and the log has only the sum of their times."""
_PARTIAL = "covariance/reduce_kernel"
"""Its grid covers only a part of the matrix, so its block shapes do not do the same work."""


class _Run(NamedTuple):
    """One kernel's launch by its host."""

    program: str
    kernel: str
    size: int
    block: tuple[int, int]

    @property
    def code(self) -> str:
        return f"{self.program}/{self.kernel}"

    @property
    def repeats(self) -> int:
        """The launches whose times the host adds up."""
        loops = {"fdtd2d": 500, "3DConvolution": self.size - 2, "gramschmidt": self.size}
        return loops.get(self.program, 1)


def _records(program: str, log: str) -> Iterator[tuple[_Run, float, bool]]:
    """Yields each run in a log, the milliseconds of one launch, and whether its result passed."""
    for size, x, y, times, verdict in _RECORD.findall(log):
        for kernel, time in _TIME.findall(times):
            run = _Run(program, kernel, int(size), (int(x), int(y)))
            if run.code == "correlation/reduce_kernel":
                # The host assigns both sides to the width, and the height keeps its default.
                run = run._replace(block=(int(y), 8))
            yield run, float(time) / run.repeats, verdict == "PASS"


class Polybench(DataModule):
    """Polybench's launches. A file is an application, and a kernel at one size is a space."""

    credit = (
        "PolyBench/GPU (Grauer-Gray and Pouchet), timed by the authors of KLARAPTOR, and published "
        "under the GPL-3 at https://github.com/orcca-uwo/KLARAPTOR."
    )
    default_task = "runtime"
    platforms = ("polybench",)

    @cached_property
    def _facts(self) -> Any:
        return json.loads(_FACTS.read_bytes())

    @property
    def _files(self) -> dict[str, RemoteFile]:
        return pinned_files(self._facts, "tests/")

    @cached_property
    def _paths(self) -> dict[str, Path]:
        paths = fetch_all(list(self._files.values()), "Downloading Polybench")
        return dict(zip(self._files, paths, strict=True))

    @cached_property
    def _timings(self) -> tuple[dict[_Run, dict[str, float]], Counter[str]]:
        """The times of each run by GPU, and the number of times that each rule leaves out."""
        timings: dict[_Run, dict[str, float]] = {}
        left_out: Counter[str] = Counter()
        for program, facts in self._facts["programs"].items():
            for gpu, name in _GPUS.items():
                path = f"results/polybench_{facts['folder']}/cuda_results_{name}.txt"
                log = self._paths[path].read_text("utf-8") if path in self._paths else ""
                for run, time, passed in _records(program, log):
                    if run.code == _UNEVEN:
                        left_out["are sums of launches that differ in their work"] += 1
                    elif not passed:
                        left_out["are of runs whose result failed the program's check"] += 1
                    elif gpu in timings.setdefault(run, {}):
                        left_out["repeat a launch"] += 1
                    else:
                        timings[run][gpu] = time
        return timings, left_out

    def _launch(self, run: _Run) -> Launch:
        """Returns the launch that the program's host makes for `run`."""
        facts = self._facts["programs"][run.program]["kernels"][run.kernel]
        columns, rows = (math.ceil(run.size / side) for side in run.block)
        if run.code == "gramschmidt/gramschmidt_kernel1":
            columns = 1
        if facts["dimensions"] == 1:
            rows = 1
        elif run.code == _PARTIAL:
            rows = columns
        args = {
            name: run.repeats // 2 if name in _COUNTERS else run.size for name in facts["integers"]
        }
        size = columns * run.block[0], rows * run.block[1]
        return Launch(size, run.block, args, kernel_only=True)

    def _row(self, index: int, run: _Run, times: Mapping[str, float]) -> Row:
        launch, problem = self._launch(run), f"{run.code} n={run.size}"
        return Row(
            index=index,
            name=f"{problem} {run.block[0]}x{run.block[1]}",
            code=run.code,
            costs=tuple(times.get(gpu, math.nan) for gpu in _GPUS),
            application=run.program,
            suite=self.platforms[0],
            aux=kernel_only_aux(launch),
            launch=launch,
            space="" if run.code == _PARTIAL else problem,
            families=within_polybench(run.program),
        )

    def table(self, platform: str) -> Table:
        self._check_platform(platform)
        timed = enumerate(self._timings[0].items())
        rows = tuple(self._row(index, run, times) for index, (run, times) in timed)
        return Table(platform, tuple(_GPUS), rows, unit="ms")

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        sources = {
            program: read_source(
                self._paths[f"polybench_{facts['folder']}_llvm/{program}.cu"], _FLAGS
            )
            for program, facts in self._facts["programs"].items()
        }
        parts = (code.split("/") for code in codes)
        return [Kernel(sources[program], kernel) for program, kernel in parts]

    def checksums(self) -> Mapping[str, str]:
        return checksums_of(self._files.values())

    def devices(self, platform: str) -> tuple[Profile, ...]:
        return tuple(map(find_profile, _GPUS))

    def notes(self, table: Table) -> list[str]:
        reasons = (f"{count:,} {reason}" for reason, count in self._timings[1].items())
        return [
            "Polybench's times are of a first launch, and have a floor of 10 to 20 microseconds.",
            f"Some times are left out: {'; '.join(reasons)}. So is the GTX 1080 Ti's log of "
            "covariance, whose mean_kernel takes six times as long as in correlation.",
        ]
