"""How often the choice between CPU and GPU is right where a user gives only the transfer.

By default it scores the cost model, for the launch that it works out. One launch of each of some
CLgen kernels is drawn, and the model is fitted without those kernels. A kernel that gets no answer
counts as wrong.

With --papers it scores shipped checkpoints that read no launch, on all of CLgen and PySchedCL,
which they did not learn from. --record then writes those scores on their cards.
"""

import argparse
import random
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from held_out import fitted_without

import zoo
from zoo import pretrained
from zoo.datamodules.clgen import Clgen
from zoo.datamodules.launches import Launches
from zoo.datamodules.pyschedcl import PySchedCl
from zoo.errors import on_successes
from zoo.prediction.driver import Driver, Question
from zoo.prediction.options import LaunchOptions
from zoo.prediction.queries import Query, of_transfers
from zoo.pretrained.card import OtherScore
from zoo.pretrained.index import Index
from zoo.pretrained.publish import publish


def cost_model(kernels: int, is_quick: bool) -> None:
    data, draw = Clgen(), random.Random(0)
    tables = {platform: data.table(platform) for platform in data.platforms}
    timed = set.intersection(*({row.code for row in table.rows} for table in tables.values()))
    codes = draw.sample(sorted(timed), kernels)
    held = set(codes)
    print("| Platform | Launches | Worked-out launch, % | True launch | Best fixed choice |")
    print("|---" * 5 + "|")
    checkpoint = (
        None if is_quick else fitted_without(Launches(), lambda row: row.application in held)
    )
    for platform, table in tables.items():
        model = checkpoint or fitted_without(data, lambda row: row.code in held, platform=platform)
        driver = Driver(Question(LaunchOptions.of(), model))
        driver.devices = dict(zip(table.choices, data.devices(platform), strict=True))
        rows = [draw.choice([row for row in table.rows if row.code == code]) for code in codes]
        pairs = list(zip(data.kernels(codes), rows, strict=True))
        guessed = [
            of_transfers(LaunchOptions.of(transfer=row.aux["transfer"]), [kernel])[0]
            for kernel, row in pairs
        ]
        stated = [Query(kernel, (row.launch,)) for kernel, row in pairs]
        answers = on_successes(driver.answer, [*guessed, *stated])
        truth = [table.choices[row.label] for row in rows]
        right = [getattr(a, "prediction", "") == t for a, t in zip(answers, truth * 2, strict=True)]
        fixed = max(map(truth.count, table.choices)) / len(rows)
        scores = (f"{100 * s:.1f}" for s in (*np.reshape(right, (2, -1)).mean(axis=1), fixed))
        print(f"| `{platform}` | {len(rows)} | {' | '.join(scores)} |", flush=True)


def other_scores(checkpoint: zoo.Checkpoint) -> tuple[OtherScore, ...]:
    scores = []
    for name, data in {"clgen": Clgen(), "pyschedcl": PySchedCl()}.items():
        platform = checkpoint.card.platform
        timed = platform if platform in data.platforms else data.platforms[0]
        rows = data.represented(timed, checkpoint.representation).rows
        right = checkpoint.predictor.answer(rows.values, rows.aux).choices == rows.labels
        fixed = np.bincount(rows.labels).max() / len(rows)
        scores.append(OtherScore(name, len(rows), float(right.mean()), float(fixed)))
    return tuple(scores)


def papers(models: list[str], record: bool) -> None:
    index = Index.read()
    for entry in index.matching("devmap"):
        if entry.needs_launch or (models and entry.model not in models):
            continue
        checkpoint = zoo.load(entry.name)
        scores = other_scores(checkpoint)
        print(f"{entry.name}: {'; '.join(map(str, scores))}", flush=True)
        if record:
            card = replace(checkpoint.card, other_scores=scores)
            with tempfile.TemporaryDirectory() as folder:
                pretrained.save(replace(checkpoint, card=card), Path(folder))
                publish([Path(folder)], index.folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=330, help="how many to hold out")
    parser.add_argument("--quick", action="store_true", help="fit on CLgen's other kernels alone")
    parser.add_argument("--papers", nargs="*", metavar="MODEL", help="default: all")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    if options.papers is None:
        cost_model(options.kernels, options.quick)
    else:
        papers(options.papers, options.record)


if __name__ == "__main__":
    main()
