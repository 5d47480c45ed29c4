"""A local device's profile, from its driver's limits and from microbenchmarks."""

import logging

import joblib
import psutil

from zoo import __version__
from zoo.devices.catalogue import known_card
from zoo.devices.defaults import typical_cache, typical_clock, typical_double
from zoo.devices.logged import architecture_in, with_card
from zoo.devices.profile import NO_DOUBLES, Profile, rounded
from zoo.measure.driver import START_SECONDS, KernelFailure, OpenCLWorker
from zoo.measure.plan import LocalDevice
from zoo.system.progress import track
from zoo.system.words import counted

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
"""The figures that `Profile.measured` holds. docs/devices.md says what each is."""


def _warn_of_shared_cores(name: str, device: LocalDevice) -> None:
    """Warns where a CPU's threads would have to share cores, which lowers its figures."""
    idle = psutil.cpu_count() * (1 - psutil.cpu_percent(interval=0.2) / 100)
    if (free := min(joblib.cpu_count(), idle)) < 0.75 * device.units:
        log.warning(
            "%s has %s, and only %.1f cores are free for this process, so its figures will be too "
            "low. Calibrate it again on an idle machine.",
            *(name, counted(device.units, "compute unit"), free),
        )


def calibrate(driver: OpenCLWorker, name: str, device: LocalDevice, quick: bool = False) -> Profile:
    """Measures a device's profile. It raises `KernelFailure` if a `REQUIRED` figure fails."""
    if device.kind == "cpu":
        _warn_of_shared_cores(name, device)
    figures: dict[str, float] = {}
    with track(f"Calibrating {name}", len(REQUIRED + FURTHER)) as advance:
        for figure in REQUIRED + FURTHER:
            request = ("microbenchmarks.measure", (device.id, figure, quick), START_SECONDS)
            try:
                figures[figure] = driver.ask(*request)
            except KernelFailure as failure:
                if figure in REQUIRED:
                    raise
                log.warning("%s of %s was not measured: %s", figure, name, failure)
            advance(1)

    cpu, gflops = device.kind == "cpu", max(figures["gflops"], figures["scalar_gflops"])
    cache, defaults = typical_cache(cpu, device.units, gflops), {}
    for figure, typical, least, reason in (
        ("clock_mhz", typical_clock(cpu), 100, "the driver reports none"),
        ("double_gflops", typical_double(cpu, gflops), 1e-6, NO_DOUBLES),
        ("cache_bytes", cache, 1 if cpu else cache, "the driver reports no last-level cache"),
    ):
        if figures[figure] < least:
            figures[figure], defaults[figure] = typical, reason
    defaults["half_gflops"] = "it is not measured"
    card = None if cpu else known_card(device.board or device.name)
    profile = Profile(
        name=name,
        device_class="cpu" if cpu else "gpu",
        units=device.units,
        clock_mhz=figures["clock_mhz"],
        gflops=rounded(gflops),
        scalar_gflops=rounded(figures["scalar_gflops"]),
        double_gflops=rounded(figures["double_gflops"]),
        integer_gops=rounded(figures["integer_gops"]),
        memory_gbps=rounded(figures["memory_gbps"]),
        copy_gbps=rounded(figures["copy_gbps"]),
        launch_us=rounded(figures["launch_us"]),
        cache_bytes=int(figures["cache_bytes"]),
        max_group=int(figures["max_group"]),
        local_bytes=int(figures["local_bytes"]),
        measured={figure: rounded(figures[figure]) for figure in FURTHER if figure in figures},
        defaults=defaults,
        description=device.description,
        source=f"zoo devices calibrate{' --quick' * quick}, of kernel-zoo {__version__}",
        shared_memory=cpu or bool(figures["shared_memory"]),
        architecture=card.architecture if card else architecture_in(device.name, device.target),
        memory_bytes=int(figures["memory_bytes"]),
        has_doubles="double_gflops" not in defaults,
    )
    # A GPU's driver may report its first cache, and counts compute units in its own way.
    return with_card(profile, card) if card else profile
