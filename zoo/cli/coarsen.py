"""`zoo coarsen`: print a kernel in which each work-item does the work of several."""

import argparse
import sys
from pathlib import Path

from zoo.cli import inputs
from zoo.coarsening import coarsen
from zoo.coarsening.geometry import Merge
from zoo.coarsening.transform import MARK
from zoo.errors import UserError
from zoo.frontend.includes import find_headers
from zoo.frontend.kernels import kernels_of
from zoo.kernel import Kernel
from zoo.system.files import add_force, guard_output, output_file, write_output


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo coarsen",
        description="Print OpenCL C in which one work-item does the work of F. The host divides "
        "the global and the local size along D by F, and changes nothing else. The original sizes "
        "must be multiples of F x S.",
    )
    option = parser.add_argument
    option("file", metavar="FILE", help="a .cl file, or - for standard input")
    option("--factor", type=int, required=True, metavar="F", help="such as 2, 4 or 8")
    option("--dimension", type=int, default=0, metavar="D", help="0, 1 or 2; default: 0")
    option(
        "--stride",
        type=int,
        default=1,
        metavar="S",
        help="the distance between the work-items that are merged; default: 1",
    )
    option("--kernel", metavar="NAME", help="needed if the file has several")
    option("-o", "--output", metavar="FILE", help="default: standard output")
    add_force(parser)
    inputs.add_build_options(parser)
    return parser


def _is_coarsened(head: bytes) -> bool:
    return head.startswith(MARK.encode())


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    how = Merge(options.factor, options.dimension, options.stride)
    output = None if options.output is None else output_file(options.output, "-o")
    source = inputs.read_one(options.file, inputs.build_flags(options))
    if output:
        read = [Path(source.path), *find_headers(source).contents]
        guard_output(output, "a coarsened kernel", _is_coarsened, read, options.force)
    if (
        options.kernel is None
        and source.language == "cl"
        and len(kernels := kernels_of(source)) > 1
    ):
        names = ", ".join(str(kernel.name) for kernel in kernels)
        raise UserError(f"{source.path} has several kernels. Choose one with --kernel: {names}.")
    kernel = coarsen(Kernel(source, options.kernel), how.factor, how.dimension, how.stride)
    if output:
        write_output(output, kernel.source.text)
    else:
        # A source file is UTF-8, whatever the terminal's locale.
        sys.stdout.buffer.write(kernel.source.text.encode(errors="replace"))
        sys.stdout.buffer.flush()
    return 0
