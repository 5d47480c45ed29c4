"""A task's model and encoding, and how both get into Lightning's checkpoints and out again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import torch
from pytorch_lightning import LightningModule

from zoo.inference.encoding import Encoding
from zoo.models.base import Model, Shape
from zoo.system import schema
from zoo.system.formats import check_version
from zoo.tasks import checks
from zoo.tasks.recipe import Recipe

_STATE = "kernel-zoo"
"""The key of what a task adds to Lightning's checkpoints."""
_STATE_VERSION = 1


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch on the CPU alone, since seeding every device costs more than a small fit."""
    callers = torch.get_rng_state()
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        torch.set_rng_state(callers)


class ModelHolder(LightningModule):
    """Holds a model that `recipe` builds once the data or a checkpoint has given its encoding."""

    model: Model
    encoding: Encoding

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.automatic_optimization = recipe.kind.learning == "gradient"
        self.own_steps = 0
        """The epochs that the model has learned by its own rule, where it has one."""
        self._fit_seed = 0

    def _instantiate(self, shape: Shape) -> None:
        self._shape = shape
        with seeded(self._fit_seed):
            self.model = self.recipe(shape)

    def _place(self) -> torch.device:
        """Only networks follow the trainer to its device: the others compute with NumPy."""
        if not self.automatic_optimization and self.device.type != "cpu":
            self.model.cpu()
            return torch.device("cpu")
        return self.device

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[_STATE] = {
            "format_version": _STATE_VERSION,
            "encoding": json.dumps(asdict(self.encoding), default=float),
            "seed": self._fit_seed,
            "steps": self.own_steps,
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state = checkpoint[_STATE]
        check_version("This checkpoint", state["format_version"], _STATE_VERSION)
        self._fit_seed, self.own_steps = state["seed"], state["steps"]
        stored = schema.decode(Encoding, json.loads(state["encoding"]))
        built: Encoding | None = getattr(self, "encoding", None)
        if built:
            checks.refuse_other_data(stored, built)
        self.encoding = stored
        if not built or built.vocabulary != stored.vocabulary:
            self._instantiate(stored.shape())
        weights = checkpoint["state_dict"]
        names = (name for name in weights if name.startswith("model."))
        self.model.restore({name.removeprefix("model."): weights[name] for name in names})
