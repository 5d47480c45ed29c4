"""The `hydra` node of a job's config: which of its settings apply, and what they mean here."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from zoo.errors import UserError
from zoo.system.settings import flattened

_OBEYED = re.compile(
    r"hydra\.(launcher|sweeper|searchpath|mode|(run|sweep)\.dir|job\.(name|env_\w+|config))\b"
)
_FILLED_IN = re.compile(r"hydra\.(runtime|overrides|job\.(id|num|override_dirname|config_name))\b")
_AS_IT_IS = {"hydra.job.chdir": False, "hydra.output_subdir": None}
_UNSET_FOLDER = "${hydra.runtime.output_dir}"


def written(config: DictConfig) -> dict[str, Any]:
    """Returns Hydra's settings under dotted keys, unresolved, but for those it fills in itself."""
    node = OmegaConf.to_container(config.hydra)
    assert isinstance(node, dict)
    return {key: value for key, value in flattened(node, "hydra.") if not _FILLED_IN.match(key)}


def refuse_idle(settings: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    """Refuses a changed setting of Hydra's that nothing here would read."""
    for key in {**settings, **defaults}:
        value, default = settings.get(key), defaults.get(key)
        obeyed = _OBEYED.match(key) and key != "hydra.sweeper.max_batch_size"
        if not obeyed and value not in (default, _AS_IT_IS.get(key, default)):
            raise idle(key)


def idle(setting: str) -> UserError:
    return UserError(
        f"{setting} would have no effect. Of Hydra's settings, these apply: the launcher, the "
        "sweeper, searchpath, run.dir, sweep.dir, job.name, job.env_set and job.env_copy."
    )


def folder_key(settings: Mapping[str, Any], jobs: int) -> str | None:
    """Returns the one of Hydra's two folders that stands for `out`, if the user has set any."""
    keys = ["hydra.run.dir", "hydra.sweep.dir"][:: 1 if jobs == 1 else -1]
    return next((key for key in keys if settings[key] != _UNSET_FOLDER), None)


@contextmanager
def as_current(config: DictConfig) -> Iterator[None]:
    """Lets `${hydra:...}` read from `config`. Hydra's `set_config` would copy and freeze it."""
    holder: Any = HydraConfig.instance()
    before, holder.cfg = holder.cfg, config
    try:
        yield
    finally:
        holder.cfg = before
