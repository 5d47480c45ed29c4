"""The text of `zoo tune`."""

import shlex
from collections.abc import Iterator, Sequence

from zoo.cli import figures
from zoo.cli.columns import print_columns, print_lines
from zoo.cli.predict.text import CANNOT, about, print_paragraphs, title_of
from zoo.formats.faults import brief
from zoo.formats.space import FACTOR, GROUP
from zoo.frontend.languages import language_of
from zoo.prediction.factors import coarsen_command
from zoo.prediction.guessed_launch import size_options
from zoo.prediction.tuning.ranking import Ranking, Trial
from zoo.system.words import abridged, counted

_MOST_REASONS = 8


def title(ranking: Ranking) -> str:
    """Returns the kernel and the device that a ranking is about."""
    best = ranking.best
    return ", ".join(filter(None, [title_of(best), best.size, f"on {ranking.device}"]))


def _settings(ranking: Ranking, trial: Trial) -> dict[str, str]:
    """Returns a trial's value of each parameter that has several and is used."""
    parameters = ranking.problem.space.parameters
    language = language_of(ranking.problem.kernel.source)
    return {
        language.group if name == GROUP else name: str(value)
        for name, value in trial.configuration.items()
        if len(parameters[name]) > 1 and name not in ranking.unused
    }


def _row(ranking: Ranking, trial: Trial) -> dict[str, str]:
    prediction, row = trial.prediction, _settings(ranking, trial)
    assert prediction.estimates
    for name, time in (prediction.measured or {}).items():
        row[f"measured on {name}"] = figures.amount(time, prediction.unit, 3)
    row["estimate"] = figures.amount(trial.cost, prediction.unit)
    if ends := (prediction.intervals or {}).get(ranking.device):
        row["estimate"], row["80% interval"] = figures.estimate(trial.cost, ends, prediction.unit)
    fastest = min(other.cost for other in ranking.trials)
    row["over the best"] = f"{trial.cost / fastest:.2f}x" + " *" * prediction.close_to_best
    if prediction.limits:
        row["limited by"] = prediction.limits[ranking.device]
    for name in list(prediction.probabilities)[1:]:
        cost = prediction.estimates.get(name)
        row[f"on {name}"] = CANNOT if cost is None else figures.amount(cost, prediction.unit)
    return row


def _how_to_use(ranking: Ranking, dimension: int) -> Iterator[str]:
    best, source = ranking.trials[0], ranking.problem.kernel.source
    sizes = size_options(best.prediction.launch, language_of(source).is_cpp)
    yield "To use the first: " + " ".join(filter(None, [shlex.join(best.prediction.flags), sizes]))
    if (factor := best.configuration.get(FACTOR, 1)) != 1:
        kernel, flags = best.prediction.kernel, (*source.flags, *best.prediction.flags)
        command = coarsen_command(source.path, kernel, flags, str(factor), dimension)
        yield f"That launch is for the kernel that this writes: {command}"


def _importance(ranking: Ranking) -> Iterator[dict[str, str]]:
    """Yields a row for each parameter, with what its worst value costs."""
    language = language_of(ranking.problem.kernel.source)
    for name, costs in ranking.best_by_value().items():
        best, worst = min(costs, key=costs.__getitem__), max(costs, key=costs.__getitem__)
        matters = round(ratio := costs[worst] / costs[best], 2) > 1
        yield {
            "parameter": language.group if name == GROUP else name,
            "best value": str(best) if matters else "any",
            "worst value": str(worst) if matters else "",
            "its cost, with the others at their best": f"{ratio:.2f}x",
        }


def _refusals(ranking: Ranking) -> Iterator[str]:
    """Lists the configurations that cannot run, grouped by their reasons."""
    by_reason: dict[str, list[str]] = {}
    for trial in ranking.trials:
        if reason := trial.prediction.refused:
            label = " ".join(f"{name}={value}" for name, value in _settings(ranking, trial).items())
            # A compiler's message starts with a summary, and its first error says more.
            line = " ".join(map(str.strip, reason.splitlines()[:2]))
            by_reason.setdefault(brief(line, 300), []).append(label)
    if by_reason:
        yield f"{counted(sum(map(len, by_reason.values())), 'configuration')} cannot run:"
    for reason, labels in list(by_reason.items())[:_MOST_REASONS]:
        yield f"  {abridged(list(dict.fromkeys(labels)), 3, '; ')}: {reason}"
    if len(by_reason) > _MOST_REASONS:
        yield f"  --json has {len(by_reason) - _MOST_REASONS} more reasons."


def print_rankings(rankings: Sequence[Ranking], top: int, dimension: int) -> None:
    """Prints the best `top` of each ranking, each parameter's effect, and the refusals."""
    for number, ranking in enumerate(rankings):
        # Configurations that differ only in an unused parameter are shown once.
        distinct: dict[tuple[str, ...], Trial] = {}
        for trial in (trial for trial in ranking.trials if not trial.prediction.refused):
            distinct.setdefault(tuple(_settings(ranking, trial).values()), trial)
        count = counted(len(ranking.trials), "configuration")
        print_lines([*[""] * bool(number), f"{title(ranking)}: {count}", ""])
        print_columns([_row(ranking, trial) for trial in list(distinct.values())[:top]])
        close = sum(trial.prediction.close_to_best for trial in distinct.values())
        verdict = f"* The estimates of {close} are too close to tell apart. Measure to be sure."
        verdict = verdict if close > 1 else "* No other estimate is close to this one."
        print_paragraphs([[verdict, *_how_to_use(ranking, dimension)]])
        if rows := list(_importance(ranking)):
            print()
            print_columns(rows)
        print_paragraphs([_refusals(ranking), ranking.notes])
    print_paragraphs([about([ranking.best for ranking in rankings])])
