"""Which settings tell jobs apart, whichever release ran them."""

from collections.abc import Mapping
from typing import Any

RELEASE_1: Mapping[str, Any] = {
    "callbacks": None,
    "datamodule.transfer": "published",
    "inputs": "aux",
    "split.train_share": 1,
    "task.confidence": 0,
    "task.estimates": False,
    "validation": 0,
}
"""Each key that release 1 lacked, with the value that gives its behaviour."""

_SUPERSEDED = {"zoo.datamodules.devmap.Devmap": ("datamodule.transfer",)}
"""By datamodule, the keys whose default is no longer that value."""


def essential(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted `settings` without those that leave a job as release 1 would have run it.

    Fingerprints and reports both compare these, so a new key splits only the jobs that it changes.
    """
    return {k: v for k, v in settings.items() if k not in RELEASE_1 or v != RELEASE_1[k]}


def completed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` with a value for each key of `RELEASE_1`, so that a label can name it."""
    return {**RELEASE_1, **essential(settings)}


def superseded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with which a job keeps a flaw of release 1. Its scores must say so."""
    keys = _SUPERSEDED.get(settings.get("datamodule._target_", ""), ())
    return {key: RELEASE_1[key] for key in keys if key not in essential(settings)}
