"""The papers' own figures, each tied to the data set, split and platforms that it belongs to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

from zoo.results.metrics import Run
from zoo.results.settings import completed


@dataclass(frozen=True)
class Published:
    """One system's figures, as a paper gives them."""

    name: str
    label: str
    source: str
    scores: Mapping[str, float]


@cache
def experiments(datamodule: str, split: str) -> list[dict[str, Any]]:
    """Returns the papers' experiments on one data set and split, as published.json has them."""
    stored = json.loads(resources.files("zoo.results").joinpath("published.json").read_bytes())
    wanted = (datamodule, split)
    return [e for e in stored["experiments"] if (e["datamodule"], e["split"]) == wanted]


def pooled_platforms(datamodule: str, split: str) -> list[list[str]]:
    """Returns the sets of platforms for which a paper gives one figure."""
    platforms = (experiment["platforms"] for experiment in experiments(datamodule, split))
    return [names for names in platforms if len(names) > 1]


def unmet(datamodule: str, split: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings that give the papers' inputs, where `settings` differ from them."""
    needs = (
        pair
        for experiment in experiments(datamodule, split)
        for pair in experiment.get("settings", {}).items()
    )
    return {key: value for key, value in needs if completed(settings).get(key) != value}


def figures_beside(
    datamodule: str, split: str, settings: Mapping[str, Any], run: Run
) -> tuple[Published, ...]:
    """Returns the figures of each experiment whose platforms, inputs and size `run` has."""
    size = {"rows": len(run.rows), "folds": len({fold.fold for fold in run.folds})}
    return tuple(
        Published(
            figure["name"],
            f"{figure['name']} ({experiment.get('mark', 'published')})",
            figure["source"],
            {key: value for key, value in figure.items() if not isinstance(value, str)},
        )
        for experiment in experiments(datamodule, split)
        if set(experiment["platforms"]) == {fold.platform for fold in run.folds}
        and all(experiment.get(key, count) == count for key, count in size.items())
        and not unmet(datamodule, split, settings)
        for figure in experiment["figures"]
    )
