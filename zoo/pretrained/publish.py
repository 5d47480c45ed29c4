"""Turns what training runs saved into `.zoo` files and their index."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zoo.errors import UserError, failures
from zoo.kernel import Kernel, Launch, Source
from zoo.pretrained.card import Score
from zoo.pretrained.checkpoint import Checkpoint
from zoo.pretrained.container import SUFFIX, file_name, is_archive
from zoo.pretrained.index import Index, IndexEntry, contenders
from zoo.pretrained.storage import load, pack, read
from zoo.representations.base import LaunchRepresentation
from zoo.representations.extraction import extract_all
from zoo.system.files import file_checksum, guard_output

_SMALLEST_IR = "define spir_kernel void @k() {\n  ret void\n}\n"


def _reads_ir(checkpoint: Checkpoint) -> bool:
    """Tells whether a checkpoint's representation can be computed from LLVM IR, by trying it."""
    if (view := checkpoint.representation) is None:
        return True
    kernel = Kernel(Source(_SMALLEST_IR, "k.ll", "ll"))
    if isinstance(view, LaunchRepresentation):
        return not failures(view.evaluate([(kernel, Launch((1,)))]))
    return not failures(extract_all(view, [kernel]))


def _entry(checkpoint: Checkpoint) -> IndexEntry:
    """Returns the entry of a checkpoint that has no file yet, and so no size or checksum."""
    card, name = checkpoint.card, file_name(checkpoint.name).removesuffix(SUFFIX)
    about = card.task, card.platform, card.model, card.representation, checkpoint.encoding.choices
    return IndexEntry(
        name, *about, _reads_ir(checkpoint), card.score, 0, "", checkpoint.needs_launch
    )


def _packed(entry: IndexEntry, checkpoint: Checkpoint, score: Score | None, to: Path) -> IndexEntry:
    if score != checkpoint.card.score:
        checkpoint = replace(checkpoint, card=replace(checkpoint.card, score=score))
    pack(checkpoint, path := to / entry.file)
    return replace(entry, score=score, size=path.stat().st_size, sha256=file_checksum(path))


def publish(sources: Sequence[Path], folder: Path, force: bool = False) -> list[IndexEntry]:
    """Packs each checkpoint into `folder`, and enters it in the index there.

    The card of each default, and of no other, says among how many its score chose it.
    """
    by_file: dict[str, tuple[Path, Checkpoint]] = {}
    for source in sources:
        checkpoint = load(source)
        other, rival = by_file.setdefault(file_name(checkpoint.name), (source, checkpoint))
        # Keeping the better of two seeds would make the score on its card too good.
        if rival.digest != checkpoint.digest:
            raise UserError(
                f"{other} and {source} would both be {checkpoint.name}. Export only one of them."
            )
        guard_output(folder / file_name(checkpoint.name), "a checkpoint", is_archive, force=force)
    new = [_entry(checkpoint) for _, checkpoint in by_file.values()]
    index = Index.read(folder).adding(new)
    changes = []
    for entry in index.entries:
        if not any(map(entry.rivals, new)):
            continue
        rivals = contenders(filter(entry.rivals, index.entries))
        among = len(rivals) if entry.name in index.defaults else 1
        score = entry.score and replace(entry.score, chosen_among=among)
        if entry.file in by_file:
            changes.append((entry, by_file[entry.file][1], score))
        elif score != entry.score:
            changes.append((entry, read(index.verified(entry)), score))
    entries = [_packed(*change, folder) for change in changes]
    index.adding(entries).write()
    return entries
