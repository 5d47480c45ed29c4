"""A training epoch on the fast paths against plain PyG and a plain padded LSTM.

Every variant runs the same batches of the first AMD fold, with the same weights, optimiser and one
thread. Batches are collated beforehand, and the fast paths' collation is shared out over the epochs
of a default run and added to their time. The variants take turns batch by batch, so that a machine
whose speed drifts slows them alike.
"""

import argparse
import copy
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from sweep_speed import run
from torch import Tensor

from zoo.datamodules.batching import PARTITIONS, KernelBatches
from zoo.examples import Examples, Indices
from zoo.job import Job
from zoo.models import ggnn_plain
from zoo.models.base import Batch, Item
from zoo.models.network import Network
from zoo.sweep.configs import Configs

Collate = Callable[[Sequence[Item], Indices], Any]
Embed = Callable[[Any, Any], Tensor]
Path = tuple[Collate, Embed]
EPOCHS = 3
"""Timed, after one to warm up."""


class Bench:
    def __init__(self, model: str) -> None:
        (request,) = Configs().plan([f"model={model}"]).requests
        self.job = Job(request.config, request.names)
        _, lesson = self.job.study("amd").lesson(self.job.folds("amd")[0].train, "0")
        assert isinstance(lesson.model, Network)
        self.model: Network = lesson.model
        self.examples: Examples = lesson.examples
        self.model.scale_aux.fit(self.examples.aux)

    def _steps(self, path: Path | None) -> tuple[Callable[[int], None], int, float]:
        """A training step by its number, their count, and an epoch's share of the collation."""
        model: Any = copy.deepcopy(self.model)
        if path:
            model.collate, model.embed = path[0], partial(path[1], model)
        task = self.job.task()
        began = time.perf_counter()
        batches: list[Batch] = list(KernelBatches(self.examples, model, task.batch_size, 0))
        share = 0 if path else PARTITIONS / self.job.config["trainer"]["max_epochs"]
        collation = (time.perf_counter() - began) * share
        optimiser = torch.optim.AdamW(model.parameters(), fused=True)

        def step(number: int) -> None:
            optimiser.zero_grad()
            task.loss(model(batches[number]), batches[number]).backward()
            optimiser.step()

        return step, len(batches), collation

    def epochs(self, *paths: Path | None) -> list[float]:
        """Mean seconds for an epoch on each path. None is the model's own."""
        steps, counts, collations = zip(*map(self._steps, paths), strict=True)
        seconds = np.zeros((1 + EPOCHS, len(paths)))
        for epoch, number, at in product(range(1 + EPOCHS), range(counts[0]), range(len(paths))):
            began = time.perf_counter()
            steps[at](number)
            seconds[epoch, at] += time.perf_counter() - began
        means: list[float] = (seconds[1:].mean(axis=0) + collations).tolist()
        return means


def graphs(name: str) -> None:
    bench = Bench(name)
    types = bench.model.shape.edge_types

    def embed(model: Any, code: Any) -> Tensor:
        vectors: Tensor = model.summary(ggnn_plain.encode(model.encoder, code[0]))
        return vectors[code[1]]

    def per_kernel(items: Sequence[Item], index: Indices) -> Any:
        return ggnn_plain.collate(items, types), index

    def per_row(items: Sequence[Item], index: Indices) -> Any:
        return ggnn_plain.collate([items[row] for row in index], types), slice(None)

    plain, shared, fast = bench.epochs((per_row, embed), (per_kernel, embed), None)
    print(f"{name}: {plain / fast:.1f} times faster than plain PyG (target 10)")
    print(f"  a graph per row           {plain:6.2f} s")
    print(f"  each kernel once          {shared:6.2f} s  {plain / shared:4.1f} times faster")
    print(f"  each colour class once    {fast:6.2f} s  {shared / fast:4.1f} times faster again")


def sequences() -> None:
    bench = Bench("deeptune")

    def padded(items: Sequence[Item], index: Indices) -> Tensor:
        tokens = torch.zeros(1024, len(index), dtype=torch.long)
        for column, row in enumerate(index):
            cut = torch.from_numpy(items[row].values[:1024])
            tokens[1024 - len(cut) :, column] = cut
        return tokens

    def embed(model: Any, tokens: Tensor) -> Tensor:
        last: Tensor = model.encoder.lstm(model.encoder.tokens(tokens))[0][-1]
        return last

    plain, fast = bench.epochs((padded, embed), None)
    print(f"deeptune: {plain / fast:.1f} times faster than a plain LSTM (target 3)")
    print(f"  every row padded to 1,024 {plain:6.2f} s")
    print(f"  each kernel once, unpadded {fast:5.2f} s")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.set_num_threads(1)
    graphs("ggnn_cdfg")
    graphs("ggnn_ast")
    sequences()
    for model in ("ggnn_cdfg", "ggnn_ast", "deeptune", "inst2vec"):
        (peak,) = run(f"model={model}", f"trainer.max_epochs={PARTITIONS + 2}").megabytes
        print(f"{model}: a job's peak memory is {peak:.0f} MB (limit 2000 MB)")


if __name__ == "__main__":
    main()
