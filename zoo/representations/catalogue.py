"""The package's representations of source, by the names that the command line uses."""

from importlib import import_module, resources

import yaml

from zoo.errors import UserError, unknown
from zoo.representations.base import Representation, SourceRepresentation


def _configs() -> dict[str, dict[str, object]]:
    files = (resources.files("zoo.conf") / "representation").iterdir()
    configs = {
        file.name.removesuffix(".yaml"): yaml.safe_load(file.read_text(encoding="utf-8"))
        for file in files
        if file.name.endswith(".yaml")
    }
    return {name: config for name, config in sorted(configs.items()) if config}


def _built(config: dict[str, object]) -> Representation:
    module, _, name = str(config["_target_"]).rpartition(".")
    settings = {key: value for key, value in config.items() if key != "_target_"}
    representation: Representation = getattr(import_module(module), name)(**settings)
    return representation


def by_name(name: str) -> SourceRepresentation:
    """The representation that `conf/representation/<name>.yaml` describes."""
    configs = _configs()
    if name in configs and isinstance(found := _built(configs[name]), SourceRepresentation):
        return found
    usable = [each for each in configs if isinstance(_built(configs[each]), SourceRepresentation)]
    if name not in configs:
        raise unknown("representation", name, usable)
    raise UserError(
        f"The {name} features are columns of a published data set, and cannot be computed "
        f"from a kernel. Choose from: {', '.join(usable)}."
    )
