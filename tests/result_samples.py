"""Small jobs whose scores can be worked out by hand."""

from zoo.results.files import write_result
from zoo.results.records import FoldResult, JobInfo, RowPrediction

# kernel, application, suite, CPU cost, GPU cost
ROWS = [
    ("a0", "a", "big", 4.0, 1.0),
    ("a1", "a", "big", 2.0, 1.0),
    ("b0", "b", "big", 1.0, 8.0),
    ("c0", "c", "small", 1.0, 2.0),
]
TRUTH = "GGCC"
HALVES = [("", [0, 2]), ("", [1, 3])]
SUITES = [("big", [0, 1, 2]), ("small", [3])]
DEVICES = {"C": "CPU", "G": "GPU"}


def folds_of(answers, folds=HALVES, rows=ROWS, platform="amd", measures=None, estimate=None):
    """`answers` has a letter for each row, or is a list with such a string for each fold."""
    made = []
    for index, (name, members) in enumerate(folds):
        letters = answers if isinstance(answers, str) else answers[index]
        predictions = []
        for row in members:
            kernel, application, suite, cpu, gpu = rows[row]
            costs, answer = {"CPU": cpu, "GPU": gpu}, DEVICES[letters[row]]
            predictions.append(
                RowPrediction(
                    platform=platform,
                    fold=index,
                    row=row,
                    kernel=kernel,
                    truth=min(costs, key=costs.get),
                    prediction=answer,
                    static="CPU",
                    baseline="CPU",
                    application=application,
                    suite=suite,
                    costs=costs,
                    probabilities={choice: float(choice == answer) for choice in costs},
                    estimates={} if estimate is None else dict.fromkeys(costs, estimate),
                )
            )
        own = measures[index] if measures else {}
        curve = (1.0 + index, 0.5)
        facts = platform, index, name, 10, 2, 0.5, curve, own
        made.append(FoldResult(*facts, predictions=tuple(predictions)))
    return made


def write_job(folder, folds, **facts):
    """`folds` are fold results, or the answers on `HALVES`."""
    defaults = {
        "task": "devmap",
        "datamodule": "toy",
        "representation": "tokens",
        "model": "net",
        "split": "random",
        "seed": 0,
        "config": {"model": {"width": 8}},
        "settings": {"model.width": 8},
        "checksums": {"toy.csv": "00"},
        "fingerprint": "f",
        "unit": "ms",
    }
    folds = folds_of(folds) if isinstance(folds, str) else folds
    write_result(folder, JobInfo(**defaults | facts), folds)
    return folder
