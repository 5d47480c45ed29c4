"""Weights & Biases: a run for each job, and a summary run for each sweep."""

from zoo.tracking.base import Tracker


class WandbTracker(Tracker):
    """Offline unless `WANDB_MODE=online`."""

    def __init__(self, project: str = "kernel-zoo", entity: str | None = None) -> None:
        self.project = project
        self.entity = entity
