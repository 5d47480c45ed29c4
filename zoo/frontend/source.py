"""Files as users save them, turned into a `Source`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zoo.errors import UserError
from zoo.frontend import limits
from zoo.frontend.languages import LANGUAGES
from zoo.frontend.options import INCLUDE, included_first, parse_flags
from zoo.frontend.workers import run_all
from zoo.kernel import Source
from zoo.system.text import MIB, decode, read_bytes

SUFFIXES = {suffix: key for key, language in LANGUAGES.items() for suffix in language.suffixes}
"""The `Source.language` of each suffix."""

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_LOOKS_LIKE_IR = re.compile(r"\A\s*(; ModuleID|source_filename =|target \w+ =|define [^\n]*@)")
_INCLUDES_HIP = re.compile(r'^#[ \t]*include[ \t]*[<"]hip/hip_runtime\.h', re.M)
_CUDA_KERNEL = re.compile(r"\b__global__\b")
_OPENCL_KERNEL = re.compile(r"\b(__)?kernel\s+(void|__attribute)")
_BETWEEN_STRINGS = r"(?:\s|//[^\n]*+|/\*.*?\*/)*+"
_RAW_STRING = re.compile(rf'({_BETWEEN_STRINGS})R"(\w{{0,16}})\((.*?)\)\2"', re.DOTALL)
_AFTER_STRINGS = re.compile(rf"{_BETWEEN_STRINGS}[;,]?{_BETWEEN_STRINGS}", re.DOTALL)


def source_text(data: bytes, name: str) -> str:
    """Returns the text of a source or a header.

    A file of nothing but C++ raw strings, which a host includes in its own code, stands for their
    contents. Lines and columns stay as they are.
    """
    text = decode(data, name, "Give OpenCL C, CUDA, HIP, LLVM IR (.ll) or LLVM bitcode (.bc).")
    pieces, position = [], 0
    while string := _RAW_STRING.match(text, position):
        before, delimiter, contents = string.groups()
        pieces += [before, " " * (3 + len(delimiter)), contents, " " * (2 + len(delimiter))]
        position = string.end()
    return "".join(pieces) + "\n" if pieces and _AFTER_STRINGS.fullmatch(text, position) else text


def _disassemble(data: bytes) -> str:
    import llvmlite.binding as llvm

    try:
        return str(llvm.parse_bitcode(data, llvm.create_context()))
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[-1]
        raise UserError(f"LLVM reports: {reason}") from error


def _language(text: str, suffix: str) -> str:
    if _LOOKS_LIKE_IR.match(text):
        return "ll"
    language = SUFFIXES.get(suffix)
    if language is None and _CUDA_KERNEL.search(text) and not _OPENCL_KERNEL.search(text):
        language = "cu"
    # hipcc takes .cu and .cpp too.
    if language == "cu" and _INCLUDES_HIP.search(text) and "cuda_runtime.h" not in text:
        return "hip"
    return language or "cl"


def parse_source(data: bytes, name: str, flags: Sequence[str] = ()) -> Source:
    """Returns the source in `data`. Its content and the suffix of `name` tell the language."""
    suffix, flags = Path(name).suffix.lower(), parse_flags(flags)
    if len(data) > limits.IR_BYTES:
        raise UserError(
            f"{name} is too large: the limit is {limits.SOURCE_BYTES // MIB} MiB of source "
            f"or {limits.IR_BYTES // MIB} MiB of IR. Give the kernel a file of its own."
        )
    if data.startswith(_BITCODE):
        # Damaged bitcode can abort LLVM's reader.
        (result,) = run_all(_disassemble, [data], ["the reader"])
        if isinstance(result, UserError):
            raise UserError(f"{name} is damaged bitcode, or too new. Compile it again. ({result})")
        return Source(result, name, "ll", flags)
    if suffix == ".bc" and data:
        raise UserError(f"{name} is not LLVM bitcode. Name textual IR .ll, and OpenCL C .cl.")
    text = source_text(data, name)
    if not text.strip():
        raise UserError(f"{name} is empty. Give a file that defines a kernel.")
    return Source(text, name, _language(text, suffix), flags)


def read_source(path: Path, flags: Sequence[str] = ()) -> Source:
    """Reads OpenCL C, CUDA, HIP, textual IR or bitcode."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.IR_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    return parse_source(data, str(path), flags)


def for_driver(source: Source) -> Source:
    """Returns the source as its host would join it, since drivers have no `-include`."""
    if not (paths := included_first(source.flags)):
        return source
    texts = [source_text(read_bytes(path, limits.SOURCE_BYTES), str(path)) for path in paths]
    flags = [flag for flag in source.flags if not flag.startswith(INCLUDE)]
    flags += dict.fromkeys(f"-I{path.absolute().parent}" for path in paths)
    return replace(source, text="\n".join([*texts, "#line 1", source.text]), flags=tuple(flags))
