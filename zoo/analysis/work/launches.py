"""Checks that a launch fits a kernel, and gives the kernel's terms the launch's numbers."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from zoo.analysis.counting.points import PointSet
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.arguments import scalars
from zoo.analysis.symbolic.kernel import SymbolicKernel
from zoo.errors import UserError, unknown
from zoo.frontend.program import Parameter, Program
from zoo.kernel import Launch
from zoo.system.sizes import LARGEST, format_shape

_INTEGER_BITS = {"bool": 1, "char": 8, "short": 16, "int": 32, "long": 64}
_FLOAT_LIMITS = {"half": 65504.0, "float": 3.4028235e38, "double": math.inf}
_USUAL_GROUP = 256
"""The work-items of a work-group that the driver chooses."""


def _check_value(parameter: Parameter, value: float) -> None:
    """Refuses a value that the parameter's type cannot hold."""
    kind = "uint" if parameter.space == "local" else re.sub("^unsigned ", "u", parameter.type)
    what = "the bytes of a __local buffer" if parameter.space == "local" else f"of type {kind}"
    if bits := _INTEGER_BITS.get(kind.removeprefix("u")):
        low = 0 if kind[0] == "u" or kind == "bool" else -(2 ** (bits - 1))
        if value != int(value) or not low <= value < low + 2**bits:
            raise UserError(
                f"{parameter.name} is {what}, which {value} does not fit. Give a whole number "
                f"from {low} to {low + 2**bits - 1}."
            )
    elif abs(value) > _FLOAT_LIMITS.get(kind, math.inf):
        raise UserError(f"{parameter.name} is {what}, which {value} does not fit. Give less.")


def check_sizes(launch: Launch) -> None:
    """Refuses sizes that no kernel could be launched with."""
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


def _demangled(symbol: str) -> str:
    """Returns a function's name with its namespaces, as far as they come before any template."""
    names, rest = list[str](), re.sub("^_ZN?K?L?", "", symbol)
    while (length := re.match(r"\d+", rest)) and (not names or symbol.startswith("_ZN")):
        end = length.end() + int(length[0])
        names.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(names) or symbol


def _check_calls(symbolic: SymbolicKernel) -> None:
    """Refuses a call whose work is unknown, unless it ends the kernel, as an assertion may."""
    for block in (symbolic.function.blocks[index] for index in symbolic.paths):
        for call in block.instructions if block.instructions[-1].opcode != "unreachable" else ():
            if call.callee and call.callee.kind == "external":
                place = f" on line {call.line}" if call.line else ""
                if not call.callee.name:
                    raise UserError(
                        f"The call{place} goes through a pointer, so its work cannot be counted. "
                        "Call the function by its name."
                    )
                raise UserError(
                    f"{_demangled(call.callee.name)} is called{place} but has no body, so its work "
                    "cannot be counted. Put its definition in the file, or #include it."
                )


def _padded(sizes: Sequence[int]) -> tuple[int, ...]:
    return (*sizes, 1, 1)[:3]


def _with_required_group(program: Program, launch: Launch) -> Launch:
    """Returns `launch` with the work-group size that the kernel requires, if it requires one."""
    if not (required := program.group_shape):
        return launch
    local, dimensions = launch.local_size, len(launch.global_size)
    if (local and _padded(local) != _padded(required)) or math.prod(required[dimensions:]) > 1:
        raise UserError(
            f"The kernel requires work-groups of {format_shape(required)} "
            "(reqd_work_group_size). Give that size, and as many dimensions."
        )
    return replace(launch, local_size=required[:dimensions])


def _check_arguments(program: Program, args: Mapping[str, float]) -> None:
    """Refuses a value for anything that is not one of the kernel's scalar arguments."""
    takes = scalars(program)
    for name, value in args.items():
        if name in takes:
            _check_value(takes[name], value)
        elif parts := [part for part in takes if part.startswith((f"{name}.", f"{name}["))]:
            raise UserError(
                f"{name} has several parts, so it takes no number. Give those that matter, "
                f"such as {parts[0]}."
            )
        elif any(name == parameter.name for parameter in program.entry.parameters):
            raise UserError(f"{name} is a buffer or a struct, so it takes no number. Leave it out.")
        elif not takes:
            raise UserError(f"The kernel has no scalar argument, so leave {name} out.")
        else:
            raise unknown("argument", name, takes)


def _check_trips(symbolic: SymbolicKernel, launch: Launch) -> None:
    """Refuses a trip count for a line on which no loop starts."""
    lines = sorted({loop.line for loop in symbolic.loops.values()} - {0})
    for line in launch.trips.keys() - set(lines):
        remedy = f"Loops start on line {', '.join(map(str, lines[:20]))}." if lines else ""
        raise UserError(
            f"--trips names line {line}, where no loop of the kernel starts. "
            + (remedy or "It has none with a known line, so leave --trips out.")
        )


def checked(symbolic: SymbolicKernel, launch: Launch) -> Launch:
    """Returns `launch` as the kernel would run it, or raises why it cannot be counted."""
    launch = _with_required_group(symbolic.program, launch)
    check_sizes(launch)
    _check_calls(symbolic)
    _check_arguments(symbolic.program, launch.args)
    _check_trips(symbolic, launch)
    return launch


def local_size(launch: Launch) -> tuple[int, ...]:
    """Returns the launch's work-group, or else a driver's usual one, which fills x first."""
    sides, room = [], _USUAL_GROUP
    for side in launch.global_size:
        sides.append(min(side, room))
        room //= sides[-1]
    return _padded(launch.local_size or sides)


def inputs_of(
    program: Program, launches: Sequence[Launch], guess_missing: bool = False
) -> PointSet:
    """Returns a point for each launch, with its sizes and arguments. A missing argument is NaN.

    With `guess_missing`, it gets a value instead, so that addresses can be evaluated: an integer in
    an address is most often the length of a row, and a float a scale near 1.
    """
    whole = np.array([_padded(launch.global_size) for launch in launches], np.float64).T
    local = np.array([local_size(launch) for launch in launches], np.float64).T
    sizes = (*terms.GLOBAL_SIZE, *terms.LOCAL_SIZE, *terms.GROUPS)
    values = dict(zip(sizes, (*whole, *local, *np.ceil(whole / local)), strict=True))
    values[terms.DIMENSIONS] = np.array(
        [len(launch.global_size) for launch in launches], np.float64
    )
    for name, parameter in scalars(program).items():
        given = [launch.args.get(name, np.nan) for launch in launches]
        if parameter.type in ("ulong", "unsigned long"):  # A double cannot hold ULONG_MAX.
            given = [value - 2**64 * (value >= 2**63) for value in given]
        column = np.array(given, np.float64)
        if guess_missing:
            guess = 1 if parameter.type in ("float", "double") else whole[0]
            column = np.where(np.isnan(column), guess, column)
        values[terms.given(name)] = column
    return PointSet.of_launches(values, [launch.trips for launch in launches])
