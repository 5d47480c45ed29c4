"""The package's representations, by the names that the command line uses."""

import yaml

from zoo.errors import UserError, unknown
from zoo.representations.base import Representation, SourceRepresentation
from zoo.system import targets
from zoo.system.files import shipped_configs


def shipped() -> dict[str, Representation]:
    """What each file of `conf/representation` describes, by its name."""
    texts = shipped_configs("representation")
    configs = {name: yaml.safe_load(text) for name, text in texts.items()}
    return {
        name: targets.build("representation", config, Representation)
        for name, config in sorted(configs.items())
        if config
    }


def by_name(name: str) -> SourceRepresentation:
    """The representation `name`, which must be one that is computed from source."""
    views = shipped()
    usable = {key: view for key, view in views.items() if isinstance(view, SourceRepresentation)}
    if name in usable:
        return usable[name]
    if name not in views:
        raise unknown("representation", name, usable)
    raise UserError(
        f"The {name} features are columns of a published data set, and cannot be computed "
        f"from a kernel. Choose from: {', '.join(usable)}."
    )
