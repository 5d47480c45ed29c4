"""What a model is given beside its representation: the launch, the device and the work counts."""

from collections.abc import Mapping
from math import prod

from zoo.devices.profile import Profile
from zoo.kernel import Launch
from zoo.table import SYSTEM

INPUTS = ("aux", "launch", "work")
"""The data set's own auxiliary inputs; with the launch and the device; and with the counts too."""
ASKED = frozenset({"transfer", "wgsize", SYSTEM})
"""Those of a data set's own inputs that `zoo predict` can give."""
_FIGURES = (
    *("units", "clock_mhz", "gflops", "double_gflops", "integer_gops"),
    *("memory_gbps", "copy_gbps", "launch_us", "cache_bytes"),
)


def of_launch(launch: Launch, counts: Mapping[str, float] | None = None) -> dict[str, float]:
    """Returns the inputs of one launch, with its `work` counts if the model takes those.

    Training and prediction both call this. A work-group size of 0 is the driver's choice.
    """
    local = launch.local_size or (0,)
    sizes = {
        "transfer": launch.transfer,
        "wgsize": prod(local),
        "wgsize_x": local[0],
        "items": launch.items,
        "items_x": launch.global_size[0],
        "dimensions": sum(size > 1 for size in launch.global_size),
        "largest_argument": min(max(map(abs, launch.args.values()), default=0), 2.0**64),
        "launches": launch.launches,
        "kernel_only": launch.kernel_only,
    }
    return {**{name: float(size) for name, size in sizes.items()}, **(counts or {})}


def of_device(profile: Profile) -> dict[str, float]:
    """Returns the figures of a device that a model is given."""
    figures = {name: float(getattr(profile, name)) for name in _FIGURES}
    return figures | {f"is_{kind}": float(profile.device_class == kind) for kind in ("cpu", "gpu")}
