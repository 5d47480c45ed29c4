"""Make the parts of the manual that come from the product itself: `python docs/generate.py`.

A line `<!-- output -->` stands between a block of commands and a block with what the last of them
prints. `<!-- picture COMMAND -->` runs a command that draws a picture, and the table of models
follows `<!-- models -->`. The tables of scores are made by `benchmarks/record.py`.
"""

import contextlib
import io
import re
import shlex
from collections import defaultdict
from pathlib import Path

from zoo.cli.main import main
from zoo.jobs.job import Job
from zoo.sweep.configs import Configs

ROOT = Path(__file__).absolute().parents[1]
_OUTPUT = re.compile(r"^(zoo (?:.*\\\n)*.*)(\n```\n\n<!-- output -->\n```\n)(?:(?!```).*\n)*", re.M)


def printed(command: str) -> str:
    """Runs a `zoo` command in the repository, and returns what it prints."""
    with contextlib.chdir(ROOT), contextlib.redirect_stdout(io.StringIO()) as output:
        if main(shlex.split(command.replace("\\\n", ""), comments=True)[1:]):
            raise SystemExit(f"This command of the manual fails: {command}")
    return output.getvalue()


def matrix() -> str:
    """Returns the table of the models and of the representations that each can read."""
    configs = Configs()

    def job(override: str) -> Job:
        (request,) = configs.plan([override]).requests
        return Job(request.config, request.names)

    views = {name: job(f"representation={name}") for name in configs.options("representation")}
    kinds = {name: view.representation.kind for name, view in views.items() if view.representation}
    readers = defaultdict(list)
    for name in configs.options("model"):
        model = job(f"model={name}")
        kind, default = model.model_class.kind, model.names["representation"]
        if not name.endswith("_paper"):
            readers[kind].append(f"`{name}`" + (f" ({default})" if kind else ""))
    lines = ["| Kind | `model=` (its default) | `representation=` |", "|---|---|---|"]
    for kind, models in readers.items():
        fits = ", ".join(view for view in kinds if kinds[view] == kind)
        lines.append(f"| {kind or 'no code'} | {', '.join(models)} | {fits} |")
    return "\n".join(lines)


def filled(page: str) -> str:
    """Returns a page with its commands' outputs and its table of models made again."""
    page = _OUTPUT.sub(lambda block: block[1] + block[2] + printed(block[1]), page)
    return re.sub(r"(<!-- models -->\n)(?:\|.*\n)*", lambda table: f"{table[1]}{matrix()}\n", page)


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


if __name__ == "__main__":
    for path in pages():
        text = path.read_text("utf-8")
        path.write_text(filled(text), "utf-8")
        for picture in re.findall(r"<!-- picture (.*) -->", text):
            printed(picture)
