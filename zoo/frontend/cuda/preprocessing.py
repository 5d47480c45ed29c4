"""Expands a program's macros and includes. A header that cannot be found is read as empty."""

import os
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import UserError
from zoo.frontend import options
from zoo.frontend.cuda import headers
from zoo.frontend.cuda.flags import Settings
from zoo.frontend.diagnostics import listed_errors, parse_errors
from zoo.frontend.includes import DecodedHeaders, home
from zoo.frontend.languages import language_of
from zoo.frontend.lexing import LINE_MARKER, marked_file, without_comments
from zoo.frontend.toolchain import MESSAGES, run_clang
from zoo.kernel import Source

_EMPTY = """
    cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h device_functions.h
    device_atomic_functions.h vector_types.h vector_functions.h builtin_types.h driver_types.h
    math_functions.h cooperative_groups/reduce.h cooperative_groups/scan.h hip/hip_runtime_api.h
    immintrin.h x86intrin.h xmmintrin.h emmintrin.h smmintrin.h
"""
"""The headers that are always empty: the prelude has what they declare, or only a host uses it."""
_NOT_FOUND = re.compile(r"fatal error: '(.*)' file not found")
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b(?!.*__has_)(.*)", re.M)
_MACRO = re.compile(r"\b[A-Za-z]\w*")
_DEFINITION = re.compile(r"#[ \t]*define[ \t]+(\w+)")
_DEFAULT = re.compile(r"#[ \t]*ifndef[ \t]+(\w+)\s+#[ \t]*define[ \t]+\1[ \t]+\S")
_UPWARDS = ("up",) * 8
"""The folders around the empty stand-ins, so that a name may start with `../`."""


@dataclass(frozen=True)
class Preprocessed:
    text: str
    """The expanded program, with line markers and without what the prelude holds."""
    missing: tuple[str, ...]
    """The headers that were read as empty."""
    doubtful: tuple[str, ...]
    """The macros that an `#if` tests, and that one of those headers might have defined."""


def _doubtful(texts: Iterable[str], flags: Iterable[str]) -> tuple[str, ...]:
    """Returns the tested macros that neither a flag nor the program settles.

    One that an `#ifndef` gives a default value is not settled.
    """
    text = "\n".join(map(without_comments, texts))
    tested = (word for line in _CONDITION.findall(text) for word in _MACRO.findall(line))
    settled = set(_DEFINITION.findall(text)) - set(_DEFAULT.findall(text))
    settled |= {"defined", "NDEBUG", *(flag[2:].partition("=")[0] for flag in flags)}
    return tuple(dict.fromkeys(word for word in tested if word not in settled))


def _write_empty(root: Path, folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Makes an empty file for each name that leads below `root`, and returns them by path."""
    written = {}
    for name in names:
        path = Path(os.path.normpath(folder / name))
        try:
            if path.is_relative_to(root):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
                written[str(path)] = name
        except (OSError, ValueError):
            continue  # If it is really included, clang says so.
    return written


def preprocess(source: Source, settings: Settings) -> Preprocessed:
    decoded = DecodedHeaders(source)
    macros = dict(macro.split("=") for macro in language_of(source).macros)
    if settings.architecture and "__CUDA_ARCH__" in macros:
        macros["__CUDA_ARCH__"] = str(settings.architecture)
    with tempfile.TemporaryDirectory() as scratch, decoded.overlay() as overlay:
        root = Path(scratch)
        first, last = root / "toolkit", root.joinpath("missing", *_UPWARDS)
        last.mkdir(parents=True)
        _write_empty(root, first, _EMPTY.split())
        stand_ins = _write_empty(root, last, decoded.names)
        arguments = [
            *(*headers.clang_flags(settings.standard), *MESSAGES, *overlay),
            # Only Microsoft's mode expands the macros in `#pragma unroll`.
            *("-E", "-fms-extensions", f"-imacros{headers.prepare(settings.standard).macros}"),
            *(f"-I{headers.INCLUDE}", f"-I{first}", f"-idirafter{last}", "-U__CUDA_ARCH__"),
            *(f"-D{name}={value}" for name, value in macros.items()),
            *(f"-include{headers.INCLUDE / name}" for name in language_of(source).headers),
            *options.preprocessor_flags(source.flags),
        ]
        while not (run := run_clang(arguments, source.text, home(source), source.path)).succeeded:
            # Only clang can tell the name of a header that a macro computes.
            more = _write_empty(root, last, _NOT_FOUND.findall(run.messages))
            if more.keys() <= stand_ins.keys():
                raise UserError(listed_errors(source.path, parse_errors(source, run.messages)))
            stand_ins |= more
    marked = dict.fromkeys(file for _, file in LINE_MARKER.findall(run.output))
    entered = dict.fromkeys(os.path.normpath(marked_file(file)) for file in marked)
    missing = tuple(stand_ins[file] for file in entered if file in stand_ins)
    texts = [source.text, *decoded.texts.values()] if missing else []
    given = [*source.flags, *(f"-D{name}" for name in macros)]
    return Preprocessed(run.output, missing, _doubtful(texts, given))
