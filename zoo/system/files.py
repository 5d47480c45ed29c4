"""Where files lie, and writes that a kill or a full disk cannot leave half done."""

import argparse
import contextlib
import hashlib
import os
import stat
import uuid
from collections.abc import Callable, Iterable
from importlib import resources
from pathlib import Path

import platformdirs

from zoo.errors import UserError


def from_home(text: str) -> Path:
    """Returns the path with `~` expanded, as no shell does in quotes. An unknown `~name` stays."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises for that name)


def cache_dir() -> Path:
    """Returns the folder of `ZOO_CACHE`, or else the platform's cache folder for the user."""
    return from_home(os.environ.get("ZOO_CACHE") or platformdirs.user_cache_dir("kernel-zoo"))


def shipped_configs(group: str) -> dict[str, str]:
    """Returns the text of each of the package's files in a config group, by the option's name."""
    files = (resources.files("zoo.conf") / group).iterdir()
    return {
        file.name.removesuffix(".yaml"): file.read_text("utf-8")
        for file in files
        if file.name.endswith(".yaml")
    }


def file_checksum(path: Path) -> str:
    """Returns the SHA-256 of a file, in hexadecimal."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def write_atomically(path: Path, content: bytes | str) -> None:
    """Gives `path` the whole of `content`, or leaves it as it was."""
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


def keep_backup(path: Path) -> Path:
    """Copies a file to the first free `NAME.N.bak`, and returns the path of that backup."""
    copies = (path.with_name(f"{path.name}.{number}.bak") for number in range(1, 10**6))
    backup = next(copy for copy in copies if not copy.exists())
    write_atomically(backup, path.read_bytes())
    return backup


def names_folder(text: str) -> bool:
    """Tells whether `text` is a folder, or ends in a slash, which a `Path` would forget."""
    return text.endswith(("/", os.sep)) or os.path.isdir(text or ".")  # noqa: PTH112 (never raises)


def output_file(text: str, option: str) -> Path:
    """Returns the file that a user gave `option`, and refuses a folder before any work is done."""
    if names_folder(text):
        raise UserError(f"{text or '.'} is a folder. Give {option} the name of a file.")
    return from_home(text)


def add_force(parser: argparse.ArgumentParser) -> None:
    """Adds the option `--force`, which the messages of `guard_output` name."""
    parser.add_argument(
        "--force", action="store_true", help="let an output replace a file of another kind"
    )


def guard_output(
    path: Path,
    kind: str,
    is_of_kind: Callable[[bytes], object],
    inputs: Iterable[Path | str] = (),
    force: bool = False,
) -> None:
    """Refuses an output that would replace one of `inputs`, or a file that is not `kind`.

    `kind` is like "a report", and `is_of_kind` tells one by the first 64 KiB. Links are followed,
    as `write_output` follows them. An empty file, a pipe and a device hold nothing to lose.
    """
    try:
        status = path.stat()
        if force or not stat.S_ISREG(status.st_mode) or not status.st_size:
            return
        with path.open("rb") as file:
            head = file.read(2**16)
    except FileNotFoundError:
        return
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
    remedy = "Choose another name, or add --force to replace it."
    for given in inputs:
        with contextlib.suppress(OSError, ValueError):
            if path.samefile(given):
                raise UserError(f"{path} is an input of this command. {remedy}")
    if not is_of_kind(head):
        raise UserError(f"{path} exists and is not {kind}. {remedy}")


def write_output(path: Path, content: bytes | str) -> None:
    """Writes where a user asked: atomically, but through a link, a pipe or a device."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            write_atomically(Path(os.path.realpath(path)), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
