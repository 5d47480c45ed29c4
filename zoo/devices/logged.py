"""Makes a whole profile of a clpeak log's figures.

What the log lacks comes from the card's entry, where the card is known, or is typical of its class.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from zoo.devices.architecture import Architecture, architecture_of, shipped_architecture
from zoo.devices.clpeak import Reading
from zoo.devices.defaults import (
    typical_cache,
    typical_clock,
    typical_double,
    typical_group,
    typical_integer,
    typical_local,
)
from zoo.devices.profile import NO_DOUBLES, Profile, rounded
from zoo.system.text import MIB

_INTEGRATED_GPU = re.compile(
    r"mali|adreno|apple m\d|tegra|orin|powervr|videocore|iris|spectre|kalindi|loveland", re.I
)
_OFTEN_INTEGRATED_GPU = re.compile(r"intel|radeon(\(tm\))? (graphics|\d{3}m)", re.I)
_MOST_SHARED_GBPS = 130
"""The memory of a PC's processor gives no more than this."""
_OF_THE_CARD = (
    *("multiprocessors", "cache_bytes", "second_cache_bytes", "memory_bytes"),
    *("nominal_gbps", "base_mhz", "watts"),
)
"""The fields that neither clpeak nor OpenCL reports reliably."""


class _FigureChooser:
    """Chooses each figure of a profile, and records in `reasons` why one is only typical."""

    def __init__(self, known: Mapping[str, float]) -> None:
        self.known = known
        self.reasons: dict[str, str] = {}

    def take(
        self,
        name: str,
        logged: float | None,
        default: float,
        low: float = 0,
        high: float = math.inf,
    ) -> float:
        """Returns the known figure, or else the log's if it is plausible, or else `default`."""
        if name in self.known:
            return self.known[name]
        if logged is not None and low <= logged <= high:
            return rounded(logged)
        self.reasons[name] = (
            "the log has none"
            if logged is None
            else f"the log's {logged:.4g} is implausibly {'low' if logged < low else 'high'}"
        )
        return rounded(default)

    def limit(self, name: str, default: int) -> int:
        """Returns a whole number that clpeak never reports: the known one, or else `default`."""
        self.take(name, None, default)
        return int(self.known.get(name, default))


def _copy(
    reading: Reading, figures: _FigureChooser, typical: float, low: float, memory: float
) -> float:
    """Returns the rate of copying, as the mean of the log's two directions if they agree."""
    names = ("enqueuewritebuffer|h2d.*", "enqueuereadbuffer|d2h.*")
    ways = [rate for name in names if (rate := reading.best("copy", name))]
    if ways and max(ways) > 2.5 * min(ways):
        # The slow one paid for page faults, or the fast one returned before it was done.
        figures.reasons["copy_gbps"] = f"the log's directions disagree: {ways[0]:g}, {ways[1]:g}"
        return rounded(typical)
    harmonic_mean = len(ways) / sum(1 / rate for rate in ways) if ways else None
    return figures.take("copy_gbps", harmonic_mean, typical, low, memory)


def _launch(reading: Reading, figures: _FigureChooser, cpu: bool, shared: bool) -> float:
    """Returns the microseconds of an empty kernel's round trip."""
    # `dispatch`, which is clpeak 1's only figure, runs from queueing a kernel to its start.
    # The logs that have both show how much longer a round trip takes.
    rest = 20 if cpu else 190 if reading.device.startswith("Apple") else 7
    typical = rest + (10 if cpu else 40 if shared else 8)
    latency = reading.best("launch", "roundtrip")
    if latency is None and (start := reading.best("launch", "dispatch")):
        latency = start + rest
        figures.reasons["launch_us"] = (
            f"the log's {start:g} ends as the kernel starts; {rest} added"
        )
    return figures.take("launch_us", latency, typical, high=500 if shared else 200)


def _shares_memory(reading: Reading, card: Profile | None) -> bool:
    if card:
        return card.shared_memory
    if reading.device_class == "cpu":
        return "many integrated" not in reading.device.lower()
    is_slow = (reading.memory_gbps or 0) < _MOST_SHARED_GBPS
    name = reading.device
    return bool(_INTEGRATED_GPU.search(name) or (is_slow and _OFTEN_INTEGRATED_GPU.search(name)))


def architecture_in(*texts: str) -> Architecture:
    """Returns the architecture of a target that a driver reports, such as `gfx906` or `sm_86`."""
    target = re.search(r"\b(gfx[0-9a-f]{3,4}|sm_\d+)", " ".join(texts))
    return architecture_of(target[0]) if target else shipped_architecture()


def _replaced(profile: Profile, figures: Mapping[str, Any], origins: Mapping[str, str]) -> Profile:
    """Returns `profile` with nominal figures in place of its own."""
    defaults = {name: why for name, why in profile.defaults.items() if name not in figures}
    return replace(profile, **figures, defaults=defaults, nominal={**profile.nominal, **origins})


def with_card(profile: Profile, card: Profile) -> Profile:
    """Returns a measured profile with those figures of its card that drivers omit."""
    names = [name for name in _OF_THE_CARD if name in card.nominal]
    # A card may be sold with several sizes of memory, and the driver knows this one.
    if profile.memory_bytes:
        names = [name for name in names if name != "memory_bytes"]
    figures = {name: getattr(card, name) for name in names}
    origins = {name: card.nominal[name] for name in names}
    if "clock_mhz" in profile.defaults:
        figures["clock_mhz"] = card.clock_mhz
        origins["clock_mhz"] = card.nominal.get("clock_mhz", f"that of {card.name}")
    profile = _replaced(profile, figures, origins)
    # A GeForce boosts beyond the clock that its driver reports.
    lanes = profile.multiprocessors * card.architecture.paired_float_lanes
    return replace(profile, clock_mhz=max(profile.clock_mhz, round(profile.gflops * 500 / lanes)))


def _corrected(profile: Profile, card: Profile) -> Profile:
    """Returns `profile` with the card's rates where the log has none, or far lower ones."""
    least = {"gflops": 0.7, "scalar_gflops": 0.6, "half_gflops": 0.6, "integer_gops": 0.5}
    least |= {"memory_gbps": 0.7}
    figures, origins = {}, {}
    for name, share in least.items():
        logged, nominal = getattr(profile, name), getattr(card, name)
        if name in profile.defaults or logged < share * nominal:
            figures[name] = nominal
            origins[name] = card.nominal.get(name, f"that of {card.name}")
            origins[name] += f"; the log's {logged:g} is too low" * (name not in profile.defaults)
    return _replaced(profile, figures, origins)


def complete(
    reading: Reading,
    name: str,
    source: str,
    card: Profile | None = None,
    known: Mapping[str, float] | None = None,
    architecture: Architecture | None = None,
) -> Profile:
    """Returns the profile of `reading`. `card` is the same device in the catalogue, if it is there.

    `known` is given for a shipped profile, which stands for all such devices. Its nominal figures
    replace the log's, and so does the card where the log only shows a slow machine or driver. A
    user's own log is of the machine that matters, and is believed.
    """
    assert reading.gflops and reading.memory_gbps
    cpu, is_own = reading.device_class == "cpu", known is None
    card = None if cpu else card
    shared, figures = _shares_memory(reading, card), _FigureChooser(known or {})
    take = figures.take
    architecture = card.architecture if card else architecture
    architecture = architecture or architecture_in(reading.device, reading.facts.get("arch", ""))

    clock = take("clock_mhz", reading.clock_mhz, typical_clock(cpu), 100, 1e4)
    guess = card.units if card else max(1, reading.gflops * 1e3 / clock / (16 if cpu else 256))
    units = round(take("units", reading.units, round(guess), 1, 1e6))
    if cpu:
        # Some drivers run clpeak's one chain of operations without vectors, and at its latency.
        cycles = units * clock / 1e3
        gflops = take("gflops", reading.gflops, 4 * cycles, 2.5 * cycles)
        scalar = take("scalar_gflops", reading.best("single", "float"), cycles / 2, cycles / 10)
        # A large machine's buffer may lie behind one memory controller, or fit in its cache.
        least = 0.3 * units if units >= 32 else 0
        memory = take(
            "memory_gbps", reading.memory_gbps, min(4 * units, 150), least, 25 * units + 50
        )
    else:
        gflops, memory = rounded(reading.gflops), rounded(reading.memory_gbps)
        scalar = take("scalar_gflops", reading.best("single", "float"), gflops)
    double = reading.best("double", r"double\d*(_mt)?")
    has_doubles = bool(double) or (architecture.has_doubles and not reading.lacks_doubles)
    typical = card.double_gflops if card else typical_double(cpu, gflops)
    double = take("double_gflops", double, typical, cpu * gflops / 5)
    if not has_doubles:
        figures.reasons["double_gflops"] = NO_DOUBLES
    integer = reading.best("integer", r"int\d*(_mt)?")
    half = gflops * architecture.half_lanes / architecture.paired_float_lanes
    # In shared memory one thread reads and writes each byte. Otherwise it is PCI Express 2 or 3.
    copy = min(memory / 2, 15) if shared else 6 if gflops < 3000 else 11
    least_copy = min(copy / (5 if shared else 2), 1 if is_own else math.inf)
    reported = reading.fact("vram", "working_set") if is_own else None
    memory_mib = figures.known.get("memory_bytes", 0) / MIB or reported

    max_group = figures.limit("max_group", typical_group(cpu))
    local_bytes = figures.limit("local_bytes", typical_local(cpu))
    profile = Profile(
        name=name,
        device_class="cpu" if cpu else "gpu",
        units=units,
        clock_mhz=clock,
        gflops=gflops,
        scalar_gflops=min(scalar, gflops),
        double_gflops=double,
        half_gflops=take("half_gflops", reading.best("half", r"half\d*(_mt)?"), half),
        integer_gops=take("integer_gops", integer, typical_integer(cpu, gflops)),
        memory_gbps=memory,
        copy_gbps=_copy(reading, figures, copy, least_copy, memory),
        launch_us=_launch(reading, figures, cpu, shared),
        cache_bytes=figures.limit("cache_bytes", typical_cache(cpu, units, gflops)),
        max_group=max_group,
        local_bytes=local_bytes,
        watts=figures.known.get("watts"),
        defaults=figures.reasons,
        description=reading.device,
        source=source,
        shared_memory=shared,
        nominal=dict.fromkeys(figures.known, "the maker's data sheet"),
        architecture=architecture,
        has_doubles=has_doubles,
        memory_bytes=int(memory_mib * MIB) if memory_mib else None,
    )
    if architecture.maker:
        limits = {
            "max_group": architecture.max_group,
            "local_bytes": architecture.group_local_bytes,
        }
        limits = {field: limit for field, limit in limits.items() if field not in figures.known}
        origins = dict.fromkeys(limits, f"the limit of {architecture.name}")
        profile = _replaced(profile, limits, origins)
    if not card:
        return profile
    # Before version 2.0.19, clpeak's chain of operations ran at half the rate on Apple's GPUs.
    if not is_own or architecture.maker == "Apple":
        profile = _corrected(profile, card)
    return with_card(profile, card)
