"""A W&B run that is silent, stays under `out`, and waits for a server only within a limit."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wandb import Run

NO_REPORTING = {"WANDB_ERROR_REPORTING": "false"}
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
    # Their collector probes cloud metadata services.
    "x_disable_stats": True,
    "x_save_requirements": False,
}
_SENT_EVERY = 2.0
"""The seconds between two uploads of a running job's curves."""
_RECEIPT = "receipt"
"""The key in a run's summary by which the server shows that it has the run."""
_LOST = re.compile(r'^\{.*"level":"ERROR".*(file_?stream|upload|runfiles|artifact).*\}$', re.M)
"""An upload that W&B's helper gave up. It says so only in its log."""


def mode() -> str:
    return os.environ.get("WANDB_MODE") or "offline"


@contextmanager
def environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Sets `variables`, or with None unsets them, and puts them back afterwards."""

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
def session(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Lets W&B work silently with these `variables`, and then ends its helper process.

    So a long sweep gathers no memory in the helper.
    """
    with environment({**NO_REPORTING, "WANDB_SILENT": "true", **variables}):
        import wandb  # takes a second, which `logger=none` and `--help` need not spend

        # A program that calls us may have a run of its own, which must stay open.
        is_shared = wandb.run is not None
        try:
            yield
        finally:
            if not is_shared:
                wandb.teardown()


@contextmanager
def open_run(
    out: Path, online: bool, patience: float, receipt: str, **options: Any
) -> Iterator["Run"]:
    """Yields a run, and always finishes it, since W&B would merge the next one into it.

    Online, it raises unless the server has the run, and no step waits more than `patience` seconds.
    """
    home = out.resolve() / "wandb"
    # Where it cannot write, W&B would fall back to the system's temporary folder.
    (home / "cache").mkdir(parents=True, exist_ok=True)
    chosen: dict[str, Any] = {**_QUIET, "mode": "online" if online else "offline"}
    variables = {
        "WANDB_CACHE_DIR": str(home / "cache"),
        "WANDB_DATA_DIR": str(home / "data"),
        "WANDB_DIR": str(home.parent),
        "WANDB_HTTP_TIMEOUT": str(round(patience) or 1),
        "WANDB_LOGIN_TIMEOUT": "1",  # for a prompt that the progress display hides
        "WANDB_MODE": chosen["mode"],
        "WANDB_RUN_ID": None,  # would make all jobs one run
    }
    if online:
        chosen |= {"init_timeout": patience, "finish_timeout": patience, "resume": "allow"}
        chosen |= {"finish_timeout_raises": True, "x_file_stream_transmit_interval": _SENT_EVERY}
    with session(variables):
        import wandb

        settings = wandb.Settings(**chosen)
        run = wandb.init(dir=home.parent, reinit="create_new", settings=settings, **options)
        status = 1
        try:
            if online and (run.disabled or run.offline):
                raise PermissionError("No login. Run `wandb login`, or set WANDB_API_KEY")
            yield run
            run.summary[_RECEIPT] = receipt
            status = 0
        finally:
            run.finish(status)
        if online:
            _confirm(run, receipt, patience)


def _confirm(run: "Run", receipt: str, patience: float) -> None:
    """Raises unless the server has the run. `finish` returns normally after a refused upload."""
    import wandb

    if lost := _LOST.search(Path(run.settings.log_internal).read_text("utf-8", "replace")):
        entry = json.loads(lost[0])
        raise ConnectionError(f"{entry.get('msg')} {entry.get('status', '')}")
    api, deadline = wandb.Api(timeout=round(patience) or 1), time.monotonic() + patience
    # A server takes a moment to show what it was sent.
    while api.run(run.path).summary_metrics.get(_RECEIPT) != receipt:
        if time.monotonic() > deadline:
            raise TimeoutError("the server does not show the run")
        time.sleep(patience / 20)
        api.flush()  # type: ignore[no-untyped-call]
