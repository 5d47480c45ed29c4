"""From a kernel to the file that holds its coarsened version."""

import textwrap
from dataclasses import replace

from zoo.coarsening.geometry import Merge
from zoo.coarsening.program import Coarsener
from zoo.coarsening.reading.assumptions import INTEGER, MacroAssumptions
from zoo.coarsening.reading.document import read_document, required_size
from zoo.errors import UserError
from zoo.frontend import limits
from zoo.frontend.clang import diagnose
from zoo.frontend.kernels import name_of
from zoo.frontend.languages import language_of
from zoo.kernel import Kernel
from zoo.system.text import MIB

MARK = "// zoo coarsen:"
"""How every output begins."""


def _instructions(name: str, how: Merge) -> str:
    """The comment at the top, which says how to launch the kernel."""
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
    lines = [f"// {line}" for text in paragraphs for line in textwrap.wrap(text, 97)]
    return "\n".join([*lines, "", ""])


def _guards(name: str, assumptions: MacroAssumptions) -> str:
    """Directives that stop a build whose macros would have given the original another meaning."""
    violations, macros = dict(assumptions.violations), assumptions.macros
    for macro, value in macros.items():
        if macro.isidentifier() and INTEGER.fullmatch(value):
            violations[f"defined({macro}) && ({macro}) != {value}"] = [macro]
    lines = []
    for violation, tested in violations.items():
        message = f"{name} was coarsened with another {' or '.join(tested)}."
        remedy = "Coarsen it again with the -D and -U of this build."
        lines += [f"#if {violation}", f'#error "{message} {remedy}"', "#endif"]
    if macros:
        # `#if` compares only integers, but a compiler compares any two definitions of a macro.
        lines += [
            "// These values are built in. For others, coarsen the kernel again.",
            "#pragma clang diagnostic push",
            '#pragma clang diagnostic error "-Wmacro-redefined"',
            *(f"#define {macro} {value}" for macro, value in macros.items()),
            "#pragma clang diagnostic pop",
        ]
    return "\n".join([*lines, "", ""]) if lines else ""


def _rewrite(kernel: Kernel, how: Merge) -> Kernel:
    source = kernel.source
    document = read_document(kernel)
    place, required = document.kernel.place, required_size(kernel)
    if required:
        required = how.divide(required, f"{place}: its reqd_work_group_size")
    helpers, code = Coarsener(document, how).code()
    top = _instructions(str(kernel.name), how) + _guards(str(kernel.name), document.assumptions)
    text = "".join([top, document.before, helpers, document.remark, code, document.after])
    if len(text) > limits.SOURCE_BYTES:
        raise UserError(
            f"{place}: with {how.factor} copies it would pass the limit of "
            f"{limits.SOURCE_BYTES // MIB} MiB of source. Choose a smaller factor."
        )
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
        title = language_of(source).title
        raise UserError(f"{source.path} is {title}, and coarsening takes only OpenCL C.")
    name = name_of(kernel)
    if factor == 1:
        return Kernel(replace(source, text=_instructions(name, how) + source.text), name)
    try:
        return _rewrite(Kernel(source, name), how)
    except RecursionError:
        reason = f"{source.path}: it is too deeply nested. Split its longest expression or chain."
    except UserError as error:
        reason = str(error)
    raise UserError(f"Cannot coarsen {name}: {reason}")
