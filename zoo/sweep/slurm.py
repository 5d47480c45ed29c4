"""What Slurm needs beyond Hydra's submitit launchers: sound requests, patience and plain words."""

import logging
import re
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from omegaconf import DictConfig

from zoo.errors import UserError
from zoo.system.settings import count

log = logging.getLogger(__name__)

_QUEUE_FULL = re.compile(r"\w*(Max|Grp)Submit\w+|temporarily unable to accept job")
_SHORTEST_PAUSE = 1.0
_LONGEST_PAUSE = 60.0
_CAUSES = {
    r"not requeued because: timed-out|\(state: TIMEOUT": (
        "It reached its time limit. Raise hydra.launcher.timeout_min, or run the same command "
        "again, which goes on from the finished folds."
    ),
    r"\(state: OUT_OF_MEMORY": "It ran out of memory. Raise hydra.launcher.mem_gb.",
    r"\(state: CANCELLED": "It was cancelled in Slurm.",
    r"\(state: NODE_FAIL": "Its node failed.",
    r"(?m)^(.+)\n+-+\nYou can check full logs": r"Its worker failed: \1.",
}


def cause_of(error: BaseException) -> str | None:
    """Returns why Slurm refused or ended a job, if `error` says so. submitit has only text."""
    text = str(error)
    if text.startswith("sbatch:"):
        return f"Slurm refused it: {'; '.join(text.replace('sbatch: error: ', '').splitlines())}."
    for sign, cause in _CAUSES.items():
        if match := re.search(sign, text):
            return match.expand(cause)
    return None


def _refuse_copies(settings: DictConfig) -> None:
    for key in ("nodes", "tasks_per_node"):
        if settings[key] != 1:
            raise UserError(
                f"A job is one task on one node, so hydra.launcher.{key} must be 1. Sweep over "
                "seeds or folds to use more."
            )


def check_local(settings: DictConfig, configs: Sequence[Mapping[str, Any]]) -> None:
    """Checks the settings of `submitit_local`, which hides GPUs unless it is asked for one."""
    _refuse_copies(settings)
    on_cpu = all(config["trainer"].get("accelerator") == "cpu" for config in configs)
    if not settings.gpus_per_node and not on_cpu:
        log.warning(
            "submitit_local hides any GPU from its jobs. Set hydra.launcher.gpus_per_node=1 to "
            "use one, or trainer.accelerator=cpu."
        )


def reserve_cores(settings: DictConfig, need: int) -> int:
    """Asks for `need` cores a job, unless the user asks for some, and returns how many it gets."""
    _refuse_copies(settings)
    more = {str(key).replace("-", "_"): n for key, n in settings.additional_parameters.items()}
    per_task, per_gpu = (
        settings[key] or more.get(key) for key in ("cpus_per_task", "cpus_per_gpu")
    )
    if per_task and per_gpu:
        raise UserError(
            "Slurm takes hydra.launcher.cpus_per_task or cpus_per_gpu, not both. Leave one out."
        )
    if not shutil.which("srun"):
        raise UserError(
            "Slurm's commands are not on the PATH. Run this on a login node, or add "
            "hydra/launcher=joblib to train on this machine."
        )
    if per_gpu:
        gpus: int = settings.gpus_per_task or settings.gpus_per_node or 1
        return count("hydra.launcher.cpus_per_gpu", per_gpu) * gpus
    if not per_task:
        settings.cpus_per_task = need
    return count("hydra.launcher.cpus_per_task", per_task or need)


class Submitter:
    """Submits again what Slurm turns away only because too many jobs are queued.

    The refused jobs take turns, so that Slurm sees one attempt per pause however many wait.
    """

    def __init__(self, stopped: threading.Event) -> None:
        from submitit.core import utils

        # It prints each refusal before raising it, and has no setting for that.
        vars(utils)["print"] = lambda *_, **__: None
        self._stopped = stopped
        self._turn = threading.Lock()
        self._pause = _SHORTEST_PAUSE
        self._refused_at = 0.0

    def patiently(self, launch: Callable[[], Any]) -> Any:
        """Returns what `launch` does once Slurm has taken its job. Any thread may call this."""
        while not self._stopped.is_set():
            try:
                value = launch()
            except Exception as error:
                limit = str(error).startswith("sbatch:") and _QUEUE_FULL.search(str(error))
                if not limit:
                    raise
                log.warning("Slurm takes no more jobs for now (%s). Waiting for room.", limit[0])
                self._wait_for_turn()
            else:
                self._pause = _SHORTEST_PAUSE
                return value
        return None

    def _wait_for_turn(self) -> None:
        self._refused_at = time.monotonic()
        with self._turn:
            while not self._stopped.wait(_SHORTEST_PAUSE):
                if time.monotonic() >= self._refused_at + self._pause:
                    self._pause = min(2 * self._pause, _LONGEST_PAUSE)
                    return
