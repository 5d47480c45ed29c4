"""`zoo evaluate`: score a checkpoint on all rows of a data set."""

import argparse
import shlex
from pathlib import Path

from zoo import pretrained
from zoo.cli.messages import say
from zoo.cli.predict import add_trust_arguments
from zoo.cli.report import print_table
from zoo.errors import UserError
from zoo.sweep.configs import Configs, SweepPlan
from zoo.system.progress import track
from zoo.system.targets import own_class

_KEYS = ("datamodule", "platform", "out", "logger")
"""The keys that are not the checkpoint's to decide, with their own settings."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo evaluate",
        description="Score a checkpoint on all rows of a data set, and write a result folder that "
        "zoo report takes. Nothing is trained.",
        epilog="example: zoo evaluate runs/first datamodule=polybench out=runs/polybench",
    )
    parser.add_argument(
        "checkpoint", metavar="CHECKPOINT", help="a name, a file, a folder or a URL"
    )
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="datamodule=NAME with its settings, platform=, task=, logger= and out=DIR",
    )
    add_trust_arguments(parser)
    parser.add_argument("-cd", "--config-dir", type=Path, help="also take config files from here")
    return parser


def _plans(
    configs: Configs, words: list[str], checkpoint: pretrained.Checkpoint
) -> list[SweepPlan]:
    """Returns a plan for each job. Unless a task is named, it is that of the data or the card."""
    from zoo.jobs.parts import JobParts

    keys = [word.partition("=")[0].lstrip("+~") for word in words]
    for key in keys:
        if key != "task" and key.partition(".")[0] not in _KEYS:
            raise UserError(
                f"zoo evaluate trains nothing and tests all rows, so it takes no {key}=. It takes "
                f"{', '.join(_KEYS)} and task."
            )
    if "datamodule" not in keys:
        raise UserError("Name the data set to score the checkpoint on, as in datamodule=starter.")
    plan = configs.plan(words)
    if "task" in keys:
        return [plan]
    plans = []
    for request in plan.requests:
        task = checkpoint.card.task
        if checkpoint.is_cost_model:
            task = JobParts(request.config, request.names).datamodule.default_task or task
        plans.append(configs.plan([*words, *request.typed.values(), f"task={task}"]))
    return plans


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    if options.checkpoint.startswith(tuple(f"{key}=" for key in (*_KEYS, "task"))):
        raise UserError("Name the checkpoint first: zoo evaluate CHECKPOINT datamodule=NAME.")
    classes = list(map(own_class, options.classes))
    checkpoint = pretrained.read(options.checkpoint, classes, sha256=options.sha256)
    with track("Loading and checking", 0):
        from zoo.jobs.evaluation import Evaluation  # Only now: torch is slow to import.
        from zoo.jobs.parts import JobParts
        from zoo.jobs.usage import ignored
        from zoo.sweep.checking import TypedSettings, refuse_ignored

        plans = _plans(Configs(options.config_dir), options.overrides, checkpoint)
        start = ["zoo", "evaluate", options.checkpoint, *(f"--class={c}" for c in options.classes)]
        evaluations, settings = [], []
        for request in (request for plan in plans for request in plan.requests):
            command = shlex.join([*start, *shlex.split(request.command)[1:]])
            job = JobParts(request.config, request.names, command)
            evaluations.append(Evaluation(checkpoint, job))
            unused = {key: why for key in request.typed if (why := ignored(job, key))}
            settings.append(TypedSettings(request, unused))
        refuse_ignored(settings)
        for evaluation in evaluations:
            evaluation.check()
    out = plans[0].out
    print_table([evaluation.run(out) for evaluation in evaluations])
    say(f"Results are in {out}")
    return 0
