"""`zoo tune --plot`: each configuration's time against each parameter, the weightiest first."""

import math
import random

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
    for axes, (name, best) in zip(grid, table, strict=True):
        places = {value: place for place, value in enumerate(best)}
        across = [places.get(trial.configuration[name], 0) + jitter(-0.2, 0.2) for trial in trials]
        costs, label = [trial.cost for trial in trials], "a configuration"
        opacity = max(0.1, min(0.7, 5 / math.sqrt(len(trials))))
        axes.scatter(
            across,
            costs,
            9,
            drawing.GREY,
            alpha=opacity,
            linewidths=0,
            label=label,
            rasterized=len(trials) > 500,
        )
        axes.plot(
            list(best.values()), "o-", color=drawing.PALETTE[0], label="the best with this value"
        )
        ticks = list(best)[:: math.ceil(len(best) / _MOST_TICKS)]
        labels = [plain(str(value)) for value in ticks]
        axes.set_xticks(
            [places[value] for value in ticks], labels, rotation=45 * (len("".join(labels)) > 24)
        )
        axes.set_title(f"{plain(name)}: {max(best.values()) / min(best.values()):.2f}x")
        axes.set(yscale="log", ylabel="estimated time, ms")
        # Powers of ten are set as mathematics, which is off so that a name stays text.
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("{x:g}" if max(costs) < 6 * min(costs) else "")
        axes.grid(axis="y")
    drawing.legend(figure, grid)
