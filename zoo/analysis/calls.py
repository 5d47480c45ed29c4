"""The order in which to analyse a kernel and its helpers."""

from zoo.analysis.dominators import DepthFirst
from zoo.frontend.program import Function, Program


def callees_first(program: Program) -> list[Function]:
    """Returns each function after those that it calls, except where a call closes a recursion."""
    functions = list(program.functions.values())
    position = {name: index for index, name in enumerate(program.functions)}
    calls = [[position[name] for name in function.helpers] for function in functions]
    return [functions[index] for index in DepthFirst(calls).postorder]
