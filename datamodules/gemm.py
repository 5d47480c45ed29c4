"""CLBlast's matrix product in OpenCL: 17,956 configurations, timed on nine GPUs."""

import json
from functools import partial
from pathlib import Path

from zoo.datamodules.tuning_space import Configuration, TuningSpace
from zoo.kernel import Kernel, Launch, Source
from zoo.system.download import RemoteFile, fetch
from zoo.system.text import decode

_published = partial(
    RemoteFile,
    "schoonhovenrichard/GPU_benchmarking_paper",
    "5ecfae3034547e1384762dfdbd8c852817a8bf31",
)
_TIMINGS = {
    "A100 PCIe 40GB": (
        "GEMM_A100",
        "66b1aa2418c4bc1a26f8dfac033ae2bb9b25be9659de7a79a91c7f2cf5818e6c",
    ),
    "GTX 1080 Ti": (
        "GEMM_GTX_1080Ti",
        "7f905fa5eb9dbce446a280d572fb8a06c9a54d0c11eb8d0993f6bb84ed1b864a",
    ),
    "GTX TITAN X": (
        "GEMM_GTX_Titan_X",
        "3f5a4f067be0ec648bdb6849e672e70dd6fd6f56a372d694f48864f8f84f9a20",
    ),
    "Tesla K20m": ("GEMM_K20", "46cf0260993c51b77a878037aeb0770824914632c7d310b10623355a946b2f05"),
    "P100 PCIe 12GB": (
        "GEMM_P100",
        "232849f6a738bfd035372dc2646c6f26d2dc2dc90fb8cfcaf877d13eb434667e",
    ),
    "RTX 2070 SUPER": (
        "GEMM_RTX_2070_SUPER",
        "18208a9d2e13f52181fe81b505d1c1f2558d41375b19e255fb2680b4b010612a",
    ),
    "TITAN RTX": (
        "GEMM_TITAN_RTX",
        "c1a8481d241d62ee1f50e0422e9d2fa15114c34e67806994cf6fe2ba386bc860",
    ),
    "V100 PCIe 32GB": (
        "GEMM_V100",
        "0f96cfefad90d8aa219b9df8b6f083efa75f76216bbc0fd0a11a09e97d02c29f",
    ),
    "Radeon MI50": (
        "MI50_GEMM",
        "b85cc6229511c4b38ac95d23ff8cf49ea25096fdc6130051402f82aa1bd66667",
    ),
}
_SOURCES = {
    "common": "c6914f5666b3899d9b0b9b3497f0fd569c82fb9c9b908a5ece0287b2a17e7c42",
    "xgemm_part1": "f6b84c01cab785cc296ee71af368a5d04afbe094f7f16babd4183de93242afed",
    "xgemm_part2": "f0a704d85eab56190965c6d9f006fd338b2e9e61d703f1e7867dc1b2f17af14d",
    "xgemm_part3": "dd6335d77f5146b337860e1f69887cb63197647f313e4cc8210e3a7594c4d3c4",
}
_SIDE = 4096
"""The rows and the columns of all three matrices."""
_ARGUMENTS = {"kSizeM": _SIDE, "kSizeN": _SIDE, "kSizeK": _SIDE, "arg_alpha": 1, "arg_beta": 1}


class Gemm(TuningSpace):
    """GEMM's space, where `MDIMC` x `NDIMC` work-items compute a tile of `MWG` x `NWG` elements."""

    credit = (
        "CLBlast's kernel (Nugteren, Apache-2.0), timed by Schoonhoven, van Werkhoven and "
        "Batenburg, and published without a licence at "
        "https://github.com/schoonhovenrichard/GPU_benchmarking_paper."
    )
    platforms = ("gemm",)
    timings = {  # noqa: RUF012
        gpu: _published(f"irace_tune/stochastic_cache_files/{stem}_processed_run1.json", sha256)
        for gpu, (stem, sha256) in _TIMINGS.items()
    }
    sources = tuple(
        _published(f"generate_cache_scripts/gemm/{stem}.opencl", sha256)
        for stem, sha256 in _SOURCES.items()
    )

    def read_times(self, path: Path) -> list[tuple[Configuration, float]]:
        results = json.loads(path.read_bytes())
        names = results["tune_params_keys"]
        return [
            (dict(zip(names, map(int, values.split(",")), strict=True)), result["time"])
            for values, result in results["cache"].items()
        ]

    def read_kernel(self) -> Kernel:
        text = "".join(decode(fetch(file).read_bytes(), file.path) for file in self.sources)
        return Kernel(Source(text, "xgemm.cl"), "Xgemm")

    def launch(self, configuration: Configuration) -> Launch:
        group = configuration["MDIMC"], configuration["NDIMC"]
        groups = _SIDE // configuration["MWG"], _SIDE // configuration["NWG"]
        size = groups[0] * group[0], groups[1] * group[1]
        return Launch(size, group, _ARGUMENTS, kernel_only=True)
