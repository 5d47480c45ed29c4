"""A report as Markdown and as LaTeX. Names are escaped, so they stay plain text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from zoo.results.text_table import TextTable

# An underscore inside a word is no emphasis, and a bracket starts a link only with `(` or `[` next.
_MARKDOWN = re.compile(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|!(?=\[)")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        # At the start of a line these would be read as arguments of the `\\` before them.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)
_RULED = ("static", "published", "size")
_LONGEST_FLOAT = 40
_COLUMN = 62
"""About the characters of small type that fit one column of a two-column page."""
_MOST_FLOATS = 12
"""LaTeX holds only so many floats that it has not placed yet."""
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _markdown_table(table: TextTable) -> Iterator[str]:
    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    rule = ["---" if i < table.names else "---:" for i in range(len(table.header))]
    yield f"{'###' if table.within else '##'} {_markdown(table.title)}"
    yield "\n".join(map(row, [table.header, rule, *(line.cells for line in table.lines)]))
    yield from map(_markdown, table.notes)


def to_markdown(tables: Sequence[TextTable], remarks: Sequence[str]) -> str:
    blocks = [block for table in tables for block in _markdown_table(table)]
    return "\n\n".join([*blocks, *map(_markdown, remarks)]) + "\n"


def _latex(text: str) -> str:
    return text.translate(_LATEX)


def _latex_floats(table: TextTable) -> Iterator[list[str]]:
    """Yields the lines of one float, or of several if the table is longer than a page."""
    best = table.best()

    def row(cells: Iterable[str], number: int = -1) -> str:
        texts = enumerate(map(_latex, cells))
        return (
            " & ".join(rf"\textbf{{{t}}}" if (number, i) in best else t for i, t in texts) + r" \\"
        )

    columns = "l" * table.names + "r" * (len(table.header) - table.names)
    texts = zip(table.header, *(line.cells for line in table.lines), strict=True)
    kind = "table" if sum(max(map(len, column)) + 2 for column in texts) <= _COLUMN else "table*"
    caption = " ".join([": ".join(filter(None, [table.title, table.within])) + ".", *table.notes])
    for part, start in enumerate(range(0, len(table.lines), _LONGEST_FLOAT), start=1):
        body: list[str] = []
        for number, line in enumerate(table.lines[start : start + _LONGEST_FLOAT], start):
            if body and line.kind != table.lines[number - 1].kind and line.kind in _RULED:
                body.append(r"\midrule")
            body.append(row(line.cells, number))
        yield [
            rf"\begin{{{kind}}}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_latex(caption)}}}",
            rf"\label{{tab:{table.label}{f':{part}' * (part > 1)}}}",
            _SHRINK,
            *(rf"\begin{{tabular}}{{{columns}}}", r"\toprule", row(table.header), r"\midrule"),
            *body,
            *(r"\bottomrule", r"\end{tabular}}", rf"\end{{{kind}}}", ""),
        ]


def to_latex(tables: Sequence[TextTable], remarks: Sequence[str]) -> str:
    """Returns tables to `\\input` or copy into a paper. The `remarks` become comments."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}.", *(f"% {remark}" for remark in remarks), ""]
    for count, block in enumerate(block for table in tables for block in _latex_floats(table)):
        if count and count % _MOST_FLOATS == 0:
            lines += [r"\clearpage", ""]
        lines += block
    return "\n".join(lines)
