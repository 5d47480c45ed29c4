"""Estimate a whole space, and let Kernel Tuner measure only the best few on a real device.

It needs `pip install kernel_tuner pyopencl`. Run it as `python examples/with_kernel_tuner.py GPU`,
where GPU names the device that Kernel Tuner will find, such as rtx4090. A number after it replaces
4096 as the side of the matrices that are measured.
"""

import sys
from pathlib import Path

import numpy as np
from kernel_tuner import tune_kernel

import zoo

here = Path(__file__).parent
device = sys.argv[1]
n = int(sys.argv[2]) if sys.argv[2:] else 4096
ranked = zoo.tune(here / "tiled_gemm.yaml", devices=device, top=5)
best = [configuration.parameters for configuration in ranked if not configuration.refused]

# Kernel Tuner takes each parameter's values, so a restriction keeps only the chosen combinations.
values = {name: sorted({parameters[name] for parameters in best}) for name in best[0]}
values |= {"block_size_x": values["SIDE"], "block_size_y": values["SIDE"]}
chosen = (" and ".join(f"{name} == {value}" for name, value in p.items()) for p in best)
a, b = np.random.default_rng(0).random((2, n, n), np.float32)
tune_kernel(
    "gemm",
    (here / "tiled_gemm.cl").read_text(),
    (n, n),
    [a, b, np.zeros_like(a), np.int32(n)],
    values,
    grid_div_x=["SIDE", "WORK"],
    grid_div_y=["SIDE", "WORK"],
    restrictions=["block_size_x == SIDE", "block_size_y == SIDE", " or ".join(chosen)],
    answer=[None, None, a @ b, None],
    atol=1e-4 * n,
    lang="OpenCL",
)
