"""FLOPBench's table: the first launch of each kernel under Nsight Compute, on four GPUs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from zoo.datamodules.pinned import Cells, read_lines
from zoo.kernel import Launch
from zoo.system.download import RemoteFile

TABLE = RemoteFile(
    "FLOPBench/FLOPBench.github.io",
    "b331454fbc13566d0740290ad70a4fb391839b10",
    "FLOPBench/data/kernel-performance.csv",
    "d33acc5e8ab3c7e02574604b7a5f45691cf96d6bf55f18b4b441c69b7b86a7dd",
)
GPUS = {"3080": "RTX 3080", "A10": "A10", "A100": "A100 SXM4 40GB", "H100": "H100 SXM5 80GB"}
"""The profile of each GPU, by the table's name for it."""


@dataclass(frozen=True)
class ProfiledKernel:
    """One kernel of one program."""

    folder: str
    """The program's folder, below HeCBench's `src`."""
    symbol: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    lines: dict[str, Cells] = field(default_factory=dict)
    """The table's line for each GPU that ran it."""

    def launch(self, label: Mapping[str, Any]) -> Launch:
        """Returns its launch, with the arguments and the shared memory that a label gives."""
        size = [blocks * threads for blocks, threads in zip(self.grid, self.block, strict=True)]
        while len(size) > 1 and size[-1] == 1:
            size.pop()
        return Launch(
            tuple(size),
            self.block[: len(size)],
            label.get("args", {}),
            shared=label.get("shared", 0),
            kernel_only=True,
            cold=True,
        )


def profiled_kernels(table: RemoteFile = TABLE) -> list[ProfiledKernel]:
    """Returns the CUDA kernels of the table, in its order."""
    kernels: dict[tuple[str, str], ProfiledKernel] = {}
    for line in read_lines(table):
        if line["model_type"] == "cuda":
            key = line["source"], line["kernel_symbol"]
            grid, block = (
                tuple(map(int, re.findall(r"\d+", line[column])))
                for column in ("grid_size", "block_size")
            )
            kernel = kernels.setdefault(key, ProfiledKernel(*key, grid, block))
            kernel.lines[GPUS[line["device"]]] = line
    return list(kernels.values())
