"""How to apply a coarsening factor, and how to check it."""

import shlex
from collections.abc import Iterable

MEASURE = (
    "To measure the factors, draft a manifest with `zoo measure --scaffold FILE`, and run "
    "`zoo measure MANIFEST --factors 1,2,4,8 --dimension {dimension} --device DEVICE`."
)


def coarsen_command(file: str, kernel: str, flags: Iterable[str], factor: str, axis: int) -> str:
    """For a shell."""
    path = "-" if file == "<stdin>" else f"./{file}" if file.startswith("-") else file
    how = "--factor", factor, "--dimension", str(axis), "--kernel", kernel
    return shlex.join(["zoo", "coarsen", path, *how, *flags])
