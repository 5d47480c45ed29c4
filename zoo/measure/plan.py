"""What the worker process is asked to do, and what it answers."""

from dataclasses import dataclass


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
