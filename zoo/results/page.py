"""A report as one HTML page with no script, and nothing to fetch."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib import resources

from zoo.results.comparison import Report, Section, grouped
from zoo.results.plots import Plot, plots
from zoo.results.tables import cautions, legend, tables
from zoo.results.text_table import TextTable
from zoo.system.text import plain
from zoo.system.words import counted

_FEW_COMMANDS = 20
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _element(tag: str, text: str, **attributes: str) -> str:
    pairs = "".join(f' {name.rstrip("_")}="{escape(v)}"' for name, v in attributes.items() if v)
    return f"<{tag}{pairs}>{escape(plain(text))}</{tag}>"


def _table(table: TextTable) -> Iterator[str]:
    best = table.best()

    def cells(tag: str, texts: Iterable[str], number: int = -1) -> str:
        return "".join(
            _element(
                tag, text, class_="name" if i < table.names else "best" * ((number, i) in best)
            )
            for i, text in enumerate(texts)
        )

    yield f'<div class="scroll"><table>{_element("caption", table.title)}'
    yield f"<thead><tr>{cells('th', table.header)}</tr></thead><tbody>"
    for number, line in enumerate(table.lines):
        yield f'<tr class="{line.kind}">{cells("td", line.cells, number)}</tr>'
    yield "</tbody></table></div>"
    yield from (_element("p", note, class_="muted") for note in table.notes)


def _figure(plot: Plot) -> str:
    image = base64.b64encode(plot.render("svg")).decode()
    return (
        f'<figure><img alt="{escape(plot.caption)}" src="data:image/svg+xml;base64,{image}">'
        f"{_element('figcaption', plot.caption)}</figure>"
    )


def _section(section: Section) -> Iterator[str]:
    main = {table.label for table in tables([section], details=False)}
    everything = tables([section], details=True)
    for table in everything:
        if table.label in main:
            yield from _table(table)
    if details := [table for table in everything if table.label not in main]:
        yield "<details><summary>Intervals and breakdowns</summary>"
        for table in details:
            yield from _table(table)
        yield "</details>"


def _study(sections: Sequence[Section], figures: Sequence[Plot], anchor: str) -> Iterator[str]:
    """Yields the part of the page on one task and data set, split by split."""
    relevant = [plot for plot in figures if plot.sections[0] in sections]
    across = [plot for plot in relevant if len({section.split for section in plot.sections}) > 1]
    yield _element("h2", sections[0].subject)
    yield from map(_figure, across)
    for i, (split, same) in enumerate(grouped(sections, lambda section: section.split).items()):
        yield _element("h3", f"The {split} split", id=f"{anchor}-{i}")
        for part in grouped(same, lambda section: section.variant).values():
            for section in part:
                yield from _section(section)
            yield from (_figure(p) for p in relevant if p not in across and p.sections[0] in part)


def _provenance(report: Report) -> Iterator[str]:
    yield "<h2>Commands and versions</h2>"
    versions = (
        f"{library} {' and '.join(numbers)}" for library, numbers in report.versions.items()
    )
    yield _element("p", f"Run with {', '.join(versions)}.")
    yield f"<details{' open' * (len(report.commands) <= _FEW_COMMANDS)}>"
    yield _element("summary", counted(len(report.commands), "command"))
    yield from (_element("pre", command) for command in report.commands)
    yield "</details>"


def to_html(report: Report) -> str:
    subjects = list(grouped(report.sections, lambda section: section.subject).values())
    figures = plots(report)
    style = resources.files("zoo.results").joinpath("page.css").read_text()
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>kernel-zoo report</title><style>{style}</style></head><body>",
        "<h1>kernel-zoo report</h1>",
        _element("p", f"{counted(report.jobs, 'job')}. {legend(report)[0]}", class_="muted"),
        "<nav>",
    ]
    for n, sections in enumerate(subjects):
        splits = enumerate(dict.fromkeys(section.split for section in sections))
        links = " ".join(_element("a", split, href=f"#s{n}-{i}") for i, split in splits)
        lines.append(f"<p>{_element('b', sections[0].subject)} {links}</p>")
    lines.append("</nav>")
    if warnings := cautions(report):
        lines += ['<div class="cautions">', *(_element("p", text) for text in warnings), "</div>"]
    for n, sections in enumerate(subjects):
        lines += _study(sections, figures, f"s{n}")
    lines += _provenance(report)
    lines += [_element("p", text, class_="muted") for text in legend(report)[1:]]
    return "\n".join([*lines, "</body></html>\n"])
