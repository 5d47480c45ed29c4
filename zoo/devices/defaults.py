"""Typical figures of a device of some class and size, for where nothing better is known."""

import math
from collections.abc import Mapping
from typing import Any

from zoo.devices.profile import DeviceClass, Profile
from zoo.system.text import MIB

KIB = 2**10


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
    """Returns a typical last cache. A GPU's has grown with its rate, and is 2 MiB at 5 TFLOPS."""
    if cpu:
        return min(units, 256) * MIB
    return 1 << round(math.log2(min(max(350 * gflops, 256 * KIB), 64 * MIB)))


def unmeasured(name: str, device_class: DeviceClass, known: Mapping[str, float]) -> Profile:
    """Returns a typical desktop's CPU or GPU, of which only the figures in `known` are known."""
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
