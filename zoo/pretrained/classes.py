"""The classes that a checkpoint may name: the package's own, and those that the caller offers."""

import inspect
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from zoo.errors import UserError
from zoo.pretrained.container import RefusedError
from zoo.system import targets

T = TypeVar("T")


def _shipped_class(group: str, target: str) -> object:
    """Returns what `target` names in `zoo.models` or `zoo.representations`, if anything."""
    if re.fullmatch(rf"zoo\.{group}s(\.[a-z]\w*)+\.[A-Z]\w*", target):
        with suppress(UserError):
            named = targets.locate(group, target)
            return named if getattr(named, "__module__", "").startswith(f"zoo.{group}s.") else None
    return None


def build(
    group: str, config: Mapping[str, Any], base: type[T], offered: Iterable[type], *first: object
) -> T:
    """Builds the instance of `base` that a checkpoint's `config` describes."""
    target, settings = config[targets.TARGET], targets.settings_of(config)
    shipped: Any = _shipped_class(group, target)
    chosen = shipped or {f"{cls.__module__}.{cls.__qualname__}": cls for cls in offered}.get(target)
    if not isinstance(chosen, type) or not issubclass(chosen, base):
        raise RefusedError(
            f"its {group}, {target!r}, is none that kernel-zoo can compute from source, and "
            "nothing that a checkpoint names is imported. If the class is yours, allow it with "
            "`zoo predict --class MODULE.NAME`, or zoo.load(checkpoint, classes=[TheClass])."
        )
    settings = dict(shipped.stored_settings(settings)) if shipped else settings
    try:
        inspect.signature(chosen).bind(*first, **settings)
    except TypeError as error:
        raise RefusedError(
            f"the settings of its {group} are for another version of {target} ({error}). "
            "Use the kernel-zoo that made it, or train it again."
        ) from error
    return targets.construct(group, chosen, settings, *first)
