"""Cuts out of a program what does not compile, so that the kernels that need none of it still do.

Host code matters only for the kernel templates that it instantiates, so most of it is emptied at
once, and a statement of the rest is dropped where it fails. Device code never just goes: a function
whose body fails calls `__zoo_refused`, which refuses each kernel that reaches it. A declaration
that fails goes whole, and what uses it then fails in turn.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from zoo.frontend.cuda.module import SourceError
from zoo.frontend.cuda.outline import CppOutline, Declaration
from zoo.frontend.lexing import LINE_MARKER, Edit, edited

_NOT_A_LINE = re.compile(rf"({LINE_MARKER.pattern})|[^\n]+", re.M)
_QUOTED = re.compile(r"'([\w$]+)[<']")
_REFUSED = re.compile(r"__zoo_refused\((\d+)\)")
_HINT = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(?:no)?unroll.*", re.M)
_ABOUT_HINT = re.compile(r"'#pragma (no)?unroll")


@dataclass(frozen=True)
class ClangError:
    """One of clang's errors."""

    message: str
    offsets: tuple[int, ...]
    """The error's place in the text, and then each use that had a template instantiated."""


class PrunedProgram:
    """A preprocessed program, which `cut` brings closer to compiling."""

    def __init__(self, text: str, instantiates: bool) -> None:
        """Empties the host's functions. With `instantiates`, launches of templates are kept."""
        self.outline = CppOutline(text)
        self._qualify_specialisations()
        self.errors: list[SourceError] = []
        """The errors so far, by the number that `__zoo_refused` is given."""
        self.lost: dict[str, int] = {}
        """The number of the error of each name whose declaration has been cut."""
        self._declared = Counter[str]()
        self.kernels: dict[str, bool] = {}
        """The kernels that the text declares, and whether each is a template."""
        templates = set()
        for declaration in self.outline.declarations:
            if not declaration.parent:
                self._declared.update(set(declaration.names))
            if "__global__" in declaration.words and declaration.names:
                self.kernels[declaration.names[0]] = declaration.is_template
                if declaration.is_template:
                    templates.add(declaration.namespace + declaration.names[0])
        self.templates = sorted(templates)
        self._empty_host({name for name in self.kernels if self.kernels[name] and instantiates})

    def _qualify_specialisations(self) -> None:
        """Gives each specialisation the qualifiers of its template, as nvcc does and clang not."""
        qualifiers: dict[str, set[str]] = {}
        edits = []
        for function in self.outline.declarations:
            if function.is_function and function.is_template and function.names:
                written = function.words & {"__global__", "__device__", "__host__"}
                if (offset := self.outline.after_specialisation(function)) is None:
                    qualifiers[function.names[0]] = written
                elif not written and (inherited := qualifiers.get(function.names[0])):
                    edits.append((offset, offset, f" {' '.join(sorted(inherited))} "))
        self._apply(edits)

    def _empty_host(self, templates: set[str]) -> None:
        """Empties each host function that cannot lead to an instance of one of `templates`."""
        outline = self.outline
        hosts = {
            function: outline.mentions(function)
            for function in outline.declarations
            if function.is_host_function and "auto" not in function.words
        }
        while leading := [function for function in hosts if hosts[function] & templates]:
            if any(function.parent and function.is_template for function in leading):
                return  # A constructor or an operator is called without its name.
            for function in leading:
                del hosts[function]
                templates |= set(function.names) if function.is_template else set()
        self._apply([(*outline.inside(f.body), "") for f in hosts if f.body is not None])

    def _apply(self, edits: Sequence[Edit]) -> bool:
        """Makes the edits, keeping every line where it was, and tells whether the text changed."""
        old = self.outline.text

        def line_breaks(start: int, end: int) -> str:
            return _NOT_A_LINE.sub(lambda match: match[1] or "", old[start:end])

        new = edited(old, ((start, end, by + line_breaks(start, end)) for start, end, by in edits))
        if new != old:
            self.outline = CppOutline(new)
        return new != old

    def describe(self, failure: ClangError) -> SourceError:
        """Returns the file, line and message of a failure, or of the earlier one that caused it."""
        if causes := [self.lost[n] for n in _QUOTED.findall(failure.message) if n in self.lost]:
            return self.errors[causes[0]]
        in_users_code = [
            offset for offset in failure.offsets if self.outline.declaration_at(offset)
        ]
        if in_users_code and (
            earlier := self._refusal_of(self.outline.declaration_at(in_users_code[0]))
        ):
            return self.errors[int(earlier[1])]
        offsets = in_users_code or failure.offsets
        return *(self.outline.place(offsets[0]) if offsets else ("<stdin>", 0)), failure.message

    def _refusal_of(self, function: Declaration | None) -> re.Match[str] | None:
        """Returns the call that stands for the body of a function that failed before."""
        if function is None or function.body is None:
            return None
        return _REFUSED.match(self.outline.text, self.outline.inside(function.body)[0])

    def cut(self, failures: Sequence[ClangError]) -> bool:
        """Cuts out what `failures` point to, and tells whether there was anything."""
        edits: dict[tuple[int, int], str] = {}
        for failure in failures:
            self.errors.append(self.describe(failure))
            for start, end, replacement in self._edits(failure, len(self.errors) - 1):
                edits.setdefault((start, end), replacement)
        return self._apply([(*span, replacement) for span, replacement in edits.items()])

    def _edits(self, failure: ClangError, error: int) -> list[Edit]:
        outline = self.outline
        for offset in failure.offsets:
            if hint := self._refused_hint(offset, failure.message):
                return [(*hint.span(), "")]
            if declaration := outline.declaration_at(offset):
                if declaration.body is not None and offset >= outline.inside(declaration.body)[0]:
                    return self._in_body(declaration, declaration.body, offset, error)
                return self._without(declaration, error)
        return []

    def _refused_hint(self, offset: int, message: str) -> re.Match[str] | None:
        """Returns the `#pragma unroll` that an error is about. nvcc passes over a faulty one."""
        text = self.outline.text
        if _ABOUT_HINT.search(message) and (start := text.rfind("pragma", 0, offset)) > 0:
            offset = start
        return _HINT.match(text, text.rfind("\n", 0, offset) + 1)

    def _in_body(self, function: Declaration, body: int, offset: int, error: int) -> list[Edit]:
        """Returns the edits that refuse a device function, or drop a host function's statement."""
        start, end = self.outline.inside(body)
        if not function.is_host_function or "auto" in function.words:
            if self._refusal_of(function):
                return self._without(function, error)
            if function.words & {"auto", "constexpr"}:
                self.lost |= dict.fromkeys(function.names, error)
            return [(start, end, f"__zoo_refused({error});")]
        statement = self.outline.statement_at(body, offset)
        if statement is None or self.outline.text[statement[0] : statement[1]].strip() in ";0":
            statement = (start, end, "")
        for word in re.findall(r"\w+", self.outline.text[statement[0] : statement[1]]):
            if self.kernels.get(word):
                self.lost.setdefault(word, error)
        return [statement]

    def _without(self, declaration: Declaration, error: int) -> list[Edit]:
        """Returns the edits that drop a declaration, or the class of a member for the device."""
        outline = self.outline
        while declaration.parent and not declaration.is_host_function:
            declaration = declaration.parent
        edits = [(*outline.span(declaration.first, declaration.last), "")]
        if declaration.is_host_function:
            return edits
        error = next((self.lost[name] for name in declaration.names if name in self.lost), error)
        self.lost = dict.fromkeys(declaration.names, error) | self.lost
        # A use could now mean another overload, the primary template or an outer name, silently.
        unsafe = {n for n in declaration.names if declaration.is_function or self._declared[n] > 1}
        for user in outline.declarations if unsafe else ():
            is_class = not user.is_function and user.words & {"struct", "class", "union"}
            if user.is_host_function or is_class or not unsafe & outline.mentions(user):
                continue
            if user.body is not None:
                edits.append((*outline.inside(user.body), f"__zoo_refused({error});"))
            elif not user.is_function and unsafe.isdisjoint(user.names):
                while user.parent:
                    user = user.parent
                self.lost = dict.fromkeys(user.names, error) | self.lost
                edits.append((*outline.span(user.first, user.last), ""))
        return edits
