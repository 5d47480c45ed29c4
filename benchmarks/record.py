"""Put the jobs under some folders into results.csv, and make the scores of docs/results.md from it.

With no folder, only the page is made again.
"""

import argparse
import csv
import io
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean, stdev

from zoo.files import write_atomically
from zoo.results.files import Result, read_result
from zoo.sweep.configs import Configs

RESULTS = Path(__file__).with_name("results.csv")
PAGE = RESULTS.parents[1] / "docs" / "results.md"
CHOICES = ("task", "datamodule", "model", "representation", "split")
SCORES = ("accuracy", "speedup")
REFERENCES = ("static", "oracle")
Line = dict[str, str]


def command(result: Result, configs: Configs) -> str:
    """The job's choices, and whatever else differs from their defaults."""
    info = result.info
    words = [f"{group}={getattr(info, group)}" for group in CHOICES]
    (default,) = configs.plan(words).requests
    for key, value in info.config.items():
        if key not in ("seed", "platform", "out", "workers", "save", "logger"):
            ours, usual = (
                (each if isinstance(each, dict) else {"": each})
                for each in (value, default.config[key])
            )
            words += [
                f"{key}.{name}".rstrip(".") + "=" + json.dumps(setting, separators=(",", ":"))
                for name, setting in ours.items()
                if setting != usual.get(name)
            ]
    return shlex.join(["zoo", *words, f"seed={info.seed}"])


def lines_of(result: Result, configs: Configs) -> Iterator[Line]:
    for platform, metrics in result.metrics().items():
        names = {group: getattr(result.info, group) for group in CHOICES}
        scores = {score: metrics[score] for score in SCORES}
        scores |= {f"{ref}_{score}": metrics[ref][score] for ref in REFERENCES for score in SCORES}
        yield {
            **names,
            "platform": platform,
            "seed": str(result.info.seed),
            **{name: f"{value:.5f}" for name, value in scores.items()},
            "command": f"{command(result, configs)} platform={platform}",
        }


def _cell(lines: Sequence[Line], prefix: str) -> str:
    if not lines:
        return ""
    accuracies = [100 * float(line[f"{prefix}accuracy"]) for line in lines]
    spread = f" ± {stdev(accuracies):.1f}" if len(set(accuracies)) > 1 and not prefix else ""
    speedup = geometric_mean(float(line[f"{prefix}speedup"]) for line in lines)
    return f"{fmean(accuracies):.1f}{spread} / {speedup:.2f}"


def _table(lines: Sequence[Line]) -> Iterator[str]:
    platforms = list(dict.fromkeys(line["platform"] for line in lines))
    setups: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        words = shlex.split(line["command"])[1 + len(CHOICES) : -2]
        view = "" if line["representation"] == "none" else f" on `{line['representation']}`"
        setups[" ".join([f"`{line['model']}`{view}", *words])].append(line)

    def row(name: str, seeds: str, own: Sequence[Line], prefix: str = "") -> str:
        parts = [[line for line in own if line["platform"] == each] for each in platforms]
        cells = [_cell(part, prefix) for part in parts]
        if len(platforms) > 1:
            cells.append(re.sub(r" ± \S+", "", _cell(own, prefix)) if all(parts) else "")
        return f"| {' | '.join([name, seeds, *cells])} |"

    heads = ["Model", "Seeds", *platforms, *["All"] * (len(platforms) > 1)]
    yield f"| {' | '.join(heads)} |"
    yield "|---" * len(heads) + "|"
    for name, own in setups.items():
        yield row(name, str(len({line["seed"] for line in own})), own)
    once = list({line["platform"]: line for line in lines}.values())
    yield row("The static choice", "", once, "static_")
    yield row("The oracle", "", once, "oracle_")


def page(text: str, lines: Iterable[Line]) -> str:
    """`text`, with a table after each `<!-- scores DATAMODULE SPLIT -->`."""
    tables: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        tables[f"{line['datamodule']} {line['split']}"].append(line)
    return re.sub(
        r"(<!-- scores (.*) -->\n)(?:\|.*\n)*",
        lambda found: found[1] + "".join(f"{row}\n" for row in _table(tables[found[2]])),
        text,
    )


def recorded() -> list[Line]:
    return list(csv.DictReader(RESULTS.read_text().splitlines())) if RESULTS.exists() else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    configs = Configs()
    by_command = {line["command"]: line for line in recorded()}
    for folder in parser.parse_args().folders:
        for file in folder.rglob("result.json"):
            result = read_result(file.parent)
            if result.info.config["fold"] == "all":
                by_command |= {line["command"]: line for line in lines_of(result, configs)}
    lines = [by_command[key] for key in sorted(by_command)]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(lines[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    write_atomically(RESULTS, text.getvalue())
    write_atomically(PAGE, page(PAGE.read_text(encoding="utf-8"), lines))


if __name__ == "__main__":
    main()
