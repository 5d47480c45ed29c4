"""`zoo dashboard`: build the W&B workspace that shows the logged runs."""

import argparse
import json
import os
import sys

from zoo.errors import UserError
from zoo.tracking import dashboard
from zoo.tracking.wandb import PROJECT


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="zoo dashboard",
        description="Save a workspace for the logged runs in a W&B project, and print its address.",
    )
    parser.add_argument(
        "--entity",
        default=os.environ.get("WANDB_ENTITY"),
        help="your W&B user or team; default: WANDB_ENTITY",
    )
    parser.add_argument(
        "--project",
        default=os.environ.get("WANDB_PROJECT") or PROJECT,
        help=f"default: WANDB_PROJECT, or {PROJECT}",
    )
    parser.add_argument("--name", default="kernel-zoo", help="of the view; default: kernel-zoo")
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="print the workspace as JSON and send nothing; needs no account",
    )
    options = parser.parse_args(arguments)
    if not options.entity and not options.dry_run:
        raise UserError("Name your W&B user or team with --entity, or try --dry-run.")
    workspace = dashboard.build(options.entity or "your-entity", options.project, options.name)
    if not options.dry_run:
        print(dashboard.save(workspace))
        return 0
    print(json.dumps(dashboard.specification(workspace), indent=1))
    panels = sum(len(section.panels) for section in workspace.sections)
    print(
        f"Dry run: {len(workspace.sections)} sections with {panels} panels. Nothing was sent.",
        file=sys.stderr,
    )
    return 0
