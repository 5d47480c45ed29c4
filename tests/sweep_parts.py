"""A user's own package, as the sweep tests see it: a small data set, and a trainer that keeps a
journal of its fits and runs into trouble on request.
"""

import os
import signal
import time
from collections import Counter
from pathlib import Path

from pytorch_lightning import Trainer

from zoo.tracking.base import Tracker

_fits = Counter()


class Troubled(Trainer):
    """ZOO_TEST_TROUBLE, such as `1:raise 2:stall`, says what happens to a seed's second fold.

    It is no setting, so a troubled job has the fingerprint of an untroubled one.
    """

    def __init__(self, seed, **options):
        super().__init__(**options)
        self.seed = seed

    def fit(self, *arguments, **options):
        journal = Path(os.environ["ZOO_TEST_JOURNAL"])
        _fits[journal, self.seed] += 1
        troubles = dict(each.split(":") for each in os.environ["ZOO_TEST_TROUBLE"].split())
        trouble = troubles.get(str(self.seed)) if _fits[journal, self.seed] > 1 else None
        if trouble == "raise":
            raise RuntimeError("the loss caught fire")
        if trouble == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if trouble == "stall":
            journal.with_name(f"stalled-{os.getpid()}").touch()
            time.sleep(600)
        print("A library's chatter.")
        super().fit(*arguments, **options)
        with journal.open("a") as file:
            file.write(f"{self.seed} {os.getppid()} {os.environ['WANDB_BASE_URL']}\n")


class Listing(Tracker):
    def log_sweep(self, folders, out, group):
        with (out / "logged").open("a") as file:
            file.write(f"{len(folders)} jobs of {group}\n")


def write_data(folder):
    """Twelve kernels, of which those with a long loop are faster on the GPU."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["source,transfer,wgsize,runtime_cpu,runtime_gpu"]
    for size in range(12):
        body = "x = x * x + 1.0f; " * (size + 1)
        (folder / f"k{size}.cl").write_text(
            f"kernel void k{size}(global float* a) {{ float x = a[get_global_id(0)];"
            f" for (int i = 0; i < {2**size}; i++) {{ {body}}} a[get_global_id(0)] = x; }}"
        )
        lines.append(f"k{size}.cl,{1024 * (size % 5 + 1)},64,{size + 1},6.5")
    (folder / "times.csv").write_text("\n".join(lines) + "\n")
    return folder / "times.csv"
