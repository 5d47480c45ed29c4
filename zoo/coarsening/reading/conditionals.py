"""A file as it was written: its preprocessor conditions, and the names under each branch.

Clang shows only the branches that it took. This reader keeps all of them, so that one can tell
which conditions could have given a kernel another meaning.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from zoo.coarsening.reading.expansion import DIRECTIVE
from zoo.frontend.lexing import LITERAL, NUMBER

_LEXEME = re.compile(rf"{DIRECTIVE.pattern}|{LITERAL}|{NUMBER}|[\w$]+|\S", re.M)
_NAME = re.compile(rf"{LITERAL}|{NUMBER}|([\w$]+)")
_INERT = re.compile(r"error|warning|line|pragma\s+(OPENCL\s+EXTENSION|(no)?unroll|clang|once)|$")
_NOT_OF_FUNCTIONS = {"=", "typedef", "struct", "union", "enum", "if", "for", "while", "switch"}


@dataclass(eq=False)
class OuterDeclaration:
    """One declaration at file scope, which directives may cut into several passages."""

    head: set[str] = field(default_factory=set)
    """The lexemes outside all brackets."""
    functions: set[str] = field(default_factory=set)
    """Where it is a function's definition, the name that it has in each branch."""


@dataclass(eq=False)
class Passage:
    """Some code without a directive in it, or one directive that is no condition."""

    names: set[str]
    declaration: OuterDeclaration | None = None
    macro: str = ""
    """The macro that the directive defines or undefines."""


@dataclass(eq=False)
class Conditional:
    """An `#if`. An `#elif` is a conditional of its own, in the `otherwise` of the one before."""

    condition: str
    place: str
    then: list["Passage | Conditional"] = field(default_factory=list)
    otherwise: list["Passage | Conditional"] = field(default_factory=list)


Branch = list[Passage | Conditional]


def names_in(text: str) -> set[str]:
    """Returns the identifiers in `text`, without words in strings and suffixes of numbers."""
    return set(_NAME.findall(text)) - {""}


def parts(branch: Branch) -> Iterator[Passage | Conditional]:
    """Yields every passage and conditional, at any depth."""
    pending = branch[::-1]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Conditional):
            pending += [*part.then, *part.otherwise][::-1]


class _ConditionalReader:
    def __init__(self) -> None:
        self.top_level: Branch = []
        self._branch = self.top_level
        self._open: list[tuple[Conditional, Branch, int]] = []
        """For each open `#if`: its last conditional, the branch around it, and the depth there."""
        self._declaration, self._callees = OuterDeclaration(), set[str]()
        self._depth, self._previous, self._in_body = 0, "", False

    def directive(self, keyword: str, rest: str, place: str) -> None:
        if keyword.startswith(("if", "elif")):
            if keyword.endswith("def"):
                rest = f"{'!' * keyword.endswith('ndef')}defined({' '.join(rest.split()[:1])})"
            conditional = Conditional(" ".join(rest.split()), place)
            around = self._branch
            if keyword.startswith("elif") and self._open:
                earlier, around, self._depth = self._open.pop()
                self._branch = earlier.otherwise
            self._branch.append(conditional)
            self._open.append((conditional, around, self._depth))
            self._branch = conditional.then
        elif keyword == "else" and self._open:
            conditional, _, self._depth = self._open[-1]
            self._branch = conditional.otherwise
        elif keyword == "endif" and self._open:
            _, self._branch, _ = self._open.pop()
        elif keyword in ("define", "undef"):
            self._branch.append(Passage(set(), macro=re.split(r"[^\w$]", rest.strip())[0]))
        elif not _INERT.match(keyword and keyword + rest):
            self._branch.append(Passage(names_in(rest)))

    def code(self, lexeme: str) -> None:
        declaration, last = self._declaration, self._branch[-1] if self._branch else None
        if not isinstance(last, Passage) or last.declaration is not declaration:
            self._branch.append(last := Passage(set(), declaration))
        last.names |= names_in(lexeme)
        if not self._depth:
            declaration.head.add(lexeme)
            if lexeme == "(" and not self._previous.startswith("__attribute"):
                self._callees.add(self._previous)
            elif lexeme == "{":
                self._in_body = self._previous == ")" and not declaration.head & _NOT_OF_FUNCTIONS
        self._depth = max(self._depth + (lexeme in "({") - (lexeme in ")}"), 0)
        self._previous = lexeme
        if not self._depth and (lexeme == ";" or (lexeme == "}" and self._in_body)):
            declaration.functions = self._callees if self._in_body else set()
            self._declaration, self._callees, self._in_body = OuterDeclaration(), set(), False


def read_conditionals(text: str, path: str) -> Branch:
    """Returns the passages and conditionals of a file's text, which must have no comments."""
    reader, line, position = _ConditionalReader(), 1, 0
    for match in _LEXEME.finditer(text):
        if match[1] is None:
            if match[0] != "\\":
                reader.code(match[0])
            continue
        line, position = line + text.count("\n", position, match.start()), match.start()
        reader.directive(match[1], match[2].replace("\\\n", ""), f"{path}:{line}")
    return reader.top_level
