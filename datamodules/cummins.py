"""What the two data sets published with DeepTune (Cummins et al., PACT 2017) have in common.

Their files carry no licence, so they are downloaded when first needed and never redistributed.
"""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

from zoo.datamodules.base import DataModule
from zoo.datamodules.pinned import Cells, checksums_of
from zoo.datamodules.repairs.cache import repair_all, rules_checksum
from zoo.kernel import Kernel, Source
from zoo.system.download import RemoteFile


def published(path: str, sha256: str) -> RemoteFile:
    """Returns a file under `data/` of the paper's repository."""
    commit = "df6fa690cbf18bdcab23f26c5832f36884f037b5"
    return RemoteFile("ChrisCummins/paper-end2end-dl", commit, f"data/{path}", sha256)


def code_of(line: Cells) -> str:
    """Returns a digest of the line's source as published, whatever is repaired later."""
    return hashlib.sha256(line["src"].encode()).hexdigest()[:16]


class CumminsDataModule(DataModule):
    """A data set whose files hold each kernel's source, damaged by a tool that renamed it."""

    files: tuple[RemoteFile, ...]

    @abstractmethod
    def named_lines(self) -> list[tuple[str, Cells]]:
        """Returns the lines that hold the sources, each with its kernel's name."""

    @cached_property
    def _sources(self) -> dict[str, Source]:
        sources: dict[str, Source] = {}
        for name, line in self.named_lines():
            # With the version named, clang is not asked to try a damaged source under newer ones.
            source = Source(line["src"], path=f"{name}.cl", flags=("-cl-std=CL1.2",))
            sources.setdefault(code_of(line), source)
        return sources

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        return [Kernel(done.source) for done in repair_all([self._sources[c] for c in codes])]

    def repairs(self) -> dict[str, tuple[str, ...]]:
        """Returns by name what was done to each kernel that does not compile as published."""
        codes = {name: code_of(line) for name, line in self.named_lines()}
        repaired = repair_all([self._sources[code] for code in codes.values()])
        return {name: r.repairs for name, r in zip(codes, repaired, strict=True) if r.repairs}

    def checksums(self) -> Mapping[str, str]:
        return checksums_of(self.files) | {"repairs": rules_checksum()}
