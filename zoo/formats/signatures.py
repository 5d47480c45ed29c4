"""Checks a manifest's arguments against its kernel's, for estimating and for measuring alike."""

from collections.abc import Sequence

from zoo.errors import UserError
from zoo.formats.arguments import SCALARS, TYPE, Argument
from zoo.formats.case import Case
from zoo.frontend.ir import load_ir
from zoo.frontend.program import Parameter
from zoo.frontend.workers import run_all
from zoo.kernel import Kernel
from zoo.system.words import abridged

_SPACES = {"value": ("private",), "local": ("local",)}


def is_plain(parameter: Parameter) -> bool:
    """Tells whether a parameter is a number or a vector of numbers, or points to such."""
    match = TYPE.fullmatch(parameter.type.rstrip("*"))
    return bool(match and match["scalar"] in SCALARS)


def bind(parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> list[Argument]:
    """Returns `arguments` in the order of `parameters`, unless a name or a type is wrong."""
    names = [parameter.name for parameter in parameters]
    declared = {argument.name: argument for argument in arguments}
    if set(names) != set(declared):
        missing = [name for name in names if name not in declared]
        remedy = f"Add {', '.join(missing)}." if missing else "Remove what it does not take."
        raise UserError(
            f"the kernel takes ({', '.join(names)}), but args has ({', '.join(declared)}). {remedy}"
        )
    for parameter in parameters:
        argument = declared[parameter.name]
        spaces = _SPACES.get(argument.role, ("global", "constant", "generic"))
        is_in_place = parameter.space in spaces
        if not is_in_place or (is_plain(parameter) and parameter.type.rstrip("*") != argument.type):
            raise UserError(
                f"the kernel's '{parameter.name}' is {parameter.space} {parameter.type}, "
                f"but args has it as {argument.role} {argument.type}."
            )
    return [declared[name] for name in names]


def _parameters(kernel: Kernel) -> Sequence[Parameter]:
    return load_ir(kernel).entry.parameters


def check_signatures(cases: Sequence[Case], manifest: object) -> None:
    """Refuses the cases that `bind` would, without a driver.

    A manifest cannot give a struct by value, and an estimate can do without it.
    """
    kernels = list(dict.fromkeys(case.kernel for case in cases))
    paths = [kernel.source.path for kernel in kernels]
    signatures = dict(zip(kernels, run_all(_parameters, kernels, paths), strict=True))
    faults = []
    for case in cases:
        if isinstance(signature := signatures[case.kernel], UserError):
            continue  # Whoever reads this kernel next reports it.
        given = {argument.name for argument in case.arguments}
        needed = [p for p in signature if p.name in given or p.space != "private" or is_plain(p)]
        try:
            bind(needed, case.arguments)
        except UserError as error:
            faults.append(f"{case.kernel.name}: {error}")
    if faults:
        listing = abridged(list(dict.fromkeys(faults)), separator="\n  ")
        raise UserError(f"{manifest} does not match its kernels:\n  {listing}")
