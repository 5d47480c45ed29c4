"""A kernel as a tree, and the text of its file before and after it."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from zoo.coarsening.reading.assumptions import MacroAssumptions, assumptions_of
from zoo.coarsening.reading.expansion import ExpandedSource, Token, expanded_words, join
from zoo.coarsening.reading.reader import Reader
from zoo.coarsening.reading.tree import Definition
from zoo.errors import UserError
from zoo.frontend import cache
from zoo.frontend.clang import dialect_of, emit_ir
from zoo.frontend.kernels import DEFINITION, name_of
from zoo.frontend.metadata import Metadata
from zoo.frontend.program import unquote
from zoo.kernel import Kernel

_DIRECTIVE = re.compile(r"^[ \t]*#(?![ \t]*pragma)(?:\\\n|.)*\n", re.M)


@dataclass(frozen=True)
class Document:
    """A kernel with the text around it, and what its coarsened version assumes of macros."""

    kernel: Definition
    before: str
    comment: str
    """The comment above the kernel."""
    after: str
    words: frozenset[str]
    """The names that new code must not take."""
    assumptions: MacroAssumptions


def _lines(tokens: list[Token]) -> str:
    """Returns the text of expanded tokens, with those of one line of the source on one line."""
    lines, depth = [], 0
    for _, group in itertools.groupby(tokens, lambda token: (token.file, token.line)):
        row = list(group)
        lines += [pragma for token in row for pragma in token.pragmas]
        lines.append("    " * (depth - (row[0].text == "}")) + join(row))
        depth += sum((token.text == "{") - (token.text == "}") for token in row)
    return "".join(f"{line}\n" for line in lines)


def _surroundings(
    expansion: ExpandedSource, start: int, end: int
) -> Iterator[tuple[str, str, bool]]:
    """Yields texts that may stand before and after these tokens, the one that keeps the most first.

    The third value tells whether both are as the user wrote them, with no macro expanded.
    """
    tokens = expansion.tokens
    first, last = tokens[start], tokens[end - 1]
    if not first.file and not last.file:
        lines = [f"{line}\n" for line in expansion.source.text.removesuffix("\n").split("\n")]
        left = [token for token in tokens[:start] if (token.file, token.line) == ("", first.line)]
        right = [token for token in tokens[end:] if (token.file, token.line) == ("", last.line)]
        directives = _DIRECTIVE.findall("".join(lines[first.line - 1 : last.line]))
        if not any("define" in line or "undef" in line for line in directives):
            directives = []
        yield (
            "".join([*lines[: first.line - 1], _lines(left), *directives]),
            "".join([_lines(right), *lines[last.line :]]),
            not left and not right,
        )
    pragmas = "".join(f"{pragma}\n" for pragma in first.pragmas)
    yield _lines(tokens[:start]) + pragmas, _lines(tokens[end:]), False


def _read(kernel: Kernel, name: str, keep: bool) -> Document:
    source = kernel.source
    dialect = dialect_of(source)
    expansion = ExpandedSource(source, dialect, keep)
    reader, tokens = Reader(expansion), expansion.tokens
    key = next(key for key, cursor in reader.definitions.items() if cursor.mangled_name == name)
    start, end = reader.function_span(reader.definitions[key])
    for other in reader.definitions.values():
        first, after = reader.span(other)
        for index in range(first, after - 1):
            called = tokens[index].text == name and tokens[index + 1].text == "("
            if called and not start <= index < end:
                raise UserError(
                    f"{expansion.place(index)}: {other.spelling} calls the kernel, and would "
                    "change with it. Move the code that they share into a helper."
                )
    original = expanded_words(source, dialect)
    for before, after_text, as_written in _surroundings(expansion, start, end):
        # The proof that the pieces, with the names that were kept, are the same program.
        whole = replace(source, text=f"{before}{join(tokens[start:end])}\n{after_text}")
        try:
            if expanded_words(whole, dialect) != original:
                continue
        except UserError:
            continue
        cut = len(before) - len(_leading_comment(before))
        function = reader.function(key)
        assumptions = assumptions_of(expansion, reader.used if as_written else None)
        words = frozenset(expansion.words)
        return Document(function, before[:cut], before[cut:], after_text, words, assumptions)
    raise UserError(
        f"{expansion.place(start)}: its macros expand differently a second time. Rename the macro "
        "that names itself."
    )


def _leading_comment(text: str) -> str:
    lines = reversed(text.splitlines(keepends=True))
    return "".join(reversed(list(itertools.takewhile(lambda line: line.startswith("//"), lines))))


def read_document(kernel: Kernel) -> Document:
    """Returns a kernel with its file, or refuses one that cannot be rewritten, with the place."""
    # What a header holds may change while the source does not.
    return _document(kernel, cache.fingerprint(kernel.source) or object())


@functools.lru_cache(maxsize=4)
def _document(kernel: Kernel, _fingerprint: object) -> Document:
    name = name_of(kernel)
    try:
        return _read(kernel, name, keep=True)
    except UserError:
        # A macro that is pasted to another token, for one, has to be expanded.
        return _read(kernel, name, keep=False)


def required_size(kernel: Kernel) -> tuple[int, ...] | None:
    """Returns the kernel's `reqd_work_group_size`, if it has one."""
    ir, name = emit_ir(kernel.source), name_of(kernel)
    (signature,) = (rest for _, symbol, rest in DEFINITION.findall(ir) if unquote(symbol) == name)
    return Metadata(ir).numbers(signature, "reqd_work_group_size") or None
