"""The text of `zoo predict` for launches: a block for one, and a table for several."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from zoo.cli import answers, figures
from zoo.cli.columns import print_columns, print_lines
from zoo.devices.profile import slug
from zoo.kernel import Launch
from zoo.prediction.across_devices import ENERGY
from zoo.prediction.advice import MEASURE
from zoo.prediction.prediction import Gain, LaunchAnswer, LaunchPrediction
from zoo.system.sizes import format_args, format_shape, format_size
from zoo.system.words import listed

_MOST_LINES = 12
_SOURCE_WIDTH = 72
_LEAST_GAIN = 1.05
"""Any less is shown as 1.0x."""
_CANNOT = "cannot run"


@dataclass(frozen=True)
class Shown:
    prediction: LaunchPrediction
    size: str | None = None
    """As a manifest has it."""
    measured: Mapping[str, float] | None = None
    """Milliseconds by choice."""


def _launch(launch: Launch, several_transfers: bool) -> str:
    groups = f" in groups of {format_shape(launch.local_size)}" if launch.local_size else ""
    parts = [
        f"{format_shape(launch.global_size)} work-items{groups}",
        format_args(launch.args),
        f"{launch.launches:,} launches" * (launch.launches > 1),
        f"{format_size(launch.transfer)} copied" * (launch.transfer > 0 and not several_transfers),
    ]
    return ", ".join(filter(None, parts))


def _hardware(each: LaunchPrediction) -> dict[str, str]:
    """Of the choices whose names do not tell it."""
    return {
        name: text
        for name, text in each.devices.items()
        if name.upper() in ("CPU", "GPU", "FPGA") or slug(name) not in slug(text)
    }


def _device_rows(each: LaunchPrediction) -> Iterator[dict[str, str]]:
    assert each.estimates and each.intervals and each.limits
    what, hardware = "energy" if each.unit == ENERGY else "time", _hardware(each)
    for choice in each.probabilities:
        row = {"device": choice, what: _CANNOT, "80% interval": "", "limited by": ""}
        if choice in each.estimates:
            cost, ends = figures.estimate(each.estimates[choice], each.intervals[choice], each.unit)
            row |= {what: cost, "80% interval": ends, "limited by": each.limits[choice]}
        yield row | ({"hardware": each.devices[choice]} if hardware else {})


def _verdict(each: LaunchPrediction) -> Iterator[str]:
    costs, best = each.estimates or {}, each.prediction
    if len(costs) < 2:
        return
    rival = min(costs.keys() - {best}, key=lambda choice: (costs[choice], choice))
    if each.close_to:
        yield (
            f"Close call: {best} leads, with a probability of {each.probabilities[best]:.0%}, but "
            f"its interval mostly overlaps that of {listed(each.close_to)}. Measure to be sure."
        )
    else:
        wins = "uses the least energy" if each.unit == ENERGY else "is the fastest"
        times = figures.rounded(ratio := costs[rival] / costs[best], 2 if ratio < 10 else 1)
        more = (
            "uses about {} times as much" if each.unit == ENERGY else "takes about {} times as long"
        )
        yield f"{best} {wins}: {rival} {more.format(times)}."


def _gain(gain: Gain, factor: str) -> str:
    low, high = gain.intervals[factor]
    return "1x" if low == high else f"{gain.gains[factor]:.1f}x ({low:.1f} to {high:.1f})"


def _factor_rows(each: LaunchPrediction, gain: Gain) -> Iterator[dict[str, str]]:
    assert each.estimates and each.intervals and each.limits
    for factor, cost in each.estimates.items():
        time, ends = figures.estimate(cost, each.intervals[factor], each.unit)
        row = {"factor": factor, "time": time, "80% interval": ends}
        yield row | {"limited by": each.limits[factor], "gain (80%)": _gain(gain, factor)}


def _advice(each: LaunchPrediction, gain: Gain) -> Iterator[str]:
    how = f"factor {gain.factor} along dimension {gain.dimension}"
    is_worth = each.prediction != "1" or gain.gains[gain.factor] >= _LEAST_GAIN
    if not is_worth:
        yield "Keep factor 1: no other is expected to gain."
    elif each.prediction == gain.factor:
        yield f"Use {how}, for an expected gain of {_gain(gain, gain.factor)}:"
    else:
        yield f"Keep factor 1: the gain of {how}, {_gain(gain, gain.factor)}, is not clear. To try:"
    if is_worth:
        yield f"  {gain.command}"
    if len(gain.gains) > 1:
        yield MEASURE.format(dimension=gain.dimension)


def _explain(each: LaunchPrediction) -> None:
    assert each.breakdown and each.lines is not None
    parts = [
        {"share of the whole": choice}
        | {"copying": figures.share(own["transfer"]), "launching": figures.share(own["launch"])}
        | {"kernel": figures.share(own["memory"] + own["compute"] + own["latency"])}
        for choice, own in each.breakdown.items()
    ]
    print()
    print_columns(parts)
    ranked = sorted(each.lines, key=lambda line: -max(line.shares.values()))
    kept = {id(line) for line in ranked[:_MOST_LINES] if max(line.shares.values()) >= 0.005}
    rows = []
    for line in (line for line in each.lines if id(line) in kept):
        file = "" if line.file == each.file else f"{Path(line.file).name}:"
        cut = "..." * (len(line.source) > _SOURCE_WIDTH)
        rows.append(
            {"share of the kernel": f"line {file}{line.line or 'unknown'}"}
            | {choice: figures.share(share) for choice, share in line.shares.items()}
            | {"source text": line.source[: _SOURCE_WIDTH - len(cut)] + cut}
        )
    others = [line for line in each.lines if id(line) not in kept]
    rest = {choice: sum(line.shares.get(choice, 0) for line in others) for choice in each.breakdown}
    if max(rest.values()) >= 0.005:
        cells = {choice: figures.share(share) for choice, share in rest.items() if share}
        rows.append({"share of the kernel": "other lines", **cells, "source text": ""})
    if rows:
        print()
        print_columns(rows)


def _cells(each: LaunchPrediction, answer: LaunchAnswer, shown: Shown) -> dict[str, str]:
    if not (answer.estimates and answer.intervals and answer.limits):
        return answers.choice_cells(each, answer)
    if gain := answer.coarsening:
        return {
            "time": figures.estimate(answer.estimates["1"], answer.intervals["1"], each.unit)[0],
            "dimension": str(gain.dimension),
            **{f"gain of {f} (80%)": _gain(gain, f) for f in gain.gains if f != "1"},
            "factor": answer.prediction,
        }
    cells = dict.fromkeys((f"{choice} (80%), limit" for choice in answer.probabilities), _CANNOT)
    for choice, cost in answer.estimates.items():
        value, ends = figures.estimate(cost, answer.intervals[choice], each.unit)
        cells[f"{choice} (80%), limit"] = (
            f"{value} ({ends.rpartition(' ')[0]}), {answer.limits[choice]}"
        )
    cells["best"] = answer.prediction + " (close call)" * bool(answer.close_to)
    for choice, cost in (shown.measured or {}).items():
        cells[f"{choice} measured"] = figures.amount(cost, each.unit)
    return cells


def _rows(group: Sequence[Shown]) -> Iterator[dict[str, str]]:
    for shown in group:
        each, row = shown.prediction, {}
        if shown.size is not None:
            row["size"] = shown.size or format_shape(each.launch.global_size)
            row["wgsize"] = format_shape(each.launch.local_size or ()) or "auto"
        for answer in each.by_transfer:
            yield (
                row | {"transfer": format_size(answer.transfer or 0)} | _cells(each, answer, shown)
            )


def _print_kernel(group: Sequence[Shown]) -> None:
    each, listing = group[0].prediction, group[0].size is not None
    several = len(each.by_transfer) > 1
    launch = "" if listing else f", {_launch(each.launch, several)}"
    where = f", on {each.devices['1']}" if each.coarsening else ""
    print_lines([f"{each.file}: {each.kernel}{launch}{where}", ""])
    if listing or several or not each.intervals:
        print_columns(list(_rows(group)))
        print_lines(answers.roughness(each))
        last = group[-1].prediction
        advice = _advice(last, last.coarsening) if last.coarsening else ()
        about = [f"For {_launch(last.launch, False)}:"] if advice else []
        answers.print_paragraphs([answers.flips(each), [*about, *advice]])
    elif each.coarsening:
        print_columns(list(_factor_rows(each, each.coarsening)))
        answers.print_paragraphs([_advice(each, each.coarsening)])
    else:
        print_columns(list(_device_rows(each)))
        print_lines(answers.roughness(each))
        answers.print_paragraphs([_verdict(each)])
    for shown in group:
        if shown.prediction.lines is not None:
            if listing or several:
                print_lines(["", f"For {_launch(shown.prediction.launch, False)}:"])
            _explain(shown.prediction)


def _about(shown: Sequence[Shown]) -> Iterator[str]:
    first = shown[0].prediction
    in_table = shown[0].size is not None or len(first.by_transfer) > 1
    if in_table and not first.coarsening:
        yield from (f"{name} is {text}." for name, text in _hardware(first).items())
    yield from (note for each in shown for note in each.prediction.notes)
    yield f"Checkpoint {first.checkpoint}: task {first.task}, platform {first.platform}."
    # A score over all training devices would flatter these. Their intervals say more.
    yield from answers.weakness(first) if first.intervals else answers.standing(first)


def print_estimates(shown: Sequence[Shown], summary: Sequence[str] = ()) -> None:
    def kernel(at: int) -> object:
        """Only a manifest's launches share a table."""
        each = shown[at]
        return at if each.size is None else (each.prediction.file, each.prediction.kernel)

    for number, (_, group) in enumerate(groupby(range(len(shown)), kernel)):
        print_lines([""] * bool(number))
        _print_kernel([shown[at] for at in group])
    answers.print_paragraphs([summary, _about(shown)])
    answers.warn([each.prediction for each in shown])
