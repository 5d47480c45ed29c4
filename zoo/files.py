"""The cache folder, and writes that a kill or a full disk cannot leave half done."""

import os
import uuid
from pathlib import Path

import platformdirs

from zoo.errors import UserError


def cache_dir() -> Path:
    """`ZOO_CACHE`, or the platform's user cache folder."""
    return Path(os.environ.get("ZOO_CACHE") or platformdirs.user_cache_dir("kernel-zoo"))


def write_atomically(path: Path, content: bytes | str) -> None:
    """Give `path` the whole of `content`, or leave it as it was."""
    data = content.encode() if isinstance(content, str) else content
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.write_bytes(data)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
