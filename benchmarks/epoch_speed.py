"""A training epoch on the fast paths against plain PyG and a plain padded LSTM.

Every variant runs the same batches of the first AMD fold, with the same weights, optimiser and one
thread. Batches are collated beforehand, and the fast paths' collation is shared out over the epochs
of a default run and added to their time. The variants take turns of about half a second, so that a
machine whose speed drifts slows them alike. A large matrix product takes its turn too.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from headlines import headline
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import LambdaCallback
from sweep_speed import run
from torch import Tensor, nn

import zoo
from zoo.datamodules.batching import PARTITIONS
from zoo.inference.encoding import Indices
from zoo.jobs.job import Job
from zoo.models import ggnn_plain
from zoo.models.base import Batch, Item
from zoo.models.network import Network
from zoo.models.refinement import Plan
from zoo.sweep.configs import Configs
from zoo.tasks.base import Task

Collate = Callable[[Sequence[Item], Indices], Any]
Embed = Callable[[Any, Any], Tensor]
Path = tuple[Collate, Embed]
EPOCHS = 2
"""Timed at least, after one to warm up."""
TURN = 0.5
SIDE = 1024
"""Of the square matrices whose product gives the machine's rate."""


@dataclass
class Variant:
    step: Callable[[int], object]
    steps: int
    """In an epoch."""
    collation: float = 0
    times: list[float] = field(default_factory=list)

    def take_turn(self) -> None:
        end = time.perf_counter() + TURN
        while (began := time.perf_counter()) < end:
            self.step(len(self.times) % self.steps)
            self.times.append(time.perf_counter() - began)

    @property
    def seconds(self) -> float:
        """The mean of the whole epochs after the first."""
        whole = self.times[self.steps : len(self.times) // self.steps * self.steps]
        return float(np.mean(whole)) * self.steps + self.collation


class Bench:
    def __init__(self, model: str) -> None:
        (request,) = Configs().plan([f"model={model}"]).requests
        self.job = Job(request.config, request.names)
        self.task, self.data = self.job.sample()
        assert isinstance(self.task.model, Network)
        self.model: Network = self.task.model

    def batches(self, task: Task) -> list[Batch]:
        return list(map(task.collate, self.data.train_dataloader()))

    def _variant(self, path: Path | None) -> Variant:
        task, _ = self.job.sample()
        model: Any = task.model
        if path:
            model.collate, model.embed = path[0], partial(path[1], model)
        optimiser = task.optimizer()
        began = time.perf_counter()
        batches = self.batches(task)
        share = 0 if path else PARTITIONS / self.job.config["trainer"]["max_epochs"]
        collation = (time.perf_counter() - began) * share

        def step(number: int) -> None:
            task.loss(model(batches[number]), batches[number]).backward()
            task.on_before_optimizer_step(optimiser)
            nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], task.clip)
            optimiser.step()

        return Variant(step, len(batches), collation)

    def epochs(self, *paths: Path | None) -> tuple[list[float], float]:
        """Seconds for an epoch on each path, where None is the model's own, and the FLOP/s."""
        matrix = torch.rand(SIDE, SIDE)
        variants, product = list(map(self._variant, paths)), Variant(lambda _: matrix @ matrix, 1)
        while any(len(each.times) < (1 + EPOCHS) * each.steps for each in variants):
            for each in (*variants, product):
                each.take_turn()
        return [each.seconds for each in variants], 2 * SIDE**3 / product.seconds


def operations(encoder: nn.Module, plan: Plan) -> int:
    """The matrix products' floating-point operations in a step: once forward and twice back."""
    sizes = {name: each.numel() for name, each in encoder.named_parameters() if "weight" in name}
    cell, earlier, products = sizes["update.weight_hh"], len(plan.labels), 0
    for step in plan.rounds:
        products += len(step.senders) * cell // 3 + (earlier + len(step.parents)) * cell
        earlier = len(step.parents)
    products += earlier * sum(n for name, n in sizes.items() if name.startswith(("value", "gate")))
    return 2 * 3 * products


def print_rate(operations: float, seconds: float, rate: float) -> None:
    print(
        f"  {operations / seconds / 1e9:.0f} GFLOP/s, {operations / seconds / rate:.0%} of the "
        f"{rate / 1e9:.0f} of a large matrix product; at that rate an epoch's products alone "
        f"would take {operations / rate:.2f} s"
    )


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

    (plain, shared, fast), rate = bench.epochs((per_row, embed), (per_kernel, embed), None)
    headline(f"A `{name}` epoch against plain PyG", f"{plain / fast:.1f} times faster")
    print(f"  a graph per row           {plain:6.2f} s")
    print(f"  each kernel once          {shared:6.2f} s  {plain / shared:4.1f} times faster")
    print(f"  each colour class once    {fast:6.2f} s  {shared / fast:4.1f} times faster again")
    plans = (batch.code for batch in bench.batches(bench.task))
    print_rate(sum(operations(bench.model.encoder, plan) for plan in plans), fast, rate)


def through_lightning(name: str, representation: str) -> None:
    """The mean epoch of a default run of `Trainer.fit`, against the same steps in a bare loop."""
    bench = Bench(name)
    (bare,), _ = bench.epochs(None)
    epochs = bench.job.config["trainer"]["max_epochs"]
    ends: list[float] = []
    clock = LambdaCallback(on_train_epoch_end=lambda *_: ends.append(time.perf_counter()))
    data = zoo.create_datamodule("devmap", platform="amd", representation=representation, fold=0)
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    trainer = Trainer(max_epochs=epochs, callbacks=[clock], enable_model_summary=False, **quiet)
    trainer.fit(zoo.create_task("devmap", model=name), datamodule=data)
    epoch = (ends[-1] - ends[0]) / (len(ends) - 1)
    what = f"A `{name}` epoch through Lightning against a bare loop"
    headline(what, f"{epoch / bare:.2f} times as long")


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

    (plain, fast), rate = bench.epochs((padded, embed), None)
    headline("A `deeptune` epoch against a padded LSTM", f"{plain / fast:.1f} times faster")
    print(f"  every row padded to 1,024 {plain:6.2f} s")
    print(f"  each kernel once, unpadded {fast:5.2f} s")
    # The first layer's input is a lookup.
    weights = bench.model.encoder.named_parameters()
    sizes = [w.numel() for name, w in weights if "weight_" in name and "_ih_l0" not in name]
    tokens = sum(sum(batch.code.lengths) for batch in bench.batches(bench.task))
    print_rate(2 * 3 * tokens * sum(sizes), fast, rate)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.set_num_threads(1)
    # Gradients vanish through 1,024 padded steps, and subnormal numbers would make that baseline
    # unfairly slow on Intel's processors.
    torch.set_flush_denormal(True)
    graphs("ggnn_cdfg")
    graphs("ggnn_ast")
    through_lightning("ggnn_cdfg", "cdfg_call_mem")
    sequences()
    for model in ("ggnn_cdfg", "ggnn_ast", "deeptune", "inst2vec"):
        (peak,) = run(f"model={model}", f"trainer.max_epochs={PARTITIONS + 2}").megabytes
        print(f"{model}: a job's peak memory is {peak:.0f} MB (limit 2000 MB)")


if __name__ == "__main__":
    main()
