"""What a user says of a launch, checked before any work starts."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from numbers import Integral, Real
from typing import Any, Self, cast

from zoo.analysis.work.launches import check_sizes
from zoo.errors import UserError
from zoo.kernel import Launch
from zoo.system.sizes import format_shape, parse_shape, parse_size, parse_sizes

_LARGEST = 2**63


def whole_number(option: str, value: Any, least: int, meaning: str) -> int:
    """Returns an option's value as a whole number. `meaning` says what to give in its place."""
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        cause = f"{value!r}, which is not a number"
    elif value < least:
        cause = "negative" if value < 0 else f"less than {least}"
    elif not value <= _LARGEST:
        cause = "too large"
    else:
        return round(float(value))
    raise UserError(f"--{option} is {cause}. Give {meaning}.")


def is_manifest(code: object) -> bool:
    """Tells whether `code` names a manifest of launches, and not a kernel's file."""
    return isinstance(code, str | os.PathLike) and str(code).lower().endswith((".yaml", ".yml"))


def one_or_more(value: Any) -> list[Any]:
    """Returns the items of a list, or a list of a lone value. None stands for no items."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def shape(option: str, value: Any) -> tuple[int, ...]:
    """Returns the sides of `4096`, `(64, 64)` or `"64x64"`. None has no sides."""
    sides = "x".join(map(str, one_or_more(value)))
    return () if value is None else parse_shape(sides, f"--{option}")


def _sizes(
    global_size: object, wgsize: object, grid: object, block: object
) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
    """Returns the global size and the work-group's, which OpenCL's or CUDA's options give."""
    if grid is not None and global_size is not None:
        raise UserError("--grid and --global both give the launch's size. Keep one.")
    if block is not None and wgsize is not None:
        raise UserError("--block and --wgsize both give the work-group's size. Keep one.")
    group = shape("block", block) or shape("wgsize", wgsize)
    if grid is None:
        return shape("global", global_size), group or None
    if not group:
        raise UserError("--grid counts blocks, so it needs their size. Add --block 256, or such.")
    # As in CUDA, a side that is left out is 1.
    counts, group = zip(*zip_longest(shape("grid", grid), group, fillvalue=1), strict=True)
    sides = format_shape(count * side for count, side in zip(counts, group, strict=True))
    return parse_shape(sides, "The launch"), group


def _pairs(option: str, given: Any, example: str) -> Iterable[tuple[Any, float]]:
    """Yields the items of a keyword's dictionary, whose values must be finite numbers."""
    if not isinstance(given, Mapping):
        raise UserError(f"Give {option} as a dictionary, such as {example}.")
    for name, value in given.items():
        if not isinstance(value, Real) or not cast(float, abs(value)) < math.inf:
            raise UserError(f"{option} gives {name} the value {value!r:.40}. Give a finite number.")
        yield name, int(value) if isinstance(value, Integral) else float(value)


@dataclass(frozen=True)
class LaunchOptions:
    """The launch that a user's options describe."""

    launch: Launch
    """This has no global size where none was given, and its transfer is 0."""
    transfers: tuple[int, ...]
    """The distinct transfer sizes that were given, smallest first."""

    @classmethod
    def of(
        cls,
        global_size: object = None,
        wgsize: object = None,
        args: Mapping[str, float] | None = None,
        transfer: float | str | Iterable[float] | None = None,
        launches: int | None = None,
        trips: Mapping[int, float] | None = None,
        grid: object = None,
        block: object = None,
        shared: float | str | None = None,
    ) -> Self:
        """Checks the keywords of `zoo.predict`, which the command line's options become too."""
        counts = {
            whole_number("trips", line, 1, "a loop's line and its count, such as 12=100"): count
            for line, count in _pairs("trips", trips or {}, "{12: 100}")
        }
        for count in counts.values():
            whole_number("trips", count, 0, "how often the loop's body runs, such as 12=100")
        repeats = "how often the kernel runs for each copy, such as 100"
        shared = parse_size(shared, "--shared") if isinstance(shared, str) else shared
        transfer = parse_sizes(transfer) if isinstance(transfer, str) else transfer
        launch = Launch(
            *_sizes(global_size, wgsize, grid, block),
            {str(name): value for name, value in _pairs("args", args or {}, "{'n': 4096}")},
            launches=1 if launches is None else whole_number("launches", launches, 1, repeats),
            trips=counts,
            shared=whole_number("shared", shared or 0, 0, "the bytes of dynamic shared memory"),
        )
        if launch.global_size:
            check_sizes(launch)
        copied = "the bytes that the host and the device exchange, such as 4194304"
        sizes = {whole_number("transfer", size, 0, copied) for size in one_or_more(transfer)}
        return cls(launch, tuple(sorted(sizes)))

    def given(self, but_for_members: bool = False) -> list[str]:
        """Returns the names of the options that differ from their defaults.

        `but_for_members` passes over the members of structs, which no manifest can give.
        """
        launch = self.launch
        values = {
            "--global": launch.global_size,
            "--wgsize": launch.local_size,
            "--arg": [name for name in launch.args if not (but_for_members and "." in name)],
            "--transfer": self.transfers,
            "--launches": launch.launches > 1,
            "--trips": launch.trips,
            "--shared": launch.shared,
        }
        return [name for name, value in values.items() if value]

    def check_guessable(self) -> None:
        """Refuses options without a global size from which no launch can be worked out."""
        if 0 in self.transfers:
            raise UserError("A transfer of 0 tells nothing of the launch's size. Add --global.")
        if self.launch.args and not self.transfers:
            raise UserError("--arg needs the launch's size. Add --global, or else --transfer.")
