"""Numbers of bytes, as people type and read them. Every prefix is a power of 1,024."""

import re

from zoo.errors import UserError

_PREFIXES = ("", "K", "M", "G", "T")
SIZE = re.compile(r"([-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(?:([KMGT])i?)?B?", re.I)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def parse_sizes(text: str) -> list[float]:
    """The sizes in `4194304`, `4M` or `64K,4MiB,1e9`."""
    if _THOUSANDS.fullmatch(text.strip()):
        raise UserError(
            f"--transfer {text} could be one size or several. Write {text.replace(',', '')} for "
            f"one, or {text.replace(',', 'B,')}B for several."
        )
    sizes = []
    for word in text.split(","):
        if not (match := SIZE.fullmatch(word.strip())):
            raise UserError(
                f"--transfer '{word}' is not a size. Give bytes, such as 4194304, 4M or 64K,4M."
            )
        sizes.append(float(match[1]) * 1024 ** _PREFIXES.index((match[2] or "").upper()))
    return sizes


def format_size(size: float) -> str:
    """Such as `512 B`, `4 MiB` or `3.81 GiB`."""
    power = sum(size >= 1024**step for step in range(1, len(_PREFIXES)))
    number = size / 1024**power
    digits = f"{number:.0f}" if number >= 100 else f"{number:.3g}"
    return f"{digits} {_PREFIXES[power]}{'i' if power else ''}B"
