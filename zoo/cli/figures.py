"""Estimates in words, with no more digits than they support."""

ROUGH = 3
"""An estimate that may be off by more than this factor gets one digit, and any other two."""

_SCALES = {
    "ms": ((1e-6, "ns"), (1e-3, "us"), (1, "ms"), (1e3, "s"), (6e5, "min"), (3.6e7, "h")),
    "J": ((1e-6, "uJ"), (1e-3, "mJ"), (1, "J"), (1e3, "kJ"), (1e6, "MJ")),
}
"""For each unit, the value from which each of its names is used."""
_SIZES = {"min": 6e4, "h": 3.6e6}
"""The sizes of the names that are used only from several times their size."""


def digits_for(error: float) -> int:
    """Returns the digits of an estimate that may be off by the factor `error`."""
    return 1 if error > ROUGH else 2


def rounded(number: float, digits: int = 2) -> str:
    """Returns a number such as `0.052`, `5`, `520` or `52,000`."""
    kept = float(f"{number:.{digits}g}")
    return f"{kept:,.0f}" if 1000 <= kept < 1e7 else f"{kept:g}"


def _scale(value: float, unit: str, digits: int) -> tuple[float, str]:
    scales, kept = _SCALES.get(unit, ((1, unit),)), float(f"{value:.{digits}g}")
    start, name = max((scale for scale in scales if scale[0] <= kept), default=scales[0])
    return _SIZES.get(name, start), name


def amount(value: float, unit: str, digits: int = 2) -> str:
    """Returns an amount such as `52 us` for 0.0517 ms."""
    size, name = _scale(value, unit, digits)
    return f"{rounded(value / size, digits)} {name}".rstrip()


def estimate(value: float, interval: tuple[float, float], unit: str) -> tuple[str, str]:
    """Returns an estimate and its interval in one unit, such as `52 us` and `31 to 86 us`."""
    digits = digits_for(interval[1] / value)
    size, name = _scale(value, unit, digits)
    low, high = (rounded(end / size, digits) for end in interval)
    return amount(value, unit, digits), f"{low} to {high} {name}"


def share(part: float) -> str:
    """Returns a fraction as a whole percentage, which is never 0% for one above 0."""
    return "<1%" if 0 < part < 0.005 else f"{part:.0%}"
