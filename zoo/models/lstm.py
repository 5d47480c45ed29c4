"""The LSTM of DeepTune (Cummins et al., PACT 2017) and inst2vec (Ben-Nun et al., 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from zoo.models.base import Batch, Item, Output, Shape
from zoo.models.network import Network, lookup, perceptron
from zoo.native.passes import Pass
from zoo.system import settings

SEGMENT = 64
"""Steps between two looks at which sequences have ended."""


class Packed(NamedTuple):
    """The same tokens without padding, step by step, for the compiled pass on the CPU."""

    distinct: Tensor
    tokens: Tensor
    """Positions in `distinct`."""
    starts: Tensor
    """[steps + 1]: where each step starts in `tokens`."""

    @classmethod
    def of(cls, padded: NDArray[np.int64], lengths: NDArray[np.int64]) -> "Packed":
        live = np.arange(len(padded))[:, None] < lengths
        starts = np.concatenate([[0], live.sum(axis=1).cumsum()])
        parts = *np.unique(padded[live], return_inverse=True), starts
        return cls(*(torch.from_numpy(part.astype(np.int32)) for part in parts))


@dataclass(frozen=True)
class Sequences:
    """Distinct sequences, longest first."""

    tokens: Tensor
    """[steps, sequences], padded behind."""
    lengths: tuple[int, ...]
    index: Tensor
    """[rows]: the sequence of each row."""
    packed: Packed

    def to(self, device: torch.device | str) -> Self:
        return replace(self, tokens=self.tokens.to(device), index=self.index.to(device))


class SequenceEncoder(nn.Module):
    """An embedding and stacked LSTMs."""

    def __init__(self, tokens: nn.Embedding, width: int, layers: int) -> None:
        super().__init__()
        self.tokens = tokens
        self.lstm = nn.LSTM(tokens.embedding_dim, width, layers)
        # As in Keras, which both papers use, the forget gates start open.
        for name, bias in self.lstm.named_parameters():
            if name.startswith("bias_ih"):
                nn.init.ones_(bias[width : 2 * width])

    def forward(self, batch: Sequences) -> Tensor:
        """[sequences, width]: the last output of each sequence."""
        first, *layers = [
            (getattr(self.lstm, f"weight_{side}_l{at}"), getattr(self.lstm, f"bias_{side}_l{at}"))
            for at in range(self.lstm.num_layers)
            for side in ("ih", "hh")
        ]
        if self.training and (compiled := Pass.of("lstm", layers)):
            distinct, *lists = batch.packed
            # What a token adds to the first layer's gates is the same wherever it stands.
            table = functional.linear(self.tokens(distinct), *first)
            return compiled(table, lists, (len(batch.lengths), self.lstm.hidden_size))
        return self._in_segments(batch)

    def _in_segments(self, batch: Sequences) -> Tensor:
        """The same in torch.

        Packed sequences would leave the CPU's fused LSTM kernel. Running it a segment at a time,
        on the sequences that have not ended, keeps the kernel and skips nearly all padding.
        """
        lengths = torch.tensor(batch.lengths, device=batch.tokens.device)
        steps = torch.arange(len(batch.tokens), device=lengths.device)[:, None]
        last = steps == lengths - 1
        parts = []
        state = None
        for start in range(0, len(batch.tokens), SEGMENT):
            live = sum(length > start for length in batch.lengths)
            window = slice(start, start + SEGMENT), slice(live)
            if state is not None:
                state = tuple(part[:, :live].contiguous() for part in state)
            outputs, state = self.lstm(self.tokens(batch.tokens[window]), state)
            part = (outputs * last[window][..., None]).sum(dim=0)
            parts.append(functional.pad(part, (0, 0, 0, len(lengths) - live)))
        return torch.stack(parts).sum(dim=0)


class LSTM(Network):
    """The defaults are DeepTune's sizes. With `pretrained`, the embedding is inst2vec's.

    That is, it takes the representation's vectors and freezes them. Where the representation has
    none, the embedding is learned all the same.
    """

    kind = "sequence"
    encoder: SequenceEncoder

    def __init__(
        self,
        shape: Shape,
        embedding: int = 64,
        width: int = 64,
        layers: int = 2,
        head: Sequence[int] = (32,),
        max_length: int = 1024,
        pretrained: bool = False,
        aux_bins: int = 16,
        batch_norm: bool = True,
    ) -> None:
        for key, size in {"embedding": embedding, "width": width, "layers": layers}.items():
            settings.count(f"model.{key}", size)
        super().__init__(shape, width, head, aux_bins, batch_norm)
        self.max_length = settings.count("model.max_length", max_length)
        tokens = lookup(shape.vocabulary, embedding)
        if pretrained and shape.vectors is not None:
            if shape.vectors.shape[1] != embedding:
                raise ValueError(f"the pretrained vectors need embedding={shape.vectors.shape[1]}")
            tokens.weight = nn.Parameter(torch.tensor(shape.vectors), requires_grad=False)
        self.encoder = SequenceEncoder(tokens, width, layers)
        self.side_head = None if shape.per_device else perceptron(width, shape.choices)

    def collate(self, items: Sequence[Item], index: NDArray[np.int64]) -> Sequences:
        cut = [item.values[: self.max_length] for item in items]
        lengths = np.array([max(len(tokens), 1) for tokens in cut])
        order = np.argsort(-lengths, kind="stable")
        padded = np.zeros((lengths.max(), len(cut)), np.int64)
        for column, position in enumerate(order):
            padded[: len(cut[position]), column] = cut[position]
        rows = torch.from_numpy(np.argsort(order)[index])
        packed = Packed.of(padded, lengths[order])
        return Sequences(torch.from_numpy(padded), tuple(lengths[order].tolist()), rows, packed)

    def embed(self, code: Sequences) -> Tensor:
        vectors: Tensor = self.encoder(code)
        return vectors.index_select(0, code.index)

    def forward(self, batch: Batch) -> Output:
        embedding = self.embed(batch.code)
        side_logits = self.side_head(embedding) if self.side_head else None
        return replace(self.decide(embedding, batch.aux), side_logits=side_logits)
