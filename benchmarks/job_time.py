"""The share of a job's time that is spent outside its model.

The model's time is that of its forward and backward passes, the loss, and its weights' update.
The rest is encoding rows, building batches and plans, Lightning's loop, testing, and writing
results. Each job here is the first AMD fold. Importing and loading the data happen once for the 20
fits of a default job, so a twentieth of their time is counted.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from headlines import headline

MODELS = ("ggnn_cdfg", "ggnn_ast", "deeptune")
FITS = 20


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    began = time.perf_counter()
    from zoo.jobs.job import Job
    from zoo.jobs.runner import run_job
    from zoo.sweep.configs import Configs
    from zoo.tasks.base import Task

    imports = time.perf_counter() - began
    inside: list[float] = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            began = time.perf_counter()
            result = function(*arguments, **options)
            inside.append(time.perf_counter() - began)
            return result

        return call

    def job_of(*words: str) -> Job:
        (request,) = Configs().plan([*words, "platform=amd", "fold=0", "logger=none"]).requests
        return Job(request.config, request.names)

    hooks = "loss", "backward", "on_before_optimizer_step", "configure_gradient_clipping"
    parts = [(Task, name) for name in hooks]
    for model in MODELS:
        began = time.perf_counter()
        job = job_of(f"model={model}")
        job.check()
        start = imports + time.perf_counter() - began
        with tempfile.TemporaryDirectory() as out, ExitStack() as patches:
            # So that building the compiled pass, once on a machine, is not counted.
            warm = job_of(f"model={model}", "trainer.max_epochs=1")
            run_job(warm, Path(out, "warm"), Path(out), "")
            passes = (job.model_class, "forward"), (import_module("torch.optim.adam"), "adam")
            for owner, name in (*parts, *passes):
                patches.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
            inside.clear()
            began = time.perf_counter()
            run_job(job, Path(out, "job"), Path(out), "")
            whole = time.perf_counter() - began + start / FITS
        headline(f"A `{model}` job's time outside the model", f"{1 - sum(inside) / whole:.1%}")
        print(f"  {whole:.1f} s a fit, with its share of {start:.1f} s of start-up")


if __name__ == "__main__":
    main()
