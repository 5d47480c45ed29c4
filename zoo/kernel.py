"""A kernel and its launch, as every layer names them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Source:
    """One translation unit."""

    text: str
    """OpenCL C, CUDA, HIP or textual LLVM IR, decoded, with LF line ends."""
    path: str = "kernel.cl"
    """Shown in diagnostics. Where such a file exists, quoted includes start from its folder."""
    language: str = "cl"
    """`cl`, `cu`, `hip` or `ll`."""
    flags: tuple[str, ...] = ()
    """Compiler flags, one word each: `-Idir`, `-DNAME=1`, `-cl-std=CL2.0`."""


@dataclass(frozen=True)
class Kernel:
    """One kernel function of a source, with the helpers that it reaches."""

    source: Source
    name: str | None = None
    """None stands for the source's only kernel."""


@dataclass(frozen=True)
class Launch:
    """How a host runs a kernel."""

    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None = None
    """None where the driver chooses."""
    args: Mapping[str, float] = field(default_factory=dict)
    """Scalar arguments by name; for a `__local` pointer, its bytes."""
    transfer: int = 0
    """The bytes that are copied, in both directions together."""
    launches: int = 1
    """How often the kernel runs for each copy."""
    trips: Mapping[int, float] = field(default_factory=dict)
    """Trip counts that the user states, by the line of their loop."""
    shared: int = field(default=0, kw_only=True)
    """The bytes of dynamic shared memory that each work-group gets, beside what it declares."""
    kernel_only: bool = field(default=False, kw_only=True)
    """Whether the time is taken on the device, so that it leaves out the host's round trip."""
    cold: bool = field(default=False, kw_only=True)
    """Whether the caches are emptied before the launch, as a profiler does."""

    @property
    def items(self) -> int:
        """The work-items of one launch."""
        return math.prod(self.global_size)
