"""`zoo predict`: answer for a user's own kernels from a checkpoint."""

import argparse
import contextlib
import json
from collections.abc import Sequence
from dataclasses import asdict

from zoo.cli import inputs, launches
from zoo.errors import UserError
from zoo.prediction.request import Request, is_manifest, refuse_without_launch
from zoo.pretrained.index import USUAL_PLATFORMS
from zoo.system import targets
from zoo.system.files import add_force


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo predict",
        usage="zoo predict FILE... --global SIZE [OPTION...]\n"
        "       zoo predict MANIFEST.yaml [OPTION...]",
        description="Estimate each kernel's time on each device, without running it. Without a "
        "launch, the papers' models choose from the code alone, which is far less reliable.",
        epilog="example: zoo predict gemm.cl --global 4096x4096 --wgsize 16x16 --arg n=4096 "
        "--transfer 192M --devices tesla_v100,amd_ryzen_7_3700x --explain",
        allow_abbrev=False,
    )
    launches.add_arguments(parser)
    option = parser.add_argument_group("the answer").add_argument
    option("--task", help="devmap (default), coarsening or fpga_energy")
    option(
        "--devices",
        action="append",
        metavar="A,B,...",
        help="names from `zoo devices list`, or paths of profiles or clpeak logs; default: this "
        "machine's calibrated devices, or else the pair of --platform",
    )
    option("--explain", action="store_true", help="show each source line's share of the time")
    option("--json", action="store_true", help="print an object for each kernel or launch")
    option("--plot", metavar="FILE", help="draw a manifest's times against size: .svg, .png, .pdf")
    option("--measured", metavar="CSV", help="set a manifest's measured times beside the estimates")
    add_force(parser)
    option = parser.add_argument_group("the model").add_argument
    option(
        "--platform",
        help=f"see `zoo checkpoints list`; default, by task: {', '.join(USUAL_PLATFORMS)}",
    )
    option(
        "--checkpoint",
        help="a name or a model from `zoo checkpoints list`, a path, URL#sha256=HEX, "
        "hf:owner/repo/file or wandb:entity/project/artifact; default: roofline with a launch, "
        "and otherwise the best that is shipped",
    )
    option("--sha256", metavar="HEX", help="the checksum of the checkpoint's file")
    option(
        "--class",
        dest="classes",
        action="append",
        default=[],
        metavar="MODULE.NAME",
        help="import a model or representation of your own that the checkpoint uses",
    )
    inputs.add_arguments(parser)
    return parser


def _without_launch(options: argparse.Namespace, classes: Sequence[type]) -> int:
    given = {name: getattr(options, name) for name in ("arg", "launches", "trips", "devices")}
    refuse_without_launch(**given, explain=options.explain or None)
    wgsize = options.wgsize
    with contextlib.suppress(TypeError, ValueError):
        wgsize = int(wgsize)
    request = Request.of(launches.transfers(options), wgsize)

    # Only now, so that --help and a slip do not wait for torch.
    from zoo.cli import answers
    from zoo.prediction import answering
    from zoo.prediction.selection import select

    chosen = select(options.checkpoint, options.task, options.platform, options.sha256, classes)
    request.rows(chosen)  # A missing input is told before anything is compiled.
    found = inputs.gather(options)
    checkpoints = answering.assign(chosen, found.kernels, by_default=options.checkpoint is None)
    results = answering.answer_all(checkpoints, found.kernels, request)
    predictions = [result for result in results if not isinstance(result, UserError)]
    if options.json and (predictions or found.files > 1):
        objects = [{"file": p.file, "kernel": p.kernel} | asdict(p) for p in predictions]
        print(json.dumps(objects, indent=1))
        answers.warn_of_checkpoints(predictions)
    elif predictions:
        answers.print_table(predictions, found.kernels[0].source.flags)
    return found.finish(len(predictions), [r for r in results if isinstance(r, UserError)])


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(list(launches.bind_sizes(arguments)))
    has_manifest = any(map(is_manifest, options.files))
    for name in ("plot", "measured"):
        if getattr(options, name) is not None and not has_manifest:
            raise UserError(
                f"--{name} needs a manifest of launches in place of the kernel's file. "
                "`zoo measure --scaffold FILE` drafts one."
            )
    classes = [targets.own_class(name) for name in options.classes]
    if options.global_size is None and not has_manifest:
        return _without_launch(options, classes)
    from zoo.cli import predict_launch

    return predict_launch.main(options, classes)
