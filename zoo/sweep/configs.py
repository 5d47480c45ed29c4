"""From a command's overrides to the config of each of its jobs."""

import copy
import logging
import os
import re
import shlex
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from zoo.errors import UserError, unknown
from zoo.results.records import GROUPS
from zoo.sweep import hydra_settings
from zoo.sweep.composer import LINES, Composer
from zoo.sweep.overrides import (
    NUMBERED,
    Overrides,
    as_typed,
    escaped,
    example,
    expand,
    overlay,
    parse,
)
from zoo.system.settings import flattened

log = logging.getLogger(__name__)

_INCIDENTAL = re.compile(rf"(out|workers|{LINES})$|hydra[./](?!searchpath|job\.name)")
"""Keys that say where and how jobs run, but not what they compute."""
_NO_SETTINGS = ("seed", "fold", "platform", "logger", "save")
_LAUNCH = ("hydra.launcher.", "hydra.sweeper.")


@dataclass(frozen=True)
class JobRequest:
    """A job that is composed but not yet checked."""

    config: Mapping[str, Any]
    names: Mapping[str, str]
    command: str
    """The command that runs just this job."""
    typed: Mapping[str, str] = field(default_factory=dict)
    """The settings that the user typed, as `command` has them, by key."""
    environment: Mapping[str, str] = field(default_factory=dict)
    changed: Sequence[str] = field(default_factory=list)
    """The dotted keys whose values differ from the defaults of the job's choices."""

    def without(self, keys: Collection[str]) -> "JobRequest":
        """Returns this request with a command that leaves out these typed keys."""
        dropped = {self.typed[key] for key in keys}
        words = [word for word in shlex.split(self.command) if word not in dropped]
        changed = [key for key in self.changed if key not in keys]
        return replace(self, command=shlex.join(words), changed=changed)


@dataclass(frozen=True)
class SweepPlan:
    """All that a command asks for."""

    requests: tuple[JobRequest, ...]
    hydra: DictConfig
    """The first job's whole config, whose `hydra` node holds the launcher's settings."""
    out: Path


@cache
def _defaults() -> DictConfig:
    return Composer().compose({})


class Configs(Composer):
    """Plans sweeps from the package's config files, and those in a user's `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder)
        self._program = ["zoo", "--config-dir", str(folder)] if folder else ["zoo"]
        # The process number tells apart commands that start in the same second.
        self._new_out = f"outputs/{time.strftime('%Y-%m-%d_%H-%M-%S')}_{os.getpid()}"

    def sweeper(self, words: Sequence[str]) -> tuple[dict[str, Any], dict[str, Override]]:
        """Returns the sweeper's settings, and the command's overrides on top of its `params`."""
        typed = parse(words, self.loader)
        for key, override in typed.items():
            if override.is_delete() and re.fullmatch(r"hydra([./]\w+)?|hydra\.job\.\w+", key):
                raise hydra_settings.idle(f"~{key}")
        first = self._choices([{key: example(override) for key, override in typed.items()}])[0]
        config = self._numbered(first)
        with self.explained(first), hydra_settings.as_current(config):
            settings = _plain(config.hydra.sweeper)
        if not isinstance(settings, dict) or not isinstance(settings.get("params") or {}, dict):
            raise UserError("hydra.sweeper.params must map keys to values, as in `seed: 0-4`.")
        params = flattened(settings.pop("params", None) or {})
        return settings, parse([f"{key}={value}" for key, value in params], self.loader) | typed

    def plan(self, words: Sequence[str]) -> SweepPlan:
        """Returns the jobs of a command, seed by seed, so that any part is a fair sample."""
        _, overrides = self.sweeper(words)
        choices = self._choices(expand(overrides))
        configs = list({id(config): config for config in map(self._numbered, choices)}.values())
        self._check_keys(configs, overrides)
        folder = hydra_settings.folder_key(self._hydra_settings(configs), len(choices))
        if folder in overrides and "out" in overrides:
            raise UserError(f"{folder} and out both name the output folder. Leave one out.")
        by_seed: dict[str, list[JobRequest]] = {}
        for number, choice in enumerate(choices):
            request = self._request(choice, number, overrides, folder)
            by_seed.setdefault(str(request.config["seed"]), []).append(request)
        requests = tuple(request for same in by_seed.values() for request in same)
        outs = {request.config["out"] for request in requests} - {None}
        if len(outs) > 1:
            raise UserError(
                "All jobs of a command share one `out`. Each gets its own folder there."
            )
        out = Path(str(outs.pop()) if outs else self._new_out)
        first = copy.deepcopy(self._numbered(choices[0]))
        first.hydra.sweep.dir = escaped(str(out.absolute()))
        return SweepPlan(requests, first, out)

    @cached_property
    def _task_of_data(self) -> dict[str, str]:
        """A task's own data set, named alone, stands for that task."""
        return {f"datamodule={task}": f"task={task}" for task in self.options("task")}

    def _choices(self, users: Sequence[Overrides]) -> list[Overrides]:
        """Returns the distinct jobs that these combinations make with their experiments' lines."""
        choices = [overlay(line, user) for user in users for line in self._lines(user)]
        for position, choice in enumerate(choices):
            if task := self._task_of_data.get(choice.get("datamodule", "")):
                choices[position] = {"task": task, **choice}
        return list({frozenset(choice.values()): choice for choice in choices}.values())

    def _lines(self, user: Overrides) -> list[Overrides]:
        """Returns the combinations that the chosen experiment lists, or a single empty one."""
        if "experiment" not in user:
            return [{}]
        chosen = {
            key: user[key] for key in ("experiment", LINES, "hydra.searchpath") if key in user
        }
        with self.explained(chosen):
            listed: Any = OmegaConf.to_container(OmegaConf.masked_copy(self.compose(chosen), LINES))
            lines = listed.get(LINES) or [""]
        if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
            raise UserError(f"In {user['experiment']}, `{LINES}` must be a list of text lines.")
        try:
            return [
                choice for line in lines for choice in expand(parse(shlex.split(line), self.loader))
            ]
        except (UserError, ValueError) as error:
            raise UserError(f"In the `{LINES}` of {user['experiment']}: {error}") from error

    def _numbered(self, choice: Overrides) -> DictConfig:
        """Returns a job's config. Jobs that differ only in seed or fold take turns at one copy."""
        numbers = {
            key: int(digits[1])
            for key in NUMBERED
            if (digits := re.fullmatch(f"{key}=([0-9]{{1,30}})", choice.get(key, "")))
        }
        config = self.compose({**choice, **{key: f"{key}=0" for key in numbers}})
        for key, number in numbers.items():
            config[key] = number
        return config

    def _check_keys(self, configs: Sequence[DictConfig], typed: Collection[str]) -> None:
        """Refuses a top-level key that is missing, or that was typed and that nothing reads."""
        known = {*map(str, _defaults()), LINES}
        for config in configs:
            for key in map(str, _defaults()):
                if key not in config.keys():  # noqa: SIM118 (`in` would resolve the value)
                    options = ", ".join(self.options(key))
                    remedy = f"Choose from: {options}." if options else "Give it a value."
                    raise UserError(f"Every job needs `{key}`, so it cannot be removed. {remedy}")
        if extra := {str(key) for config in configs for key in config} - known:
            known.update(self.groups())  # Listing them takes as long as composing.
            text = "".join(str(OmegaConf.to_container(config)) for config in configs)
            for key in sorted(extra - known):
                if re.search(rf"\$\{{(\.*|[^{{}}]*:\s*){re.escape(key)}\b", text):
                    continue
                if any(name.partition(".")[0] == key for name in typed):
                    raise unknown("key", key, sorted(known - {"hydra", LINES}))
                log.warning("A config file sets `%s`, which nothing reads.", key)

    def _hydra_settings(self, configs: Sequence[DictConfig]) -> dict[str, Any]:
        """Returns the first job's Hydra settings, once it is clear that they serve all jobs."""
        defaults = hydra_settings.written(_defaults())
        first, *others = map(hydra_settings.written, configs)
        for settings in (first, *others):
            hydra_settings.refuse_idle(settings, defaults)
            for key in {**first, **settings}:
                if key.startswith(_LAUNCH) and settings.get(key) != first.get(key):
                    raise UserError(
                        f"The jobs differ in {key}, and a command has one launcher and one "
                        "sweeper. Set it on the command line, or run them in separate commands."
                    )
        return first

    def _request(
        self, choice: Overrides, number: int, typed: Collection[str], folder: str | None
    ) -> JobRequest:
        config = self._numbered(choice)
        hydra = config.hydra
        hydra.job.num, hydra.job.id, hydra.runtime.output_dir = number, str(number), self._new_out
        with self.explained(choice), hydra_settings.as_current(config):
            out = config.out
            if out is None and folder:
                out = OmegaConf.select(config, folder)
            if OmegaConf.is_config(out):
                raise UserError(f"out must be the name of a folder, not {out}.")
            hydra.runtime.output_dir = escaped(str(Path(str(out or self._new_out)).absolute()))
            plain = {str(k): _plain(config[k]) for k in config if k not in ("hydra", LINES)}
            environment = {str(k): str(v) for k, v in hydra.job.env_set.items()}
        chosen = hydra.runtime.choices.items()
        names = {group: name for group, name in chosen if name and not group.startswith("hydra")}
        words = {k: as_typed(k, word) for k, word in choice.items() if not _INCIDENTAL.match(k)}
        command = [*self._program, *words.values(), *[f"{LINES}=null"] * (LINES in config)]
        settings = {
            k: word for k, word in words.items() if k in typed and not k.startswith("hydra.")
        }
        request = JobRequest(
            plain | {"out": out}, names, shlex.join(command), settings, environment
        )
        # Composing is slow, and a job that only chooses among the groups' options changes nothing.
        if words.keys() <= {*GROUPS, *_NO_SETTINGS}:
            return request
        return replace(request, changed=self._changed(plain, names))

    def _changed(self, config: Mapping[str, Any], names: Mapping[str, str]) -> list[str]:
        """Returns the dotted keys in which `config` differs from the defaults of its choices."""
        usual = self.compose({group: f"{group}={names[group]}" for group in GROUPS})
        # Unresolved, since a value that the user must give is still missing here.
        unresolved: Any = OmegaConf.to_container(usual)
        defaults = dict(flattened(unresolved))
        return [key for key, value in flattened(config) if defaults.get(key, ...) != value]


def _plain(value: Any) -> Any:
    if OmegaConf.is_config(value):
        return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
    return value
