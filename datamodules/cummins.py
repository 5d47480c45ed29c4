"""What the two data sets published with DeepTune (Cummins et al., PACT 2017) have in common.

Their files carry no licence, so they are downloaded when first needed and never redistributed.
"""

import csv
import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

from zoo.datamodules.base import DataModule
from zoo.download import RemoteFile, fetch
from zoo.kernel import Kernel, Source

Line = Mapping[str, str]


def published(path: str, sha256: str) -> RemoteFile:
    """A file under `data/` of the paper's repository."""
    commit = "df6fa690cbf18bdcab23f26c5832f36884f037b5"
    return RemoteFile("ChrisCummins/paper-end2end-dl", commit, f"data/{path}", sha256)


def read_lines(file: RemoteFile) -> list[Line]:
    """The data lines of a published CSV file, by column name."""
    with fetch(file).open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def code_of(line: Line) -> str:
    """A digest of the line's source as published, whatever is repaired later."""
    return hashlib.sha256(line["src"].encode()).hexdigest()[:16]


class CumminsDataModule(DataModule):
    """A data set whose files hold each kernel's source, damaged by a tool that renamed it."""

    files: tuple[RemoteFile, ...]

    @abstractmethod
    def named_lines(self) -> list[tuple[str, Line]]:
        """The lines that hold the sources, each with its kernel's name."""

    @cached_property
    def _sources(self) -> dict[str, Source]:
        sources: dict[str, Source] = {}
        for name, line in self.named_lines():
            sources.setdefault(code_of(line), Source(line["src"], path=f"{name}.cl"))
        return sources

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        return [Kernel(self._sources[code]) for code in codes]

    def checksums(self) -> Mapping[str, str]:
        return {file.name: file.sha256 for file in self.files}
