"""Prototypes for helper functions whose definitions are lost, with types worked out by clang.

Each type that is still open is declared as a struct of its own, which fits nothing. The error that
this provokes names both the struct and the type that the code needs in its place.
"""

import re
from dataclasses import dataclass

_OPEN = re.compile(r"struct open_(\w+)_(\d+)")
_ASIDE = re.compile(r" \((?:aka '[^']*'|vector of \d+ '[^']*' values)\)")
_QUALIFIER = r"(?:__private|__global|__local|__constant|const|volatile|restrict)\b\s*"


@dataclass
class Helper:
    """An external function."""

    name: str
    types: list[str | None]
    """The type of the result and then of each parameter, or None while it is open."""

    def declaration(self) -> str:
        names = [known or f"struct open_{self.name}_{i}" for i, known in enumerate(self.types)]
        structs = [f"{name} {{ int x; }}; " for name in names if _OPEN.fullmatch(name)]
        return f"{''.join(structs)}{names[0]} {self.name}({', '.join(names[1:]) or 'void'});"


def helper_for(name: str, call: str) -> Helper:
    """Returns an open prototype for the call whose opening parenthesis starts `call`."""
    depth = commas = 0
    for character in call:
        depth += (character in "([{") - (character in ")]}")
        commas += character == "," and depth == 1
        if depth == 0:
            break
    parameters = 0 if re.match(r"\(\s*\)", call) else commas + 1
    return Helper(name, [None] * (1 + parameters))


def learn_type(message: str, helpers: dict[str, Helper]) -> None:
    """Settles the open type that an error sets against a real one, if it does so."""
    quoted = re.findall(r"'([^']*)'", _ASIDE.sub("", message))
    opened = [match for text in quoted if (match := _OPEN.search(text))]
    real = [text for text in quoted if not _OPEN.search(text)]
    if len(opened) != 1 or len(real) != 1:
        return
    types, position = helpers[opened[0][1]].types, int(opened[0][2])
    offset = "invalid operands" in message and "*" in real[0]
    types[position] = types[position] or ("int" if offset else _by_value(real[0]))


def _by_value(spelling: str) -> str:
    """Returns a type without the variable's own qualifiers, but with those of its target."""
    if "*" in spelling:
        return re.sub(rf"\*(?:{_QUALIFIER})+(?!.*\*)", "*", spelling)
    return spelling if "[" in spelling else re.sub(_QUALIFIER, "", spelling)
