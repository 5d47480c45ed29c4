"""Which clang runs, and running it within the limits."""

import contextlib
import functools
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import UserError
from zoo.frontend import limits
from zoo.system.text import MIB

PRELUDE = Path(__file__).absolute().with_name("prelude.h")
MESSAGES = (
    *("-fno-caret-diagnostics", "-fno-color-diagnostics", "-fno-crash-diagnostics"),
    *("-ferror-limit=1000", "-fno-spell-checking"),
)


@dataclass(frozen=True)
class ClangResult:
    succeeded: bool
    data: bytes
    messages: str

    @functools.cached_property
    def output(self) -> str:
        return self.data.decode(errors="replace").replace("\r\n", "\n")


def clang_command() -> list[str]:
    """Returns the command of `ZOO_CLANG`, or else of the clang inside the ziglang wheel."""
    if chosen := os.environ.get("ZOO_CLANG"):
        program = shutil.which(os.path.expanduser(chosen))  # noqa: PTH111 (keeps a leading ./)
        if not program:
            raise UserError(
                f"ZOO_CLANG is '{chosen}', which is not a program. "
                "Set it to a clang, or unset it to use the bundled one."
            )
        return [str(Path(program).absolute())]
    return [bundled_zig(), "clang"]


@functools.cache
def bundled_zig() -> str:
    """Returns the program in the ziglang wheel, which holds a clang and a linker."""
    spec = importlib.util.find_spec("ziglang")
    if not spec or not spec.origin:
        raise UserError(
            "The bundled clang is missing. Run `pip install ziglang`, or set ZOO_CLANG."
        )
    return str(Path(spec.origin).with_name("zig.exe" if sys.platform == "win32" else "zig"))


@functools.cache
def _library_versions() -> tuple[str, ...]:
    """Returns the versions of libclang and llvmlite without `importlib.metadata`, which is slow."""
    records = (
        record
        for name in ("libclang", "llvmlite")
        for folder in dict.fromkeys(sys.path)
        for record in sorted(Path(folder).glob(f"{name}-*-info"))
    )
    return tuple(record.stem.partition("-")[2] for record in records)


def identity() -> list[object]:
    """Returns facts that change whenever a compiler does, without starting one."""
    program = Path(clang_command()[0]).resolve()
    status = program.stat()
    return [str(program), status.st_size, status.st_mtime_ns, *_library_versions()]


def _confine(pid: int, seconds: int) -> None:
    """Limits the time and the memory of a clang that still waits for its input."""
    if sys.platform == "linux":
        import resource

        for limit, most in (
            (resource.RLIMIT_CPU, seconds),
            (resource.RLIMIT_DATA, limits.COMPILE_BYTES),
            (resource.RLIMIT_FSIZE, limits.IR_BYTES),
            (resource.RLIMIT_CORE, 0),
        ):
            # It may have ended already, or be under a stricter limit.
            with contextlib.suppress(OSError, ValueError):
                resource.prlimit(pid, limit, (most, most))


def run_clang(
    arguments: Sequence[str], text: str, folder: Path, name: str, seconds: int | None = None
) -> ClangResult:
    """Runs clang in `folder` on `text`. Passing a limit, or a crash, is a `UserError`.

    `seconds` of processor time replace the usual limit.
    """
    wait = limits.WAIT_SECONDS + 5 * (seconds or 0)
    seconds = seconds or limits.COMPILE_SECONDS
    command = [*clang_command(), *arguments, "-o", "-", "-"]
    # The cache's key knows nothing of these, so they must not add include folders.
    hidden = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
    environment = {
        variable: value for variable, value in os.environ.items() if variable not in hidden
    }
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.PIPE,
                cwd=folder,
                env=environment,
            )
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot start {command[0]}: {error}. Check ZOO_CLANG.") from error
        with process:
            try:
                _confine(process.pid, seconds)
                _, errors = process.communicate(text.encode(errors="replace"), wait)
            except subprocess.TimeoutExpired as error:
                raise UserError(
                    f"{name}: clang did not finish within the limit of {wait} s. "
                    "Check its macros and includes."
                ) from error
            finally:
                process.kill()
        messages = errors.decode(errors="replace")
        size = output.seek(0, os.SEEK_END)
        if problem := _problem(process.returncode, size, messages, seconds):
            raise UserError(
                f"{name}: {problem}. Look for a macro or a template that expands without end, "
                "or for code that is very long or deeply nested."
            )
        output.seek(0)
        return ClangResult(process.returncode == 0, output.read(), messages)


def _problem(status: int, size: int, messages: str, seconds: int) -> str | None:
    if size >= limits.IR_BYTES:
        return f"clang's output passed the limit of {limits.IR_BYTES // MIB} MiB"
    if status in (0, 1):
        return None
    if sys.platform == "linux" and status == -signal.SIGKILL:
        return f"compiling passed the time limit of {seconds} s"
    if "out of memory" in messages or "bad_alloc" in messages:
        return f"compiling passed the memory limit of {limits.COMPILE_BYTES // MIB} MiB"
    return "clang crashed"
