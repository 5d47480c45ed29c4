"""`zoo predict`: answer for a user's own kernels from a checkpoint."""

import argparse
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from zoo.cli import inputs, launches
from zoo.cli.messages import say
from zoo.errors import UserError, failures, successes
from zoo.system import targets
from zoo.system.files import add_force, from_home

if TYPE_CHECKING:
    from zoo.prediction.answers import Prediction
    from zoo.prediction.driver import Driver, Question
    from zoo.prediction.options import LaunchOptions


def add_model_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds the arguments that `question` reads, and returns the group of those on the answer."""
    answer = parser.add_argument_group("the answer")
    answer.add_argument(
        "--devices",
        action="append",
        metavar="A,B,...",
        help="names from `zoo devices list`, or paths of profiles or clpeak logs; default: this "
        "machine's calibrated devices, or else a recent desktop's CPU and GPU",
    )
    answer.add_argument("--json", action="store_true", help="print a list of objects")
    model = parser.add_argument_group("the model")
    model.add_argument(
        "--platform",
        help="one of the papers' machines from `zoo checkpoints list`, such as amd or nvidia",
    )
    model.add_argument(
        "--checkpoint",
        help="a name or a model from `zoo checkpoints list`, a path, URL#sha256=HEX, "
        "hf:owner/repo/file or wandb:entity/project/artifact; default: the cost model",
    )
    add_trust_arguments(model)
    return answer


def add_trust_arguments(group: argparse._ActionsContainer) -> None:
    """Adds the arguments that pin a checkpoint's file, and allow the classes that it names."""
    group.add_argument("--sha256", metavar="HEX", help="the checksum of the checkpoint's file")
    group.add_argument(
        "--class",
        dest="classes",
        action="append",
        default=[],
        metavar="MODULE.NAME",
        help="import a model or representation of your own that the checkpoint uses",
    )


def question(options: argparse.Namespace, launch: "LaunchOptions", **more: Any) -> "Question":
    """Returns what the arguments of `add_model_arguments` ask, with `more` of its fields."""
    from zoo.prediction.driver import Question

    names = "checkpoint", "platform", "sha256", "devices"
    given = {name: getattr(options, name) for name in names}
    classes = [targets.own_class(name) for name in options.classes]
    return Question(launch, classes=classes, **given, **more)


def print_json(objects: Iterable[Any], predictions: Sequence["Prediction"]) -> None:
    """Prints each object's JSON, and warns of what the text would say of the checkpoints."""
    from zoo.cli.predict.caveats import warn_of_checkpoints

    print(json.dumps([item.to_json() for item in objects], indent=1))
    warn_of_checkpoints(predictions)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo predict",
        usage="zoo predict FILE... --global SIZE [OPTION...]\n"
        "       zoo predict MANIFEST.yaml [OPTION...]",
        description="Estimate each kernel's time on each device, without running it. Without a "
        "launch, one is worked out from --transfer and the kernel's buffers.",
        epilog="example: zoo predict gemm.cl --global 4096x4096 --wgsize 16x16 --arg n=4096 "
        "--transfer 192M --devices tesla_v100,amd_ryzen_7_3700x --explain",
        allow_abbrev=False,
    )
    launches.add_arguments(parser)
    option = add_model_arguments(parser).add_argument
    option("--task", help="devmap (default), coarsening or fpga_energy")
    option("--dimension", type=int, choices=range(3), help="along which to coarsen; default: 0")
    option("--explain", action="store_true", help="show where the time goes, and what to change")
    option(
        "--timed",
        action="append",
        metavar="DEVICE=TIME",
        help="this launch's measured time, such as rtx3080=1.9ms, which corrects the estimates",
    )
    option(
        "--plot",
        metavar="FILE",
        help="draw a launch on each device's roofline, or a manifest's times: .svg, .png, .pdf",
    )
    option("--measured", metavar="CSV", help="set a manifest's measured times beside the estimates")
    add_force(parser)
    inputs.add_arguments(parser)
    return parser


def _check_options(options: argparse.Namespace, driver: "Driver", has_manifest: bool) -> None:
    """Refuses --plot and --measured where they cannot be obeyed."""
    from zoo.prediction.answers import TIME

    if options.measured is not None and not has_manifest:
        raise UserError(
            "--measured needs a manifest of launches in place of the kernel's file. "
            "`zoo measure --scaffold FILE` drafts one."
        )
    for name in ("plot", "measured"):
        if getattr(options, name) is not None and not driver.checkpoint.is_cost_model:
            raise UserError(
                f"--{name} needs estimates with intervals, which {driver.checkpoint.name} does not "
                "give. Leave out --checkpoint."
            )
    is_timing = driver.unit == TIME and not driver.coarsens
    if options.measured is not None and (not is_timing or (options.launches or 1) > 1):
        raise UserError(
            "--measured checks each device's time for one copy and one launch, so leave out "
            f"{'--launches' if is_timing else '--task'}."
        )


def _of_manifest(options: argparse.Namespace, driver: "Driver") -> list["Prediction | UserError"]:
    """Answers for a manifest's launches, beside their measured times, and draws them."""
    from zoo.prediction.answers import ManifestPrediction
    from zoo.prediction.queries import of_manifest

    queries = of_manifest(driver.question.options, options.files, options.kernel, options.flags)
    if options.plot is not None:
        from zoo.cli.predict.crossover import Crossover

        plot = Crossover(options, queries)
    times = []
    if options.measured is not None:
        from zoo.prediction.checking import measured_times

        cases = [query.case for query in queries if query.case]
        if any(case.launches > 1 for case in cases):
            raise UserError(
                "--measured checks single launches. Take 'launches' out of the manifest."
            )
        manifest = from_home(options.files[0])
        times = measured_times(cases, from_home(options.measured), driver.devices, manifest)
        if missing := sum(not measured for measured in times):
            message = "%s has no times for %d of the %d launches."
            logging.getLogger(__name__).warning(message, options.measured, missing, len(times))
    results = driver.answer(queries)
    answered = {
        position: replace(result, measured=times[position] if times else None)
        for position, result in enumerate(results)
        if isinstance(result, ManifestPrediction)
    }
    if options.plot is not None and answered:
        plot.write(answered)
    return [answered.get(position, result) for position, result in enumerate(results)]


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(list(launches.bind_sizes(arguments)))
    # Only now, so that --help does not wait for NumPy.
    from zoo.cli.predict import text
    from zoo.prediction.driver import Driver
    from zoo.prediction.options import is_manifest

    has_manifest = any(map(is_manifest, options.files))
    more = {name: getattr(options, name) for name in ("task", "explain", "dimension", "timed")}
    driver = Driver(question(options, launches.read(options), **more), has_manifest)
    _check_options(options, driver, has_manifest)
    given = inputs.Inputs() if has_manifest else inputs.gather(options)
    if has_manifest:
        results = _of_manifest(options, driver)
    elif options.plot is not None:
        from zoo.cli.predict.roofline import answer_and_draw

        results = answer_and_draw(options, driver, given.kernels)
    else:
        results = driver.answer_kernels(given.kernels)
    predictions = successes(results)
    if options.json and (predictions or given.files > 1):
        print_json(predictions, predictions)
        for line in text.summary(predictions):
            say(line)
    elif predictions:
        text.print_predictions(predictions, given.kernels[0].source.flags if given.kernels else ())
    return given.finish(len(predictions), failures(results))
