"""CPU or GPU: 680 runs of 256 kernels from seven benchmark suites, on two systems."""

from collections.abc import Sequence

from zoo.datamodules.cummins import CumminsDataModule, code_of, published
from zoo.datamodules.pinned import Cells, read_lines
from zoo.errors import unknown
from zoo.representations.columns import GreweColumns
from zoo.table import Row, Table

FILES = {
    "amd": published(
        "case-study-a/cgo17-amd.csv",
        "0076271192aa9a0a7c21aa9a637e34cd4460f8e21e756215dd23ffb2ae62dc62",
    ),
    "nvidia": published(
        "case-study-a/cgo17-nvidia.csv",
        "095c1ccef333e0a65e0e70b3ebde0aef851b61528ec46496a5d1687905abd099",
    ),
}


def _application(line: Cells) -> str:
    return line["benchmark"].rpartition("-")[0]  # <suite>-<version>-<application>-<kernel>


def _as_published(lines: Sequence[Cells]) -> list[float]:
    return [float(line["transfer"]) for line in lines]


def _per_run(lines: Sequence[Cells]) -> list[float]:
    """Returns each line's transfer as the smallest among the lines of its program's run.

    A published size was copied from the run of the device that won. Where a program's CPU and GPU
    runs differ by a few bytes, those bytes give the label away.
    """
    runs = [(_application(line), line["dataset"]) for line in lines]
    smallest = dict(sorted(zip(runs, _as_published(lines), strict=True), reverse=True))
    return [smallest[run] for run in runs]


TRANSFERS = {"per_run": _per_run, "published": _as_published}


class Devmap(CumminsDataModule):
    """An AMD Tahiti 7970 and an NVIDIA GTX 970, each against a CPU."""

    credit = (
        "Measured by Cummins, Petoumenos, Wang and Leather (CGO 2017, PACT 2017), and published "
        "without a licence at https://github.com/ChrisCummins/paper-end2end-dl."
    )
    default_task = "devmap"
    platforms = tuple(FILES)
    files = tuple(FILES.values())

    def __init__(self, transfer: str = "per_run") -> None:
        super().__init__()
        if transfer not in TRANSFERS:
            raise unknown("datamodule.transfer", transfer, TRANSFERS)
        self.transfer = transfer

    def table(self, platform: str) -> Table:
        self._check_platform(platform)
        lines = read_lines(FILES[platform])
        sizes = TRANSFERS[self.transfer](lines)
        rows = tuple(_row(i, line, sizes[i]) for i, line in enumerate(lines))
        return Table(platform, ("CPU", "GPU"), rows, unit="ms")

    def named_lines(self) -> list[tuple[str, Cells]]:
        # Both files hold the same sources.
        return [(line["benchmark"], line) for line in read_lines(FILES["amd"])]


def _row(index: int, line: Cells, transfer: float) -> Row:
    name = line["benchmark"]
    return Row(
        index=index,
        name=name,
        code=code_of(line),
        costs=(float(line["runtime_cpu"]), float(line["runtime_gpu"])),
        application=_application(line),
        suite=name.partition("-")[0],
        aux={"transfer": transfer, "wgsize": float(line["wgsize"])},
        columns={key: float(line[key]) for key in GreweColumns().columns},
    )
