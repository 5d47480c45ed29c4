"""Verified downloads. A file enters the cache whole and with the right checksum, or not at all."""

import os
import shutil
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import responses
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from zoo.errors import UserError
from zoo.system.files import cache_dir, file_checksum, from_home
from zoo.system.progress import track

GITHUB = "https://raw.githubusercontent.com"
PATIENCE = 8.0
"""The seconds to wait for a server's answer, and then for each piece of the file."""
BUSY = (408, 429, 500, 502, 503, 504)
RETRY = Retry(
    total=5,
    connect=1,
    read=2,
    status_forcelist=BUSY,
    backoff_factor=1,
    retry_after_max=120,
    raise_on_status=False,
)
CONNECTIONS = 8


@dataclass(frozen=True)
class RemoteFile:
    """One file of a GitHub repository, pinned to a commit and a checksum."""

    repository: str
    """The repository as `owner/repo`."""
    commit: str
    path: str
    sha256: str

    @property
    def name(self) -> str:
        """The file's path on GitHub's file server, in a mirror and in the cache."""
        return f"{self.repository}/{self.commit}/{self.path}"


def fetch(file: RemoteFile) -> Path:
    """Returns a data set's file from the cache, or else from `ZOO_DATA_MIRROR` or GitHub.

    The files of one commit keep their relative places, so that includes between them work.
    """
    with _session() as session:
        return _fetch(session, file)


def fetch_all(files: Sequence[RemoteFile], description: str) -> list[Path]:
    """Fetches many files side by side, under one progress display with this description."""
    # The threads do not inherit the listener, so their own progress is not shown.
    with (
        _session() as session,
        track(description, len(files)) as advance,
        ThreadPoolExecutor(CONNECTIONS) as pool,
    ):
        paths = []
        for path in pool.map(lambda file: _fetch(session, file), files):
            paths.append(path)
            advance(1)
        return paths


def download(url: str, sha256: str, name: str) -> Path:
    """Returns the file at `url` (or a local path), kept in the cache under the file name `name`."""
    remedy = "Check the address, the checksum and the network."
    with _session() as session:
        return _retrieve(session, url, sha256.lower(), kept_at(sha256, name), remedy)


def kept_at(sha256: str, name: str) -> Path:
    """Returns the path at which `download` keeps a file."""
    return cache_dir() / "downloads" / sha256.lower() / Path(name).name


def _session() -> requests.Session:
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=RETRY))
    return session


def _fetch(session: requests.Session, file: RemoteFile) -> Path:
    mirror = os.environ.get("ZOO_DATA_MIRROR")
    base = (mirror or GITHUB).rstrip("/")
    place = f"{base}/{quote(file.name) if '://' in base else file.name}"
    if mirror:
        remedy = f"ZOO_DATA_MIRROR is {mirror}; it must hold a copy of {GITHUB}/{file.name}"
    else:
        remedy = "Check the network, or set ZOO_DATA_MIRROR to a folder or URL with the file"
    remedy += " as <owner>/<repo>/<commit>/<path>. datamodule=starter needs no download."
    return _retrieve(session, place, file.sha256, cache_dir() / "downloads" / file.name, remedy)


def _retrieve(
    session: requests.Session, place: str, sha256: str, target: Path, remedy: str
) -> Path:
    if os.path.isfile(target) and file_checksum(target) == sha256:  # noqa: PTH113 (never raises)
        return target
    # Each job writes a file of its own, and claims the part that an earlier one left by renaming
    # it, so concurrent jobs need no lock.
    part, scratch = (target.with_name(f".{name}.part") for name in (sha256, uuid.uuid4().hex))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            part.replace(scratch)
        scratch.touch()
        try:
            _copy(session, place, scratch, target.name, remedy)
        except BaseException:
            if scratch.stat().st_size:
                scratch.replace(part)
            scratch.unlink(missing_ok=True)
            raise
        if file_checksum(scratch) != sha256:
            scratch.unlink()
            raise UserError(
                f"Refused {place}: its SHA-256 checksum is not {sha256}. Nothing was kept. {remedy}"
            )
        return scratch.replace(target)
    except OSError as error:
        raise UserError(
            f"Cannot write {target}: {cause(error)}. Set ZOO_CACHE to a folder that you can write."
        ) from error


def _copy(session: requests.Session, place: str, scratch: Path, name: str, remedy: str) -> None:
    """Copies a URL or a local path to `scratch`, unverified."""
    try:
        if "://" not in place:
            shutil.copyfile(from_home(place), scratch)
        elif place.startswith("file://"):
            shutil.copyfile(url2pathname(urlsplit(place).path), scratch)
        else:
            while not _append(session, place, scratch, name):
                pass
    except (OSError, ValueError) as error:
        if status_of(error) in BUSY:
            remedy = "The server is busy. Try again later."
        elif scratch.stat().st_size:
            remedy = "Run the command again, and the download resumes."
        raise UserError(f"Cannot get {place}: {cause(error)}. {remedy}") from error


def _append(session: requests.Session, url: str, scratch: Path, name: str) -> bool:
    """Appends the rest of a file to `scratch`. Returns False if it was cut, but gained bytes."""
    start = scratch.stat().st_size
    rest = {"Range": f"bytes={start}-", "Accept-Encoding": "identity"} if start else {}
    with session.get(url, headers=rest, stream=True, timeout=PATIENCE) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return True
        response.raise_for_status()
        mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        size, done = int(response.headers.get("Content-Length", 0)), 0
        try:
            with scratch.open(mode) as file, track(f"Downloading {name}", size) as advance:
                for chunk in response.iter_content(1 << 13):
                    file.write(chunk)
                    # Content-Length counts the bytes on the wire, before decompression.
                    advance(response.raw.tell() - done)
                    done = response.raw.tell()
        except requests.RequestException:
            if scratch.stat().st_size > start:
                return False
            raise
    return True


def status_of(error: BaseException) -> int | None:
    """Returns the HTTP status of the response that an error is about, if there was one."""
    return getattr(getattr(error, "response", None), "status_code", None)


def cause(error: BaseException) -> str:
    """Returns an error's innermost reason, without the layers that an HTTP client adds."""
    while inner := error.__cause__ or (not error.__suppress_context__ and error.__context__):
        error = inner
    if status := status_of(error):
        return f"HTTP {status} {responses.get(status, '')}".strip()
    return getattr(error, "strerror", None) or str(error)
