"""Compile, mend what the errors point at, and compile again. No statement is ever deleted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from zoo.datamodules.repairs.helpers import Helper, helper_for, learn_type
from zoo.errors import UserError
from zoo.frontend.clang import diagnose
from zoo.frontend.diagnostics import Diagnostic
from zoo.kernel import Source

VERSION = 1
"""Raised whenever a rule would give another text for the same source."""

_CELL = "C N S E W T B NE NW SE SW NT NB ST SB ET EB WT WB FLAGS"
CONSTANTS = {
    # Parboil's lbm keeps 19 lattice directions and a word of flags in each cell.
    **{name: position for position, name in enumerate(_CELL.split())},
    "OBSTACLE": 1,
    "ACCEL": 2,
}
"""Lost constants. A compiler's error can show that one is missing, but not its value."""

_ROUNDS = 50
_KERNEL = re.compile(r"\b(?:__)?kernel\s+void\s+(\w+)\s*\([^{]*\{")
_UNDECLARED = re.compile(r"undeclared (?:identifier|function) '(\w+)'")


@dataclass(frozen=True)
class Repaired:
    """A source that compiles, and what was done to it."""

    source: Source
    repairs: tuple[str, ...]


class _Draft:
    """A source of one kernel under repair: its text, and the declarations to put before it."""

    def __init__(self, body: str) -> None:
        self.body = body
        self.constants: dict[str, int] = {}
        self.helpers: dict[str, Helper] = {}
        self.edits: list[str] = []

    def declarations(self) -> list[str]:
        constants = [f"enum {{ {name} = {value} }};" for name, value in self.constants.items()]
        return constants + [helper.declaration() for helper in self.helpers.values()]

    def text(self) -> str:
        return "\n".join([*self.declarations(), self.body])

    def splice(self, start: int, end: int, text: str, why: str) -> None:
        self.body = self.body[:start] + text + self.body[end:]
        self.edits.append(why)

    def located(self, errors: Sequence[Diagnostic]) -> list[tuple[int, str]]:
        """Returns each error's offset in the body, with its message."""
        starts = [0, *(match.end() for match in re.finditer("\n", self.body))]
        first = len(self.declarations()) + 1
        return [
            (starts[error.line - first] + error.column - 1, error.message)
            for error in errors
            if error.line >= first
        ]


Errors = Sequence[tuple[int, str]]


def _rename_self_calls(draft: _Draft) -> None:
    """OpenCL C has no recursion, so a call to the kernel's own name is one to a lost helper.

    This cannot wait for an error: the call compiles wherever its arguments happen to fit.
    """
    if kernel := _KERNEL.search(draft.body):
        name, start = kernel[1], kernel.end()
        rest, calls = re.subn(rf"\b{name}(?=\s*\()", f"{name}_helper", draft.body[start:])
        if calls:
            why = f"renamed calls to {name}, the kernel's own name, to {name}_helper"
            draft.splice(start, len(draft.body), rest, why)


def _resolve_names(draft: _Draft, errors: Errors) -> None:
    # Text is edited from the end, so that the offsets of the other errors stay true.
    for offset, message in sorted(set(errors), reverse=True):
        if not (undeclared := _UNDECLARED.search(message)):
            continue
        name = undeclared[1]
        end = offset + len(name)
        rest = draft.body[end:].lstrip()
        if name.startswith("__clc_"):
            public = name.removeprefix("__clc_")
            draft.splice(offset, end, public, f"renamed {name} to the built-in {public}")
        elif rest.startswith("("):
            draft.helpers.setdefault(name, helper_for(name, rest))
        elif name in CONSTANTS:
            draft.constants[name] = CONSTANTS[name]
        elif name[-1] in "xyzw" and re.search(rf"[a-z]\d+ {name[:-1]}\b", draft.body[:offset]):
            swizzle = f"{name[:-1]}.{name[-1]}"
            draft.splice(offset, end, swizzle, f"restored the dot of {swizzle}")


def _open_subscripts(draft: _Draft, errors: Errors) -> None:
    """Restores a lost bracket: `p(i)*2]` was `p[(i)*2]`."""
    for offset, message in sorted(set(errors), reverse=True):
        if re.match(r"called object type '[^']*\*[^']*'", message):
            name = re.findall(r"\w+", draft.body[:offset])[-1]
            draft.splice(offset, offset, "[", f"restored the opening bracket after {name}")


def _hoist_local(draft: _Draft, errors: Errors) -> None:
    """Move one declaration of local memory to the top of the kernel, where OpenCL C wants it."""
    offsets = [offset for offset, message in errors if "in the outermost scope" in message]
    if offsets and (kernel := _KERNEL.search(draft.body)):
        start = max(draft.body.rfind(mark, 0, offsets[0]) for mark in ";{}") + 1
        end = draft.body.index(";", offsets[0]) + 1
        declaration = draft.body[start:end].strip()
        moved = f"\n  {declaration}{draft.body[kernel.end() : start]}"
        draft.splice(kernel.end(), end, moved, f"moved to the kernel's scope: {declaration}")


def _type_helpers(draft: _Draft, errors: Errors) -> None:
    for _, message in errors:
        learn_type(message, draft.helpers)


def _assume_int(draft: _Draft, errors: Errors) -> None:
    """Makes a helper return `int` where a subscript's or a condition's error names no type."""
    for offset, _ in errors:
        for name in re.findall(r"\w+", draft.body[offset:].partition("\n")[0]):
            if name in draft.helpers and draft.helpers[name].types[0] is None:
                draft.helpers[name].types[0] = "int"
                return


# Only the first rule that changes something acts in a round: later errors may be its echoes.
_RULES: tuple[Callable[[_Draft, Errors], None], ...] = (
    _resolve_names,
    _open_subscripts,
    _hoist_local,
    _type_helpers,
    _assume_int,
)


def repair(source: Source) -> Repaired:
    """Make a source of one kernel compile. One that is sound comes back as it is."""
    draft = _Draft(source.text)
    _rename_self_calls(draft)
    for _ in range(_ROUNDS):
        text = draft.text()
        errors = diagnose(replace(source, text=text))
        if not errors:
            # A result that is still open has drawn no error, so nothing uses it.
            for helper in draft.helpers.values():
                helper.types[0] = helper.types[0] or "void"
            declared = [f"declared {declaration}" for declaration in draft.declarations()]
            repairs = tuple(dict.fromkeys(draft.edits + declared))
            return Repaired(replace(source, text=draft.text()), repairs)
        located = draft.located(errors)
        for rule in _RULES:
            rule(draft, located)
            if draft.text() != text:
                break
        else:
            break
    raise UserError(
        f"Cannot repair the published source {source.path}: {errors[0].message}. "
        "If ZOO_CLANG is set, try without it."
    )
