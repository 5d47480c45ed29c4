"""The settings that tell jobs apart."""

from collections.abc import Mapping
from typing import Any

NEUTRAL: Mapping[str, Any] = {
    "callbacks": None,
    "datamodule.transfer": "published",
    "inputs": "aux",
    "split.train_share": 1,
    "task.confidence": 0,
    "task.estimates": False,
    "validation": 0,
}
"""The keys that a stored result may lack, each with the value that its absence stands for."""

_SUPERSEDED = {"zoo.datamodules.devmap.Devmap": ("datamodule.transfer",)}
"""For each datamodule, the keys whose `NEUTRAL` value keeps a known flaw of the data."""


def essential(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the dotted `settings` without those that have their `NEUTRAL` value.

    Fingerprints and reports both compare these, so a new key splits only the jobs that it changes.
    """
    return {k: v for k, v in settings.items() if k not in NEUTRAL or v != NEUTRAL[k]}


def completed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `settings` with a value for each key of `NEUTRAL`, so that a label can name it."""
    return {**NEUTRAL, **essential(settings)}


def superseded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings with which a job keeps a known flaw of its data."""
    keys = _SUPERSEDED.get(settings.get("datamodule._target_", ""), ())
    return {key: NEUTRAL[key] for key in keys if key not in essential(settings)}
