"""Compose a config with Hydra, and word Hydra's errors for users."""

import copy
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import yaml
from hydra import initialize_config_module
from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from zoo.errors import UserError, unknown
from zoo.sweep.overrides import Overrides

LINES = "sweeps"
"""The key under which an experiment lists its sweeps."""
HYDRA_GROUPS = ("hydra/launcher", "hydra/sweeper")
_READ_EARLY = re.compile(r"hydra\.(?!launcher\.|sweeper\.)|hydra$|.*@")
"""Hydra may act on these keys while it merges the files, so they cannot be set afterwards."""
_shipped: dict[tuple[str, ...], DictConfig] = {}
"""The merged files of the package for each choice of options. They serve the whole process."""


def missing_extra(launcher: str, extra: str) -> UserError:
    return UserError(
        f"hydra/launcher={launcher} needs the '{extra}' extra: pip install 'kernel-zoo[{extra}]'"
    )


class _UserFolder(SearchPathPlugin):
    folder: ClassVar[Path | None] = None

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if self.folder:
            search_path.append("user", f"file://{self.folder.resolve()}")


def _loader(folder: Path | None) -> ConfigLoader:
    """Returns a loader of our own, also inside a program that has initialised Hydra itself."""
    outer = GlobalHydra.instance()
    GlobalHydra.set_instance(copy.copy(outer))
    try:
        GlobalHydra.instance().clear()
        Plugins.instance().register(_UserFolder)
        _UserFolder.folder = folder
        initialize_config_module("zoo.conf", "zoo", version_base="1.3")
        return GlobalHydra.instance().config_loader()
    finally:
        _UserFolder.folder = None
        GlobalHydra.set_instance(outer)


def _set_values(config: DictConfig, words: Sequence[str], values: Collection[str]) -> None:
    """Does to merged files what Hydra would with the overrides `values` among all `words`."""
    overrides = OverridesParser.create().parse_overrides(list(words))
    later = [override for override in overrides if override.input_line in values]
    ConfigLoaderImpl._apply_overrides_to_config(later, config)
    task = [override for override in overrides if not override.is_hydra_override()]
    hydra = config.hydra
    hydra.overrides.task = [override.input_line for override in task]
    hydra.overrides.hydra = [o.input_line for o in overrides if o.is_hydra_override()]
    hydra.job.override_dirname = get_overrides_dirname(task, **hydra.job.config.override_dirname)
    hydra.runtime.cwd = str(Path.cwd())


class Composer:
    """Composes configs from the package's files, and from those in a user's `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        if folder:
            if not folder.is_dir():
                raise UserError(f"--config-dir {folder} is not a folder.")
            # Hydra would take a folder that it cannot read for an empty one.
            next(folder.iterdir(), None)
        self.loader = _loader(folder)
        self._composed: dict[tuple[str, ...], DictConfig] = {}
        self._merged = {} if folder else _shipped

    def options(self, group: str) -> list[str]:
        return self.loader.get_group_options(group)

    def groups(self) -> list[str]:
        """Returns the config groups that a user chooses from."""
        groups = self.loader.list_groups("")
        return [group for group in groups if group != "hydra" and self.options(group)]

    def compose(self, choice: Overrides) -> DictConfig:
        """Returns the config with these overrides. Equal overrides get the same object."""
        key = tuple(choice.values())
        if key not in self._composed:
            with self.explained(choice):
                config = self._load(choice)
            if self._composed:
                # One cache gives ${now:...} one value in all jobs.
                first = next(iter(self._composed.values()))
                config._metadata.resolver_cache = OmegaConf.get_cache(first)
            self._composed[key] = config
        return self._composed[key]

    def _load(self, choice: Overrides) -> DictConfig:
        """Merging files is slow, so jobs that choose the same options start from one merge."""
        words = list(choice.values())
        if any(map(_READ_EARLY.match, choice)):
            return self.loader.load_configuration("config", words, RunMode.RUN)
        sources = self.loader.get_sources()
        options = tuple(choice[key] for key in choice if any(s.is_group(key) for s in sources))
        if options not in self._merged:
            merged = self.loader.load_configuration("config", list(options), RunMode.RUN)
            self._merged[options] = merged
        config = copy.deepcopy(self._merged[options])
        _set_values(config, words, set(words) - set(options))
        return config

    @contextmanager
    def explained(self, choice: Overrides) -> Iterator[None]:
        """Turns the errors of Hydra and OmegaConf into a `UserError` about `choice`."""
        try:
            yield
        except MissingConfigException as error:
            raise self._missing(str(error.missing_cfg_file), choice) from error
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            text = str(error) or str(error.__cause__)
            key = re.match(r"Could not override '(.*)'\.", text)
            if key and key[1] in choice:
                raise self._unknown_key(key[1], choice) from error
            if text.startswith("Config group override must be"):
                for group in (*self.groups(), *HYDRA_GROUPS):
                    option = choice.get(group, "").partition("=")[2]
                    if option and option not in self.options(group):
                        raise unknown(group, option, self.options(group)) from error
            if error.__cause__ and str(error.__cause__) not in text:
                text += f": {error.__cause__}"
            # OmegaConf appends lines about its own objects.
            text = re.sub(r"\n +(object|reference)_type=.*", "", text)
            raise UserError(" ".join(text.replace("full_key:", "in").split())) from error
        except KeyError as error:
            raise UserError(
                f"hydra.job.env_copy names {error}, which is not set. Set that environment "
                "variable, or take it off the list."
            ) from error

    def _missing(self, path: str, choice: Overrides) -> UserError:
        group, _, option = path.rpartition("/")
        for key in choice:
            if path.startswith(f"{key}/"):
                group, option = key, path.removeprefix(f"{key}/")
        if group == "hydra/launcher" and option in ("submitit_local", "submitit_slurm"):
            return missing_extra(option, "slurm")
        return unknown(group or "config", option, self.options(group))

    def _unknown_key(self, key: str, choice: Overrides) -> UserError:
        groups = [*self.groups(), *HYDRA_GROUPS]
        node: Any = self.compose({k: word for k, word in choice.items() if k in groups})
        prefix = ""
        for part in key.split(".")[:-1]:
            if part not in node or not OmegaConf.is_dict(node[part]):
                break
            node, prefix = node[part], f"{prefix}{part}."
        known = [prefix + name for name in node if name not in ("hydra", "_target_", LINES)]
        if not prefix:
            return unknown("key", key, sorted({*known, *self.groups()}))
        group = "/".join(prefix.split(".")[: 2 if prefix.startswith("hydra.") else 1]).rstrip("/")
        option = node._get_root().hydra.runtime.choices.get(group)
        owner = f"{group}={option}" if option else group
        addition = f"+{key}=... adds a key that the config file leaves out."
        if not known:
            return UserError(f"Unknown key '{key}': {owner} lists no settings. {addition}")
        return UserError(f"With {owner}: {unknown('key', key, known)} {addition}")
