"""Whether a checkpoint can be scored on a data set, and what would fit if it cannot."""

from zoo.datamodules.base import DataModule
from zoo.errors import UserError
from zoo.jobs.parts import JobParts
from zoo.pretrained import Checkpoint
from zoo.pretrained.index import Index
from zoo.results.times import ERROR
from zoo.system import targets
from zoo.system.words import abridged
from zoo.table import JOULES, SECONDS, SYSTEM, Table, are_factors

_MOST_NAMED = 6


def conversion(trained: str, offered: str) -> float | None:
    """Returns what takes costs from the `trained` unit to the `offered` one, if anything can."""
    for sizes in (SECONDS, JOULES):
        if trained in sizes and offered in sizes:
            return sizes[trained] / sizes[offered]
    return 1 if trained == offered else None


def answers_by_profiles(checkpoint: Checkpoint, data: DataModule, platform: str) -> bool:
    """Whether the model is asked about this platform's own devices, through their profiles."""
    table, encoding = data.table(platform), checkpoint.encoding
    if not data.devices(platform):
        return False
    prices_work = checkpoint.is_cost_model and bool(table.unit)
    if are_factors(table.choices) or are_factors(encoding.choices):
        return prices_work and table.choices == encoding.choices
    return prices_work or encoding.any_device


def _estimates(checkpoint: Checkpoint) -> bool:
    return checkpoint.is_cost_model or checkpoint.encoding.cost_scale is not None


def _misfit(checkpoint: Checkpoint, job: JobParts, platform: str) -> str | None:
    """Returns why the checkpoint cannot answer for this platform's rows, if it cannot."""
    name, table = f"datamodule={job.names['datamodule']}", job.datamodule.table(platform)
    encoding, unit = checkpoint.encoding, checkpoint.card.unit
    by_profiles = answers_by_profiles(checkpoint, job.datamodule, platform)
    if not by_profiles and set(table.choices) != set(encoding.choices):
        known, offered = (abridged(side.choices, _MOST_NAMED) for side in (encoding, table))
        return f"knows the choices {known}, and {name} has {offered}"
    takes_any_unit = by_profiles and checkpoint.is_cost_model
    unit_matters = _estimates(checkpoint) or (unit and table.unit)
    if unit_matters and not takes_any_unit and conversion(unit, table.unit) is None:
        known, offered = (word or "no stated unit" for word in (unit, table.unit))
        return f"learned costs in {known}, and {name} has them in {offered}"
    if checkpoint.needs_launch and not all(row.launch for row in table.rows):
        return f"needs launches, which {name} lacks"
    lacking = set(encoding.aux) - {SYSTEM, *table.rows[0].aux}
    if lacking and encoding.inputs == "aux" and not checkpoint.is_cost_model:
        return f"needs the inputs {', '.join(sorted(lacking))}, which {name} lacks"
    return None


def _what_fits(table: Table) -> str:
    launched = all(row.launch for row in table.rows)
    names = [
        entry.name
        for entry in Index.read().entries
        if entry.choices == table.choices and (launched or not entry.needs_launch)
    ]
    if names:
        return f"These shipped checkpoints have its choices: {abridged(names, _MOST_NAMED)}."
    return (
        "The cost model, and a model of task=runtime, fit any data with launches, a unit and "
        "a profile of each device. Or train one on this data with save=true."
    )


def refuse_misfit(checkpoint: Checkpoint, job: JobParts) -> None:
    """Raises a `UserError` unless the checkpoint suits the task and every platform of `job`."""
    for platform in job.platforms:
        if cause := _misfit(checkpoint, job, platform):
            remedy = _what_fits(job.datamodule.table(platform))
            raise UserError(f"{checkpoint.name} {cause}. {remedy}")
    task = targets.locate("task", job.config["task"].get(targets.TARGET))
    if getattr(task, "main_score", None) == ERROR and not _estimates(checkpoint):
        raise UserError(
            f"{checkpoint.name} only chooses, and task={job.names['task']} scores estimates. "
            f"Set task={checkpoint.card.task}."
        )
