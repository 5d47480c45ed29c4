"""From a kernel to the file that holds its coarsened version."""

import textwrap
from dataclasses import replace

from zoo.coarsening.geometry import Merge
from zoo.coarsening.program import Coarsener
from zoo.coarsening.reading.document import read_document, required_size
from zoo.coarsening.reading.expansion import flag_macros
from zoo.errors import UserError
from zoo.frontend.clang import diagnose
from zoo.frontend.kernels import name_of
from zoo.kernel import Kernel, Source

MARK = "// zoo coarsen:"
"""How every output begins."""


def _instructions(name: str, how: Merge, source: Source) -> str:
    """The comment at the top, and the macros that the kernel was expanded with."""
    factor, dimension = how.factor, how.dimension
    if factor == 1:
        return f"{MARK} {name} has the factor 1. Launch it as before.\n\n"
    apart = f", {how.stride} apart," * (how.stride > 1)
    paragraphs = [
        f"{MARK[3:]} each work-item of {name} does the work of {factor}{apart} along dimension "
        f"{dimension}.",
        f"Divide the global size and the local size along dimension {dimension} by {factor}, and "
        "change nothing else.",
        f"Both original sizes must be multiples of {how.span}."
        + " If the kernel uses local ids, give a local size." * (how.stride > 1),
    ]
    if macros := flag_macros(source):
        paragraphs.append("It was written for these macros. For other values, coarsen it again.")
    lines = [f"// {line}" for text in paragraphs for line in textwrap.wrap(text, 97)]
    for macro, value in macros.items():
        lines += [f"#ifndef {macro.partition('(')[0]}", f"#define {macro} {value}", "#endif"]
    return "\n".join([*lines, "", ""])


def _rewrite(kernel: Kernel, how: Merge) -> Kernel:
    source = kernel.source
    document = read_document(kernel)
    place, required = document.kernel.place, required_size(kernel)
    if required:
        required = how.divide(required, f"{place}: its reqd_work_group_size")
    helpers, code = Coarsener(document, how).code()
    top = _instructions(str(kernel.name), how, source)
    text = "".join([top, document.before, helpers, document.remark, code, document.after])
    result = Kernel(replace(source, text=text), kernel.name)
    if errors := diagnose(result.source):
        # After a `#line`, clang's numbers are not positions in the text.
        is_placed = errors[0].file == source.path and "#line" not in text
        line = "".join(text.split("\n")[errors[0].line - 1 : errors[0].line]).strip() * is_placed
        where = f", in `{line}`" if line else ""
        raise UserError(
            f"{place}: it has a construct that is not supported. The new code would not compile: "
            f"{errors[0].message}{where}."
        )
    if required_size(result) != required:
        raise UserError(f"{place}: give its reqd_work_group_size on the definition alone.")
    return result


def coarsen(kernel: Kernel, factor: int, dimension: int = 0, stride: int = 1) -> Kernel:
    """The kernel in which one work-item does the work of `factor`, in a copy of its source.

    A `UserError` gives the line and the reason where that cannot be done safely. The kernel is
    parsed once for all factors.
    """
    how, source = Merge(factor, dimension, stride), kernel.source
    if source.language != "cl":
        raise UserError(
            f"{source.path} is LLVM IR. Coarsening rewrites OpenCL C: give the .cl file."
        )
    name = name_of(kernel)
    if factor == 1:
        return Kernel(replace(source, text=_instructions(name, how, source) + source.text), name)
    try:
        return _rewrite(Kernel(source, name), how)
    except RecursionError:
        reason = f"{source.path}: it is too deeply nested. Split its longest expression."
    except UserError as error:
        reason = str(error)
    raise UserError(f"Cannot coarsen {name}: {reason}")
