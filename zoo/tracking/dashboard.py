"""The project's W&B workspace, as code."""

import json
from importlib import import_module
from typing import Any

from zoo.errors import UserError
from zoo.results.times import ERROR
from zoo.tracking import content
from zoo.tracking.client import NO_REPORTING, environment


def build(entity: str, project: str, name: str) -> Any:
    """Returns a `wandb_workspaces` workspace. Building one contacts no server."""
    try:
        with environment(NO_REPORTING):
            panels = import_module("wandb_workspaces.reports.v2")
            ws = import_module("wandb_workspaces.workspaces")
    except ImportError as error:
        raise UserError(
            "zoo dashboard needs wandb-workspaces: pip install 'kernel-zoo[dashboard]'."
        ) from error

    # Only jobs that differ in nothing but the seed share a setup.
    seeds = {
        "groupby": panels.Config(content.SETUP),
        "groupby_aggfunc": "mean",
        "groupby_rangefunc": "stddev",
    }

    def table(key: str) -> Any:
        return panels.WeavePanelSummaryTable(table_name=key)

    def bars(title: str, key: str) -> Any:
        return panels.BarPlot(title=title, metrics=[key], **seeds)

    def curve(title: str, key: str) -> Any:
        return panels.LinePlot(title=title, x=content.EPOCH, y=[key], **seeds)

    def scatter(title: str, cost: str, score: str) -> Any:
        return panels.ScatterPlot(title=title, x=cost, y=score, log_x=True)

    sections = {
        "Comparison": [
            table(content.COMPARISON_TABLE),
            panels.MediaBrowser(
                title="Plots of each sweep",
                media_keys=[content.PLOTS],
                mode="gallery",
                gallery_axis="step",
            ),
        ],
        "Scores": [
            bars("Accuracy, mean over platforms", "accuracy"),
            bars("Speedup, geometric mean over platforms", "speedup"),
        ],
        "Times": [
            bars("Median error factor", ERROR),
            bars("Median error factor of trees on the launch's sizes", f"control_{ERROR}"),
            bars("Share within 2x", "within_2x"),
            bars("Share inside the 80% interval", "within_interval"),
            bars("Spearman's correlation within tuning spaces", "spearman"),
            bars("The first pick's share of the best speed", "first_pick"),
            curve("Validation error factor", f"val_{ERROR}"),
        ],
        "Training": [
            panels.LinePlot(
                title="Loss while a job trains, fold after fold",
                x=content.LIVE + content.EPOCH,
                y=[content.LIVE + content.LOSS],
            ),
            curve("Training loss", content.LOSS),
            curve("Validation loss", content.VALIDATION_LOSS),
            curve("Validation accuracy", content.VALIDATION_ACCURACY),
        ],
        "Cost": [
            scatter("Accuracy by parameters", "parameters", "accuracy"),
            scatter("Accuracy by training time", "train_seconds", "accuracy"),
            scatter("Error factor by parameters", "parameters", ERROR),
            scatter("Error factor by training time", "train_seconds", ERROR),
        ],
        "Folds and predictions": [table(content.FOLD_TABLE), table(content.PREDICTION_TABLE)],
    }
    try:
        return ws.Workspace(
            entity=entity,
            project=project,
            name=name,
            sections=[ws.Section(name=k, panels=v, is_open=True) for k, v in sections.items()],
            settings=ws.WorkspaceSettings(x_axis=content.EPOCH, max_runs=100),
        )
    except Exception as error:
        raise UserError(f"W&B does not accept the name '{name}': {error}") from error


def specification(workspace: Any) -> dict[str, Any]:
    """Returns what `save` would send. The library offers no public way to see it."""
    spec = workspace._to_model().spec.model_dump_json(by_alias=True, exclude_none=True)
    names = {key: getattr(workspace, key) for key in ("entity", "project", "name")}
    return names | {"spec": json.loads(spec)}


def save(workspace: Any) -> str:
    """Stores `workspace` on the W&B server as a new view, and returns its address."""
    try:
        with environment(NO_REPORTING):
            return str(workspace.save().url)
    except Exception as error:
        raise UserError(
            f"Cannot save the workspace: {error}\nRun `wandb login`, and check that the project "
            f"{workspace.entity}/{workspace.project} exists. --dry-run needs neither."
        ) from error
