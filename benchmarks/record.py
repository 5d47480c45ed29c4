"""Put finished jobs into results.csv, and make the tables of the docs from that file.

`--run` first runs the jobs of jobs.yaml that the file lacks, and records after each sweep. It may
be stopped at any time, and goes on from the last finished fold. `--bench` runs benchmarks, and
keeps their headlines and tables. With no argument, only the tables are made again.
"""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import yaml
from headlines import measure
from recorded import FOLDER, Cells, Recorded, tally_cells
from recorded_times import with_times
from result_tables import filled, pages

from zoo.errors import UserError
from zoo.results.bootstrap import Tally
from zoo.results.collect import questions
from zoo.results.files import RESULT, Result, read_result
from zoo.results.settings import superseded
from zoo.results.times import ERROR
from zoo.sweep.configs import Configs, JobRequest
from zoo.system.files import write_atomically

CHOICES = ("task", "datamodule", "model", "split")
SCORES = ("accuracy", "pooled_accuracy", "speedup", "saved", "rmse")
ERRORS = ("error_factor", "within_2x", "within_interval")
EFFORTS = ("parameters", "train_seconds", "inference_seconds")
PIECES: dict[str, list[str]] = yaml.safe_load((FOLDER / "jobs.yaml").read_text("utf-8"))


@cache
def planned(*words: str) -> Sequence[JobRequest]:
    return Configs().plan(words).requests


def settings(names: Mapping[str, str], config: Mapping[str, Any]) -> list[str]:
    """The overrides by which a job differs from the defaults of its `CHOICES`."""
    choices = [f"{group}={names[group]}" for group in CHOICES]
    words = []
    if names["representation"] != planned(*choices)[0].names["representation"]:
        words.append(f"representation={names['representation']}")
    (default,) = planned(*choices, *words)
    for key, value in config.items():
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
    return [word.replace('"', "") for word in words]


def lines_of(result: Result, hardware: str) -> Iterator[tuple[Cells, dict[str, Cells]]]:
    """For each platform, a line and its tallies. Its efforts are the median fit's."""
    info = result.info
    names = {group: getattr(info, group) for group in CHOICES}
    flaws = [f"{key}={value}" for key, value in superseded(info.settings).items()]
    own = list(dict.fromkeys([*flaws, *settings(vars(info), info.config)]))
    for platform in result.predictions:
        run, where = result.run(platform), {"platform": platform, "seed": str(info.seed)}
        static = run.static()
        scores = {
            prefix + name: f"{found.scores[name]:.5f}" if name in found.scores else ""
            for prefix, found, wanted in (
                ("", run, (*SCORES, *ERRORS)),
                ("static_", static, SCORES),
                ("oracle_", run.oracle(), SCORES[:-1]),
            )
            for name in wanted
        }
        errors = {choice: run.scores.get(f"error_factor_{choice}") for choice in run.rows.choices}
        suites = {f.name: run.only(f).scores["accuracy"] for f in run.folds if run.holds_out_suites}
        efforts = {name: median(getattr(fold, name) for fold in run.folds) for name in EFFORTS}
        words = [f"{key}={value}" for key, value in (names | where).items()]
        line = {
            **names,
            "representation": info.representation,
            "settings": " ".join(own),
            **where,
            **scores,
            "error_factors": ";".join(f"{c}={e:.4f}" for c, e in errors.items() if e),
            "suites": ";".join(f"{suite}={accuracy:.4f}" for suite, accuracy in suites.items()),
            "parameters": f"{efforts.pop('parameters'):.0f}",
            **{name: f"{seconds:.3g}" for name, seconds in efforts.items()},
            # With a letter in front, no spreadsheet takes it for a number.
            "test_rows": f"r{questions(run.rows)[:8]}",
            "hardware": hardware,
            "command": shlex.join(["zoo", *words, *own]),
        }
        answers = tally_cells(Tally.of([run]), ("hits", "log_speedups"))
        yield line, {line["command"]: answers, line["test_rows"]: tally_cells(Tally.of([static]))}


def _job(line: Cells) -> tuple[Any, ...]:
    return (*(line[key] for key in (*CHOICES, "seed")), frozenset(line["settings"].split()))


def with_jobs(recorded: Recorded, folders: Sequence[Path], hardware: str) -> Recorded:
    """`recorded`, with the lines of the jobs under `folders` in place of their earlier ones."""
    lines = {(_job(line), line["platform"]): line for line in recorded.lines}
    tallies = dict(recorded.tallies)
    files = [file for folder in folders for file in folder.rglob(RESULT)]
    for file in sorted(files, key=lambda file: file.stat().st_mtime):
        result = read_result(file.parent)
        for line, own in () if result.folds[0].main_score == ERROR else lines_of(result, hardware):
            lines[_job(line), line["platform"]] = line
            tallies |= own
    times = with_times(recorded.times, folders)
    return replace(recorded, lines=list(lines.values()), tallies=tallies, times=times)


def with_benchmark(recorded: Recorded, script: Path, hardware: str) -> Recorded:
    """`recorded`, with the figures of a new run of `script` in place of its earlier ones."""
    git = ["git", "-C", FOLDER, "rev-parse", "--short=7", "HEAD"]
    origin = {"commit": subprocess.check_output(git, text=True).strip(), "hardware": hardware}
    name, printed = script.stem, measure(script)
    speeds = [line for line in recorded.speeds if line["benchmark"] != name]
    for what, figure in printed.figures.items():
        speeds.append({"benchmark": name, "what": what, "figure": figure, **origin})
    tables = dict(recorded.tables)
    if printed.protocol:
        tables[name] = {"rows": printed.rows, "protocol": printed.protocol, **origin}
    return replace(recorded, speeds=speeds, tables=tables)


def lacking(recorded: Recorded, sweep: str) -> int:
    """How many of the sweep's jobs lack a line, on any of their platforms."""
    from zoo.jobs.job import Job  # It imports torch, which making the tables does not need.

    done = {(_job(line), line["platform"]) for line in recorded.lines}

    def lacks(request: JobRequest) -> bool:
        names, config = request.names, request.config
        if names["task"] == "runtime":
            changed = {
                word
                for word in request.typed.values()
                if word.partition("=")[0] in request.changed and "." in word
            }
            return not any(
                (line["datamodule"], line["split"]) == (names["datamodule"], names["split"])
                and line["model"].partition("/")[0] == names["model"]
                and changed == set(line["variant"].split())
                for line in recorded.times
            )
        job = _job(
            {**names, "seed": str(config["seed"]), "settings": " ".join(settings(names, config))}
        )
        return any((job, platform) not in done for platform in Job(config, names).platforms)

    return sum(map(lacks, planned(*sweep.split())))


def store(recorded: Recorded) -> None:
    recorded.write()
    for page in pages():
        write_atomically(page, filled(page.read_text("utf-8"), recorded))


def run(sweep: str, out: Path, hardware: str) -> bool:
    """Whether all jobs succeeded. Those that finished are recorded in any case."""
    print(f"\nzoo -m {sweep}", flush=True)
    command = [sys.executable, "-m", "zoo", "-m", *sweep.split(), "logger=none", f"out={out}"]
    try:
        return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0
    finally:
        store(with_jobs(Recorded.read(), [out], hardware))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="of jobs to record")
    parser.add_argument("--hardware", help="the machine that runs, or ran, the jobs")
    parser.add_argument("--run", nargs="*", metavar="PIECE", help=f"of {', '.join(PIECES)}; or all")
    parser.add_argument("--again", action="store_true", help="also run what is recorded")
    parser.add_argument("--out", type=Path, default=Path("outputs/results"), help="for --run")
    parser.add_argument("--list", action="store_true", help="count the jobs that each sweep lacks")
    parser.add_argument("--bench", nargs="+", default=[], metavar="NAME", help="as in epoch_speed")
    options = parser.parse_args()
    if (options.folders or options.bench or options.run is not None) and not options.hardware:
        parser.error("say with --hardware which machine runs the jobs")
    if unknown := set(options.run or ()) - PIECES.keys():
        parser.error(f"there is no piece {unknown.pop()}; choose from {', '.join(PIECES)}")
    if absent := [folder for folder in options.folders if not any(folder.rglob(RESULT))]:
        parser.error(f"there is no finished job under {absent[0]}")
    if options.list:
        recorded = Recorded.read()
        for piece, sweeps in PIECES.items():
            for sweep in sweeps:
                print(f"{piece:10} {lacking(recorded, sweep):3}  {sweep}")
        return 0
    recorded = with_jobs(Recorded.read(), options.folders, options.hardware)
    for name in options.bench:
        recorded = with_benchmark(recorded, FOLDER / f"{name}.py", options.hardware)
        recorded.write()
    store(recorded)
    succeeded = [
        run(sweep, options.out / piece, options.hardware)
        for piece in ([] if options.run is None else options.run or PIECES)
        for sweep in PIECES[piece]
        if options.again or lacking(Recorded.read(), sweep)
    ]
    return 0 if all(succeeded) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UserError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")
