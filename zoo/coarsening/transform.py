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
"""The text with which every output begins."""
_LABEL_MACROS = (
    "#define ZOO_QUOTE(text) #text",
    "#define ZOO_LABEL(function, text) void function(void) __asm__(ZOO_QUOTE(text));",
)


def _instructions(name: str, merge: Merge) -> str:
    """Returns the comment at the top, which says how to launch the kernel."""
    factor, dimension = merge.factor, merge.dimension
    if factor == 1:
        return f"{MARK} {name} has the factor 1. Launch it as before.\n\n"
    apart = f", {merge.stride} apart," * (merge.stride > 1)
    paragraphs = [
        f"{MARK[3:]} each work-item of {name} does the work of {factor}{apart} along dimension "
        f"{dimension}.",
        f"Divide the global size and the local size along dimension {dimension} by {factor}, and "
        "change nothing else.",
        f"Both original sizes must be multiples of {merge.span}."
        + " If the kernel uses local ids, give a local size." * (merge.stride > 1),
    ]
    lines = [f"// {line}" for text in paragraphs for line in textwrap.wrap(text, 97)]
    return "\n".join([*lines, "", ""])


def _compared_definitions(name: str, macro: str, value: str) -> list[str]:
    """Returns lines that stop a build in which `macro` has another `value`, which is no integer.

    `#if` compares only integers, and a host's -w silences a redefinition. So the macro's text
    before and after its definition labels one function, and clang refuses two labels that differ.
    Any other compiler builds the kernel only without the macro.
    """
    word = macro.partition("(")[0]
    label = f"ZOO_LABEL({name}_was_coarsened_with_another_{word}, ({macro}))"
    return [
        f"#ifdef {word}",
        "#ifndef __clang__",
        f'#error "{name} has {word} built in, which this compiler cannot check. Leave out its -D."',
        "#endif",
        *(label, f"#define {macro} {value}", label),
        "#endif",
    ]


def _guards(name: str, assumptions: MacroAssumptions) -> str:
    """Returns directives that stop a build whose macros would give the original another meaning."""
    violations, macros = dict(assumptions.violations), assumptions.macros
    compared = []
    for macro, value in macros.items():
        if macro.isidentifier() and INTEGER.fullmatch(value):
            violations[f"defined({macro}) && ({macro}) != {value}"] = [macro]
        else:
            compared += _compared_definitions(name, macro, value)
    lines = []
    for violation, tested in violations.items():
        message = f"{name} was coarsened with another {' or '.join(tested)}."
        remedy = "Coarsen it again with the -D and -U of this build."
        lines += [f"#if {violation}", f'#error "{message} {remedy}"', "#endif"]
    if macros:
        lines += [
            "// These values are built in. For others, coarsen the kernel again.",
            "#pragma clang diagnostic push",
            '#pragma clang diagnostic error "-Wmacro-redefined"',
            *([*_LABEL_MACROS, *compared] if compared else []),
            *(f"#define {macro} {value}" for macro, value in macros.items()),
            "#pragma clang diagnostic pop",
        ]
    return "\n".join([*lines, "", ""]) if lines else ""


def _rewrite(kernel: Kernel, merge: Merge) -> Kernel:
    source = kernel.source
    document = read_document(kernel)
    place, required = document.kernel.place, required_size(kernel)
    if required:
        required = merge.divide(required, f"{place}: its reqd_work_group_size")
    helpers, code = Coarsener(document, merge).code()
    top = _instructions(str(kernel.name), merge) + _guards(str(kernel.name), document.assumptions)
    text = "".join([top, document.before, helpers, document.comment, code, document.after])
    if len(text) > limits.SOURCE_BYTES:
        raise UserError(
            f"{place}: with {merge.factor} copies it would pass the limit of "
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
    """Returns the kernel in which one work-item does the work of `factor`, in a new source.

    A `UserError` gives the line and the reason where that cannot be done safely. The kernel is
    parsed once for all factors.
    """
    merge, source = Merge(factor, dimension, stride), kernel.source
    if source.language != "cl":
        title = language_of(source).title
        raise UserError(f"{source.path} is {title}, and coarsening takes only OpenCL C.")
    name = name_of(kernel)
    if factor == 1:
        return Kernel(replace(source, text=_instructions(name, merge) + source.text), name)
    try:
        return _rewrite(Kernel(source, name), merge)
    except RecursionError:
        reason = f"{source.path}: it is too deeply nested. Split its longest expression or chain."
    except UserError as error:
        reason = str(error)
    raise UserError(f"Cannot coarsen {name}: {reason}")
