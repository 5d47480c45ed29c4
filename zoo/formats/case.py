"""One launch of a manifest, with the kernel and the arguments that it runs with."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from zoo.formats.arguments import Argument
from zoo.kernel import Kernel, Launch
from zoo.system.sizes import format_args, format_shape


@dataclass(frozen=True)
class Case:
    """One kernel at one size and one work-group size: a line of the CSV."""

    kernel: Kernel
    code: str
    """A digest of the kernel's text, includes, flags and name."""
    application: str
    suite: str
    size: str
    """The size as it is shown, such as `n=256`."""
    names: Mapping[str, float]
    """The names that its expressions may use, with their values."""
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    arguments: tuple[Argument, ...]
    tolerance: float | None
    """The tolerance with which outputs are compared, or None where they are not."""
    launches: int = 1
    """How often the kernel runs for each copy."""
    shared: int = 0
    """The bytes of dynamic shared memory."""
    entry: int = 0
    """The position of its entry in the manifest."""
    space: str = ""
    """The name of the tuning space that it is a configuration of, if any."""

    @property
    def transfer(self) -> int:
        """The bytes that are copied to the device and back in one run."""
        return sum(a.bytes * (a.sent + a.fetched) for a in self.arguments)

    @property
    def wgsize(self) -> int:
        """The work-items of a work-group, or 0 where the driver chooses."""
        return math.prod(self.local_size or (0,))

    @property
    def title(self) -> str:
        """The name by which messages call the case."""
        where = (Path(self.kernel.source.path).name, self.size, f"wg={self.wgsize}")
        return f"{self.kernel.name} ({', '.join(filter(None, where))})"

    @property
    def launch(self) -> Launch:
        """The launch as a model sees it, which leaves out a vector that is passed by value."""
        args: dict[str, float] = {}
        for argument in self.arguments:
            if argument.role == "local":
                args[argument.name] = argument.bytes
            elif argument.role == "value" and argument.length == 1:
                value = argument.data(self.names)[0]
                # By way of its text, a float's 0.6 does not become 0.6000000238.
                args[argument.name] = float(str(value)) if value.dtype.kind == "f" else int(value)
        return Launch(
            self.global_size,
            self.local_size,
            args,
            self.transfer,
            self.launches,
            shared=self.shared,
        )

    @property
    def cells(self) -> dict[str, str]:
        """The cells that describe the launch in a line of the CSV."""
        return {
            "size": self.size,
            "global": format_shape(self.global_size),
            "local": format_shape(self.local_size or ()),
            "args": format_args(self.launch.args),
            "transfer": str(self.transfer),
            "wgsize": str(self.wgsize),
        }
