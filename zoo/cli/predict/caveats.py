"""Words how far the checkpoint that answered can be trusted, and prints the warnings."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from zoo.cli import figures
from zoo.prediction.answers import Prediction
from zoo.system.text import plain

log = logging.getLogger(__name__)


def roughness(prediction: Prediction) -> Iterator[str]:
    """Says how far off a checkpoint's estimates were, if that was far."""
    error = prediction.score and prediction.score.error_factor
    if prediction.estimates and error and error > figures.ROUGH:
        yield (
            f"These estimates are rough: on unseen code, those of {prediction.checkpoint} were "
            f"off by a factor of {figures.rounded(error)} in the median."
        )


def weakness(prediction: Prediction) -> Iterator[str]:
    """Says what the checkpoint's score holds against its choices."""
    if prediction.score is None:
        yield f"{prediction.checkpoint} has no score on unseen code, so its answers are untested."
    elif prediction.score.control_error_factor:
        if prediction.score.shortfalls():
            yield (
                f"On unseen code, the estimates of {prediction.checkpoint} are not clearly better "
                "than those of trees on the launch's sizes. Measure before you rely on it."
            )
    elif shortfalls := prediction.score.shortfalls():
        yield (
            f"On unseen code, {prediction.checkpoint} does not beat the static choice (the same "
            f"answer for every kernel) in {' or '.join(shortfalls)}. Measure before you rely on it."
        )
    # On a stored card, the static choice can be worse than the baseline of speedups.
    elif prediction.score.speedup < 1:
        yield (
            f"On unseen code, the choices of {prediction.checkpoint} cost more than the task's "
            "fixed baseline (a speedup below 1). Measure before you rely on it."
        )


def scores(prediction: Prediction) -> Iterator[str]:
    """Gives the checkpoint's score beside the static choice's."""
    if (score := prediction.score) and score.control_error_factor:
        yield (
            f"On unseen {score.split}s: off by a factor of {score.error_factor:.2f} in the median "
            f"(trees on the launch's sizes: {score.control_error_factor:.2f})."
        )
    elif score:
        yield (
            f"On unseen {score.split}s: accuracy {score.shown('accuracy')}, speedup "
            f"{score.shown('speedup')} (static choice: {score.static_accuracy:.1%}, "
            f"{score.static_speedup:.2f}x)."
        )
    yield from weakness(prediction)


def warn(predictions: Sequence[Prediction]) -> None:
    """Prints the warnings. One that holds for all kernels is said once."""
    sys.stdout.flush()
    counts = Counter(warning for prediction in predictions for warning in prediction.warnings)
    for prediction in predictions:
        for warning in prediction.warnings:
            is_common = counts[warning] == len(predictions)
            title = "" if is_common else f"{prediction.file}: {prediction.kernel}: "
            log.warning("%s", plain(title + warning))


def warn_of_checkpoints(predictions: Sequence[Prediction]) -> None:
    """Warns of weak checkpoints, for an output that has no place for their scores."""
    for prediction in {prediction.checkpoint: prediction for prediction in predictions}.values():
        for line in (*roughness(prediction), *weakness(prediction)):
            log.warning("%s", plain(line))
