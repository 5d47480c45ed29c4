"""The Python API in a few lines. Run it as `python examples/tour.py`."""

from pathlib import Path

import numpy as np

import zoo

here = Path(__file__).parent

for n in (16, 4096):
    launch = {"global_size": (n, n), "args": {"n": n}, "transfer": 12 * n * n}
    (answer,) = zoo.predict(here / "gemm.cl", devices="rtx4090,i9-13900k", **launch)
    print(f"gemm of {n}: {answer.prediction}, {answer.estimates[answer.prediction]:.2g} ms")

checkpoint = zoo.load("fusion", platform="nvidia")
print(f"{checkpoint.name}: {checkpoint.card.score}")
for answer in zoo.predict(sorted(here.glob("*.cl")), checkpoint, transfer=4 * 2**20, wgsize=256):
    print(f"{answer.kernel}: {answer.prediction} ({answer.probabilities[answer.prediction]:.2f})")

print(zoo.represent(here / "saxpy.cl", "cdfg"))

network = zoo.load("ggnn_cdfg")
rows = zoo.embed(here / "blur.cl", network, kernel="blur_rows")
for file, kernel in [("blur.cl", "blur_columns"), ("histogram.cl", "histogram")]:
    distance = np.linalg.norm(rows - zoo.embed(here / file, network, kernel=kernel))
    print(f"blur_rows is {distance:.2f} from {kernel}")
