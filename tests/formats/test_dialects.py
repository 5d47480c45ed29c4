"""Random tables in random dialects are read to the same numbers or refused, never to others."""

import csv
import io
import random

import pytest

from zoo.errors import UserError
from zoo.formats.measurements import read_measurements

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
NOTATIONS = [("", "."), ("", ","), (",", "."), (".", ","), ("\u00a0", ","), ("'", ".")]
TEXTS = ["", "blur", "café", "Bob\u2019s", "a, b; c|d", 'the "big" one', "two\nlines", "#1", "it's"]
TITLES = ["Timings", "Lab 3; March, 2026", "Runtime results,Energy lab", "# source: lab", "", ",,"]


def draw(seed):
    """The rows of a random table, and the file that someone saved it as, with its decimal mark."""
    r = random.Random(seed)
    delimiter, (group, mark) = r.choice(",,;\t|"), r.choice(NOTATIONS)
    if delimiter == "," and group == ".":
        group = ""  # Between commas, a point is the decimal mark by definition.
    places, choices = r.choice([0, 1, 2, 3, 3, 4]), ["cpu", "fpga", "gpu"][: r.randint(2, 3)]

    def number(value, places):
        return f"{value:,.{places}f}".translate({ord(","): group, ord("."): mark})

    names = ["source", "application", "transfer", *(f"runtime_{c}" for c in choices), "notes"]
    order = r.sample(range(len(names)), len(names)) if r.random() < 0.5 else range(len(names))
    rows, lines = [], [[r.choice([str.upper, str.title, str])(name) for name in names]]
    for index in range(r.choice([1, 2, 3, 30])):
        costs = tuple(r.randint(1, 10 ** r.randint(1, 7)) / 10**places for _ in choices)
        source, application = f"kernels/k{index}.cl", r.choice(TEXTS)
        transfer = r.randint(0, 10 ** r.randint(1, 9))
        rows.append((source, application, transfer, costs))
        written = (number(cost, places) for cost in costs)
        lines.append([source, application, number(transfer, 0), *written, r.choice(TEXTS)])
        if r.random() < 0.1:
            lines.append(r.choice([[""] * len(names), lines[0]]))
    text, end = io.StringIO(), r.choice(["\n", "\r\n", "\r"])
    text.writelines(title + end for title in r.sample(TITLES, r.choice([0, 0, 1, 3])))
    quoting, padding = r.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), [""] * r.choice([0, 0, 2])
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([*(line[i] for i in order), *padding] for line in lines)
    content = text.getvalue().replace("\r\n", end)
    return rows, content, r.choice(ENCODINGS), "point" if mark == "." else "comma"


def read(path, decimal=None):
    measured = read_measurements(path, decimal=decimal)
    rows = [
        (
            line.cells["source"],
            line.cells.get("application", ""),
            line.aux.get("transfer"),
            line.costs,
        )
        for line in measured.lines
    ]
    return rows, [fault.message for fault in measured.faults]


@pytest.mark.parametrize("batch", range(4))
def test_a_table_is_read_as_it_was_written_or_the_setting_that_settles_it_is_named(tmp_path, batch):
    path, asked = tmp_path / "times.csv", 0
    for seed in range(batch * 75, (batch + 1) * 75):
        expected, text, encoding, decimal = draw(seed)
        path.write_bytes(text.encode(encoding))
        rows, faults = read(path)
        if faults:
            assert all("datamodule.decimal" in fault for fault in faults), (seed, text)
            rows, faults = read(path, decimal)
            asked += 1
        assert (rows, faults) == (expected, []), (seed, text)
    assert asked < 20


def test_a_number_whose_quotes_were_lost_is_never_read_as_two(tmp_path):
    path, r = tmp_path / "times.csv", random.Random(0)
    for _ in range(100):
        rows = [[r.randint(1, 999) for _ in range(2)] for _ in range(r.randint(1, 4))]
        r.choice(rows)[r.randrange(2)] = r.randint(1000, 10**7)
        empty = r.randint(0, 3)
        header = "source,runtime_a,runtime_b" + "".join(f",note{n}" for n in range(empty))
        path.write_text("\n".join([header, *(f"k.cl,{a:,},{b:,}{',' * empty}" for a, b in rows)]))
        assert read(path)[1], path.read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.cl,1,2\nsource,runtime_a,runtime_b\nb.cl,1,2\n", "a row stands above the header"),
        ("source,runtime_a,runtime_b (n)\na.cl,1,2\n", "'(n)' is no known unit"),
        ("source,runtime_a,runtime_b\na.cl,1e308,2\n", "is too large: the limit is 1e+18"),
        ("source,runtime_a,runtime_b\na.cl,1e-320,2\n", "is too small"),
        ("source,transfer,runtime_a,runtime_b\na.cl,1e300,1,2\n", "transfer '1e300' is too large"),
        ('note,source,runtime_a,runtime_b\n",a.cl,1,2\n",b.cl,1,2\n', "a quote is opened"),
    ],
)
def test_a_line_that_would_be_lost_or_break_a_model_is_a_fault(tmp_path, text, cause):
    (tmp_path / "times.csv").write_text(text)
    assert cause in read(tmp_path / "times.csv")[1][0]


def test_there_is_a_limit_to_the_choices(tmp_path):
    (tmp_path / "times.csv").write_text("source" + "".join(f",runtime_{n}" for n in range(257)))
    with pytest.raises(UserError, match="the limit is 256 choices"):
        read(tmp_path / "times.csv")


def test_flags_lose_a_spreadsheets_guard_and_keep_a_shells_quotes(tmp_path):
    cells = {"'-DN=4": "-DN=4", "'-DA=1 + 2'": "'-DA=1 + 2'", "''-DA=1 + 2'": "'-DA=1 + 2'"}
    lines = "".join(f"a.cl,{cell},1,2\n" for cell in cells)
    (tmp_path / "times.csv").write_text("source,flags,runtime_a,runtime_b\n" + lines)
    measured = read_measurements(tmp_path / "times.csv")
    assert [line.cells["flags"] for line in measured.lines] == list(cells.values())
