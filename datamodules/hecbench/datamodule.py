"""The kernels of HeCBench whose work is known, timed on the RTX 3080, A10, A100 and H100."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from zoo.datamodules.base import DataModule, kernel_only_aux
from zoo.datamodules.hecbench import ARGUMENTS, SELECTION
from zoo.datamodules.hecbench.profiled import GPUS, TABLE, ProfiledKernel, profiled_kernels
from zoo.datamodules.pinned import checksums_of, pinned_files
from zoo.devices.catalogue import find_profile
from zoo.devices.profile import Profile
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Source
from zoo.system.download import RemoteFile, fetch_all
from zoo.table import Row, Table

SETTLED, LABELLED = "settled", "model_labelled"
"""The suites: kernels whose grid and block settle their work, and those that need a label."""


class HecBench(DataModule):
    """HeCBench's kernels. A program is an application, and a time is of a kernel, caches cold."""

    credit = (
        "HeCBench's programs (Jin; BSD-3 and each program's own licence, "
        "https://github.com/zjin-lcf/HeCBench), profiled by Bolet and others, and published "
        "without a licence at https://github.com/FLOPBench/FLOPBench.github.io."
    )
    default_task = "runtime"
    platforms = ("hecbench",)
    timings = TABLE

    @cached_property
    def _selection(self) -> Any:
        return json.loads(SELECTION.read_bytes())

    @cached_property
    def _labels(self) -> Any:
        return json.loads(ARGUMENTS.read_bytes())

    @property
    def _files(self) -> list[RemoteFile]:
        return list(pinned_files(self._selection).values())

    def _row(self, index: int, kernel: ProfiledKernel, entry: Mapping[str, Any]) -> Row:
        program = kernel.folder.removesuffix("-cuda")
        launch = kernel.launch(self._labels.get(kernel.folder, {}).get(kernel.symbol, {}))
        times = {gpu: float(line["xtime_ns"]) / 1e6 for gpu, line in kernel.lines.items()}
        template = f"{program}/{entry['name'].partition('<')[0]}"
        return Row(
            index=index,
            name=f"{program}/{entry['name']}",
            code=f"{kernel.folder}/{kernel.symbol}",
            costs=tuple(times.get(gpu, math.nan) for gpu in GPUS.values()),
            application=program,
            suite=LABELLED if entry["needs_label"] else SETTLED,
            aux=kernel_only_aux(launch),
            launch=launch,
            families=(template, *entry.get("same_as", ())),
        )

    @cached_property
    def _rows(self) -> tuple[Row, ...]:
        taken = self._selection["kernels"]
        return tuple(
            self._row(index, kernel, entry)
            for index, kernel in enumerate(profiled_kernels(self.timings))
            if (entry := taken.get(f"{kernel.folder}/{kernel.symbol}"))
        )

    def table(self, platform: str) -> Table:
        return Table(self._check_platform(platform), tuple(GPUS.values()), self._rows, unit="ms")

    @cached_property
    def _sources(self) -> dict[str, Source]:
        files = self._files
        paths = fetch_all(files, "Downloading HeCBench")
        root = paths[0].parents[files[0].path.count("/")]
        sources = {
            path: read_source(root / path, [flag.format(root=root) for flag in flags])
            for path, flags in self._selection["flags"].items()
        }
        return {path: replace(source, language="cu") for path, source in sources.items()}

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        entries = (self._selection["kernels"][code] for code in codes)
        return [Kernel(self._sources[entry["source"]], entry["name"]) for entry in entries]

    def checksums(self) -> Mapping[str, str]:
        return checksums_of([self.timings, *self._files])

    def devices(self, platform: str) -> tuple[Profile, ...]:
        """Returns the GPUs at their base clocks, to which Nsight Compute locks them."""
        return tuple(find_profile(gpu).at_base_clock() for gpu in GPUS.values())

    def notes(self, table: Table) -> list[str]:
        left_out = Counter(self._selection["left_out"].values())
        reasons = "; ".join(f"{count} {reason}" for reason, count in left_out.most_common())
        labelled = sum(row.suite == LABELLED for row in table.rows)
        return [
            f"The work of {labelled} of these {len(table.rows)} kernels rests on model-labelled "
            f"arguments. {left_out.total()} more kernels are left out: {reasons}."
        ]
