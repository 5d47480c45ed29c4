"""Clang's errors, and the advice that fits their cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import UserError
from zoo.kernel import Source
from zoo.system.words import abridged

MESSAGE = re.compile(r"^(?:(.*?):(\d+):(\d+): |[\w.+-]+: )?(?:fatal )?(error|note): (.*)$", re.M)
"""Matches one of clang's messages: its file, line, column, kind and text."""
_SHOWN_ERRORS = 3
_SHOWN_NAMES = 6

_PROSE = re.compile(
    r"(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))"
    r"""|R"(\w{0,16})\(.*?(?:\)\2"|\Z)|(\"{3}|'{3}).*?(?:\3|\Z)|"(?:\\.|[^"\\\n])*"?|'\\?.'""",
    re.DOTALL,
)
_KERNEL = re.compile(r"(?:\b|\\[nt])(?:__)?kernel\s+(?:void|__attribute)")
_QUOTING_MACRO = re.compile(r"\w*STRING\w*")
_CUDA = re.compile(r"\b(?:__(?:global|device|shared)__|threadIdx|blockIdx)\b|<cuda\w*\.h>")
_UNDECLARED = re.compile(
    r"(?:undeclared identifier|unknown type name|declaration of function) '(.+?)'"
)
_VENDOR_NAME = re.compile(
    r"_*(?:qcom|QCOM|intel|amd|arm|img)_|channel$|\w+_(?:pipe_block|intel|altera)$"
)
_PROGRAM_PIPE = re.compile(r"^\s*(?:pipe|channel)\s+\w+\s+\w+[^;,(]*(?:;|__attribute)", re.M)


@dataclass(frozen=True)
class Diagnostic:
    """One of clang's errors. Lines and columns count from 1, columns in bytes; 0 is unknown."""

    file: str
    line: int
    column: int
    message: str

    def __str__(self) -> str:
        place = "".join(f":{number}" for number in (self.line, self.column) if number and self.line)
        return f"{self.file}{place}: {self.message}"

    @property
    def missing(self) -> str:
        """The name whose declaration is missing, if that is the error."""
        undeclared = _UNDECLARED.search(self.message)
        return undeclared[1] if undeclared else ""


def located(source: Source, file: str) -> str:
    """Returns the user's path of a file that clang named while it compiled `source`."""
    if file in ("", "<stdin>"):
        return source.path
    return file if file.startswith("<") else str(Path(source.path).parent / file)


def unexplained(messages: str) -> str:
    """Returns the message for a run of clang that failed without naming an error."""
    return f"clang failed. {messages.strip()[:200]}".strip()


def parse_errors(source: Source, messages: str) -> tuple[Diagnostic, ...]:
    """Returns the errors of a failed run of clang, of which there is at least one."""
    errors = tuple(
        Diagnostic(located(source, file), int(line or 0), int(column or 0), message)
        for file, line, column, kind, message in MESSAGE.findall(messages)
        if kind == "error"
    )
    return errors or (Diagnostic(source.path, 0, 0, unexplained(messages)),)


def _listed(names: Sequence[str]) -> str:
    return abridged(names, _SHOWN_NAMES)


def _advice(errors: Sequence[Diagnostic], code: str, flags: Sequence[str]) -> Iterator[str]:
    """Yields remedies. `code` is the source and its headers, without comments and strings."""
    if any("file not found" in error.message for error in errors):
        yield "Name the header's folder with -I."
        return
    if _PROGRAM_PIPE.search(code):
        yield (
            "Intel's channels and Xilinx's program-scope pipes are no part of OpenCL C. "
            "Pass their data through a buffer to get an answer."
        )
        return
    names = dict.fromkeys(error.missing for error in errors if error.missing)
    if "cl_qcom_extra_vector_types" in code and any(name.endswith("32") for name in names):
        yield "Vectors of 32 are Qualcomm's own. Write each as two of 16 to get an answer."
        return
    types = {error.missing for error in errors if "unknown type" in error.message}
    called = set(re.findall(r"\b(\w+)\s*\(", code))
    # A cast's type is reported like a variable, and a variable of an unknown type as undeclared.
    types |= names.keys() & set(re.findall(r"\(\s*(\w+)\s*(?:\*+\s*\)|\)\s*[\w(])", code)) - called
    vendors = [name for name in names if _VENDOR_NAME.match(name)]
    declared = [name for name in names if name in types | called and name not in vendors]
    constants = [name for name in names if name not in types | called and name not in vendors]
    if vendors:
        yield (
            f"Only a vendor's compiler knows {_listed(vendors)}. Select a portable path with -D or "
            "-U, or write the declarations in a file and pass it with -include FILE."
        )
    if constants:
        yield f"If the host program defines {_listed(constants)}, pass -D {constants[0]}=VALUE."
    if declared:
        yield (
            f"If the host program puts another source first, which declares {_listed(declared)}, "
            "pass it with -include FILE."
        )
    if macros := [name for name in declared if name.isupper()]:
        yield f"If it makes {macros[0]} a macro, pass the definition with -D."
    chosen = [flag for flag in flags if flag.startswith("-cl-std=CL1")]
    if chosen and (declared or any("OpenCL C version" in error.message for error in errors)):
        yield f"If it needs a later OpenCL C, leave out {chosen[-1]}."


def listed_errors(what: str, errors: Sequence[Diagnostic]) -> str:
    """Returns the message that `what` does not compile, with its first errors."""
    lines = [str(error)[:400] for error in errors]
    return f"{what} does not compile:\n  " + abridged(lines, _SHOWN_ERRORS, separator="\n  ")


def explain(source: Source, errors: Sequence[Diagnostic], headers: Sequence[str]) -> UserError:
    """Returns the error for a source that does not compile, given the texts of its `headers`."""
    strings = [match[0] for match in _PROSE.finditer(source.text) if not match["comment"]]
    code, *included = (_PROSE.sub(" ", text) for text in (source.text, *headers))
    kernel = _KERNEL.search(code)
    quoting = kernel and re.search(rf"\b{_QUOTING_MACRO.pattern}\s*\(", code[: kernel.start()])
    if quoting or (not kernel and any(map(_KERNEL.search, strings))):
        return UserError(
            f"{source.path} has its kernel inside a host program's string. "
            "Save the string's contents as a .cl file."
        )
    if not kernel and _CUDA.search(code):
        return UserError(f"{source.path} looks like CUDA. Name the file .cu. ({errors[0]})")
    advice = _advice(errors, "\n".join([code, *included]), source.flags)
    return UserError("\n  ".join([listed_errors(source.path, errors), *advice]))
