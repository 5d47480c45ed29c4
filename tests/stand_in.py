"""Generated kernels with made-up costs, which stand in for a data set."""

import random
from functools import cache
from pathlib import Path

from zoo.datamodules.base import DataModule
from zoo.jobs.job import Job
from zoo.kernel import Kernel, Source
from zoo.representations.columns import GreweColumns, MagniColumns
from zoo.sweep.configs import Configs
from zoo.table import Row, Table

CHOICES = {
    "devmap": ("CPU", "GPU"),
    "coarsening": ("1", "2", "4", "8", "16", "32"),
    "fpga_energy": ("FPGA", "GPU"),
}
FILLERS = ("v += {n}.0f;", "v *= x[i + {n}];", "if (i > {n}) v = -v;", "y[i + {n}] = v;")


def kernel_text(number, heavy):
    """Random statements round one that is, or is not, a loop of square roots."""
    draw = random.Random(number)
    lines = [draw.choice(FILLERS).format(n=draw.randint(1, 9)) for _ in range(draw.randint(1, 4))]
    work = "for (int j = 0; j < 64; j++) v = sqrt(v + j);" if heavy else f"v -= {number}.0f;"
    lines.insert(draw.randint(0, len(lines)), work)
    return (
        "__kernel void run(__global const float* x, __global float* y) {\n"
        f"int i = get_global_id(0); float v = x[i + {number}];\n{' '.join(lines)}\ny[i] = v;\n}}\n"
    )


class StandIn(DataModule):
    """Twelve kernels, one with an empty body, with the choices and inputs of a task's real data."""

    credit = "Made up."
    platforms = ("test",)

    def __init__(self, like, transfer=None):
        """`transfer` comes with the config of the data set that it stands in for."""
        super().__init__()
        self.like = like

    def table(self, platform):
        draw, choices = random.Random(0), CHOICES[self.like]
        columns = GreweColumns().columns * (self.like == "devmap")
        columns += MagniColumns().columns * (self.like == "coarsening")
        aux = ("transfer", "wgsize") * (self.like == "devmap")
        rows = [
            Row(
                at,
                f"k{at % 12}",
                str(at % 12),
                tuple(draw.uniform(1, 9) for _ in choices),
                f"a{at % 12}",
                f"s{at % 3}",
                {name: draw.randint(1, 4096) for name in aux},
                {name: draw.uniform(0, 9) for name in columns},
            )
            for at in range(24)
        ]
        return Table(platform, choices, tuple(rows))

    def kernels(self, codes):
        texts = [kernel_text(n, n % 2) if n else "__kernel void run() {}" for n in map(int, codes)]
        return [Kernel(Source(text)) for text in texts]

    def checksums(self):
        return {}


@cache
def configs():
    return Configs()


def job_of(*overrides):
    (request,) = configs().plan(overrides).requests
    return Job(request.config, request.names)


def evaluated(job, folds=None):
    """The results of the first `folds` of a job that writes no logs."""
    (platform,) = job.platforms
    validation = job.cross_validation(platform, Path())
    return validation.evaluate(job.folds(platform)[:folds], lambda _: None)


def stand_in_job(task, *overrides):
    return job_of(
        f"task={task}",
        "datamodule._target_=stand_in.StandIn",
        f"+datamodule.like={task}",
        "split=suite",
        "trainer.max_epochs=2",
        "logger=none",
        *overrides,
    )
