"""What `--explain` adds to the cost model's answer."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from zoo.analysis.work.account import Account
from zoo.costmodel.findings import Diagnosis, diagnose
from zoo.costmodel.fitted import Fitted
from zoo.costmodel.utilisation import kernel_share, utilisation
from zoo.devices.profile import Profile
from zoo.frontend.includes import find_headers, home
from zoo.frontend.languages import language_of
from zoo.kernel import Source
from zoo.prediction.answers import ENERGY, Finding, SourceLine
from zoo.prediction.candidates import Outcomes, devices_of
from zoo.system.words import abridged


def _lines(
    fitted: Fitted, source: Source, account: Account, devices: Mapping[str, Profile]
) -> Iterator[SourceLine]:
    """Yields the lines that take any time on any of the devices, in the order of the source."""

    @cache
    def text(file: str) -> list[str]:
        if file == source.path:
            return source.text.split("\n") if source.language != "ll" else []
        paths = {Path(file).resolve(), (home(source) / file).resolve()}
        headers = find_headers(source).contents.items()
        header = next((data for path, data in headers if path.resolve() in paths), b"")
        return [line.decode(errors="replace") for line in header.splitlines()]

    places = sorted(account.lines, key=lambda place: (place.file != source.path, place))
    counts = [account.lines[place] for place in places]
    by_device = {
        choice: fitted.line_shares(account.features, counts, device).tolist()
        for choice, device in devices.items()
    }
    for position, (file, line) in enumerate(places):
        shares = {choice: column[position] for choice, column in by_device.items()}
        if any(shares.values()):
            code = "".join(text(file)[line - 1 : line]).strip()
            yield SourceLine(file or source.path, line, shares, code)


def _finding(diagnosis: Diagnosis, source: Source, costs: Mapping[str, float]) -> Finding:
    """Words a diagnosis in the source's language. `costs` are those of the kernel's own code."""
    cause, words = diagnosis.cause, vars(language_of(source))
    message = cause.message.format_map(words)
    if diagnosis.choice:
        message = f"On {diagnosis.choice}, {message[0].lower()}{message[1:]}"
    others = [
        f"{Path(file).name}:{line}" if file != cause.place.file else str(line)
        for file, line in diagnosis.others
        if line
    ]
    if others:
        lines = "lines" if len(others) > 1 else "line"
        message += f" The saving includes the same on {lines} {abridged(others, 6)}."
    return Finding(
        cause.fault.kind,
        cause.place.file or source.path,
        cause.place.line,
        message,
        cause.fault.remedy.format_map(words),
        {choice: share * costs[choice] for choice, share in diagnosis.shares.items()},
    )


def explain(fitted: Fitted, outcomes: Outcomes, unit: str) -> dict[str, Any]:
    """Returns the fields of a `LaunchPrediction` that explain one launch on some devices."""
    first = next(iter(outcomes.values()))
    account, source = first.account, first.candidate.kernel.source
    assert account
    devices = devices_of(outcomes)
    costs = {name: o.cost * kernel_share(o.breakdown) for name, o in outcomes.items()}
    per_second = {name: (d.watts or 1) if unit == ENERGY else 1e3 for name, d in devices.items()}
    diagnoses = diagnose(fitted, account, devices)
    return {
        "lines": tuple(_lines(fitted, source, account, devices)),
        "findings": tuple(_finding(diagnosis, source, costs) for diagnosis in diagnoses),
        "utilisation": {
            name: utilisation(account.features, device, costs[name] / per_second[name])
            for name, device in devices.items()
        },
    }
