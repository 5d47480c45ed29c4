"""Time and memory of `zoo predict` with a cold cache: on the CLgen kernels, and on one long kernel.

The baseline is clang alone, called once for each file in turn with the flags that `zoo` gives it.
Growth leaves out the start-up, which is the time for one small kernel.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
from sweep_speed import resident

from zoo.datamodules.clgen import clgen_sources
from zoo.frontend.clang import language_flags
from zoo.frontend.toolchain import PRELUDE, clang_command
from zoo.pretrained.index import Index

LIMIT_MEGABYTES = 2000
LIMIT_RATIO = 2.0
STATEMENTS = (
    "x = x * a[i + {n}] + y;",
    "if (x > {n}.0f) y += sqrt(x);",
    "for (int j = 0; j < 4; j++) y -= a[j + {n}];",
    "a[i + {n}] = fmin(x, y);",
)


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """The peak of all processes together."""
    answered: int


def long_kernel(folder: Path, lines: int) -> Path:
    body = (STATEMENTS[n % len(STATEMENTS)].format(n=n) for n in range(lines))
    head = "__kernel void k(__global float* a) { int i = get_global_id(0); float x = 1, y = 2;"
    path = folder / f"{lines}-lines.cl"
    path.write_text("\n".join([head, *body, "}"]))
    return path


def bare_clang(files: Sequence[Path]) -> float:
    command = [*clang_command(), *language_flags("CL1.2"), "-include", str(PRELUDE)]
    command += ["-O0", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-o", "-"]
    began = time.perf_counter()
    for file in files:
        subprocess.run([*command, str(file)], capture_output=True, check=False)
    return time.perf_counter() - began


def predict(checkpoint: str, files: Sequence[Path]) -> Run:
    options = ["--checkpoint", checkpoint, "--transfer", "4M", "--wgsize", "256", "--json"]
    command = [sys.executable, "-m", "zoo", "predict", *map(str, files), *options]
    with (
        tempfile.TemporaryDirectory() as cache,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        environment = os.environ | {"ZOO_CACHE": cache}
        peak, began = 0.0, time.perf_counter()
        with psutil.Popen(command, env=environment, stdout=output, stderr=errors) as process:
            while process.poll() is None:
                peak = max(peak, resident(process))
                time.sleep(0.1)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if not (printed := output.read()):
            raise SystemExit(errors.read().decode())
        return Run(seconds, peak, len(json.loads(printed)))


def growth(what: str, start: Run, small: Run, large: Run) -> None:
    ratio = (large.seconds - start.seconds) / max(small.seconds - start.seconds, 0.1)
    print(
        f"  {what}: {small.seconds:.1f} s to {large.seconds:.1f} s, "
        f"{large.seconds / small.seconds:.1f}x in all and {ratio:.1f}x after the start-up "
        "(linear: 10x)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="*", help="default: the default, and ggnn_cdfg")
    parser.add_argument("--kernels", type=int, default=1000)
    parser.add_argument("--lines", type=int, default=10_000)
    options = parser.parse_args()
    index = Index.read()
    names = options.checkpoints or [index.choose(model=each).name for each in (None, "ggnn_cdfg")]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = []
        for source in clgen_sources()[: options.kernels]:
            files.append(folder / source.path)
            files[-1].write_text(source.text, encoding="utf-8")
        tiny, short, long = (
            long_kernel(folder, n) for n in (1, options.lines // 10, options.lines)
        )
        baseline = bare_clang(files)
        print(f"clang alone on {len(files):,} files: {baseline:.1f} s")
        for name in dict.fromkeys(names):
            runs = [predict(name, each) for each in ([tiny], files[::10], files, [short], [long])]
            start, few, many, small, large = runs
            print(f"{name}: start-up {start.seconds:.1f} s")
            print(
                f"  {len(files):,} files, {many.answered:,} answers: {many.seconds:.1f} s, "
                f"{many.seconds / baseline:.2f}x clang alone (limit: {LIMIT_RATIO:g}x)"
            )
            growth(f"{len(files[::10]):,} to {len(files):,} files", start, few, many)
            growth(f"{options.lines // 10:,} to {options.lines:,} lines", start, small, large)
            peak = max(run.megabytes for run in runs)
            print(f"  peak memory: {peak:,.0f} MB (limit: {LIMIT_MEGABYTES:,} MB)")


if __name__ == "__main__":
    main()
