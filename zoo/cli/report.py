"""`zoo report`: compare the results in one or more folders."""

from collections.abc import Sequence
from pathlib import Path

from zoo.results.files import RESULT, read_result


def print_table(folders: Sequence[Path], missing: Sequence[str] = ()) -> None:
    """Print the comparison of the jobs at or under `folders`, and name the `missing` ones."""
    for folder in folders:
        for path in sorted(folder.rglob(RESULT)):
            result = read_result(path.parent)
            for platform, scores in result.metrics().items():
                print(
                    f"{result.info.model} {platform} seed {result.info.seed}: "
                    f"accuracy {scores['accuracy']:.3f}, speedup {scores['speedup']:.2f}"
                )
    for job in missing:
        print(f"Missing: {job}")
