"""What the worker process is asked to do, and what it answers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from zoo.kernel import Kernel
from zoo.measure.arguments import Argument


@dataclass(frozen=True)
class Case:
    """One kernel at one size and one work-group size: a line of the CSV."""

    kernel: Kernel
    code: str
    """A digest of the kernel's text, includes, flags and name."""
    application: str
    suite: str
    size: str
    """As it is shown, such as `n=256`."""
    names: Mapping[str, float]
    """What expressions may refer to."""
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    arguments: tuple[Argument, ...]
    tolerance: float | None
    """None where the outputs are not compared."""

    @property
    def transfer(self) -> int:
        """Bytes copied to the device and back in one run."""
        return sum(a.bytes * (a.sent + a.fetched) for a in self.arguments)

    @property
    def wgsize(self) -> int:
        """0 where the driver chooses."""
        return math.prod(self.local_size or (0,))


@dataclass(frozen=True)
class Device:
    id: str
    """`PLATFORM:DEVICE`, as PyOpenCL numbers them."""
    name: str
    kind: str
    """`cpu`, `gpu` or `accelerator`."""
    units: int
    platform: str
    driver: str
    fault: str = ""
    """Why the device cannot run even a trivial kernel."""

    @property
    def description(self) -> str:
        units = f"{self.units} compute unit{'s' * (self.units != 1)}"
        return f"{self.name} ({units}; {self.platform} {self.driver})"


@dataclass(frozen=True)
class Protocol:
    warmup: int = 2
    repeats: int = 15
    timeout: float = 60.0
    """Seconds for one build or one run."""


@dataclass(frozen=True)
class Timing:
    """In milliseconds, transfers included."""

    median: float
    spread: float
    """The interquartile range."""
