"""Representations of many kernels: from the cache, or else computed on all cores."""

import dataclasses
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from zoo.errors import UserError
from zoo.frontend import cache
from zoo.frontend.workers import run_each
from zoo.kernel import Kernel
from zoo.representations.base import Features, Graph, SourceRepresentation, Tokens, Value
from zoo.system.progress import track

_ENTRY = 2
"""The version of what `_to_json` writes."""


def _to_json(value: Value) -> dict[str, Any]:
    if isinstance(value, Graph):
        edges = value.edges.ravel().tolist()
        return {
            "nodes": value.nodes,
            "edges": edges,
            "edge_types": value.edge_types,
            "lines": value.lines,
        }
    if isinstance(value, Tokens):
        return {"tokens": value.tokens}
    return {"features": {name: float(number) for name, number in value.features.items()}}


def _from_json(stored: dict[str, Any]) -> Value:
    if "nodes" in stored:
        edges = np.array(stored["edges"], dtype=np.int32).reshape(-1, 3)
        return Graph(
            tuple(stored["nodes"]), edges, tuple(stored["edge_types"]), tuple(stored["lines"])
        )
    if "tokens" in stored:
        return Tokens(tuple(stored["tokens"]))
    return Features(stored["features"])


def _identity(representation: SourceRepresentation) -> object:
    """Returns all that a cached value depends on, apart from its kernel."""
    kind = type(representation)
    is_dataclass = dataclasses.is_dataclass(kind)
    settings = dataclasses.asdict(representation) if is_dataclass else vars(representation)  # type: ignore[call-overload]
    return kind.__module__, kind.__qualname__, representation.version, sorted(settings.items())


def _describe(kernel: Kernel) -> str:
    return f"{kernel.source.path} ({kernel.name})" if kernel.name else kernel.source.path


def extract_all(
    representation: SourceRepresentation, kernels: Sequence[Kernel]
) -> list[Value | UserError]:
    """Returns each kernel's value, or why it has none. No kernel can take the others down."""
    identity = _identity(representation)
    fingerprints = {s: cache.fingerprint(s) for s in dict.fromkeys(k.source for k in kernels)}
    entries = {k: cache.entry(fingerprints[k.source], k.name, identity, _ENTRY) for k in kernels}
    results: dict[Kernel, Value | UserError] = {
        kernel: _from_json(stored)
        for kernel, entry in entries.items()
        if (stored := cache.load(entry))
    }
    if missing := [kernel for kernel in entries if kernel not in results]:
        work = run_each(representation.extract, missing, [_describe(k) for k in missing])
        with track("Extracting", len(missing)) as advance, closing(work):
            for position, result in work:
                kernel = missing[position]
                if not isinstance(result, UserError):
                    stored = _to_json(result)
                    cache.store(entries[kernel], stored)
                    # So that a cold and a warm cache give the very same types.
                    result = _from_json(stored)
                results[kernel] = result
                advance(1)
    return [results[kernel] for kernel in kernels]
