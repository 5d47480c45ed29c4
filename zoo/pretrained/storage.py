"""Writes a checkpoint to a folder or a `.zoo` file, and reads it from any reference."""

import os
from collections.abc import Sequence
from pathlib import Path

from zoo.pretrained.checkpoint import Checkpoint
from zoo.pretrained.container import MANIFEST, WEIGHTS, archive, refusing, unpack
from zoo.pretrained.references import locate
from zoo.system.files import write_atomically


def save(checkpoint: Checkpoint, folder: Path) -> None:
    """Writes a checkpoint's folder. The manifest comes last, so no half-written one loads."""
    files = checkpoint.files()
    for name in (WEIGHTS, MANIFEST):
        write_atomically(folder / name, files[name])


def pack(checkpoint: Checkpoint, path: Path) -> None:
    """Writes one `.zoo` file. The same checkpoint always gives the same bytes."""
    write_atomically(path, archive(checkpoint.files()))


def read(
    reference: str | os.PathLike[str],
    classes: Sequence[type] = (),
    *,
    task: str | None = None,
    platform: str | None = None,
    sha256: str | None = None,
) -> Checkpoint:
    """Reads the checkpoint that `locate` finds, without torch. It may use the `classes` given."""
    path = locate(reference, task, platform, sha256)
    with refusing(os.fspath(reference)):
        return Checkpoint.parse(*unpack(path), classes)


def load(reference: str | os.PathLike[str], classes: Sequence[type] = ()) -> Checkpoint:
    """Reads a checkpoint and builds its model, so that a faulty one is refused before any work."""
    checkpoint = read(reference, classes)
    _ = checkpoint.predictor
    return checkpoint
