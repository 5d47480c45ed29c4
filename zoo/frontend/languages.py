"""The languages that a kernel may be written in, with one record for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from zoo.kernel import Source


@dataclass(frozen=True)
class Language:
    """What the front end and the messages need to know of one language."""

    title: str
    suffixes: tuple[str, ...]
    is_source: bool = True
    """Whether the front end compiles it, so that it has headers, lines and a syntax tree."""
    is_cpp: bool = False
    """Whether a file is a whole C++ program, which `zoo.frontend.cuda` reads."""
    macros: tuple[str, ...] = ()
    """The macros that its usual compiler defines, as `NAME=VALUE`."""
    headers: tuple[str, ...] = ()
    """The headers that its usual compiler reads before a source."""
    item: str = "work-item"
    group: str = "work-group"
    group_memory: str = "local memory"
    """These three are the language's own words, which messages use."""


OPENCL = Language("OpenCL C", (".cl", ".opencl"))
IR = Language("LLVM IR", (".ll", ".bc"), is_source=False)
CUDA = Language(
    "CUDA",
    (".cu", ".cuh"),
    is_cpp=True,
    macros=(
        *("__CUDACC__=1", "__NVCC__=1", "__CUDA_ARCH__=860", "CUDA_VERSION=12040"),
        *("CUDART_VERSION=12040", "__CUDACC_VER_MAJOR__=12", "__CUDACC_VER_MINOR__=4"),
    ),
    item="thread",
    group="block",
    group_memory="shared memory",
)
HIP = replace(
    CUDA,
    title="HIP",
    suffixes=(".hip",),
    headers=("hip/hip_runtime.h",),
    macros=("__HIPCC__=1", "__HIP__=1", "__HIP_DEVICE_COMPILE__=1", "__HIP_PLATFORM_AMD__=1"),
)

LANGUAGES: Mapping[str, Language] = {"cl": OPENCL, "cu": CUDA, "hip": HIP, "ll": IR}
"""The record of each `Source.language`."""


def language_of(source: Source) -> Language:
    return LANGUAGES[source.language]
