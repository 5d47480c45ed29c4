"""Where the declarations and statements of preprocessed C++ begin and end.

Brackets and a few keywords are enough for that, so it works on code that does not compile.
"""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from zoo.frontend import limits
from zoo.frontend.cuda.headers import is_library
from zoo.frontend.lexing import LINE_MARKER, Edit, marked_file

_TOKEN = re.compile(
    r"^[ \t]*#.*|(?:u8|[uUL])?R\"(\w{0,16})\((?s:.*?)\)\1\"|\"(?:\\.|[^\"\\\n])*\""
    r"|\.?\d(?:[eEpP][-+]|'\w|[\w.])*|'(?:\\.|[^'\\\n])*'"
    r"|(?P<kept>operator\b\s*(?:\(\s*\)|\[\s*\]|[-+*/%^&|~!=<>,]+)|[\w$]+|::|->|[=!<>]=|<<"
    r"|[(){}\[\];,=:<>])",
    re.M,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_CLASS_KEYS = {"struct", "class", "union", "enum"}
_WITH_ARGUMENTS = """
    __attribute__ __attribute __declspec __align__ __launch_bounds__ __maxnreg__ alignas decltype
    __typeof__ typeof noexcept throw sizeof static_assert asm __asm__ requires explicit
"""
_NEVER_NAMES = frozenset(_WITH_ARGUMENTS.split())
"""The words that take parentheses in a declaration without being its name."""
_ON_DEVICE = frozenset(("__global__", "__device__", "constexpr", "consteval"))
_LONGEST_ARGUMENTS = 1000
"""The most tokens for which a template's arguments are followed, which keeps the time linear."""
_CONTROLS = {"if": "0", "while": "0", "switch": "0", "for": ";;", "catch": "..."}
"""For each statement with a part in parentheses, such a part that always compiles."""


@dataclass(eq=False)
class Declaration:
    """A declaration at the level of a namespace or a class. Its positions count tokens."""

    first: int
    last: int = 0
    parent: "Declaration | None" = None
    """The class of a member."""
    namespace: str = ""
    """The namespaces around it, such as `outer::inner::`."""
    names: list[str] = field(default_factory=list)
    """The names that it seems to declare."""
    words: set[str] = field(default_factory=set)
    """The words outside all brackets, such as `template` and `__device__`."""
    is_function: bool = False
    body: int | None = None
    """The brace that opens a function's body."""

    @property
    def is_host_function(self) -> bool:
        return self.is_function and self.words.isdisjoint(_ON_DEVICE)

    @property
    def is_template(self) -> bool:
        return "template" in self.words or bool(self.parent and self.parent.is_template)


def user_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yields the offsets of each part of a text that is not from a library's header."""
    markers = list(LINE_MARKER.finditer(text))
    ends = [*(marker.start() for marker in markers[1:]), len(text)]
    libraries = {file: is_library(marked_file(file)) for file in {marker[2] for marker in markers}}
    for marker, end in zip(markers, ends, strict=False):
        if not libraries[marker[2]]:
            yield marker.end(), end


class CppOutline:
    """The user's declarations in one text. A library's headers are passed over."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._markers = list(LINE_MARKER.finditer(text))
        self._marker_ends = [marker.end() for marker in self._markers]
        self._tokens = [
            token
            for start, end in user_spans(text)
            for token in _TOKEN.finditer(text, start, end)
            if token["kept"]
        ]
        self._words = [*(token[0] for token in self._tokens), ""]
        self._starts = [token.start() for token in self._tokens]
        self._partners: dict[int, int] = {}
        opened: list[int] = []
        for position, word in enumerate(self._words):
            if word in _CLOSING:
                opened.append(position)
                if len(opened) > limits.NESTING:
                    break  # Clang refuses this, and reading classes in classes would overflow.
            elif opened and word == _CLOSING[self._words[opened[-1]]]:
                self._partners[opened.pop()] = position
        self._mentions: dict[Declaration, set[str]] = {}
        self.declarations: list[Declaration] = []
        """These are in the order of the text, with each class before its members."""
        if not opened:
            self._read_scope(0, len(self._tokens), None)

    def place(self, offset: int) -> tuple[str, int]:
        """Returns the file and the line that the text at `offset` came from."""
        marker = self._markers[max(bisect.bisect_right(self._marker_ends, offset) - 1, 0)]
        line = int(marker[1]) + self.text.count("\n", marker.end(), offset)
        return marked_file(marker[2]), line

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Returns the offsets of the text from the token `first` to the token `last`."""
        return self._starts[first], self._tokens[last].end()

    def inside(self, opening: int) -> tuple[int, int]:
        """Returns the offsets of the text between a bracket and its partner."""
        return self._starts[opening] + 1, self._starts[self._partners[opening]]

    def mentions(self, declaration: Declaration) -> set[str]:
        """Returns all the words of a declaration, at any depth."""
        if declaration not in self._mentions:
            self._mentions[declaration] = set(self._words[declaration.first : declaration.last + 1])
        return self._mentions[declaration]

    def after_specialisation(self, declaration: Declaration) -> int | None:
        """Returns the offset behind `template <>`, if a declaration starts with that."""
        first = declaration.first
        is_specialisation = self._words[first : first + 3] == ["template", "<", ">"]
        return self._tokens[first + 2].end() if is_specialisation else None

    def declaration_at(self, offset: int) -> Declaration | None:
        """Returns the innermost declaration that holds `offset`."""
        position = bisect.bisect_right(self._starts, offset) - 1
        before = bisect.bisect_right(self.declarations, position, key=lambda d: d.first)
        declaration = self.declarations[before - 1] if before else None
        while declaration and offset >= self._tokens[declaration.last].end():
            declaration = declaration.parent
        return declaration

    def statement_at(self, body: int, offset: int) -> Edit | None:
        """Returns the span of the statement at `offset`, and something harmless to put there.

        A lambda belongs to the statement around it. Of a loop or a branch, only the head is taken.
        """
        position, end = body + 1, self._partners[body]
        while position < end:
            word = self._words[position]
            if word in ("{", "}", "else", "do", "try"):
                position += 1
                continue
            opening = position + 1 + (self._words[position + 1] == "constexpr")
            if word in _CONTROLS and self._words[opening] == "(":
                last = self._partners[opening]
                edit = (*self.inside(opening), _CONTROLS[word])
            else:
                last = position
                while self._words[last] not in (";", "}"):
                    last = self._partners.get(last, last) + 1
                last -= self._words[last] == "}"
                edit = (self._tokens[position - 1].end(), self._tokens[last].end(), ";")
            if offset < self._tokens[last].end():
                return edit
            position = last + 1
        return None

    def _read_scope(self, position: int, end: int, parent: Declaration | None) -> None:
        namespaces = [("", end)]
        while position < end:
            word, following = self._words[position], self._words[position + 1]
            while namespaces[-1][1] < position:
                namespaces.pop()
            if word in (";", "}") or (word, following) == ("inline", "namespace"):
                position += 1
            elif (word, following) == ("extern", "{") or (parent and following == ":"):
                position += 2  # The start of `extern "C"`, or a label such as `public:`.
            elif word == "namespace" and (opening := self._namespace_brace(position, end)):
                name = "".join(self._words[position + 1 : opening])
                namespaces.append(
                    (namespaces[-1][0] + name + "::" * bool(name), self._partners[opening])
                )
                position = opening + 1
            else:
                declaration = Declaration(position, parent=parent, namespace=namespaces[-1][0])
                self.declarations.append(declaration)
                declaration.last = min(self._read_declaration(declaration, end), end - 1)
                position = declaration.last + 1

    def _namespace_brace(self, position: int, end: int) -> int | None:
        while position < end and self._words[position] not in ("{", "=", ";"):
            position += 1
        return position if self._words[position] == "{" else None

    def _past_arguments(self, opening: int, end: int) -> int:
        """Returns the `>` that closes a template's `<`, or else `opening`."""
        depth, position = 0, opening
        end = min(end, opening + _LONGEST_ARGUMENTS)
        while position < end and self._words[position] not in (";", "}"):
            depth += (self._words[position] == "<") - (self._words[position] == ">")
            if depth == 0:
                return position
            position = self._partners.get(position, position) + 1
        return opening

    def _read_declaration(self, declaration: Declaration, end: int) -> int:
        """Fills in `declaration`, and returns its last token."""
        position, name, in_value, has_colon = declaration.first, "", False, False
        while position < end and (word := self._words[position]) != "}":
            previous = self._words[position - 1]
            if word == "(" and name and not in_value and previous not in _NEVER_NAMES:
                if not declaration.is_function:
                    declaration.names.append(name)
                declaration.is_function = "typedef" not in declaration.words
            elif word in (";", ",", "=", "[", "{", ":") and not declaration.is_function:
                declaration.names += [name] if name and not in_value else []
                name = ""
            if word == ";":
                break
            if word == "{" and not in_value:
                # In `S() : x{1} {}`, the first braces give a member its value.
                if declaration.is_function and not (has_colon and previous not in (")", "}")):
                    declaration.body = position
                    return self._partners[position]
                if "enum" in declaration.words:
                    members = range(position, self._partners[position])
                    declaration.names += [
                        self._words[member + 1]
                        for member in members
                        if self._words[member] in ("{", ",")
                    ]
                elif declaration.words & _CLASS_KEYS:
                    self._read_scope(position + 1, self._partners[position], declaration)
            elif word == "<" and not in_value:
                position = self._past_arguments(position, end)
            elif word in ("=", ","):
                in_value = word == "="
            elif word == ":":
                has_colon = True
            elif word[0].isalpha() or word[0] in "_$":
                declaration.words.add(word)
                is_base = has_colon and declaration.words & _CLASS_KEYS
                if word not in (*_NEVER_NAMES, *_CLASS_KEYS, "final") and not is_base:
                    name = word
            position = self._partners.get(position, position) + 1
        return position - (self._words[position] == "}")
