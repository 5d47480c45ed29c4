"""The lines of times.csv: the scores of `task=runtime` and of `zoo evaluate`, and their tables.

A quantile's interval cannot be made from sums by application, so each line keeps its intervals as
they were when it was recorded. It is paired with the `roofline` that was recorded with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from recorded import Cells, Recorded, printed

from zoo.results.bootstrap import Interval
from zoo.results.comparison import Section, compare
from zoo.results.entries import Entry
from zoo.results.times import ERROR, RANKING_SCORES, SLOW

KEY = ("datamodule", "split", "variant", "platform", "suite", "trained_on", "model")
ERRORS = (ERROR, "error_p90", "within_2x", "within_interval")
SCORES = (*ERRORS, *(SLOW + score for score in ERRORS), *RANKING_SCORES, f"mean_{ERROR}")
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
GPUS = {
    "`hecbench`, settled by grid and block": ("hecbench", "application", "settled"),
    "`hecbench`, with model-labelled arguments": ("hecbench", "application", "model_labelled"),
    "`hecbench`, all": ("hecbench", "application", ""),
    "`hecbench`, with the GPU held out too": ("hecbench", "device", ""),
    "`polybench`": ("polybench", "application", ""),
    "`gemm`": ("launches", "suite", "gemm"),
    "`convolution`": ("launches", "suite", "convolution"),
}
"""The datamodule, the split and the suite behind each row of the cost model's tables."""
_HELD_OUT = (
    "The jobs are `task=runtime` with `split=application`, and `gemm` and `convolution` are each "
    "held out from `datamodule=launches` by `split=suite`."
)
_RANKINGS = {
    "spearman": "Spearman's correlation of estimated and measured times",
    "first_pick": "the first pick's speed in % of the best",
    "best_of_ten": "the speed of the best of ten picks in % of the best",
}
_BY_SUITE = {datamodule for datamodule, _, suite in GPUS.values() if suite}
Rows = Iterator[Sequence[str] | str]


def _numbers(interval: Interval | None, value: float | None = None) -> str:
    """Returns a figure and the ends of its interval, if it has one."""
    numbers = vars(interval).values() if interval else [value] * (value is not None)
    return " ".join(f"{number:.4f}" for number in numbers)


def _within(entry: Entry, suite: str) -> Entry:
    """Returns the answers of `entry` on the rows of one suite, or for no name on all rows."""
    if not suite:
        return entry
    runs = {}
    for seed, run in entry.runs.items():
        rows = run.rows.where(run.rows.suite == suite)
        runs[seed] = replace(
            run, rows=rows, folds=(*(f for f in run.folds if f.fold in rows.fold),)
        )
    return replace(entry, runs=runs)


def _lines(section: Section, suite: str) -> Iterator[Cells]:
    entries, trees = [_within(e, suite) for e in section.entries], _within(section.static, suite)
    roofline = next((entry for entry in entries if entry.model == "roofline"), None)
    for entry in entries:
        intervals = entry.tally.intervals()
        trained_on = str(entry.settings.get("checkpoint", "")).partition("@")[0].rpartition("-")[2]
        ratios = {
            name: entry.tally.against(rival.tally).get(f"{ERROR}_ratio")
            for name, rival in {"over_roofline": roofline, "over_trees": trees}.items()
            if rival and rival is not entry and entry.fitted
        }
        variant = f"{section.variant} {section.shared}".split()
        yield {
            "datamodule": section.datamodule,
            "split": section.split,
            "variant": " ".join(word for word in variant if not word.startswith("checkpoint=")),
            "platform": section.platform,
            "suite": suite,
            "trained_on": trained_on,
            "model": entry.name if trained_on else entry.spelled_out,
            "seeds": str(len(entry.runs)) * entry.fitted,
            "rows": str(len(set(entry.rows.row))),
            **{score: _numbers(intervals.get(score), entry.scores.get(score)) for score in SCORES},
            **{name: _numbers(ratios.get(name)) for name in ("over_roofline", "over_trees")},
            "trained_kernels": f"{entry.scores['trained_kernels']:.0f}" if trained_on else "",
        }


def with_times(lines: Sequence[Cells], folders: Sequence[Path]) -> list[Cells]:
    """Returns `lines`, with those of the jobs under `folders` in place of their earlier ones."""
    new: list[Cells] = []
    for section in (section for section in compare(folders).sections if section.of_times):
        suites = sorted(set(section.rows.suite)) if section.datamodule in _BY_SUITE else []
        new += [
            line
            for suite in ("", *suites)
            for line in _lines(section, suite)
            if line[ERROR] or line["spearman"]
        ]
    return list({tuple(line[key] for key in KEY): line for line in (*lines, *new)}.values())


def _where(recorded: Recorded, **wanted: str) -> list[Cells]:
    return [line for line in recorded.times if wanted.items() <= line.items()]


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
    lines = _where(
        recorded, datamodule=datamodule, split=split, suite="", variant=" ".join(settings)
    )
    paired = (ERROR, "over_roofline", "over_trees")
    shown = (*paired, "error_p90", "within_interval")
    yield "Model", *(TITLES[score] for score in shown)
    for line in _by_error(lines):
        yield _name(line), *(cell(line, score, score in paired) for score in shown)
    overrides = " ".join([f"task=runtime datamodule={datamodule} split={split}", *settings])
    yield f"The jobs are `{overrides}`, on {int(lines[0]['rows']):,} launches and with one seed."


def transfer(recorded: Recorded) -> Rows:
    """Checkpoints on data sets that they were not trained on."""
    lines = _where(recorded, split="evaluation", suite="")
    shown = (ERROR, "over_roofline", "error_p90", "spearman", "first_pick")
    yield "Tested on", "Trained on", "Model", "Kernels seen", *(TITLES[score] for score in shown)
    for line in sorted(_by_error(lines), key=lambda line: (line["datamodule"], not line["seeds"])):
        data = (f"`{name}`" * bool(name) for name in (line["datamodule"], line["trained_on"]))
        scores = (cell(line, score, score in shown[:2]) for score in shown)
        yield *data, _name(line), line["trained_kernels"], *scores
    yield (
        "`zoo evaluate` scores each checkpoint on all rows. The trees on sizes are cross-validated "
        "on the tested data, so they alone have seen its devices."
    )


def _on_gpus(recorded: Recorded) -> Iterator[tuple[str, dict[str, Cells]]]:
    """Yields each of `GPUS` that is recorded, with its plainest job's lines by their models."""
    for name, (datamodule, split, suite) in GPUS.items():
        lines = _where(recorded, datamodule=datamodule, split=split, suite=suite)
        if variants := [line["variant"] for line in lines if line["model"] == "roofline/work"]:
            plainest = min(variants, key=len)
            yield name, {line["model"]: line for line in lines if line["variant"] == plainest}


def _mean_error(line: Cells) -> str:
    """The two large spaces are scored by the mean of their GPUs' errors."""
    return cell(line, f"mean_{ERROR}" if line["datamodule"] == "launches" else ERROR, True)


def gpus(recorded: Recorded, *names: str) -> Rows:
    """The errors of `roofline` on current GPUs: on all of `GPUS`, or on the whole sets named."""
    yield "Launches", "Rows", "Error of `roofline`", "Error of trees on sizes"
    for title, models in _on_gpus(recorded):
        ours, trees = models["roofline/work"], models["trees on sizes"]
        name = ours["suite"] or ours["datamodule"]
        if not names or (name in names and ours["split"] != "device"):
            yield title, f"{int(ours['rows']):,}", _mean_error(ours), _mean_error(trees)
    gpu = "" if names else " A GPU is held out by `split=device split.folds=5`."
    yield f"{_HELD_OUT}{gpu} The errors on the two spaces are means over their GPUs."


def tails(recorded: Recorded) -> Rows:
    """How large the errors of `roofline` get, and how often its interval holds the time."""
    shown = (SLOW + ERROR, "error_p90", "within_interval")
    yield "Launches", *(TITLES[score] for score in shown)
    for title, models in _on_gpus(recorded):
        yield title, *(cell(models["roofline/work"], score, True) for score in shown)
    yield _HELD_OUT


def picks(recorded: Recorded, score: str) -> Rows:
    """One score of how `roofline` ranks tuning spaces, beside the controls."""
    controls = ("trees on sizes", "best fixed work-group", "random pick")
    yield "Spaces", "`roofline`", *(control.capitalize() for control in controls)
    for title, models in _on_gpus(recorded):
        if "random pick" in models:
            yield title, *(cell(models[name], score, True) for name in ("roofline/work", *controls))
    yield f"The score is {_RANKINGS[score]}, as a mean over every space on every GPU. {_HELD_OUT}"
