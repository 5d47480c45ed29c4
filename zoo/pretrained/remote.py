"""Checkpoints on other machines. Each enters the cache whole and verified, or not at all."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from zoo.errors import UserError
from zoo.pretrained.container import MANIFEST, SUFFIX, WEIGHTS, archive, refusing, unpack
from zoo.system.download import download, kept_at
from zoo.system.files import cache_dir, file_checksum, write_atomically

_NAME = f"checkpoint{SUFFIX}"
"""The file's name in the cache, under its checksum. No name from elsewhere becomes a path."""


def from_url(url: str, sha256: str | None) -> Path:
    if not sha256:
        raise UserError(
            f"A URL needs a checksum. Write {url}#sha256=HEX, or add --sha256 HEX, "
            "with the file's SHA-256."
        )
    return download(url, sha256, _NAME)


def from_hub(name: str, sha256: str | None, refresh: bool) -> Path:
    from zoo.pretrained import hub  # The hub's client is slow to import.

    file = hub.HubFile.parse(name)
    return _follow(file.url, file.get, sha256, refresh and not hub.offline())


def _get_artifact(name: str, scratch: Path) -> Path:
    from zoo.tracking.artifacts import download_files

    def choose(files: list[str]) -> list[str]:
        if {MANIFEST, WEIGHTS} <= set(files):
            return [MANIFEST, WEIGHTS]
        packed = [file for file in files if file.endswith(SUFFIX)]
        if len(packed) != 1:
            raise UserError(
                f"wandb:{name} must hold one {SUFFIX} file, or {MANIFEST} and {WEIGHTS}. "
                f"It holds: {', '.join(files[:10]) or 'nothing'}."
            )
        return packed

    paths = download_files(name, choose, scratch)
    if len(paths) == 1:
        return paths[0]
    write_atomically(scratch / _NAME, archive({path.name: path.read_bytes() for path in paths}))
    return scratch / _NAME


def from_wandb(name: str, sha256: str | None, refresh: bool) -> Path:
    """Returns the file of a W&B artifact, which is in a project or in a registry."""
    name = name.removeprefix("//")
    if not re.fullmatch(r"([^/:]+/|wandb-registry-)[^/:]+/[^/:]+(:[^/:]+)?", name):
        raise UserError(
            f"Cannot understand wandb:{name}. Write wandb:entity/project/artifact[:version], or "
            "wandb:wandb-registry-NAME/collection[:version]."
        )
    name += "" if ":" in name else ":latest"
    server = os.environ.get("WANDB_BASE_URL")
    address = f"wandb:{name}" + (f" at {server}" if server else "")
    return _follow(address, partial(_get_artifact, name), sha256, refresh)


def _follow(address: str, get: Callable[[Path], Path], sha256: str | None, refresh: bool) -> Path:
    """Returns the file at an address whose content can change, verified by its own checksum.

    The cache notes what the address gave, so that answers stay the same, and need no network,
    until it is refreshed.
    """
    folder = cache_dir() / "checkpoints"
    note = folder / hashlib.sha256(address.encode(errors="replace")).hexdigest()
    with suppress(OSError, ValueError):
        known = kept_at(sha256, _NAME) if sha256 else cache_dir() / note.read_text("utf-8")
        if (sha256 or not refresh) and known.is_file() and sha256 in (None, file_checksum(known)):
            return known
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            file = get(Path(scratch))
            with refusing(address):
                unpack(file)
            if sha256 not in (None, checksum := file_checksum(file)):
                raise UserError(f"Refused {address}: its SHA-256 checksum is not {sha256}.")
            path = download(str(file), checksum, _NAME)
    except OSError as error:
        raise UserError(
            f"Cannot write in {folder}: {error.strerror}. Set ZOO_CACHE to another folder."
        ) from error
    write_atomically(note, str(path.relative_to(cache_dir())))
    return path
