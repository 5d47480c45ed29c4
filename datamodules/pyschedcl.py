"""CPU or GPU: 800 launches of 29 kernels, mostly Polybench's, on hardware that is not named."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from zoo.datamodules.base import DataModule
from zoo.datamodules.pinned import Cells, checksums_of, pinned_files, read_lines
from zoo.datamodules.relatives import within_polybench
from zoo.devices.defaults import unmeasured
from zoo.devices.profile import Profile
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Launch
from zoo.system.download import RemoteFile, fetch
from zoo.table import Row, Table

_FACTS = Path(__file__).with_suffix(".json")
"""The checksum of each file, and the names of each kernel's parameters."""
_TIMINGS = "profiling/profiled_data.csv"
_UNDESCRIBED = "FFC"
_ELEMENT = 4
"""The bytes of an element. The file counts elements, whatever its headers say."""


def _value(text: str, side: int) -> float:
    """Returns the value of a number, of `dataset` or of `dataset-1`, where `dataset` is `side`."""
    return side + int(text.removeprefix("dataset") or 0) if "dataset" in text else float(text)


class PySchedCl(DataModule):
    """PySchedCL's launches. A file is an application, and a cost includes both copies."""

    credit = (
        "Measured by Ghose, Singh, Kulaharia, Dokara and Maity, and published under the MIT "
        "licence at https://github.com/anighose25/pyschedcl-concurrent."
    )
    default_task = "devmap"
    platforms = ("pyschedcl",)

    @cached_property
    def _facts(self) -> Any:
        return json.loads(_FACTS.read_bytes())

    @cached_property
    def _files(self) -> dict[str, RemoteFile]:
        return pinned_files(self._facts, "pyschedcl/")

    @cached_property
    def _descriptions(self) -> dict[str, Any]:
        return {
            name: json.loads(fetch(self._files[f"database/info/{name}.json"]).read_bytes())
            for name in self._facts["parameters"]
        }

    def _launch(self, line: Cells) -> Launch:
        description = self._descriptions[line["kernel"]]
        names, dimensions = self._facts["parameters"][line["kernel"]], int(float(line["work_dim"]))
        side, group = (
            round(float(line[f"{size}_work_size"]) ** (1 / dimensions))
            for size in ("global", "local")
        )
        args = {names[a["pos"]]: _value(a["value"], side) for a in description["varArguments"]}
        for buffer in description.get("localArguments", ()):
            args[names[buffer["pos"]]] = _value(buffer["size"], side) * _ELEMENT
        elements = float(line["h2d_bytes"]) + float(line["d2h_bytes"])
        return Launch((side,) * dimensions, (group,) * dimensions, args, int(elements) * _ELEMENT)

    def _row(self, index: int, line: Cells) -> Row:
        name, launch = line["kernel"], self._launch(line)
        program = self._descriptions[name]["src"].removesuffix(".cl")
        return Row(
            index=index,
            name=name,
            code=name,
            costs=tuple(
                1e3 * sum(float(line[f"{step}_time_{device}"]) for step in ("h2d", "exec", "d2h"))
                for device in ("cpu", "gpu")
            ),
            application=program,
            aux={"transfer": float(launch.transfer), "wgsize": float(line["local_work_size"])},
            launch=launch,
            families=within_polybench(program),
        )

    def table(self, platform: str) -> Table:
        self._check_platform(platform)
        lines = enumerate(read_lines(self._files[_TIMINGS]))
        rows = tuple(
            self._row(index, line) for index, line in lines if line["kernel"] != _UNDESCRIBED
        )
        return Table(platform, ("CPU", "GPU"), rows, unit="ms")

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        paths = [f"database/kernels/{self._descriptions[code]['src']}" for code in codes]
        sources = {path: read_source(fetch(self._files[path])) for path in set(paths)}
        return [Kernel(sources[path], code) for path, code in zip(paths, codes, strict=True)]

    def checksums(self) -> Mapping[str, str]:
        return checksums_of(self._files.values())

    def devices(self, platform: str) -> tuple[Profile, ...]:
        return unmeasured("pyschedcl_cpu", "cpu", {}), unmeasured("pyschedcl_gpu", "gpu", {})

    def notes(self, table: Table) -> list[str]:
        return [
            f"The 15 rows of {_UNDESCRIBED} are left out: its launches do not match its "
            "description, so their sizes are not known."
        ]
