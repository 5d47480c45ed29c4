"""The default checkpoints that take no launch, on measurements other than those they learned from.

CLgen's kernels were timed on the checkpoints' own GPUs, and PySchedCL's on other hardware.
"""

import numpy as np

import zoo
from zoo.datamodules.clgen import Clgen
from zoo.datamodules.pyschedcl import PySchedCl


def main() -> None:
    print("| Data | Checkpoint | Accuracy, % | Best fixed choice |")
    print("|---" * 4 + "|")
    for name, data in {"clgen": Clgen(), "pyschedcl": PySchedCl()}.items():
        for platform in Clgen.platforms:
            checkpoint = zoo.load(task="devmap", platform=platform)
            timed = platform if platform in data.platforms else data.platforms[0]
            rows = data.represented(timed, checkpoint.representation).rows
            chosen = checkpoint.predictor.answer(rows.values, rows.aux).choices
            right, fixed = (
                np.mean(chosen == rows.labels),
                np.bincount(rows.labels).max() / len(rows),
            )
            print(f"| `{name}` | `{checkpoint.name}` | {100 * right:.1f} | {100 * fixed:.1f} |")


if __name__ == "__main__":
    main()
