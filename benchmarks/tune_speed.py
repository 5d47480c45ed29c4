"""Time and memory of `zoo tune` on a register-tiled GEMM, with a cold cache and then a warm one.

The baseline is bare `clang -O2`, which compiles each configuration to IR on the same cores.
"""

import argparse
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from headlines import headline
from watch import watch

from zoo.frontend.dialect import language_flags
from zoo.frontend.toolchain import PRELUDE, clang_command
from zoo.frontend.workers import parallelism

FOLDER = Path(__file__).parent / "tuning"


def bare_clang(configurations: list[list[str]]) -> float:
    command = [*clang_command(), *language_flags("CL1.2"), "-include", str(PRELUDE)]
    command += ["-O2", "-S", "-emit-llvm", "-o", "-", str(FOLDER / "gemm.cl")]

    def compile_with(flags: list[str]) -> None:
        subprocess.run([*command, *flags], capture_output=True, check=True)

    began = time.perf_counter()
    with ThreadPoolExecutor(parallelism(len(configurations))) as threads:
        list(threads.map(compile_with, configurations))
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configurations", type=int, default=1000, help="at most 1,024")
    count = parser.parse_args().configurations
    words = "tune", FOLDER / "large_gemm.yaml", "--devices", "a100", "--budget", count, "--json"
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (watch(*words, ZOO_CACHE=cache) for _ in range(2))
    flags = [configuration["flags"] for configuration in json.loads(cold.output)]
    clang = bare_clang(flags)
    print(
        f"clang -O2: {clang:.1f} s; zoo tune: {cold.seconds:.1f} s, and {warm.seconds:.1f} s again"
    )
    what = f"Tuning {len(flags):,} configurations of a GEMM"
    headline(f"{what} against `clang -O2`", f"{cold.seconds / clang:.2f} times as long")
    headline(f"{what}, peak memory", f"{cold.megabytes * 1e6 / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
