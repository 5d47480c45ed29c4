"""Normalised source as tokens: Cummins et al., PACT 2017, and Brauckmann et al., section 3.1.

Macros are expanded, the user's names become a, b, c and A, B, C, and each word is split greedily
into the longest known atoms, or else single characters.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_lowercase

from zoo.frontend.builtins import FUNCTIONS
from zoo.frontend.syntax import load_syntax
from zoo.frontend.tree import Syntax
from zoo.kernel import Kernel
from zoo.representations.base import SourceRepresentation, Tokens

_KEYWORDS = """
    __kernel __global __local __constant __private __generic __read_only __write_only __read_write
    const volatile restrict static inline extern register typedef struct union enum sizeof pipe
    if else for while do switch case default break continue return goto true false
    void bool char short int long half float double signed unsigned uchar ushort uint ulong
    size_t ptrdiff_t intptr_t uintptr_t event_t sampler_t image1d_t image2d_t image3d_t
    __builtin_astype convert_ native_ half_ atomic_ atom_ work_group_ sub_group_ vload vstore
    read_image write_image get_image_ add sub inc dec xchg cmpxchg divide recip _sat
    fetch_ load store _explicit memory_order_ memory_scope_ relaxed acquire release
    device __builtin_
"""
_OPERATORS = "<<= >>= ... -> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^="
_ATOMS = sorted({*_KEYWORDS.split(), *_OPERATORS.split(), *FUNCTIONS}, key=lambda a: (-len(a), a))
_ATOM = re.compile("|".join([*map(re.escape, _ATOMS), "."]))

_QUALIFIERS = "kernel global local constant private generic read_only write_only read_write"
_PLAIN = "const volatile restrict inline signed"
_SPELLINGS = {
    **{word: f"__{word}" for word in _QUALIFIERS.split()},
    **{f"__{word}{end}": word for word in _PLAIN.split() for end in ("", "__")},
    **{f"u{word}": f"unsigned {word}" for word in ("char", "short", "int", "long")},
}
"""The one spelling of each keyword that has several."""
_ATTRIBUTE = ("__attribute__", "__attribute", "__launch_bounds__", "__align__")
_LEXEME = re.compile(
    rb"(?P<skipped>^[ \t]*#[^\n]*)"
    rb"|(?P<literal>\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])*'|\.?\d(?:[eEpP][-+]|[\w.])*)"
    rb"|[\w$\\\x80-\xff]+|" + "|".join(map(re.escape, _OPERATORS.split())).encode() + rb"|\S",
    re.MULTILINE,
)


def _letters(number: int) -> str:
    """Returns the name with this number, among a to z, then aa, ab and so on."""
    rest, last = divmod(number, len(ascii_lowercase))
    return (_letters(rest - 1) if rest else "") + ascii_lowercase[last]


@functools.lru_cache(maxsize=4096)
def _atoms(words: str) -> tuple[str, ...]:
    words = re.sub(r"\w+", lambda word: _SPELLINGS.get(word[0], word[0]), words)
    return tuple(atom for word in words.split() for atom in _ATOM.findall(word))


def _lexemes(text: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    """Yields a span's lexemes without pragmas and attributes, which the published kernels lack."""
    lexemes = (match for match in _LEXEME.finditer(text, start, end) if not match["skipped"])
    for lexeme in lexemes:
        if lexeme[0].decode() not in _ATTRIBUTE:
            yield lexeme
            continue
        depth = 0
        for inner in lexemes:
            depth += (inner[0] == b"(") - (inner[0] == b")")
            if depth == 0:
                break


def _tokens(syntax: Syntax) -> Iterator[str]:
    numbers: dict[str, dict[str, int]] = {"function": {}, "field": {}}
    for start, end in syntax.spans:
        numbers["variable"] = {}
        for lexeme in _lexemes(syntax.text, start, end):
            name = syntax.names.get(lexeme.start())
            if name is None:
                text = lexeme[0].decode()
                yield from text if lexeme["literal"] else _atoms(text)
            elif name.kind == "alias":
                yield from _atoms(name.meaning)
            else:
                known = numbers[name.kind]
                letters = _letters(known.setdefault(name.meaning, len(known)))
                yield from letters.upper() if name.kind == "function" else letters


@dataclass(frozen=True)
class SourceTokens(SourceRepresentation):
    """The kernel's function, then the helpers that it reaches. White space is no token."""

    kind = "sequence"
    version = 1

    def extract(self, kernel: Kernel) -> Tokens:
        return Tokens(tuple(_tokens(load_syntax(kernel))))
