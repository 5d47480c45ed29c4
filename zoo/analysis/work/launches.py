"""Whether a launch fits a kernel, and the numbers that it gives the kernel's terms."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from zoo.analysis.work import terms
from zoo.analysis.work.symbolic import SymbolicKernel
from zoo.analysis.work.terms import Numbers, Term
from zoo.errors import UserError, unknown
from zoo.frontend.program import Parameter, Program
from zoo.kernel import Launch
from zoo.system.sizes import LARGEST, format_shape

_INTEGER_BITS = {"char": 8, "short": 16, "int": 32, "long": 64}
_FLOAT_LIMITS = {"half": 65504.0, "float": 3.4028235e38, "double": math.inf}
_USUAL_GROUP = 256
"""The work-items of a work-group that the driver chooses."""


def scalars(program: Program) -> dict[str, Parameter]:
    """The parameters that a launch can give a number for."""
    return {
        parameter.name: parameter
        for parameter, type_ in zip(program.entry.parameters, program.entry.arguments, strict=True)
        if parameter.space == "local"
        or (parameter.space == "private" and not type_.pointer and type_.lanes == 1)
    }


def _check_value(parameter: Parameter, value: float) -> None:
    kind = "uint" if parameter.space == "local" else re.sub("^unsigned ", "u", parameter.type)
    what = "the bytes of a __local buffer" if parameter.space == "local" else f"of type {kind}"
    if bits := _INTEGER_BITS.get(kind.removeprefix("u")):
        low = 0 if kind[0] == "u" else -(2 ** (bits - 1))
        if value != int(value) or not low <= value < low + 2**bits:
            raise UserError(
                f"{parameter.name} is {what}, which {value} does not fit. Give a whole number "
                f"from {low} to {low + 2**bits - 1}."
            )
    elif abs(value) > _FLOAT_LIMITS.get(kind, math.inf):
        raise UserError(f"{parameter.name} is {what}, which {value} does not fit. Give less.")


def check_sizes(launch: Launch) -> None:
    """Refuse sizes that no kernel could be launched with."""
    whole, local = launch.global_size, launch.local_size
    if not 1 <= len(whole) <= 3 or min(whole + (local or ())) < 1 or launch.items > LARGEST:
        raise UserError("A global or local size is one to three whole numbers from 1 up to 2**60.")
    if local is None:
        return
    if len(local) != len(whole):
        raise UserError(
            f"The global size {format_shape(whole)} and the work-group size {format_shape(local)} "
            "have different numbers of dimensions. Give both the same number."
        )
    if any(a % b for a, b in zip(whole, local, strict=True)):
        rounded = (-(-a // b) * b for a, b in zip(whole, local, strict=True))
        raise UserError(
            f"The global size {format_shape(whole)} is no multiple of the work-group size "
            f"{format_shape(local)}. Round it up to {format_shape(rounded)}, as a host would."
        )


def _padded(sizes: Sequence[int]) -> tuple[int, ...]:
    return (*sizes, 1, 1)[:3]


def fitted(symbolic: SymbolicKernel, launch: Launch) -> Launch:
    """`launch` with the work-group that the kernel requires, or the reason why it cannot run."""
    program, local = symbolic.program, launch.local_size
    if required := program.group_shape:
        if (local and _padded(local) != _padded(required)) or max(
            required[len(launch.global_size) :], default=1
        ) > 1:
            raise UserError(
                f"The kernel requires work-groups of {format_shape(required)} "
                "(reqd_work_group_size). Give that size, and as many dimensions."
            )
        launch = replace(launch, local_size=required[: len(launch.global_size)])
    check_sizes(launch)
    takes = scalars(program)
    for name, value in launch.args.items():
        if name in takes:
            _check_value(takes[name], value)
        elif any(name == parameter.name for parameter in program.entry.parameters):
            raise UserError(
                f"{name} is a buffer, a vector or a struct, so it takes no number. Leave it out."
            )
        elif not takes:
            raise UserError(f"The kernel has no scalar argument, so leave {name} out.")
        else:
            raise unknown("argument", name, takes)
    lines = sorted({loop.line for loop in symbolic.loops.values()} - {0})
    for line in launch.trips.keys() - set(lines):
        remedy = f"Loops start on line {', '.join(map(str, lines[:20]))}." if lines else ""
        raise UserError(
            f"--trips names line {line}, where no loop of the kernel starts. "
            + (remedy or "It has none with a known line, so leave --trips out.")
        )
    return launch


def local_size(launch: Launch) -> tuple[int, ...]:
    """The launch's own, or else a usual choice of a driver, which fills dimension 0 first."""
    sides, room = [], _USUAL_GROUP
    for side in launch.global_size:
        sides.append(min(side, room))
        room //= sides[-1]
    return _padded(launch.local_size or sides)


def inputs(program: Program, launches: Sequence[Launch]) -> Mapping[Term, Numbers]:
    """The value of each size and argument in each launch; NaN where it is left out."""
    whole = np.array([_padded(launch.global_size) for launch in launches], np.float64).T
    local = np.array([local_size(launch) for launch in launches], np.float64).T
    sizes = (*terms.GLOBAL_SIZE, *terms.LOCAL_SIZE, *terms.GROUPS)
    values = dict(zip(sizes, (*whole, *local, *np.ceil(whole / local)), strict=True))
    values[terms.DIMENSIONS] = np.array([len(each.global_size) for each in launches], np.float64)
    for name in scalars(program):
        given = [launch.args.get(name, np.nan) for launch in launches]
        values[terms.given(name)] = np.array(given, np.float64)
    return values
