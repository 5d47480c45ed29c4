"""How the authors' hosts launched each FPGA kernel.

`fpga_launches.json` cites every figure, and says under `uncertain` what a launch only approximates.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from zoo.kernel import Launch
from zoo.system.formats import check_version

LAUNCHES = Path(__file__).with_suffix(".json")
FORMAT_VERSION = 1


@dataclass(frozen=True)
class HostRun:
    """What one of the authors' times covers. It never includes copying."""

    launch: Launch
    gpu: tuple[str, ...]
    """The versions whose times add up to this one's time on a GPU; most often itself."""


def read_runs() -> dict[str, HostRun]:
    """Returns by name the run of each version that is a row of some pair of devices."""
    stored = json.loads(LAUNCHES.read_bytes())
    check_version(LAUNCHES, stored["format_version"], FORMAT_VERSION)
    return {
        name: HostRun(
            Launch(
                global_size=tuple(run["global"]),
                local_size=run["local"] and tuple(run["local"]),
                args=run["args"],
                launches=run["launches"],
                trips={int(line): trips for line, trips in run.get("trips", {}).items()},
            ),
            gpu=tuple(run.get("gpu", [name])),
        )
        for name, run in stored["launches"].items()
    }
