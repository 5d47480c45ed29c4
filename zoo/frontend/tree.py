"""The syntax tree of a kernel, and the walk over libclang's cursors that builds it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from zoo.errors import UserError
from zoo.frontend import cursors as c
from zoo.frontend.cursors import Cursor, kind_of

Pending = list[tuple[Cursor, int | None]]
"""The cursors to visit, each with its parent's node. A cursor without a parent, such as an array's
length, is outside the tree and gives only names.
"""


@dataclass(frozen=True, slots=True)
class Node:
    kind: str
    """Clang's name for the kind, such as `ForStmt`."""
    detail: str
    """A declaration's type, an operator, a built-in callee, or nothing."""
    parent: int | None
    line: int = 0
    """The line in the kernel's own file, or 0 for a node in a header."""


@dataclass(frozen=True, slots=True)
class Name:
    """What one of the user's identifiers stands for."""

    kind: Literal["variable", "field", "function", "alias"]
    meaning: str
    """A key that all names of one thing share. An alias has the type or number it stands for."""


@dataclass(frozen=True)
class Syntax:
    """A kernel and the helpers that it reaches. Offsets count bytes of `text`."""

    nodes: tuple[Node, ...]
    """The functions in preorder with the kernel first, and then the global variables in use."""
    uses: tuple[tuple[int, int], ...]
    """Pairs of a declaration and a node that has a reference to it as an operand."""
    text: bytes
    spans: tuple[tuple[int, int], ...]
    """The start and the end of each function."""
    names: Mapping[int, Name]
    """The meaning of each identifier that the user chose, by its offset."""


def unreadable(path: str, reason: str) -> UserError:
    return UserError(
        f"{path} compiles, but libclang, which is older, cannot build its "
        f"syntax tree: {reason}. Use a representation of the IR."
    )


class Walk(ABC):
    """Builds a `Syntax` without recursion, since a long sum is a deep tree.

    Each language says which declarations are the user's, and may change some labels.
    """

    def __init__(self, text: bytes, kernel: Cursor) -> None:
        self.text = text
        self.nodes: list[Node] = []
        self.names: dict[int, Name] = {}
        self.spans: list[tuple[int, int]] = []
        self._declarations: dict[str, int] = {}
        self._uses: list[tuple[str, Cursor, int]] = []
        self._reached = [kernel]
        self._current = kernel
        """The cursor whose nodes are being added."""

    @abstractmethod
    def is_users(self, declaration: Cursor) -> bool:
        """Tells whether the user wrote a declaration, so that its name must not matter."""

    @abstractmethod
    def definition(self, function: Cursor) -> Cursor | None:
        """Returns the definition of one of the user's functions, if the tree is to hold it."""

    def builtin(self, function: Cursor) -> str:
        return str(function.spelling)

    def type_of(self, declaration: Cursor) -> str:
        return c.type_of(declaration)

    def syntax(self) -> Syntax:
        for function in self._reached:
            if (key := function.get_usr()) not in self._declarations:
                self.spans.append((function.extent.start.offset, function.extent.end.offset))
                self._declarations[key] = len(self.nodes)
                self._function(function)
        for key, declaration, _ in self._uses:
            if key not in self._declarations:
                self._current = declaration
                self._declarations[key] = self.add("VarDecl", self.type_of(declaration), None)
        uses = tuple((self._declarations[key], user) for key, _, user in self._uses)
        return Syntax(tuple(self.nodes), uses, self.text, tuple(self.spans), self.names)

    def reach(self, function: Cursor, user: int) -> None:
        """Notes that the node `user` refers to one of the user's functions."""
        if (definition := self.definition(function)) is not None:
            self._reached.append(definition)
            self._uses.append((definition.get_usr(), definition, user))

    def add(self, kind: str, detail: str, parent: int | None) -> int:
        self.nodes.append(Node(kind, detail, parent, c.line_of(self._current)))
        return len(self.nodes) - 1

    def _function(self, function: Cursor) -> None:
        self._current = function
        self.name(function, function)
        root = self.add("FunctionDecl", self.type_of(function), None)
        # The expressions of a constructor give its members their values.
        initialisers = c.CODE if kind_of(function) == c.CONSTRUCTOR else ()
        in_tree = {c.PARAMETER, c.BLOCK, *initialisers}
        inside = reversed(c.children(function))
        pending: Pending = [
            (child, root if kind_of(child) in in_tree else None) for child in inside
        ]
        while pending:
            self._current, parent = pending.pop()
            pending += reversed(self.visit(self._current, parent))

    def visit(self, cursor: Cursor, parent: int | None) -> Pending:
        """Adds the node of `cursor`, if it gets one, and returns the children to visit."""
        kind = kind_of(cursor)
        if kind == c.REFERENCE:
            self._reference(cursor, parent)
            return []
        inside = c.children(cursor)
        name = None
        if kind in (c.MEMBER, *c.REFERENCES):
            name = self.name(cursor, c.referenced(cursor))
        elif kind < c.TYPE_REFERENCE or kind == c.LABEL:
            name = self.name(cursor, cursor)
        if parent is None or kind in (c.PARENTHESES, c.DECLARATIONS):
            return [(child, parent) for child in inside]
        if kind in (c.VARIABLE, c.PARAMETER):
            node = self.add(c.kind_name(kind), self.type_of(cursor), parent)
            if name:
                self._declarations[name.meaning] = node
            value = c.initialiser(cursor)
            rest = [(child, None) for child in inside[: len(inside) - len(value)]]
            return [*rest, *((child, node) for child in value)]
        if kind not in c.CODE:
            # A block literal holds its parameters and body in a declaration.
            is_block = self.nodes[parent].kind == "BlockExpr"
            return [(child, parent if is_block else None) for child in inside]
        if kind == c.CALL:
            return self.call(cursor, inside, parent)
        if kind == c.UNEXPOSED:
            label = self._unexposed(cursor, inside)
            node = self.add(label, "", parent) if label else parent
        else:
            has_operator = kind in (c.UNARY, c.BINARY, c.COMPOUND_ASSIGNMENT)
            node = self.add(c.kind_name(kind), c.operator(cursor) if has_operator else "", parent)
        return [(child, node) for child in inside]

    def _unexposed(self, cursor: Cursor, inside: list[Cursor]) -> str | None:
        """Returns the kind of an expression that libclang hides, or None for an implicit cast."""
        if len(inside) == 1:
            outer, inner = cursor.extent, inside[0].extent
            if outer.begin_int_data == inner.begin_int_data:
                return None if outer.end_int_data == inner.end_int_data else "ExtVectorElementExpr"
        is_cast = self.text.startswith(b"__builtin_astype", cursor.extent.start.offset)
        return "AsTypeExpr" if is_cast else "UnexposedExpr"

    def call(self, call: Cursor, inside: list[Cursor], parent: int) -> Pending:
        callee = c.referenced(call)
        is_builtin = kind_of(callee) in c.FUNCTIONS and not self.is_users(callee)
        node = self.add("CallExpr", self.builtin(callee) if is_builtin else "", parent)
        return [(child, node) for child in inside]

    def _reference(self, cursor: Cursor, parent: int | None) -> None:
        declaration = c.referenced(cursor)
        kind, name = kind_of(declaration), self.name(cursor, declaration)
        if parent is None:
            return
        if kind == c.ENUMERATOR:
            self.add("IntegerLiteral", "", parent)
        elif name and kind not in c.FUNCTIONS:
            self._uses.append((name.meaning, declaration, parent))
        elif name:
            self.reach(declaration, parent)

    def name(self, cursor: Cursor, declaration: Cursor) -> Name | None:
        """Notes what the identifier at `cursor` stands for, if the user declared it."""
        kind, place = kind_of(declaration), declaration.location.offset
        if not self.is_users(declaration):
            return None
        if kind in c.FUNCTIONS:
            name = Name("function", declaration.get_usr())
        elif kind == c.ENUMERATOR:
            name = Name("alias", str(c.enumerator_value(declaration)))
        elif kind in c.ALIASES:
            name = Name("alias", self.type_of(declaration))
        elif kind in c.TAGS:
            name = Name("alias", "")
        else:
            name = Name("field" if kind == c.FIELD else "variable", str(place))
        offset = place if cursor is declaration else cursor.location.offset
        # What has no name is placed at a neighbouring word, such as `struct`.
        if self.text.startswith(declaration.spelling.encode() or b"\0", offset):
            self.names[offset] = name
        return name
