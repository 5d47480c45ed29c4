"""`zoo checkpoints`: list, pull and export pretrained models."""

import argparse
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from zoo import pretrained
from zoo.api.sizes import format_size
from zoo.cli.columns import print_columns, print_lines
from zoo.errors import UserError
from zoo.pretrained.container import MANIFEST, WEIGHTS, refusing, unpack
from zoo.pretrained.index import Entry, Index, file_checksum
from zoo.pretrained.references import locate, saved_under

log = logging.getLogger(__name__)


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
        type=Path,
        metavar="FILE",
        help="a file or a folder; default: <model>-<task>-<platform>.zoo",
    )
    target.add_argument(
        "--index",
        type=Path,
        metavar="DIR",
        help="pack every checkpoint into DIR, and enter each in the index.json there",
    )
    export.set_defaults(run=_export)
    return parser


def _print(index: Index, entries: Sequence[Entry]) -> None:
    def row(entry: Entry) -> dict[str, str]:
        score = entry.score
        return {
            "name": entry.name + (" *" if entry.name in index.defaults else ""),
            "reads": entry.representation,
            "IR": "yes" if entry.reads_ir else "no",
            "unseen": f"{score.split}s" if score else "-",
            "accuracy": f"{score.accuracy:.1%} ({score.static_accuracy:.1%})" if score else "-",
            "speedup": f"{score.speedup:.2f}x ({score.static_speedup:.2f}x)" if score else "-",
            "size": format_size(entry.size),
        }

    print_columns([row(entry) for entry in entries])
    print("\n* is the default for its task and platform. In brackets: the static choice.")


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


def _pull(options: argparse.Namespace) -> None:
    for reference in options.references:
        path = locate(reference, options.task, options.platform, options.sha256, refresh=True)
        with refusing(reference):
            unpack(path)
        print_lines([str(path)])


def _export(options: argparse.Namespace) -> None:
    from zoo.api.answering import select
    from zoo.pretrained.publish import file_name, publish

    source = Path(options.source)
    if options.index:
        if source.is_dir():
            paths = [saved.folder for saved in saved_under(source, options.task, options.platform)]
        else:
            paths = [locate(options.source, options.task, options.platform)]
        entries = publish(paths, options.index)
        _print(Index.read(options.index), entries)
        return
    checkpoint = select(
        source if source.exists() else options.source, options.task, options.platform
    )
    path: Path = options.output or Path()
    if path.name in (MANIFEST, WEIGHTS):
        raise UserError(f"{path.name} is a checkpoint's own file. Give --output a .zoo file.")
    path = path / file_name(checkpoint) if path.is_dir() else path
    pretrained.pack(checkpoint, path)
    print_lines([f"{file_checksum(path)}  {path}"])


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    options.run(options)
    return 0
