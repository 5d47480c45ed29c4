"""The devices that an answer compares: which they are, what they cannot run, and what is known."""

import os
from collections.abc import Iterable, Iterator, Mapping

from zoo.costmodel.fitted import Fitted
from zoo.devices.catalogue import calibrated_profiles, find_profiles
from zoo.devices.profile import Profile
from zoo.errors import UserError
from zoo.prediction.costs import Outcome
from zoo.prediction.selection import Reference
from zoo.system.sizes import format_size
from zoo.system.words import listed

_MATTERS = 0.2
"""The share of a time from which the figures behind it are worth naming."""
_FIGURES = {
    "launch": {"launch_us": "launch latency"},
    "transfer": {"copy_gbps": "copy bandwidth"},
    "memory": {"memory_gbps": "memory bandwidth", "cache_bytes": "cache size"},
    "compute": {
        "gflops": "peak rate",
        "scalar_gflops": "scalar rate",
        "double_gflops": "double-precision rate",
        "units": "number of compute units",
    },
    "latency": {"clock_mhz": "clock", "units": "number of compute units"},
}
"""The fields of a profile that each part of a time rests on."""


def named(devices: Reference | Iterable[Reference]) -> dict[str, Profile]:
    """By choice. Commas part the names in a text, unless it is a file's."""
    given = [devices] if isinstance(devices, str | os.PathLike) else devices
    words = [
        word
        for text in (os.fspath(each) for each in given)
        for word in ([text] if os.path.isfile(text) else text.split(","))  # noqa: PTH113 (never raises)
        if word.strip()
    ]
    if not words:
        raise UserError("--devices names no device. Choose some from `zoo devices list`.")
    return {profile.name: profile for profile in find_profiles(words)}


def calibrated() -> dict[str, Profile]:
    return {profile.name: profile for profile in calibrated_profiles()}


def obstacle(name: str, device: Profile, features: Mapping[str, float]) -> str | None:
    """Why the device cannot run a launch with these features, if it cannot."""
    items, memory = features["group_size"], features["group_memory"]
    if not features["driver_groups"] and items > device.max_group:
        field, asked, limit = "max_group", f"{items:.0f} work-items", str(device.max_group)
    elif memory > device.local_bytes:
        field, limit = "local_bytes", format_size(device.local_bytes)
        asked = f"{format_size(memory)} of local memory"
    else:
        return None
    whose = "the usual limit of its class" if field in device.defaults else "its limit"
    return f"{name} cannot run a work-group with {asked}: {whose} is {limit}."


def notes(
    fitted: Fitted,
    devices: Mapping[str, Profile],
    outcomes: Mapping[str, Outcome],
    features: Mapping[str, float],
) -> Iterator[str]:
    """Which devices the model never saw, and which of their unmeasured figures matter here."""
    unseen = {name: device for name, device in devices.items() if not fitted.with_rows(device)}
    if unseen:
        own = "its profile" if len(unseen) == 1 else "their profiles"
        yield f"The model has no timings of {listed(list(unseen), 'or')}, and goes by {own}."
    for name, device in unseen.items():
        parts = (part for part, share in outcomes[name].breakdown.items() if share >= _MATTERS)
        fields = {field: words for part in parts for field, words in _FIGURES[part].items()}
        for field, words in fields.items():
            if field in device.defaults and (field != "double_gflops" or features["double_flops"]):
                yield f"The {words} of {name} is a typical figure, and not a measured one."
