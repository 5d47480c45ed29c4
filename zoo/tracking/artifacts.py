"""Download files of a W&B artifact."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from zoo.errors import UserError
from zoo.progress import track

_PATIENCE = 20


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def download_files(name: str, choose: Callable[[list[str]], list[str]], folder: Path) -> list[Path]:
    """Put into `folder` the files that `choose` picks among those of the artifact `name`."""
    # W&B would otherwise keep copies and logs in the home and working folders.
    own = {f"WANDB_{kind}DIR": str(folder) for kind in ("", "CACHE_", "DATA_", "ARTIFACT_")}
    with _environment(own | {"WANDB_ERROR_REPORTING": "false"}):
        import wandb

        try:
            artifact = wandb.Api(timeout=_PATIENCE).artifact(name)
            entries = artifact.manifest.entries
            chosen = choose(sorted(entries))
            for file in chosen:
                # A reference may point at any address, or at a file of this machine.
                if entries[file].ref or not (folder / file).resolve().is_relative_to(
                    folder.resolve()
                ):
                    raise UserError(
                        f"Refused wandb:{name}: its {file} points outside the artifact."
                    )
            paths = []
            with track(f"Downloading {name}", len(chosen)) as advance:
                for file in chosen:
                    paths.append(Path(artifact.get_entry(file).download(str(folder), True)))
                    advance(1)
            return paths
        except UserError:
            raise
        # The client's errors have no common base.
        except Exception as error:
            raise UserError(
                f"Cannot get wandb:{name}: {str(error).strip().rstrip('.')}. Check the name, "
                "the network, and WANDB_API_KEY or `wandb login`."
            ) from error
