"""Download files of a W&B artifact."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from zoo.errors import UserError
from zoo.system.progress import track
from zoo.tracking.client import session

Choose = Callable[[list[str]], list[str]]

_PATIENCE = 20


def _download(artifact: Any, name: str, choose: Choose, folder: Path) -> list[Path]:
    entries = artifact.manifest.entries
    chosen = choose(sorted(entries))
    for file in chosen:
        # A reference may point at any address, or at a file of this machine.
        if entries[file].ref or not (folder / file).resolve().is_relative_to(folder.resolve()):
            raise UserError(f"Refused wandb:{name}: its {file} points outside the artifact.")
    paths = []
    with track(f"Downloading {name}", len(chosen)) as advance:
        for file in chosen:
            paths.append(Path(artifact.get_entry(file).download(str(folder), skip_cache=True)))
            advance(1)
    return paths


def download_files(name: str, choose: Choose, folder: Path) -> list[Path]:
    """Puts into `folder` the files that `choose` picks among those of the artifact `name`."""
    # W&B would otherwise keep copies and logs in the home and working folders.
    folders = {f"WANDB_{kind}DIR": str(folder) for kind in ("", "CACHE_", "DATA_")}
    with session(folders | {"WANDB_MODE": "online"}):
        import wandb

        try:
            return _download(wandb.Api(timeout=_PATIENCE).artifact(name), name, choose, folder)
        except UserError:
            raise
        # The client's errors have no common base.
        except Exception as error:
            raise UserError(
                f"Cannot get wandb:{name}: {str(error).strip().rstrip('.')}. Check the name, "
                "the network, and WANDB_API_KEY or `wandb login`."
            ) from error
