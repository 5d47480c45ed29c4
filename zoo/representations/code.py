"""One kernel's own source and IR, for a user's representation. A file may hold many kernels."""

from zoo.frontend.ir import load_ir
from zoo.frontend.syntax import load_syntax
from zoo.kernel import Kernel


def source_of(kernel: Kernel) -> str:
    """Returns the kernel's function and the helpers that it reaches, with macros expanded."""
    syntax = load_syntax(kernel)
    return "\n".join(syntax.text[start:end].decode() for start, end in syntax.spans)


def ir_of(kernel: Kernel) -> dict[str, list[str]]:
    """Returns the same functions in LLVM IR at -O0: each one's instructions, by its name."""
    functions = load_ir(kernel).functions.items()
    return {name: [instruction.text for instruction in f.instructions] for name, f in functions}
