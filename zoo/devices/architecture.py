"""What the cards of one GPU architecture have in common, and the TOML file that holds it.

A file groups its figures under `[measured."where"]`, `[nominal."where"]` and `[typical."why"]`.
With `like`, it takes the figures that it leaves out from a shipped architecture.
"""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from zoo.devices.figures import check_fields
from zoo.errors import UserError, unknown
from zoo.system.text import MIB, read_text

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

    warp: int
    """The work-items that run one instruction together."""
    schedulers: int
    """The warp instructions that are issued in a cycle."""
    float_lanes: float
    paired_float_lanes: float
    """The lanes where the compiler finds independent operations to pack or to issue together."""
    double_lanes: float
    half_lanes: float
    """A packed pair of halves counts as two results."""
    integer_lanes: float
    """The lanes for additions, logic and comparisons."""
    multiply_lanes: float
    """The lanes for 32-bit integer multiply-adds, however many instructions one takes."""
    special_lanes: float
    conversion_lanes: float
    has_doubles: bool
    separate_integer_pipe: bool
    """Whether integer work leaves all float lanes free."""
    scalar_unit: bool
    """Whether integer work and loads that a whole warp shares run on a unit of their own."""

    registers: int
    """The 32-bit registers in the file."""
    max_registers: int
    """The most registers of a work-item."""
    register_granule: int
    """A work-item gets its registers in multiples of this."""
    max_warps: int
    max_groups: int
    local_bytes: int
    banks: int
    local_bytes_per_cycle: float

    first_cache_bytes: int
    first_cache_shares_local: bool
    """Whether local memory is carved out of `first_cache_bytes`."""
    first_cache_keeps_loads: bool
    first_cache_bytes_per_cycle: float
    line_bytes: int
    sector_bytes: int
    """The least that moves between caches, and from memory."""
    second_cache_bytes_per_cycle: float
    """What one multiprocessor gets while all of them load."""
    third_cache_bytes_per_cycle: float
    """The same for an Infinity Cache or a system cache, on the cards that have one."""
    memory_share: float
    """The share of the memory's nominal bandwidth that a streaming kernel reaches."""

    arithmetic_cycles: float
    """This and the next five are the latencies of a dependent operation or load."""
    local_cycles: float
    first_cache_cycles: float
    second_cache_cycles: float
    third_cache_cycles: float
    memory_cycles: float

    launch_us: float
    """An empty kernel's round trip under OpenCL, for a card on which it was not measured."""
    native_launch_us: float
    """The same under `native_api`."""
    max_group: int
    """The most work-items of a work-group under OpenCL."""
    declared_max_group: int
    """The same for a kernel with `reqd_work_group_size`, and under CUDA and HIP."""
    max_group_depth: int
    """The longest third side of a work-group."""
    group_local_bytes: int
    """The most local memory of a work-group under OpenCL."""
    native_api: str
    """The maker's own API: `cuda`, `hip`, or empty."""
    native_local_bytes: int
    """The most shared memory of a block under `native_api`, with its dynamic part."""

    targets: tuple[str, ...] = ()
    """How the compiler's names for it begin, such as `sm_86` or `gfx103`."""
    origins: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """For each figure, one of `KINDS`, a colon, and where it comes from."""


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def figures_of(architecture: Architecture) -> dict[str, Any]:
    return {spec.name: getattr(architecture, spec.name) for spec in fields(Architecture)}


def from_figures(values: Mapping[str, Any], where: object) -> Architecture:
    """The inverse of `figures_of`."""
    check_fields(Architecture, values, where, "Correct that figure.")
    if values["memory_share"] > 1:
        raise UserError(f"{where}: memory_share must be at most 1. Correct that figure.")
    return Architecture(**{**values, "targets": tuple(values.get("targets", ()))})


def _inherited(parent: Architecture, maker: object) -> dict[str, Any]:
    """What was measured on another architecture is only typical of this one."""
    origins = {
        name: f"typical: as {parent.name}"
        if origin.startswith("measured") or (origin.startswith("nominal") and maker != parent.maker)
        else origin
        for name, origin in parent.origins.items()
    }
    return figures_of(parent) | {"description": "", "targets": (), "origins": origins}


def read_architecture(path: Path) -> Architecture:
    try:
        document = tomllib.loads(read_text(path, MIB))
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
    return from_figures(values | document | {"name": path.stem}, path)


@functools.cache
def shipped_architecture(name: str = "generic") -> Architecture:
    if not (name.isidentifier() and len(name) < 99 and (FOLDER / f"{name}.toml").is_file()):
        raise unknown("architecture", name[:40], names())
    return read_architecture(FOLDER / f"{name}.toml")


def architecture_of(target: str) -> Architecture:
    """The architecture that a compiler calls `target`, or else the generic one."""
    candidates = map(shipped_architecture, names())
    return next((a for a in candidates if target.startswith(a.targets)), shipped_architecture())
