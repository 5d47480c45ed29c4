"""`zoo KEY=VALUE...`: train and cross-validate one job or a sweep, and print the table."""

import argparse
import shlex
import sys
import textwrap
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import yaml
from omegaconf import OmegaConf

from zoo.cli.messages import say
from zoo.errors import UserError
from zoo.sweep.composer import HYDRA_GROUPS
from zoo.sweep.configs import Configs, SweepPlan

if TYPE_CHECKING:
    from zoo.sweep.search import Search

_HELP = """\
usage: zoo KEY=VALUE... [-m] [--config-dir DIR] [--cfg job|hydra]

Train and cross-validate. A list (model=mlp,lvq) or a range (seed=0-9, fold=0-3) makes a sweep over
every combination. The same command with the same out= goes on where it stopped.

choices:
{groups}

keys, with their defaults:
{keys}

A choice has settings of its own, such as trainer.max_epochs=50 or split.seed=1.

options:
  -m, --multirun    Hydra's flag for a sweep; lists and ranges sweep without it too
  --config-dir DIR  also take config files from DIR
  --cfg job         print each job's settings instead of running it
  --cfg hydra       print the launcher's and the sweeper's settings

examples:
  zoo task=devmap model=ggnn_cdfg,aux_only -m seed=0-9 out=runs/first
  zoo task=devmap datamodule=csv datamodule.path=times.csv model=fusion
  zoo model=forest 'model.trees=range(10,500)' validation=0.1 hydra/sweeper=optuna"""

_MEANINGS = {
    "platform": "all, or one platform of the data set",
    "seed": "of initialisation and batching; split.seed redraws the folds",
    "fold": "all, or some by number or by the name of what they hold out, as in [gemm,clgen]",
    "inputs": "beside the representation: aux, launch (sizes, device) or work (counts too)",
    "out": "the folder for all output; null is a new one under outputs/",
    "threads": "per process; changes the last digits of a network's answers",
    "workers": "processes for one job's folds; null takes the spare cores",
    "validation": "the share of the training rows that is held out, in whole groups",
    "inner_folds": "also cross-validate within each fold's training rows, for a nested choice",
    "save": "also fit on all rows, and save a checkpoint for each platform",
    "pretrained": "start from the encoder of this checkpoint",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message[0].upper()}{message[1:]}. See `zoo train --help`.")


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir", type=Path)
    parser.add_argument("-c", "--cfg", choices=["job", "hydra"])
    return parser.parse_intermixed_args(arguments)


def _help(configs: Configs) -> str:
    def line(name: str, text: str) -> str:
        start = f"  {name:<18}"
        return textwrap.fill(text, 100, initial_indent=start, subsequent_indent=" " * 20) or start

    groups = [*configs.groups(), *HYDRA_GROUPS]
    defaults = OmegaConf.to_container(configs.compose({}))
    assert isinstance(defaults, dict)
    keys = [
        line(f"{key!s}={yaml.safe_dump(value).splitlines()[0]}", _MEANINGS.get(str(key), ""))
        for key, value in defaults.items()
        if not isinstance(value, dict | list)
    ]
    return _HELP.format(
        groups="\n".join(line(group, ", ".join(configs.options(group))) for group in groups),
        keys="\n".join(map(str.rstrip, keys)),
    )


def _sweep(plan: SweepPlan, configs: Configs) -> int:
    # Imported late, so that help and a mistyped name answer at once.
    from zoo.cli.report import print_table
    from zoo.sweep.checking import refuse_ignored
    from zoo.sweep.run import open_sweep

    with open_sweep(plan, configs.loader, len(plan.requests)) as sweep:
        jobs = sweep.check(plan.requests)
        refuse_ignored(jobs)
        sweep.add(jobs)
        try:
            if sweep.kept:
                say(f"Already finished in {sweep.out}: {sweep.kept} of {len(sweep)} jobs.")
            sweep.train()
        finally:
            finished, missing = sweep.outcome()
            print_table(finished, missing)
            _point_to(sweep.out, bool(finished), bool(missing))
        sweep.log_summary(finished)
    return 1 if missing else 0


def _search(search: "Search", configs: Configs) -> int:
    from zoo.sweep.run import open_sweep

    with open_sweep(search.first_plan, configs.loader, search.jobs_at_once) as sweep:
        try:
            for trial in search.run(sweep):
                outcome = f"failed. {trial.failure}"
                if trial.score is not None:
                    outcome = f"{search.metric} {trial.score:.4f}"
                words = shlex.join(trial.overrides)
                say(f"Trial {trial.number} of {search.n_trials}, {words}: {outcome}")
        finally:
            finished, missing = sweep.outcome()
            if search.trials:
                _print_trials(search)
            _point_to(sweep.out, bool(finished), bool(missing))
        sweep.log_summary(finished)
    return 1 if any(trial.failure for trial in search.trials) else 0


def _print_trials(search: "Search") -> None:
    """Prints the trials without their test scores, which would invite a choice by them."""
    from zoo.cli.columns import print_columns, print_lines

    ranking = search.ranking()
    print_columns(
        [
            {
                "trial": str(trial.number),
                search.metric: "failed" if trial.score is None else f"{trial.score:.4f}",
                **dict(word.split("=", 1) for word in trial.overrides),
            }
            for trial in ranking
        ]
    )
    if not ranking[0].failure:
        print_lines(["", "Best settings:", shlex.join(ranking[0].overrides)])
    if len(search.folds) > 1:
        sys.stdout.flush()
        say(
            "One fold's validation rows are another's test rows, so the best trial's test score "
            "is optimistic. For one that the search has not seen, search with a single fold=N."
        )


def _point_to(out: Path, finished: bool, missing: bool) -> None:
    sys.stdout.flush()
    if finished:
        say(f"Results are in {out}")
    if missing:
        say(f"To finish the missing jobs, run the same command with {shlex.quote(f'out={out}')}")


def _chosen_search(configs: Configs, words: list[str]) -> "Search | None":
    settings, overrides = configs.sweeper(words)
    if "n_trials" not in settings:
        return None
    from zoo.sweep.search import Search
    from zoo.sweep.search_space import is_searched

    # An experiment's search whose keys are all given, as when its best settings are run.
    if "hydra/sweeper" not in overrides and not any(starmap(is_searched, overrides.items())):
        return None
    return Search(configs, settings, overrides)


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    configs = Configs(options.config_dir)
    if options.help:
        print(_help(configs))
        return 0
    search = _chosen_search(configs, options.overrides)
    plan = search.first_plan if search else configs.plan(options.overrides)
    if options.cfg == "job":
        jobs = [request.config for request in plan.requests]
        print(yaml.safe_dump_all(jobs, sort_keys=False, allow_unicode=True), end="")
    elif options.cfg == "hydra":
        launching = OmegaConf.masked_copy(plan.hydra.hydra, ["launcher", "sweeper"])
        print(OmegaConf.to_yaml({"hydra": launching}), end="")
    else:
        return _search(search, configs) if search else _sweep(plan, configs)
    return 0
