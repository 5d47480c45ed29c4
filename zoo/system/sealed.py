"""Entries of a cache, each behind a checksum of its name and content.

What is damaged, edited, misplaced or in another format counts as missing, so a reader only ever
gets what its own writer stored under that name.
"""

import hashlib
from pathlib import Path

from zoo.system.files import write_atomically

_LENGTH = hashlib.sha256().digest_size


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def write_sealed(path: Path, content: bytes) -> None:
    """Writes an entry behind its checksum. Jobs that race write the same bytes, so none locks."""
    write_atomically(path, _seal(path, content) + content)


def read_sealed(path: Path) -> bytes | None:
    """Returns what `write_sealed` stored, or None if that is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    return stored[_LENGTH:] if stored[:_LENGTH] == _seal(path, stored[_LENGTH:]) else None
