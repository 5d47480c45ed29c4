"""`--timed`: a launch's measured time on one device corrects its estimates on the others.

Most of a kernel's error is the same on every GPU. The error of a copy or a launch is not, since it
lies with one machine's driver and bus. So only the kernel's own part is carried over.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from zoo.costmodel.cost import Counts, Numbers
from zoo.costmodel.fitted import Estimate, Fitted
from zoo.devices.catalogue import resolve
from zoo.devices.profile import Profile
from zoo.errors import UserError
from zoo.prediction.options import one_or_more
from zoo.table import SECONDS

_TIME = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(\w*)")
_UNITS = SECONDS | {"\u00b5s": 1e-6, "\u03bcs": 1e-6, "min": 60}
_HOST = ("launch", "transfer")
_HOST_ERROR = 2
"""A measurement raises the time of copying and launching by at most this factor."""
_MEASURED_WIDTH = 0.05
"""The reach of an interval, as a logarithm, around a time that was itself measured."""
_CARRIED_WIDTH = 0.45
"""That reach for another device of the same class. `benchmarks/one_timing.py` checks it."""


@dataclass(frozen=True)
class TimedLaunch:
    """The measured time of a launch, with its copy and all its repeats, on one device."""

    device: Profile
    seconds: float
    note: str | None = None
    """Says which member of a family of devices the user's name was taken for."""


def _seconds(text: str) -> float:
    match = _TIME.fullmatch(text.strip().lower())
    if match and not match[2]:
        raise UserError(f"--timed has the time {text}, without a unit. Add one, as in {text}ms.")
    if not match or match[2] not in _UNITS or not 0 < float(match[1]) < 1e12:
        raise UserError(
            f"--timed has '{text:.40}', which is no time. Give one such as 1.9ms or 40us."
        )
    return float(match[1]) * _UNITS[match[2]]


def read_timed(given: Mapping[str, str] | str | Iterable[str] | None) -> list[TimedLaunch]:
    """Reads `rtx3080=1.9ms`, several such texts, or `{"rtx3080": "1.9ms"}`."""
    if isinstance(given, Mapping):
        given = [f"{device}={time}" for device, time in given.items()]
    timings: list[TimedLaunch] = []
    for text in map(str, one_or_more(given)):
        name, _, time = text.rpartition("=")
        if not name:
            raise UserError(f"--timed '{text:.40}' is not a device and a time, such as a100=1.9ms.")
        device, note = resolve(name)
        if any(other.device.is_same_device(device) for other in timings):
            raise UserError(f"--timed gives {name} twice. Keep one.")
        timings.append(TimedLaunch(device, _seconds(time), note))
    return timings


def _host_share(estimate: Estimate) -> Numbers:
    return estimate.shares["launch"] + estimate.shares["transfer"]


def _kernel_factor(estimate: Estimate, measured: float) -> Numbers:
    """Returns how many times as long as estimated the kernel's own part took."""
    ratio, host = measured / estimate.seconds, _host_share(estimate)
    return (ratio - host * np.minimum(ratio, _HOST_ERROR)) / np.maximum(1 - host, 1e-12)


def corrected(
    fitted: Fitted, work: Counts, device: Profile, timings: Sequence[TimedLaunch]
) -> Estimate:
    """Returns the estimate of some work on `device`, given that it took `timings` elsewhere."""
    estimate = fitted.estimate(work, device)
    if not timings:
        return estimate
    same = [timing for timing in timings if timing.device.is_same_device(device)]
    alike = [timing for timing in timings if timing.device.device_class == device.device_class]
    factors = [
        _kernel_factor(fitted.estimate(work, t.device), t.seconds) for t in same or alike or timings
    ]
    factor = np.exp(np.log(np.maximum(factors, 1e-12)).mean(axis=0))
    parts = {
        limit: share * (1 if limit in _HOST else factor) for limit, share in estimate.shares.items()
    }
    whole = np.sum(list(parts.values()), axis=0)
    seconds = np.full_like(whole, same[0].seconds) if same else estimate.seconds * whole
    if same:
        widths = np.full_like(whole, _MEASURED_WIDTH)
    elif alike:
        host = _host_share(estimate) / whole
        widths = host * estimate.widths + (1 - host) * np.minimum(estimate.widths, _CARRIED_WIDTH)
    else:  # The error may be particular to the timed class, so the interval covers both cases.
        widths = np.maximum(estimate.widths, np.abs(np.log(whole)))
    shares = {limit: part / whole for limit, part in parts.items()}
    # A peak rate bounds only the counted work, which the measurement may have shown to be less.
    least = estimate.least * np.minimum(seconds / estimate.seconds, 1)
    return replace(estimate, seconds=seconds, widths=widths, shares=shares, least=least)
