"""`zoo checkpoints`: list, pull and export pretrained models."""

import argparse
import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from zoo.cli.columns import print_columns, print_lines
from zoo.errors import UserError
from zoo.pretrained.card import Card
from zoo.pretrained.container import (
    MANIFEST,
    WEIGHTS,
    archive,
    file_name,
    files_of,
    is_archive,
    refusing,
    unpack,
)
from zoo.pretrained.index import Index, IndexEntry
from zoo.pretrained.references import locate, refuse_other, saved_under
from zoo.system.files import add_force, guard_output, names_folder, write_output
from zoo.system.schema import decode
from zoo.system.sizes import format_size

log = logging.getLogger(__name__)

_LEGEND = """\
Those that read work are cost models, and answer by default. Any other answers when it is named, as
in: zoo predict FILE --checkpoint fusion --platform amd --transfer 4M
* is the best of its kind for its task and platform. Its speedup chose it, and so flatters it.
[ ] is a 95% interval over applications, and ( ) the best fixed choice on the same rows.
The error is the median factor between estimated and measured cost."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo checkpoints", description="List, pull and export pretrained models."
    )
    among = argparse.ArgumentParser(add_help=False)
    among.add_argument("--task", help="only those for this task")
    among.add_argument("--platform", help="only those for this platform")
    actions = parser.add_subparsers(required=True, metavar="list | pull | export")

    def action(name: str, purpose: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, parents=[among], help=purpose, description=purpose)

    listing = action("list", "show the shipped checkpoints, and their scores on unseen code")
    listing.add_argument("--json", action="store_true", help="print an object for each")
    listing.set_defaults(run=_list)

    pull = action("pull", "download and verify checkpoints, and print where they are kept")
    pull.add_argument(
        "references",
        nargs="+",
        metavar="CHECKPOINT",
        help="a name, a path, URL#sha256=HEX, hf:owner/repo/file[@revision] "
        "or wandb:entity/project/artifact[:version]",
    )
    pull.add_argument("--sha256", metavar="HEX", help="the checksum of the file")
    pull.set_defaults(run=_pull)

    export = action("export", "pack what a run saved with save=true as one .zoo file")
    export.add_argument(
        "source", metavar="DIR", help="the folder of a checkpoint or a job, or a run's `out`"
    )
    target = export.add_mutually_exclusive_group()
    target.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="a file, or a folder such as new/; default: <model>-<task>-<platform>.zoo",
    )
    target.add_argument(
        "--index",
        type=Path,
        metavar="DIR",
        help="pack every checkpoint into DIR, and enter each in the index.json there",
    )
    add_force(export)
    export.set_defaults(run=_export)
    return parser


def _print(index: Index, entries: Sequence[IndexEntry]) -> None:
    def row(entry: IndexEntry) -> dict[str, str]:
        cells = {"name": entry.name + (" *" if entry.name in index.defaults else "")}
        cells |= {"reads": entry.representation, "IR": "yes" if entry.reads_ir else "no"}
        cells |= dict.fromkeys(("unseen", "accuracy", "speedup", "error"), "-")
        if score := entry.score:
            cells["unseen"] = f"{score.split}s"
            cells["accuracy"] = f"{score.shown('accuracy')} ({score.static_accuracy:.1%})"
            cells["speedup"] = f"{score.shown('speedup')} ({score.static_speedup:.2f}x)"
            cells["error"] = f"{score.error_factor:.2f}x" if score.error_factor else "-"
        return cells | {"size": format_size(entry.size)}

    print_columns([row(entry) for entry in entries])
    print(f"\n{_LEGEND}")


def _list(options: argparse.Namespace) -> None:
    index = Index.read()
    entries = index.matching(options.task, options.platform)
    if options.json:
        objects = [asdict(entry) | {"default": entry.name in index.defaults} for entry in entries]
        print(json.dumps(objects, indent=1))
    elif entries:
        _print(index, entries)
    else:
        log.warning("%s has no checkpoints.", index.folder)


def _fitting_card(document: Mapping[str, Any], name: str, options: argparse.Namespace) -> Card:
    """Returns a checkpoint's card, unless it is for another --task or --platform."""
    with refusing(name):
        card = decode(Card, document.get("card"))
    refuse_other(card, options.task, options.platform)
    return card


def _pull(options: argparse.Namespace) -> None:
    for reference in options.references:
        path = locate(reference, options.task, options.platform, options.sha256, refresh=True)
        with refusing(reference):
            document, _ = unpack(path)
        _fitting_card(document, reference, options)
        print_lines([str(path)])


def _publish(options: argparse.Namespace) -> None:
    from zoo.pretrained.publish import publish  # Only an index needs torch, to try each model.

    if (source := Path(options.source)).is_dir():
        paths = [saved.folder for saved in saved_under(source, options.task, options.platform)]
    else:
        paths = [locate(options.source, options.task, options.platform)]
    entries = publish(paths, options.index, options.force)
    _print(Index.read(options.index), entries)


def _pack(options: argparse.Namespace) -> None:
    """Packs one checkpoint. Nothing is built, so it may name a class that only its owner has."""
    source = Path(options.source)
    place = locate(source if source.exists() else options.source, options.task, options.platform)
    with refusing(options.source):
        document, weights = unpack(place)
    card = _fitting_card(document, options.source, options)
    path = Path(options.output or "")
    if names_folder(options.output or ""):
        path /= file_name(card.name)
    if path.name in (MANIFEST, WEIGHTS):
        raise UserError(f"{path.name} is a checkpoint's own file. Give --output a .zoo file.")
    guard_output(path, "a checkpoint", is_archive, [place], options.force)
    packed = archive(files_of(document, weights))
    write_output(path, packed)
    print_lines([f"{hashlib.sha256(packed).hexdigest()}  {path}"])


def _export(options: argparse.Namespace) -> None:
    (_publish if options.index else _pack)(options)


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    options.run(options)
    return 0
