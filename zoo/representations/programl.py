"""ProGraML's graph: Cummins et al., ICML 2021, section 3."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise

from zoo.frontend.ir import load_ir
from zoo.frontend.program import STRUCT_NAME, Function, Operand, Type
from zoo.kernel import Kernel
from zoo.representations.base import Graph, SourceRepresentation
from zoo.representations.edges import Edge, line_of, typed_graph
from zoo.system import settings

CALLER, UNDEFINED = "<external>", "<undefined>"
"""The instructions that stand for the host, and for the body of a function that has none."""


@dataclass(frozen=True)
class ProgramGraph(SourceRepresentation):
    """Instructions at -O0, variables and constants, joined by control, data and call edges."""

    positions: int = 4
    """An edge's position among the operands or successors is part of its type: `data`, `data:1`
    and so on. Later positions share the last of this many."""

    kind = "graph"
    version = 1

    def __post_init__(self) -> None:
        settings.count("representation.positions", self.positions, most=16)

    def extract(self, kernel: Kernel) -> Graph:
        program = load_ir(kernel, lines=True)
        builder = _Builder(self.positions)
        for function in program.functions.values():
            for instruction in function.instructions:
                builder.node((function.name, instruction.index), instruction.opcode)
        for function in program.functions.values():
            builder.add_control(function)
            builder.add_data(function)
        builder.add_call(builder.node(CALLER, CALLER), program.entry)
        for function in program.functions.values():
            for instruction in function.instructions:
                if callee := instruction.callee:
                    site = builder.nodes[function.name, instruction.index]
                    body = program.functions[callee.name] if callee.kind == "helper" else None
                    builder.add_call(site, body or callee.symbol or callee.name)
        # Instructions come first. A variable or a constant belongs to no single line.
        lines = [line_of(i, kernel) for f in program.functions.values() for i in f.instructions]
        lines += [0] * (len(builder.labels) - len(lines))
        return typed_graph(builder.labels, builder.edges, lines)


class _Builder:
    """Collects the nodes and edges of one graph. Each node is made once, and found by a key."""

    def __init__(self, positions: int) -> None:
        self.labels: list[str] = []
        self.nodes: dict[Hashable, int] = {}
        self._suffixes = ["", *(f":{position}" for position in range(1, positions))]
        types = [flow + suffix for flow in ("control", "data") for suffix in self._suffixes]
        self.edges: dict[str, list[Edge]] = {name: [] for name in (*types, "call")}

    def node(self, key: Hashable, label: str) -> int:
        if key not in self.nodes:
            self.nodes[key] = len(self.labels)
            self.labels.append(label)
        return self.nodes[key]

    def _join(self, flow: str, position: int, source: int, target: int) -> None:
        suffix = self._suffixes[min(position, len(self._suffixes) - 1)]
        self.edges[flow + suffix].append((source, target))

    def _value(self, kind: str, key: Hashable, type_: Type) -> int:
        # The user's names must not matter.
        return self.node((kind, key), f"{kind}:{STRUCT_NAME.sub('struct', type_.text)}")

    def _operand(self, function: Function, operand: Operand) -> int:
        if operand.kind in ("instruction", "argument"):
            key = (function.name, operand.kind, operand.value)
            return self._value("variable", key, operand.type)
        return self._value("constant", operand, operand.type)

    def add_control(self, function: Function) -> None:
        blocks = [
            [self.nodes[function.name, instruction.index] for instruction in block.instructions]
            for block in function.blocks
        ]
        for block, nodes in zip(function.blocks, blocks, strict=True):
            self.edges["control"] += pairwise(nodes)
            for position, successor in enumerate(block.successors):
                self._join("control", position, nodes[-1], blocks[successor][0])

    def add_data(self, function: Function) -> None:
        for instruction in function.instructions:
            node = self.nodes[function.name, instruction.index]
            for position, operand in enumerate(instruction.operands):
                if operand.kind != "block":
                    self._join("data", position, self._operand(function, operand), node)
            if instruction.type.text != "void":
                result = Operand("instruction", instruction.type, instruction.index)
                self._join("data", 0, node, self._operand(function, result))

    def add_call(self, site: int, callee: Function | str) -> None:
        """Adds a call's edges. `callee` is a function with a body, or the symbol of one without."""
        if isinstance(callee, str):
            entry = self.node(callee, UNDEFINED)
            exits = [entry]
        else:
            entry = self.nodes[callee.name, 0]
            ends = (block.instructions[-1] for block in callee.blocks if not block.successors)
            exits = [self.nodes[callee.name, end.index] for end in ends]
        self.edges["call"] += [(site, entry), *((end, site) for end in exits)]
