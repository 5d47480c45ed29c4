"""The objects that a job trains with, for a user's own script. docs/api.md describes them."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from zoo import pretrained as checkpoints
from zoo.datamodules.base import DataModule
from zoo.datamodules.graphs import GraphDataset
from zoo.datamodules.splits import Split
from zoo.errors import UserError, unknown
from zoo.jobs import usage
from zoo.pretrained import Checkpoint
from zoo.representations.base import Representation
from zoo.system import targets
from zoo.system.files import shipped_configs
from zoo.tasks.base import Task
from zoo.tasks.recipe import ModelSpec, Recipe

T = TypeVar("T")


def _composed(**choices: str | None) -> dict[str, Any]:
    """The config that the command line has with these options of its groups."""
    words = []
    for group, name in choices.items():
        if name is not None:
            options = sorted(shipped_configs(group))
            if name.replace("-", "_") not in options:
                raise unknown(group, name, options)
            words.append(f"{group}={name.replace('-', '_')}")
    # The script may be a Hydra program itself, and Hydra allows one search path at a time.
    shared = GlobalHydra.instance()
    callers, shared.hydra = shared.hydra, None
    try:
        with initialize_config_module("zoo.conf", version_base="1.3"):
            config = OmegaConf.to_container(compose("config", words), resolve=True)
    finally:
        GlobalHydra.instance().hydra = callers
    return cast(dict[str, Any], config)


def _name(given: object) -> str | None:
    return given if isinstance(given, str) else None


def _object(group: str, given: object, kind: type[T], config: Mapping[str, Any]) -> T:
    """`given` if it is a `kind`, and for a name or None what `config` has."""
    if isinstance(given, kind):
        return given
    if not isinstance(given, str | None):
        raise UserError(f"{group} must be a name or a {kind.__name__}, not {given!r}.")
    return targets.build(group, config[group], kind)


def create_datamodule(
    name: str | DataModule,
    *,
    platform: str | None = None,
    representation: str | Representation | None = None,
    split: str | Split | None = None,
    fold: int | None = 0,
    validation: float = 0,
    inputs: str | None = None,
    **settings: Any,
) -> DataModule:
    """One fold of a data set, for any Trainer. `settings` are those of `datamodule.` in a command.

    `split` is by default that of the data set's task. With `fold=None`, all rows are for training.
    `inputs` is by default that of the task that the datamodule is used with.
    """
    if isinstance(name, str):
        config = _composed(datamodule=name)["datamodule"] | settings
        data = targets.build("datamodule", config, DataModule)  # type: ignore[type-abstract]
    elif settings or not isinstance(name, DataModule):
        raise UserError("Give a datamodule's name with its settings, or a DataModule without any.")
    else:
        data = name
    names = {"datamodule": name, "representation": representation, "split": split}
    config = _composed(task=data.default_task, **{key: _name(v) for key, v in names.items()})
    view = None
    if representation not in (None, "none"):
        view = _object("representation", representation, Representation, config)
    data = data.select(
        platform=platform,
        representation=view,
        split=_object("split", split, Split, config),  # type: ignore[type-abstract]
        fold=fold,
        validation=validation,
        inputs=inputs,
    )
    data.selected_platform()
    return data


def create_task(
    name: str | type[Task],
    *,
    model: str | ModelSpec,
    model_settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    pretrained: str | Checkpoint | None = None,
    **settings: Any,
) -> Task:
    """A task with its model, for any Trainer. `settings` are those of `task.` in a command.

    `model_settings` are those of `model.`, for a model's name or class.
    """
    config = _composed(task=_name(name), model=_name(model))
    spec: ModelSpec = config["model"] if isinstance(model, str) else model
    if model_settings:
        if not (stored := Recipe(spec).config):
            raise UserError("A model that is already built takes no model_settings.")
        spec = {**stored, **model_settings}
    kind = Recipe(spec).kind
    for key, value in settings.items():
        if cause := usage.lacks(kind, key, value):
            raise UserError(f"{key} would have no effect. Leave it out: {kind.__name__} {cause}.")
    start = pretrained or config["pretrained"]
    if start and not isinstance(start, Checkpoint):
        start = checkpoints.load(start, classes=[kind])
    given = {"model": spec, "seed": seed, "pretrained": start}
    if isinstance(name, str):
        return targets.build("task", config["task"] | settings, Task, **given)
    if not (isinstance(name, type) and issubclass(name, Task)):
        raise UserError(f"Give the name of a task, or a subclass of Task, not {name!r}.")
    return targets.construct("task", name, settings, **given)


def create_dataset(
    name: str | DataModule,
    *,
    representation: str | Representation,
    platform: str | None = None,
    **settings: Any,
) -> GraphDataset:
    """A PyTorch Geometric dataset with a graph for each row of a data set."""
    data = create_datamodule(name, platform=platform, representation=representation, **settings)
    view = data.selection.representation
    if view is None or view.kind != "graph":
        raise UserError(f"A dataset needs a graph, such as cdfg or ast_df, not {representation}.")
    return GraphDataset(data, data.selected_platform(), view)
