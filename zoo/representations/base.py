"""The three kinds of representation, and the values that they yield."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from zoo.errors import UserError
from zoo.kernel import Kernel, Launch

Kind = Literal["graph", "sequence", "vector"]


@dataclass(frozen=True, eq=False)
class Graph:
    """Labelled nodes and typed edges. Models add the reverse edges."""

    nodes: tuple[str, ...]
    edges: NDArray[np.int32]
    """[edges, 3]: from, to, and a position in `edge_types`."""
    edge_types: tuple[str, ...]
    """The same for every graph of one representation."""
    lines: tuple[int, ...] = ()
    """Each node's line in the kernel's file, or 0 if it has none there. No model reads these."""

    @property
    def node_lines(self) -> tuple[int, ...]:
        """Each node's line, which is 0 throughout a graph that was made without `lines`."""
        return self.lines or (0,) * len(self.nodes)


@dataclass(frozen=True)
class Tokens:
    """A whole sequence. A model with a length limit cuts it."""

    tokens: tuple[str, ...]


@dataclass(frozen=True)
class Features:
    """Named finite numbers, in the same order for every kernel."""

    features: Mapping[str, float]


Value = Graph | Tokens | Features


@dataclass(frozen=True, eq=False)
class Embedding:
    """Vectors learned without labels, one for each entry of a fixed vocabulary."""

    vocabulary: tuple[str, ...]
    vectors: NDArray[np.float32]
    """[entries, width]"""


class Representation(ABC):
    """A view of a kernel. Subclasses are frozen dataclasses whose fields are plain settings."""

    kind: ClassVar[Kind]

    @classmethod
    def stored_settings(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """Returns the settings that rebuild a checkpoint's representation. None may name a file."""
        return settings

    def embedding(self) -> Embedding | None:
        """Returns the pretrained vectors of this representation's labels, if it has any."""
        return None


class SourceRepresentation(Representation):
    """A representation that is computed from code, and so exists for a user's own kernel."""

    version: ClassVar[int]
    """Raised whenever the same kernel and settings would give another value."""

    @abstractmethod
    def extract(self, kernel: Kernel) -> Value:
        """Computes the value, with no cache. A kernel that does not compile is a `UserError`."""


class LaunchRepresentation(SourceRepresentation):
    """Features of a kernel and a launch together. Only rows with a launch have them."""

    kind = "vector"

    @abstractmethod
    def evaluate(self, launches: Sequence[tuple[Kernel, Launch]]) -> list[Features | UserError]:
        """Returns the value of each pair, or the reason why it has none."""

    def extract(self, kernel: Kernel) -> Value:
        raise UserError("This representation needs a launch. Give its size with --global.")


class ColumnRepresentation(Representation):
    """Features that only some data sets publish, as columns beside their measurements."""

    kind = "vector"

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The names to take from a row's columns."""
