"""The lines of times.csv: the scores of `task=runtime` and of `zoo evaluate`, and their tables.

A quantile's interval cannot be made from sums by application, so each line keeps its intervals as
they were when it was recorded. It is paired with the `roofline` that was recorded with it.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from recorded import Cells, Recorded, printed

from zoo.results.bootstrap import Interval
from zoo.results.comparison import Section, compare
from zoo.results.entries import Entry
from zoo.results.times import ERROR, RANKING_SCORES, SLOW

KEY = ("datamodule", "split", "variant", "platform", "trained_on", "model")
ERRORS = (ERROR, "error_p90", "within_2x", "within_interval")
SCORES = (*ERRORS, *(SLOW + score for score in ERRORS), *RANKING_SCORES)
TITLES = {
    ERROR: "Error",
    "over_roofline": "Over `roofline`'s",
    "over_trees": "Over the trees'",
    "error_p90": "90th percentile",
    SLOW + ERROR: "Error above 0.1 ms",
    "within_interval": "In the 80% interval, %",
    "spearman": "Spearman",
    "first_pick": "First pick, %",
}
Rows = Iterator[Sequence[str] | str]


def _numbers(interval: Interval | None, value: float | None = None) -> str:
    """Returns a figure and the ends of its interval, if it has one."""
    numbers = vars(interval).values() if interval else [value] * (value is not None)
    return " ".join(f"{number:.4f}" for number in numbers)


def _line(section: Section, entry: Entry) -> Cells:
    intervals = entry.time_tally.intervals()
    trained_on = str(entry.settings.get("checkpoint", "")).partition("@")[0].rpartition("-")[2]
    fitted_alike = (e for e in section.models if e.model == "roofline" and e is not entry)
    rivals = {"over_roofline": next(fitted_alike, None), "over_trees": section.static}
    ratios = {
        name: entry.time_tally.against(rival.time_tally).get(f"{ERROR}_ratio")
        for name, rival in rivals.items()
        if rival and rival is not entry and entry.fitted
    }
    run = next(iter(entry.runs.values()))
    return {
        "datamodule": section.datamodule,
        "split": section.split,
        "variant": f"{section.variant} {'' if trained_on else section.shared}".strip()
        * (section.split != "evaluation"),
        "platform": section.platform,
        "trained_on": trained_on,
        "model": entry.name if trained_on else entry.spelled_out,
        "seeds": str(len(entry.runs)) * entry.fitted,
        "rows": str(len(run.rows)),
        **{score: _numbers(intervals.get(score), entry.scores.get(score)) for score in SCORES},
        **{name: _numbers(ratios.get(name)) for name in rivals},
        "trained_kernels": f"{entry.scores['trained_kernels']:.0f}" if trained_on else "",
    }


def with_times(lines: Sequence[Cells], folders: Sequence[Path]) -> list[Cells]:
    """Returns `lines`, with those of the jobs under `folders` in place of their earlier ones."""
    sections = [section for section in compare(folders).sections if section.of_times]
    new = [_line(section, entry) for section in sections for entry in section.entries]
    return list({tuple(line[key] for key in KEY): line for line in (*lines, *new)}.values())


def cell(line: Cells, score: str, interval: bool = False) -> str:
    """Returns a score as the docs print it."""
    column = "within" if score in ("first_pick", "best_of_ten") else score.removeprefix(SLOW)
    figures = [printed(column, float(number)) for number in line[score].split()]
    return "".join(figures[:1]) + f" [{', '.join(figures[1:])}]" * bool(interval and figures[1:])


def _name(line: Cells) -> str:
    model, _, view = line["model"].partition("/")
    if not line["seeds"]:
        return model.capitalize()
    return f"`{model}`" + " on `work`" * (view.startswith("work") and model != "roofline")


def _by_error(lines: Sequence[Cells]) -> list[Cells]:
    return sorted(lines, key=lambda line: float([*line[ERROR].split(), "inf"][0]))


def contest(recorded: Recorded, datamodule: str, split: str, *settings: str) -> Rows:
    """Every model of times on one data set, the best first."""
    place = {"datamodule": datamodule, "split": split, "variant": " ".join(settings)}
    lines = [line for line in recorded.times if place.items() <= line.items()]
    paired = (ERROR, "over_roofline", "over_trees")
    yield "Model", *TITLES.values()
    for line in _by_error(lines):
        yield _name(line), *(cell(line, score, score in paired) for score in TITLES)
    overrides = " ".join([f"task=runtime datamodule={datamodule} split={split}", *settings])
    yield f"`{overrides}`, on {int(lines[0]['rows']):,} launches, with one seed."


def transfer(recorded: Recorded) -> Rows:
    """Checkpoints on data sets that they were not trained on."""
    lines = [line for line in recorded.times if line["split"] == "evaluation"]
    shown = (ERROR, "over_roofline", "error_p90", "spearman", "first_pick")
    yield "Tested on", "Trained on", "Model", "Kernels seen", *(TITLES[score] for score in shown)
    for line in sorted(_by_error(lines), key=lambda line: (line["datamodule"], not line["seeds"])):
        data = (f"`{name}`" * bool(name) for name in (line["datamodule"], line["trained_on"]))
        scores = (cell(line, score, score in shown[:2]) for score in shown)
        yield *data, _name(line), line["trained_kernels"], *scores
    yield (
        "`zoo evaluate` of each checkpoint on all rows. The trees on sizes are cross-validated on "
        "the tested data, so they alone have seen its devices."
    )
