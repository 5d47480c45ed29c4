"""What a checkpoint says about itself."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

_FOLDERS = re.compile(
    r"""
    ((?:^|\s)-I|^|[=,\["'\s])              # where a value can start
    (?:file://)?(?:[A-Za-z]:[\\/]|/|(?:\.\.[\\/])+)(?=\S)  # the root, or a climb towards it
    (?:(?:(?!\ -)[^=,"'\n])*[\\/](?=\w))?   # the folders before the last name or the next flag
    """,
    re.VERBOSE,
)
_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")


def portable(value: Any) -> Any:
    """Plain `value` with each absolute path cut to its last name, and no login in any URL."""
    if isinstance(value, Mapping):
        return {portable(str(key)): portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [portable(item) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    return _PASSWORD.sub("", _FOLDERS.sub(r"\1", str(value)))


def _portable_command(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    return command if portable(words) == words else shlex.join(portable(words))


@dataclass(frozen=True)
class Score:
    """Cross-validated on code that was held out of training, beside the static choice."""

    split: str
    """What was held out: `application` or `kernel`."""
    accuracy: float
    speedup: float
    static_accuracy: float
    static_speedup: float

    def shortfalls(self) -> list[str]:
        """The measures in which it does not beat the static choice."""
        ahead = {
            "accuracy": self.accuracy > self.static_accuracy,
            "speedup": self.speedup > self.static_speedup,
        }
        return [measure for measure, beats in ahead.items() if not beats]

    def lead(self, choices: int) -> float:
        """How far ahead of the static choice: in accuracy, or among more than two, in speedup."""
        if choices > 2:
            return self.speedup - self.static_speedup
        return self.accuracy - self.static_accuracy


@dataclass(frozen=True)
class Card:
    """The first five fields are names from the command line."""

    task: str
    datamodule: str
    platform: str
    model: str
    representation: str
    unit: str
    """Of the costs, such as `ms` or `J`; empty where the data does not say."""
    credit: str
    checksums: Mapping[str, str]
    """Of the data's files."""
    row_count: int
    rows: tuple[str, ...]
    """Short digests of the training rows, which show whether the model has seen a test row."""
    command: str
    config: Mapping[str, Any]
    """The job's, resolved. It is only a record: nothing is built from it."""
    score: Score | None
    """None where the data has too little code to hold any out."""

    @property
    def name(self) -> str:
        """`<model>-<task>-<platform>`"""
        return f"{self.model}-{self.task}-{self.platform}"

    def portable(self) -> Self:
        """This card without the folders of the machine that made it."""
        checksums: dict[str, str] = {}
        for file, checksum in self.checksums.items():
            name = portable(file)
            checksums[f"{name} ({len(checksums)})" if name in checksums else name] = checksum
        return replace(
            self,
            credit=portable(self.credit),
            checksums=checksums,
            command=_portable_command(self.command),
            config=portable(self.config),
        )
