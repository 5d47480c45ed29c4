"""Overrides as users type them, turned into Hydra's grammar and multiplied out."""

import itertools
import math
import os
import re
from collections.abc import Mapping, Sequence

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, Quote, QuotedString
from hydra.errors import HydraException

from zoo.errors import UserError

Overrides = Mapping[str, str]
"""One job's overrides in Hydra's grammar, each under the key that it sets."""

NUMBERED = ("seed", "fold")
_ALIASED = ("task", "datamodule")
_PATH = re.compile(r"out|pretrained|.*[._]path")
_INTERPOLATION = re.compile(r"\$\{[A-Za-z_.].*\}|\\\$\{")
_MOST_JOBS = 100_000


def quoted(text: str) -> str:
    """Returns `text` as one value of Hydra's grammar."""
    return QuotedString(text, Quote.single).with_quotes()


def escaped(text: str) -> str:
    """Returns `text` as a config value in which OmegaConf finds no interpolation."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _refuse_too_many(count: int, what: str) -> None:
    if count > _MOST_JOBS:
        raise UserError(f"{what} makes more than {_MOST_JOBS:,} jobs. Sweep over fewer values.")


def _numbers(key: str, item: str) -> list[str]:
    ends = re.fullmatch(r"\s*([0-9]{1,30})-([0-9]{1,30})\s*", item)
    if not ends:
        return [item]
    first, last = map(int, ends.groups())
    if first > last:
        raise UserError(f"{key}={item} is an empty range. Write {key}={last}-{first}.")
    _refuse_too_many(last - first + 1, f"{key}={item}")
    return [str(number) for number in range(first, last + 1)]


def _paths(key: str, value: str) -> list[str]:
    """Returns the paths in `value`. A comma separates them only if they are inputs that exist."""
    # Unlike pathlib's, these functions raise nothing for an unknown user or an overlong name.
    whole, *parts = map(os.path.expanduser, [value, *value.split(",")])
    listed = key != "out" and not os.path.lexists(whole) and all(map(os.path.lexists, parts))
    return parts if listed else [whole]


def _literal(path: str) -> str:
    """Escapes `${` in a path that exists, and in one where it can start no interpolation."""
    doubtful = re.match(r"(?s).*\$\{[^/]*", path)
    exists = doubtful and os.path.lexists(doubtful[0])
    return path if _INTERPOLATION.search(path) and not exists else escaped(path)


def _rewritten(key: str, value: str) -> str:
    if key in NUMBERED:
        return ",".join(number for item in value.split(",") for number in _numbers(key, item))
    if key in _ALIASED:
        return value.replace("fpga-energy", "fpga_energy")
    if _PATH.fullmatch(key) and value != "null" and not re.fullmatch(r"""(['"]).*\1""", value):
        return ",".join(quoted(_literal(path)) for path in _paths(key, value))
    return value


def _parsed(word: str, parser: OverridesParser) -> Override:
    left, equals, value = word.partition("=")
    if not equals and not word.startswith("~"):
        raise UserError(
            f"'{word}' is not KEY=VALUE. Write lists without spaces, as in seed=0,1, and quote a "
            "path that has spaces."
        )
    if equals and not value:
        raise UserError(f"{word} has no value. Give one, or leave the key out.")
    # What Hydra's grammar cannot read, such as a word with an accent, is plain text.
    for attempt in (_rewritten(left.lstrip("+~"), value), quoted(value)):
        try:
            return parser.parse_overrides([f"{left}={attempt}" if equals else word])[0]
        except HydraException:
            continue
    raise UserError(f"'{left}' cannot be a key. `zoo train --help` lists the keys.")


def parse(words: Sequence[str], loader: ConfigLoader) -> dict[str, Override]:
    """Returns each word's override under the key that it sets. The last of a key counts."""
    parser = OverridesParser.create(loader)
    overrides = [_parsed(word, parser) for word in words]
    return {override.get_key_element().lstrip("+~"): override for override in overrides}


def alternatives(override: Override) -> list[str]:
    """Returns an override for each value of a list or a range."""
    word = str(override.input_line)
    if not override.is_sweep_override():
        return [word]
    if override.is_hydra_override():
        raise UserError(f"Cannot sweep over {word}. Give it one value.")
    if override.is_interval_sweep():
        raise UserError(f"{word} needs a search. Add hydra/sweeper=optuna, or list the values.")
    values = list(itertools.islice(override.sweep_string_iterator(), _MOST_JOBS + 1))
    if not values:
        raise UserError(f"{word} has no values. Give at least one.")
    _refuse_too_many(len(values), word)
    return [f"{override.get_key_element()}={value}" for value in values]


def example(override: Override) -> str:
    """Returns one value of a sweep as an override: a list's first, or an interval's middle."""
    sweep = override.value()
    if isinstance(sweep, IntervalSweep) and not override.is_hydra_override():
        assert sweep.start is not None and sweep.end is not None
        return f"{override.get_key_element()}={type(sweep.start)((sweep.start + sweep.end) / 2)}"
    return alternatives(override)[0]


def expand(overrides: Mapping[str, Override]) -> list[Overrides]:
    """Returns every combination of the lists and ranges."""
    lists = {key: alternatives(override) for key, override in overrides.items()}
    _refuse_too_many(math.prod(map(len, lists.values())), "This sweep")
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def as_typed(key: str, word: str) -> str:
    """Returns an override without the quotes that Hydra needs round a path."""
    if not _PATH.fullmatch(key):
        return word
    value = OverridesParser.create().parse_overrides([word])[0].value()
    return f"{word.partition('=')[0]}={value}" if isinstance(value, str) else word


def overlay(line: Overrides, user: Overrides) -> Overrides:
    """Returns an experiment's overrides under the user's.

    The line's `model.neurons` belongs to the line's `model`, so it goes when that is replaced.
    """
    replaced = tuple(f"{key}." for key in line if user.get(key, line[key]) != line[key])
    kept = {key: word for key, word in line.items() if not key.startswith(replaced)}
    return {**kept, **user}
