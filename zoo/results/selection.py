"""Choosing among a model's setups: on the test rows, which flatters, and nested, which does not."""

import math
from collections.abc import Sequence
from dataclasses import replace

from zoo.results.entries import FEW, SIGNS, Entry
from zoo.results.metrics import Run, pooled


def _merit(value: float, score: str) -> float:
    return -math.inf if math.isnan(value) else SIGNS[score] * value


def _nested_run(candidates: Sequence[Run], score: str) -> Run:
    """Returns each fold from the first run that did best within that fold's training rows."""
    pieces = []
    for folds in zip(*(run.folds for run in candidates), strict=True):
        merits = [_merit(fold.measures[f"inner_{score}"], score) for fold in folds]
        winner = merits.index(max(merits))
        # The choice costs the training of every candidate.
        fold = replace(folds[winner], train_seconds=sum(fold.train_seconds for fold in folds))
        pieces.append(candidates[winner].only(fold))
    return pooled(pieces)


def _nested(setups: Sequence[Entry], score: str) -> list[Entry]:
    candidates = [entry for entry in setups if f"inner_{score}" in entry.scores]
    if len(candidates) < 2:
        return []
    seeds = sorted(set.intersection(*(set(entry.runs) for entry in candidates)))
    runs = {seed: _nested_run([entry.runs[seed] for entry in candidates], score) for seed in seeds}
    if not runs:
        return []
    representations = ",".join(dict.fromkeys(entry.representation for entry in candidates))
    model, among = candidates[0].model, len(candidates)
    return [Entry("nested", model, runs, representations, f"nested {score}", among=among)]


def with_choices(setups: Sequence[Entry]) -> list[Entry]:
    """Returns one model's `setups` with the best ones marked, and then the nested choices."""
    best: dict[str, Entry] = {}
    scores = setups[0].chosen_by
    for score in scores:
        rivals = [entry for entry in setups if score in entry.scores]
        merits = [_merit(entry.scores[score], score) for entry in rivals]
        if len(rivals) > 1 or (rivals and len(setups) > FEW):
            best[score] = rivals[merits.index(max(merits))]
    marked = []
    for entry in setups:
        won = tuple(score for score, winner in best.items() if winner is entry)
        listed = bool(won) or len(setups) <= FEW
        marked.append(replace(entry, best_at=won, among=len(setups), listed=listed))
    if len(setups) > FEW:
        marked.sort(key=lambda entry: (not entry.listed, entry.best_at))
    return [*marked, *(entry for score in scores for entry in _nested(setups, score))]
