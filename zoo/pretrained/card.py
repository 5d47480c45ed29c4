"""What a checkpoint says about itself."""

import hashlib
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from zoo.kernel import Kernel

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
    """Returns `value` with each absolute path cut to its last name, and no login in any URL."""
    if isinstance(value, Mapping):
        return {portable(str(key)): portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [portable(item) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    return _PASSWORD.sub("", _FOLDERS.sub(r"\1", str(value)))


def kernel_digest(kernel: Kernel) -> str:
    """Returns a digest that identifies a kernel in any data set, whatever its macros."""
    return hashlib.sha256(repr((kernel.source.text, kernel.name)).encode()).hexdigest()[:12]


def _portable_command(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    return command if portable(words) == words else shlex.join(portable(words))


@dataclass(frozen=True)
class Score:
    """A checkpoint's score on code that was held out of training, beside the static choice's."""

    split: str
    """What was held out: `application` or `kernel`."""
    accuracy: float
    speedup: float
    static_accuracy: float
    static_speedup: float
    """This and `static_accuracy` are each that of the best fixed choice on the same test rows."""
    accuracy_interval: tuple[float, float] | None = None
    speedup_interval: tuple[float, float] | None = None
    """This and `accuracy_interval` are 95% intervals over applications."""
    wins: tuple[str, ...] | None = None
    """The measures whose gain over the static choice passes its interval. A card may lack them."""
    error_factor: float | None = None
    """The median factor between an estimated and a measured cost, where the model estimates."""
    chosen_among: int = 1
    """Where this is above 1, its `speedup` made it the default of that many, and flatters it."""
    answers: Mapping[str, int] | None = field(default=None, hash=False)
    """How many of the test rows got each choice as their answer."""
    error_interval: tuple[float, float] | None = None
    control_error_factor: float | None = None
    """Only a task of times has these: the error's 95% interval, and that of trees on sizes."""

    def shortfalls(self) -> list[str]:
        """Returns the measures in which it does not clearly beat its control."""
        if self.control_error_factor:
            return [] if "error_factor" in (self.wins or ()) else ["error"]
        ahead = {
            "accuracy": self.accuracy > self.static_accuracy,
            "speedup": self.speedup > self.static_speedup,
        }
        clear = ahead if self.wins is None else self.wins
        return [measure for measure, beats in ahead.items() if not beats or measure not in clear]

    def shown(self, measure: str) -> str:
        """Returns `accuracy` or `speedup` with its interval, such as `1.31x [1.02, 1.70]`."""
        unit, scale, digits = ("%", 100, 1) if measure == "accuracy" else ("x", 1, 2)
        numbers = getattr(self, measure), *(getattr(self, f"{measure}_interval") or ())
        value, *ends = (f"{number * scale:.{digits}f}" for number in numbers)
        return f"{value}{unit}" + (f" [{', '.join(ends)}]" if ends else "")


@dataclass(frozen=True)
class OtherScore:
    """A checkpoint's accuracy on all rows of a data set that it did not learn from."""

    datamodule: str
    rows: int
    accuracy: float
    static_accuracy: float
    """The accuracy of the best fixed choice on the same rows."""

    def __str__(self) -> str:
        return (
            f"{self.accuracy:.0%} of the {self.rows:,} launches of {self.datamodule} (one fixed "
            f"choice: {self.static_accuracy:.0%})"
        )


@dataclass(frozen=True)
class Card:
    """How a checkpoint was made. The first five fields are names from the command line."""

    task: str
    datamodule: str
    platform: str
    model: str
    representation: str
    unit: str
    """The unit of the costs, such as `ms` or `J`. It is empty where the data does not say."""
    credit: str
    checksums: Mapping[str, str]
    """The checksum of each of the data's files."""
    row_count: int
    rows: tuple[str, ...]
    """Short digests of the training rows, which show whether the model has seen a test row."""
    command: str
    config: Mapping[str, Any]
    """The job's resolved config. It is only a record: nothing is built from it."""
    score: Score | None
    """The score is None where the data has too little code to hold any out."""
    other_scores: tuple[OtherScore, ...] = ()
    kernels: tuple[str, ...] = ()
    """The `kernel_digest` of each kernel that it was trained on. A stored card may list none."""

    @property
    def name(self) -> str:
        """The checkpoint's name, `<model>-<task>-<platform>`."""
        return f"{self.model}-{self.task}-{self.platform}"

    def portable(self) -> Self:
        """Returns this card without the folders of the machine that made it."""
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
