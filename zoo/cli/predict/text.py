"""The one printer of predictions: a block for one launch, and a table for several."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from zoo.cli import figures
from zoo.cli.columns import print_columns, print_lines
from zoo.cli.predict import caveats
from zoo.cli.predict.explanation import print_attribution, print_explanation
from zoo.devices.profile import slug
from zoo.frontend.languages import LANGUAGES
from zoo.prediction.answers import (
    ENERGY,
    Answer,
    ExplainedPrediction,
    Gain,
    LaunchAnswer,
    LaunchPrediction,
    ManifestPrediction,
    Prediction,
    ProgramShare,
)
from zoo.prediction.factors import MEASURE, ORIGINAL, coarsen_command
from zoo.prediction.guessed_launch import format_grid
from zoo.system.sizes import format_args, format_shape, format_size
from zoo.system.words import listed
from zoo.table import are_factors

CANNOT = "cannot run"
_FEW_DEVICES = 3
"""More devices than this are listed by their estimates, and not as they were given."""


def print_paragraphs(paragraphs: Iterable[Iterable[str]]) -> None:
    """Prints each paragraph that has lines after an empty line, and no line twice."""
    for lines in filter(None, map(list, paragraphs)):
        print_lines(["", *dict.fromkeys(lines)])


def title_of(prediction: Prediction) -> str:
    """Returns the file and the kernel. A manifest's absolute paths start from here if they can."""
    file = prediction.file
    if isinstance(prediction, ManifestPrediction) and Path(file).is_relative_to(Path.cwd()):
        file = str(Path(file).relative_to(Path.cwd()))
    return f"{file}: {prediction.kernel}"


def describe(prediction: LaunchPrediction, with_transfer: bool = True) -> str:
    """Returns a prediction's launch in the words of its kernel's language."""
    launch, language = prediction.launch, LANGUAGES[prediction.language]
    sides, group = launch.global_size, launch.local_size
    size = f"{format_shape(sides)} {language.item}s"
    if group and language.is_cpp:
        grid = format_grid(sides, group)
        size = f"{grid} {language.group}s of {format_shape(group)} {language.item}s"
    elif group:
        size += f" in groups of {format_shape(group)}"
    parts = [
        size,
        f"{format_size(launch.shared)} of dynamic {language.group_memory}" * bool(launch.shared),
        format_args(launch.args),
        f"{launch.launches:,} launches" * (launch.launches > 1),
        f"{format_size(launch.transfer)} copied" * (launch.transfer > 0 and with_transfer),
    ]
    return ", ".join(filter(None, parts))


def _estimate(answer: LaunchAnswer, choice: str, unit: str) -> tuple[str, str]:
    """Returns a choice's estimate and its interval in words."""
    assert answer.estimates and answer.intervals
    return figures.estimate(answer.estimates[choice], answer.intervals[choice], unit)


def _hardware(prediction: LaunchPrediction) -> dict[str, str]:
    """Returns the hardware of the choices whose names do not tell it."""
    return {
        name: text
        for name, text in prediction.devices.items()
        if name.upper() in ("CPU", "GPU", "FPGA") or slug(name) not in slug(text)
    }


def hardware_of(prediction: LaunchPrediction) -> list[str]:
    """Says what each choice's hardware is, for a table that has no column for it."""
    return [f"{name} is {text}." for name, text in _hardware(prediction).items()]


def _device_rows(prediction: LaunchPrediction) -> Iterator[dict[str, str]]:
    """Yields a row for each device, where one launch is shown."""
    assert prediction.estimates
    what, hardware = "energy" if prediction.unit == ENERGY else "time", _hardware(prediction)
    choices, costs = list(prediction.probabilities), prediction.estimates
    if len(choices) > _FEW_DEVICES:
        choices.sort(key=lambda choice: costs.get(choice, math.inf))
    for choice in choices:
        row = {"device": choice, what: CANNOT, "80% interval": ""}
        if prediction.limits:
            row["limited by"] = prediction.limits.get(choice, "")
        if choice in costs:
            row[what], row["80% interval"] = _estimate(prediction, choice, prediction.unit)
            for loop in prediction.guessed_trips:
                added = figures.amount(loop.per_trip[choice], prediction.unit)
                row[f"each trip of line {loop.line}"] = added
        yield row | ({"hardware": prediction.devices[choice]} if hardware else {})


def _verdict(prediction: LaunchPrediction) -> Iterator[str]:
    """Says which device wins and by how much, or why none clearly does."""
    costs, best, close = prediction.estimates or {}, prediction.prediction, prediction.close_to
    if len(costs) < 2:
        return
    rival = min(costs.keys() - {best}, key=lambda choice: (costs[choice], choice))
    times = figures.rounded(ratio := costs[rival] / costs[best], 2 if ratio < 10 else 1)
    if prediction.depends_on_trips:
        yield "There is no clear winner until the trips are known. State them with --trips."
    elif close:
        others = listed(close) if len(close) <= _FEW_DEVICES else f"{len(close)} others"
        yield (
            f"Close call: {best} leads, with a probability of {prediction.probabilities[best]:.0%}"
            f", but its interval mostly overlaps that of {others}. Measure to be sure."
        )
    elif prediction.unit == ENERGY:
        yield f"{best} uses the least energy: {rival} uses about {times} times as much."
    else:
        yield f"{best} is the fastest: {rival} takes about {times} times as long."


def _guesses(prediction: LaunchPrediction) -> Iterator[str]:
    """Says which trip counts the intervals cover, and which launches were worked out."""
    for loop in prediction.guessed_trips:
        (few, guess, many), (early, late) = loop.trips, loop.winners
        winners = f" {early} wins with {few:.0f}, and {late} with {many:,.0f}." * (early != late)
        yield (
            f"The loop on line {loop.line} is taken as {guess:,.0f} trips, and the intervals cover "
            f"{few:.0f} to {many:,.0f}.{winners * (not _is_table(prediction))}"
        )
    if prediction.guessed_launch:
        yield "The launch is a guess. Correct it where it is wrong:"
        yield from (f"  {answer.guessed_launch}" for answer in prediction.by_transfer)


def _gain(gain: Gain, factor: str) -> str:
    low, high = gain.intervals[factor]
    return "1x" if low == high else f"{gain.gains[factor]:.1f}x ({low:.1f} to {high:.1f})"


def _factor_rows(prediction: LaunchPrediction, gain: Gain) -> Iterator[dict[str, str]]:
    """Yields a row for each coarsening factor, where one launch is shown."""
    for factor, limit in (prediction.limits or {}).items():
        time, ends = _estimate(prediction, factor, prediction.unit)
        row = {"factor": factor, "time": time, "80% interval": ends}
        yield row | {"limited by": limit, "gain (80%)": _gain(gain, factor)}


def _advice(prediction: LaunchPrediction, gain: Gain) -> Iterator[str]:
    """Says which coarsening factor to use, and how to apply and measure it."""
    factor = gain.factor if prediction.prediction == ORIGINAL else prediction.prediction
    how = f"factor {factor} along dimension {gain.dimension}"
    shows_no_gain = prediction.prediction == ORIGINAL and round(gain.gains[factor], 1) <= 1
    if shows_no_gain:
        yield "Keep factor 1: no other is expected to gain."
    elif prediction.prediction == ORIGINAL:
        yield f"Keep factor 1: the gain of {how}, {_gain(gain, factor)}, is not clear. To try:"
    else:
        yield f"Use {how}, for an expected gain of {_gain(gain, factor)}:"
    if gain.command and not shows_no_gain:
        yield "  " + gain.command.replace(f" --factor {gain.factor} ", f" --factor {factor} ")
    if len(gain.gains) > 1:
        yield MEASURE.format(dimension=gain.dimension)


def _flips(prediction: Prediction) -> Iterator[str]:
    """Says between which transfer sizes the choice changes."""
    title = title_of(prediction)
    for flip in prediction.flips:
        yield (
            f"{title} flips from {flip.before} to {flip.after} between "
            f"{format_size(flip.low)} and {format_size(flip.high)}."
        )
    if len(prediction.by_transfer) > 1 and not prediction.flips:
        yield f"{title} does not flip: it is {prediction.prediction} at each of these sizes."


def _cells(prediction: Prediction, answer: Answer) -> dict[str, str]:
    """Returns the cells of a table's row that give one answer."""
    if not (isinstance(answer, LaunchAnswer) and answer.intervals and answer.limits):
        digits = figures.digits_for((prediction.score and prediction.score.error_factor) or 1)
        return {
            "prediction": answer.prediction,
            "probability": f"{answer.probabilities[answer.prediction]:.2f}",
            **{
                f"{choice} estimate": f"{figures.rounded(cost, digits)} {prediction.unit}".strip()
                for choice, cost in (answer.estimates or {}).items()
            },
        }
    if gain := answer.coarsening:
        return {
            "time": _estimate(answer, ORIGINAL, prediction.unit)[0],
            "dimension": str(gain.dimension),
            **{f"gain of {f} (80%)": _gain(gain, f) for f in gain.gains if f != ORIGINAL},
            "factor": answer.prediction,
        }
    cells = dict.fromkeys((f"{choice} (80%), limit" for choice in answer.probabilities), CANNOT)
    for choice, limit in answer.limits.items():
        value, ends = _estimate(answer, choice, prediction.unit)
        cells[f"{choice} (80%), limit"] = f"{value} ({ends.rpartition(' ')[0]}), {limit}"
    cells["best"] = answer.prediction + " (close call)" * bool(answer.close_to)
    if answer.depends_on_trips:
        cells["best"] = "depends on trips"
    for loop in answer.guessed_trips:
        added = (
            f"{c} {figures.amount(cost, prediction.unit)}" for c, cost in loop.per_trip.items()
        )
        cells[f"each trip of line {loop.line}"] = ", ".join(added)
    return cells


def _rows(prediction: Prediction) -> Iterator[dict[str, str]]:
    """Yields a table's row for each transfer size of a prediction."""
    before, after = {}, {}
    if isinstance(prediction, ManifestPrediction):
        before["size"] = prediction.size or format_shape(prediction.launch.global_size)
        before["block" if LANGUAGES[prediction.language].is_cpp else "wgsize"] = (
            format_shape(prediction.launch.local_size or ()) or "auto"
        )
        if (repeats := prediction.launch.launches) > 1:
            before["launches"] = f"{repeats:,}"
        for choice, cost in (prediction.measured or {}).items():
            after[f"{choice} measured"] = figures.amount(cost, prediction.unit)
    for answer in prediction.by_transfer:
        transfer = {} if answer.transfer is None else {"transfer": format_size(answer.transfer)}
        yield before | transfer | _cells(prediction, answer) | after


def _is_table(prediction: LaunchPrediction) -> bool:
    """Tells whether the rows are launches. Otherwise one launch is shown, with a row a choice."""
    return isinstance(prediction, ManifestPrediction) or len(prediction.by_transfer) > 1


def _print_kernel(group: Sequence[LaunchPrediction]) -> None:
    """Prints one kernel's prediction, or those of its launches in a manifest."""
    first, last = group[0], group[-1]
    heading = title_of(first)
    launches_differ = first.guessed_launch and _is_table(first)
    if not (isinstance(first, ManifestPrediction) or launches_differ):
        heading += f", {describe(first, with_transfer=len(first.by_transfer) == 1)}"
    if first.coarsening:
        heading += f", on {first.devices[ORIGINAL]}"
    print_lines([heading, ""])
    advice = list(_advice(last, last.coarsening)) if last.coarsening else []
    if _is_table(first) or not first.intervals:
        print_columns([row for prediction in group for row in _rows(prediction)])
        paragraphs = [_flips(first), advice and [f"For {describe(last)}:", *advice]]
    elif first.coarsening:
        print_columns(list(_factor_rows(first, first.coarsening)))
        paragraphs = [advice]
    else:
        print_columns(list(_device_rows(first)))
        paragraphs = [_verdict(first)]
    print_lines(caveats.roughness(first))
    print_paragraphs([*paragraphs, _guesses(first)])
    for prediction in group:
        if prediction.lines and not prediction.breakdown:
            print_attribution(prediction)
        elif prediction.lines is not None:
            print_lines(["", f"For {describe(prediction)}:"] * _is_table(first))
            print_explanation(prediction)


def _print_code_only(predictions: Sequence[Prediction], flags: Sequence[str]) -> None:
    """Prints one table for all kernels, of checkpoints that read no launch."""
    by_checkpoint = {prediction.checkpoint: prediction for prediction in predictions}
    rows, advice = [], []
    for prediction in predictions:
        named = {"checkpoint": prediction.checkpoint} if len(by_checkpoint) > 1 else {}
        rows += [
            {"file": prediction.file, "kernel": prediction.kernel} | row | named
            for row in _rows(prediction)
        ]
        if prediction.prediction == ORIGINAL:
            advice += [f"{title_of(prediction)} is best left as it is: no factor's gain is clear."]
        elif are_factors(prediction.probabilities):
            command = coarsen_command(
                prediction.file, prediction.kernel, flags, prediction.prediction, 0
            )
            advice += [f"To apply the factor: {command}"]
    print_columns(rows)
    for prediction in by_checkpoint.values():
        print_lines(caveats.roughness(prediction))
    for prediction in predictions:
        if isinstance(prediction, ExplainedPrediction):
            print_attribution(prediction)
    turns = [line for prediction in predictions for line in _flips(prediction)]
    footers = [about([prediction]) for prediction in by_checkpoint.values()]
    print_paragraphs([turns, advice and [*advice, MEASURE.format(dimension=0)], *footers])


def _print_programs(predictions: Sequence[Prediction]) -> None:
    """Prints each run of a manifest's program: its kernels by their shares, and the totals."""
    runs: dict[int, list[tuple[ManifestPrediction, ProgramShare]]] = {}
    for part in predictions:
        if isinstance(part, ManifestPrediction) and part.program:
            runs.setdefault(part.program.run, []).append((part, part.program))
    for run in runs.values():
        (first, program), rows = run[0], []
        best = min(program.totals, key=program.totals.__getitem__)
        head = "the program" + f" at {first.size}" * (len(runs) > 1)
        for part, share in sorted(run, key=lambda pair: -pair[1].shares[best]):
            cells = {
                name: f"{figures.amount(fraction * program.totals[name], first.unit)} "
                f"({figures.share(fraction)})"
                for name, fraction in share.shares.items()
            }
            rows.append({head: part.kernel, "launches": f"{part.launch.launches:,}"} | cells)
        totals = dict.fromkeys(first.probabilities, CANNOT)
        totals |= {name: figures.amount(cost, first.unit) for name, cost in program.totals.items()}
        print()
        print_columns([*rows, {head: "total", "launches": ""} | totals])


def summary(predictions: Sequence[Prediction]) -> Iterator[str]:
    """Says how the estimates of a manifest compare with its measured times, if it has any."""
    listed_launches = (p for p in predictions if isinstance(p, ManifestPrediction))
    if pairs := [(launch, launch.measured) for launch in listed_launches if launch.measured]:
        from zoo.prediction.checking import Check

        yield from Check.of(pairs).sentences()


def about(predictions: Sequence[Prediction]) -> Iterator[str]:
    """Says what some predictions of one checkpoint rest on."""
    first = predictions[0]
    source = f"Checkpoint {first.checkpoint}: task {first.task}, platform {first.platform}"
    if not isinstance(first, LaunchPrediction):
        yield from first.notes if isinstance(first, ExplainedPrediction) else ()
        yield f"{source}, work-group size {first.wgsize}." if first.wgsize else f"{source}."
        yield from caveats.scores(first)
        return
    if _is_table(first) and not first.coarsening:
        yield from hardware_of(first)
    yield from (note for p in predictions if isinstance(p, LaunchPrediction) for note in p.notes)
    yield f"{source}."
    # A score over all training devices would flatter these. Their intervals say more.
    yield from caveats.weakness(first) if first.limits else caveats.scores(first)


def _table_of(prediction: Prediction) -> object:
    """Returns a key that is equal for the launches of one kernel in a manifest, and no others."""
    if isinstance(prediction, ManifestPrediction):
        return prediction.file, prediction.kernel
    return id(prediction)


def print_predictions(predictions: Sequence[Prediction], flags: Sequence[str]) -> None:
    """Prints the text of `zoo predict`. `flags` are the compiler's."""
    if launches := [p for p in predictions if isinstance(p, LaunchPrediction)]:
        for number, (_, group) in enumerate(groupby(launches, _table_of)):
            print_lines([""] * bool(number))
            _print_kernel(list(group))
        print_paragraphs([summary(predictions), about(predictions)])
        _print_programs(predictions)
    else:
        _print_code_only(predictions, flags)
    caveats.warn(predictions)
