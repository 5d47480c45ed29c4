"""A user's file as text, however it was saved, and a user's text as a spreadsheet's cell."""

import codecs
import re
from pathlib import Path

from zoo.errors import UserError

MIB = 2**20
# Left to choose among all that it knows, the detector guesses wrong on short files.
_ENCODINGS = ("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def _encoding(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:
        return "ascii"
    import chardet  # It is slow to load, and most files do without it.

    guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return guess["encoding"] or "utf-8"


def decode(data: bytes, name: object, remedy: str = "Save it as plain text.") -> str:
    """Returns the text in `data`, with LF line ends. `remedy` is the advice for a binary file."""
    data = data.removeprefix(codecs.BOM_UTF8)
    text = data.decode(_encoding(data), errors="replace")
    # DOS editors and dumps of C strings leave these at the end.
    text = (text.rstrip("\0\x1a") or text).lstrip("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(f"{name}:{line} has a NUL character, as a binary file does. {remedy}")
    return text


def read_bytes(path: Path, limit: int) -> bytes:
    """Returns the content of a file or a pipe, which is refused unread beyond `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise UserError(f"{path} is too large: the limit is {limit / MIB:g} MiB. Split it.")
    return data


def read_text(path: Path, limit: int, remedy: str = "Save it as plain text.") -> str:
    """Returns the decoded text of a file or a pipe, which is refused beyond `limit` bytes."""
    return decode(read_bytes(path, limit), path, remedy)


def plain(text: str, encoding: str = "utf-8") -> str:
    """Returns `text` on one line, without what could drive a terminal or what `encoding` lacks."""
    shown = "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def defuse(text: str) -> str:
    """Returns `text` for a CSV, behind an apostrophe if a spreadsheet would see a formula in it."""
    return f"'{text}" if _FORMULA.match(text) else text


def undefuse(cell: str) -> str:
    """Returns the text that `defuse` was given."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
