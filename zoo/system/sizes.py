"""Sizes and arguments, as people type and read them. Every prefix is a power of 1,024."""

import math
import re
from collections.abc import Iterable, Mapping

from zoo.errors import UserError

LARGEST = 2**60
"""The most bytes or work-items. No device comes near it, and it fits a 64-bit integer."""

_PREFIXES = ("", "K", "M", "G", "T")
SIZE = re.compile(r"([-+]?(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?) ?(?:([KMGT])i?)?B?", re.I)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_DECIMAL_COMMA = re.compile(r"(?:^|,)\s*(\d{1,3}),(\d[^,]*)")
_THOUSANDS_POINT = re.compile(r"[1-9]\d{0,2}\.(?:\d{3} ?B?|\d\d0 ?[KMGT]i?B?)", re.I)
_ARGUMENT = re.compile(r"(?:[^\W\d]\w*|\d+)(?:\.[^\W\d]\w*|\[\d+\])*")
"""An argument's name or position, and the way to one of its members: `plan.taps[2]`."""
_INTEGER = re.compile(r"[-+]?(?:[0-9]{1,20}|0x[0-9a-f]{1,16})", re.I)
_TIMES = re.compile("[xX\u00d7]")


def read_size(text: str) -> float | None:
    """Returns the value of `4096`, `0.5`, `1e9`, `4M` or `4 MiB`, or None for other text."""
    match = SIZE.fullmatch(text.strip())
    return float(match[1]) * 1024 ** _PREFIXES.index((match[2] or "").upper()) if match else None


def _refuse_thousands_point(text: str, what: str) -> None:
    if _THOUSANDS_POINT.fullmatch(text := text.strip()):
        raise UserError(
            f"{what} {text} is ambiguous: its point could mark thousands or a fraction. Write "
            f"{text.replace('.', '')} for the first, or a whole number."
        )


def parse_size(text: str, what: str) -> float:
    """Returns the size in `text`, or refuses it. `what` names its option or column in a message."""
    if (size := read_size(text)) is None:
        raise UserError(f"{what} '{text}' is not a size. Give bytes, such as 4194304 or 4M.")
    _refuse_thousands_point(text, what)
    if abs(size) > LARGEST:
        raise UserError(f"{what} '{text}' is too large: the limit is 2**60.")
    return size


def parse_sizes(text: str, what: str = "--transfer") -> list[float]:
    """Returns the sizes in `4194304`, `4M` or `64K,4MiB,1e9`."""
    if _THOUSANDS.fullmatch(text.strip()):
        raise UserError(
            f"{what} {text} could be one size or several. Write {text.replace(',', '')} for "
            f"one, or {text.replace(',', 'B,')}B for several."
        )
    if match := _DECIMAL_COMMA.search(text):
        first, rest = match.groups()
        one = first + ("" if re.match(r"\d{3}(?!\d)", rest) else ".") + rest
        raise UserError(
            f"{what} {text} could be one size or several. Write {one} for one, or {first}B,{rest} "
            "for two."
        )
    return [parse_size(word, what) for word in text.split(",")]


def parse_shape(text: str, what: str) -> tuple[int, ...]:
    """Returns the one to three sides of a global or work-group size: `1M`, `64x64` or `4K x 4K`."""
    for side in _TIMES.split(text):
        _refuse_thousands_point(side, what)
    sides = [read_size(side) or 0.0 for side in _TIMES.split(text)]
    if len(sides) > 3 or not all(side >= 1 and side.is_integer() for side in sides):
        raise UserError(
            f"{what} '{text}' is not one to three whole numbers from 1 up, such as 4096, 1M or "
            "64x64."
        )
    if math.prod(sides) > LARGEST:
        raise UserError(f"{what} '{text}' is too large: the limit is 2**60 work-items.")
    return tuple(map(int, sides))


def parse_args(words: str | Iterable[str], what: str) -> dict[str, float]:
    """Returns the values in texts like `n=4096 rows=1K a=0.5`. Whole ones are `int`."""
    text = words if isinstance(words, str) else " ".join(words)
    tight = "=".join(part.strip() for part in text.split("="))
    values: dict[str, float] = {}
    # A comma parts two arguments only before a name, so that `a=0,5` is refused whole.
    for word in filter(None, re.split(r"[\s;]|,(?![0-9])", tight)):
        name, _, written = word.partition("=")
        if _INTEGER.fullmatch(written):  # Exact, where a float would round a ulong.
            value: float | None = int(written, 16 if "x" in written.lower() else 10)
        else:
            value = read_size(written.removesuffix("f"))
        if not _ARGUMENT.fullmatch(name) or value is None or not math.isfinite(value):
            raise UserError(f"{what} '{word}' is not a name and a number, such as n=4096 or a=0.5.")
        if name in values:
            raise UserError(f"{what} gives {name} twice. Keep one.")
        values[name] = int(value) if abs(value) <= LARGEST and value == int(value) else value
    return values


def format_shape(sides: Iterable[int]) -> str:
    """Returns a shape as text, such as `64x64`."""
    return "x".join(map(str, sides))


def format_args(values: Mapping[str, float]) -> str:
    """Returns arguments as text that `parse_args` reads back exactly."""
    return " ".join(f"{name}={value}" for name, value in values.items())


def format_size(size: float) -> str:
    """Returns a number of bytes as text, such as `512 B`, `4 MiB` or `3.81 GiB`."""
    power = sum(size >= 1024**step for step in range(1, len(_PREFIXES)))
    number = size / 1024**power
    digits = f"{number:.0f}" if number >= 100 else f"{number:.3g}"
    return f"{digits} {_PREFIXES[power]}{'i' if power else ''}B"
