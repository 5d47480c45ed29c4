"""`zoo predict --plot` for one launch: each kernel on each device's roofline."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from zoo.cli.predict import plots
from zoo.errors import UserError
from zoo.kernel import Kernel
from zoo.prediction.answers import LaunchPrediction, Prediction
from zoo.prediction.driver import Driver
from zoo.results.roofline import Roofline, draw


def _rooflines(prediction: LaunchPrediction) -> Iterator[Roofline]:
    for choice, used in (prediction.utilisation or {}).items():
        device = prediction.devices[choice] if prediction.coarsening else choice
        rates = used.gops, used.peak_gops, used.gbps, used.peak_gbps
        yield Roofline(f"{prediction.kernel} on {device}", used.operations, used.unit, *rates)


def answer_and_draw(
    options: argparse.Namespace, driver: Driver, kernels: Sequence[Kernel]
) -> list[Prediction | UserError]:
    """Draws each kernel's rooflines, and returns its answer. A bad --plot is refused first."""
    sources = [kernel.source.path for kernel in kernels]
    path = plots.output(options.plot, [*options.files, *sources], options.force)
    devices = 1 if driver.coarsens else len(driver.devices)
    plots.check_panels(len(kernels) * devices, "fewer --devices")
    # The rates are a part of the explanation, whose rest is kept only if it was asked for.
    explaining = Driver(replace(driver.question, explain=True), selected=driver.checkpoint)
    results = explaining.answer_kernels(kernels)
    rooflines: list[Roofline] = []
    for position, result in enumerate(results):
        if isinstance(result, LaunchPrediction):
            rooflines += _rooflines(result)
            if not options.explain:
                results[position] = result.unexplained()
    if rooflines:
        plots.write(path, "Estimated rates on the roofline", partial(draw, rooflines))
    return results
