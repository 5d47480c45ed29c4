"""A tuning space: every combination of some parameters' values that passes some conditions."""

import itertools
import math
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from zoo.errors import UserError, attempt, successes
from zoo.formats.case import Case
from zoo.formats.expressions import Setting, count, holds
from zoo.formats.faults import brief
from zoo.kernel import Kernel, Launch
from zoo.system.sizes import parse_shape, read_size

GROUP, FACTOR = "work-group", "coarsening factor"
"""The two parameters that are no macros. No macro can have these names."""
AUTO = "auto"
"""The value of `GROUP` with which the driver chooses the work-group size."""
BY = "\u00d7"
"""The sign between the sides of a work-group that, unlike an `x`, cannot be part of a name."""
MOST_LISTED = 200_000
"""Of a space with more combinations than this, only so many are drawn to start a search from."""
MOST_VALUES = 4096
_NAME = re.compile(r"[A-Za-z_]\w*")
_WORD = re.compile(r"[\w.+-]+")

Configuration = Mapping[str, Setting]
"""One value for each parameter of a space."""


def read_setting(text: str) -> Setting:
    """Returns a parameter's value as a number if it is one, and else as the word for its macro."""
    text = text.strip()
    if not _WORD.fullmatch(text):
        raise UserError(f"'{brief(text)}' is no value of a parameter. Give a number or a word.")
    number = read_size(text)
    if number is None or not abs(number) < 2**63:
        return text
    # A macro of 1.0 must stay a floating-point number.
    return int(number) if number.is_integer() and "." not in text else number


def check_parameter(name: str, values: Sequence[Setting]) -> None:
    """Refuses a parameter that cannot be a macro, or whose values are missing or repeat."""
    if not _NAME.fullmatch(name):
        raise UserError(f"'{brief(name)}' cannot name a macro. Use letters, digits and _.")
    if not 1 <= len(values) <= MOST_VALUES:
        raise UserError(f"{name} has {len(values):,} values. Give from 1 to {MOST_VALUES:,}.")
    if len(set(values)) < len(values):
        raise UserError(f"{name} has a value twice. Give each once.")


def macros(configuration: Configuration) -> dict[str, Setting]:
    """Returns the parameters that are passed with -D."""
    return {name: value for name, value in configuration.items() if name not in (GROUP, FACTOR)}


def names_in(text: str) -> set[str]:
    """Returns the identifiers of an expression, or of a source."""
    return set(_NAME.findall(text))


def read_group(text: str, names: Mapping[str, Setting]) -> tuple[int, ...] | None:
    """Returns the sides of `16x16`, `TILE x TILE` or `TILExTILE`, or None for `auto`."""
    if text.lower() == AUTO:
        return None
    plain = attempt(partial(parse_shape, what="The work-group size"), text)
    if not isinstance(plain, UserError):
        return plain
    # An `x` may be part of a name, so each way to cut the text is tried.
    marks = [position for position, letter in enumerate(text) if letter == "x"][:12]
    cuts = [[-1, *ends, len(text)] for n in range(3) for ends in itertools.combinations(marks, n)]
    ways = [[text[start + 1 : end] for start, end in itertools.pairwise(cut)] for cut in cuts]
    readings = [
        attempt(lambda sides: tuple(count(side, names) for side in sides), sides)
        for sides in ([text.split(BY)] if BY in text else ways)
    ]
    if sound := successes(readings):
        return sound[0]
    raise UserError(readings[0]) if any(name in text for name in names) else plain


@dataclass(frozen=True)
class Space:
    """The parameters of a kernel with their values, and the conditions on them.

    A condition may use the parameters, the `constants`, and `wg` for a work-group's items.
    """

    parameters: Mapping[str, Sequence[Setting]]
    """The values of each macro, of `GROUP` as `read_group` takes them, and perhaps of `FACTOR`."""
    conditions: Sequence[str] = ()
    constants: Mapping[str, float] = field(default_factory=dict)

    @property
    def combinations(self) -> int:
        """The number of configurations before any condition."""
        return math.prod(map(len, self.parameters.values()))

    def names(self, configuration: Configuration) -> dict[str, Setting]:
        """Returns the constants and the macros, which the space's expressions may use."""
        return {**self.constants, **macros(configuration)}

    def group(self, configuration: Configuration) -> tuple[int, ...] | None:
        """Returns a configuration's work-group size, or None where the driver chooses."""
        return read_group(str(configuration[GROUP]), self.names(configuration))

    @cached_property
    def _tests(self) -> dict[str, Callable[[Configuration], bool]]:
        """Each condition as a function, which is worked out once for the values that it reads."""

        def test(condition: str) -> Callable[[Configuration], bool]:
            read, known = names_in(condition), dict[tuple[Setting, ...], bool]()
            groups = " ".join(map(str, self.parameters[GROUP])) if "wg" in read else ""
            used = [name for name in self.parameters if name in read or name in groups]
            used += [GROUP] if groups else []

            def passes(configuration: Configuration) -> bool:
                if (key := tuple(configuration[name] for name in used)) not in known:
                    group = self.group(configuration) if groups else None
                    items = {"wg": math.prod(group)} if group else {}
                    known[key] = holds(condition, self.names(configuration) | items)
                return known[key]

            return passes

        return {condition: test(condition) for condition in self.conditions}

    def allows(self, configuration: Configuration) -> bool:
        return all(test(configuration) for test in self._tests.values())

    def configurations(self) -> list[Configuration]:
        """Returns the configurations that pass the conditions. A vast space is only sampled."""
        columns = list(self.parameters.values())
        rows: Iterator[tuple[Setting, ...]] = itertools.product(*columns)
        if self.combinations > MOST_LISTED:
            choice = random.Random(0).choice
            rows = iter({tuple(map(choice, columns)): None for _ in range(MOST_LISTED)})
        left: list[Configuration] = [dict(zip(self.parameters, row, strict=True)) for row in rows]
        for condition, test in self._tests.items():
            before, left = len(left), list(filter(test, left))
            if not left:
                raise UserError(
                    f"The space is empty: none of the {before:,} configurations that reach the "
                    f"condition '{brief(condition)}' passes it. Loosen that, or add values."
                )
        return left

    def neighbours(self, configuration: Configuration) -> Iterator[Configuration]:
        """Yields the configurations that differ in one parameter and pass the conditions."""
        for name, values in self.parameters.items():
            others = ({**configuration, name: v} for v in values if v != configuration[name])
            yield from filter(self.allows, others)


@dataclass(frozen=True)
class Problem:
    """One kernel to tune for one job, as options, a manifest's entry or a T1 file describe it."""

    kernel: Kernel
    """The kernel, whose source lacks the parameters' macros and so may not compile as it is."""
    space: Space
    launch: Callable[[Configuration], Launch]
    """Returns a configuration's launch, or raises why it has none."""
    expressions: str = ""
    """The text of the launch's expressions, which shows the parameters that they use."""
    size: str = ""
    """The manifest's size, such as `n=256`."""
    case: Callable[[Configuration, Kernel], Case] | None = None
    """Returns a configuration with its buffers, where they are known so that it can be run."""
    notes: Sequence[str] = ()
