"""Finds the folder or the file on this machine that a user's name for a checkpoint means."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import UserError, unknown
from zoo.pretrained.card import Card
from zoo.pretrained.container import MANIFEST, read_manifest, refusing
from zoo.pretrained.index import Index, same
from zoo.system.files import file_checksum, from_home
from zoo.system.schema import decode

_REMOTE = re.compile(r"(https?(?=://)|hf|wandb):(.*)", re.I | re.S)


@dataclass(frozen=True)
class Saved:
    """A checkpoint's folder, as a training run left it."""

    folder: Path
    card: Card


def saved_under(folder: Path, task: str | None = None, platform: str | None = None) -> list[Saved]:
    """Returns the checkpoints for `task` and `platform` under `folder`, which must be some."""
    candidates = []
    for manifest in sorted(folder.rglob(MANIFEST)):
        with refusing(str(manifest.parent)):
            card = decode(Card, read_manifest(manifest.parent).get("card"))
        candidates.append(Saved(manifest.parent, card))
    if not candidates:
        raise UserError(f"There is no checkpoint in {folder}. Train with save=true to get one.")
    for field, wanted in {"task": task, "platform": platform}.items():
        known = dict.fromkeys(getattr(saved.card, field) for saved in candidates)
        candidates = [
            s for s in candidates if wanted is None or same(getattr(s.card, field), wanted)
        ]
        if not candidates:
            raise UserError(
                f"{folder} has no checkpoint for the {field} {wanted}, only for {', '.join(known)}."
            )
    return candidates


def _only(folder: Path, candidates: Sequence[Saved]) -> Path:
    if len(candidates) == 1:
        return candidates[0].folder
    folders = "".join(f"\n  {saved.folder}" for saved in candidates[:20])
    raise UserError(
        f"{folder} holds {len(candidates)} checkpoints. Name the folder of one:{folders}"
    )


def refuse_other(card: Card, task: str | None, platform: str | None) -> None:
    """Refuses a checkpoint for another `task` or `platform` than the one that is given."""
    for option, wanted in {"task": task, "platform": platform}.items():
        if wanted is not None and not same(actual := getattr(card, option), wanted):
            raise UserError(
                f"{card.name} is for the {option} {actual}, not {wanted}. "
                f"Leave out --{option}, or name another checkpoint."
            )


def _checksum(given: str | None) -> str | None:
    if given is None:
        return None
    digits = given.lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise UserError(f"'{given}' is no SHA-256 checksum, which has 64 hexadecimal digits.")
    return digits


def _remote(scheme: str, rest: str, sha256: str | None, refresh: bool) -> Path:
    # requests is slow to import, and a shipped checkpoint does not need it.
    from zoo.pretrained import remote

    if scheme == "hf":
        return remote.from_hub(rest, sha256, refresh)
    if scheme == "wandb":
        return remote.from_wandb(rest, sha256, refresh)
    return remote.from_url(f"{scheme}:{rest}", sha256)


def _named(word: str, task: str | None, platform: str | None) -> Path | None:
    """Returns the file that a name in the index means. A folder of that name cannot hide it."""
    if not re.fullmatch(r"[\w.-]{0,200}", word):
        return None
    index = Index.read()
    for entry in index.entries:
        if same(entry.name, word):
            return index.verified(entry)
    models = dict.fromkeys(entry.model for entry in index.entries)
    if word in models:
        return index.verified(index.choose(task, platform, word))
    if models and "." not in word and not (word and Path(word).exists()):
        error = unknown("checkpoint", word, [*models, *sorted(index.defaults)])
        raise UserError(f"{error} `zoo checkpoints list` has all names, and a path works too.")
    return None


def _on_disk(reference: str, task: str | None, platform: str | None) -> Path:
    path = from_home(reference)
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise UserError(
            f"The checkpoint {reference} does not exist. Give a path, a URL, hf:owner/repo/file, "
            "wandb:entity/project/artifact, or a name from `zoo checkpoints list`."
        )
    if not path.is_dir():
        return path.parent if path.name == MANIFEST else path
    return path if (path / MANIFEST).exists() else _only(path, saved_under(path, task, platform))


def locate(
    reference: str | os.PathLike[str],
    task: str | None = None,
    platform: str | None = None,
    sha256: str | None = None,
    refresh: bool = False,
) -> Path:
    """Finds or downloads a checkpoint. docs/checkpoints.md lists the forms of `reference`.

    `task` and `platform` choose where it stands for several. `refresh` asks a service again for
    what a name like `main` or `latest` means.
    """
    text, marked, inline = os.fspath(reference).partition("#sha256=")
    sums = {_checksum(sha256), _checksum(inline if marked else None)} - {None}
    if len(sums) > 1:
        raise UserError(f"{text} is given two different checksums. Give one.")
    sha256 = sums.pop() if sums else None
    if match := _REMOTE.fullmatch(text):
        return _remote(match[1].lower(), match[2], sha256, refresh)
    path = _named(text, task, platform) if isinstance(reference, str) else None
    path = path or _on_disk(text, task, platform)
    if sha256 and file_checksum(path) != sha256:
        raise UserError(f"Refused {text}: its SHA-256 checksum is not {sha256}.")
    return path
