"""Which settings a job obeys. A class refuses the keys that it does not know; these it knows."""

import numpy as np

from zoo.jobs.parts import JobParts
from zoo.models.base import Model

_OF_DESCENT = {
    "learning_rate",
    "weight_decay",
    "schedule",
    "clip",
    "batch_size",
    "side_weight",
    "loss",
}
_OF_ESTIMATES = {"estimates", "energy_scale"}
_OF_THE_JOB = {"model", "seed", "pretrained"}
"""Arguments of a task that are keys of their own."""
_TRAINER_GRADIENTS = {"gradient_clip_val", "gradient_clip_algorithm", "accumulate_grad_batches"}
_TRAINER_LENGTH = {"max_epochs", "min_epochs", "max_steps", "min_steps", "max_time"}
_TRAINER_VALIDATION = {
    "check_val_every_n_epoch",
    "val_check_interval",
    "limit_val_batches",
    "num_sanity_val_steps",
}
_TRAINER_NEVER = {"limit_test_batches", "limit_predict_batches", "sync_batchnorm"}


def unused_by(learning: str, key: str) -> bool:
    """Whether a model that learns in this way has no use for `key` of the trainer."""
    unused = set(_TRAINER_NEVER)
    if learning != "gradient":
        unused |= {*_TRAINER_GRADIENTS, "accelerator", "detect_anomaly", "limit_train_batches"}
    if learning == "once":
        unused |= _TRAINER_LENGTH | _TRAINER_VALIDATION
    return key in unused


def ignored(job: JobParts, key: str) -> str | None:
    """If `key` would have no effect, a sentence with the remedy and the cause."""
    group, _, name = key.partition(".")
    name = name.partition(".")[0]
    cause = None
    if group == "task":
        cause = _task(job, name)
    elif group == "datamodule":
        cause = job.datamodule.ignores(name, job.platforms)
    elif group == "trainer":
        cause = _trainer(job, name)
    elif group in ("representation", "pretrained") and not job.model_class.kind:
        nothing = not job.config[group]
        cause = None if nothing else f"model={job.names['model']} reads no code"
    elif key == "inputs" and job.model_class.is_cost_model and job.config[key] != "work":
        cause = f"model={job.names['model']} always takes the counts and the devices' profiles"
    elif key == "split.seed" and not _draws(job):
        cause = "each group has a fold of its own, so nothing is drawn"
    return cause and f"Leave it out: {cause}."


def _draws(job: JobParts) -> bool:
    split, config = job.split, job.config
    return bool(
        split.is_drawn or split.train_share < 1 or config["validation"] or config["inner_folds"]
    )


def lacks(model: type[Model], name: str, value: object) -> str | None:
    """What keeps `model` from obeying this setting of its task, if anything."""
    if name in _OF_DESCENT and model.learning != "gradient":
        return "is not trained by gradient descent"
    if name in _OF_ESTIMATES and not model.can_estimate and value:
        return "estimates no costs"
    if name == "residual" and model.is_cost_model and value:
        return "is the model whose residual the others learn"
    return None


def _task(job: JobParts, name: str) -> str | None:
    model = f"model={job.names['model']}"
    if name in _OF_THE_JOB:
        return f"it is set by {name}="
    if cause := lacks(job.model_class, name, job.config["task"].get(name)):
        return f"{model} {cause}"
    if name == "clip" and job.config["trainer"].get("gradient_clip_val") is not None:
        return "trainer.gradient_clip_val takes its place"
    if name == "side_weight":
        task, data = job.sample()
        if task(data.partition.train.take(np.arange(1))).side_logits is None:
            return f"{model} has no second head"
    return None


def _trainer(job: JobParts, name: str) -> str | None:
    model, learning = f"model={job.names['model']}", job.model_class.learning
    if name in _TRAINER_NEVER:
        return "a job predicts all its test rows, in one process"
    if name == "accelerator" and job.config["trainer"].get(name) in ("cpu", "auto"):
        return None
    if unused_by(learning, name):
        how = "is fitted in one call" if learning == "once" else "learns by a rule of its own"
        return f"{model} {how}, on the CPU"
    if name in _TRAINER_VALIDATION and not job.config["validation"]:
        return "there are no validation rows without validation=0.1"
    return None
