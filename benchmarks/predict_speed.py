"""Time and memory of `zoo predict` with a cold cache.

With a launch, one answer is set against `import torch`, and a hundred against one. So is one for a
CUDA program. Each time is the shortest of several, taken in turn, and both sides have their
bytecode, as after an installation.

Without a launch, the CLgen kernels are set against clang alone, called once for each file in turn
with the flags that `zoo` gives it. Growth leaves out the start-up, which is the shortest of three
times for one small kernel.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from headlines import headline
from watch import Watched, watch

from zoo.datamodules.clgen import clgen_sources
from zoo.frontend.dialect import language_flags
from zoo.frontend.toolchain import PRELUDE, clang_command
from zoo.pretrained.index import Index

LIMIT_MEGABYTES = 2000
GEMM = Path(__file__).parents[1] / "examples" / "gemm.cl"
LAUNCH = "--global 4096x4096 --wgsize 16x16 --arg n=4096 --transfer 192M --explain"
DEVICES = "--devices", "tesla_v100,amd_ryzen_7_3700x"
BLUR = GEMM.with_name("blur.cu")
CUDA_LAUNCH = "--grid 256x256 --block 16x16 --arg n=4096 --devices h100,rtx4090"
STATEMENTS = (
    "x = x * a[i + {n}] + y;",
    "if (x > {n}.0f) y += sqrt(x);",
    "for (int j = 0; j < 4; j++) y -= a[j + {n}];",
    "a[i + {n}] = fmin(x, y);",
)


def seconds_in(cache: str, *words: object) -> float:
    command, environment = [sys.executable, *map(str, words)], os.environ | {"ZOO_CACHE": cache}
    began = time.perf_counter()
    subprocess.run(command, env=environment, capture_output=True, check=True)
    return time.perf_counter() - began


def cold_seconds(*words: object) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return seconds_in(cache, *words)


def with_launch(folder: Path, repeats: int) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    buffers = {"a": "in float[n * n]", "b": "in float[n * n]", "c": "out float[n * n]"}
    entry = {"source": str(GEMM), "global": ["n", "n"], "args": buffers | {"n": "int = n"}}
    entry |= {"sizes": list(range(64, 6401, 64)), "wgsizes": ["16x16"]}
    (manifest := folder / "hundred.yaml").write_text(json.dumps({"kernels": [entry]}))
    asked = [["predict", GEMM, *LAUNCH.split(), *DEVICES], ["predict", manifest, *DEVICES]]
    commands = [["-c", "import torch"], *(["-m", "zoo", *words] for words in asked)]
    rounds = [[cold_seconds(*words) for words in commands] for _ in range(repeats)]
    torch, one, hundred = map(min, zip(*rounds, strict=True))
    print(f"import torch: {torch:.2f} s; one launch: {one:.2f} s; 100 launches: {hundred:.2f} s")
    headline("One uncached launch against `import torch`", f"{one / torch:.2f} times as long")
    headline("100 launches of a kernel against one", f"{hundred / one:.2f} times as long")
    peak = max(
        watch(*words, every=0.005, ZOO_CACHE=str(folder / f"cache-{at}")).megabytes
        for at, words in enumerate(asked)
    )
    headline("Peak memory of those answers, in all processes", f"{peak * 1e6 / 2**20:.0f} MiB")


def with_cuda(folder: Path, repeats: int) -> None:
    """Each run has a program that is new to the cache, and finds the headers prepared."""
    cache, copies = str(folder / "cuda-cache"), itertools.count()

    def question() -> list[object]:
        program = folder / f"blur-{next(copies)}.cu"
        program.write_text(f"{BLUR.read_text()}// {program.name}\n")
        return ["predict", program, *CUDA_LAUNCH.split()]

    first = seconds_in(cache, "-m", "zoo", *question())
    rounds = [
        (cold_seconds("-c", "import torch"), seconds_in(cache, "-m", "zoo", *question()))
        for _ in range(repeats)
    ]
    torch, one = map(min, zip(*rounds, strict=True))
    print(f"import torch: {torch:.2f} s; CUDA: {one:.2f} s, and {first:.2f} s the first time")
    headline("One uncached CUDA program against `import torch`", f"{one / torch:.2f} times as long")
    peak = watch(*question(), every=0.005, ZOO_CACHE=cache).megabytes
    headline("Peak memory of that answer, in all processes", f"{peak * 1e6 / 2**20:.0f} MiB")


def long_kernel(folder: Path, lines: int) -> Path:
    body = (STATEMENTS[n % len(STATEMENTS)].format(n=n) for n in range(lines))
    head = "__kernel void k(__global float* a) { int i = get_global_id(0); float x = 1, y = 2;"
    path = folder / f"{lines}-lines.cl"
    path.write_text("\n".join([head, *body, "}"]))
    return path


def with_long_kernels(folder: Path, repeats: int) -> None:
    """The cost model's time for a kernel of 3,000 lines against one of 300."""
    files = [long_kernel(folder, lines) for lines in (1, 300, 3000)]
    commands = [["-m", "zoo", "predict", file, "--global", "1M", *DEVICES] for file in files]
    rounds = [[cold_seconds(*words) for words in commands] for _ in range(repeats)]
    start, short, long = map(min, zip(*rounds, strict=True))
    print(f"1 line: {start:.2f} s; 300 lines: {short:.2f} s; 3,000 lines: {long:.2f} s")
    headline(
        "A launch of 3,000 lines against 300, after start-up",
        f"{(long - start) / (short - start):.1f} times as long",
    )


def bare_clang(files: Sequence[Path]) -> float:
    command = [*clang_command(), *language_flags("CL1.2"), "-include", str(PRELUDE)]
    command += ["-O0", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-o", "-"]
    began = time.perf_counter()
    for file in files:
        subprocess.run([*command, str(file)], capture_output=True, check=False)
    return time.perf_counter() - began


def predict(checkpoint: str, files: Sequence[Path]) -> Watched:
    options = ["--checkpoint", checkpoint, "--transfer", "4M", "--wgsize", "256", "--json"]
    with tempfile.TemporaryDirectory() as cache:
        return watch("predict", *files, *options, ZOO_CACHE=cache)


def growth(what: str, start: Watched, small: Watched, large: Watched) -> float:
    ratio = (large.seconds - start.seconds) / max(small.seconds - start.seconds, 0.1)
    print(
        f"  {what}: {small.seconds:.1f} s to {large.seconds:.1f} s, "
        f"{large.seconds / small.seconds:.1f}x in all and {ratio:.1f}x after the start-up "
        "(linear: 10x)"
    )
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "checkpoints", nargs="*", help="default: the best that reads no launch, and ggnn_cdfg"
    )
    parser.add_argument("--kernels", type=int, default=1000)
    parser.add_argument("--lines", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5, help="of each time with a launch")
    parser.add_argument("--launch-only", action="store_true", help="skip the form without a launch")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with_launch(Path(scratch), options.repeats)
        with_cuda(Path(scratch), options.repeats)
        with_long_kernels(Path(scratch), options.repeats)
    if options.launch_only:
        return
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
            start = min((predict(name, [tiny]) for _ in range(3)), key=lambda run: run.seconds)
            runs = [predict(name, each) for each in (files[::10], files, [short], [long])]
            few, many, small, large = runs
            answered = len(json.loads(many.output))
            print(f"{name}: start-up {start.seconds:.1f} s")
            print(f"  {len(files):,} files, {answered:,} answers: {many.seconds:.1f} s")
            headline(
                f"`{name}` on {len(files):,} uncached kernels against clang alone",
                f"{many.seconds / baseline:.2f} times as long",
            )
            growth(f"{len(files[::10]):,} to {len(files):,} files", start, few, many)
            lines = f"{options.lines:,} lines against {options.lines // 10:,}"
            longer = growth(lines, start, small, large)
            headline(f"`{name}` on {lines}, after start-up", f"{longer:.1f} times as long")
            peak = max(run.megabytes for run in runs)
            print(f"  peak memory: {peak:,.0f} MB (limit: {LIMIT_MEGABYTES:,} MB)")


if __name__ == "__main__":
    main()
