"""Derive `fpga_energy.json` and `fpga_features.json` again from the pinned files of the first.

Run `python -m zoo.datamodules.fpga_figures` after a change to `opcount`, `traits`, `work`, the
launches or the compiler.
"""

import csv
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import PurePosixPath
from statistics import fmean

from zoo.analysis.work.features import of_choice
from zoo.datamodules.fpga_energy import (
    FEATURES,
    FIGURES,
    FORMAT_VERSION,
    WATTS,
    Figures,
    Version,
    identity,
)
from zoo.datamodules.fpga_launches import read_runs
from zoo.errors import all_or_raise
from zoo.representations.opcount import OpCount
from zoo.representations.traits import Traits
from zoo.representations.work import Work, account_all
from zoo.system.files import write_atomically
from zoo.system.text import decode

_GPUS = ("gtx980", "k620")
# C/nw does in one kernel what A does in two.
_COUNTERPARTS = {"nw": ("nw1", "nw2")}
_COMMENT_OR_SPACE = re.compile(r"/\*.*?\*/|//[^\n]*|\s+", re.DOTALL)


def _device(path: str) -> str:
    if PurePosixPath(path).name.startswith("fpga"):
        return "arria10" if "_a10/" in path else "stratix5"
    return "gtx980" if path.endswith("_gtx.csv") else "k620"


def mean_times(figures: Figures) -> dict[str, dict[str, float]]:
    """Returns the mean microseconds by version and device, over the runs that did not fail.

    Sets B and C are tuned for the FPGA, so they compete with the GPU time of the same kernel in
    set A, where it has one of that name.
    """
    runs: dict[tuple[str, str], list[float]] = defaultdict(list)
    for path in figures.files:
        if path.endswith(".csv"):
            for line in csv.DictReader(figures.fetch(path).read_text("utf-8").splitlines()):
                cells = [line[f"total{run}"] for run in range(10)]
                times = [float(cell) for cell in cells if cell not in ("", "---")]
                runs[f"{path[0]}/{line['kernel']}", _device(path)] += times

    def mean(name: str, device: str) -> float | None:
        in_a = [f"A/{part}" for part in _COUNTERPARTS.get(name[2:], [name[2:]])]
        parts = in_a if device in _GPUS and (in_a[0], device) in runs else [name]
        samples = [runs.get((part, device), []) for part in parts]
        return round(sum(map(fmean, samples)), 3) if all(samples) else None

    return {
        version.name: {device: time for device in WATTS if (time := mean(version.name, device))}
        for version in figures.versions
    }


def _code(figures: Figures, version: Version) -> str:
    files = [*figures.headers(version), figures.fetch(version.path)]
    text = "".join(decode(file.read_bytes(), file.name) for file in files)
    return hashlib.sha256(_COMMENT_OR_SPACE.sub("", text).encode()).hexdigest()[:16]


def derive(figures: Figures) -> Figures:
    """Returns `figures` with every figure computed anew. Names, paths and checksums stay."""
    times, opcount = mean_times(figures), OpCount()
    versions = tuple(
        replace(
            version,
            code=_code(figures, version),
            microseconds=times[version.name],
            opcount=opcount.extract(figures.kernel(version)).features,
        )
        for version in figures.versions
    )
    return replace(figures, trip_count=opcount.trip_count, versions=versions)


def to_text(figures: Figures) -> str:
    """Returns `figures` as JSON, with a line for each version."""
    fields = asdict(figures)
    lines = ",\n".join(f"  {json.dumps(version)}" for version in fields.pop("versions"))
    head = json.dumps(fields, indent=1).removesuffix("\n}")
    return f'{head},\n "versions": [\n{lines}\n ]\n}}\n'


def _section(features: Mapping[str, Mapping[str, float]]) -> str:
    """Returns the names and a line for each version, in six digits, which no machine changes."""
    lists = {name: [float(f"{x:.6g}") for x in row.values()] for name, row in features.items()}
    lines = {"names": list(next(iter(features.values()))), **lists}
    return ",\n".join(f'   "{name}": {json.dumps(line)}' for name, line in lines.items())


def _together(parts: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Returns the work of some kernels' launches, as that many launches of a mean kernel."""
    launches = [part["launches"] for part in parts]
    mean = {name: fmean([part[name] for part in parts], launches) for name in parts[0]}
    return mean | {"launches": sum(launches)}


def features_text(figures: Figures) -> str:
    """Returns the content of `FEATURES`, computed without any cached feature."""
    runs, traits = read_runs(), Traits()
    kernels = {v.name: figures.kernel(v) for v in figures.versions if v.name in runs}
    launches = [(kernel, runs[name].launch) for name, kernel in kernels.items()]
    accounts = dict(zip(kernels, all_or_raise(account_all(launches)), strict=True))

    def work(name: str) -> dict[str, float]:
        on_gpu = _together([accounts[part].features for part in runs[name].gpu])
        return {**accounts[name].features, **of_choice(on_gpu, "GPU")}

    sections: dict[str, Mapping[str, Mapping[str, float]]] = {
        identity(traits): {name: traits.extract(kernels[name]).features for name in kernels},
        identity(Work()): {name: work(name) for name in kernels},
    }
    body = ",\n".join(f'  "{key}": {{\n{_section(rows)}\n  }}' for key, rows in sections.items())
    return f'{{\n "format_version": {FORMAT_VERSION},\n "representations": {{\n{body}\n }}\n}}\n'


if __name__ == "__main__":
    write_atomically(FEATURES, features_text(Figures.read()))
    write_atomically(FIGURES, to_text(derive(Figures.read())))
