"""A tiled 2D convolution in CUDA and HIP, timed on three NVIDIA and three AMD GPUs."""

import gzip
import json
import math
from functools import partial
from pathlib import Path

from zoo.datamodules.tuning_space import Configuration, TuningSpace
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Launch
from zoo.system.download import RemoteFile, fetch
from zoo.table import Table

_published = partial(
    RemoteFile, "AutoTuningAssociation/benchmark_hub", "8eeb99e7179e6838af95d392ac6c60cebfd8c434"
)
_TIMINGS = {
    "A100 PCIe 40GB": ("A100", "de449bddefb42721a9c92d63b0984caeb04cc48519d58135a487e832f8196b9d"),
    "RTX A4000": ("A4000", "fd773e882875902173ed50a7f9db6a28260ea25b87cf26211a7c627b94c0b8e8"),
    "RTX A6000": (
        "A6000_original",
        "b3ec013564c37e723adfb1420a169897ec33e5051819006c4550cb73cc3c75fa",
    ),
    "Instinct MI250X": (
        "MI250X",
        "06d8da1397be0e0cfcccf938968ebf0fa709b53f9314bf091d2b9eb5e2cb1b69",
    ),
    "Radeon PRO W6600": (
        "W6600",
        "de31e4d1b2f85ee4447123e237e69263667046a8f9b95b3440074aa5412fc6ff",
    ),
    "Radeon PRO W7800": (
        "W7800",
        "fa1e0d71a9e9b37ba584877d01c3aaab589827ef6a749e404c887aa07f0ec0bf",
    ),
}
_SOURCE = "14b74948ac333fc1ec00c4476bff1a2ea5063c622afab5f85a45685b13582948"
_TUNED = ("block_size_x", "block_size_y", "tile_size_x", "tile_size_y", "read_only", "use_padding")
_FILTER = {"filter_height": 15, "filter_width": 15}
_SIDE = 4096
"""The rows and the columns of the image."""


class Convolution(TuningSpace):
    """The convolution's space. Its HIP source differs by one include, so CUDA's stands for both."""

    credit = (
        "Timed by the authors of Kernel Tuner's benchmark hub, and published under the MIT "
        "licence at https://github.com/AutoTuningAssociation/benchmark_hub."
    )
    platforms = ("convolution",)
    timings = {  # noqa: RUF012
        gpu: _published(f"cachefiles/convolution_milo/{stem}.json.gz", sha256)
        for gpu, (stem, sha256) in _TIMINGS.items()
    }
    sources = (_published("kernels/convolution_milo.cu", _SOURCE),)

    def read_times(self, path: Path) -> list[tuple[Configuration, float]]:
        results = json.loads(gzip.decompress(path.read_bytes()))["cache"].values()
        return [
            (
                {name: result[name] for name in _TUNED} | _FILTER,
                math.nan if isinstance(result["time"], str) else result["time"],
            )
            for result in results
            # The published kernel has no such parameter, and always uses shared memory.
            if result.get("use_shmem", 1)
        ]

    def read_kernel(self) -> Kernel:
        return Kernel(read_source(fetch(self.sources[0])), "convolution_kernel")

    def launch(self, configuration: Configuration) -> Launch:
        block = tuple(configuration[f"block_size_{axis}"] for axis in "xy")
        tile = tuple(configuration[f"tile_size_{axis}"] for axis in "xy")
        size = tuple(
            math.ceil(_SIDE / (threads * pixels)) * threads
            for threads, pixels in zip(block, tile, strict=True)
        )
        return Launch(size, block, kernel_only=True)

    def notes(self, table: Table) -> list[str]:
        return [
            "The 1,920 configurations with use_shmem=0 are left out: they were timed with a "
            "kernel that is not published.",
            *super().notes(table),
        ]
