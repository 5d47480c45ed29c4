"""The control- and data-flow graph: Brauckmann et al., CC 2020, definition 2 and section 4.2."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

from zoo.analysis.dependences import memory_edges
from zoo.frontend.ir import load_ir
from zoo.frontend.program import Function
from zoo.kernel import Kernel
from zoo.representations.base import Graph, SourceRepresentation
from zoo.representations.edges import Edge, line_of, typed_graph

USER_FUNCTION = "<function>"
"""Stands for any callee but a built-in, since the user's names must not matter."""


def control_edges(function: Function) -> Iterator[Edge]:
    """Yields an edge from each instruction to each one that may run next."""
    for block in function.blocks:
        yield from pairwise(instruction.index for instruction in block.instructions)
        for successor in dict.fromkeys(block.successors):
            yield block.instructions[-1].index, function.blocks[successor].instructions[0].index


def data_edges(function: Function) -> Iterator[Edge]:
    """Yields an edge from each instruction to each use of its result."""
    for instruction in function.instructions:
        for operand in instruction.operands:
            if operand.kind == "instruction":
                yield operand.value, instruction.index


@dataclass(frozen=True)
class FlowGraph(SourceRepresentation):
    """A node for each instruction at -O0, labelled by its opcode, and `control` edges."""

    data: bool = True
    """From an instruction to each use of its result."""
    call: bool = True
    """To each call from a node with its callee's name; for a helper, also through its body."""
    memory: bool = True
    """From a store to the loads that it may reach."""

    kind = "graph"
    version = 1

    def extract(self, kernel: Kernel) -> Graph:
        functions = load_ir(kernel, lines=True).functions
        instructions = [i for function in functions.values() for i in function.instructions]
        labels = [instruction.opcode for instruction in instructions]
        sizes = (len(function.instructions) for function in functions.values())
        start = dict(zip(functions, accumulate(sizes, initial=0), strict=False))

        def in_each(find: Callable[[Function], Iterable[Edge]]) -> list[Edge]:
            return [
                (start[name] + source, start[name] + target)
                for name, function in functions.items()
                for source, target in find(function)
            ]

        edges = {"control": in_each(control_edges)}
        if self.data:
            edges["data"] = in_each(data_edges)
        if self.call:
            callees, edges["call"] = _calls(functions, start, len(labels))
            labels += callees
            instructions += [instruction for instruction in instructions if instruction.callee]
        if self.memory:
            edges["memory"] = in_each(memory_edges)
        return typed_graph(labels, edges, (line_of(i, kernel) for i in instructions))


def _calls(
    functions: Mapping[str, Function], start: Mapping[str, int], first: int
) -> tuple[list[str], list[Edge]]:
    """Returns the label of a new node for each call, numbered from `first`, and the call edges."""
    returns = {
        name: [start[name] + i.index for i in function.instructions if i.opcode == "ret"]
        for name, function in functions.items()
    }
    labels: list[str] = []
    edges = []
    for name, function in functions.items():
        for instruction in function.instructions:
            if callee := instruction.callee:
                site = start[name] + instruction.index
                edges.append((first + len(labels), site))
                labels.append(callee.name if callee.kind == "builtin" else USER_FUNCTION)
                if callee.kind == "helper":
                    edges.append((site, start[callee.name]))
                    edges += [(end, site) for end in returns[callee.name]]
    return labels, edges
