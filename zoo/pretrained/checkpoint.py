"""A checkpoint in memory, and the two files that hold it. Only its `predictor` needs torch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import safetensors.numpy
from numpy.typing import NDArray

from zoo.analysis.work.features import FEATURES
from zoo.frontend.toolchain import run_clang
from zoo.inference.encoding import Encoding
from zoo.inference.inputs import INPUTS
from zoo.pretrained import classes
from zoo.pretrained.card import Card, portable
from zoo.pretrained.container import (
    FORMAT,
    FORMAT_VERSION,
    RefusedError,
    digest_of,
    files_of,
    refusing,
)
from zoo.representations.base import LaunchRepresentation, SourceRepresentation
from zoo.system.schema import decode

if TYPE_CHECKING:
    from zoo.inference.predictor import Predictor


def compiler_version() -> str:
    """Returns the version of the clang that compiles kernels here, such as `22.1.0`."""
    macros = "__clang_major__ __clang_minor__ __clang_patchlevel__"
    run = run_clang(["-x", "cl", "-cl-no-stdinc", "-E", "-P"], macros, Path(__file__).parent, "")
    return ".".join(run.output.split())


@dataclass(frozen=True)
class _StoredCheckpoint:
    """The content of `checkpoint.json`, apart from its format and digest."""

    card: Card
    model: Mapping[str, Any]
    representation: Mapping[str, Any]
    extractor_version: int | None
    compiler_version: str
    encoding: Encoding
    is_cost_model: bool


def _declared(document: Mapping[str, Any]) -> dict[str, Any]:
    """Adds `is_cost_model` to a document that lacks it, where only one class was a cost model."""
    was_roofline = document["model"].get("_target_") == "zoo.models.roofline.model.Roofline"
    return {"is_cost_model": was_roofline, **document}


def _with_all_counts(encoding: Encoding) -> Encoding:
    """Returns a cost model's encoding with every count of `work`, since any term may read one."""
    suffixes = [
        name.removeprefix("items") for name in encoding.features if name.startswith("items")
    ]
    names = tuple(name + suffix for suffix in suffixes for name in FEATURES)
    ranges = {**dict.fromkeys(names, (0.0, math.inf)), **encoding.ranges}
    return replace(encoding, features=names, ranges=ranges)


@dataclass(frozen=True)
class Checkpoint:
    """All that lies between a kernel's source and an answer."""

    encoding: Encoding = field(repr=False)
    tensors: bytes = field(repr=False)
    """The model's state, as a safetensors file."""
    representation: SourceRepresentation | None
    """The representation is None for a model that reads no code."""
    model_config: Mapping[str, Any]
    """The model's `_target_` and settings. `representation_config` is alike, but may be empty."""
    representation_config: Mapping[str, Any]
    card: Card = field(repr=False)
    extractor_version: int | None
    """The version of the representation that the model was trained with."""
    compiler_version: str
    classes: Sequence[type] = field(default=(), repr=False)
    """The caller's own classes, which `model_config` may name."""
    is_cost_model: bool = False
    """Whether it estimates any device, with intervals and an explanation, and needs no torch."""

    @classmethod
    def of(
        cls,
        predictor: "Predictor",
        representation: SourceRepresentation | None,
        model_config: Mapping[str, Any],
        representation_config: Mapping[str, Any],
        card: Card,
    ) -> Self:
        """Returns the checkpoint of a model that was just fitted."""
        from zoo.pretrained.assembly import serialised

        checkpoint = cls(
            predictor.encoding,
            serialised(predictor.model),
            representation,
            model_config,
            representation_config,
            card,
            representation.version if representation else None,
            compiler_version(),
            (type(predictor.model),),
            predictor.model.is_cost_model,
        )
        vars(checkpoint)["predictor"] = predictor
        return checkpoint

    @classmethod
    def parse(cls, document: Mapping[str, Any], tensors: bytes, offered: Sequence[type]) -> Self:
        """Reads the two files. Any exception but a `RefusedError` means that they are damaged."""
        stored = decode(_StoredCheckpoint, _declared(document))
        encoding, view = stored.encoding, None
        if any(len(encoding.ranges.get(key, ())) != 2 for key in encoding.aux + encoding.features):
            raise ValueError("an input has no training range")
        if stored.is_cost_model:
            encoding = _with_all_counts(encoding)
        if encoding.inputs not in INPUTS or len(encoding.profiles) % len(encoding.choices):
            raise ValueError("its inputs or devices do not fit its choices")
        if encoding.caution:
            encoding.caution.check(len(encoding.choices))
        if config := stored.representation:
            view = classes.build("representation", config, SourceRepresentation, offered)  # type: ignore[type-abstract]
            if (stored.extractor_version or 0) > view.version:
                raise RefusedError(
                    f"it needs version {stored.extractor_version} of its representation, and this "
                    f"kernel-zoo has version {view.version}. Upgrade kernel-zoo."
                )
        versions = stored.extractor_version, stored.compiler_version
        checkpoint = cls(
            encoding,
            tensors,
            view,
            stored.model,
            config,
            stored.card,
            *versions,
            offered,
            stored.is_cost_model,
        )
        # As it was written, so that the digest stays the same when the format gains a field.
        vars(checkpoint)["_document"] = document
        return checkpoint

    @property
    def name(self) -> str:
        """The name on the card, `<model>-<task>-<platform>`."""
        return self.card.name

    @property
    def needs_launch(self) -> bool:
        return self.encoding.inputs != "aux" or isinstance(
            self.representation, LaunchRepresentation
        )

    @cached_property
    def weights(self) -> Mapping[str, NDArray[Any]]:
        """The model's `state_dict` in NumPy. Only `predictor` checks that they fit the model."""
        with refusing(self.name):
            return safetensors.numpy.load(self.tensors)

    @cached_property
    def predictor(self) -> "Predictor":
        """The torch model, which has answered a trial."""
        from zoo.pretrained.assembly import assemble

        with refusing(self.name):
            kind = self.representation.kind if self.representation else None
            return assemble(self.encoding, self.tensors, self.model_config, self.classes, kind)

    @cached_property
    def _document(self) -> Mapping[str, Any]:
        stored = _StoredCheckpoint(
            self.card.portable(),
            portable(self.model_config),
            portable(self.representation_config) if self.representation else {},
            self.extractor_version,
            self.compiler_version,
            self.encoding,
            self.is_cost_model,
        )
        return {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(stored)}

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the content. It is the same in memory, in a folder and in a file."""
        return digest_of(self._document, self.tensors)

    def files(self) -> dict[str, bytes]:
        """Returns the content of the two files, by name."""
        return files_of(self._document, self.tensors)
