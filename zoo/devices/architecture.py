"""What the cards of one GPU architecture have in common, and the TOML file that holds it.

A file groups its figures under `[measured."where"]`, `[nominal."where"]` and `[typical."why"]`.
With `like`, it takes the figures that it leaves out from a shipped architecture.
"""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from zoo.devices.figures import Count, Figure, checked
from zoo.errors import UserError, unknown

SHIPPED = Path(__file__).parents[1] / "checkpoints" / "devices"
FOLDER = SHIPPED / "architectures"
KINDS = ("measured", "nominal", "typical")


@dataclass(frozen=True)
class Architecture:
    """The figures of one multiprocessor: NVIDIA's SM, AMD's CU, Intel's Xe core or Apple's core.

    Lanes are results a cycle, where a fused multiply-add is one result.
    """

    name: str
    description: str
    maker: str

    warp: Count
    """The work-items that run one instruction together."""
    schedulers: Count
    """The warp instructions that are issued in a cycle."""
    float_lanes: Figure
    paired_float_lanes: Figure
    """The lanes where the compiler finds independent operations to pack or to issue together."""
    double_lanes: Figure
    half_lanes: Figure
    """A packed pair of halves counts as two results."""
    integer_lanes: Figure
    """The lanes for additions, logic and comparisons."""
    multiply_lanes: Figure
    """The lanes for 32-bit integer multiply-adds, however many instructions one takes."""
    special_lanes: Figure
    conversion_lanes: Figure
    has_doubles: bool
    separate_integer_pipe: bool
    """Whether integer work leaves all float lanes free."""
    scalar_unit: bool
    """Whether integer work and loads that a whole warp shares run on a unit of their own."""

    registers: Count
    """The 32-bit registers in the file."""
    max_registers: Count
    """The most registers of a work-item."""
    register_granule: Count
    """A work-item gets its registers in multiples of this."""
    max_warps: Count
    max_groups: Count
    local_bytes: Count
    banks: Count
    local_bytes_per_cycle: Figure

    first_cache_bytes: Count
    first_cache_shares_local: bool
    """Whether local memory is carved out of `first_cache_bytes`."""
    first_cache_keeps_loads: bool
    first_cache_bytes_per_cycle: Figure
    line_bytes: Count
    sector_bytes: Count
    """The least that moves between caches, and from memory."""
    second_cache_bytes_per_cycle: Figure
    """What one multiprocessor gets while all of them load."""
    third_cache_bytes_per_cycle: Figure
    """That rate for an Infinity Cache or a system cache, on the cards that have one."""
    memory_share: Annotated[Figure, Field(le=1)]
    """The share of the memory's nominal bandwidth that a streaming kernel reaches."""

    arithmetic_cycles: Figure
    """This and the next five are the latencies of a dependent operation or load."""
    local_cycles: Figure
    first_cache_cycles: Figure
    second_cache_cycles: Figure
    third_cache_cycles: Figure
    memory_cycles: Figure

    launch_us: Figure
    """An empty kernel's round trip under OpenCL, for a card on which it was not measured."""
    max_group: Count
    """The most work-items of a work-group under OpenCL."""
    declared_max_group: Count
    """That limit for a kernel with `reqd_work_group_size`, and under CUDA and HIP."""
    max_group_depth: Count
    """The longest third side of a work-group."""
    group_local_bytes: Count
    """The most local memory of a work-group under OpenCL."""
    native_api: str
    """The maker's own API: `cuda`, `hip`, or empty."""
    native_local_bytes: Count
    """The most shared memory of a block under `native_api`, with its dynamic part."""

    group_span: int = 1
    """How many multiprocessors a work-group can spread over: the two CUs of RDNA's processor."""
    targets: tuple[str, ...] = ()
    """How the compiler's names for it begin, such as `sm_86` or `gfx103`."""
    origins: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """For each figure, one of `KINDS`, a colon, and where it comes from."""


@functools.cache
def names() -> list[str]:
    """Returns the names of the shipped architectures."""
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def _inherited(parent: Architecture, maker: object) -> dict[str, Any]:
    """Returns the figures that `like` takes over. What was measured there is only typical here."""
    origins = {
        name: f"typical: as {parent.name}"
        if origin.startswith("measured") or (origin.startswith("nominal") and maker != parent.maker)
        else origin
        for name, origin in parent.origins.items()
    }
    return vars(parent) | {"description": "", "targets": (), "origins": origins}


def parse_architecture(text: str, path: Path) -> Architecture:
    """Parses and checks the text of an architecture's TOML file, whose stem is its name."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}. Correct it.") from error
    values: dict[str, Any] = {"description": "", "maker": "", "origins": {}}
    if "like" in document:
        parent = shipped_architecture(str(document.pop("like")))
        values = _inherited(parent, document.get("maker", parent.maker))
    for kind in KINDS:
        groups = document.pop(kind, {})
        if not isinstance(groups, dict) or not all(isinstance(g, dict) for g in groups.values()):
            raise UserError(f'{path}: give {kind} figures under a line such as [{kind}."source"].')
        for source, figures in groups.items():
            values["origins"] |= dict.fromkeys(figures, f"{kind}: {source}")
            values |= figures
    if loose := sorted(document.keys() - {"description", "maker", "targets"}):
        raise UserError(f'{path}: put {loose[0]:.40} under a line such as [nominal."source"].')
    values |= document | {"name": path.stem}
    return checked(Architecture, values, path, "Correct that figure.")


@functools.cache
def shipped_architecture(name: str = "generic") -> Architecture:
    if name not in names():
        raise unknown("architecture", name[:40], names())
    path = FOLDER / f"{name}.toml"
    return parse_architecture(path.read_text("utf-8"), path)


def architecture_of(target: str) -> Architecture:
    """Returns the architecture that a compiler calls `target`, or else the generic one."""
    candidates = map(shipped_architecture, names())
    return next((a for a in candidates if target.startswith(a.targets)), shipped_architecture())
