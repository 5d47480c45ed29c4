"""The published files that a data set pins to a commit: naming, reading and identifying them."""

import csv
from collections.abc import Iterable, Mapping
from typing import Any

from zoo.system.download import RemoteFile, fetch

Cells = Mapping[str, str]
"""One line of a CSV file, by column name."""


def pinned_files(facts: Mapping[str, Any], prefix: str = "") -> dict[str, RemoteFile]:
    """Returns the `files` that a shipped JSON file pins with its `repository` and `commit`.

    Each key is a file's path as listed there, which leaves out `prefix`.
    """
    return {
        path: RemoteFile(facts["repository"], facts["commit"], prefix + path, sha256)
        for path, sha256 in facts["files"].items()
    }


def read_lines(file: RemoteFile) -> list[Cells]:
    """Returns the data lines of a published CSV file."""
    with fetch(file).open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def checksums_of(files: Iterable[RemoteFile]) -> dict[str, str]:
    """Returns the SHA-256 of each file by its name, without downloading any."""
    return {file.name: file.sha256 for file in files}
