"""`zoo tune --measure` on a local OpenCL device: the best of the first five picks, and of all.

Run `zoo devices calibrate` first, on an idle machine. The control is five picks at random.
"""

import argparse
import math
from pathlib import Path

import headlines

import zoo

MANIFEST = Path(__file__).parent / "tuning" / "small.yaml"
PICKS = 5


def at_random(times: list[float]) -> float:
    """Returns the expected least of `PICKS` times that are drawn without replacement."""
    ways = (math.comb(len(times) - rank, PICKS - 1) for rank in range(1, len(times) + 1))
    return sum(time * n for time, n in zip(sorted(times), ways, strict=True)) / math.comb(
        len(times), PICKS
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", default="parallel", help="as zoo measure --list-devices names it"
    )
    parser.add_argument("--profile", help="default: the calibrated one of that name")
    options = parser.parse_args()
    profile = options.profile or options.device
    rows = []
    for kernel in ("gemm", "transpose", "smooth"):
        tuned = zoo.tune(
            MANIFEST, kernel=kernel, devices=profile, measure=1000, device=options.device
        )
        # The list is in the order of the measurements, which must not break a tie of estimates.
        picks = sorted(
            (t for t in tuned if t.measured),
            key=lambda t: (*t.estimates.values(), t.flags, t.launch.local_size),
        )
        times = [time for pick in picks for time in pick.measured.values()]
        shown = times[0], min(times[:PICKS]), at_random(times), min(times)
        rows.append((f"`{kernel}`", len(times), *(f"{time:.3g}" for time in shown)))
    picks = "First pick", "Best of five picks", "Best of five at random", "Best of all"
    headlines.table(
        ("Kernel", "Configurations", *picks),
        rows,
        f"Measured times in ms, on the device `{options.device}` with its calibrated profile.",
    )


if __name__ == "__main__":
    main()
