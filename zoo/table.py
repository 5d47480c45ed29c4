"""Measurements. Every task is rows of a kernel, auxiliary numbers and a cost for each choice."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from zoo.kernel import Launch

SYSTEM = "system"
"""The auxiliary input that numbers a row's set of devices, where a data set has several."""
POOL = "pool"
"""The platform that has every data set with launches, and a choice for every device."""
SECONDS = {"ms": 1e-3, "s": 1.0, "us": 1e-6, "ns": 1e-9}
JOULES = {"MJ": 1e6, "kJ": 1e3, "J": 1.0, "mJ": 1e-3, "uJ": 1e-6, "µJ": 1e-6, "nJ": 1e-9}
JOULES |= {"kWh": 3.6e6, "Wh": 3.6e3, "mWh": 3.6}
"""The size of each unit that costs may have."""


def are_factors(choices: Iterable[str]) -> bool:
    """Whether these choices are coarsening factors, and not devices."""
    return all(choice.isdecimal() for choice in choices)


@dataclass(frozen=True)
class Row:
    """One kernel with one input, measured under each choice."""

    index: int
    """The 0-based position among the data lines of its file."""
    name: str
    """The kernel's name in reports. Names are never an input of a model."""
    code: str
    """Equal for rows that run the same code. The datamodule turns it into a `Kernel`."""
    costs: tuple[float, ...]
    """Positive, one for each choice. NaN where a choice was not measured; at least one was."""
    application: str = ""
    suite: str = ""
    aux: Mapping[str, float] = field(default_factory=dict)
    """`transfer` in bytes and `wgsize`, where the data set has them."""
    columns: Mapping[str, float] = field(default_factory=dict)
    """Features that the data set's authors published with the row."""
    launch: Launch | None = None
    """Where the data set knows it."""
    space: str = ""
    """The name of the row's tuning space: its rows are ways to do the same work, so their costs
    can be ranked. Empty for a row that belongs to none."""
    families: tuple[str, ...] = ()
    """Rows that share one of these names run versions of one kernel, and no split parts them."""

    @property
    def label(self) -> int:
        """The cheapest choice; the first of them on a tie."""
        return min((cost, i) for i, cost in enumerate(self.costs) if not math.isnan(cost))[1]

    @property
    def digest(self) -> str:
        """Tells this measurement from others, wherever its file lies and whatever it is named."""
        facts = repr((self.code, *map(float, self.costs)))
        return hashlib.sha256(facts.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Table:
    """All rows of one platform."""

    platform: str
    choices: tuple[str, ...]
    """As users know them: `CPU`, `GPU`, `FPGA`, `4`."""
    rows: tuple[Row, ...]
    unit: str = ""
    """Of the costs, such as `ms` or `J`; empty where the data does not say."""
