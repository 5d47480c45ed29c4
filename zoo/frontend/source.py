"""Files as users save them, turned into a `Source`."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from zoo.errors import UserError
from zoo.frontend import limits
from zoo.frontend.workers import run_all
from zoo.kernel import Source

SUFFIXES = (".cl", ".ll", ".bc")

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_LOOKS_LIKE_IR = re.compile(r"\A\s*(; ModuleID|source_filename =|target \w+ =|define [^\n]*@)")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Code is mostly ASCII, so UTF-16 without a mark has a zero in every other byte.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if abs(even - odd) > len(data) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def decode(data: bytes, name: str) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Latin-1, with LF line ends."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("latin-1")
    sample = text[:4096]
    if len(_CONTROL.findall(sample)) > 1 + len(sample) / 20:
        raise UserError(
            f"{name} is a binary file. Give OpenCL C (.cl), LLVM IR (.ll) or LLVM bitcode (.bc)."
        )
    # Editors and dumps of C strings leave these at the ends.
    text = text.lstrip("\ufeff").rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(f"{name}:{line} has a NUL character, as a binary file does. Remove it.")
    return text


def _disassemble(data: bytes) -> str:
    import llvmlite.binding as llvm

    try:
        return str(llvm.parse_bitcode(data, llvm.create_context()))
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[-1]
        raise UserError(f"LLVM reports: {reason}") from error


def parse_source(data: bytes, name: str, flags: Sequence[str] = ()) -> Source:
    """The source in `data`. Its content and the suffix of `name` tell the language."""
    suffix = Path(name).suffix.lower()
    if len(data) > limits.IR_BYTES:
        raise UserError(
            f"{name} is too large: the limit is {limits.SOURCE_BYTES // limits.MIB} MiB of OpenCL "
            f"C or {limits.IR_BYTES // limits.MIB} MiB of IR. Give the kernel a file of its own."
        )
    if data.startswith(_BITCODE):
        # Damaged bitcode can abort LLVM's reader.
        (result,) = run_all(_disassemble, [data], ["the reader"])
        if isinstance(result, UserError):
            raise UserError(f"{name} is damaged bitcode, or too new. Compile it again. ({result})")
        return Source(result, name, "ll", tuple(flags))
    if suffix == ".bc" and data:
        raise UserError(f"{name} is not LLVM bitcode. Name textual IR .ll, and OpenCL C .cl.")
    text = decode(data, name)
    if not text.strip():
        raise UserError(f"{name} is empty. Give a file that defines a __kernel function.")
    is_ir = suffix == ".ll" or _LOOKS_LIKE_IR.match(text)
    return Source(text, name, "ll" if is_ir else "cl", tuple(flags))


def read_source(path: Path, flags: Sequence[str] = ()) -> Source:
    """Read OpenCL C, textual IR or bitcode."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.IR_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    return parse_source(data, str(path), flags)
