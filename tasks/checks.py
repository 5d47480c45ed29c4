"""What a task refuses before any work, in a user's script and on the command line alike."""

from pytorch_lightning import Trainer

from zoo.datamodules.base import DataModule, Partition
from zoo.errors import UserError
from zoo.inference.encoding import Encoding
from zoo.models.base import Model
from zoo.results.times import ERROR


def refuse_devices(trainer: Trainer) -> None:
    """Refuse a trainer that would share a fit among processes."""
    if trainer.world_size > 1:
        raise UserError(
            "A fit runs on one device. Set the trainer's devices=1, and run several jobs or folds "
            "at once to use more."
        )


def refuse_trainer(trainer: Trainer, data: DataModule) -> None:
    """Refuse settings of Lightning's that cannot work with these tasks, or with `data`."""
    refuse_devices(trainer)
    if trainer.precision != "32-true":
        raise UserError("The models compute in 32 bits; leave out the trainer's precision.")
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        score = str(getattr(callback, "monitor", None))
        watches = f"{type(callback).__name__} watches {score}"
        if score.startswith("test_"):
            raise UserError(f"{watches}, but no test row may steer a fit. Watch val_loss.")
        if score.startswith("val_") and not data.selection.validation:
            raise UserError(
                f"{watches}, and there are no validation rows. Set validation=0.1, or watch "
                "train_loss."
            )


def refuse_representation(model: type[Model], data: DataModule) -> None:
    """Refuse `data` if it does not offer what `model` reads."""
    view = data.selection.representation
    if model.kind and (view is None or view.kind != model.kind):
        raise UserError(
            f"{model.__name__} reads a {model.kind}, and the datamodule gives "
            f"{f'a {view.kind}' if view else 'no code'}. Create it with a representation of that "
            "kind, as docs/models.md lists them."
        )


def refuse_other_data(trained: Encoding, offered: Encoding) -> None:
    """A fitted model can meet new labels, but no other choices or inputs."""
    for name in ("choices", "aux", "features", "edge_types"):
        ours, theirs = getattr(trained, name), getattr(offered, name)
        if ours != theirs:
            raise UserError(
                f"The model was built for the {name} {list(ours)}, and this datamodule has "
                f"{list(theirs)}. Use the model's own data and representation, or a new task."
            )


def refuse_held_out_device(partition: Partition, main_score: str) -> None:
    """A choice among devices cannot be learned without one of them, or tested on one alone."""
    if partition.fold.device is not None and main_score != ERROR:
        raise UserError(
            "split=device tests estimated times, and this task only scores a choice. Set "
            "task=runtime, or split=application."
        )
