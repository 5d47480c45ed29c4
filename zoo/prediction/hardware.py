"""The devices that an answer compares: which they are, what they cannot run, and what is known."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from zoo.analysis.work.account import Account
from zoo.costmodel.fitted import Fitted, counts_of
from zoo.costmodel.occupancy import lacks_registers
from zoo.devices import limits
from zoo.devices.catalogue import DESKTOP, calibrated_profiles, find_profile, resolve_all
from zoo.devices.profile import Profile
from zoo.errors import UserError
from zoo.frontend.languages import OPENCL, language_of
from zoo.kernel import Source
from zoo.prediction.candidates import Candidate, Outcomes, devices_of
from zoo.prediction.selection import Reference
from zoo.pretrained import Checkpoint
from zoo.system.words import abridged, listed

CALIBRATED_FIRST = (
    "This machine's calibrated devices come before the checkpoint's own. Name others "
    "with --devices."
)
_FEW = 8
"""Where there are more devices than this, none gets a note on its figures."""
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


def named(devices: Reference | Iterable[Reference]) -> tuple[dict[str, Profile], list[str]]:
    """Returns the devices that a user names, and notes on how their names were understood.

    Commas part the names in a text, unless it is a file's.
    """
    given = [devices] if isinstance(devices, str | os.PathLike) else devices
    words = [
        word
        for text in (os.fspath(reference) for reference in given)
        for word in ([text] if os.path.isfile(text) else text.split(","))  # noqa: PTH113 (never raises)
        if word.strip()
    ]
    if not words:
        raise UserError("--devices names no device. Choose some from `zoo devices list`.")
    profiles, notes = resolve_all(words)
    return {profile.name: profile for profile in profiles}, notes


def of_known_classes(devices: dict[str, Profile], checkpoint: Checkpoint) -> dict[str, Profile]:
    """Returns `devices`, but refuses a class, such as CPU, that the model never trained on."""
    known = {profile.device_class.upper() for profile in checkpoint.encoding.profiles}
    if others := [n for n, device in devices.items() if device.device_class.upper() not in known]:
        raise UserError(
            f"{checkpoint.name} learned only from {listed([f'{c}s' for c in sorted(known)])}, so "
            f"it cannot estimate {_several(others)}. Leave out --checkpoint to ask the cost model."
        )
    return devices


def usual() -> dict[str, Profile]:
    """Returns a recent desktop's CPU and GPU, for a user who names and calibrates no device."""
    desktop = zip(("CPU", "GPU"), DESKTOP, strict=True)
    return {choice: replace(find_profile(name), name=choice) for choice, name in desktop}


def calibrated() -> dict[str, Profile]:
    """Returns the devices that were calibrated on this machine, by name."""
    return {profile.name: profile for profile in calibrated_profiles()}


def _api(source: Source) -> str:
    language = language_of(source)
    return language.title.lower() if language.is_cpp else "opencl"


def _least_buffer_bytes(account: Account) -> float:
    """Returns a lower bound on the buffers' bytes. One may be read and written, or copied twice."""
    touched = max(account.features["distinct_read"], account.features["distinct_written"])
    return max(account.launch.transfer / 2, 0 if account.unknowns.loops else touched)


def obstacle(candidate: Candidate, account: Account, needs_power: bool) -> str | None:
    """Says why a candidate's device cannot run its launch, or has no power for its energy."""
    device, launch, source = candidate.device, account.launch, candidate.kernel.source
    assert device
    name = device.name if candidate.name.isdecimal() else candidate.name
    if needs_power and device.watts is None:
        return (
            f"The profile of {name} gives no power, which joules need. Add its watts to a copy of "
            "the profile, or choose another device."
        )
    needs = limits.Needs(
        api=_api(source),
        group=launch.local_size or (),
        declares_group=account.unknowns.declares_group,
        local_bytes=account.features["group_memory"],
        dynamic_bytes=launch.shared,
        doubles=account.features["double_flops"] > 0,
        buffer_bytes=_least_buffer_bytes(account),
    )
    cause, language = limits.obstacle(name, device, needs), language_of(source)
    if not cause and lacks_registers(counts_of([account.features]), device)[0]:
        cause = (
            f"{name} cannot run a work-group of {account.features['group_size']:.0f} work-items "
            f"with about {account.features['registers']:.0f} registers each: it has "
            f"{device.architecture.registers:,}. Make the work-group smaller, or declare its size."
        )
    for word in ("item", "group", "group_memory"):  # CUDA has its own words for these.
        cause = cause and cause.replace(getattr(OPENCL, word), getattr(language, word))
    return cause


def _several(names: list[str]) -> str:
    return listed(names, "or") if len(names) <= _FEW else abridged(names, _FEW)


def notes(fitted: Fitted, outcomes: Outcomes) -> Iterator[str]:
    """Says which devices the model never saw, and which of their unmeasured figures matter."""
    devices = devices_of(outcomes)
    first = next(iter(outcomes.values()))
    source = first.candidate.kernel.source
    has_doubles = first.account and first.account.features["double_flops"]
    if ported := [name for name, d in devices.items() if limits.needs_porting(d, _api(source))]:
        title = language_of(source).title
        yield f"{title} does not run on {_several(ported)}, so the kernel is taken as ported."
    unseen = {name: device for name, device in devices.items() if not fitted.with_rows(device)}
    if unseen:
        profiles = "its profile" if len(unseen) == 1 else "their profiles"
        names = [d.description if n == d.device_class.upper() else n for n, d in unseen.items()]
        yield f"The model has no timings of {_several(names)}, and goes by {profiles}."
    if len(devices) > _FEW:
        return
    for name, device in unseen.items():
        if device.is_quick:
            yield f"{name} has only a quick calibration. `zoo devices calibrate` makes a full one."
        if "gflops" in device.nominal:
            yield f"The rates of {name} follow from its data sheet, and were not measured."
        parts = (part for part, share in outcomes[name].breakdown.items() if share >= _MATTERS)
        fields = {field: words for part in parts for field, words in _FIGURES[part].items()}
        for field, words in fields.items():
            if field in device.defaults and (field != "double_gflops" or has_doubles):
                yield f"The {words} of {name} is a typical figure, and not a measured one."
