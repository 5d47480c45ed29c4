"""The message passing of Brauckmann et al., CC 2020, section 4.2: from graphs to vectors."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.models.base import Shape
from zoo.models.network import lookup, perceptron
from zoo.models.refinement import Plan, Round
from zoo.native.passes import Pass


def _tanh(values: Tensor) -> Tensor:
    """In place. On AMD processors, torch's sigmoid is several times faster than its tanh."""
    return (2 * values.mul_(2).sigmoid_()).sub_(1)


class GraphEncoder(nn.Module):
    """The paper's embedding, propagation and aggregation. States are [nodes or classes, state]."""

    def __init__(
        self, shape: Shape, state: int, hidden: Sequence[int], readout: int, rounds: int
    ) -> None:
        super().__init__()
        self.rounds = rounds
        self.readout = readout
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

    def _propagate(self, states: Tensor, step: Round) -> Tensor:
        """The paper's f_msg and f_prop.

        The GRU is written out, so that its own half runs on the fewer, earlier classes.
        """
        cell, width = self.update, self.update.hidden_size
        senders = states.index_select(0, step.senders).split(step.kinds.diff().tolist())
        weights, biases = self.messages.weight.split(width), self.messages.bias.split(width)
        sent = torch.cat(list(map(functional.linear, senders, weights, biases)))
        heard = functional.embedding_bag(
            step.inbox, sent, step.inboxes, mode="sum", include_last_offset=True
        )
        from_heard = functional.linear(heard, cell.weight_ih, cell.bias_ih)
        own = functional.linear(states, cell.weight_hh, cell.bias_hh).index_select(0, step.parents)
        gates, rest = (slice(None), slice(2 * width)), (slice(None), slice(2 * width, None))
        reset, keep = (from_heard[gates] + own[gates]).sigmoid_().chunk(2, dim=1)
        new = _tanh(torch.addcmul(from_heard[rest], reset, own[rest]))
        return torch.lerp(new, states.index_select(0, step.parents), keep)

    def _compiled(self) -> Pass | None:
        cell = self.update
        readout = [each for each in (*self.value, *self.gate) if isinstance(each, nn.Linear)]
        layers = [
            (self.messages.weight, self.messages.bias),
            (cell.weight_hh, cell.bias_hh),
            (cell.weight_ih, cell.bias_ih),
            *((each.weight, each.bias) for each in readout),
        ]
        return Pass.of("ggnn", layers)

    def forward(self, batch: Plan) -> Tensor:
        """[graphs, readout], computing one state for each colour class."""
        states, members = self.start(batch.labels), batch.members
        shape = batch.graphs, self.readout
        if self.training and (compiled := self._compiled()):
            return compiled(states, [*chain(*batch.rounds), *members], shape)
        for step in batch.rounds:
            states = self._propagate(states, step)
        gated: Tensor = _tanh(self.value(states)) * self.gate(states).sigmoid_()
        shares = gated.repeat_interleave(members.starts.diff(), dim=0) * members.counts[:, None]
        return gated.new_zeros(shape).index_add(0, members.graphs.long(), shares)
