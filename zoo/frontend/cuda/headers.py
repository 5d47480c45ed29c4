"""The built-ins and the C++ library, precompiled once for each cache."""

import functools
import hashlib
import re
import tempfile
import threading
from dataclasses import astuple, dataclass
from pathlib import Path

from zoo.errors import UserError
from zoo.frontend import limits, toolchain
from zoo.system.files import cache_dir, write_atomically

PRELUDE = Path(__file__).absolute().with_name("prelude") / "prelude.h"
INCLUDE = Path(__file__).absolute().with_name("include")
"""The toolkit's headers that add something to the prelude."""

# zig has no `__config_site`, and passes libc++ these instead.
_LIBCPP = """
    ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_THREADS=1 HAS_MONOTONIC_CLOCK=1 HAS_TERMINAL=1
    HAS_MUSL_LIBC=1 DISABLE_VISIBILITY_ANNOTATIONS=1 HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0
    HAS_FILESYSTEM=1 HAS_RANDOM_DEVICE=1 HAS_LOCALIZATION=1 HAS_UNICODE=1 HAS_WIDE_CHARACTERS=1
    PSTL_BACKEND_SERIAL=1 HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE
"""
_FOLDERS = (
    *("libcxx/include", "libcxxabi/include", "include"),
    *("libc/include/x86_64-linux-musl", "libc/include/generic-musl"),
)
_MACRO = re.compile(r"^#define (\w+).*\n", re.M)
_preparing = threading.Lock()


@dataclass(frozen=True)
class PreparedHeaders:
    """A program is preprocessed with `macros`, and the result is compiled after `header`."""

    macros: Path
    header: Path


def library() -> Path:
    """Returns the folder of the ziglang wheel that holds the C and C++ libraries' headers."""
    return Path(toolchain.bundled_zig()).with_name("lib")


def is_library(file: str) -> bool:
    """Tells whether a file is the library's or the toolkit's, and so not the user's."""
    return any(map(Path(file).is_relative_to, (library(), INCLUDE.parent)))


def language_flags(standard: str) -> list[str]:
    """Returns the flags that clang and libclang share."""
    return [
        *("-x", "cuda", "--cuda-device-only", "--target=x86_64-linux-musl", f"-std={standard}"),
        *("-nogpuinc", "-nogpulib", "--cuda-path=/nonexistent", "-nostdinc", "-fdeclspec"),
        *("-Wno-everything", f"-fbracket-depth={limits.NESTING}"),
        *(f"-isystem{library() / folder}" for folder in _FOLDERS),
        *(f"-D_LIBCPP_{setting}" for setting in _LIBCPP.split()),
    ]


def clang_flags(standard: str) -> list[str]:
    """Returns clang's flags, whose SPIR-V target gives OpenCL C's kernels and address spaces."""
    return [*language_flags(standard), "--offload=spirv64"]


@functools.cache
def digest() -> str:
    """Returns a hash of the prelude and the toolkit's headers."""
    files = sorted(path for path in INCLUDE.parent.rglob("*") if path.suffix in (".h", ".cuh"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@functools.cache
def _temporary() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def prepared_folder(standard: str) -> Path:
    """Returns the folder of the prepared files: in the cache, or else a temporary one."""
    texts = [path.read_bytes() for path in sorted(PRELUDE.parent.glob("*.h"))]
    key = repr((texts, str(PRELUDE), clang_flags(standard), toolchain.identity()))
    name = hashlib.sha256(key.encode()).hexdigest()[:32]
    folder = cache_dir().absolute() / "headers" / name
    try:
        if not folder.is_dir():
            write_atomically(folder / "standard", standard)
    except UserError:
        return Path(_temporary().name, name)
    return folder


def _stamp(path: Path) -> Path:
    """Returns the name of an empty file that says that `path` was written as it is now."""
    status = path.stat()
    return path.with_name(f"{path.name}.{status.st_size}.{status.st_mtime_ns}")


def keep(path: Path, content: bytes) -> None:
    """Writes a prepared file, and the stamp that `is_whole` looks for."""
    write_atomically(path, content)
    write_atomically(_stamp(path), b"")


def is_whole(path: Path) -> bool:
    """Tells whether a file is as `keep` left it. A compiler would crash on a damaged header."""
    return path.exists() and _stamp(path).exists()


def _run(standard: str, arguments: list[str], text: str) -> toolchain.ClangResult:
    run = toolchain.run_clang(
        [*clang_flags(standard), *arguments],
        text,
        PRELUDE.parent,
        "Preparing the headers of CUDA",
        limits.PREPARE_SECONDS,
    )
    if not run.succeeded:
        raise UserError(
            "This clang cannot read CUDA. If ZOO_CLANG is set, unset it to use the bundled one.\n"
            f"  {run.messages.strip()[:300]}"
        )
    return run


def prepare(standard: str) -> PreparedHeaders:
    """Returns the prepared files, which take some seconds to make where they are missing."""
    with _preparing:
        folder = prepared_folder(standard)
        prepared = PreparedHeaders(folder / "macros.h", folder / "prelude.pch")
        if all(map(is_whole, astuple(prepared))):
            return prepared
        prelude = f'#include "{PRELUDE}"\n'
        listed = _run(standard, ["-E", "-dM"], prelude).output
        macros = {line[1]: line[0] for line in _MACRO.finditer(listed)}
        del macros["__CUDA_ARCH__"]
        # A qualifier stays a word until the program is compiled, so that `outline` can see it.
        keywords = set(_MACRO.findall(PRELUDE.with_name("keywords.h").read_text()))
        macros |= {name: f"#define {name} {name}\n" for name in keywords}
        forgotten = "".join(f"#undef {name}\n" for name in macros if name not in keywords)
        precompile = ["-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates"]
        keep(prepared.header, _run(standard, precompile, prelude + forgotten).data)
        keep(prepared.macros, "".join(macros.values()).encode())
        return prepared
