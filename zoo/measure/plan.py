"""What the worker process is asked to do, and what it answers."""

from dataclasses import dataclass

from zoo.formats.fingerprints import USUAL_RUNS


@dataclass(frozen=True)
class LocalDevice:
    """An OpenCL device of this machine."""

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
    board: str = ""
    """The card's name on its box, where the driver has another for the device."""
    target: str = ""
    """The compiler's name for its architecture, such as `sm_86`, where the name does not say."""

    @property
    def description(self) -> str:
        units = f"{self.units} compute unit{'s' * (self.units != 1)}"
        return f"{self.name} ({units}; {self.platform} {self.driver})"


@dataclass(frozen=True)
class Protocol:
    """How often a launch is run before it is timed, and while it is."""

    warmup: int = USUAL_RUNS[0]
    repeats: int = USUAL_RUNS[1]
    timeout: float = 60.0
    """Seconds for one build or one run."""


@dataclass(frozen=True)
class Timing:
    """A launch's measured milliseconds, with its copies."""

    median: float
    spread: float
    """The interquartile range."""
