"""A kernel, as every layer names it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """One translation unit."""

    text: str
    """OpenCL C or textual LLVM IR, decoded, with LF line ends."""
    path: str = "kernel.cl"
    """Shown in diagnostics. Where such a file exists, quoted includes start from its folder."""
    language: str = "cl"
    """`cl` or `ll`."""
    flags: tuple[str, ...] = ()
    """Compiler flags, one word each: `-Idir`, `-DNAME=1`, `-cl-std=CL2.0`."""


@dataclass(frozen=True)
class Kernel:
    """One kernel function of a source, with the helpers that it reaches."""

    source: Source
    name: str | None = None
    """None stands for the source's only kernel."""
