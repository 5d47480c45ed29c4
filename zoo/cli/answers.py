"""What every form of `zoo predict` prints, and the whole table of the form without a launch."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from zoo.cli import figures
from zoo.cli.columns import print_columns, print_lines
from zoo.prediction.advice import MEASURE, coarsen_command
from zoo.prediction.prediction import Answer, Prediction
from zoo.system.sizes import format_size
from zoo.system.text import plain
from zoo.table import are_factors

log = logging.getLogger(__name__)


def choice_cells(each: Prediction, answer: Answer) -> dict[str, str]:
    """The answer of a model that gives no intervals."""
    digits = figures.digits_for((each.score and each.score.error_factor) or 1)
    return {
        "prediction": answer.prediction,
        "probability": f"{answer.probabilities[answer.prediction]:.2f}",
        **{
            f"{choice} estimate": f"{figures.rounded(cost, digits)} {each.unit}".strip()
            for choice, cost in (answer.estimates or {}).items()
        },
    }


def _rows(predictions: Sequence[Prediction]) -> Iterator[dict[str, str]]:
    several = len({each.checkpoint for each in predictions}) > 1
    for each in predictions:
        for answer in each.by_transfer:
            row = {"file": each.file, "kernel": each.kernel}
            if answer.transfer is not None:
                row["transfer"] = format_size(answer.transfer)
            row |= choice_cells(each, answer)
            yield row | ({"checkpoint": each.checkpoint} if several else {})


def flips(each: Prediction) -> Iterator[str]:
    who = f"{each.file}: {each.kernel}"
    for flip in each.flips:
        yield (
            f"{who} flips from {flip.before} to {flip.after} between "
            f"{format_size(flip.low)} and {format_size(flip.high)}."
        )
    if len(each.by_transfer) > 1 and not each.flips:
        yield f"{who} does not flip: it is {each.prediction} at each of these sizes."


def roughness(each: Prediction) -> Iterator[str]:
    """What belongs beside estimates that are far off."""
    error = each.score and each.score.error_factor
    if each.estimates and error and error > figures.ROUGH:
        yield (
            f"These estimates are rough: on unseen code, those of {each.checkpoint} were off by a "
            f"factor of {figures.rounded(error)} in the median."
        )


def weakness(each: Prediction) -> Iterator[str]:
    """What the checkpoint's score says against its choices."""
    if each.score is None:
        yield f"{each.checkpoint} has no score on unseen code, so its answers are untested."
    elif shortfalls := each.score.shortfalls():
        yield (
            f"On unseen code, {each.checkpoint} does not beat the static choice (the same answer "
            f"for every kernel) in {' or '.join(shortfalls)}. Measure before you rely on it."
        )
    # On a card of release 1, the static choice can be worse than the baseline of speedups.
    elif each.score.speedup < 1:
        yield (
            f"On unseen code, the choices of {each.checkpoint} cost more than the task's fixed "
            "baseline (a speedup below 1). Measure before you rely on it."
        )


def standing(each: Prediction) -> Iterator[str]:
    if score := each.score:
        yield (
            f"On unseen {score.split}s: accuracy {score.shown('accuracy')}, speedup "
            f"{score.shown('speedup')} (static choice: {score.static_accuracy:.1%}, "
            f"{score.static_speedup:.2f}x)."
        )
    yield from weakness(each)


def _about(each: Prediction) -> Iterator[str]:
    wgsize = "" if each.wgsize is None else f", work-group size {each.wgsize}"
    yield f"Checkpoint {each.checkpoint}: task {each.task}, platform {each.platform}{wgsize}."
    yield from standing(each)


def warn(predictions: Sequence[Prediction]) -> None:
    """Say once what holds for all kernels."""
    sys.stdout.flush()
    counts = Counter(warning for each in predictions for warning in each.warnings)
    for each in predictions:
        for warning in each.warnings:
            who = "" if counts[warning] == len(predictions) else f"{each.file}: {each.kernel}: "
            log.warning("%s", plain(who + warning))


def warn_of_checkpoints(predictions: Sequence[Prediction]) -> None:
    """What the text says of them, for an output that has no place for it."""
    for each in {each.checkpoint: each for each in predictions}.values():
        for line in (*roughness(each), *weakness(each)):
            log.warning("%s", plain(line))


def print_paragraphs(paragraphs: Iterable[Iterable[str]]) -> None:
    for lines in filter(None, map(list, paragraphs)):
        print_lines(["", *dict.fromkeys(lines)])


def _coarsening(predictions: Sequence[Prediction], flags: Sequence[str]) -> Iterator[str]:
    if not are_factors(predictions[0].probabilities):
        return
    for each in predictions:
        if each.prediction == "1":
            yield f"{each.file}: {each.kernel} is best left as it is: no factor's gain is clear."
        else:
            command = coarsen_command(each.file, each.kernel, flags, each.prediction, 0)
            yield f"To apply the factor: {command}"
    yield MEASURE.format(dimension=0)


def print_table(predictions: Sequence[Prediction], flags: Sequence[str]) -> None:
    """`flags` are the compiler's."""
    by_checkpoint = {each.checkpoint: each for each in predictions}.values()
    print_columns(list(_rows(predictions)))
    print_lines(line for each in by_checkpoint for line in roughness(each))
    turns = [line for each in predictions for line in flips(each)]
    print_paragraphs([turns, _coarsening(predictions, flags), *map(_about, by_checkpoint)])
    warn(predictions)
