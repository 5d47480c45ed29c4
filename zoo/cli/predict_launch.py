"""`zoo predict` with `--global` or a manifest."""

import argparse
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from zoo.cli import answers, inputs, launches
from zoo.cli.estimates import Shown, print_estimates
from zoo.cli.messages import say
from zoo.errors import UserError
from zoo.prediction.across_devices import TIME
from zoo.prediction.answerer import Answerer
from zoo.prediction.estimating import answerer
from zoo.prediction.prediction import LaunchPrediction
from zoo.prediction.queries import Query
from zoo.prediction.request import is_manifest
from zoo.prediction.selection import select
from zoo.system.files import from_home
from zoo.table import are_factors

if TYPE_CHECKING:
    from zoo.prediction.checking import Times

log = logging.getLogger(__name__)


def _refuse_idle(options: argparse.Namespace, who: Answerer) -> None:
    for name in ("plot", "measured"):
        if getattr(options, name) is not None and not who.choices:
            raise UserError(
                f"--{name} needs estimates with intervals, which {who.checkpoint.name} does not "
                "give. Leave out --checkpoint."
            )
    is_timing = who.unit == TIME and not are_factors(who.choices)
    if options.measured is not None and (not is_timing or (options.launches or 1) > 1):
        raise UserError(
            "--measured checks each device's time for one copy and one launch, so leave out "
            f"{'--launches' if is_timing else '--task'}."
        )


def _measured(path: str, queries: Sequence[Query], who: Answerer) -> Sequence["Times"]:
    from zoo.prediction.checking import measured_times

    cases = [query.case for query in queries if query.case]
    found = measured_times(cases, from_home(path), who.choices)
    if missing := sum(not times for times in found):
        log.warning("%s has no times for %d of the %d launches.", path, missing, len(found))
    return found


def _summary(shown: Sequence[Shown]) -> Iterator[str]:
    from zoo.prediction.checking import Check

    check = Check.of([(each.prediction, each.measured or {}) for each in shown])
    if check.times:
        yield (
            f"Against {check.times:,} measured times: the median error is a factor of "
            f"{check.error:.2f}, and {check.inside / check.times:.0%} lie inside their intervals."
        )
    if check.launches:
        yield (
            f"The choice is right for {check.right:,} of {check.launches:,} launches, and takes "
            f"{check.slowdown:.2f} times as long as the best one (geometric mean)."
        )


def _to_json(shown: Shown) -> dict[str, object]:
    each = shown.prediction
    found = {"file": each.file, "kernel": each.kernel} | asdict(each)
    found |= {"size": shown.size, "measured": shown.measured}
    return {
        k: v for k, v in found.items() if v is not None or k not in ("lines", "size", "measured")
    }


def main(options: argparse.Namespace, classes: Sequence[type]) -> int:
    asked = launches.read(options)
    where = options.task, options.platform, options.sha256
    chosen = select(options.checkpoint, *where, classes, launch=True)
    by_default = options.checkpoint is options.platform is None
    who = answerer(chosen, options.devices, options.explain, by_default)
    _refuse_idle(options, who)
    if any(map(is_manifest, options.files)):
        queries = asked.of_manifest(options.files, options.kernel, options.flags or ())
        given = inputs.Inputs((), (), 1)
    else:
        given = inputs.gather(options)
        queries = asked.of_kernels(given.kernels)
    if options.plot is not None:
        from zoo.cli.crossover import Crossover

        plot = Crossover(options, queries)
    times = () if options.measured is None else _measured(options.measured, queries, who)

    results = who.answer(queries)
    shown = {
        at: Shown(each, own.case.size if own.case else None, times[at] if times else None)
        for at, (own, each) in enumerate(zip(queries, results, strict=True))
        if isinstance(each, LaunchPrediction)
    }
    answered = list(shown.values())
    summary = list(_summary(answered)) if times else []
    if options.json and (shown or given.files > 1):
        print(json.dumps(list(map(_to_json, answered)), indent=1))
        for line in summary:
            say(line)
        answers.warn_of_checkpoints([each.prediction for each in answered])
    elif shown:
        print_estimates(answered, summary)
    if options.plot is not None and shown:
        plot.write(shown)
    return given.finish(len(shown), [each for each in results if isinstance(each, UserError)])
