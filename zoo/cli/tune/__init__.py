"""`zoo tune`: rank a kernel's configurations without running them."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zoo.cli import inputs, launches
from zoo.cli.messages import say
from zoo.cli.predict import add_model_arguments, print_json, question
from zoo.errors import UserError
from zoo.system.files import add_force, from_home, guard_output, output_file, write_output


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo tune",
        usage="zoo tune FILE --global SIZE --wgsize SIZE,... --try NAME=VALUE,... [OPTION...]\n"
        "       zoo tune MANIFEST.yaml | T1.json [OPTION...]",
        description="Rank every combination of macros and work-group sizes by its estimated time "
        "on the first device, which is a GPU by default. --wgsize and --block take several sizes.",
        epilog="example: zoo tune gemm.cl --global 4096x4096 --arg n=4096 --wgsize 8x8,16x16,32x8 "
        "--try UNROLL=1,2,4 --devices rtx4090",
        allow_abbrev=False,
    )
    launches.add_arguments(parser)
    parser.add_argument("file", metavar="FILE", help="a kernel's source, a manifest or a T1 file")
    option = parser.add_argument_group("the space").add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    option("--try", dest="tried", metavar="NAME=VALUE,...", help="a macro's values", **repeated)
    option("--where", metavar="CONDITION", help="such as 'TILE * wg <= 2048'", **repeated)
    option("--factors", metavar="1,2,4", help="also try these coarsening factors")
    option("--dimension", type=int, choices=range(3), help="along which to coarsen; default: 0")
    option("--budget", type=int, metavar="N", help="search a space with more; default: 5000")
    option = add_model_arguments(parser).add_argument
    option("--top", type=int, metavar="N", help="how many to show; default: 5, or all as JSON")
    option("--plot", metavar="FILE", help="draw each parameter's effect: .svg, .png, .pdf")
    option("--t4", metavar="FILE", help="write the ranking in the T4 format, marked as estimated")
    option("--measure", type=int, metavar="N", help="time the best N with OpenCL, and rank again")
    option(
        "--device", metavar="DEVICE", help="on which to measure; default: a local GPU", **repeated
    )
    add_force(parser)
    inputs.add_build_options(parser).add_argument("--kernel", metavar="NAME")
    return parser


def _parameters(texts: Sequence[str]) -> dict[str, list[str]]:
    from zoo.prediction.tuning.problems import alternatives

    parameters: dict[str, list[str]] = {}
    for text in texts:
        name, _, values = (part.strip() for part in text.partition("="))
        if not values:
            raise UserError(f"--try '{text}' is not a name and its values, such as TILE=1,2,4.")
        if name in parameters:
            raise UserError(f"--try gives {name} twice. List all its values at once.")
        parameters[name] = alternatives("try", values)
    return parameters


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(list(launches.bind_sizes(arguments)))
    # Only now, so that --help does not wait for NumPy.
    from zoo.cli.predict import caveats, plots
    from zoo.cli.tune import text
    from zoo.prediction.options import whole_number
    from zoo.prediction.tuning import t4
    from zoo.prediction.tuning.problems import TuneOptions, is_space_file
    from zoo.prediction.tuning.tuner import tune

    top = (
        None if options.top is None else whole_number("top", options.top, 1, "a number such as 10")
    )
    factors = [] if options.factors is None else launches.read_factors(options.factors)
    space = _parameters(options.tried), options.where, factors
    asked, flags = TuneOptions(launches.keywords(options), *space), inputs.build_flags(options)
    is_file = is_space_file(options.file)
    code = from_home(options.file) if is_file else inputs.read_one(options.file, flags)
    problems = asked.problems(code, options.kernel, flags)
    read = [options.file, *(Path(problem.kernel.source.path) for problem in problems)]
    if len(problems) > 1 and (options.plot or options.t4):
        raise UserError("--plot and --t4 show one space. Give --kernel, and list one size.")
    plot = None if options.plot is None else plots.output(options.plot, read, options.force)
    if t4_file := None if options.t4 is None else output_file(options.t4, "--t4"):
        guard_output(t4_file, "a ranking of zoo tune", t4.is_t4, read, options.force)
    settings = question(options, asked.fixed(), dimension=options.dimension)
    rankings = tune(settings, problems, options.budget, options.measure, options.device)
    if options.json:
        shown = [trial.prediction for ranking in rankings for trial in ranking.trials[:top]]
        print_json(shown, [ranking.best for ranking in rankings])
        for note in (note for ranking in rankings for note in ranking.notes):
            say(note)
    else:
        text.print_rankings(rankings, top or max(5, options.measure or 0), options.dimension or 0)
        caveats.warn([ranking.best for ranking in rankings])
    if t4_file:
        write_output(t4_file, t4.to_t4(rankings[0]))
    if plot:
        from zoo.cli.tune.plot import draw

        plots.write(plot, text.title(rankings[0]), lambda figure: draw(rankings[0], figure))
    return 0
