"""A file on the Hugging Face Hub, through its own client, which has the login and the retries."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from huggingface_hub import constants, errors, hf_hub_download, hf_hub_url, parse_hf_uri
from huggingface_hub.utils.tqdm import disable_progress_bars

from zoo.errors import UserError
from zoo.system.download import BUSY, cause, status_of
from zoo.system.progress import track

_LOG_IN = "set HF_TOKEN or run `hf auth login`"
# A gated repository's error is a kind of a missing repository's, so it comes first.
_CAUSES = {
    errors.GatedRepoError: f"the repository is gated. Ask for access on its page, and {_LOG_IN}.",
    errors.RepositoryNotFoundError: f"there is no such repository. If it is private, {_LOG_IN}.",
    errors.RevisionNotFoundError: "the repository has no such revision.",
    errors.RemoteEntryNotFoundError: "the repository has no such file.",
}


def offline() -> bool:
    """Tells whether `HF_HUB_OFFLINE` forbids requests."""
    return constants.HF_HUB_OFFLINE


@dataclass(frozen=True)
class HubFile:
    endpoint: str
    kind: str
    repository: str
    revision: str
    file: str

    @classmethod
    def parse(cls, name: str) -> Self:
        """Parses what follows `hf:`. The revision stands after the repository or the file."""
        text = f"hf://{name.removeprefix('//')}"
        try:
            uri = parse_hf_uri(text)
            # The client expects a revision after the repository, and the short form ends with it.
            file, _, revision = uri.path_in_repo.partition("@")
            usable = uri.is_repo and file and not (revision and uri.revision)
        except errors.HfUriError:
            usable = False
        if not usable or {".", ".."} & set(name.split("/")):
            raise UserError(
                f"Cannot understand hf:{name}. Write hf:owner/repo/file[@revision], or "
                "hf://[datasets/]owner/repo[@revision]/file."
            )
        endpoint = (os.environ.get("HF_ENDPOINT") or constants.ENDPOINT).rstrip("/")
        return cls(endpoint, uri.type, uri.id, revision or uri.revision or "main", file)

    @property
    def url(self) -> str:
        """The file's address, which is its key in kernel-zoo's cache."""
        where = {"repo_type": self.kind, "revision": self.revision, "endpoint": self.endpoint}
        return hf_hub_url(self.repository, self.file, **where)

    def get(self, scratch: Path) -> Path:
        """Downloads the file into `scratch`. Offline, the client's own cache may still have it."""
        try:
            with disable_progress_bars(), track(f"Downloading {Path(self.file).name}", 0):
                return Path(
                    hf_hub_download(
                        self.repository,
                        self.file,
                        repo_type=self.kind,
                        revision=self.revision,
                        endpoint=self.endpoint,
                        cache_dir=None if offline() else scratch,
                    )
                )
        # The client's errors have no common base.
        except Exception as error:
            raise UserError(f"Cannot get {self.url}: {_why(error)}") from error


def _why(error: Exception) -> str:
    if offline():
        return "HF_HUB_OFFLINE is set, and no cache has the file. Unset it to download."
    for kind, explanation in _CAUSES.items():
        if isinstance(error, kind):
            return explanation
    if status_of(error.__cause__ or error) in BUSY:
        return f"{cause(error)}. The server is busy. Try again later."
    return f"{cause(error).rstrip('.')}. Check the name, HF_ENDPOINT and the network."
