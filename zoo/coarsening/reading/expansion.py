"""A source as tokens, with macros expanded except those that only name a constant or a type.

Those stay because they read better, and because drivers differ in values such as a sampler's.
Clang does the expanding: such a macro is redefined as a placeholder, which libclang is then told
the meaning of.
"""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from zoo.frontend.clang import preprocess
from zoo.frontend.dialect import Dialect, without_advice
from zoo.frontend.includes import home
from zoo.frontend.lexing import COMMENT, LINE_MARKER, LITERAL, NUMBER, marked_file
from zoo.frontend.source import source_text
from zoo.frontend.toolchain import PRELUDE
from zoo.kernel import Source

WORD = re.compile(r"\b[A-Za-z_]\w*")
_TOKEN = re.compile(
    rf"(?m)^[ \t]*#.*|{LITERAL}|{NUMBER}|[\w$\x80-\xff]+".encode()
    + rb"|<<=|>>=|\+\+|--|->|&&|\|\||<<|>>|[-+*/%&|^!=<>]=|\S"
)
_ENTERED = re.compile(r'^# 1 "([^<].*)" 1\b', re.M)
DIRECTIVE = re.compile(r"^[ \t\f\v]*(?:#|%:|\?\?=)(?:[ \t]|\\\n)*(\w*)((?:\\\n|.)*)", re.M)
_DEFINITION = re.compile(r"(?:\s|\\\n)*(\w+)(.*)", re.DOTALL)
TYPE = re.compile(r"(?:u?(?:char|short|int|long)|float|double|half|unsigned|signed|size_t)\d*\b")
_SIMPLE = re.compile(
    rf"\s+(?:{NUMBER}|(?:{TYPE.pattern}\s*)+|\((?:{NUMBER}|[-+*/<>~\s])+\))\s*",
)
_BUILT_IN = re.compile(r"^#define ([A-Z]\w+|__OPENCL_VERSION__) (.*)", re.M)
_BRACKETS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_PLACEHOLDER = "__kept_"
_END_OF_PRELUDE = "__end_of_prelude;"
_IGNORED = re.compile(r"^[ \t]*#(?!define|pragma OPENCL EXTENSION).*", re.M)


@dataclass(slots=True)
class Token:
    text: str
    offset: int
    """The position in bytes of the text that libclang reads."""
    spaced: bool
    """Whether white space precedes it."""
    file: str
    """The header that it is in, or "" for the source itself."""
    line: int
    pragmas: list[str]
    """The pragmas that precede it."""


def _tokens(text: bytes) -> list[Token]:
    """Returns the user's tokens in clang's output, which starts with the prelude."""
    tokens, pragmas = [], list[str]()
    file, line, end = "", 0, text.index(_END_OF_PRELUDE.encode()) + len(_END_OF_PRELUDE)
    for match in _TOKEN.finditer(text, end):
        word, start = match[0].decode(errors="replace").lstrip(), match.start()
        line += text.count(b"\n", end, start)
        if marker := LINE_MARKER.match(word):
            file, line = marked_file(marker[2]).replace("<stdin>", ""), int(marker[1]) - 1
        elif word.startswith("#"):
            pragmas.append(word)
        else:
            tokens.append(Token(word, start, start > end, file, line, pragmas))
            pragmas = []
        end = match.end()
    return tokens


def expanded_words(source: Source, dialect: Dialect) -> list[str]:
    """Returns the tokens that a compiler sees, to tell whether two sources are one program."""
    text, _ = preprocess(source, dialect, line_markers=True)
    return [token.text for token in _tokens(text.encode())]


def join(tokens: Iterable[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


def _with_blank_comments(text: str) -> str:
    """Returns the text with a space for each comment, and all its lines where they were."""

    def blank(match: re.Match[str]) -> str:
        # A comment's line breaks do not end a directive.
        return match[1] or " " + "\\\n" * match[0].count("\n")

    return COMMENT.sub(blank, text)


def _headers(source: Source, dialect: Dialect) -> dict[str, str]:
    """Returns the text of each header that clang enters, without comments, by its path."""
    code = preprocess(source, dialect, line_markers=True)[0].partition(_END_OF_PRELUDE)[2]
    headers = {}
    for name in map(marked_file, _ENTERED.findall(code)):
        path = str(Path(source.path).parent / name)
        headers[path] = _with_blank_comments(source_text((home(source) / name).read_bytes(), path))
    return headers


def _meaning(name: str, prelude: dict[str, str]) -> str:
    """Returns what one of OpenCL's own macros expands to."""
    body = prelude[name].replace("as_float(INT_MAX)", '__builtin_nanf("")')
    return WORD.sub(
        lambda word: _meaning(word[0], prelude) if word[0] in prelude else word[0], body
    )


def _flag_macros(source: Source) -> dict[str, str]:
    """Returns the value of each `-D`, by the macro's name with its parameters."""
    macros = {}
    for flag in source.flags:
        name, equals, value = flag[2:].partition("=")
        if flag.startswith("-D"):
            macros[name] = value if equals else "1"
        elif flag.startswith("-U"):
            macros.pop(name, None)
    return macros


class Macros:
    """What a source and its headers define and test, whichever `#if` holds."""

    def __init__(self, source: Source, headers: Iterable[str]) -> None:
        self.text = _with_blank_comments(source.text)
        self.given = _flag_macros(source)
        flags = "".join(f"#define {name} {value}\n" for name, value in self.given.items())
        everything = "\n".join([flags, self.text, *headers])
        self.words = set(WORD.findall(everything))
        self.given_off = {flag[2:] for flag in source.flags if flag.startswith("-U")}
        self.bodies: dict[str, list[str]] = {}
        self.undefined: set[str] = set()
        self.unconditional: Counter[str] = Counter()
        tested: set[str] = set()
        depth = 0
        for keyword, rest in DIRECTIVE.findall(everything):
            depth += keyword.startswith("if") - (keyword == "endif")
            if keyword in ("if", "elif"):
                tested.update(WORD.findall(re.sub(r"defined[\s(]*\w+", "", rest)))
            elif keyword == "undef":
                self.undefined.update(WORD.findall(rest))
            elif keyword == "define" and (parts := _DEFINITION.match(rest)):
                self.bodies.setdefault(parts[1], []).append(parts[2].replace("\\\n", ""))
                self.unconditional[parts[1]] += not depth
        self.tested = self.reach(tested)

    def reach(self, names: Iterable[str]) -> set[str]:
        """Returns the names, and all the names that they may expand to."""
        reached = set(names)
        pending = list(reached)
        while pending:
            new = set(WORD.findall(" ".join(self.bodies.get(pending.pop(), ())))) - reached
            reached |= new
            pending += new
        return reached

    def is_simple(self, name: str) -> bool:
        """Tells whether a macro always names one constant or type, and no `#if` needs its value."""
        bodies = self.bodies[name]
        redefined = name in self.undefined or (len(bodies) > 1 and self.unconditional[name] > 1)
        return not redefined and name not in self.tested and all(map(_SIMPLE.fullmatch, bodies))


class ExpandedSource:
    """The tokens of a preprocessed source, and the same program as text for libclang.

    With `keep`, the user's simple macros stay unexpanded. OpenCL's own always do.
    """

    def __init__(self, source: Source, dialect: Dialect, keep: bool) -> None:
        self.source, self.dialect = source, dialect
        self._headers = _headers(source, dialect)
        self.macros = macros = Macros(source, self._headers.values())
        self._kept: list[tuple[str, str]] = []
        prelude = dict(_BUILT_IN.findall(PRELUDE.read_text("utf-8")))
        built_in = (prelude.keys() & macros.words) - macros.tested - macros.undefined
        head = [
            f"#ifdef {name}\n#undef {name}\n#define {name} {name}\n#endif"
            for name in sorted(built_in)
        ]
        text = macros.text
        """The text for libclang, in which each token has its `offset`."""
        if keep:
            for name, value in macros.given.items():
                if name in macros.bodies and macros.is_simple(name):
                    head.append(f"#undef {name}\n{self._placeholder(name, value)}")
            text = DIRECTIVE.sub(self._redefine, text)
        marked = replace(source, text="\n".join([*head, "#line 1", text]))
        start, end, code = preprocess(marked, dialect, True)[0].partition(_END_OF_PRELUDE)
        meanings = [f"#define {_PLACEHOLDER}{n} {body}" for n, (_, body) in enumerate(self._kept)]
        meanings += [f"#define {name} {_meaning(name, prelude)}" for name in sorted(built_in)]
        data = "\n".join([start, *meanings, end + code]).encode()
        self.tokens = _tokens(data)
        blanked = _IGNORED.sub(lambda match: " " * len(match[0]), data.decode("latin-1"))
        self.text = without_advice(blanked, vendors=dialect.adapted).encode("latin-1")
        """For libclang, with each token where it was."""
        self._offsets = [token.offset for token in self.tokens]
        self.words = macros.words | {token.text for token in self.tokens}
        """Every name that is in use."""
        steps = (_BRACKETS.get(token.text, 0) for token in self.tokens)
        self.depths = [0, *itertools.accumulate(steps)]
        """How many brackets are open before each token, and after the last."""
        self._restore_names()

    def _placeholder(self, name: str, body: str) -> str:
        self._kept.append((name, body))
        return f"#define {name} {_PLACEHOLDER}{len(self._kept) - 1}"

    def _redefine(self, directive: re.Match[str]) -> str:
        parts = _DEFINITION.match(directive[2])
        if directive[1] != "define" or not parts or not self.macros.is_simple(parts[1]):
            return directive[0]
        body = parts[2].replace("\\\n", "")
        return self._placeholder(parts[1], body) + "\n" * directive[0].count("\n")

    def _restore_names(self) -> None:
        names = {f"{_PLACEHOLDER}{n}": name for n, (name, _) in enumerate(self._kept)}
        for index, token in enumerate(self.tokens):
            token.text = names.get(token.text, token.text)
            if token.text == "__builtin_astype" and self.tokens[index + 2].text == "(":
                # `__builtin_astype((x), T)` was `as_T(x)`.
                inner, outer = self.closing(index + 2), self.closing(index + 1)
                if outer == inner + 3:
                    token.text = f"as_{self.tokens[inner + 2].text}"
                    for gone in (self.tokens[index + 1], *self.tokens[inner + 1 : outer + 1]):
                        gone.text, gone.spaced = "", False

    def index(self, offset: int) -> int:
        """Returns the index of the first token that starts at `offset` or later."""
        return bisect.bisect_left(self._offsets, offset)

    def closing(self, index: int) -> int:
        """Returns the index of the bracket that closes the one at `index`, or else `index`."""
        return self.depths.index(self.depths[index], index + 1) - 1

    def place(self, index: int) -> str:
        token, path = self.tokens[index], self.source.path
        return f"{Path(path).parent / token.file if token.file else path}:{token.line}"

    def files(self) -> dict[str, str]:
        """Returns the text of the source and of each of its headers, without comments, by path."""
        return {self.source.path: self.macros.text, **self._headers}
