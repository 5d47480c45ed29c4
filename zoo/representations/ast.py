"""The syntax tree with data flow: Brauckmann et al., CC 2020, definition 1 and section 4.2."""

from dataclasses import dataclass

from zoo.frontend.syntax import load_syntax
from zoo.kernel import Kernel
from zoo.representations.base import Graph, SourceRepresentation
from zoo.representations.edges import typed_graph


@dataclass(frozen=True)
class SyntaxGraph(SourceRepresentation):
    """`ast` edges run from parent to child, and `data` edges from a declaration to each use."""

    data: bool = True

    kind = "graph"
    version = 1

    def extract(self, kernel: Kernel) -> Graph:
        syntax = load_syntax(kernel)
        labels = [f"{n.kind}:{n.detail}" if n.detail else n.kind for n in syntax.nodes]
        edges = {"ast": [(n.parent, i) for i, n in enumerate(syntax.nodes) if n.parent is not None]}
        if self.data:
            edges["data"] = list(syntax.uses)
        return typed_graph(labels, edges, (node.line for node in syntax.nodes))
