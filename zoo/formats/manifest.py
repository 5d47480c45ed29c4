"""The YAML file that says how to launch each kernel. docs/formats.md is its reference."""

import itertools
import logging
import math
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from zoo.errors import UserError
from zoo.formats.arguments import Argument, declare
from zoo.formats.case import Case
from zoo.formats.expressions import Setting, count, evaluate
from zoo.formats.faults import Fault, brief, report
from zoo.formats.nodes import (
    Fields,
    NodeError,
    blaming,
    collect,
    compose,
    fields_of,
    items_of,
    text_of,
)
from zoo.formats.sources import LoadedKernel, Reference, find_kernels, read_reference
from zoo.formats.space import (
    AUTO,
    BY,
    GROUP,
    MOST_LISTED,
    Configuration,
    Problem,
    Space,
    check_parameter,
    macros,
    read_setting,
)
from zoo.frontend.languages import language_of
from zoo.kernel import Kernel, Source
from zoo.system.formats import check_version
from zoo.system.sizes import LARGEST, format_shape, parse_shape
from zoo.system.words import abridged

log = logging.getLogger(__name__)

VERSION = 1
MOST_LAUNCHES = 20_000
MOST_NAMES = 256
"""Of one kernel's arguments, and of one size's names."""
TOLERANCE = 1e-3
REQUIRED = ("source", "global", "args")
OPTIONAL = (
    *("kernel", "application", "suite", "flags", "sizes", "wgsizes", "tolerance", "check"),
    *("shared", "launches", "tune", "where"),
)
RESERVED = ("i", "wg", "groups", "random")
_TOO_MANY = f"the launches pass the limit of {MOST_LAUNCHES:,}. Give fewer sizes or values."
_SIDES = ("nx", "ny", "nz")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SHAPE = re.compile(r"[1-9][0-9]*[KMGT]?( *[x\u00d7] *[0-9]+[KMGT]?)+", re.I)

Bindings = dict[str, Any]
"""The values that an entry's expressions may use, by name."""
Extents = tuple[int, ...]


@dataclass(frozen=True)
class _Entry:
    """One item of `kernels`, before its launches are spelled out."""

    fields: Fields
    reference: Reference
    sizes: list[dict[str, list[float]]]
    parameters: dict[str, list[Setting]]
    """The values of `tune`, and those of `wgsizes` as `GROUP`."""
    conditions: list[str]
    position: int

    @property
    def size_count(self) -> int:
        return sum(math.prod(map(len, size.values())) for size in self.sizes)

    @property
    def combinations(self) -> int:
        """The number of its launches before any condition."""
        return self.size_count * math.prod(map(len, self.parameters.values()))

    @property
    def is_tuned(self) -> bool:
        return "tune" in self.fields

    def spaces(self) -> Iterator[Space]:
        """Yields a space for each size. Lists within a size are combined in every way."""
        for size in self.sizes:
            for values in itertools.product(*size.values()):
                yield Space(self.parameters, self.conditions, dict(zip(size, values, strict=True)))

    def reference_for(self, configuration: Configuration) -> Reference:
        """Returns the kernel's reference with a configuration's macros among its flags."""
        flags = (f"-D{name}={value}" for name, value in macros(configuration).items())
        return replace(self.reference, flags=" ".join([self.reference.flags, *flags]).strip())


def _number(node: Node) -> float:
    with blaming(node):
        value = float(evaluate(text_of(node), {}))
        if not abs(value) <= 2**64:
            raise UserError(f"'{brief(text_of(node))}' is too large: the limit is 2**64.")
    return int(value) if value.is_integer() else value


def _numbers(node: Node, may_be_large: bool = True) -> list[Node]:
    """Returns a list's items, and refuses a comma that may be meant to separate thousands."""
    items = items_of(node)
    for first, second in itertools.pairwise(items):
        scalars = isinstance(first, ScalarNode) and isinstance(second, ScalarNode)
        if not scalars or first.end_mark.index + 1 != second.start_mark.index:
            continue
        if match := re.fullmatch(r"([1-9]\d{0,2}),(\d{3})", f"{first.value},{second.value}"):
            factor, rest = divmod(int(match[2]), int(match[1]))
            is_series = not rest and 1 <= factor <= 16  # Such as 64,128,256.
            if match[2].startswith("0") or (may_be_large and not is_series):
                raise NodeError(
                    first,
                    f"{match[0]} could be one number or two. Write {match[1]}{match[2]} for one, "
                    "or put a space after the comma.",
                )
    return items


def _named(node: Node) -> Fields:
    if len(fields := fields_of(node)) > MOST_NAMES:
        raise NodeError(node, f"there are too many names: the limit is {MOST_NAMES}.")
    return fields


def _size(item: Node) -> dict[str, list[float]]:
    """Returns the values of a size's names. A number is `n`, and `64x32` is also `nx` and `ny`."""
    if not isinstance(item, MappingNode) and _SHAPE.fullmatch(text_of(item)):
        with blaming(item):
            sides = parse_shape(text_of(item), "the size")
        sizes = [("n", math.prod(sides)), *zip(_SIDES, sides, strict=False)]
        return {name: [size] for name, size in sizes}
    fields = _named(item) if isinstance(item, MappingNode) else {"n": item}
    for name in fields:
        if name in RESERVED or not name.isidentifier():
            raise NodeError(item, f"'{name}' cannot name a size. Choose another name.")
    return {name: [_number(number) for number in _numbers(value)] for name, value in fields.items()}


def _groups(fields: Fields) -> list[Setting]:
    """Returns each item of `wgsizes` as text. An item that is a list has an expression a side."""
    items = _numbers(fields["wgsizes"], may_be_large=False) if "wgsizes" in fields else []
    return [BY.join(map(text_of, items_of(item))) for item in items] or [AUTO]


def _parameters(node: Node, sizes: list[dict[str, list[float]]]) -> dict[str, list[Setting]]:
    parameters = {}
    for name, values in _named(node).items():
        with blaming(values):
            if name in RESERVED or any(name in size for size in sizes):
                raise UserError(f"'{name}' is taken, so it cannot name a parameter. Rename it.")
            listed = _numbers(values, may_be_large=False)
            parameters[name] = [read_setting(text_of(value)) for value in listed]
            check_parameter(name, parameters[name])
    return parameters


def _grid(node: Node, size: Bindings, local: Extents | None) -> tuple[Extents, Bindings]:
    """Returns the global size, and the names that the arguments may use."""
    names = size | ({"wg": math.prod(local)} if local else {})
    sides = [text_of(side) for side in items_of(node)]
    with blaming(node):
        if len(sides) == 1 and _SHAPE.fullmatch(sides[0]):
            grid = parse_shape(sides[0], "global")
        else:
            grid = tuple(count(side, names) for side in sides)
        if len(grid) > 3 or math.prod(grid) > LARGEST:
            raise UserError("global has more than three dimensions, or over 2**60 work-items.")
        if local and (len(local) != len(grid) or any(map(int.__mod__, grid, local))):
            raise UserError(
                f"the global size {format_shape(grid)} does not divide into work-groups of "
                f"{format_shape(local)}. Give both as many dimensions, and use roundup(n, "
                f"{local[0]}) if the kernel checks its bounds."
            )
    return grid, names | ({"groups": math.prod(grid) // math.prod(local)} if local else {})


def _tolerance(fields: Fields) -> float | None:
    if (check := text_of(fields.get("check")).lower() or "true") not in _TRUTH:
        raise NodeError(fields["check"], "check is true or false.")
    tolerance = _number(fields["tolerance"]) if "tolerance" in fields else TOLERANCE
    if tolerance < 0:
        raise NodeError(fields["tolerance"], "tolerance is negative.")
    return tolerance if _TRUTH[check] else None


def _flags(node: Node | None) -> str:
    """Returns an entry's flags as a shell would have them. Each item of a list is one word."""
    if isinstance(node, SequenceNode):
        return shlex.join(map(text_of, items_of(node)))
    return text_of(node)


def _entry(node: Node, position: int) -> _Entry:
    fields = fields_of(node, REQUIRED + OPTIONAL)
    if missing := [name for name in REQUIRED if name not in fields]:
        raise NodeError(node, f"this kernel has no {' and no '.join(missing)}.")
    sizes = _numbers(fields["sizes"]) if "sizes" in fields else []
    sides = [text_of(side) for side in _numbers(fields["global"])]
    shaped = any(isinstance(size.value, str) and _SHAPE.fullmatch(size.value) for size in sizes)
    if shaped and "n" in sides:
        raise NodeError(
            fields["global"],
            "a size such as 64x32 has the sides nx and ny. Write [nx, ny], or nx * ny for one "
            "dimension.",
        )
    source, kernel = text_of(fields["source"]), text_of(fields.get("kernel"))
    values = [_size(size) for size in sizes] or [{}]
    return _Entry(
        fields,
        Reference(source, kernel, _flags(fields.get("flags"))),
        values,
        (_parameters(fields["tune"], values) if "tune" in fields else {})
        | {GROUP: _groups(fields)},
        [text_of(item) for item in items_of(fields["where"])] if "where" in fields else [],
        position,
    )


def _label(space: Space) -> str:
    return " ".join(f"{name}={value}" for name, value in space.constants.items())


def _optional_count(fields: Fields, key: str, names: Bindings, least: int) -> int:
    """Returns the value of an optional expression, which is `least` by default."""
    if key not in fields or text_of(fields[key]) == str(least):
        return least
    with blaming(fields[key]):
        return count(text_of(fields[key]), names)


def _case(
    entry: _Entry, space: Space, configuration: Configuration, kernel: Kernel, faults: list[Fault]
) -> Case:
    """Returns a launch without its `code`. A faulty argument goes to `faults` instead."""
    fields, label = entry.fields, _label(space)
    with blaming(fields.get("wgsizes", fields["global"])):
        local = space.group(configuration)
    grid, names = _grid(fields["global"], space.names(configuration), local)
    arguments: list[Argument] = []
    for name, node in _named(fields["args"]).items():
        with collect(faults), blaming(node):
            arguments.append(declare(name, text_of(node), names))
    stem = Path(kernel.source.path).stem
    return Case(
        kernel=kernel,
        code="",
        application=text_of(fields.get("application")) or stem,
        suite=text_of(fields.get("suite")),
        size=label,
        names=names,
        global_size=grid,
        local_size=local,
        arguments=tuple(arguments),
        tolerance=_tolerance(fields),
        launches=_optional_count(fields, "launches", names, 1),
        shared=_optional_count(fields, "shared", names, 0),
        entry=entry.position,
        space=f"{stem} {kernel.name} {label}".strip() if entry.is_tuned else "",
    )


def _configurations(entry: _Entry, space: Space) -> list[Configuration]:
    with blaming(entry.fields.get("where", entry.fields["global"])):
        return space.configurations()


def _cases(
    entry: _Entry,
    launches: list[tuple[Space, Configuration]],
    kernels: Mapping[Reference, LoadedKernel | UserError],
    faults: list[Fault],
) -> list[Case]:
    """Returns an entry's launches. Of a tuned entry, those that cannot run are only warned of."""
    cases, left_out, source = [], dict[str, list[Fault]](), entry.fields["source"]
    for space, configuration in launches:
        loaded, case_faults = kernels[entry.reference_for(configuration)], list[Fault]()
        if isinstance(loaded, UserError):
            case_faults.append(NodeError(source, loaded).fault)
            # The launch is still read, since it may have faults of its own.
            loaded = LoadedKernel(Kernel(Source("")), "", ())
        elif not language_of(loaded.kernel.source).is_source:
            raise NodeError(source, "drivers need a kernel's source, and this is LLVM IR.")
        with collect(case_faults):
            case = _case(entry, space, configuration, loaded.kernel, case_faults)
        if not case_faults:
            cases.append(replace(case, code=loaded.code))
            continue
        left_out[" ".join(f"{name}={value}" for name, value in configuration.items())] = case_faults
        if not entry.is_tuned:
            break  # The other sizes would say the same.
    if left_out and not (entry.is_tuned and cases):
        faults += next(iter(left_out.values()))
    elif left_out:
        reasons = [
            f"{label}: {brief(first.message, 300)}" for label, (first, *_) in left_out.items()
        ]
        log.warning("These configurations are left out:\n  %s", abridged(reasons, separator="\n  "))
    return cases


def _entries(path: Path, faults: list[Fault]) -> list[_Entry]:
    if not isinstance(root := compose(path), MappingNode):
        raise UserError(f"{path} is not a manifest, which is YAML with a list under 'kernels:'.")
    entries: list[_Entry] = []
    launches = 0
    with collect(faults):
        if text_of(version := fields_of(root).get("version")) and version:
            check_version(path, _number(version), VERSION)
        fields = fields_of(root, ("version", "kernels"))
        if "kernels" not in fields:
            raise NodeError(root, "'kernels:' is missing.")
        for position, node in enumerate(items_of(fields["kernels"])):
            with collect(faults):
                entries.append(entry := _entry(node, position))
                launches += entry.size_count if entry.is_tuned else entry.combinations
            if launches > MOST_LAUNCHES:
                raise report(path, [*faults, NodeError(node, _TOO_MANY).fault])
    return entries


def read_manifest(path: Path) -> list[Case]:
    """Returns every kernel at every size and configuration, or raises one error with all faults."""
    faults: list[Fault] = []
    launches: list[tuple[_Entry, list[tuple[Space, Configuration]]]] = []
    room = MOST_LAUNCHES
    for entry in _entries(path, faults):
        with collect(faults):
            if entry.combinations > MOST_LISTED:
                raise NodeError(entry.fields["tune"], _TOO_MANY)
            pairs = [
                (space, configuration)
                for space in entry.spaces()
                for configuration in _configurations(entry, space)
            ]
            if (room := room - len(pairs)) < 0:
                raise report(path, [*faults, NodeError(entry.fields["source"], _TOO_MANY).fault])
            launches.append((entry, pairs))
    references = [
        entry.reference_for(configuration)
        for entry, pairs in launches
        for _, configuration in pairs
    ]
    kernels, cases = find_kernels(path.parent, references), []
    for entry, pairs in launches:
        with collect(faults):
            cases += _cases(entry, pairs, kernels, faults)
    if faults:
        raise report(path, dict.fromkeys(faults))
    return cases


def _problem(entry: _Entry, space: Space, kernel: Kernel) -> Problem:
    def case(configuration: Configuration, tuned: Kernel) -> Case:
        faults: list[Fault] = []
        with collect(faults):
            built = _case(entry, space, configuration, tuned, faults)
        if faults:
            raise UserError(f"line {faults[0].line} of the manifest: {faults[0].message}")
        return built

    nodes = [*items_of(entry.fields["global"]), *_named(entry.fields["args"]).values()]
    nodes += [entry.fields[key] for key in ("shared", "launches") if key in entry.fields]
    expressions = " ".join(map(text_of, nodes))
    return Problem(
        kernel, space, lambda c: case(c, kernel).launch, expressions, _label(space), case
    )


def read_problems(path: Path) -> list[Problem]:
    """Returns each entry at each size as a problem to tune. Nothing is compiled yet."""
    faults: list[Fault] = []
    problems = []
    for entry in _entries(path, faults):
        with collect(faults), blaming(entry.fields["source"]):
            source = read_reference(path.parent.resolve(), entry.reference)
            kernel = Kernel(source, entry.reference.kernel or None)
            problems += [_problem(entry, space, kernel) for space in entry.spaces()]
    if faults:
        raise report(path, dict.fromkeys(faults))
    return problems
