"""`zoo compare`: the ratio of two versions' times, and the counts and lines that changed most."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from zoo.costmodel.utilisation import kernel_share
from zoo.errors import UserError, failures, map_successes, successes
from zoo.kernel import Kernel
from zoo.prediction.answers import LaunchPrediction
from zoo.prediction.candidates import Outcome
from zoo.prediction.driver import Driver, Question, Results
from zoo.prediction.options import is_manifest
from zoo.prediction.queries import Query, of_launch, of_manifest
from zoo.system.sizes import format_shape

_COUNTS = {
    "items": "work-items",
    "flops": "floating-point operations",
    "double_flops": "double-precision operations",
    "divisions": "divisions",
    "transcendentals": "transcendental functions",
    "integer_divisions": "integer divisions",
    "bytes_read": "bytes read",
    "bytes_written": "bytes written",
    "warp_sectors": "memory sectors that warps ask for",
    "local_bytes": "bytes moved in local memory",
    "group_memory": "local memory of a work-group",
    "barriers": "barriers",
    "atomics": "atomics",
    "registers": "registers",
}
"""The features of `work` that a programmer would know, in words."""
_MOST_NAMED = 4
_NOTABLE = 0.02
"""The least change of a count, or of a line's part of the time, that is named."""


@dataclass(frozen=True)
class LineChange:
    """A line of source whose time changed. Lines are matched by their text, since they move."""

    source: str
    old_line: int | None
    new_line: int | None
    changes: Mapping[str, float]
    """The milliseconds that the line gained on each device, or lost if negative."""


@dataclass(frozen=True)
class Comparison:
    """Two versions of one kernel. The fields are the keys of `zoo compare --json`."""

    kernel: str
    old: LaunchPrediction
    new: LaunchPrediction
    ratios: Mapping[str, float]
    """The new time over the old, on each device that can run both."""
    intervals: Mapping[str, tuple[float, float]]
    """The 80% interval of each ratio."""
    counts: Mapping[str, tuple[float, float]]
    """The old and the new value of the counts that changed most."""
    lines: tuple[LineChange, ...]

    def to_json(self) -> dict[str, Any]:
        """Returns the object that `--json` prints."""
        versions = {"old": self.old.to_json(), "new": self.new.to_json()}
        return vars(self) | versions | {"lines": list(map(vars, self.lines))}

    def slower(self, most: float) -> list[str]:
        """Returns the devices on which the ratio passes `most`, or that only the old runs on."""
        return [name for name in self.old.estimates or () if self.ratios.get(name, math.inf) > most]


@dataclass(frozen=True)
class Compared:
    """The result of `zoo compare`: the kernels that it compared, and those that it could not."""

    comparisons: list[Comparison]
    unmatched: list[str]
    """A sentence for each kernel or launch that only one side has."""
    failures: list[UserError]


def _labels(old: Sequence[Query], new: Sequence[Query]) -> list[dict[str, Query]]:
    """Returns each side's queries by a label, which matches them with those of the other side.

    A label is the kernel's name and size. Where that is not unique on a side, the work-group is
    added, then the macros, and last a number.
    """

    def words(query: Query) -> list[str]:
        group = format_shape(query.launches[0].local_size or ()) or "auto"
        flags = (flag for flag in query.kernel.source.flags if flag.startswith("-D"))
        size = query.case.size if query.case else ""
        return [str(query.kernel.name), size, f"wgsize {group}", " ".join(flags)]

    lengths = dict.fromkeys((query.kernel.name for query in (*old, *new)), 2)
    for side in (old, new):
        for length in (2, 3):
            repeats = Counter(tuple(words(query)[:length]) for query in side)
            for name in (key[0] for key, times in repeats.items() if times > 1):
                lengths[name] = max(lengths[name], length + 1)
    sides = []
    for side in (old, new):
        labelled, seen = {}, Counter[str]()
        for query in side:
            label = ", ".join(filter(None, words(query)[: lengths[query.kernel.name]]))
            seen[label] += 1
            labelled[label if seen[label] == 1 else f"{label} ({seen[label]})"] = query
        sides.append(labelled)
    return sides


def _changed_counts(old: Mapping[str, float], new: Mapping[str, float]) -> dict[str, Any]:
    """Returns both values of the counts that changed by the largest factors."""

    def change(name: str) -> float:
        return abs(math.log((new.get(name, 0) + 1) / (old.get(name, 0) + 1)))

    ranked = sorted((name for name in _COUNTS if change(name) > _NOTABLE), key=change, reverse=True)
    return {_COUNTS[name]: (old[name], new[name]) for name in ranked[:_MOST_NAMED]}


def _line_times(prediction: LaunchPrediction) -> dict[str, tuple[int, Counter[str]]]:
    """Returns each line's number and its milliseconds on each device, by the line's text."""
    times: dict[str, tuple[int, Counter[str]]] = {}
    for line in prediction.lines or ():
        assert prediction.estimates and prediction.breakdown
        _, costs = times.setdefault(" ".join(line.source.split()), (line.line, Counter()))
        for name, share in line.shares.items():
            in_kernel = prediction.estimates[name] * kernel_share(prediction.breakdown[name])
            costs.update({name: share * in_kernel})
    return times


def _changed_lines(
    old: LaunchPrediction, new: LaunchPrediction, devices: Sequence[str]
) -> Iterator[LineChange]:
    """Yields the lines whose time changed most, as a share of the slower version's time."""
    before, after, absent = _line_times(old), _line_times(new), (None, Counter[str]())
    longer = {d: max((old.estimates or {})[d], (new.estimates or {})[d]) for d in devices}
    changes = []
    for text in filter(None, before | after):
        (old_line, was), (new_line, now) = before.get(text, absent), after.get(text, absent)
        changes.append(LineChange(text, old_line, new_line, {d: now[d] - was[d] for d in devices}))

    def weight(line: LineChange) -> float:
        return max((abs(line.changes[device]) / longer[device] for device in devices), default=0)

    ranked = sorted(changes, key=weight, reverse=True)[:_MOST_NAMED]
    return (line for line in ranked if weight(line) > _NOTABLE)


def _comparison(driver: Driver, versions: Sequence[tuple[Query, Sequence[Results]]]) -> Comparison:
    """Compares the old and the new version of a kernel, each of which has one launch."""
    old, new = (driver.prediction(query, results) for query, results in versions)
    assert isinstance(old, LaunchPrediction) and isinstance(new, LaunchPrediction)
    old_results, new_results = (results[0] for _, results in versions)
    ratios, intervals, counts = {}, {}, {}
    for name, before in old_results.items():
        if isinstance(before, Outcome) and isinstance(after := new_results[name], Outcome):
            assert before.account and after.account
            work = before.account.features, after.account.features
            if work[0] == work[1] and math.isclose(before.cost, after.cost):
                ratios[name], reach = 1.0, 1.0
            else:
                ratios[name] = after.cost / before.cost
                reach = math.exp(max(map(driver.predictor.ratio_width, (before, after))))
            intervals[name] = ratios[name] / reach, ratios[name] * reach
            counts = _changed_counts(*work)
    lines = tuple(_changed_lines(old, new, list(ratios)))
    predictions = old.unexplained(), new.unexplained()
    return Comparison(new.kernel, *predictions, ratios, intervals, counts, lines)


def compare(
    question: Question,
    sides: tuple[Any, Any],
    kernel: str | None,
    flags: Sequence[str],
    read: Callable[[Any], Sequence[Kernel]],
) -> Compared:
    """Compares the kernels that two files or two manifests have in common, which must be some.

    `read` returns the kernels of a side that is no manifest.
    """
    options, manifests = question.options, sum(map(is_manifest, sides))
    if manifests == 1:
        raise UserError("Give two kernel files, or two manifests, and not one of each.")
    if not manifests and (not options.launch.global_size or len(options.transfers) > 1):
        raise UserError("Two files need one launch. Give --global, and at most one transfer size.")
    driver = Driver.of_times(replace(question, explain=True), "zoo compare")
    if manifests:
        old, new = (of_manifest(options, [side], kernel, flags) for side in sides)
    else:
        kernels = [read(side) for side in sides]
        both = of_launch(options, [*kernels[0], *kernels[1]])
        old, new = both[: len(kernels[0])], both[len(kernels[0]) :]
    before, after = _labels(old, new)
    unmatched = [f"Only the old side has {label}." for label in before if label not in after]
    unmatched += [f"Only the new side has {label}." for label in after if label not in before]
    asked = [query for label in before if label in after for query in (before[label], after[label])]
    if not asked:
        raise UserError(" ".join(["The two sides have no kernel in common.", *unmatched]))
    versions = list(zip(asked, driver.outcomes(asked), strict=True))
    pairs = [versions[start : start + 2] for start in range(0, len(versions), 2)]
    results = map_successes(lambda pair: _comparison(driver, pair), pairs)
    return Compared(successes(results), unmatched, failures(results))
