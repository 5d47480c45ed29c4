"""A fitted model with its encoding: the one path from a kernel's value to an answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from zoo.inference.encoding import Encoding, Indices, Numbers, distinct, symbols
from zoo.models.base import Batch, Model, Output
from zoo.representations.base import Graph, Value

_BATCH_SYMBOLS = 30_000
"""A batch closes once its kernels have this many nodes or tokens, which bounds its memory."""
_BATCH_KERNELS = 128

Values = Sequence[Value | None]
Aux = Sequence[Mapping[str, float]]


@dataclass(frozen=True)
class Answers:
    """What a predictor says of each row that it is asked about."""

    choices: Indices
    """[rows]: positions in `Encoding.choices`."""
    probabilities: Numbers
    """[rows, choices]"""
    estimates: Numbers | None
    """[rows, choices]: costs in the unit of the training data, where the model gives them."""
    intervals: Numbers | None = None
    """[rows, choices, 2]: the ends of an 80% interval around each estimate."""


def _batches(values: Values) -> Iterator[Indices]:
    kernels, index = distinct(values)
    first = size = 0
    for end, kernel in enumerate(kernels, start=1):
        size += len(symbols(kernel))
        if end == len(kernels) or size >= _BATCH_SYMBOLS or end - first == _BATCH_KERNELS:
            yield np.flatnonzero((first <= index) & (index < end))
            first, size = end, 0


@dataclass(frozen=True)
class Predictor:
    """A row is a kernel's value and its auxiliary inputs."""

    encoding: Encoding
    model: Model

    def batch(self, values: Values, aux: Aux) -> Batch:
        """Rows as the model takes them. Rows whose values are one object share one item."""
        kernels, index = distinct(values)
        code = self.model.collate([self.encoding.item(kernel) for kernel in kernels], index)
        return Batch.unmeasured(code, torch.from_numpy(self.encoding.numbers(aux)))

    def _forward(self, values: Values, aux: Aux, device: torch.device | None) -> Output:
        batch = self.batch(values, aux)
        output: Output = self.model(batch.to(device) if device else batch)
        return output

    @torch.no_grad()
    def output(self, values: Values, aux: Aux, device: torch.device | None = None) -> Output:
        """The output for one or more rows, on the CPU, of a model that is on `device`."""
        batches, outputs = list(_batches(values)), []
        for rows in batches:
            part = [values[row] for row in rows], [aux[row] for row in rows]
            outputs.append(vars(self._forward(*part, device)))
        order = torch.from_numpy(np.concatenate(batches).argsort())
        given = (name for name, field in outputs[0].items() if field is not None)
        joined = {name: torch.cat([output[name] for output in outputs]) for name in given}
        return Output(**{name: field.cpu()[order] for name, field in joined.items()})

    def read(self, output: Output) -> Answers:
        """What `output` says, in the terms of the training data."""
        probabilities = output.logits.double().softmax(dim=1).numpy()
        if not np.isfinite(probabilities).all():
            raise FloatingPointError("The model's output is not a number; its training diverged.")
        chosen = output.logits.argmax(dim=1) if output.choice is None else output.choice
        if caution := self.encoding.caution:
            chosen = torch.from_numpy(caution.choose(probabilities))
        estimates, intervals = (
            None if logs is None else logs.double().exp().numpy()
            for logs in (output.log_costs, output.log_intervals)
        )
        if estimates is None and output.estimates is not None and self.encoding.cost_scale:
            estimates = self.encoding.cost_scale.undo(output.estimates.double().numpy())
        return Answers(chosen.long().numpy(), probabilities, estimates, intervals)

    def answer(self, values: Values, aux: Aux) -> Answers:
        """Answer for one or more rows, on the CPU."""
        self.model.eval()
        return self.read(self.output(values, aux))

    def attribute(self, graph: Graph, aux: Mapping[str, float]) -> dict[int, Numbers]:
        """Returns each source line's share in the answer for each choice, whatever its sign."""
        self.model.eval()
        parts = self.model.attribute(self.encoding.item(graph), self.batch([graph], [aux]).aux)
        lines, line = np.unique(graph.node_lines, return_inverse=True)
        sizes = np.abs([np.bincount(line, by_node) for by_node in parts.double().numpy()])
        shares = sizes / sizes.sum(axis=1, keepdims=True).clip(1e-300)
        return dict(zip(lines.tolist(), shares.T, strict=True))
