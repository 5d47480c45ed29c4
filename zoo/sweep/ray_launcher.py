"""A Hydra launcher that runs each job as a Ray task."""

import logging
import os
import re
import socket
from collections.abc import Sequence
from typing import Any

import ray
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus, run_job, setup_globals
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from zoo.errors import UserError

log = logging.getLogger(__name__)


def _run(
    overrides: list[str],
    context: HydraContext,
    task: TaskFunction,
    config: DictConfig,
    singletons: Any,
) -> JobReturn:
    setup_globals()
    Singleton.set_state(singletons)
    job = context.config_loader.load_sweep_config(config, overrides)
    return run_job(task, job, "hydra.sweep.dir", "hydra.sweep.subdir", context)


def _outcome(reference: Any) -> JobReturn:
    try:
        returned: JobReturn = ray.get(reference)
    except ray.exceptions.RayError as error:
        # As with a job's own errors, the error is the value.
        returned = JobReturn(status=JobStatus.COMPLETED)
        returned.return_value = getattr(error, "cause", error)
    return returned


class RayLauncher(Launcher):
    """Joins the cluster at `address`, or the one that Ray finds, or else starts a local one."""

    def __init__(
        self, address: str | None = None, cpus_per_job: int = 1, gpus_per_job: float = 0
    ) -> None:
        self.address = address
        self.resources = {"CPU": cpus_per_job, "GPU": gpus_per_job}

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.parts = (hydra_context, task_function, config)

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        self._connect()
        try:
            self._warn_if_too_large()
            shared = [ray.put(part) for part in (*self.parts, Singleton.get_state())]
            # One retry, for a lost node. It resumes from the job's stored folds.
            remote = ray.remote(_run).options(
                num_cpus=self.resources["CPU"], num_gpus=self.resources["GPU"], max_retries=1
            )
            references = [remote.remote(list(words), *shared) for words in job_overrides]
            return [_outcome(reference) for reference in references]
        finally:
            ray.shutdown()

    def _connect(self) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        address = self.address or os.environ.get("RAY_ADDRESS") or ""
        try:
            # Ray itself would try a wrong address for many minutes.
            if parts := re.fullmatch(r"\[?([^/]+?)\]?:([0-9]{1,5})", address):
                socket.create_connection((parts[1], int(parts[2])), timeout=10).close()
            ray.init(
                self.address,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
            )
        except ray.exceptions.RayError as error:
            raise UserError(f"Ray refused the connection: {error}") from error
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot reach Ray at '{address or 'auto'}': {str(error).strip().rstrip('.')}. "
                "Start a cluster with `ray start --head`, or correct hydra.launcher.address."
            ) from error

    def _warn_if_too_large(self) -> None:
        """Warns if no node can take a job. That is no error, because a cluster may grow."""
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        wanted = self.resources.items()
        if not any(all(node.get(name, 0) >= size for name, size in wanted) for node in nodes):
            log.warning(
                "No node of the Ray cluster has %(CPU)s CPUs and %(GPU)s GPUs for a job. Waiting "
                "for one; hydra.launcher.cpus_per_job and gpus_per_job ask for less.",
                self.resources,
            )
