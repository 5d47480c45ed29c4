"""Results on disk, named by a hash of all that they depend on. An entry is compressed JSON."""

import functools
import hashlib
import json
import logging
import zlib
from pathlib import Path
from typing import Any

from zoo.errors import UserError
from zoo.frontend import toolchain
from zoo.frontend.cuda import headers as cuda_headers
from zoo.frontend.includes import find_headers
from zoo.frontend.languages import language_of
from zoo.frontend.options import clang_flags
from zoo.kernel import Source
from zoo.system.files import cache_dir
from zoo.system.sealed import read_sealed, write_sealed

VERSION = 2
"""This is raised whenever the entries' format changes, or the front end's results would."""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@functools.cache
def _prelude_digest() -> str:
    return _digest(b"".join(map(Path.read_bytes, sorted(toolchain.PRELUDE.parent.glob("*.h")))))


def fingerprint(source: Source) -> str | None:
    """Returns a hash of all that decides what `source` compiles to, or None if that is unknown."""
    headers = find_headers(source)
    if not headers.complete:
        return None
    parts = [
        VERSION,
        cuda_headers.digest() if language_of(source).is_cpp else _prelude_digest(),
        toolchain.identity(),
        source.language,
        source.text,
        [
            flag
            for flag in clang_flags(source.flags)
            if headers.contents or not flag.startswith("-I")
        ],
        [(str(path), _digest(data)) for path, data in headers.contents.items()],
    ]
    return _digest(json.dumps(parts).encode())


def entry(source_fingerprint: str | None, *what: object) -> Path | None:
    """Returns the file for one result of a source. A source without a fingerprint has none."""
    if source_fingerprint is None:
        return None
    name = _digest(repr((source_fingerprint, what)).encode())
    return cache_dir() / "extracted" / name[:2] / name[2:]


def load(path: Path | None) -> Any:
    """Returns what an entry holds, or None if it is missing or damaged."""
    stored = read_sealed(path) if path else None
    return json.loads(zlib.decompress(stored)) if stored else None


def store(path: Path | None, content: object) -> None:
    """Writes `content` to an entry. A cache that cannot be written only costs time."""
    try:
        if path:
            write_sealed(path, zlib.compress(json.dumps(content).encode(), level=1))
    except UserError:
        _warn_once(cache_dir())


@functools.cache
def _warn_once(folder: Path) -> None:
    logging.getLogger(__name__).warning(
        "Cannot write to the cache in %s, so kernels are compiled every time. "
        "Set ZOO_CACHE to another folder.",
        folder,
    )
