"""The gated graph network of Brauckmann et al., CC 2020, section 4.2."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from zoo.models.base import Item, Shape
from zoo.models.network import Network, lookup, perceptron
from zoo.models.refinement import Plan, plan


class GraphEncoder(nn.Module):
    """The paper's embedding, propagation and aggregation. States are [nodes or classes, state]."""

    def __init__(
        self, shape: Shape, state: int, hidden: Sequence[int], readout: int, rounds: int
    ) -> None:
        super().__init__()
        self.rounds = rounds
        first, *rest = *hidden, state
        # A linear layer on a one-hot vector is a lookup.
        self.labels = lookup(shape.vocabulary, first)
        self.initial = (
            nn.Sequential(nn.ReLU(), *perceptron(first, *rest)) if rest else nn.Identity()
        )
        self.messages = nn.Linear(state, 2 * shape.edge_types * state)
        self.update = nn.GRUCell(state, state)
        self.value = perceptron(state, *hidden, readout)
        self.gate = perceptron(state, *hidden, readout)

    def start(self, labels: Tensor) -> Tensor:
        """The paper's f_init."""
        states: Tensor = self.initial(self.labels(labels))
        return states

    def send(self, states: Tensor) -> Tensor:
        """[senders * edge types, state]: the paper's f_msg, for each type and direction."""
        messages: Tensor = self.messages(states)
        return messages.view(-1, states.shape[1])

    def read(self, states: Tensor) -> Tensor:
        """What each node adds to its graph's vector: the paper's f_m times g_m."""
        return torch.tanh(self.value(states)) * torch.sigmoid(self.gate(states))

    def forward(self, batch: Plan) -> Tensor:
        """[graphs, readout], computing one state for each colour class."""
        cell = self.update
        width = cell.hidden_size
        states = self.start(batch.labels)
        for step in batch.rounds:
            heard = functional.linear(step.inbox @ self.send(states), cell.weight_ih, cell.bias_ih)
            # The GRU is written out, so that its own half runs on the fewer, earlier classes.
            own = step.parents @ functional.linear(states, cell.weight_hh, cell.bias_hh)
            heard_gates, heard_new = heard.split(2 * width, dim=1)
            own_gates, own_new = own.split(2 * width, dim=1)
            reset, keep = torch.sigmoid(heard_gates + own_gates).chunk(2, dim=1)
            new = torch.tanh(torch.addcmul(heard_new, reset, own_new))
            states = torch.lerp(new, step.parents @ states, keep)
        return batch.members @ self.read(states)


class GGNN(Network):
    """The defaults are the paper's sizes for device mapping (section 5.1)."""

    kind = "graph"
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
        layer_norm: bool = True,
        log_aux: bool = True,
        compress: bool = True,
    ) -> None:
        super().__init__(shape, (readout, *summary)[-1], head, log_aux)
        self.compress = self.keeps_batches = compress
        self.encoder = GraphEncoder(shape, state, hidden, readout, rounds)
        self.summary = nn.Sequential(
            nn.LayerNorm(readout) if layer_norm else nn.Identity(), *perceptron(readout, *summary)
        )

    def collate(self, items: Sequence[Item], index: NDArray[np.int64]) -> Any:
        if self.compress:
            return plan(items, index, self.shape.edge_types, self.encoder.rounds)
        # PyTorch Geometric takes seconds to import, and only the plain path needs it.
        from zoo.models import ggnn_plain

        return ggnn_plain.collate([items[row] for row in index], self.shape.edge_types)

    def embed(self, code: Any) -> Tensor:
        embedding: Tensor
        if isinstance(code, Plan):
            embedding = self.summary(self.encoder(code)).index_select(0, code.index)
        else:
            from zoo.models import ggnn_plain

            embedding = self.summary(ggnn_plain.encode(self.encoder, code))
        return embedding
