"""The kernels that a command is given: files, folders or standard input, and compiler options."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo import errors
from zoo.cli.messages import say
from zoo.errors import UserError
from zoo.frontend import kernels_of_all, limits
from zoo.frontend.cuda import flags as nvcc
from zoo.frontend.kernels import named
from zoo.frontend.options import INCLUDE, NUMBERED, STANDARDS, SWITCHES, parse_flags
from zoo.frontend.source import SUFFIXES, parse_source, read_source
from zoo.frontend.toolchain import clang_command
from zoo.kernel import Kernel, Source
from zoo.system.files import from_home

STANDARD_INPUT = "<stdin>"


@dataclass(frozen=True)
class Inputs:
    """What a command read. By default it stands for one file, such as a manifest."""

    kernels: tuple[Kernel, ...] = ()
    """The named kernels, in the order of their files. `source.path` is the file as it was given."""
    failures: tuple[UserError, ...] = ()
    """The errors of the files that gave no kernels."""
    files: int = 1

    def finish(self, answered: int, failures: Sequence[UserError] = ()) -> int:
        """Reports these `failures` and those of the files, and returns the exit status.

        A lone file that gave no answer is a user's mistake, which is raised.
        """
        messages = list(dict.fromkeys(map(str, [*self.failures, *failures])))
        if messages and self.files == 1 and not answered:
            raise UserError("\n".join(messages))
        for message in messages:
            say(f"error: {message}")
        return 1 if messages else 0


def add_build_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds the arguments that `build_flags` reads, and returns their group."""
    group = parser.add_argument_group(
        "compiling",
        "The host's build options are taken too, such as -cl-fast-relaxed-math or --use_fast_math.",
    )
    versions = ", ".join(STANDARDS)
    hidden = argparse.SUPPRESS
    for names, prefix, metavar, purpose in (
        (["-I"], "-I", "DIR", "a folder of headers"),
        (["-D"], "-D", "NAME[=VALUE]", "define a macro"),
        (["-U"], "-U", "NAME", "undefine a macro"),
        ([INCLUDE], INCLUDE, "FILE", "a source that the host puts first"),
        (
            ["--std", "-cl-std"],
            "-cl-std=",
            "VERSION",
            f"default: the first that fits of {versions}; c++17 for CUDA",
        ),
        *(([name], f"{name}=", "N", hidden) for name in NUMBERED),
        *((nvcc.spellings(name), f"{name}=", "VALUE", hidden) for name in nvcc.VALUED),
    ):
        group.add_argument(
            *names,
            dest="flags",
            action="append",
            type=prefix.__add__,
            metavar=metavar,
            help=purpose,
        )
    for name in SWITCHES:
        group.add_argument(name, dest="flags", action="append_const", const=name, help=hidden)
    for name in nvcc.SWITCHES:
        names = nvcc.spellings(name)
        group.add_argument(*names, dest="flags", action="append_const", const=name, help=hidden)
    return group


def build_flags(options: argparse.Namespace) -> tuple[str, ...]:
    """Returns the build options of a command line, in its order, as `Source.flags`."""
    flags = parse_flags(options.flags or ())
    for folder in (flag[2:] for flag in flags if flag.startswith("-I")):
        if not os.path.isdir(folder):  # noqa: PTH112 (never raises)
            logging.getLogger(__name__).warning("-I %s is not a folder.", folder)
    return flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments that `gather` reads."""
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="a .cl, .cu, .hip, .ll or .bc file, a folder of them, or - for standard input",
    )
    add_build_options(parser).add_argument("--kernel", metavar="NAME", help="default: every kernel")


def _files_in(folder: Path) -> list[Path]:
    """Returns a folder's kernel files, but no hidden ones, such as macOS's `._name.cl`."""
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )
    if not paths:
        raise UserError(
            f"{folder} holds no .cl, .cu, .hip, .ll or .bc file. Name the files themselves."
        )
    return paths


def read_one(name: str, flags: Sequence[str]) -> Source:
    """Reads a file, or standard input where its name is `-`."""
    if name == "-":
        return parse_source(sys.stdin.buffer.read(limits.IR_BYTES + 1), STANDARD_INPUT, flags)
    return read_source(from_home(name), flags)


def _read(name: str, flags: Sequence[str]) -> list[Source | UserError]:
    try:
        if name != "-" and os.path.isdir(folder := from_home(name)):  # noqa: PTH112 (never raises)
            return [source for path in _files_in(folder) for source in _read(str(path), flags)]
        return [read_one(name, flags)]
    except UserError as error:
        return [error]


def gather(options: argparse.Namespace, files: Sequence[str] = ()) -> Inputs:
    """Reads and compiles `files`, or else those of the arguments. Each file fails alone."""
    files = files or options.files
    if not files and (sys.stdin is None or sys.stdin.isatty()):
        raise UserError(
            "Name a .cl, .cu, .hip, .ll or .bc file, a folder of them, or - for standard input."
        )
    clang_command()  # A wrong ZOO_CLANG is one mistake, and no fault of any file.
    flags = build_flags(options)
    read = [source for name in files or ["-"] for source in _read(name, flags)]
    results = errors.on_successes(kernels_of_all, read)
    failures = errors.failures(results)
    kernels = [kernel for compiled in errors.successes(results) for kernel in compiled]
    if options.kernel is not None and kernels:
        matches = named(kernels, options.kernel)
        kernels = errors.successes(matches)
        if not kernels and not failures:  # Or else it may be in a file that failed.
            errors.all_or_raise(matches)
        failures += errors.failures(matches)
    return Inputs(tuple(kernels), tuple(failures), len(read))
