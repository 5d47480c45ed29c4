"""A card's entry, which is one row of a CSV, and the profile of its nominal figures."""

from collections.abc import Mapping
from pathlib import Path

from zoo.devices.architecture import Architecture, parse_architecture, shipped_architecture
from zoo.devices.defaults import typical_cache
from zoo.devices.profile import NO_DOUBLES, RATES, Profile, rounded
from zoo.errors import UserError, unknown
from zoo.system.text import MIB, read_text

Entry = Mapping[str, str]

RANGES = {
    "units": (1, 4096),
    "base_mhz": (50, 10_000),
    "boost_mhz": (50, 10_000),
    "memory_gbps": (1, 100_000),
    "memory_gb": (0.1, 8192),
    "second_cache_mb": (0.01, 4096),
    "cache_mb": (0.01, 4096),
    "bus_gbps": (0, 2000),
    "watts": (0.1, 10_000),
}
"""The range of each figure. A figure outside it is most likely in another unit."""
COLUMNS = ("name", "description", "architecture", *RANGES, "source")
_REQUIRED = ("architecture", "units", "boost_mhz", "memory_gbps", "memory_gb")
_SOURCES = {
    "techpowerup": "TechPowerUp's GPU database",
    "maker": "the maker's data sheet",
    "rocm": "ROCm/ROCm, gpu-arch-specs.rst",
    "xla": "openxla/xla, target_config/specs",
    "mt4g": "the driver, as caps-tum/mt4g records it",
    "metal": "philipturner/metal-benchmarks",
    "reports": "owners' reports, since the maker publishes none",
}
_FIELDS = {
    "units": ("units", "multiprocessors"),
    "boost_mhz": ("clock_mhz",),
    "memory_gbps": ("nominal_gbps",),
    "memory_gb": ("memory_bytes",),
    "cache_mb": ("cache_bytes", "second_cache_bytes"),
    "second_cache_mb": ("second_cache_bytes",),
    "base_mhz": ("base_mhz",),
    "watts": ("watts",),
}
"""The fields of a profile that each column gives."""
_BUS_SHARE, _HOST_GBPS = 0.7, 16
"""In clpeak's logs, pageable copies reach this share of a bus, up to the host's own rate."""


def _figures(entry: Entry, where: str) -> dict[str, float]:
    """Returns an entry's numbers by column, and refuses a missing or impossible one by name."""
    if strange := [column for column in entry if column not in COLUMNS]:
        raise UserError(f"{where}: {unknown('column', strange[0][:40], COLUMNS)}")
    if missing := [column for column in _REQUIRED if not entry.get(column)]:
        raise UserError(f"{where} lacks {', '.join(missing)}, which every card needs.")
    figures = {}
    for column, (least, most) in RANGES.items():
        if not (cell := entry.get(column)):
            continue
        try:
            figure = float(cell)
        except ValueError:
            figure = -1
        if not least <= figure <= most or (column == "units" and figure % 1):
            kind = "a whole number" if column == "units" else "a number"
            raise UserError(
                f"{where}: {column} must be {kind} from {least:g} to {most:,g}, not '{cell:.40}'."
            )
        figures[column] = figure
    for smaller, larger in (("base_mhz", "boost_mhz"), ("second_cache_mb", "cache_mb")):
        if figures.get(smaller, 0) > figures.get(larger, 0):
            raise UserError(f"{where}: {smaller} needs a {larger} that is at least as large.")
    return figures


def _architecture(word: str, folder: Path, where: str) -> Architecture:
    try:
        if word.lower().endswith(".toml"):
            return parse_architecture(read_text(folder / word, MIB), folder / word)
        return shipped_architecture(word.lower())
    except UserError as error:
        raise UserError(f"{where}: {error}") from error


def _origins(source: str, figures: Mapping[str, float]) -> dict[str, str]:
    """Returns where each field of the profile comes from, given an entry's `source` cell.

    `xla; units watts: maker` means that those two columns are the maker's, and the rest XLA's.
    """
    usual, *exceptions = source.split("; ")
    sources = dict.fromkeys(figures, usual)
    for columns, _, other in (exception.partition(": ") for exception in exceptions):
        sources |= dict.fromkeys(columns.split(), other)
    return {
        name: _SOURCES.get(sources[column], sources[column])
        for column, names in _FIELDS.items()
        if column in figures
        for name in names
    }


def nominal_profile(entry: Entry, path: Path) -> Profile:
    """Returns the profile of an entry in the file `path`. A `bus_gbps` of 0 is shared memory."""
    name = entry.get("name") or path.stem
    where = f"{path}: the card {name:.80}"
    figures = _figures(entry, where)
    architecture = _architecture(entry["architecture"], path.parent, where)
    units, bus = int(figures["units"]), figures.get("bus_gbps", 16)
    per_lane = 2 * units * figures["boost_mhz"] / 1e3
    gflops = rounded(per_lane * architecture.paired_float_lanes)
    memory = rounded(figures["memory_gbps"] * architecture.memory_share)

    nominal = _origins(entry.get("source") or path.name, figures)
    nominal |= dict.fromkeys(RATES, f"units x clock x the lanes of {architecture.name}")
    nominal |= dict.fromkeys(("max_group", "local_bytes"), f"the limit of {architecture.name}")
    nominal["memory_gbps"] = f"{architecture.memory_share:.0%} of nominal_gbps"
    defaults = {
        "copy_gbps": f"that of a bus of {bus:g} GB/s" if bus else "that of shared memory",
        "launch_us": f"that of {architecture.name}",
    }
    if "cache_mb" not in figures:
        defaults["cache_bytes"] = "the entry has none"
    if not architecture.has_doubles:
        defaults["double_gflops"] = NO_DOUBLES
        del nominal["double_gflops"]
    return Profile(
        name=name,
        device_class="gpu",
        units=units,
        clock_mhz=figures["boost_mhz"],
        gflops=gflops,
        scalar_gflops=rounded(per_lane * architecture.float_lanes),
        double_gflops=rounded(per_lane * architecture.double_lanes),
        integer_gops=rounded(per_lane * architecture.multiply_lanes),
        memory_gbps=memory,
        # In shared memory, the M1 and the M1 Pro copy at a quarter of their bandwidth.
        copy_gbps=rounded(min(bus * _BUS_SHARE, _HOST_GBPS) or min(memory / 4, 45)),
        launch_us=architecture.launch_us,
        cache_bytes=int(figures.get("cache_mb", 0) * MIB) or typical_cache(False, units, gflops),
        max_group=architecture.max_group,
        local_bytes=architecture.group_local_bytes,
        watts=figures.get("watts"),
        defaults=defaults,
        description=entry.get("description") or name,
        source="Nominal figures. Nothing was measured on this card.",
        shared_memory=not bus,
        nominal=nominal,
        architecture=architecture,
        multiprocessors=units,
        second_cache_bytes=int(figures.get("second_cache_mb", 0) * MIB),
        has_doubles=architecture.has_doubles,
        memory_bytes=int(figures["memory_gb"] * 1024 * MIB),
        nominal_gbps=figures["memory_gbps"],
        base_mhz=figures.get("base_mhz"),
    )
