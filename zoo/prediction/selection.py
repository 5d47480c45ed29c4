"""Which checkpoint answers."""

import os
from collections.abc import Sequence

from zoo import pretrained
from zoo.errors import UserError
from zoo.pretrained import Checkpoint
from zoo.pretrained.index import Index
from zoo.pretrained.references import refuse_other
from zoo.system.targets import TARGET

Reference = str | os.PathLike[str]

_FROM_PROFILES = "zoo.models.roofline.model.Roofline"


def reads_profiles(checkpoint: Checkpoint) -> bool:
    """Whether its weights are a `Fitted`, which estimates any device's time and needs no torch."""
    return checkpoint.needs_launch and checkpoint.model_config.get(TARGET) == _FROM_PROFILES


def select(
    checkpoint: Checkpoint | Reference | None,
    task: str | None,
    platform: str | None,
    sha256: str | None = None,
    classes: Sequence[type] = (),
    launch: bool = False,
) -> Checkpoint:
    """The given checkpoint, which must fit `task`, `platform` and a `launch`, or their default."""
    if checkpoint is None:
        checkpoint = Index.read().choose(task, platform, launch=launch).name
    if not isinstance(checkpoint, Checkpoint):
        checkpoint = pretrained.read(
            checkpoint, classes, task=task, platform=platform, sha256=sha256
        )
    refuse_other(checkpoint.card, task, platform)
    if launch and not checkpoint.needs_launch:
        raise UserError(
            f"{checkpoint.name} cannot use a launch, as --global or a manifest gives: it reads "
            "only a kernel's code. Leave out --checkpoint, or name one on representation=work."
        )
    if not reads_profiles(checkpoint):
        _ = checkpoint.predictor  # A faulty model is refused before any work.
    return checkpoint
