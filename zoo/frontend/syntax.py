"""A kernel's syntax tree, from libclang, with the user's names resolved and then forgotten.

libclang reads what clang has preprocessed, so both see one program, and only clang meets macros
and includes. It runs in this process; `extract_all` calls it in a worker.
"""

import functools

from zoo.errors import UserError
from zoo.frontend import cursors as c
from zoo.frontend.clang import preprocess
from zoo.frontend.dialect import Dialect, language_flags, without_advice
from zoo.frontend.kernels import name_of
from zoo.frontend.languages import language_of
from zoo.frontend.tree import Pending, Syntax, Walk, unreadable
from zoo.kernel import Kernel, Source


class _OpenclUnit:
    """One parsed source in OpenCL C."""

    def __init__(self, source: Source, text: str, standard: str) -> None:
        self.text = text.encode()
        self.start = self.text.index(b"__end_of_prelude") + 1
        self._unit = c.parse(language_flags(standard), "kernel.cl", self.text, source.path)
        self.errors = [error.spelling for error in c.errors(self._unit)]
        self.declared: set[str] = set()
        """The user's functions. Any other is a built-in."""
        self.functions: dict[str, c.Cursor] = {}
        self.kernels: dict[str, c.Cursor] = {}
        for cursor in c.children(self._unit.cursor):
            if c.kind_of(cursor) == c.FUNCTION and cursor.location.offset >= self.start:
                if cursor.is_definition():
                    self.functions[cursor.get_usr()] = self.kernels[cursor.mangled_name] = cursor
                if cursor.spelling != "printf" or cursor.is_definition():
                    self.declared.add(cursor.get_usr())


class _OpenclWalk(Walk):
    def __init__(self, unit: _OpenclUnit, kernel: str) -> None:
        super().__init__(unit.text, unit.kernels[kernel])
        self._unit, self._declared = unit, set(unit.declared)

    def is_users(self, declaration: c.Cursor) -> bool:
        is_function = c.kind_of(declaration) == c.FUNCTION
        is_builtin = is_function and declaration.get_usr() not in self._declared
        return declaration.location.offset >= self._unit.start and not is_builtin

    def definition(self, function: c.Cursor) -> c.Cursor | None:
        return self._unit.functions.get(function.get_usr())

    def visit(self, cursor: c.Cursor, parent: int | None) -> Pending:
        if c.kind_of(cursor) == c.FUNCTION:
            self._declared.add(cursor.get_usr())
        return super().visit(cursor, parent)


@functools.lru_cache(maxsize=2)
def _parse(source: Source, text: str, dialect: Dialect) -> _OpenclUnit:
    """Parses a source once for all its kernels, which come one after another."""
    return _OpenclUnit(source, without_advice(text, vendors=dialect.adapted), dialect.standard)


def load_syntax(kernel: Kernel) -> Syntax:
    """Returns the kernel's tree, without implicit casts, parentheses, references and type names."""
    source, language = kernel.source, language_of(kernel.source)
    if language.is_cpp:
        from zoo.frontend.cuda.tree import cpp_syntax

        return cpp_syntax(kernel)
    if not language.is_source:
        raise UserError(
            f"{source.path} is LLVM IR, and this representation is built from a source. Give the "
            ".cl file, or use a representation or checkpoint that reads IR, such as cdfg_call_mem."
        )
    name = name_of(kernel)
    text, dialect = preprocess(source, line_markers=True)
    unit = _parse(source, text, dialect)
    if (extended := dialect.declaring(unit.errors)) != dialect:
        unit = _parse(source, *preprocess(source, extended, line_markers=True))
    if unit.errors:
        raise unreadable(source.path, unit.errors[0])
    return _OpenclWalk(unit, name).syntax()
