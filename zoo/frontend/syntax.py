"""A kernel's syntax tree, from libclang, with the user's names resolved and then forgotten.

libclang reads what clang has preprocessed, so both see one program, and only clang meets macros
and includes. It runs in this process; `extract_all` calls it in a worker.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from zoo.errors import UserError
from zoo.frontend import cursors as c
from zoo.frontend.clang import preprocess
from zoo.frontend.cursors import Cursor, kind_of
from zoo.frontend.dialect import Dialect, without_advice
from zoo.frontend.kernels import name_of
from zoo.kernel import Kernel, Source


@dataclass(frozen=True, slots=True)
class Node:
    kind: str
    """As clang names it: `ForStmt`."""
    detail: str
    """A declaration's type, an operator, a built-in callee, or nothing."""
    parent: int | None


@dataclass(frozen=True, slots=True)
class Name:
    """What one of the user's identifiers stands for."""

    kind: Literal["variable", "field", "function", "alias"]
    meaning: str
    """Equal for names of one thing. For an alias, the type or number that it is short for."""


@dataclass(frozen=True)
class Syntax:
    """A kernel and the helpers that it reaches. Offsets count bytes of `text`."""

    nodes: tuple[Node, ...]
    """Each function in preorder, the kernel first; then the program-scope variables in use."""
    uses: tuple[tuple[int, int], ...]
    """A declaration, and a node that has a reference to it as an operand."""
    text: bytes
    spans: tuple[tuple[int, int], ...]
    """Where each function lies."""
    names: Mapping[int, Name]
    """By the offset of each identifier that the user chose."""


class _Unit:
    """One parsed source."""

    def __init__(self, source: Source, text: str, standard: str) -> None:
        self.text = text.encode()
        self.start = self.text.index(b"__end_of_prelude") + 1
        self._unit = c.parse(self.text, standard, source.path)
        self.errors = [error.spelling for error in c.errors(self._unit)]
        self.declared: set[str] = set()
        """The user's functions. Any other is a built-in."""
        self.functions: dict[str, Cursor] = {}
        self.kernels: dict[str, str] = {}
        for cursor in c.children(self._unit.cursor):
            if kind_of(cursor) == c.FUNCTION and cursor.location.offset >= self.start:
                if cursor.is_definition():
                    self.functions[cursor.get_usr()] = cursor
                    self.kernels[cursor.mangled_name] = cursor.get_usr()
                if cursor.spelling != "printf" or cursor.is_definition():
                    self.declared.add(cursor.get_usr())


class _Walk:
    """Builds a `Syntax` without recursion, since a long sum is a deep tree."""

    def __init__(self, unit: _Unit, kernel: str) -> None:
        self._unit = unit
        self._declared = set(unit.declared)
        self._nodes: list[Node] = []
        self._names: dict[int, Name] = {}
        self._declarations: dict[str, int] = {}
        self._uses: list[tuple[str, Cursor, int]] = []
        self._reached = [unit.kernels[kernel]]

    def syntax(self) -> Syntax:
        spans = []
        for key in self._reached:
            if key not in self._declarations:
                function = self._unit.functions[key]
                spans.append((function.extent.start.offset, function.extent.end.offset))
                self._declarations[key] = len(self._nodes)
                self._function(function)
        for key, declaration, _ in self._uses:
            if key not in self._declarations:
                self._declarations[key] = self._add("VarDecl", c.type_of(declaration), None)
        uses = tuple((self._declarations[key], user) for key, _, user in self._uses)
        return Syntax(tuple(self._nodes), uses, self._unit.text, tuple(spans), self._names)

    def _add(self, kind: str, detail: str, parent: int | None) -> int:
        self._nodes.append(Node(kind, detail, parent))
        return len(self._nodes) - 1

    def _function(self, function: Cursor) -> None:
        self._name(function, function)
        root = self._add("FunctionDecl", c.type_of(function), None)
        # A cursor with no parent is outside the tree, as an array's length is. It has names only.
        pending: list[tuple[Cursor, int | None]] = [
            (child, root if kind_of(child) in (c.PARAMETER, c.BLOCK) else None)
            for child in reversed(c.children(function))
        ]
        while pending:
            cursor, parent = pending.pop()
            pending += reversed(self._visit(cursor, parent))

    def _visit(self, cursor: Cursor, parent: int | None) -> list[tuple[Cursor, int | None]]:
        """Add the node of `cursor`, if it gets one. Return its children, each with its parent."""
        kind = kind_of(cursor)
        if kind == c.REFERENCE:
            self._reference(cursor, parent)
            return []
        inside = c.children(cursor)
        name = None
        if kind in (c.MEMBER, c.TYPE_REFERENCE, c.FIELD_REFERENCE, c.LABEL_REFERENCE):
            name = self._name(cursor, c.referenced(cursor))
        elif kind < c.TYPE_REFERENCE or kind == c.LABEL:
            name = self._name(cursor, cursor)
        if kind == c.FUNCTION:
            self._declared.add(cursor.get_usr())
            self._name(cursor, cursor)
        if parent is None or kind in (c.PARENTHESES, c.DECLARATIONS):
            return [(child, parent) for child in inside]
        if kind in (c.VARIABLE, c.PARAMETER):
            node = self._add(c.kind_name(kind), c.type_of(cursor), parent)
            if name:
                self._declarations[name.meaning] = node
            value = c.initialiser(cursor)
            rest = [(child, None) for child in inside[: len(inside) - len(value)]]
            return [*rest, *((child, node) for child in value)]
        if kind not in c.CODE:
            # A block literal holds its parameters and body in a declaration.
            is_block = self._nodes[parent].kind == "BlockExpr"
            return [(child, parent if is_block else None) for child in inside]
        if kind == c.CALL:
            return self._call(cursor, inside, parent)
        if kind == c.UNEXPOSED:
            label = self._unexposed(cursor, inside)
            node = self._add(label, "", parent) if label else parent
        else:
            has_operator = kind in (c.UNARY, c.BINARY, c.COMPOUND_ASSIGNMENT)
            node = self._add(c.kind_name(kind), c.operator(cursor) if has_operator else "", parent)
        return [(child, node) for child in inside]

    def _unexposed(self, cursor: Cursor, inside: list[Cursor]) -> str | None:
        """Tell by their extent what libclang lumps together. None is an implicit cast."""
        if len(inside) == 1:
            outer, inner = cursor.extent, inside[0].extent
            if outer.begin_int_data == inner.begin_int_data:
                return None if outer.end_int_data == inner.end_int_data else "ExtVectorElementExpr"
        is_cast = self._unit.text.startswith(b"__builtin_astype", cursor.extent.start.offset)
        return "AsTypeExpr" if is_cast else "UnexposedExpr"

    def _call(
        self, call: Cursor, inside: list[Cursor], parent: int
    ) -> list[tuple[Cursor, int | None]]:
        callee = c.referenced(call)
        is_builtin = kind_of(callee) == c.FUNCTION and callee.get_usr() not in self._declared
        node = self._add("CallExpr", callee.spelling if is_builtin else "", parent)
        return [(child, node) for child in inside]

    def _reference(self, cursor: Cursor, parent: int | None) -> None:
        declaration = c.referenced(cursor)
        kind, name = kind_of(declaration), self._name(cursor, declaration)
        if parent is None:
            return
        if kind == c.ENUMERATOR:
            self._add("IntegerLiteral", "", parent)
        elif name and kind != c.FUNCTION:
            self._uses.append((name.meaning, declaration, parent))
        elif name and name.meaning in self._unit.functions:
            self._reached.append(name.meaning)
            self._uses.append((name.meaning, declaration, parent))

    def _name(self, cursor: Cursor, declaration: Cursor) -> Name | None:
        """Note what the identifier at `cursor` stands for, if the user declared it."""
        kind, place = kind_of(declaration), declaration.location.offset
        if place < self._unit.start:
            return None
        if kind == c.FUNCTION:
            if (key := declaration.get_usr()) not in self._declared:
                return None
            name = Name("function", key)
        elif kind == c.ENUMERATOR:
            name = Name("alias", str(c.enumerator_value(declaration)))
        elif kind == c.TYPEDEF:
            name = Name("alias", c.type_of(declaration))
        elif kind in c.TAGS:
            name = Name("alias", "")
        else:
            name = Name("field" if kind == c.FIELD else "variable", str(place))
        offset = place if cursor is declaration else cursor.location.offset
        # What has no name is placed at a neighbouring word, such as `struct`.
        if self._unit.text.startswith(declaration.spelling.encode() or b"\0", offset):
            self._names[offset] = name
        return name


@functools.lru_cache(maxsize=2)
def _parse(source: Source, text: str, dialect: Dialect) -> _Unit:
    """The kernels of one file come one after another, and share the work."""
    return _Unit(source, without_advice(text, vendors=dialect.adapted), dialect.standard)


def load_syntax(kernel: Kernel) -> Syntax:
    """The kernel's tree, without implicit casts, parentheses, references and type names."""
    source = kernel.source
    if source.language != "cl":
        raise UserError(
            f"{source.path} is LLVM IR, and this representation is built from OpenCL C. Give the "
            ".cl file, or use a representation or checkpoint that reads IR, such as cdfg_call_mem."
        )
    name = name_of(kernel)
    text, dialect = preprocess(source)
    unit = _parse(source, text, dialect)
    if (extended := dialect.declaring(unit.errors)) != dialect:
        unit = _parse(source, *preprocess(source, extended))
    if unit.errors:
        raise UserError(
            f"{source.path} compiles, but libclang, which is older, cannot build its "
            f"syntax tree: {unit.errors[0]}. Use a representation of the IR."
        )
    return _Walk(unit, name).syntax()
