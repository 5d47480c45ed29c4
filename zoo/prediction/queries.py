"""The launches that a user asks about: from options or from a manifest, checked before any work."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from zoo.analysis.work.launches import check_sizes, scalars
from zoo.analysis.work.symbolic import SymbolicKernel
from zoo.errors import UserError, unknown
from zoo.frontend.ir import load_ir
from zoo.frontend.workers import run_all
from zoo.kernel import Kernel, Launch
from zoo.prediction.request import Request, whole
from zoo.system.sizes import parse_shape

if TYPE_CHECKING:
    from zoo.formats.case import Case


@dataclass(frozen=True)
class Query:
    kernel: Kernel
    launches: tuple[Launch, ...]
    """They differ only in their transfers, smallest first."""
    warnings: tuple[str, ...] = ()
    case: "Case | None" = None
    """Where it comes from a manifest."""

    @property
    def title(self) -> str:
        """As the errors about a kernel start."""
        return f"{self.kernel.source.path}: {self.kernel.name}"


def _shape(option: str, value: Any) -> tuple[int, ...]:
    sides = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return parse_shape("x".join(map(str, sides)), f"--{option}")


def _pairs(option: str, given: Any, example: str) -> Iterable[tuple[Any, float]]:
    if not isinstance(given, Mapping):
        raise UserError(f"Give {option} as a dictionary, such as {example}.")
    for name, value in given.items():
        if not isinstance(value, Real) or not cast(float, abs(value)) < math.inf:
            raise UserError(f"{option} gives {name} the value {value!r:.40}. Give a finite number.")
        yield name, int(value) if isinstance(value, Integral) else float(value)


def _takes(kernel: Kernel) -> set[str | int]:
    """The names of its scalar arguments, and the lines of its loops."""
    program = load_ir(kernel, promote=True, lines=True, inline=True)
    return {*scalars(program), *(loop.line for loop in SymbolicKernel(program).loops.values())}


@dataclass(frozen=True)
class LaunchOptions:
    """Without a `global_size`, only a manifest can give the launches."""

    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    args: Mapping[str, float]
    transfers: tuple[int, ...]
    launches: int
    trips: Mapping[int, float]

    @classmethod
    def of(
        cls,
        global_size: object,
        wgsize: object,
        args: Mapping[str, float] | None,
        transfer: float | Iterable[float] | None,
        launches: int | None,
        trips: Mapping[int, float] | None,
    ) -> Self:
        counts = {
            whole("trips", line, 1, "a loop's line and its count, such as 12=100"): count
            for line, count in _pairs("trips", trips or {}, "{12: 100}")
        }
        for count in counts.values():
            whole("trips", count, 0, "how often the loop's body runs, such as 12=100")
        meaning = "how often the kernel runs for each copy, such as 100"
        options = cls(
            () if global_size is None else _shape("global", global_size),
            None if wgsize is None else _shape("wgsize", wgsize),
            {str(name): value for name, value in _pairs("args", args or {}, "{'n': 4096}")},
            Request.of(transfer, None).transfers,
            1 if launches is None else whole("launches", launches, 1, meaning),
            counts,
        )
        if options.global_size:
            check_sizes(Launch(options.global_size, options.local_size))
        return options

    def _own(self, kernels: Sequence[Kernel]) -> dict[Kernel, Self]:
        """Among several kernels, an argument or a trip count goes to those that have its like."""
        distinct = list(dict.fromkeys(kernels))
        if len(distinct) < 2 or not (self.args or self.trips):
            return dict.fromkeys(distinct, self)
        found = run_all(_takes, distinct, [kernel.source.path for kernel in distinct])
        takes = [each if isinstance(each, set) else set() for each in found]
        known = set().union(*takes)
        if names := sorted(each for each in known if isinstance(each, str)):
            for name in self.args.keys() - known:
                raise unknown("argument", name, names)
        for line in self.trips.keys() - known:
            raise UserError(
                f"--trips names line {line}, where no loop of these kernels starts. Give the line "
                "of a for, while or do."
            )
        return {
            kernel: replace(
                self,
                args={name: v for name, v in self.args.items() if name in own or not names},
                trips={line: count for line, count in self.trips.items() if line in own},
            )
            for kernel, own in zip(distinct, takes, strict=True)
        }

    def of_kernels(self, kernels: Sequence[Kernel]) -> list[Query]:
        free = "No --transfer was given, so the data is taken to be on each device already."
        options, sizes = self._own(kernels), (self.global_size, self.local_size)
        return [
            Query(
                kernel,
                tuple(
                    Launch(*sizes, options[kernel].args, size, self.launches, options[kernel].trips)
                    for size in self.transfers or [0]
                ),
                () if self.transfers else (free,),
            )
            for kernel in kernels
        ]

    def of_manifest(
        self, files: Sequence[Any], kernel: str | None, flags: Sequence[str]
    ) -> list[Query]:
        """Each launch of the one manifest in `files`, or those of the kernels called `kernel`."""
        from zoo.formats.manifest import read_manifest

        if len(files) > 1:
            raise UserError("A manifest names its own kernels. Give one, and no other file.")
        settled = {
            "--global": self.global_size,
            "--wgsize": self.local_size,
            "--arg": self.args,
            "--transfer": self.transfers,
            "compiler flags": flags,
        }
        if given := [name for name, value in settled.items() if value]:
            raise UserError(
                f"A manifest describes each launch itself. Leave out {' and '.join(given)}, or "
                "edit the manifest."
            )
        everything = read_manifest(Path(os.fspath(files[0])))
        cases = [case for case in everything if kernel in (None, case.kernel.name)]
        if not everything:
            raise UserError(f"{files[0]} has no launches. List some under 'kernels:'.")
        if not cases:
            raise unknown("kernel", kernel, dict.fromkeys(str(c.kernel.name) for c in everything))
        options = self._own([case.kernel for case in cases])
        return [
            Query(
                case.kernel,
                (replace(case.launch, launches=self.launches, trips=options[case.kernel].trips),),
                case=case,
            )
            for case in cases
        ]
