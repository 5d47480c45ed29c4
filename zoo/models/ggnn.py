"""The gated graph network of Brauckmann et al., CC 2020, section 4.2."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from zoo.models.base import Item, Shape
from zoo.models.graph_encoder import GraphEncoder
from zoo.models.network import Network, perceptron
from zoo.models.refinement import Plan, plan
from zoo.models.scaling import Squash
from zoo.system import settings

_MOST_STORED_ROUNDS = 256


class GGNN(Network):
    """The defaults are the paper's sizes for device mapping (section 5.1)."""

    kind = "graph"
    can_attribute = True
    encoder: GraphEncoder

    def __init__(
        self,
        shape: Shape,
        state: int = 32,
        hidden: Sequence[int] = (64, 64),
        readout: int = 64,
        rounds: int = 4,
        summary: Sequence[int] = (32, 32, 32),
        head: Sequence[int] = (32,),
        squash: bool = True,
        aux_bins: int = 16,
        batch_norm: bool = True,
        compress: bool = True,
    ) -> None:
        for key, size in {"state": state, "readout": readout, "rounds": rounds}.items():
            settings.count(f"model.{key}", size)
        hidden = settings.widths("model.hidden", hidden)
        summary = settings.widths("model.summary", summary)
        super().__init__(shape, (readout, *summary)[-1], head, aux_bins, batch_norm)
        self.compress = self.keeps_batches = compress
        self.encoder = GraphEncoder(shape, state, hidden, readout, rounds)
        self.summary = nn.Sequential(
            Squash() if squash else nn.Identity(), *perceptron(readout, *summary)
        )

    @classmethod
    def stored_settings(cls, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """The fast path gives the same answers. Rounds cost time and memory, but add no weights."""
        if settings.get("rounds", 0) > _MOST_STORED_ROUNDS:
            raise ValueError(f"rounds is above the limit of {_MOST_STORED_ROUNDS}")
        return {**settings, "compress": True}

    def collate(self, items: Sequence[Item], index: NDArray[np.int64]) -> Any:
        if self.compress:
            return plan(items, index, self.shape.edge_types, self.encoder.rounds)
        # PyTorch Geometric takes seconds to import, and only the plain path needs it.
        from zoo.models import ggnn_plain

        return ggnn_plain.collate([items[row] for row in index], self.shape.edge_types)

    def embed(self, code: Any) -> Tensor:
        if isinstance(code, Plan):
            kernels: Tensor = self.summary(self.encoder(code))
            return kernels.index_select(0, code.index)
        from zoo.models import ggnn_plain

        rows: Tensor = self.summary(ggnn_plain.encode(self.encoder, code))
        return rows

    def attribute(self, item: Item, aux: Tensor) -> Tensor:
        """The readout is a sum over nodes, so a node's part is its term times the gradient."""
        from zoo.models import ggnn_plain

        with torch.no_grad():
            graph = ggnn_plain.collate([item], self.shape.edge_types)
            terms = ggnn_plain.node_vectors(self.encoder, graph)

        def outputs(readout: Tensor) -> Tensor:
            output = self.decide(self.summary(readout[None]).expand(len(aux), -1), aux)
            leads = output.logits - output.logits.mean(dim=1, keepdim=True)
            return (leads if output.log_costs is None else output.log_costs).flatten()

        slopes: Tensor = torch.func.jacrev(outputs)(terms.sum(dim=0))
        return (slopes @ terms.T).detach()
