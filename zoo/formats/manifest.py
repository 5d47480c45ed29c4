"""The YAML file that says how to launch each kernel. docs/formats.md is its reference."""

import itertools
import logging
import math
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from zoo.errors import UserError
from zoo.formats.arguments import Argument, declare
from zoo.formats.case import Case
from zoo.formats.expressions import count, evaluate
from zoo.formats.faults import Fault, brief, report
from zoo.formats.nodes import Fields, Misplaced, at, collect, compose, fields_of, items_of, text_of
from zoo.formats.sources import Found, Reference, find_kernels
from zoo.system.formats import check_version
from zoo.system.sizes import LARGEST, format_shape, parse_shape

log = logging.getLogger(__name__)

VERSION = 1
MOST_LAUNCHES = 20_000
MOST_NAMES = 256
"""Of one kernel's arguments, and of one size's names."""
TOLERANCE = 1e-3
REQUIRED = ("source", "global", "args")
OPTIONAL = ("kernel", "application", "suite", "flags", "sizes", "wgsizes", "tolerance", "check")
RESERVED = ("i", "wg", "groups", "random")
_SIDES = ("nx", "ny", "nz")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SHAPE = re.compile(r"[1-9][0-9]*[KMGT]?( *[x\u00d7] *[0-9]+[KMGT]?)+", re.I)

Size = dict[str, float]
Extents = tuple[int, ...]


@dataclass(frozen=True)
class _Entry:
    """One item of `kernels`, before its launches are spelled out."""

    fields: Fields
    reference: Reference
    sizes: list[dict[str, list[float]]]
    shapes: list[Extents | None]

    @property
    def launches(self) -> int:
        return len(self.shapes) * sum(math.prod(map(len, size.values())) for size in self.sizes)


def _number(node: Node) -> float:
    with at(node):
        value = float(evaluate(text_of(node), {}))
        if not abs(value) <= 2**64:
            raise UserError(f"'{brief(text_of(node))}' is too large: the limit is 2**64.")
    return int(value) if value.is_integer() else value


def _numbers(node: Node) -> list[Node]:
    """A list's items, with a warning where a comma may be meant to separate thousands."""
    items = items_of(node)
    for first, second in itertools.pairwise(items):
        scalars = isinstance(first, ScalarNode) and isinstance(second, ScalarNode)
        if not scalars or first.end_mark.index + 1 != second.start_mark.index:
            continue
        if match := re.fullmatch(r"([1-9]\d{0,2}),(\d{3})", f"{first.value},{second.value}"):
            factor, rest = divmod(int(match[2]), int(match[1]))
            if rest or not 1 <= factor <= 16:  # Else it is a series, such as 64,128,256.
                log.warning(
                    "Line %d of the manifest: %s is taken as two numbers. Write %s for one, or "
                    "put a space after the comma.",
                    *(first.start_mark.line + 1, match[0], match[1] + match[2]),
                )
    return items


def _named(node: Node) -> Fields:
    if len(fields := fields_of(node)) > MOST_NAMES:
        raise Misplaced(node, f"there are too many names: the limit is {MOST_NAMES}.")
    return fields


def _size(item: Node) -> dict[str, list[float]]:
    """A bare number is `n`. `64x32` is `nx` and `ny`, with their product as `n`."""
    if not isinstance(item, MappingNode) and _SHAPE.fullmatch(text_of(item)):
        with at(item):
            sides = parse_shape(text_of(item), "the size")
        sizes = [("n", math.prod(sides)), *zip(_SIDES, sides, strict=False)]
        return {name: [size] for name, size in sizes}
    fields = _named(item) if isinstance(item, MappingNode) else {"n": item}
    for name in fields:
        if name in RESERVED or not name.isidentifier():
            raise Misplaced(item, f"'{name}' cannot name a size. Choose another name.")
    return {name: [_number(each) for each in _numbers(value)] for name, value in fields.items()}


def _shape(node: Node) -> Extents | None:
    with at(node):
        return None if text_of(node).lower() == "auto" else parse_shape(text_of(node), "wgsizes")


def _grid(node: Node, size: Size, local: Extents | None) -> tuple[Extents, Size]:
    """The global size, and the names that the arguments may use."""
    names = size | ({"wg": math.prod(local)} if local else {})
    sides = [text_of(side) for side in items_of(node)]
    with at(node):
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
        raise Misplaced(fields["check"], "check is true or false.")
    tolerance = _number(fields["tolerance"]) if "tolerance" in fields else TOLERANCE
    if tolerance < 0:
        raise Misplaced(fields["tolerance"], "tolerance is negative.")
    return tolerance if _TRUTH[check] else None


def _flags(node: Node | None) -> str:
    """As a shell would have them. Each item of a list is one word, whatever it holds."""
    if isinstance(node, SequenceNode):
        return shlex.join(map(text_of, items_of(node)))
    return text_of(node)


def _entry(node: Node) -> _Entry:
    fields = fields_of(node, REQUIRED + OPTIONAL)
    if missing := [name for name in REQUIRED if name not in fields]:
        raise Misplaced(node, f"this kernel has no {' and no '.join(missing)}.")
    sizes = _numbers(fields["sizes"]) if "sizes" in fields else []
    sides = [text_of(side) for side in _numbers(fields["global"])]
    shaped = any(isinstance(size.value, str) and _SHAPE.fullmatch(size.value) for size in sizes)
    if shaped and "n" in sides:
        raise Misplaced(
            fields["global"],
            "a size such as 64x32 has the sides nx and ny. Write [nx, ny], or nx * ny for one "
            "dimension.",
        )
    source, kernel = text_of(fields["source"]), text_of(fields.get("kernel"))
    return _Entry(
        fields,
        Reference(source, kernel, _flags(fields.get("flags"))),
        [_size(size) for size in sizes] or [{}],
        [_shape(item) for item in _numbers(fields["wgsizes"])] if "wgsizes" in fields else [None],
    )


def _cases(entry: _Entry, found: Found | UserError, faults: list[Fault]) -> list[Case]:
    """Lists within a size are combined in every way, and each size with each work-group size."""
    fields = entry.fields
    if isinstance(found, UserError):
        faults.append(Misplaced(fields["source"], found).fault)
    elif found.kernel.source.language != "cl":
        raise Misplaced(fields["source"], "drivers need OpenCL C, and this is LLVM IR.")
    tolerance, declarations = _tolerance(fields), _named(fields["args"])
    sizes = (
        dict(zip(size, values, strict=True))
        for size in entry.sizes
        for values in itertools.product(*size.values())
    )
    cases = []
    for size, local in itertools.product(sizes, entry.shapes):
        grid, names = _grid(fields["global"], size, local)
        arguments: list[Argument] = []
        for name, node in declarations.items():
            with collect(faults), at(node):
                arguments.append(declare(name, text_of(node), names))
        if isinstance(found, UserError) or len(arguments) < len(declarations):
            break  # The other sizes would say the same.
        case = Case(
            kernel=found.kernel,
            code=found.code,
            application=text_of(fields.get("application")) or Path(found.kernel.source.path).stem,
            suite=text_of(fields.get("suite")),
            size=" ".join(f"{name}={value}" for name, value in size.items()),
            names=names,
            global_size=grid,
            local_size=local,
            arguments=tuple(arguments),
            tolerance=tolerance,
        )
        cases.append(case)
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
            raise Misplaced(root, "'kernels:' is missing.")
        for node in items_of(fields["kernels"]):
            with collect(faults):
                entries.append(_entry(node))
                launches += entries[-1].launches
            if launches > MOST_LAUNCHES:
                message = f"the launches pass the limit of {MOST_LAUNCHES:,}. Give fewer sizes."
                raise report(path, [*faults, Misplaced(node, message).fault])
    return entries


def read_manifest(path: Path) -> list[Case]:
    """Every kernel at every size and work-group size, or one error with all faults."""
    cases: list[Case] = []
    faults: list[Fault] = []
    entries = _entries(path, faults)
    found = find_kernels(path.parent, [entry.reference for entry in entries])
    for entry in entries:
        with collect(faults):
            cases += _cases(entry, found[entry.reference], faults)
    if faults:
        raise report(path, dict.fromkeys(faults))
    return cases
