"""All that can be known to fail before a job trains."""

import logging

from zoo.errors import UserError
from zoo.inference.inputs import ASKED
from zoo.jobs import trainer
from zoo.jobs.parts import JobParts
from zoo.representations.base import ColumnRepresentation, LaunchRepresentation, Representation
from zoo.representations.catalogue import shipped
from zoo.system import settings
from zoo.table import Table
from zoo.tasks.checks import refuse_trainer

log = logging.getLogger(__name__)


def check(job: JobParts) -> None:
    """Raise a `UserError` at the first fault, with the cheap checks first."""
    config = job.config
    for key, least in {"seed": 0, "threads": 1, "inner_folds": 0}.items():
        settings.count(key, config[key], least)
    settings.count("trainer.max_epochs", config["trainer"].get("max_epochs"))
    settings.flag("save", config["save"])
    _ = job.tracker
    refuse_trainer(trainer.build(job), job.data(job.platforms[0]))
    job.task()
    for platform in job.platforms:
        table = job.datamodule.table(platform)
        _check_pair(job, table)
        _check_folds(job, platform, table)
    if config["save"] and isinstance(job.representation, ColumnRepresentation):
        raise UserError(
            f"save=true needs a representation that is computed from source, such as opcount. "
            f"representation={job.names['representation']} exists only in published files."
        )
    job.sample()
    if config["save"] and (extra := sorted(table.rows[0].aux.keys() - ASKED)):
        log.warning(
            "zoo predict will refuse these checkpoints, since it cannot give the inputs %s of "
            "datamodule=%s. zoo evaluate can score them on data that has those inputs.",
            ", ".join(extra),
            job.names["datamodule"],
        )


def _check_folds(job: JobParts, platform: str, table: Table) -> None:
    split, inner, validation = job.split, job.config["inner_folds"], job.config["validation"]
    folds = job.folds(platform)
    for fold in folds if validation else folds[:1]:
        for each in (fold, *(split.within(table.rows, fold, inner) if inner else ())):
            split.training(table.rows, each, validation)


def _offers(table: Table, representation: Representation) -> bool:
    if isinstance(representation, ColumnRepresentation):
        return table.rows[0].columns.keys() >= set(representation.columns)
    return True


def _check_pair(job: JobParts, table: Table) -> None:
    kind, representation = job.model_class.kind, job.representation
    model, name = job.names["model"], job.names["representation"]
    if kind and (representation is None or representation.kind != kind):
        cause = f"model={model} reads a {kind}, and representation={name} is not one."
    elif representation and not _offers(table, representation):
        cause = f"datamodule={job.names['datamodule']} lacks representation={name}."
    else:
        return
    launched = all(row.launch for row in table.rows)
    usable = [
        option
        for option, view in shipped().items()
        if view.kind == kind
        and _offers(table, view)
        and (launched or not isinstance(view, LaunchRepresentation))
    ]
    raise UserError(f"{cause} Here {model} can take: {', '.join(usable)}.")
