"""The kernels and launches that a user asks about, from options or from a manifest."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any

from zoo.analysis.symbolic.arguments import scalars
from zoo.analysis.symbolic.kernel import SymbolicKernel
from zoo.errors import UncountableError, UserError, unknown
from zoo.frontend.ir import load_ir
from zoo.frontend.kernels import is_called
from zoo.frontend.languages import language_of
from zoo.frontend.workers import run_all
from zoo.kernel import Kernel, Launch
from zoo.prediction import warnings
from zoo.prediction.guessed_launch import USUAL_TRANSFERS, LaunchOutline
from zoo.prediction.options import LaunchOptions
from zoo.pretrained import Checkpoint
from zoo.system.files import from_home

if TYPE_CHECKING:
    from zoo.formats.case import Case

_USUAL_WGSIZE = 256


@dataclass(frozen=True)
class Query:
    """One kernel, with the launches that one prediction answers for."""

    kernel: Kernel
    launches: tuple[Launch, ...]
    """There is one for each transfer size, smallest first."""
    warnings: tuple[str, ...] = ()
    case: "Case | None" = None
    """The manifest's launch that this stands for, if any."""
    notes: tuple[str, ...] = ()
    is_guessed: bool = False
    """Whether the launches were worked out from their transfers."""

    @property
    def size(self) -> str:
        """The manifest's size, and the macros too where it is one of a space's configurations."""
        if self.case is None:
            return ""
        macros = (flag for flag in self.kernel.source.flags if flag.startswith("-D"))
        return " ".join([self.case.size, *(macros if self.case.space else ())]).strip()

    @property
    def title(self) -> str:
        """The words with which errors about the kernel start."""
        return f"{self.kernel.source.path}: {self.kernel.name}"


def _arguments_and_loops(kernel: Kernel) -> set[str | int]:
    """Returns the names of a kernel's scalar arguments, and the lines of its loops."""
    program = load_ir(kernel, promote=True, lines=True, inline=True)
    return {*scalars(program), *(loop.line for loop in SymbolicKernel(program).loops.values())}


def launch_by_kernel(launch: Launch, kernels: Sequence[Kernel]) -> dict[Kernel, Launch]:
    """Returns each kernel's launch, with only the arguments and the loops' trips that it has."""
    distinct = list(dict.fromkeys(kernels))
    if len(distinct) < 2 or not (launch.args or launch.trips):
        return dict.fromkeys(distinct, launch)
    results = run_all(_arguments_and_loops, distinct, [kernel.source.path for kernel in distinct])
    places = [result if isinstance(result, set) else set() for result in results]
    known = set().union(*places)
    names = sorted(place for place in known if isinstance(place, str))
    if names and (strays := launch.args.keys() - known):
        raise unknown("argument", min(strays), names)
    if lines := launch.trips.keys() - known:
        raise UserError(
            f"--trips names line {min(lines)}, where no loop of these kernels starts. Give the "
            "line of a for, while or do."
        )
    return {
        kernel: replace(
            launch,
            args={name: value for name, value in launch.args.items() if name in takes or not names},
            trips={line: count for line, count in launch.trips.items() if line in takes},
        )
        for kernel, takes in zip(distinct, places, strict=True)
    }


def of_launch(options: LaunchOptions, kernels: Sequence[Kernel]) -> list[Query]:
    """Returns a query for each kernel, where the options give the global size."""
    free = "No --transfer was given, so the data is taken to be on each device already."
    launches = launch_by_kernel(options.launch, kernels)
    return [
        Query(
            kernel,
            tuple(replace(launches[kernel], transfer=size) for size in options.transfers or [0]),
            notes=() if options.transfers else (free,),
        )
        for kernel in kernels
    ]


def of_transfers(options: LaunchOptions, kernels: Sequence[Kernel]) -> list[Query | UserError]:
    """Returns a query for each kernel, with a launch worked out for each transfer size."""
    given = launch_by_kernel(options.launch, kernels)
    outlines = run_all(LaunchOutline.of, kernels, [kernel.source.path for kernel in kernels])
    basis = "--transfer" if options.transfers else "three usual transfer sizes"
    note = f"No launch was given, so it was worked out from {basis} and the kernel's buffers."

    def query(kernel: Kernel, outline: LaunchOutline | UserError) -> Query | UserError:
        if isinstance(outline, UserError):
            return UncountableError(outline)
        needs_group = language_of(kernel.source).is_cpp
        launches = (
            outline.launch(replace(given[kernel], transfer=size), needs_group)
            for size in options.transfers or USUAL_TRANSFERS
        )
        return Query(kernel, tuple(launches), notes=(note,), is_guessed=True)

    return list(map(query, kernels, outlines))


def of_code(options: LaunchOptions, kernels: Sequence[Kernel], model: Checkpoint) -> list[Query]:
    """Returns a query for each kernel, for a model that reads only the code and two sizes."""
    encoding, local = model.encoding, None
    if "wgsize" in encoding.aux:
        low, high = encoding.ranges["wgsize"]
        local = (prod(options.launch.local_size or [round(min(max(_USUAL_WGSIZE, low), high))]),)
    sizes = options.transfers if "transfer" in encoding.aux else (0,)
    launches = tuple(Launch((), local, transfer=size) for size in sizes)
    doubts = tuple(warnings.about_call(model, options, launches))
    return [Query(kernel, launches, doubts) for kernel in kernels]


def of_manifest(
    options: LaunchOptions, files: Sequence[Any], kernel: str | None, flags: Sequence[str]
) -> list[Query]:
    """Returns a query for each launch of the one manifest in `files`, or of its `kernel`."""
    from zoo.formats.manifest import read_manifest
    from zoo.formats.signatures import check_signatures

    if len(files) > 1:
        raise UserError("A manifest names its own kernels. Give one, and no other file.")
    given = options.given(but_for_members=True)
    settled = [name for name in given if name not in ("--launches", "--trips")]
    if settled := settled + ["compiler flags"] * bool(flags):
        raise UserError(
            f"A manifest describes each launch itself. Leave out {' and '.join(settled)}, or edit "
            "the manifest."
        )
    everything = read_manifest(from_home(os.fspath(files[0])))
    cases = [case for case in everything if is_called(case.kernel, kernel)]
    if not everything:
        raise UserError(f"{files[0]} has no launches. List some under 'kernels:'.")
    if not cases:
        raise unknown("kernel", kernel, dict.fromkeys(str(c.kernel.name) for c in everything))
    check_signatures(cases, files[0])
    stated = launch_by_kernel(options.launch, [case.kernel for case in cases])

    def launch(case: "Case") -> Launch:
        added = stated[case.kernel]
        return replace(
            case.launch,
            args={**case.launch.args, **added.args},
            launches=added.launches * case.launches,
            trips=added.trips,
        )

    return [Query(case.kernel, (launch(case),), case=case) for case in cases]
