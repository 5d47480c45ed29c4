"""The one builder of what a config's `_target_` names. `group` is its key, such as `model`."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from zoo.errors import UserError
from zoo.system import settings

T = TypeVar("T")

TARGET = "_target_"


def locate(group: str, target: object) -> Any:
    """Returns the class or function with this dotted name. Its module is imported, and so runs."""
    try:
        return pkgutil.resolve_name(str(target))
    except Exception as error:  # A user's module can fail in any way.
        raise UserError(
            f"Cannot import the {group} {target}: {error}. Write MODULE.NAME, for a module that "
            "is installed or in the current folder."
        ) from error


def own_class(name: str) -> type:
    """Returns the class that a user names on the command line."""
    if not isinstance(located := locate("class", name), type):
        raise UserError(f"{name} is not a class. Write MODULE.NAME, as in its config's {TARGET}.")
    return located


def settings_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """Returns all of `config` but its target."""
    return {key: value for key, value in config.items() if key != TARGET}


def build(group: str, config: Mapping[str, Any], kind: type[T], *first: Any, **more: Any) -> T:
    """Returns the `kind` that a plain `config` describes, given the further arguments."""
    make = locate(group, config.get(TARGET))
    given = settings_of(config)
    if _needs_hydra(given):
        from hydra.utils import instantiate  # Slow to import, and flat settings do without.

        try:
            make, given = instantiate(config, _convert_="all", _partial_=True), {}
        except Exception as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise UserError(f"Cannot build the {group}: {cause}") from error
    built = construct(group, make, given, *first, **more)
    if not isinstance(built, kind):
        raise UserError(f"The {group} {config.get(TARGET)} is not a {kind.__name__}.")
    return built


def construct(
    group: str, make: Callable[..., T], given: Mapping[str, Any], /, *first: Any, **more: Any
) -> T:
    """Calls `make` with the `given` settings, and turns any failure into a `UserError`."""
    try:
        for name in _flags(make).intersection(given):
            settings.flag(f"{group}.{name}", given[name])
        return make(*first, **{**given, **more})
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"Cannot build the {group} with these settings: {error}") from error


def _needs_hydra(value: object) -> bool:
    """Tells whether settings hold a nested `_target_`, or another key of Hydra's like `_args_`."""
    if isinstance(value, Mapping):
        return any(str(key).startswith("_") or _needs_hydra(item) for key, item in value.items())
    return isinstance(value, list | tuple) and any(map(_needs_hydra, value))


@lru_cache(maxsize=64)
def _flags(make: Callable[..., object]) -> set[str]:
    parameters = inspect.signature(make).parameters.values()
    return {parameter.name for parameter in parameters if parameter.annotation in (bool, "bool")}
