"""A local device's profile, from its driver's limits and from microbenchmarks."""

import logging

from zoo import __version__
from zoo.devices.catalogue import known_card
from zoo.devices.defaults import typical_cache, typical_clock, typical_double
from zoo.devices.logged import architecture_in, with_card
from zoo.devices.profile import NO_DOUBLES, Profile, rounded
from zoo.measure.driver import START_SECONDS, KernelFailure, OpenCLWorker
from zoo.measure.plan import LocalDevice
from zoo.system.progress import track

log = logging.getLogger(__name__)

REQUIRED = (
    *("launch_us", "clock_mhz", "cache_bytes", "max_group", "local_bytes", "shared_memory"),
    "memory_bytes",
    *("gflops", "scalar_gflops", "double_gflops", "integer_gops", "memory_gbps", "copy_gbps"),
)
FURTHER = (
    *("copy_us", "cached_copy_gbps", "cache_gbps", "chain_ns", "loop_gops", "maths_gops"),
    *("sqrt_gops", "divide_gops", "gather_gops", "atomic_gops", "contended_atomic_gops"),
    *("barrier_gops", "item_gops", "group_mops"),
)
"""What `Profile.measured` holds. docs/devices.md says what each is."""


def calibrate(driver: OpenCLWorker, name: str, device: LocalDevice, quick: bool = False) -> Profile:
    """Raises `KernelFailure` if one of the figures that every profile has cannot be measured."""
    found: dict[str, float] = {}
    with track(f"Calibrating {name}", len(REQUIRED + FURTHER)) as advance:
        for figure in REQUIRED + FURTHER:
            request = ("microbenchmarks.measure", (device.id, figure, quick), START_SECONDS)
            try:
                found[figure] = driver.ask(*request)
            except KernelFailure as failure:
                if figure in REQUIRED:
                    raise
                log.warning("%s of %s was not measured: %s", figure, name, failure)
            advance(1)

    cpu, gflops = device.kind == "cpu", max(found["gflops"], found["scalar_gflops"])
    cache, defaults = typical_cache(cpu, device.units, gflops), {}
    for figure, typical, least, reason in (
        ("clock_mhz", typical_clock(cpu), 100, "the driver reports none"),
        ("double_gflops", typical_double(cpu, gflops), 1e-6, NO_DOUBLES),
        ("cache_bytes", cache, 1 if cpu else cache, "the driver reports no last-level cache"),
    ):
        if found[figure] < least:
            found[figure], defaults[figure] = typical, reason
    defaults["half_gflops"] = "it is not measured"
    card = None if cpu else known_card(device.board or device.name)
    profile = Profile(
        name=name,
        device_class="cpu" if cpu else "gpu",
        units=device.units,
        clock_mhz=found["clock_mhz"],
        gflops=rounded(gflops),
        scalar_gflops=rounded(found["scalar_gflops"]),
        double_gflops=rounded(found["double_gflops"]),
        integer_gops=rounded(found["integer_gops"]),
        memory_gbps=rounded(found["memory_gbps"]),
        copy_gbps=rounded(found["copy_gbps"]),
        launch_us=rounded(found["launch_us"]),
        cache_bytes=int(found["cache_bytes"]),
        max_group=int(found["max_group"]),
        local_bytes=int(found["local_bytes"]),
        measured={figure: rounded(found[figure]) for figure in FURTHER if figure in found},
        defaults=defaults,
        description=device.description,
        source=f"zoo devices calibrate{' --quick' * quick}, of kernel-zoo {__version__}",
        shared_memory=cpu or bool(found["shared_memory"]),
        architecture=card.architecture if card else architecture_in(device.name, device.target),
        memory_bytes=int(found["memory_bytes"]),
        has_doubles="double_gflops" not in defaults,
    )
    # A GPU's driver may report its first cache, and counts compute units in its own way.
    return with_card(profile, card) if card else profile
