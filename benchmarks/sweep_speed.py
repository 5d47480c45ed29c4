"""A sweep of GGNN jobs on two cores, against the same jobs one after another on one thread.

Each figure is for the whole command, start-up included, on the published device-mapping data.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from headlines import headline
from watch import watch

CORES = 2
SERIAL = ("hydra/launcher=basic", "workers=1")
PARALLEL = (f"hydra.launcher.n_jobs={CORES}", "workers=1")


@dataclass(frozen=True)
class Run:
    seconds: float
    predictions: dict[str, bytes]
    megabytes: list[float]
    """The peak of all processes together until the first job ended, then until the second, ..."""


def run(*overrides: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        out, peaks = Path(folder), list[float]()

        def look(peak: float) -> None:
            peaks.extend([peak] * (len(list(out.glob("[!.]*/result.json"))) - len(peaks)))

        job = ["task=devmap", "model=ggnn_cdfg", "platform=amd", "fold=0", "logger=none"]
        done = watch(*job, f"out={out}", *overrides, look=look, OMP_NUM_THREADS="1")
        files = {path.parent.name: path.read_bytes() for path in out.glob("*/predictions.csv")}
    return Run(done.seconds, files, peaks + [done.megabytes] * (len(files) - len(peaks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=6)
    parser.add_argument("--epochs", type=int, default=40)
    options = parser.parse_args()
    sweep = (f"seed=0-{options.jobs - 1}", f"trainer.max_epochs={options.epochs}")

    # So that neither side pays for downloading and compiling.
    run("trainer.max_epochs=1")
    serial, parallel = run(*sweep, *SERIAL), run(*sweep, *PARALLEL)
    if serial.predictions != parallel.predictions:
        sys.exit("The two sweeps gave different predictions.")

    print(f"{options.jobs} jobs of ggnn_cdfg, each one fold of {options.epochs} epochs")
    half = max(1, options.jobs // 2)
    for name, each in (("one after another", serial), (f"on {CORES} cores", parallel)):
        early, late = each.megabytes[half - 1], each.megabytes[-1]
        print(
            f"  {name:<18}{each.seconds:6.1f} s   peak memory {early:.0f} MB after {half} jobs, "
            f"{late:.0f} MB after {options.jobs} ({late / early:.2f} times)"
        )
    faster = f"{serial.seconds / parallel.seconds:.2f} times faster"
    headline(f"{options.jobs} jobs on {CORES} cores against one after another", faster)


if __name__ == "__main__":
    main()
