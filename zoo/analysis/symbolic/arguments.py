"""The numbers that a launch can give a kernel: scalars, lanes of vectors and members of structs."""

from zoo.frontend.members import lane_names
from zoo.frontend.program import Function, Member, Parameter, Program


def names_of(name: str, lanes: int) -> list[str]:
    """Returns the name of a scalar, or that of each lane of a vector."""
    return [name] if lanes == 1 else [name + lane for lane in lane_names(lanes)]


def members(function: Function) -> dict[str, dict[int, Member]]:
    """Returns the members of each struct that is passed by value, by their offsets."""
    structs = (parameter for parameter in function.parameters if parameter.members)
    return {struct.name: {member.offset: member for member in struct.members} for struct in structs}


def scalars(program: Program) -> dict[str, Parameter]:
    """Returns everything that a launch can give a number for, as a parameter of its own."""
    numbers = {}
    for parameter, type_ in zip(program.entry.parameters, program.entry.arguments, strict=True):
        if parameter.space == "local":
            numbers[parameter.name] = parameter
        elif parameter.space == "private" and not type_.pointer:
            element = parameter.type.removesuffix(str(type_.lanes)) if type_.lanes > 1 else None
            for name in names_of(parameter.name, type_.lanes):
                numbers[name] = Parameter(name, element or parameter.type, "private")
        for member in parameter.members:
            name = parameter.name + member.path
            numbers[name] = Parameter(name, member.type, "private")
    return numbers
