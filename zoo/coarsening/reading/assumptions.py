"""What a coarsened kernel assumes of the macros that its driver and its host define.

The kernel is rewritten as it reads under one set of macros. Each condition that could give it, or
anything that it uses, another meaning is restated on the macros that exist before the file's first
line, so that the output can test it there.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from zoo.coarsening.reading.conditionals import (
    Branch,
    Conditional,
    Passage,
    names_in,
    parts,
    read_conditionals,
)
from zoo.coarsening.reading.expansion import ExpandedSource
from zoo.errors import UserError
from zoo.frontend.clang import preprocess

INTEGER = re.compile(r"-?(0[xX][\da-fA-F]+|\d+)[uUlL]*")
_DEFINED = re.compile(r"\bdefined\s*(\(\s*[\w$]+\s*\)|[\w$]+)")
_MAY_BE_AN_ERROR = re.compile(r"[/%]|[\w$]\s*\(")
_OF_COMPILER = re.compile(r"__(has|is)_\w+|_Pragma|__LINE__|__COUNTER__")
# Our clang's answer says little about a driver's for these, so the user is asked. A name that this
# pattern misses is still tested by the output.
_OF_DRIVER = re.compile(r"__\w+|cl_[a-z]+_\w+|FP_FAST_FMA\w*")
_RESERVED = re.compile(r"__|cl_|CL_VERSION_")
_USUALLY_AGREED = {"cl_khr_fp64", "__cplusplus", "__CUDACC__", "__CUDA_ARCH__", "__HIPCC__"}
_VERSIONS = {"__OPENCL_VERSION__", "__OPENCL_C_VERSION__"}


@dataclass(frozen=True)
class MacroAssumptions:
    violations: dict[str, list[str]]
    """Conditions for `#if` under which the output is wrong, each with the macros that it tests."""
    macros: dict[str, str]
    """The values of `-D` that are part of the output, by each macro's name with its parameters."""


class _Dependences:
    """Finds the conditions and the macros that a kernel depends on."""

    def __init__(self, expansion: ExpandedSource, used: Collection[str] | None) -> None:
        self._expansion, self._used, self._macros = expansion, used, expansion.macros
        self._top_level = [
            part
            for path, text in expansion.files().items()
            for part in read_conditionals(text, path)
        ]
        everything = list(parts(self._top_level))
        self._conditionals = [part for part in everything if isinstance(part, Conditional)]
        self._passages = [part for part in everything if isinstance(part, Passage)]
        self._of_files = {passage.macro for passage in self._passages} - {""}
        self._given = {name.partition("(")[0] for name in self._macros.given}
        self._tokens = {token.text for token in expansion.tokens}

    def _tested(self, conditional: Conditional, by_value: bool = False) -> set[str]:
        """Returns the macros that decide a condition; `by_value`, only those whose value does."""
        expanded = self._macros.reach(names_in(_DEFINED.sub(" ", conditional.condition)))
        return (expanded if by_value else expanded | names_in(conditional.condition)) - {"defined"}

    def _is_external(self, conditional: Conditional) -> bool:
        """Tells whether a condition gives the same result before the first line as in its place."""
        fragile = _MAY_BE_AN_ERROR.search(_DEFINED.sub(" ", conditional.condition))
        return not fragile and not self._tested(conditional) & self._of_files

    def _is_needed(self, passage: Passage) -> bool:
        """Tells whether a passage is code, other than a function that the kernel does not call."""
        declaration = passage.declaration
        if self._used is None or not declaration or not declaration.functions:
            return not passage.macro
        hidden = declaration.head & (self._of_files | self._given)
        return bool(hidden) or not declaration.functions.isdisjoint(self._used)

    def _probe(self, branch: Branch, numbers: dict[Conditional, int]) -> Iterator[str]:
        """Yields lines that expand to the result of each condition that may be reached."""
        for part in branch:
            if isinstance(part, Conditional):
                external = self._is_external(part)
                yield f"#if {part.condition if external else 1}\n__holds_{numbers[part]}"
                yield from self._probe(part.then, numbers)
                yield f"#else\n__fails_{numbers[part]}" if external else ""
                yield from self._probe(part.otherwise, numbers)
                yield "#endif"

    def _expand(self, lines: list[str]) -> str:
        probe = replace(self._expansion.source, text="\n".join([*lines, ""]))
        return preprocess(probe, self._expansion.dialect)[0] if lines else ""

    def _results(self) -> dict[Conditional, bool]:
        """Returns the result of each reachable condition. Only an external one's has a meaning."""
        numbers = {conditional: number for number, conditional in enumerate(self._conditionals)}
        text = self._expand(list(self._probe(self._top_level, numbers)))
        results = re.findall(r"__(holds|fails)_(\d+)", text)
        return {self._conditionals[int(number)]: word == "holds" for word, number in results}

    def _initial_values(self, names: list[str]) -> dict[str, str]:
        """Returns what each name expands to before the first line, if it is a macro there."""
        lines = [f"#ifdef {name}\n__value_{n} {name}\n#endif" for n, name in enumerate(names)]
        values = re.findall(r"__value_(\d+)(.*)", self._expand(lines))
        return {names[int(number)]: value.strip() for number, value in values}

    def _deciding(self, reached: Collection[Conditional]) -> tuple[list[Conditional], set[str]]:
        """Returns the conditionals that matter, and the names that the needed code expands."""
        needed = set(filter(self._is_needed, self._passages))
        in_code = self._macros.reach(name for passage in needed for name in passage.names)
        names, deciding = set(in_code), dict[Conditional, None]()
        while True:
            # A pasted name can be that of any macro.
            if any("##" in body for name in names for body in self._macros.bodies.get(name, ())):
                in_code |= self._macros.reach(self._of_files | self._given)
                names |= in_code
            needed.update(passage for passage in self._passages if passage.macro in names)
            new = [
                conditional
                for conditional in reached
                if conditional not in deciding and not needed.isdisjoint(parts([conditional]))
            ]
            if not new:
                return list(deciding), in_code
            deciding |= dict.fromkeys(new)
            names.update(*map(self._tested, new))

    def _require_settled(self, names: set[str], place: str) -> None:
        """Refuses a macro of the compiler, and one of the driver that no flag settles."""
        unsettled = names - self._given - self._macros.given_off - self._of_files - _USUALLY_AGREED
        if name := min(filter(_OF_COMPILER.fullmatch, names), default=""):
            raise UserError(f"{place}: the code depends on {name}. Test a macro in its place.")
        if name := min(filter(_OF_DRIVER.fullmatch, unsettled), default=""):
            remedy = f"-D {name} if your device defines it, or else -U {name}"
            if name in _VERSIONS:
                remedy = f"your device's value, as in -D {name}=300"
            raise UserError(
                f"{place}: the code depends on {name}, which differs between devices. "
                f"Pass {remedy}."
            )

    def assumptions(self) -> MacroAssumptions:
        results = self._results()
        deciding, in_code = self._deciding(results)
        violations: dict[str, list[str]] = {}
        pinned, valued = set[str](), set(in_code)
        for conditional in deciding:
            tested, condition = self._tested(conditional), conditional.condition
            # Every driver defines the versions, so only a comparison tells drivers apart.
            agreed = set() if re.search("[<>=]", condition) else _VERSIONS
            self._require_settled(tested - agreed, conditional.place)
            by_value = self._tested(conditional, by_value=True)
            # A host's value may name one of the file's macros, which the first line cannot expand.
            if self._is_external(conditional) and all(map(_RESERVED.match, by_value)):
                violation = _negated(condition) if results[conditional] else condition
                violations[violation] = sorted(tested)
            else:
                pinned |= tested
                valued |= by_value
        # A name that the code has and its expansion lacks may be a macro of the compiler's.
        vanished = in_code - self._tokens - self._of_files - self._given - {"defined"}
        vanished = {name for name in vanished if not _OF_COMPILER.fullmatch(name)}
        values = self._initial_values(sorted(pinned | vanished))
        frozen = {name for name in vanished if INTEGER.fullmatch(values.get(name, ""))}
        self._require_settled(frozen, self._expansion.source.path)
        for name in sorted(pinned | frozen):
            violation = f"{'!' * (name in values)}defined({name})"
            if name in valued - self._tokens and INTEGER.fullmatch(values.get(name, "")):
                violation += f" || ({name}) != {values[name]}"
            violations[violation] = [name]
        # Defining a macro that is only tested would overrule a host that leaves it out.
        only_tested = set[str]().union(*map(self._tested, self._conditionals)) - valued
        macros = self._macros.given.items()
        return MacroAssumptions(
            {violation: names for violation, names in violations.items() if names},
            {name: value for name, value in macros if name.partition("(")[0] not in only_tested},
        )


def _negated(condition: str) -> str:
    if _DEFINED.fullmatch(condition.removeprefix("!")):
        return condition[1:] if condition.startswith("!") else f"!{condition}"
    return f"!({condition})"


def assumptions_of(expansion: ExpandedSource, used: Collection[str] | None) -> MacroAssumptions:
    """Returns what the output must test, or refuses code that depends on an unknown device.

    `used` has the tokens of the kernel and its helpers, or is None where other functions are
    written out with their macros expanded too.
    """
    return _Dependences(expansion, used).assumptions()
