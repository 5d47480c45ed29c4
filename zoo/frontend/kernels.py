"""Which kernels a source defines. This reads the IR as text, so it is safe in any process.

The compiler of CUDA is imported only for a CUDA program, which spares other answers the time.
"""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from zoo.errors import UserError, attempt, unknown
from zoo.frontend.clang import emit_ir, preprocess
from zoo.frontend.cuda.names import normalised
from zoo.frontend.languages import language_of
from zoo.frontend.program import NAME, unquote
from zoo.frontend.workers import parallelism
from zoo.kernel import Kernel, Source
from zoo.system.progress import track

BODY_PREFIX = "__clang_ocl_kern_imp_"
"""From clang 21 on, a kernel is a stub around the function of this name."""

DEFINITION = re.compile(rf"^[ \t]*define\b([^@\n]*)@({NAME})[ \t]*\((.*)$", re.M)
"""Matches a function's first line: what precedes its symbol, the symbol, and all after `(`."""
_KERNEL_MARK = re.compile(r"\b(?:spir|amdgpu|ptx)_kernel\b|!kernel_arg_addr_space")
_GENERATED = re.compile(rf"^{BODY_PREFIX}|_block_invoke(_\d+)?_kernel$")
_OPTIMISER_TRACE = re.compile(r"^define [^\n]*\) local_unnamed_addr|, !tbaa !", re.M)
_SCALAR_SLOT = re.compile(r"= alloca [^\[%\n]|= alloca [^\n]*\*,")


def kernel_names(ir: str, path: str) -> list[str]:
    """Returns the kernels that `ir` defines, in order. IR without any is refused."""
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
    """Returns the one of a source's kernel `names` that `kernel` stands for."""
    path = kernel.source.path
    if kernel.name is None:
        if len(names) > 1:
            raise UserError(f"{path} has several kernels. Name one of: {', '.join(names)}.")
        return names[0]
    if kernel.name not in names:
        raise UserError(f"{path}: {unknown('kernel', kernel.name, names)}")
    return kernel.name


def name_of(kernel: Kernel) -> str:
    """Returns a kernel's name as its source spells it, and refuses one that the source lacks."""
    if language_of(kernel.source).is_cpp:
        from zoo.frontend.cuda import compiler

        return compiler.find(kernel)[1].name
    return choose(kernel, kernel_names(emit_ir(kernel.source), kernel.source.path))


def with_ir(kernel: Kernel) -> tuple[Kernel, str]:
    """Returns the kernel under its name in the IR, and IR that holds it."""
    if language_of(kernel.source).is_cpp:
        from zoo.frontend.cuda import compiler

        return compiler.with_ir(kernel)
    return kernel, emit_ir(kernel.source)


def kernels_of(source: Source) -> list[Kernel]:
    """Returns the kernels of a source. A source without any is refused."""
    if language_of(source).is_cpp:
        from zoo.frontend.cuda import compiler

        compiler.warn_of_missing_headers(source)
        return [Kernel(source, name) for name in compiler.kernel_names(source)]
    return [Kernel(source, name) for name in kernel_names(emit_ir(source), source.path)]


def is_called(kernel: Kernel, name: str | None) -> bool:
    """Tells whether `name` is None, or the kernel's name however it is spaced."""
    return name is None or kernel.name in (name, normalised(name))


def expanded(source: Source) -> object:
    """Returns what a source's includes and macros come to, for telling two sources apart.

    Files of measurements store a digest of the result's `repr`, which must therefore not change.
    """
    if language_of(source).is_cpp:
        from zoo.frontend.cuda import compiler

        return compiler.expanded(source)
    return preprocess(source)


def named(kernels: Sequence[Kernel], name: str) -> list[Kernel | UserError]:
    """Returns the kernel that `name` stands for in each source of `kernels` that has one."""
    matches: list[Kernel | UserError] = []
    for source in dict.fromkeys(kernel.source for kernel in kernels):
        if language_of(source).is_cpp:
            from zoo.frontend.cuda import compiler

            if compiler.declares(source, name):
                exact = attempt(name_of, Kernel(source, name))
                matches.append(exact if isinstance(exact, UserError) else Kernel(source, exact))
                continue
        matches += [kernel for kernel in kernels if kernel == Kernel(source, name)]
    return matches or [unknown("kernel", name, dict.fromkeys(str(k.name) for k in kernels))]


def kernels_of_all(sources: Sequence[Source]) -> list[list[Kernel] | UserError]:
    """Returns the kernels or the error of each source. It compiles them on all cores."""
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
    """Tells whether `source` is IR from an optimiser, unlike the IR that models learn from."""
    if language_of(source).is_source:
        return False
    # At -O0, clang gives every parameter a stack slot.
    has_parameters = any(not rest.startswith(")") for *_, rest in DEFINITION.findall(source.text))
    promoted = has_parameters and not _SCALAR_SLOT.search(source.text)
    return promoted or bool(_OPTIMISER_TRACE.search(source.text))
