"""Chooses the checkpoint that answers, and reads the cost model that it holds."""

import os
from collections.abc import Sequence

from zoo import pretrained
from zoo.costmodel.fitted import Fitted
from zoo.costmodel.storage import from_weights
from zoo.errors import UserError
from zoo.pretrained import Checkpoint
from zoo.pretrained.card import Card
from zoo.pretrained.container import refusing, unpack
from zoo.pretrained.index import Index
from zoo.pretrained.references import refuse_other
from zoo.table import POOL, are_factors

Reference = str | os.PathLike[str]


def select(
    checkpoint: Checkpoint | Reference | None,
    task: str | None,
    platform: str | None,
    sha256: str | None = None,
    classes: Sequence[type] = (),
    launch: bool = False,
) -> Checkpoint:
    """Returns the given checkpoint, or the default. It must fit `task`, `platform` and `launch`."""
    if checkpoint is None:
        index = Index.read()
        # Only a launch tells how much work a kernel does, so a model that reads one comes first.
        reads_launch = launch or any(entry.needs_launch for entry in index.matching(task, platform))
        checkpoint = index.choose(task, platform, launch=reads_launch).name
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
    return checkpoint


def code_reader(card: Card, for_ir: bool) -> str:
    """Returns the name of the best checkpoint for the same question that reads no launch."""
    return Index.read().choose(card.task, card.platform, for_ir=for_ir).name


def cost_model_of(checkpoint: Checkpoint) -> Fitted:
    """Returns the cost model that a checkpoint holds as its weights."""
    with refusing(checkpoint.name):
        fitted = from_weights(checkpoint.weights)
        choices = checkpoint.encoding.choices
        if len(fitted.devices) < (1 if are_factors(choices) else len(choices)):
            raise ValueError("it has fewer devices than choices")
        return fitted


def is_listed(checkpoint: Checkpoint) -> bool:
    """Tells whether the index has this very model. A user's own may have the same name."""
    index = Index.read()
    files = (index.verified(entry) for entry in index.entries if entry.name == checkpoint.name)
    return any(unpack(file)[1] == checkpoint.tensors for file in files)


def general_cost_model() -> Fitted:
    """Returns the cost model that has learned from the most devices, to back the others.

    That is one of times where the index has one, and else the default.
    """
    index = Index.read()
    entries = [entry for entry in index.entries if entry.needs_launch]
    if not entries:
        return Fitted()
    pooled = (entry for entry in entries if entry.platform == POOL)
    general = pretrained.read(next(pooled, index.choose(launch=True)).name)
    return cost_model_of(general) if general.is_cost_model else Fitted()
