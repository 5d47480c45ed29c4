"""Thread coarsening: 17 kernels at up to six factors, on four GPUs."""

import math
from collections.abc import Mapping

from zoo.datamodules.cummins import CumminsDataModule, code_of, published
from zoo.datamodules.pinned import Cells, read_lines
from zoo.representations.columns import COMPONENTS, FACTORS, MagniColumns
from zoo.table import Row, Table

ORACLES = published(
    "case-study-b/pact-2014-oracles.csv",
    "34f3ed943494bee8a030c5f8877ebcaa3d39a679154307f841e8c54e113005c1",
)
RUNTIMES = published(
    "case-study-b/pact-2014-runtimes.csv",
    "a939931e48a98fab3bf2a76079e9233f16045be39b3046288a228de88329ecaf",
)


class Coarsening(CumminsDataModule):
    """A row for each kernel, in the order of the oracles file."""

    credit = (
        "Measured by Magni, Dubach and O'Boyle (PACT 2014), and published without a licence by "
        "Cummins et al. at https://github.com/ChrisCummins/paper-end2end-dl."
    )
    default_task = "coarsening"
    platforms = ("cypress", "tahiti", "fermi", "kepler")
    files = (ORACLES, RUNTIMES)

    def table(self, platform: str) -> Table:
        self._check_platform(platform)
        # The two files order the kernels differently, so they are joined by name.
        by_kernel: dict[str, dict[int, Cells]] = {
            line["kernel"]: {} for line in read_lines(ORACLES)
        }
        for name, line in self.named_lines():
            by_kernel[name][int(line["cf"])] = line
        rows = tuple(
            _row(index, name, lines, f"runtime_{platform.capitalize()}")
            for index, (name, lines) in enumerate(by_kernel.items())
        )
        return Table(platform, tuple(map(str, FACTORS)), rows)

    def named_lines(self) -> list[tuple[str, Cells]]:
        return [(line["kernel"], line) for line in read_lines(RUNTIMES)]


def _row(index: int, name: str, lines: Mapping[int, Cells], runtime: str) -> Row:
    # A factor with no line repeats the features of the largest factor that has one.
    features = (
        float(lines.get(factor, lines[max(lines)])[f"PCA{i}"])
        for factor in FACTORS
        for i in range(1, COMPONENTS + 1)
    )
    return Row(
        index=index,
        name=name,
        code=code_of(lines[1]),
        costs=tuple(float(lines.get(factor, {}).get(runtime) or math.nan) for factor in FACTORS),
        application=name,
        columns=dict(zip(MagniColumns().columns, features, strict=True)),
    )
