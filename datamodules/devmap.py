"""CPU or GPU: 680 runs of 256 kernels from seven benchmark suites, on two systems."""

from zoo.datamodules.cummins import CumminsDataModule, Line, code_of, published, read_lines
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


class Devmap(CumminsDataModule):
    """An AMD Tahiti 7970 and an NVIDIA GTX 970, each against a CPU."""

    credit = (
        "Measured by Cummins, Petoumenos, Wang and Leather (CGO 2017, PACT 2017), and published "
        "without a licence at https://github.com/ChrisCummins/paper-end2end-dl."
    )
    platforms = tuple(FILES)
    files = tuple(FILES.values())

    def table(self, platform: str) -> Table:
        if platform not in FILES:
            raise unknown("platform", platform, self.platforms)
        rows = tuple(_row(index, line) for index, line in enumerate(read_lines(FILES[platform])))
        return Table(platform, ("CPU", "GPU"), rows, unit="ms")

    def named_lines(self) -> list[tuple[str, Line]]:
        # Both files hold the same sources.
        return [(line["benchmark"], line) for line in read_lines(FILES["amd"])]


def _row(index: int, line: Line) -> Row:
    name = line["benchmark"]  # <suite>-<version>-<application>-<kernel>
    return Row(
        index=index,
        name=name,
        code=code_of(line),
        costs=(float(line["runtime_cpu"]), float(line["runtime_gpu"])),
        application=name.rpartition("-")[0],
        suite=name.partition("-")[0],
        aux={key: float(line[key]) for key in ("transfer", "wgsize")},
        columns={key: float(line[key]) for key in GreweColumns().columns},
    )
