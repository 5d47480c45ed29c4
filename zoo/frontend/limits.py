"""What the front end refuses. docs/limits.md states the same numbers."""

from zoo.errors import UserError
from zoo.system.text import MIB

SOURCE_BYTES = 2 * MIB
"""The size of a source. For a syntax tree or C++, it also holds after macros are expanded."""
IR_BYTES = 64 * MIB
NESTING = 256
"""The depth of brackets, braces or parentheses inside one another."""
COMPILE_SECONDS = 5
"""The time of one run of clang. It is processor time, so a busy machine refuses no more."""
PREPARE_SECONDS = 60
"""The processor time for precompiling the headers of CUDA, which is done once."""
PRUNING_ROUNDS = 24
"""How often a C++ program is compiled, each time without more of what failed."""
COMPILE_BYTES = 1024 * MIB
WAIT_SECONDS = 30
"""Wall time of one run of clang, for a hang and for systems that cannot limit processor time."""
EXTRACT_SECONDS = 120
"""Wall time for one representation of one kernel."""
INLINED_INSTRUCTIONS = 500_000
"""Helpers are inlined only where that adds at most this many instructions to a file."""
ROTATED_BLOCKS = 1500
"""Loops are rotated only in a function of at most this many blocks. LLVM takes quadratic time."""
UNROLLED_INSTRUCTIONS = 120_000
"""Loops are unrolled only as far as that adds at most this many instructions to a kernel."""


def check_source_size(size: int, what: str) -> None:
    if size > SOURCE_BYTES:
        raise UserError(
            f"{what} is too large: the limit is {SOURCE_BYTES // MIB} MiB of "
            "source. Give the kernel a file of its own."
        )
