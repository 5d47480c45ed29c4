"""The devices that an answer compares: which they are, what they cannot run, and what is known."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from zoo.costmodel.fitted import Fitted
from zoo.devices.catalogue import calibrated_profiles, find_profiles
from zoo.devices.profile import Profile
from zoo.errors import UserError
from zoo.prediction.candidates import Outcomes
from zoo.prediction.selection import Reference
from zoo.system.sizes import format_size
from zoo.system.words import listed

USUAL = {"CPU": "intel_i9_13900k", "GPU": "geforce_rtx_5060"}
"""A recent desktop, which stands in where no device is named or calibrated."""
CALIBRATED_FIRST = (
    "This machine's calibrated devices come before the checkpoint's own. Name others "
    "with --devices."
)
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
    """Returns the devices that a user names. Commas part a text, unless it is a file's name."""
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


def usual() -> dict[str, Profile]:
    """Returns the devices of `USUAL`, under the names of their choices."""
    profiles = find_profiles(USUAL.values())
    return {name: replace(p, name=name) for name, p in zip(USUAL, profiles, strict=True)}


def calibrated() -> dict[str, Profile]:
    """Returns the devices that were calibrated on this machine, by name."""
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


def require_power(devices: Mapping[str, Profile]) -> None:
    """Refuses devices whose energy cannot be worked out."""
    for name in (name for name, device in devices.items() if device.watts is None):
        raise UserError(
            f"The profile of {name} gives no power, which joules need. Add its watts to a copy of "
            "the profile, or choose another device."
        )


def notes(fitted: Fitted, outcomes: Outcomes) -> Iterator[str]:
    """Says which devices the model never saw, and which of their unmeasured figures matter."""
    devices = {name: outcome.candidate.device for name, outcome in outcomes.items()}
    unseen = {name: d for name, d in devices.items() if d and not fitted.with_rows(d)}
    if unseen:
        profiles = "its profile" if len(unseen) == 1 else "their profiles"
        yield f"The model has no timings of {listed(list(unseen), 'or')}, and goes by {profiles}."
    for name, device in unseen.items():
        account = outcomes[name].account
        has_doubles = account and account.features["double_flops"]
        parts = (part for part, share in outcomes[name].breakdown.items() if share >= _MATTERS)
        fields = {field: words for part in parts for field, words in _FIGURES[part].items()}
        for field, words in fields.items():
            if field in device.defaults and (field != "double_gflops" or has_doubles):
                yield f"The {words} of {name} is a typical figure, and not a measured one."
