"""A host's build options. Only these reach clang, which has others that write files or run code."""

import difflib
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from zoo.errors import UserError
from zoo.frontend.cuda import flags as nvcc
from zoo.frontend.languages import language_of
from zoo.kernel import Source
from zoo.system.files import from_home

STANDARDS = ("CL1.2", "CL2.0", "CL3.0")
"""The versions of OpenCL C, which are tried in this order when the flags name none."""
INCLUDE = "-include"

_MEANINGFUL = """
    -cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt
    -cl-strict-aliasing -cl-uniform-work-group-size -cl-mad-enable -cl-no-signed-zeros
    -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math
"""
# These steer a driver's optimiser, messages or code generator, of which the front end has none.
_FOR_DRIVERS = """
    -w -Werror -g -O0 -O1 -O2 -O3 -cl-opt-disable -cl-kernel-arg-info -cl-no-subgroup-ifp
    -cl-no-stdinc -cl-nv-verbose -cl-arm-non-uniform-work-group-size -cl-intel-256-GRF-per-thread
    -cl-intel-greater-than-4GB-buffer-required -cl-intel-no-prera-scheduling
"""
SWITCHES = (*_MEANINGFUL.split(), *_FOR_DRIVERS.split())
NUMBERED = ("-cl-nv-maxrregcount", "-cl-nv-opt-level")
"""The drivers' options that are followed by `=N`."""

_NUMBERED = re.compile(rf"({'|'.join(NUMBERED)})=\d+")
_MACRO = re.compile(r"-D[^\W\d][\w$]*(\([^()]*\))?(=.*)?|-U[^\W\d][\w$]*")
_EXTENSIONS = re.compile(r"-cl-ext=[-+]\w+(,[-+]\w+)*")


def path_in(flag: str) -> tuple[str, str]:
    """Splits a flag into `-I` or `-include`, and its path. Both are empty for any other flag."""
    option = next((prefix for prefix in ("-I", INCLUDE) if flag.startswith(prefix)), "")
    return option, flag.removeprefix(option) if option else ""


def _checked(flag: str, locate: Callable[[str], Path]) -> str:
    """Returns the one spelling of a flag, and refuses a flag that is not known to be harmless."""
    option, path = path_in(flag)
    if option and not (option == INCLUDE and path.startswith("-")):
        if not path:
            raise UserError(f"{option} lacks its path. Write it as the next word.")
        return f"{option}{locate(path)}"
    if for_cpp := nvcc.checked(re.sub(r"^-cl-(?=std=\w+\+\+)", "-", flag)):
        return for_cpp
    if flag.startswith("-cl-std="):
        version = "CL" + flag.removeprefix("-cl-std=").upper().removeprefix("CL")
        if version not in ("CL1.0", "CL1.1", *STANDARDS):
            raise UserError(
                f"'{flag}' names no version of OpenCL C. Choose from {', '.join(STANDARDS)}."
            )
        return f"-cl-std={version}"
    if flag in SWITCHES or any(
        pattern.fullmatch(flag) for pattern in (_MACRO, _NUMBERED, _EXTENSIONS)
    ):
        return flag
    if flag.startswith(("-D", "-U")):
        raise UserError(f"'{flag}' names no macro. Write -D NAME, -D NAME=VALUE or -U NAME.")
    close = difflib.get_close_matches(
        flag, [*SWITCHES, *nvcc.SWITCHES, "-cl-std=CL2.0"], n=1, cutoff=0.8
    )
    hint = f"Did you mean {close[0]}?" if close else "docs/kernels.md lists those that are taken."
    raise UserError(f"Unknown build option '{flag}'. {hint}")


def parse_flags(words: Iterable[str], locate: Callable[[str], Path] = from_home) -> tuple[str, ...]:
    """Returns build options as `Source.flags`, one word each. `locate` finds the paths in them."""
    rest = iter(words)
    two_words = ("-I", "-D", "-U", INCLUDE)
    flags = []
    for word in rest:
        if word in two_words or word == "-isystem":
            flags.append(word.replace("-isystem", "-I") + next(rest, ""))
        else:
            flags.append(f"{word}={next(rest, '')}" if nvcc.takes_value(word) else word)
    return tuple(_checked(flag, locate) for flag in flags)


def clang_flags(flags: Iterable[str]) -> list[str]:
    """Returns the flags that clang is given, with paths that hold in any working folder."""
    return [
        flag
        for flag in parse_flags(flags, lambda path: Path(path).absolute())
        if flag not in _FOR_DRIVERS.split() and not _NUMBERED.fullmatch(flag)
    ]


def preprocessor_flags(flags: Iterable[str]) -> list[str]:
    """Returns the flags that mean the same in every language."""
    return [flag for flag in clang_flags(flags) if flag.startswith(("-I", "-D", "-U", INCLUDE))]


def language_options(source: Source) -> list[str]:
    """Returns the `clang_flags` of a source, and refuses one that is for another language."""
    flags, language = clang_flags(source.flags), language_of(source)
    for flag in flags:
        if flag.startswith("-cl-") if language.is_cpp else nvcc.checked(flag):
            raise UserError(f"{source.path} is {language.title}, so leave out {flag}.")
    return flags


def included_first(flags: Iterable[str]) -> list[Path]:
    """Returns the files that `-include` names, in order."""
    return [Path(path) for option, path in map(path_in, flags) if option == INCLUDE]
