"""Reads a tuning problem in the T1 format of the Open Autotuning schemas.

The schema is at https://github.com/odgaard/TuningSchema. Kernel Tuner adds `ProblemSize` and the
`GridDiv` keys, which give the grid where they are present. Expressions are walked, never run.
"""

import ast
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from zoo.errors import UserError
from zoo.formats.expressions import Setting, count, evaluate, parse
from zoo.formats.faults import brief
from zoo.formats.sources import Reference, read_reference
from zoo.formats.space import (
    BY,
    GROUP,
    MOST_VALUES,
    Configuration,
    Problem,
    Space,
    check_parameter,
    read_setting,
)
from zoo.kernel import Kernel, Launch
from zoo.system.schema import decode
from zoo.system.text import MIB, read_text

_AXES = "XYZ"
_FOR_MEASURING = ("Search", "Budget")
_TYPE_BYTES = {"bool": 1, "half": 2, "float": 4, "double": 8}


@dataclass(frozen=True)
class _Parameter:
    Name: str
    Values: str | Sequence[int | float | str]
    Default: Any = None


@dataclass(frozen=True)
class _Condition:
    Expression: str


@dataclass(frozen=True)
class _ConfigurationSpace:
    TuningParameters: Sequence[_Parameter]
    Conditions: Sequence[_Condition] = ()


@dataclass(frozen=True)
class _KernelArgument:
    Type: str
    MemoryType: Literal["Scalar", "Vector", "Local", "Symbol"]
    Name: str = ""
    Size: int | str = 1
    TypeSize: int | None = None
    FillValue: int | float | None = None

    @property
    def element_bytes(self) -> int:
        match = re.fullmatch(r"u?int(\d+)|(bool|half|float|double)(\d*)", self.Type)
        if self.TypeSize or not match:
            return self.TypeSize or 1
        return int(match[1]) // 8 if match[1] else _TYPE_BYTES[match[2]] * int(match[3] or 1)


@dataclass(frozen=True)
class _KernelSpecification:
    Language: Literal["OpenCL", "CUDA", "HIP"]
    KernelName: str
    KernelFile: str
    GlobalSize: Mapping[str, int | str]
    LocalSize: Mapping[str, int | str]
    GlobalSizeType: str | None = None
    CompilerOptions: Sequence[str] = ()
    SharedMemory: int = 0
    Arguments: Sequence[_KernelArgument] = ()
    ProblemSize: Sequence[int] | int = ()
    GridDivX: Sequence[int | str] = ()
    GridDivY: Sequence[int | str] = ()
    GridDivZ: Sequence[int | str] = ()


@dataclass(frozen=True)
class _T1File:
    ConfigurationSpace: _ConfigurationSpace
    KernelSpecification: _KernelSpecification


def _value(node: ast.expr, names: Mapping[str, Setting]) -> Setting:
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bool):
        return read_setting(node.value) if isinstance(node.value, str) else int(node.value)
    number: Setting = np.asarray(evaluate(ast.unparse(node), names)).item()
    return number


def _values(node: ast.expr) -> Iterator[Setting]:
    """Yields the items of a list, a `range`, a comprehension over one, or a sum of such lists."""
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items):
            yield from (_value(item, {}) for item in items)
        case ast.Call(func=ast.Name(id="list"), args=[inner], keywords=[]):
            yield from _values(inner)
        case ast.Call(func=ast.Name(id="range"), args=[_, *_] as ends, keywords=[]):
            bounds = [_value(end, {}) for end in ends]
            if len(bounds) > 3 or bounds[2:] == [0] or not all(type(b) is int for b in bounds):
                raise UserError(f"'{brief(ast.unparse(node))}' is no range of whole numbers.")
            yield from range(*map(int, bounds))[: MOST_VALUES + 1]
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            yield from (*_values(left), *_values(right))
        case ast.ListComp(
            elt=item, generators=[ast.comprehension(target=ast.Name(id=name), iter=inner, ifs=[])]
        ):
            yield from (_value(item, {name: value}) for value in _values(inner))
        case _:
            raise UserError(
                f"'{brief(ast.unparse(node))}' is not a list of values, a range, or a "
                "comprehension over one. Write the values out."
            )


def _settings(parameter: _Parameter) -> list[Setting]:
    """Returns a parameter's values with its default first, so that this wins a tie."""
    text = parameter.Values if isinstance(parameter.Values, str) else repr(list(parameter.Values))
    values = list(dict.fromkeys(_values(parse(text))))
    check_parameter(parameter.Name, values)
    return sorted(values, key=lambda value: value != parameter.Default)


class _Launches:
    """Works out the launch of each configuration. A tuner times the kernel without its copies."""

    def __init__(self, kernel: _KernelSpecification, parameters: Mapping[str, Sequence[Setting]]):
        self._kernel, self._parameters = kernel, parameters
        size = kernel.ProblemSize
        self._problem = (size,) if isinstance(size, int) else tuple(size)
        sizes = kernel.GlobalSize, kernel.LocalSize
        used = (n for n, axis in enumerate(_AXES) for s in sizes if str(s.get(axis, 1)) != "1")
        self._axes = _AXES[: max(len(self._problem), 1 + max(used, default=0))]
        self.group = BY.join(self._plain(kernel.LocalSize.get(axis, 1)) for axis in self._axes)

    def _plain(self, expression: int | str) -> str:
        """Replaces Kernel Tuner's `ProblemSize[0]` and `max(PARAMETER)` by their numbers."""
        text = str(expression)
        for position, size in enumerate(self._problem):
            text = text.replace(f"ProblemSize[{position}]", str(size))
        for name, values in self._parameters.items():
            if numbers := [value for value in values if not isinstance(value, str)]:
                text = text.replace(f"max({name})", str(max(numbers)))
        return text

    def _side(self, position: int, group: int, names: Mapping[str, Setting]) -> int:
        kernel = self._kernel
        divisors = kernel.GridDivX, kernel.GridDivY, kernel.GridDivZ
        if self._problem and any(divisors):
            covered = math.prod(count(str(d), names) for d in divisors[position] or [group])
            return math.ceil((*self._problem, 1, 1)[position] / covered) * group
        side = count(self._plain(kernel.GlobalSize.get(_AXES[position], 1)), names)
        return side if (kernel.GlobalSizeType or kernel.Language) == "OpenCL" else side * group

    def launch(self, space: Space, configuration: Configuration) -> Launch:
        """Returns a launch whose arguments are named by their positions, as T1 binds them."""
        names, group = space.names(configuration), space.group(configuration) or (1,)
        passed = (a for a in self._kernel.Arguments if a.MemoryType != "Symbol")
        args: dict[str, float] = {}
        for position, argument in enumerate(passed):
            if argument.MemoryType == "Local":
                args[str(position)] = (
                    count(self._plain(argument.Size), names) * argument.element_bytes
                )
            elif argument.MemoryType == "Scalar" and argument.FillValue is not None:
                args[str(position)] = argument.FillValue
        sides = tuple(self._side(position, side, names) for position, side in enumerate(group))
        return Launch(sides, group, args, shared=self._kernel.SharedMemory, kernel_only=True)


def read_t1(path: Path) -> Problem:
    """Returns the problem of a T1 file, whose kernel lies beside it or in the folder above."""
    try:
        document = json.loads(read_text(path, MIB))
        stored = decode(_T1File, document)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a tuning problem in the T1 format: {error}.") from error
    specification, given = stored.KernelSpecification, stored.ConfigurationSpace
    parameters = {parameter.Name: _settings(parameter) for parameter in given.TuningParameters}
    if len(parameters) < len(given.TuningParameters):
        raise UserError(f"{path} has two parameters of one name. Keep one.")
    launches = _Launches(specification, parameters)
    conditions = [condition.Expression for condition in given.Conditions]
    space = Space({**parameters, GROUP: [launches.group]}, conditions)
    folders = path.parent, path.resolve().parent.parent
    folder = next((f for f in folders if (f / specification.KernelFile).is_file()), path.parent)
    flags = " ".join(specification.CompilerOptions)
    source = read_reference(folder, Reference(specification.KernelFile, flags=flags))
    unused = [key for key in _FOR_MEASURING if key in document]
    return Problem(
        Kernel(source, specification.KernelName),
        space,
        partial(launches.launch, space),
        json.dumps(
            {k: v for k, v in document["KernelSpecification"].items() if "Size" in k or "Div" in k}
        ),
        notes=[f"The {key} of {path.name} is for measuring, so it is not used." for key in unused],
    )
