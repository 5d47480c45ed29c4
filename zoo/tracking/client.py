"""A W&B run that is silent, stays under `out`, and is offline unless the user says otherwise."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wandb import Run

_QUIET: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "sagemaker_disable": True,
    "save_code": False,
    "silent": True,
    "symlink": False,
    "use_dot_wandb": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    # A run is logged after its job, so these would describe an idle machine. Their collector also
    # probes cloud metadata services.
    "x_disable_stats": True,
    "x_save_requirements": False,
}


def mode() -> str:
    return os.environ.get("WANDB_MODE") or "offline"


@contextmanager
def environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Set `variables`, or with None unset them, and put them back afterwards."""

    def assign(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in variables}
    assign(variables)
    try:
        yield
    finally:
        assign(before)


@contextmanager
def open_run(out: Path, **options: Any) -> Iterator["Run"]:
    """A run that is always finished, since W&B would merge the next one into it.

    W&B's helper process ends with the run, so a long sweep gathers no memory in it.
    """
    home = out.resolve() / "wandb"
    # Where it cannot write, W&B would fall back to the system's temporary folder.
    (home / "cache").mkdir(parents=True, exist_ok=True)
    variables = {
        "WANDB_CACHE_DIR": str(home / "cache"),
        "WANDB_DATA_DIR": str(home / "data"),
        "WANDB_DIR": str(home.parent),
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_MODE": mode(),
        "WANDB_RUN_ID": None,  # would make all jobs one run
        "WANDB_SILENT": "true",
    }
    with environment(variables):
        import wandb  # takes a second, which `logger=none` and `--help` need not spend

        # A program that calls us may have a run of its own, which must stay open.
        shared = wandb.run is not None
        chosen: dict[str, Any] = {**_QUIET, "mode": mode()}
        settings = wandb.Settings(**chosen)
        try:
            run = wandb.init(dir=home.parent, reinit="create_new", settings=settings, **options)
            status = 1
            try:
                yield run
                status = 0
            finally:
                run.finish(status)
        finally:
            if not shared:
                wandb.teardown()
