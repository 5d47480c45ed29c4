"""A compiled forward and backward pass as one operation of torch's autograd."""

import ctypes
import math
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_ssize_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from zoo.native.build import library

Linear = tuple[Tensor, Tensor]
"""A weight and a bias."""


# These three mirror dense.h.
class _List(Structure):
    _fields_ = (("at", c_void_p), ("count", c_ssize_t))


class _Layer(Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("weight", "bias", "weight_gradient", "bias_gradient")),
        *((name, c_ssize_t) for name in ("inputs", "outputs")),
        *((name, c_void_p) for name in ("forwards", "backwards")),
    )


class _Call(Structure):
    _fields_ = (
        ("layers", POINTER(_Layer)),
        ("layer_count", c_ssize_t),
        ("lists", POINTER(_List)),
        ("list_count", c_ssize_t),
        ("input", c_void_p),
        ("input_rows", c_ssize_t),
        *((name, c_void_p) for name in ("output", "output_gradient", "input_gradient")),
        ("workspace", c_void_p),
    )


_LINE = 16
_spare: list[Tensor] = []
"""The last workspace. A new one for every step would cost a page fault for every 4 kB."""


def _workspace(floats: int) -> Tensor:
    kept = _spare.pop() if _spare else None
    if kept is not None and len(kept) >= floats:
        return kept
    # Unlike torch, numpy asks Linux for huge pages. It does not align to a cache line.
    room = torch.from_numpy(np.empty(floats + floats // 4 + _LINE, np.float32))
    return room[-room.data_ptr() // 4 % _LINE :]


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, code: Any, lists: Sequence[Tensor], shape: tuple[int, int], *given: Tensor
    ) -> Tensor:
        source, *parameters = given = tuple(tensor.contiguous() for tensor in given)
        layers = [
            _Layer(weight.data_ptr(), bias.data_ptr(), None, None, weight.shape[1], len(weight))
            for weight, bias in zip(parameters[::2], parameters[1::2], strict=True)
        ]
        output = source.new_zeros(shape)
        call = _Call(
            (_Layer * len(layers))(*layers),
            len(layers),
            (_List * len(lists))(*(_List(each.data_ptr(), each.numel()) for each in lists)),
            len(lists),
            source.data_ptr(),
            len(source),
            output.data_ptr(),
        )
        code.workspace.restype = c_ssize_t
        workspace = _workspace(code.workspace(ctypes.byref(call)))
        call.workspace = workspace.data_ptr()
        code.forward(ctypes.byref(call))
        context.save_for_backward(*given)
        context.pending = [(code, call, lists, workspace)]
        return output

    @staticmethod
    @once_differentiable
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        if not context.pending:
            raise RuntimeError("A compiled pass can go backward once. Use the model's eval mode.")
        code, call, _lists, workspace = context.pending.pop()
        gradients = [torch.zeros_like(tensor) for tensor in context.saved_tensors]
        call.input_gradient, *addresses = (gradient.data_ptr() for gradient in gradients)
        for at in range(call.layer_count):
            layer = call.layers[at]
            layer.weight_gradient, layer.bias_gradient = addresses[2 * at : 2 * at + 2]
        incoming = output_gradients[0].contiguous()
        call.output_gradient = incoming.data_ptr()
        code.backward(ctypes.byref(call))
        _spare[:] = [workspace]
        return None, None, None, *gradients


@dataclass(frozen=True)
class Pass:
    """One of the C files, with its layers. The head of each file says what it takes."""

    code: ctypes.CDLL
    layers: Sequence[Linear]

    @classmethod
    def of(cls, name: str, layers: Sequence[Linear]) -> "Pass | None":
        """None where torch must do the work: off the CPU, in another precision, or unbuilt."""
        if not all(each.is_cpu and each.dtype == torch.float32 for pair in layers for each in pair):
            return None
        code = library(name, math.gcd(*(size for weight, _ in layers for size in weight.shape)))
        return cls(code, layers) if code else None

    def __call__(self, source: Tensor, lists: Sequence[Tensor], shape: tuple[int, int]) -> Tensor:
        """The output, of `shape`. The values in `lists` are trusted to be in range."""
        assert all(each.dtype == torch.int32 and each.is_contiguous() for each in lists)
        parameters = (tensor for pair in self.layers for tensor in pair)
        # Under autocast the source has 16 bits, and the pass would run over its end.
        source = source.float()
        output: Tensor = _Function.apply(self.code, lists, shape, source, *parameters)  # type: ignore[no-untyped-call]
        return output
