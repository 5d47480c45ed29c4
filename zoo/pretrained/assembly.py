"""Builds a checkpoint's torch model from a file that anyone may have written.

It can use no more memory than its own weights justify, and it must answer a trial before it is
handed out.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from zoo.inference.encoding import Encoding
from zoo.inference.per_device import predictor_for
from zoo.inference.predictor import Predictor
from zoo.models.base import Model
from zoo.pretrained import classes
from zoo.representations.base import Features, Graph, Tokens, Value

_FACTORIES = (torch.empty, torch.zeros, torch.ones, torch.full, torch.rand, torch.randn)
_LEAST_CHARGE = 256
"""The fewest numbers that a tensor counts as, so that many tiny layers use up the budget too."""


class _Budget(TorchFunctionMode):
    """Stops a constructor before it allocates much more than `state` could fill."""

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.left = 2**20 + 4 * sum(max(t.numel(), _LEAST_CHARGE) for t in state.values())

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        options = dict(kwargs or {})
        if func in _FACTORIES:
            size = options.get("size") or (args[:1] if func is torch.full else args)
            size = size[0] if len(size) == 1 and isinstance(size[0], Sequence) else size
            self.left -= max(torch.empty(size, device="meta").numel(), _LEAST_CHARGE)
            if self.left < 0:
                raise ValueError("its settings describe a larger model than its weights")
        return func(*args, **options)


def _trial(encoding: Encoding, kind: str | None) -> Value | None:
    """Returns a value with the vocabulary's last entry, which a short table of weights lacks."""
    labels = ("", *encoding.vocabulary[-1:])
    if kind == "graph":
        return Graph(labels, np.zeros((1, 3), np.int32), encoding.edge_types)
    if kind == "sequence":
        return Tokens(labels)
    return Features(dict.fromkeys(encoding.features, 1.0)) if kind else None


def assemble(
    encoding: Encoding,
    tensors: bytes,
    config: Mapping[str, Any],
    offered: Sequence[type],
    kind: str | None,
) -> Predictor:
    """Builds the model that `config` describes, for a representation of this `kind`.

    Any exception but a `RefusedError` means that the checkpoint's parts do not fit together.
    """
    state = safetensors.torch.load(tensors)
    # Loading must not move the generator that seeds the caller's own training.
    with torch.random.fork_rng(devices=[]):
        with _Budget(state):
            model = classes.build("model", config, Model, offered, encoding.shape())  # type: ignore[type-abstract]
        if model.kind != kind:
            raise ValueError("its model cannot read its representation")
        model.restore(state)
        predictor = predictor_for(encoding, model)
        trial = predictor.answer([_trial(encoding, model.kind)], [dict.fromkeys(encoding.aux, 1.0)])
    for numbers in (trial.probabilities, trial.estimates):
        if numbers is not None and numbers.shape != (1, len(encoding.choices)):
            raise ValueError("its model answers for other choices than it names")
    return predictor


def serialised(model: Model) -> bytes:
    """Returns the model's state as a safetensors file."""
    # A copy, because safetensors refuses views, and an LSTM's weights can be views of one.
    state = model.state_dict().items()
    return safetensors.torch.save({k: v.detach().cpu().contiguous().clone() for k, v in state})
