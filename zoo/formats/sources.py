"""From what a CSV line or a manifest says about a kernel to the kernel itself."""

import functools
import hashlib
import logging
import os
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from zoo.errors import UserError
from zoo.frontend import kernels_of_all
from zoo.frontend.includes import find_headers
from zoo.frontend.kernels import expanded, name_of
from zoo.frontend.options import parse_flags, path_in
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Source
from zoo.system.files import from_home

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reference:
    """A kernel's file, name and flags, as the user wrote them."""

    source: str
    kernel: str = ""
    flags: str = ""


@dataclass(frozen=True)
class LoadedKernel:
    """The kernel that a reference stands for, with the files that it is read from."""

    kernel: Kernel
    code: str
    """A digest of the text, includes, flags and name. Where the files lie is no part of it."""
    files: tuple[Path, ...]


def relative(path: Path | str, folder: Path) -> str:
    """Returns `path` as a file in `folder` would name it on any system."""
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # Another drive.
        return str(path)


def _fold(name: str) -> str:
    """Returns a name as Windows and macOS compare it, with a plain space for a no-break one."""
    return unicodedata.normalize("NFKC", name).casefold()


@functools.lru_cache(maxsize=64)
def _listing(folder: Path, changed: int) -> Mapping[str, list[Path]]:
    """Returns a folder's entries by folded name. The time when it `changed` renews the cache."""
    entries: dict[str, list[Path]] = {}
    for entry in folder.iterdir():
        entries.setdefault(_fold(entry.name), []).append(entry)
    return entries


def _loosely(folder: Path, parts: Iterable[str]) -> Path | None:
    """Follows `parts`, each to the entry of that name or else to the only one like it."""
    for part in parts:
        if (folder / part).exists():
            folder /= part
            continue
        entries = _listing(folder, folder.stat().st_mtime_ns) if folder.is_dir() else {}
        if len(matches := entries.get(_fold(part), [])) != 1:
            return None
        folder = matches[0]
    return folder


def _locate(folder: Path, written: str) -> Path:
    """Returns the file or folder that a path means, even if it was written on another system."""
    path = from_home(written.replace("\\", "/"))
    try:
        existing = _loosely(folder, path.parts)
        if existing is None and (windows := PureWindowsPath(written)).drive:
            tails = (windows.parts[start:] for start in range(1, len(windows.parts)))
            if existing := next(filter(None, (_loosely(folder, tail) for tail in tails)), None):
                log.warning("Paths on drive %s are looked up below %s.", windows.drive, folder)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot look for {written[:200]}: {error.args[-1]}.") from error
    if existing is None:
        raise UserError(f"{written} does not exist. Paths start from {folder}.")
    return existing.resolve() if existing.is_dir() else existing.parent.resolve() / existing.name


def read_flags(written: str, locate: Callable[[str], Path]) -> list[str]:
    """Returns the flags in a cell or an entry. `locate` finds the paths that they name."""
    lexer = shlex.shlex(written, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise UserError(f"the flags '{written}' lack a closing quote.") from error
    return list(parse_flags(words, locate))


def without_paths(flags: Iterable[str]) -> list[str]:
    """Returns the flags that stay the same when the files move."""
    return [flag for flag in flags if not path_in(flag)[0]]


def _identify(source: Source) -> tuple[bytes, tuple[Path, ...]]:
    """Returns a digest of a source with its headers and flags, and the files that it reads."""
    headers = find_headers(source)
    included: object = [data.replace(b"\r\n", b"\n") for data in headers.contents.values()]
    if not headers.complete:
        included = expanded(source)
    flags = without_paths(source.flags)
    digest = hashlib.sha256(repr((source.text, included, flags)).encode()).digest()
    return digest, (Path(source.path), *headers.contents)


def read_reference(folder: Path, reference: Reference) -> Source:
    """Returns the source with its flags, not yet compiled. Paths start from `folder`."""
    path = _locate(folder, reference.source)
    return read_source(path, read_flags(reference.flags, functools.partial(_locate, folder)))


def find_kernels(
    folder: Path, references: Iterable[Reference]
) -> Mapping[Reference, LoadedKernel | UserError]:
    """Returns each reference's kernel or error, and compiles each distinct file only once."""
    folder = folder.resolve()
    results: dict[Reference, LoadedKernel | UserError] = {}
    by_source: dict[Source, list[Reference]] = {}
    for reference in dict.fromkeys(references):
        try:
            by_source.setdefault(read_reference(folder, reference), []).append(reference)
        except UserError as error:
            results[reference] = error
    for source, kernels in zip(by_source, kernels_of_all(list(by_source)), strict=True):
        if isinstance(kernels, UserError):
            results |= dict.fromkeys(by_source[source], kernels)
            continue
        digest, files = _identify(source)
        for reference in by_source[source]:
            try:
                name = name_of(Kernel(source, reference.kernel or None))
            except UserError as error:
                results[reference] = error
                continue
            code = hashlib.sha256(digest + name.encode()).hexdigest()
            results[reference] = LoadedKernel(Kernel(source, name), code, files)
    return results
