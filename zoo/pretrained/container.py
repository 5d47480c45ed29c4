"""A checkpoint's two files, in a folder or in a `.zoo` file, which is a ZIP archive of them."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from zoo.errors import UserError
from zoo.system.formats import check_version

FORMAT = "kernel-zoo checkpoint"
FORMAT_VERSION = 2
"""Version 1 lacks the encoding's `caution`, and is read as having none."""
MANIFEST = "checkpoint.json"
WEIGHTS = "weights.safetensors"
SUFFIX = ".zoo"

_MOST_BYTES = {MANIFEST: 32 * 2**20, WEIGHTS: 512 * 2**20}
_SEAL = 64
"""An archive's comment, its last bytes, is the SHA-256 in hex of all bytes before it."""


class RefusedError(UserError):
    """A file that may be sound, but that this installation cannot use."""


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """Turns whatever goes wrong with the checkpoint called `name` into a clear refusal."""
    try:
        yield
    except RefusedError as error:
        raise UserError(f"Cannot use the checkpoint {name}: {error}") from error
    except PermissionError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    # The parsers and constructors that see a stranger's bytes raise errors of every kind.
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise UserError(
            f"The checkpoint {name} is damaged: {cause}. Get or export it again."
        ) from error


def digest_of(document: Mapping[str, Any], weights: bytes) -> str:
    """Returns the SHA-256 of both files' content, whatever the layout of the JSON."""
    content = {key: value for key, value in document.items() if key != "digest"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode() + weights).hexdigest()


def files_of(document: Mapping[str, Any], weights: bytes) -> dict[str, bytes]:
    """Returns the content of the two files, by name."""
    text = json.dumps({**document, "digest": digest_of(document, weights)}, indent=1)
    return {MANIFEST: f"{text}\n".encode(), WEIGHTS: weights}


def file_name(name: str) -> str:
    """Returns the file name of the checkpoint `name`. It is never a path, whatever a card says."""
    return re.sub(r"[^\w.-]", "_", name)[:200] + SUFFIX


def _sealed(data: bytes) -> bytes:
    return data[:-_SEAL] + hashlib.sha256(data[:-_SEAL]).hexdigest().encode()


def archive(files: Mapping[str, bytes]) -> bytes:
    """Returns a `.zoo` file. It holds no date, so the same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as packed:
        packed.comment = bytes(_SEAL)
        for name, content in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o644 << 16
            packed.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=9)
    return _sealed(buffer.getvalue())


def is_archive(head: bytes) -> bool:
    """Tells whether a file that starts with `head` is a `.zoo` file, by its first member."""
    return head.startswith(b"PK\3\4") and head[30:].startswith(MANIFEST.encode())


def _limited(file: IO[bytes], most: int) -> bytes:
    with file:
        content = bytearray()
        while chunk := file.read(2**20):
            content += chunk
            if len(content) > most:
                raise RefusedError(f"it passes the size limit of {most // 2**20} MiB.")
    return bytes(content)


def _member(place: Path | bytes, name: str) -> bytes:
    if isinstance(place, Path):
        if not (place / name).is_file():
            raise ValueError(f"it has no {name}")
        return _limited((place / name).open("rb"), _MOST_BYTES[name])
    if not zipfile.is_zipfile(io.BytesIO(place)):
        raise ValueError(f"it is truncated, or no {SUFFIX} file at all")
    packed = zipfile.ZipFile(io.BytesIO(place))
    if name not in packed.namelist():
        raise RefusedError(f"it has no {name}, so it is altered or no kernel-zoo checkpoint.")
    # The other methods cannot be read a piece at a time, so no limit would hold.
    if packed.getinfo(name).compress_type > zipfile.ZIP_DEFLATED:
        raise ValueError("it was altered, for its compression is another")
    return _limited(packed.open(name), _MOST_BYTES[name])


def read_manifest(place: Path | bytes) -> dict[str, Any]:
    """Returns the manifest of a folder or an archive, if its format is a known one."""
    document = json.loads(_member(place, MANIFEST))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise RefusedError(f"its {MANIFEST} is not that of a kernel-zoo checkpoint.")
    try:
        check_version("it", document.get("format_version", 0), FORMAT_VERSION)
    except UserError as error:
        raise RefusedError(str(error)) from error
    return document


def unpack(path: Path) -> tuple[dict[str, Any], bytes]:
    """Returns the verified manifest and weights of a folder or a file, and writes nothing."""
    place = path if path.is_dir() else _limited(path.open("rb"), sum(_MOST_BYTES.values()))
    document, weights = read_manifest(place), _member(place, WEIGHTS)
    sealed = isinstance(place, Path) or place == _sealed(place)
    if not sealed or document.get("digest") != digest_of(document, weights):
        raise ValueError("it was altered or truncated, for its checksum does not match")
    return document, weights
