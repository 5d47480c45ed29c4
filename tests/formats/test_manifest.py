import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.errors import UserError
from zoo.formats.arguments import declare
from zoo.formats.expressions import evaluate
from zoo.formats.fingerprints import match_lines
from zoo.formats.manifest import read_manifest
from zoo.formats.measurements import read_measurements

MANIFEST = """\
kernels:
  - source: scale.cl
    sizes: {rows: [16, 2 ** 5], width: 20}
    global:
      - roundup(width, 8)
      - rows
    wgsizes: [8x4, auto]
    args:
      x: inout float4[rows * width]
      weights: in short[rows]
      factor: float = 1 / rows
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "scale.cl").write_text(
        "kernel void scale(global float4 *x, global short *weights, float factor) {}"
    )

    def run(text, encoding="utf-8"):
        (tmp_path / "manifest.yaml").write_bytes(text.encode(encoding))
        return read_manifest(tmp_path / "manifest.yaml")

    return run


@pytest.mark.parametrize(
    "flags", ["""["-D", "X=1 + 2", "-DY='a'"]""", """-D 'X=1 + 2' "-DY='a'" """]
)
def test_flags_keep_their_grouping_in_a_list_and_in_quotes(read, flags):
    case = read(f"{MANIFEST}    flags: {flags}\n")[0]
    assert case.kernel.source.flags == ("-DX=1 + 2", "-DY='a'")


def test_every_size_meets_every_work_group_size(read):
    cases = read(MANIFEST)
    assert [(case.size, case.global_size, case.wgsize) for case in cases] == [
        ("rows=16 width=20", (24, 16), 32),
        ("rows=16 width=20", (24, 16), 0),
        ("rows=32 width=20", (24, 32), 32),
        ("rows=32 width=20", (24, 32), 0),
    ]
    assert (cases[0].kernel.name, cases[0].application) == ("scale", "scale")
    # 320 float4s in both directions, and 16 shorts in one.
    assert cases[0].transfer == 320 * 16 * 2 + 16 * 2


def test_a_line_whose_fingerprint_was_mangled_is_still_stale_after_an_edit(read, tmp_path):
    case = read(MANIFEST)[0]
    (tmp_path / "times.csv").write_text(
        "source,kernel,runtime_a,runtime_b,code_digest,fingerprint\n"
        f"scale.cl,scale,1,2,{case.code[:16]},1.23E+15\n"
    )
    measured = read_measurements(tmp_path / "times.csv")
    assert not match_lines([case], measured)[0].is_stale
    (tmp_path / "scale.cl").write_text(case.kernel.source.text.replace("{}", "{ *weights = 1; }"))
    assert match_lines(read(MANIFEST)[:1], measured)[0].is_stale


def test_a_manifest_from_windows_reads_the_same(read):
    assert read(MANIFEST.replace("\n", "\r\n"), "utf-16") == read(MANIFEST)


def test_all_faults_are_reported_together_with_their_lines(read):
    with pytest.raises(UserError) as caught:
        read(
            "kernels:\n"
            "  - source: absent.cl\n"
            "    sizes: [64, 128]\n"
            "    global: n\n"
            "    args:\n"
            "      a: in flaot[n]\n"
            "      b: float[n]\n"
            "      c: in int[m]\n"
            "      d: uchar = 300\n"
            "  - source: scale.cl\n"
            "    wgsize: 64\n"
            "  - source: scale.cl\n"
            "  - {source: scale.cl, global: 100, wgsizes: 64, args: {}}\n"
        )
    for expected in [
        "line 2: absent.cl does not exist",
        "line 6: Unknown type 'flaot'. Did you mean float",
        "line 7: Cannot read 'float",
        "line 8: Unknown name 'm'",
        "line 9: '300' gives values that do not fit in uchar",
        "line 11: Unknown key 'wgsize'. Did you mean wgsizes",
        "line 12: this kernel has no global and no args",
        "line 13: the global size 100 does not divide into work-groups of 64",
    ]:
        assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a manifest"),
        ("version: 2\nnovelty: 1\n", "Upgrade kernel-zoo"),
        ("kernels:\n\t- source: a.cl\n", "line 2, is not valid YAML"),
        (MANIFEST + "      x: int = 1\n", "line 12: 'x' is given twice"),
        (MANIFEST.replace("[16,", "[0,"), "whole number from 1 up"),
    ],
)
def test_a_manifest_that_cannot_be_used_names_the_cause(read, text, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        read(text)


@pytest.mark.parametrize(
    "text",
    ["open('x')", "n.real", "[n]", "'n'", "9 ** 9 ** 9", "1 // 0", "min(1)", "(-1) ** 0.5", "n +"],
)
def test_only_arithmetic_is_worked_out(text):
    with pytest.raises(UserError):
        evaluate(text, {"n": 4})


def combine(parts):
    def join(a, symbol, b):
        value = {"+": a[1] + b[1], "-": a[1] - b[1], "*": a[1] * b[1]}[symbol]
        return f"({a[0]} {symbol} {b[0]})", value

    return st.builds(join, parts, st.sampled_from("+-*"), parts)


LEAVES = st.integers(-99, 99).map(lambda value: (str(value), value)) | st.just(("n", 7))


@given(st.recursive(LEAVES, combine, max_leaves=12))
def test_expressions_have_their_arithmetic_value(expression):
    assert evaluate(expression[0], {"n": 7}) == expression[1]


def test_buffers_are_filled_as_declared_and_alike_every_time():
    names = {"n": 500}
    assert declare("starts", "in int[4] = 8 * i", names).data(names).tolist() == [0, 8, 16, 24]
    columns = declare("columns", "in uint[n] = random(2, 5)", names)
    assert set(columns.data(names).tolist()) == {2, 3, 4}
    assert np.array_equal(columns.data(names), columns.data(names))
    assert declare("points", "out float3[n]", names).bytes == 500 * 16


def test_sizes_are_written_as_for_zoo_predict(read):
    cases = read(
        "Kernels:\n"
        "  - {source: scale.cl, sizes: [1M, 1.5 KiB], global: n, wgsizes: 0.5K, args: {}}\n"
        "  - {source: scale.cl, global: 4Kx64, wgsizes: 8 x 8, args: {x: 'in int[2 * 1K]'}}\n"
        "  - {source: scale.cl, sizes: 64x32, global: [nx, ny], args: {x: 'in int[n]'}}\n"
    )
    assert [(case.global_size, case.local_size, case.transfer) for case in cases] == [
        ((2**20,), (512,), 0),
        ((1536,), (512,), 0),
        ((4096, 64), (8, 8), 8192),
        ((64, 32), None, 8192),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kernels: " + "[" * 1000, "line 1: the nesting is too deep: the limit is 20"),
        ("#" * 2**20 + "\n", "the limit is 1 MiB"),
        (MANIFEST.replace("20", "1T * 1T"), "line 3: '1T * 1T' is too large"),
        (MANIFEST.replace("- rows", "- 2 ** 60"), "over 2**60 work-items"),
        (MANIFEST.replace("short[rows]", "short[2 ** 62]"), "the limit is 2**60 bytes"),
        (MANIFEST.replace("short[rows]", "short[rows] = i * 2000"), "do not fit in short"),
        (MANIFEST.replace("- rows", "- 1,024"), "Cannot read the expression '1,024'"),
        (MANIFEST.replace("- rows", "- 16,384"), "a comma is no part of a number"),
        (MANIFEST + '    suite: "a\\0"\n', "line 12: a backslash in double quotes"),
        (MANIFEST + "    suite: \x1b[2J\n", "line 12, has a control character"),
        ("kernels: [{source: scale.cl, sizes: 8x8, global: [n, n], args: {}}]", "Write [nx, ny]"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_manifest_past_a_limit_or_in_doubt_is_refused(read, text, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        read(text)


@pytest.mark.parametrize("key", ["sizes: [1,024]", "sizes: [1,500]", "wgsizes: [1,024]"])
def test_a_comma_that_may_separate_thousands_is_refused(read, key):
    with pytest.raises(UserError, match="could be one number or two"):
        read(f"kernels: [{{source: scale.cl, {key}, global: 4K, args: {{}}}}]")


def test_a_series_without_spaces_is_not_taken_for_thousands(read, caplog):
    cases = read("kernels: [{source: scale.cl, sizes: [64,128,512], global: n, args: {}}]")
    assert [case.global_size for case in cases] == [(64,), (128,), (512,)]
    assert not caplog.messages
