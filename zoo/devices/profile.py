"""A device's peak rates, where they come from, and the JSON file that holds them."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, Self

from zoo.devices.architecture import Architecture, shipped_architecture
from zoo.devices.architecture import names as architecture_names
from zoo.devices.figures import Count, Figure, checked
from zoo.errors import UserError
from zoo.system.formats import check_version

FORMAT_VERSION = 2
CREDIT = "Measured by a contributor to clpeak"
"""The `source` of a shipped profile with a log begins with this."""
NO_DOUBLES = "the device has no doubles"
REMEDY = "Correct it, or write it again with zoo devices calibrate."
RATES = ("gflops", "scalar_gflops", "double_gflops", "half_gflops", "integer_gops")
"""The fields that follow the clock."""

DeviceClass = Literal["cpu", "gpu", "fpga"]


@dataclass(frozen=True)
class Profile:
    """A device's figures. Rates are the whole device's, at the vector width that suits it best.

    A figure was measured unless `nominal` or `defaults` names it.
    """

    name: str
    device_class: DeviceClass
    units: Count
    """Compute units, as OpenCL counts them: a CPU's are its hardware threads."""
    clock_mhz: Figure
    """The clock at which the rates hold: a card's boost clock, or the one that its log shows."""
    gflops: Figure
    """The peak rate in single precision, with a fused multiply-add as two operations."""
    scalar_gflops: Figure
    """That rate for code without vector types."""
    double_gflops: Figure
    """A device without doubles has a typical figure here, so that any time stays finite."""
    integer_gops: Figure
    """The peak rate of 32-bit integer multiply-adds, each as two operations."""
    memory_gbps: Figure
    """The bandwidth that a streaming kernel reaches."""
    copy_gbps: Figure
    """The bandwidth between the host and the device."""
    launch_us: Figure
    """The time from enqueueing an empty kernel until the host knows that it is done."""
    cache_bytes: Count
    """The size of the last cache."""
    max_group: Count
    """The most work-items in a work-group, under OpenCL."""
    local_bytes: Count
    """The most local memory of a work-group, under OpenCL."""
    watts: Figure | None = None
    measured: Mapping[str, Figure] = field(default_factory=dict)
    """Further figures that only calibration gives."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """The fields that hold a typical figure, each with the reason."""
    description: str = ""
    source: str = ""
    """Who measured it, and with what."""
    shared_memory: bool = False
    """Whether it uses the host's memory, as a CPU or an integrated GPU does."""
    nominal: Mapping[str, str] = field(default_factory=dict)
    """The fields that hold a nominal figure, each with where it comes from."""
    architecture: Architecture = field(default_factory=shipped_architecture)
    """A GPU's architecture. Other devices have the generic one."""
    multiprocessors: Count = 0
    """The number of SMs or the like. Left at 0, it follows from `units` and `gflops`."""
    half_gflops: Figure = 0
    """The peak rate in half precision. Left at 0, it follows from the architecture."""
    second_cache_bytes: Count = 0
    """The second cache, where a third lies behind it. Left at 0, it is `cache_bytes`."""
    has_doubles: bool = True
    memory_bytes: Count | None = None
    nominal_gbps: Figure | None = None
    """The memory's bandwidth on the data sheet."""
    base_mhz: Figure | None = None
    is_shipped: bool = field(default=False, compare=False)
    """Whether it is one of the catalogue's, whose figures may be corrected later."""

    def __post_init__(self) -> None:
        lanes = self.architecture.paired_float_lanes
        # Drivers count EUs, pairs of CUs or nothing as compute units.
        by_rate = self.gflops * 1e3 / 2 / self.clock_mhz / lanes
        is_counted = self.device_class != "gpu" or 0.65 < by_rate / self.units < 1.5
        derived = {
            "multiprocessors": self.units if is_counted else max(round(by_rate), 1),
            "half_gflops": rounded(self.gflops * self.architecture.half_lanes / lanes),
            "second_cache_bytes": self.cache_bytes,
        }
        for name, value in derived.items():
            object.__setattr__(self, name, getattr(self, name) or value)

    @property
    def is_quick(self) -> bool:
        """Whether the figures are the rough ones of a quick calibration."""
        return self.source.startswith("zoo devices calibrate --quick")

    @property
    def origins(self) -> dict[str, str]:
        """For each figure, whether it is measured, nominal or typical, and where it comes from."""
        figures = [name for name, value in vars(self).items() if type(value) in (int, float)]
        derived = {"multiprocessors": "from units", "second_cache_bytes": "as cache_bytes"}
        return {
            **dict.fromkeys([*figures, *self.measured], "measured"),
            **{name: f"derived: {how}" for name, how in derived.items()},
            **{name: f"nominal: {source}" for name, source in self.nominal.items()},
            **{name: f"typical: {reason}" for name, reason in self.defaults.items()},
        }

    def is_same_device(self, other: "Profile") -> bool:
        """Tells whether both are one device. A name does not count, since a user typed it.

        A shipped device stays the same when its figures are corrected, or its clock is lowered.
        """
        if self.is_shipped and other.is_shipped:
            return self.description == other.description
        return replace(self, name=other.name) == other

    def at_base_clock(self) -> Self:
        """Returns the card as Nsight Compute runs it, which leaves the memory's clock as it is."""
        if self.base_mhz is None:
            raise UserError(f"The profile of {self.name} gives no base clock. Add its base_mhz.")
        share = self.base_mhz / self.clock_mhz
        rates: dict[str, Any] = {name: rounded(getattr(self, name) * share) for name in RATES}
        return replace(self, clock_mhz=self.base_mhz, **rates)


def to_document(profile: Profile) -> dict[str, Any]:
    """Returns what a profile's file holds. A shipped architecture is only named there."""
    document = {spec.name: getattr(profile, spec.name) for spec in fields(Profile)}
    architecture, name = profile.architecture, profile.architecture.name
    is_shipped = name in architecture_names() and architecture == shipped_architecture(name)
    document["architecture"] = name if is_shipped else asdict(architecture)
    return {"format_version": FORMAT_VERSION, **document}


def to_json(profile: Profile) -> str:
    return json.dumps(to_document(profile), indent=2) + "\n"


def from_document(document: object, where: object) -> Profile:
    """Returns the profile that a document of any version holds. `where` names it in an error."""
    if not isinstance(document, dict) or type(document.get("format_version")) not in (int, float):
        raise UserError(f"{where} is not a device profile: it has no format_version. {REMEDY}")
    values = dict(document)
    version = values.pop("format_version")
    check_version(where, version, FORMAT_VERSION)
    if isinstance(name := values.get("architecture"), str):
        try:
            values["architecture"] = vars(shipped_architecture(name))
        except UserError as error:
            raise UserError(f"{where}: {error}") from error
    profile = checked(Profile, values, where, REMEDY)
    if version < 2:
        has_doubles = profile.defaults.get("double_gflops") != NO_DOUBLES
        return replace(
            profile, has_doubles=has_doubles, is_shipped=profile.source.startswith(CREDIT)
        )
    return profile


def rounded(figure: float) -> float:
    """Rounds a figure to four digits, which is more than any measurement of a rate bears out."""
    return float(f"{figure:.4g}")


def slug(text: str) -> str:
    """Returns a name in the form of a key, such as `tesla_v100_pcie` for `Tesla V100-PCIE`."""
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")
