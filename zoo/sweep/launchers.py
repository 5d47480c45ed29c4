"""Hand jobs to Hydra's launchers, and know how many jobs each runs at once."""

import copy
import importlib.util
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from hydra.core.config_loader import ConfigLoader
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from hydra.utils import instantiate
from joblib import cpu_count
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from zoo.errors import UserError
from zoo.sweep import slurm
from zoo.sweep.composer import missing_extra
from zoo.sweep.configs import SweepPlan
from zoo.sweep.hydra_settings import as_current
from zoo.system.processes import serve
from zoo.system.settings import count

Work = Callable[[int], Any]
"""What a launcher runs, given the index of a job."""


@dataclass(frozen=True)
class Placement:
    """How the chosen launcher spreads jobs."""

    at_once: int
    cores: int | None
    """The cores that the running jobs share on this machine, or None on a cluster."""
    cores_per_job: int = 1
    """The cores that each job gets on a cluster."""
    pool: bool = False
    """Jobs run in a pool of this machine's processes, which one crash takes down whole."""
    singly: bool = False
    """Jobs are submitted one by one. Given many, submitit starts them all at once on this
    machine, and stops waiting for the rest as soon as one crashes.
    """

    def workers(self, threads: int, jobs: int) -> int:
        """Returns how many processes one of `jobs` may spread its folds over."""
        cores = self.cores // min(self.at_once, jobs) if self.cores else self.cores_per_job
        return max(1, cores // threads)


def place(plan: SweepPlan, jobs: int) -> Placement:
    """Returns how `jobs` run, with the cores that the plan's `threads` and `workers` ask for."""
    cores = cpu_count()
    need = max(
        count("threads", config["threads"])
        * (1 if config["workers"] is None else count("workers", config["workers"]))
        for config in (request.config for request in plan.requests)
    )
    fitting = min(jobs, max(1, cores // need))
    settings = plan.hydra.hydra.launcher
    # By class, because a user's own launcher file may extend any of them under another name.
    match str(settings.get("_target_")).rpartition(".")[2]:
        case "BasicLauncher":
            return Placement(1, cores)
        case "JoblibLauncher":
            if settings.get("batch_size", "auto") not in ("auto", 1):
                raise UserError(
                    "hydra.launcher.batch_size would have no effect. Leave it out: each worker "
                    "takes one job at a time."
                )
            asked = settings.n_jobs
            at_once = fitting if asked == -1 else min(jobs, count("hydra.launcher.n_jobs", asked))
            return Placement(at_once, cores, pool=at_once > 1)
        case "LocalLauncher":
            slurm.check_local(settings, [request.config for request in plan.requests])
            return Placement(fitting, cores, singly=True)
        case "SlurmLauncher":
            at_once = count("hydra.launcher.array_parallelism", settings.array_parallelism)
            return Placement(at_once, None, slurm.reserve_cores(settings, need), singly=True)
        case "RayLauncher" if "cpus_per_job" in settings:
            if not importlib.util.find_spec("ray"):
                raise missing_extra("ray", "ray")
            asked = settings.cpus_per_job
            settings.cpus_per_job = count("hydra.launcher.cpus_per_job", asked or need)
            return Placement(jobs, None, settings.cpus_per_job)
    return Placement(jobs, None)


def _call(work: Work, config: DictConfig) -> Any:
    try:
        return work(config.job_index)
    except Exception as error:  # Hydra would print a line about it.
        return error


class _DropConfigs(Callback):
    """Keeps a launcher from storing a copy of Hydra's config with each job's result."""

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        job_return.cfg = job_return.hydra_cfg = None


@dataclass(frozen=True)
class Dispatcher:
    """Runs work under the chosen launcher.

    Hydra's config of a launched job holds only its index. So the job itself stays as it was
    checked, whatever happens to the config files meanwhile.
    """

    hydra: DictConfig
    loader: ConfigLoader
    placement: Placement

    def run(self, work: Work, indices: Sequence[int]) -> Mapping[int, Any]:
        """Returns what each index's work returned or raised. A launcher that breaks raises."""
        launcher = self._launcher(work)
        returns = launcher.launch([[f"+job_index={index}"] for index in indices], 0)
        return {index: job.return_value for index, job in zip(indices, returns, strict=True)}

    def run_singly(self, work: Work, indices: Sequence[int], report: Callable[..., None]) -> None:
        """Launches each index alone, several at once, and reports it with its value or error."""
        waiting = deque(indices)
        launcher = self._launcher(work)
        stopped = threading.Event()
        submitter = slurm.Submitter(stopped)

        def launch(index: int) -> Any:
            return launcher.launch([[f"+job_index={index}"]], index)[0].return_value

        def lane() -> None:
            # Inherited by the processes, which would each answer Ctrl-C with a traceback.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            while True:
                try:
                    index = waiting.popleft()
                except IndexError:
                    return
                try:
                    value = submitter.patiently(partial(launch, index))
                except Exception as error:
                    value = error
                if not stopped.is_set():
                    report(index, value)

        lanes_wanted = min(self.placement.at_once, len(indices))
        lanes = [threading.Thread(target=lane, daemon=True) for _ in range(lanes_wanted)]
        try:
            for thread in lanes:
                thread.start()
            for thread in lanes:
                thread.join()
        finally:
            stopped.set()
            waiting.clear()

    def _launcher(self, work: Work) -> Launcher:
        config = copy.deepcopy(self.hydra)
        hydra = config.hydra
        hydra.job.config_name = None
        hydra.hydra_logging = {"root": None}
        hydra.overrides.hydra = [
            "hydra/job_logging=none",
            "hydra.output_subdir=null",
            # Hydra would make a folder for each job, which has one already.
            "hydra.sweep.dir=.",
            "hydra.sweep.subdir=''",
        ]
        parts: dict[str, Any] = {
            "hydra_context": HydraContext(self.loader, cast(Any, _DropConfigs())),
            "task_function": partial(_call, work),
            "config": config,
        }
        launcher: Launcher
        try:
            with as_current(config):
                if Plugins.is_in_toplevel_plugins_module(hydra.launcher._target_):
                    launcher = Plugins.instance().instantiate_launcher(**parts)
                else:
                    launcher = instantiate(hydra.launcher)
                    launcher.setup(**parts)
        except (HydraException, OmegaConfBaseException, ImportError, RuntimeError) as error:
            cause = " ".join(str(error.__cause__ or error).split())
            raise UserError(f"Cannot use these hydra.launcher settings: {cause}") from error
        if hasattr(launcher, "joblib"):
            launcher.joblib |= {
                "n_jobs": self.placement.at_once,
                "batch_size": 1,
                "initializer": serve,
                "initargs": (os.getpid(),),
            }
        return launcher
