"""The options that describe a launch, which predict, tune, compare and inspect share."""

import argparse
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from zoo.errors import UserError
from zoo.system.sizes import SIZE, parse_args, parse_sizes, read_size

if TYPE_CHECKING:
    from zoo.prediction.options import LaunchOptions


class _StoreOnce(argparse.Action):
    """Stores an option's value, and refuses a second, which would silently replace the first."""

    def __call__(self, parser: Any, options: Any, value: Any, name: str | None = None) -> None:
        if name and getattr(options, self.dest) is not self.default:
            raise UserError(f"{name} is given twice, and takes one value. Keep one.")
        setattr(options, self.dest, value)


def add_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds the arguments that `read` reads, and returns their group.

    From here on, each option of `parser` that takes one value refuses to be repeated.
    """
    parser.register("action", None, _StoreOnce)
    group = parser.add_argument_group("the launch", "K, M and G are powers of 1,024.")
    option = group.add_argument
    option("--global", dest="global_size", metavar="SIZE", help="such as 1M or 4096x4096")
    option("--wgsize", metavar="SIZE", help="such as 256 or 16x16; default: the driver's choice")
    option("--grid", metavar="SIZE", help="the blocks, as CUDA counts them, in place of --global")
    option("--block", metavar="SIZE", help="the threads of a block, in place of --wgsize")
    option("--shared", metavar="BYTES", help="dynamic shared memory; default: 0")
    option(
        "--arg",
        action="append",
        metavar="NAME=VALUE",
        help="a scalar argument, or the bytes of a __local pointer; repeat it",
    )
    option(
        "--transfer",
        action="append",
        default=[],
        metavar="BYTES",
        help="what is copied in both directions together, such as 192M; default: 0; "
        "several, such as 64K,4M,256M, show where the answer flips",
    )
    option("--launches", type=int, metavar="N", help="launches for each copy; default: 1")
    option(
        "--trips",
        action="append",
        metavar="LINE=N",
        help="the trip count of the loop on that line; repeat it",
    )
    return group


def bind_sizes(arguments: Sequence[str]) -> Iterator[str]:
    """Ties sizes to the `--transfer` before them: to argparse, `-4M` is an option, `8M` a file."""
    taken: int | None = None
    for word, after in zip(arguments, [*arguments[1:], ""], strict=False):
        is_size = SIZE.fullmatch(word.partition(",")[0])
        if taken is not None and is_size and not (taken and os.path.exists(word)):  # noqa: PTH110
            taken += 1
            yield f"--transfer={word}"
        elif word == "--transfer" and SIZE.fullmatch(after.partition(",")[0]):
            taken = 0
        else:
            taken = None
            yield word


def _trips(texts: Sequence[str]) -> dict[int, float]:
    counts: dict[int, float] = {}
    for word in (word for text in texts for word in text.split(",")):
        line, _, written = word.strip().partition("=")
        if not (line.isdecimal() and len(line) < 10) or (count := read_size(written)) is None:
            raise UserError(f"--trips '{word}' is not a loop's line and a count, such as 12=100.")
        if int(line) in counts:
            raise UserError(f"--trips gives line {line} twice. Keep one.")
        counts[int(line)] = count
    return counts


def read_factors(text: str) -> list[int]:
    """Returns the numbers of `--factors`, which commas or spaces part."""
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and len(word) < 10 for word in words):
        raise UserError(f"--factors takes whole numbers, such as 1,2,4,8, not '{text}'.")
    return list(map(int, words))


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """Returns the launch's arguments as the keywords of `zoo.predict`."""
    plain = "global_size", "wgsize", "grid", "block", "shared", "launches"
    return {name: getattr(options, name) for name in plain} | {
        "args": parse_args(options.arg or (), "--arg"),
        "transfer": [size for text in options.transfer for size in parse_sizes(text)],
        "trips": _trips(options.trips or ()),
    }


def read(options: argparse.Namespace) -> "LaunchOptions":
    """Returns the checked launch that the arguments describe."""
    from zoo.prediction.options import LaunchOptions  # Only now: --help need not wait for NumPy.

    return LaunchOptions.of(**keywords(options))
