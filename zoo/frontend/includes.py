"""The headers that a source may read, found without a compiler.

The search over-approximates: it ignores `#if`, and follows a name into every folder that could
hold it. So a header that comes to shadow another changes the result too.
"""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import UserError
from zoo.frontend import limits
from zoo.frontend.languages import language_of
from zoo.frontend.lexing import without_comments
from zoo.frontend.options import clang_flags, included_first
from zoo.frontend.source import source_text
from zoo.kernel import Source

_INCLUDE = re.compile(
    r"(?:(?:#|%:|\?\?=)[ \t]*(?:include(?:_next)?|import|embed)\b|__has_include(?:_next)?[ \t]*\()"
    r'[ \t]*(?:"([^"\n]*)"|<([^>\n]*)>)?'
)
_OPTIONAL = re.compile(r'__has_include[ \t]*\([ \t]*["<]([^">\n]*)')


@dataclass(frozen=True)
class Headers:
    """The bytes of each file that a source may include."""

    contents: dict[Path, bytes]
    complete: bool
    """This is false where a macro names a header or one cannot be read, so some may be missing."""


def home(source: Source) -> Path:
    """Returns the folder where the source's quoted includes start."""
    folder = Path(source.path).parent
    return (folder if os.path.isdir(folder) else Path()).absolute()  # noqa: PTH112 (never raises)


def _included_names(text: str) -> list[str]:
    """Returns the names that `text` includes, with an empty one for each that a macro computes."""
    return [quoted or angled for quoted, angled in _INCLUDE.findall(without_comments(text))]


def find_headers(source: Source) -> Headers:
    """Returns every file that an include of `source`, or of one of those files, could mean."""
    contents: dict[Path, bytes] = {}
    if not language_of(source).is_source:
        return Headers(contents, complete=True)
    flags = clang_flags(source.flags)
    searched = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    complete = True
    seen: set[tuple[Path, Path]] = set()
    pending = [([*map(str, included_first(flags)), *_included_names(source.text)], home(source))]
    while pending:
        names, folder = pending.pop()
        for name in dict.fromkeys(names):
            complete &= bool(name)
            for path in (start / name for start in (folder, *searched) if name):
                try:
                    if not path.is_file():
                        continue
                    # Through a link, one file can have two folders to include from.
                    place = (path.parent.resolve(), path.resolve())
                    if place in seen:
                        continue
                    seen.add(place)
                    if path.stat().st_size > limits.SOURCE_BYTES:
                        complete = False
                        continue
                    data = contents[path] = path.read_bytes()
                except (OSError, ValueError):
                    complete = False
                    continue
                # Directives are ASCII, which survives this in every encoding that is accepted.
                pending.append(
                    (_included_names(data.replace(b"\0", b"").decode("latin-1")), path.parent)
                )
    return Headers(contents, complete)


class DecodedHeaders:
    """A source's headers, which clang reads decoded, as it does the source."""

    def __init__(self, source: Source) -> None:
        limits.check_source_size(len(source.text), source.path)
        for path in included_first(source.flags):
            if not os.path.isfile(path):  # noqa: PTH113 (never raises)
                raise UserError(f"-include {path} is not a file. Check the path.")
        self._source = source
        self.texts: dict[Path, str] = {}
        self._changed: list[Path] = []
        for path, data in find_headers(source).contents.items():
            try:
                self.texts[path] = source_text(data, str(path))
            except UserError:
                continue  # If it is really included, clang says so.
            if self.texts[path].encode() != data:
                self._changed.append(path)

    @property
    def names(self) -> set[str]:
        """The names that are included without a `__has_include` that asks whether they exist."""
        texts = [self._source.text, *self.texts.values()]
        optional = {name for text in texts for name in _OPTIONAL.findall(text)}
        return {name for text in texts for name in _included_names(text) if name} - optional

    @contextmanager
    def overlay(self) -> Iterator[list[str]]:
        """Yields the flags with which clang finds the decoded texts in place of the files."""
        if not self._changed:
            yield []
            return
        with tempfile.TemporaryDirectory() as scratch:
            files = []
            for number, path in enumerate(self._changed):
                copy = Path(scratch, str(number))
                copy.write_bytes(self.texts[path].encode())
                files.append({"type": "file", "name": str(path), "external-contents": str(copy)})
            overlay = Path(scratch, "overlay.json")
            settings = {"version": 0, "use-external-names": False, "roots": files}
            overlay.write_bytes(os.fsencode(json.dumps(settings, ensure_ascii=False)))
            yield ["-ivfsoverlay", str(overlay)]
