"""Clang's errors, and the advice that fits their cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import UserError
from zoo.kernel import Source

_DIAGNOSTIC = re.compile(r"^(?:(.*?):(\d+):(\d+): |[\w.+-]+: )?(?:fatal )?error: (.*)$", re.M)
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
        found = _UNDECLARED.search(self.message)
        return found[1] if found else ""


def parse_errors(source: Source, messages: str) -> tuple[Diagnostic, ...]:
    """Those of a failed run, of which there is at least one."""
    errors = []
    for file, line, column, message in _DIAGNOSTIC.findall(messages):
        if file in ("", "<stdin>"):
            file = source.path
        elif not file.startswith("<"):
            file = str(Path(source.path).parent / file)
        errors.append(Diagnostic(file, int(line or 0), int(column or 0), message))
    silent = Diagnostic(source.path, 0, 0, f"clang failed. {messages.strip()[:200]}".strip())
    return tuple(errors) or (silent,)


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _SHOWN_NAMES
    return ", ".join(names[:_SHOWN_NAMES]) + (f" and {more} more" if more > 0 else "")


def _advice(errors: Sequence[Diagnostic], code: str, flags: Sequence[str]) -> Iterator[str]:
    """`code` is that of the source and its headers, without comments and strings."""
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
    """Return the message that `what` does not compile, with its first errors."""
    lines = [str(error)[:400] for error in errors[:_SHOWN_ERRORS]]
    if len(errors) > _SHOWN_ERRORS:
        lines.append(f"and {len(errors) - _SHOWN_ERRORS} more")
    return "\n  ".join([f"{what} does not compile:", *lines])


def explain(source: Source, errors: Sequence[Diagnostic], headers: Sequence[str]) -> UserError:
    """The message for a source that does not compile. `headers` are the texts that it includes."""
    strings = [each[0] for each in _PROSE.finditer(source.text) if not each["comment"]]
    own, *included = (_PROSE.sub(" ", text) for text in (source.text, *headers))
    kernel = _KERNEL.search(own)
    quoting = kernel and re.search(rf"\b{_QUOTING_MACRO.pattern}\s*\(", own[: kernel.start()])
    if quoting or (not kernel and any(map(_KERNEL.search, strings))):
        return UserError(
            f"{source.path} has its kernel inside a host program's string. "
            "Save the string's contents as a .cl file."
        )
    if not kernel and _CUDA.search(own):
        return UserError(f"{source.path} looks like CUDA. Name the file .cu. ({errors[0]})")
    advice = _advice(errors, "\n".join([own, *included]), source.flags)
    return UserError("\n  ".join([listed_errors(source.path, errors), *advice]))
