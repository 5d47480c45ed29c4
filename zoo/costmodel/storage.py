"""A fitted cost model as the bytes that a checkpoint holds."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from numpy.typing import NDArray

from zoo.costmodel.fitted import Fitted, TimedDevice, untimed_terms
from zoo.costmodel.spread import USUAL_RATIO, Spread
from zoo.devices.profile import from_document, to_document
from zoo.system.formats import check_version

FORMAT_VERSION = 2
STATE = "state"
"""The name of the tensor that holds `to_bytes`."""


def to_bytes(fitted: Fitted) -> bytes:
    """Returns the model as a JSON document."""
    document: dict[str, Any] = asdict(fitted) | {"format_version": FORMAT_VERSION}
    for stored, device in zip(document["devices"], fitted.devices, strict=True):
        stored["profile"] = to_document(device.profile)
        del stored["untimed"]
    return json.dumps(document).encode()


def _upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """Returns a document of version 1 as one of version 2, whose spreads have more parts."""

    def widened(spread: Sequence[float]) -> list[float]:
        host, kernel, assumed = spread
        return [host, kernel, kernel, kernel, assumed]

    return stored | {
        "devices": [device | {"spread": widened(device["spread"])} for device in stored["devices"]],
        "spreads": {kind: widened(spread) for kind, spread in (stored["spreads"] or {}).items()},
        "gain_spread": widened(stored["gain_spread"]),
        "ratio_spread": USUAL_RATIO,
    }


def _number(stored: Any, low: float, high: float) -> float:
    if not low <= stored <= high:
        raise ValueError(f"a number of its model is not between {low:g} and {high:g}")
    return float(stored)


def _numbers(stored: Mapping[str, Any], low: float, high: float) -> dict[str, float]:
    return {name: _number(value, low, high) for name, value in stored.items()}


def _spread(stored: Sequence[Any]) -> Spread:
    return Spread(*(_number(width, 1e-9, 30) for width in stored))


def _device(stored: Mapping[str, Any], classes: Mapping[str, Mapping[str, float]]) -> TimedDevice:
    profile = from_document(stored["profile"], "A device of this roofline model")
    efficiencies = _numbers(stored["efficiencies"], -30, 30)
    return TimedDevice(
        profile,
        _numbers(stored["figures"], 1e-9, 1e15),
        efficiencies,
        _spread(stored["spread"]),
        untimed_terms(efficiencies, classes.get(profile.device_class, {})),
    )


def from_weights(weights: Mapping[str, NDArray[Any]]) -> Fitted:
    """Returns a checkpoint's model. Any exception but a `UserError` means that it is damaged."""
    stored = json.loads(weights[STATE].tobytes())
    check_version("This roofline model", stored["format_version"], FORMAT_VERSION)
    if stored["format_version"] == 1:
        stored = _upgraded(stored)
    classes = {name: _numbers(usual, -30, 30) for name, usual in (stored["classes"] or {}).items()}
    return Fitted(
        tuple(_device(device, classes) for device in stored["devices"]),
        classes,
        {kind: _spread(spread) for kind, spread in (stored["spreads"] or {}).items()},
        _number(stored["sharpness"], 1e-3, 1e3),
        tuple(_number(scale, 1e-15, 1e18) for scale in stored["scales"]),
        _spread(stored["gain_spread"]),
        _spread(stored["ratio_spread"]),
    )
