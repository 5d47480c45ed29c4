"""From a clpeak log's figures to a whole profile, with the class's defaults for the gaps.

A default is a typical figure for a device of that class and size. It also replaces a figure that no
such device gives, and that therefore shows the contributor's machine or driver.
"""

import math
import re
from collections.abc import Mapping
from statistics import harmonic_mean
from typing import Any

from zoo.devices.clpeak import Reading
from zoo.devices.profile import DeviceClass, Profile, rounded
from zoo.system.text import MIB

KIB = 2**10

# A log does not give the device's type.
_CPU = re.compile(
    r"^(pthread|basic|llvmpipe)|\bcpu\b|processor|core\(tm\)|xeon|ryzen|epyc|athlon|\bapu\b"
    r"|many integrated core",
    re.I,
)
_INTEGRATED_GPU = re.compile(
    r"mali|adreno|apple m\d|tegra|orin|powervr|videocore|iris|spectre|kalindi|loveland"
    r"|intel(?!.*(arc\S* (pro )?[ab]\d|data center))",
    re.I,
)


def typical_clock(cpu: bool) -> float:
    return 3000 if cpu else 1200


def typical_double(cpu: bool, gflops: float) -> float:
    return gflops / (2 if cpu else 32)


def typical_integer(cpu: bool, gflops: float) -> float:
    return gflops / (2 if cpu else 4)


def typical_group(cpu: bool) -> int:
    return 4096 if cpu else 1024


def typical_local(cpu: bool) -> int:
    return (256 if cpu else 48) * KIB


def typical_cache(cpu: bool, units: int, gflops: float) -> int:
    """A GPU's last cache has grown with its rate: 2 MiB at 5 TFLOPS."""
    if cpu:
        return min(units, 256) * MIB
    return 1 << round(math.log2(min(max(350 * gflops, 256 * KIB), 64 * MIB)))


class _Figures:
    """Takes a figure or its default, and remembers why."""

    def __init__(self, known: Mapping[str, float]) -> None:
        self.known = known
        self.reasons: dict[str, str] = {}

    def take(
        self, name: str, found: float | None, default: float, low: float = 0, high: float = math.inf
    ) -> float:
        if name in self.known:
            return self.known[name]
        if found is not None and low <= found <= high:
            return rounded(found)
        self.reasons[name] = (
            "the log has none"
            if found is None
            else f"the log's {found:.4g} is implausibly {'low' if found < low else 'high'}"
        )
        return rounded(default)

    def limit(self, name: str, default: int) -> int:
        """A whole number that clpeak never reports."""
        self.take(name, None, default)
        return int(self.known.get(name, default))


def _copy(reading: Reading, figures: _Figures, shared: bool, gflops: float, memory: float) -> float:
    # In shared memory one thread reads and writes each byte. Otherwise it is PCI Express 2 or 3.
    typical = min(memory / 2, 15) if shared else 6 if gflops < 3000 else 11
    names = ("enqueuewritebuffer|h2d.*", "enqueuereadbuffer|d2h.*")
    ways = [rate for name in names if (rate := reading.best("copy", name))]
    if ways and max(ways) > 2.5 * min(ways):
        # The slow one paid for page faults, or the fast one returned before it was done.
        figures.reasons["copy_gbps"] = f"the log's directions disagree: {ways[0]:g}, {ways[1]:g}"
        return rounded(typical)
    found = harmonic_mean(ways) if ways else None
    return figures.take("copy_gbps", found, typical, typical / (5 if shared else 2), memory)


def _launch(reading: Reading, figures: _Figures, cpu: bool, shared: bool) -> float:
    # The logs that have both show how much longer a round trip takes than the wait for the start.
    rest = 20 if cpu else 190 if reading.device.startswith("Apple") else 7
    typical = rest + (10 if cpu else 40 if shared else 8)
    found = reading.best("launch", "roundtrip")
    if found is None and (start := reading.best("launch", "dispatch")):
        found = start + rest
        figures.reasons["launch_us"] = (
            f"the log's {start:g} ends as the kernel starts; {rest} added"
        )
    return figures.take("launch_us", found, typical, high=500 if shared else 200)


def complete(reading: Reading, name: str, source: str, known: Mapping[str, float]) -> Profile:
    """The profile of `reading`. `known` may give `units`, `clock_mhz`, `cache_bytes`, `watts`."""
    assert reading.gflops and reading.memory_gbps
    cpu = reading.backend == "CPU" or bool(_CPU.search(reading.device))
    on_card = "many integrated" in reading.device.lower()
    shared = not on_card and (cpu or bool(_INTEGRATED_GPU.search(reading.device)))
    figures = _Figures(known)
    take = figures.take

    clock = take("clock_mhz", reading.facts.get("clock_frequency"), typical_clock(cpu), 100, 1e4)
    guess = max(1, reading.gflops * 1e3 / clock / (16 if cpu else 256))
    units = round(take("units", reading.facts.get("compute_units"), round(guess), 1, 1e6))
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
    integer = reading.best("integer", r"int\d*(_mt)?")
    return Profile(
        name=name,
        device_class="cpu" if cpu else "gpu",
        units=units,
        clock_mhz=clock,
        gflops=gflops,
        scalar_gflops=min(scalar, gflops),
        double_gflops=take("double_gflops", double, typical_double(cpu, gflops), cpu * gflops / 5),
        integer_gops=take("integer_gops", integer, typical_integer(cpu, gflops)),
        memory_gbps=memory,
        copy_gbps=_copy(reading, figures, shared, gflops, memory),
        launch_us=_launch(reading, figures, cpu, shared),
        cache_bytes=figures.limit("cache_bytes", typical_cache(cpu, units, gflops)),
        max_group=figures.limit("max_group", typical_group(cpu)),
        local_bytes=figures.limit("local_bytes", typical_local(cpu)),
        watts=known.get("watts"),
        defaults=figures.reasons,
        description=reading.device,
        source=source,
        shared_memory=shared,
    )


def unmeasured(name: str, device_class: DeviceClass, known: Mapping[str, float]) -> Profile:
    """A desktop's CPU or GPU, of which only the figures in `known` are known."""
    cpu = device_class == "cpu"
    typical: dict[str, Any] = {
        "units": 8 if cpu else 16,
        "clock_mhz": typical_clock(cpu),
        "gflops": known.get("gflops", 40 * known.get("units", 8) if cpu else 4000),
        "memory_gbps": 25 if cpu else 160,
        "copy_gbps": 10,
        "launch_us": 30 if cpu else 15,
        "max_group": typical_group(cpu),
        "local_bytes": typical_local(cpu),
    }
    gflops = typical["gflops"]
    typical |= {
        "scalar_gflops": known.get("units", 8) * typical["clock_mhz"] / 1e3 if cpu else gflops,
        "double_gflops": typical_double(cpu, gflops),
        "integer_gops": typical_integer(cpu, gflops),
        "cache_bytes": typical_cache(cpu, typical["units"], gflops),
    }
    reasons = {field: "not known" for field in typical if field not in known}
    typical.update(known)
    return Profile(name, device_class, **typical, defaults=reasons, shared_memory=cpu)
