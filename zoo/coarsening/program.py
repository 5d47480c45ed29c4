"""The coarsened kernel, with the new versions of its helpers."""

import re
from collections.abc import Sequence

from zoo.coarsening.divergence import Divergence
from zoo.coarsening.effects import Effects, check_lockstep
from zoo.coarsening.geometry import Merge
from zoo.coarsening.printer import Names, Printer, braced, wrapped
from zoo.coarsening.reading.document import Document
from zoo.coarsening.reading.tree import Definition
from zoo.coarsening.structure import structure
from zoo.coarsening.writer import Joint, Writer

_SIZES = re.compile(r"(reqd_work_group_size|work_group_size_hint)(?:__)? ?\(")


def _with_sizes_divided(header: str, how: Merge) -> str:
    for match in reversed(list(_SIZES.finditer(header))):
        depth, stops = 0, [match.end() - 1]
        for index in range(match.end(), len(header)):
            depth += (header[index] == "(") - (header[index] == ")")
            if depth < 0 or (header[index] == "," and not depth):
                stops.append(index)
            if depth < 0:
                break
        start, end = stops[how.dimension] + 1, stops[how.dimension + 1]
        size = header[start:end].strip()
        if size.isdecimal() and not size.startswith("0"):
            size = str(max(int(size) // how.factor, 1))
        else:
            size = size if size.isidentifier() else f"({size})"
            # A hint, unlike a requirement, need not be a multiple of the factor.
            size = f"({size} + {how.factor - 1})" if "hint" in match[1] else size
            size = f"{size} / {how.factor}"
        header = f"{header[:start]}{' ' * (how.dimension > 0)}{size}{header[end:]}"
    return header


class Coarsener:
    def __init__(self, document: Document, how: Merge) -> None:
        self._kernel, self._how = document.kernel, how
        self._names = Names(document.words, how.factor)
        self._effects = Effects(how.dimension)
        self._singles: dict[Definition, str] = {}
        self._joints: dict[tuple[Definition, tuple[bool, ...]], Joint] = {}
        self._helpers: dict[str, list[str]] = {}
        """Callees come before their callers."""

    def code(self) -> tuple[str, str]:
        """The new helpers, and the kernel."""
        kernel = self._kernel
        self._effects.of_all(kernel.body)
        check_lockstep(kernel)
        _, body, _ = self._together(kernel, [False] * len(kernel.parameters))
        lines = braced(_with_sizes_divided(kernel.header, self._how), body)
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
        """The parameters and the body of a function for all copies, and whether they share work."""
        code = structure(function, self._names.once)
        given = [each.variable for each, own in zip(code.parameters, varying, strict=True) if own]
        divergence = Divergence(code, given, self._effects)
        printer = Printer(self._how, self._names, self._effects, self._single, divergence.varying)
        plain = Printer(self._how, self._names, self._effects, self._single)
        copies = range(self._how.factor)
        parameters, start = [], []
        for each in code.parameters:
            if each.variable in given:
                parameters += [printer.declarator(each, copy) for copy in copies]
                continue
            parameters.append(plain.declarator(each))
            if each.variable in divergence.varying:
                start += [f"{printer.declarator(each, c)} = {each.variable.name};" for c in copies]
        if code.result.name:
            parameters += [f"{function.result} *{printer.variable(code.result, c)}" for c in copies]
        writer = Writer(len(copies), self._names, self._effects, divergence, printer, self._joint)
        body = writer.statements(code.body, [])
        # A pragma such as FP_CONTRACT has to come first.
        first = next(
            (
                i
                for i, line in enumerate(body)
                if not line.startswith("#pragma STDC") and not line.startswith("#pragma OPENCL")
            ),
            0,
        )
        body[first:first] = [*printer.prologue(), *start]
        return parameters, body, writer.shared_loads + writer.shared_loops > 0

    def _joint(self, helper: Definition, varying: tuple[bool, ...]) -> Joint:
        if (helper, varying) not in self._joints:
            parameters, body, shares = self._together(helper, varying)
            name = self._names.fresh(f"{helper.name}_x{self._how.factor}")
            self._helpers[name] = [
                f"// {helper.name} for all copies at once.",
                *braced(f"void {name}({', '.join(parameters) or 'void'})", body),
            ]
            self._joints[helper, varying] = Joint(name, shares)
        return self._joints[helper, varying]

    def _single(self, helper: Definition) -> str:
        if helper not in self._singles:
            printer = Printer(self._how, self._names, self._effects, self._single)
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
