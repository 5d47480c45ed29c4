"""Which kernels a source defines. This reads the IR as text, so it is safe in any process.

The compiler of CUDA is imported only for a CUDA program, which spares other answers the time.
"""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from zoo.errors import UserError, attempt, unknown
from zoo.frontend.clang import emit_ir
from zoo.frontend.cuda.names import identifier, normalised
from zoo.frontend.languages import language_of
from zoo.frontend.program import NAME
from zoo.frontend.workers import parallelism
from zoo.kernel import Kernel, Source
from zoo.system.progress import track

BODY_PREFIX = "__clang_ocl_kern_imp_"
"""From clang 21 on, a kernel is a stub around the function of this name."""

DEFINITION = re.compile(rf"^[ \t]*define\b([^@\n]*)@({NAME})[ \t]*\((.*)$", re.M)
_KERNEL_MARK = re.compile(r"\b(?:spir|amdgpu|ptx)_kernel\b|!kernel_arg_addr_space")
_GENERATED = re.compile(rf"^{BODY_PREFIX}|_block_invoke(_\d+)?_kernel$")
_OPTIMISER_TRACE = re.compile(r"^define [^\n]*\) local_unnamed_addr|, !tbaa !", re.M)
_SCALAR_SLOT = re.compile(r"= alloca [^\[%\n]|= alloca [^\n]*\*,")


def unquote(symbol: str) -> str:
    """A name as IR prints it, without the quotes and escapes around unusual characters."""
    escaped = symbol.strip('"').encode()
    data = re.sub(rb"\\([0-9A-Fa-f]{2})", lambda match: bytes([int(match[1], 16)]), escaped)
    return data.decode(errors="replace")


def kernel_names(ir: str, path: str) -> list[str]:
    """The kernels that `ir` defines, in order. There is at least one."""
    names = [
        unquote(symbol)
        for before, symbol, after in DEFINITION.findall(ir)
        if _KERNEL_MARK.search(before + after)
    ]
    names = [name for name in names if not _GENERATED.search(name)]
    if not names:
        raise UserError(
            f"{path} defines no kernel. Give OpenCL C with a __kernel function, or the IR of one. "
            "If an #if hides it, pass -D or --std."
        )
    return names


def choose(kernel: Kernel, names: Sequence[str]) -> str:
    """The one of a source's kernel `names` that `kernel` stands for."""
    path = kernel.source.path
    if kernel.name is None:
        if len(names) > 1:
            raise UserError(f"{path} has several kernels. Name one of: {', '.join(names)}.")
        return names[0]
    if kernel.name not in names:
        raise UserError(f"{path}: {unknown('kernel', kernel.name, names)}")
    return kernel.name


def name_of(kernel: Kernel) -> str:
    """Its name, checked against the kernels that its source defines, in their own spelling."""
    if language_of(kernel.source).is_cpp:
        from zoo.frontend.cuda import compiler

        return compiler.find(kernel)[1].name
    return choose(kernel, kernel_names(emit_ir(kernel.source), kernel.source.path))


def with_ir(kernel: Kernel) -> tuple[Kernel, str]:
    """Return the kernel under its name in the IR, and IR that holds it."""
    if language_of(kernel.source).is_cpp:
        from zoo.frontend.cuda import compiler

        return compiler.with_ir(kernel)
    return kernel, emit_ir(kernel.source)


def kernels_of(source: Source) -> list[Kernel]:
    """The kernels of a source. To have none is a `UserError`."""
    if language_of(source).is_cpp:
        from zoo.frontend.cuda import compiler

        compiler.warn_of_missing_headers(source)
        return [Kernel(source, name) for name in compiler.kernel_names(source)]
    return [Kernel(source, name) for name in kernel_names(emit_ir(source), source.path)]


def is_called(kernel: Kernel, name: str | None) -> bool:
    """Whether `name` is None, or the kernel's name however it is spaced."""
    return name is None or kernel.name in (name, normalised(name))


def _declares(source: Source, name: str) -> bool:
    """Whether a C++ program has a kernel that `name` may mean, even one that cannot be counted."""
    from zoo.frontend.cuda import compiler

    return identifier(normalised(name)) in map(identifier, compiler.kernel_names(source))


def named(kernels: Sequence[Kernel], name: str) -> list[Kernel | UserError]:
    """Return the kernel that `name` stands for in each source of `kernels` that has one."""
    matches: list[Kernel | UserError] = []
    for source in dict.fromkeys(kernel.source for kernel in kernels):
        if language_of(source).is_cpp and _declares(source, name):
            exact = attempt(name_of, Kernel(source, name))
            matches.append(exact if isinstance(exact, UserError) else Kernel(source, exact))
        else:
            matches += [kernel for kernel in kernels if kernel == Kernel(source, name)]
    return matches or [unknown("kernel", name, dict.fromkeys(str(k.name) for k in kernels))]


def kernels_of_all(sources: Sequence[Source]) -> list[list[Kernel] | UserError]:
    """`kernels_of` each source, on all cores. The IR is cached, so extraction compiles no more."""
    results = []
    threads = ThreadPoolExecutor(parallelism(len(sources)))
    try:
        with track("Compiling", len(sources)) as advance:
            for result in threads.map(partial(attempt, kernels_of), sources):
                results.append(result)
                advance(1)
    finally:
        threads.shutdown(cancel_futures=True)
    return results


def is_optimised(source: Source) -> bool:
    """Whether `source` is IR that has been through an optimiser, unlike what models learn from."""
    if language_of(source).is_source:
        return False
    # At -O0, clang gives every parameter a stack slot.
    has_parameters = any(not rest.startswith(")") for *_, rest in DEFINITION.findall(source.text))
    promoted = has_parameters and not _SCALAR_SLOT.search(source.text)
    return promoted or bool(_OPTIMISER_TRACE.search(source.text))
