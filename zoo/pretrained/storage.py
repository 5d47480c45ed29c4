"""A checkpoint on disk: a folder of two files, or a `.zoo` file, which is a ZIP archive of them."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import safetensors.torch

from zoo.errors import UserError
from zoo.files import write_atomically
from zoo.pretrained.assembly import RefusedError, assemble
from zoo.pretrained.checkpoint import (
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    WEIGHTS,
    Checkpoint,
    Manifest,
    digest_of,
)
from zoo.pretrained.schema import decode

_MOST_BYTES = {MANIFEST: 32 * 2**20, WEIGHTS: 512 * 2**20}
_SEAL = 64
"""An archive's comment, its last bytes, is the SHA-256 in hex of all bytes before it."""


def save(checkpoint: Checkpoint, folder: Path) -> None:
    """Write the manifest last. It holds the digest, so no half-written folder ever loads."""
    files = checkpoint.files()
    for name in (WEIGHTS, MANIFEST):
        write_atomically(folder / name, files[name])


def _sealed(data: bytes) -> bytes:
    return data[:-_SEAL] + hashlib.sha256(data[:-_SEAL]).hexdigest().encode()


def pack(checkpoint: Checkpoint, path: Path) -> None:
    """Write one `.zoo` file. The same checkpoint always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(_SEAL)
        for name, content in checkpoint.files().items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=9)
    write_atomically(path, _sealed(buffer.getvalue()))


def _limited(file: IO[bytes], most: int) -> bytes:
    with file:
        content = bytearray()
        while chunk := file.read(2**20):
            content += chunk
            if len(content) > most:
                raise RefusedError(f"it passes the size limit of {most // 2**20} MiB.")
    return bytes(content)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise UserError(f"Cannot use the checkpoint {name}: {error}") from error
    except PermissionError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    # The parsers and constructors that see a stranger's bytes raise errors of every kind.
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise UserError(
            f"The checkpoint {name} is damaged: {cause.rstrip('.')}. Get or export it again."
        ) from error


def read(path: Path, classes: Sequence[type] = (), name: str | None = None) -> Checkpoint:
    """The checkpoint in a folder or a file. Nothing is unpacked to disk."""
    with _refusing(name or str(path)):
        packed = None if path.is_dir() else _limited(path.open("rb"), sum(_MOST_BYTES.values()))

        def member(name: str) -> bytes:
            if packed is None:
                if not (path / name).is_file():
                    raise ValueError(f"it has no {name}")
                return _limited((path / name).open("rb"), _MOST_BYTES[name])
            if not zipfile.is_zipfile(io.BytesIO(packed)):
                raise ValueError("it is truncated, or no .zoo file at all")
            archive = zipfile.ZipFile(io.BytesIO(packed))
            if name not in archive.namelist():
                raise RefusedError(f"it has no {name}, so it is no kernel-zoo checkpoint.")
            # The other methods cannot be read a piece at a time, so no limit would hold.
            if archive.getinfo(name).compress_type > zipfile.ZIP_DEFLATED:
                raise ValueError("it was altered, for its compression is another")
            return _limited(archive.open(name), _MOST_BYTES[name])

        document = json.loads(member(MANIFEST))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise RefusedError(f"its {MANIFEST} is not that of a kernel-zoo checkpoint.")
        if document.get("format_version", 0) > FORMAT_VERSION:
            raise RefusedError(
                f"it has the newer format version {document['format_version']}, and this "
                f"kernel-zoo reads up to {FORMAT_VERSION}. Upgrade kernel-zoo."
            )
        weights = member(WEIGHTS)
        if document.get("digest") != digest_of(document, weights) or (
            packed and packed != _sealed(packed)
        ):
            raise ValueError("it was altered or truncated, for its checksum does not match")
        return assemble(decode(Manifest, document), safetensors.torch.load(weights), classes)


def load(reference: str | os.PathLike[str], classes: Sequence[type] = ()) -> Checkpoint:
    """The checkpoint that `reference` names. `classes` are the caller's own that it may use."""
    return read(Path(reference), classes, os.fspath(reference))
