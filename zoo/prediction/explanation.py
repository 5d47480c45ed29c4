"""What `--explain` adds to the cost model's answer."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from zoo.analysis.work.account import Account
from zoo.costmodel.fitted import Fitted
from zoo.devices.profile import Profile
from zoo.frontend.includes import find_headers, home
from zoo.kernel import Source
from zoo.prediction.answers import SourceLine
from zoo.prediction.candidates import Outcomes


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


def explain(fitted: Fitted, outcomes: Outcomes) -> dict[str, Any]:
    """Returns the fields of a `LaunchPrediction` that explain one launch on some devices."""
    first = next(iter(outcomes.values()))
    devices = {name: o.candidate.device for name, o in outcomes.items() if o.candidate.device}
    assert first.account
    return {"lines": tuple(_lines(fitted, first.candidate.kernel.source, first.account, devices))}
