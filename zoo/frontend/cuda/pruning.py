"""Cut out of a program what does not compile, so that the kernels that need none of it still do.

Host code matters only for the kernel templates that it instantiates, so most of it is emptied at
once, and a statement of the rest is dropped where it fails. Device code never just goes: a function
whose body fails calls `__zoo_refused`, which refuses each kernel that reaches it. A declaration
that fails goes whole, and what uses it then fails in turn.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from zoo.frontend.cuda.outline import LINE_MARKER, Declaration, Outline

_NOT_A_LINE = re.compile(rf"({LINE_MARKER.pattern})|[^\n]+", re.M)
_QUOTED = re.compile(r"'([\w$]+)[<']")
_REFUSED = re.compile(r"__zoo_refused\((\d+)\)")
_HINT = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(?:no)?unroll.*", re.M)
_ABOUT_HINT = re.compile(r"'#pragma (no)?unroll")

Edit = tuple[int, int, str]
"""The offsets of some text, and what replaces it."""


@dataclass(frozen=True)
class Failure:
    """One of clang's errors."""

    message: str
    offsets: tuple[int, ...]
    """Where it lies in the text, and then each use that had a template instantiated."""


class Pruned:
    """A preprocessed program, which `cut` brings closer to compiling."""

    def __init__(self, text: str, instantiates: bool) -> None:
        """Without `instantiates`, the host's launches are emptied too."""
        self.outline = Outline(text)
        self._qualify_specialisations()
        self.errors: list[tuple[str, int, str]] = []
        """The file, line and message of each, by the number that `__zoo_refused` is given."""
        self.lost: dict[str, int] = {}
        """The error of each name whose declaration has gone."""
        outer = (d for d in self.outline.declarations if not d.parent)
        self._declared = Counter(name for declaration in outer for name in set(declaration.names))
        kernels = [d for d in self.outline.declarations if "__global__" in d.words]
        self.kernels = {name: d.is_template for d in kernels for name in d.names[:1]}
        """The kernels that the text declares, and whether each is a template."""
        self.templates = sorted(
            {d.namespace + n for d in kernels for n in d.names[:1] if d.is_template}
        )
        self._empty_host({name for name in self.kernels if self.kernels[name] and instantiates})

    def _qualify_specialisations(self) -> None:
        """In nvcc a specialisation runs where its template does. Clang has to be told."""
        qualifiers: dict[str, set[str]] = {}
        edits = []
        for function in self.outline.declarations:
            if function.is_function and function.is_template and function.names:
                own = function.words & {"__global__", "__device__", "__host__"}
                if (offset := self.outline.after_specialisation(function)) is None:
                    qualifiers[function.names[0]] = own
                elif not own and (inherited := qualifiers.get(function.names[0])):
                    edits.append((offset, offset, f" {' '.join(sorted(inherited))} "))
        self._apply(edits)

    def _empty_host(self, templates: set[str]) -> None:
        """Empty each host function that cannot lead to an instance of one of `templates`."""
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
        """Make the edits, keeping every line where it was, and return whether the text changed."""
        text, pieces, position = self.outline.text, [], 0
        for start, end, replacement in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
            if start >= position:
                lines = _NOT_A_LINE.sub(lambda match: match[1] or "", text[start:end])
                pieces += [text[position:start], replacement, lines]
                position = end
        edited = "".join([*pieces, text[position:]])
        if edited != text:
            self.outline = Outline(edited)
        return edited != text

    def describe(self, failure: Failure) -> tuple[str, int, str]:
        """Return the file, line and message of a failure, or of the earlier one that caused it."""
        if causes := [self.lost[n] for n in _QUOTED.findall(failure.message) if n in self.lost]:
            return self.errors[causes[0]]
        own = [offset for offset in failure.offsets if self.outline.declaration_at(offset)]
        if own and (earlier := self._refusal_of(self.outline.declaration_at(own[0]))):
            return self.errors[int(earlier[1])]
        offsets = own or failure.offsets
        return *(self.outline.place(offsets[0]) if offsets else ("<stdin>", 0)), failure.message

    def _refusal_of(self, function: Declaration | None) -> re.Match[str] | None:
        """Return the call that stands for the body of a function that failed before."""
        if function is None or function.body is None:
            return None
        return _REFUSED.match(self.outline.text, self.outline.inside(function.body)[0])

    def cut(self, failures: Sequence[Failure]) -> bool:
        """Cut out what `failures` point to, and return whether there was anything."""
        edits: dict[tuple[int, int], str] = {}
        for failure in failures:
            self.errors.append(self.describe(failure))
            for start, end, replacement in self._edits(failure, len(self.errors) - 1):
                edits.setdefault((start, end), replacement)
        return self._apply([(*span, replacement) for span, replacement in edits.items()])

    def _edits(self, failure: Failure, error: int) -> list[Edit]:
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
        """nvcc passes over a `#pragma unroll` that has no loop or a count that it cannot use."""
        text = self.outline.text
        if _ABOUT_HINT.search(message) and (start := text.rfind("pragma", 0, offset)) > 0:
            offset = start
        return _HINT.match(text, text.rfind("\n", 0, offset) + 1)

    def _in_body(self, function: Declaration, body: int, offset: int, error: int) -> list[Edit]:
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
        """Drop a declaration. A class goes whole, unless only a function of the host's fails."""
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
