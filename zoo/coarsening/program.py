"""The coarsened kernel, with the new versions of its helpers."""

import itertools
import re
from collections.abc import Sequence

from zoo.coarsening.divergence import Divergence
from zoo.coarsening.effects import Effects, check_lockstep
from zoo.coarsening.geometry import Merge
from zoo.coarsening.printer import Names, Printer, braced, wrapped
from zoo.coarsening.reading.document import Document
from zoo.coarsening.reading.tree import Definition, declared
from zoo.coarsening.structure import structure
from zoo.coarsening.writer import JointHelper, Writer

_SIZES = re.compile(r"(reqd_work_group_size|work_group_size_hint)(?:__)? ?\(")


def _with_sizes_divided(header: str, merge: Merge) -> str:
    """Returns a kernel's header with the work-group sizes in its attributes divided."""
    for match in reversed(list(_SIZES.finditer(header))):
        depth, stops = 0, [match.end() - 1]
        for index in range(match.end(), len(header)):
            depth += (header[index] == "(") - (header[index] == ")")
            if depth < 0 or (header[index] == "," and not depth):
                stops.append(index)
            if depth < 0:
                break
        start, end = stops[merge.dimension] + 1, stops[merge.dimension + 1]
        size = header[start:end].strip()
        if size.isdecimal() and not size.startswith("0"):
            size = str(max(int(size) // merge.factor, 1))
        else:
            size = size if size.isidentifier() else f"({size})"
            # A hint, unlike a requirement, need not be a multiple of the factor.
            size = f"({size} + {merge.factor - 1})" if "hint" in match[1] else size
            size = f"{size} / {merge.factor}"
        header = f"{header[:start]}{' ' * (merge.dimension > 0)}{size}{header[end:]}"
    return header


class Coarsener:
    """Writes a kernel for all copies, and the versions of its helpers that this needs."""

    def __init__(self, document: Document, merge: Merge) -> None:
        self._kernel, self._merge = document.kernel, merge
        self._names = Names(document.words, merge.factor)
        self._effects = Effects(merge.dimension)
        self._singles: dict[Definition, str] = {}
        self._joints: dict[tuple[Definition, tuple[bool, ...]], JointHelper] = {}
        self._helpers: dict[str, list[str]] = {}
        """The lines of each new helper by its name, with callees before their callers."""

    def code(self) -> tuple[str, str]:
        """Returns the text of the new helpers that are called, and that of the kernel."""
        kernel = self._kernel
        self._effects.of_all(kernel.body)
        check_lockstep(kernel)
        _, body, _ = self._together(kernel, [False] * len(kernel.parameters))
        lines = braced(_with_sizes_divided(kernel.header, self._merge), body)
        helpers: list[str] = []
        called = set(re.findall(r"\w+", "\n".join(lines)))
        for name, helper in reversed(self._helpers.items()):
            if name in called:
                helpers[:0] = [*helper, ""]
                called.update(re.findall(r"\w+", "\n".join(helper)))
        return self._text(helpers), self._text(lines)

    @staticmethod
    def _text(lines: list[str]) -> str:
        return "".join(f"{row}\n" for line in lines for row in wrapped(line))

    def _together(
        self, function: Definition, varying: Sequence[bool]
    ) -> tuple[list[str], list[str], bool]:
        """Returns a function's parameters and body for all copies, and whether they share work."""
        code = structure(function, self._names.once)
        given = list(itertools.compress(declared(code.parameters), varying))
        divergence = Divergence(code, given, self._effects)
        printer = Printer(self._merge, self._names, self._effects, self._single, divergence.varying)
        plain = Printer(self._merge, self._names, self._effects, self._single)
        copies = range(self._merge.factor)
        parameters, start = [], []
        for parameter in code.parameters:
            if parameter.variable in given:
                parameters += [printer.declarator(parameter, copy) for copy in copies]
                continue
            parameters.append(plain.declarator(parameter))
            if parameter.variable in divergence.varying:
                name = parameter.variable.name
                start += [f"{printer.declarator(parameter, copy)} = {name};" for copy in copies]
        if code.result.name:
            parameters += [f"{function.result} *{printer.variable(code.result, c)}" for c in copies]
        writer = Writer(len(copies), self._names, self._effects, divergence, printer, self._joint)
        body = writer.statements(code.body, [])
        # A pragma such as FP_CONTRACT has to come first.
        leading = ("#pragma STDC", "#pragma OPENCL")
        first = next((index for index, line in enumerate(body) if not line.startswith(leading)), 0)
        body[first:first] = [*printer.prologue(), *start]
        return parameters, body, writer.shared_loads + writer.shared_loops > 0

    def _joint(self, helper: Definition, varying: tuple[bool, ...]) -> JointHelper:
        """Returns the version of a helper for all copies, given which of its arguments vary."""
        if (helper, varying) not in self._joints:
            parameters, body, shares = self._together(helper, varying)
            name = self._names.fresh(f"{helper.name}_x{self._merge.factor}")
            self._helpers[name] = [
                f"// {helper.name} for all copies at once.",
                *braced(f"void {name}({', '.join(parameters) or 'void'})", body),
            ]
            self._joints[helper, varying] = JointHelper(name, shares)
        return self._joints[helper, varying]

    def _single(self, helper: Definition) -> str:
        """Returns the name of the version of a helper that is told which copy calls it."""
        if helper not in self._singles:
            printer = Printer(self._merge, self._names, self._effects, self._single)
            copy = self._names.once("copy")
            parameters = [*map(printer.declarator, helper.parameters), f"uint {copy}"]
            body = printer.statements(helper.body, copy, comments=True)
            name = self._singles[helper] = self._names.fresh(f"{helper.name}_for_copy")
            head = f"{helper.result} {name}({', '.join(parameters)})"
            self._helpers[name] = [
                f"// {helper.name}, with the ids and sizes of the original launch.",
                *braced(head, [*printer.prologue(copy), *body]),
            ]
        return self._singles[helper]
