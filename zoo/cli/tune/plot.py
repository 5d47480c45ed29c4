"""`zoo tune --plot`: each configuration's time against each parameter, the weightiest first."""

import math
import random
from typing import Any

from matplotlib.figure import Figure

from zoo.prediction.tuning.ranking import Ranking
from zoo.results import drawing
from zoo.system.text import plain

_MOST_PANELS = 18
_MOST_TICKS = 12


def draw(ranking: Ranking, figure: Figure) -> None:
    """Draws a panel for each parameter, with a dot for each configuration."""
    table = list(ranking.best_by_value().items())[:_MOST_PANELS]
    trials = [trial for trial in ranking.trials if trial.cost < math.inf]
    table = table or [
        (name, {value: trials[0].cost}) for name, value in trials[0].configuration.items()
    ]
    grid, jitter = drawing.panels(figure, len(table), 2.8, shared=False), random.Random(0).uniform
    costs, opacity = [trial.cost for trial in trials], max(0.1, min(0.7, 5 / len(trials) ** 0.5))
    dots: dict[str, Any] = {"alpha": opacity, "linewidths": 0, "rasterized": len(trials) > 500}
    for axes, (name, best) in zip(grid, table, strict=True):
        places = {value: place for place, value in enumerate(best)}
        across = [places.get(trial.configuration[name], 0) + jitter(-0.2, 0.2) for trial in trials]
        axes.scatter(across, costs, 9, drawing.GREY, label="a configuration", **dots)
        color = drawing.PALETTE[0]
        axes.plot(list(best.values()), "o-", color=color, label="the best with this value")
        ticks = list(best)[:: math.ceil(len(best) / _MOST_TICKS)]
        labels = [plain(str(value)) for value in ticks]
        axes.set_xticks(
            [places[value] for value in ticks], labels, rotation=45 * (len("".join(labels)) > 24)
        )
        axes.set_title(f"{plain(name)}: {max(best.values()) / min(best.values()):.2f}x")
        axes.set(yscale="log", ylabel="estimated time, ms")
        drawing.plain_numbers(axes.yaxis, minor=max(costs) < 6 * min(costs))
        axes.grid(axis="y")
    drawing.legend(figure, grid)
