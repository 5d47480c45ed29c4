"""The rules are tested on kernels written for the purpose, damaged as the published ones are."""

import re

import pytest

from zoo.datamodules.coarsening import Coarsening
from zoo.datamodules.cummins import code_of
from zoo.datamodules.devmap import Devmap
from zoo.datamodules.repairs import cache, rules
from zoo.datamodules.repairs.rules import repair
from zoo.errors import UserError
from zoo.frontend.clang import diagnose
from zoo.kernel import Source
from zoo.representations.ast import SyntaxGraph
from zoo.representations.extraction import extract_all

HEAD = "__kernel void A(__global float* a, __local int* b, int c) {\n"


def kernel(body):
    return Source(f"{HEAD}  {body}\n}}\n", flags=("-cl-std=CL1.2",))


def test_a_sound_kernel_is_left_as_it_is():
    source = kernel("a[c] = fabs(a[0]);")
    assert repair(source) == rules.Repaired(source, ())


@pytest.mark.parametrize(
    ("body", "prototypes"),
    [
        ("B(a, b, min(c, 1));", ["void B(__global float *, __local int *, int);"]),
        ("a[0] = B(a[1], 0.5);", ["float B(float, double);"]),
        ("const uint d = B();", ["uint B(void);"]),
        ("float4 d; d = B(d, &d) * d;", ["float4 B(float4, __private float4 *);"]),
        ("a[B(c)] = 0;", ["int B(int);"]),
        ("if (B(c)) *(a + C(c)) = 0;", ["int C(int);", "int B(int);"]),
        ("a[0] = B(C(c)); a[1] = B(a[2]);", ["float B(float);", "float C(int);"]),
    ],
)
def test_a_lost_helper_becomes_an_external_function_of_the_types_in_use(body, prototypes):
    repaired = repair(kernel(body))
    assert set(repaired.repairs) == {f"declared {prototype}" for prototype in prototypes}
    assert repaired.source.text.endswith(kernel(body).text)
    assert diagnose(repaired.source) == []


@pytest.mark.parametrize("arguments", ["c", "a, b, c"], ids=["misfit", "compiles"])
def test_a_call_to_the_kernels_own_name_does_not_stay_recursion(arguments):
    text = repair(kernel(f"A({arguments});")).source.text
    assert text.endswith(kernel(f"A_helper({arguments});").text)


@pytest.mark.parametrize(
    ("damaged", "sound"),
    [
        ("a[0] = __clc_pow(__clc_ceil(a[1]), 2.0f);", "a[0] = pow(ceil(a[1]), 2.0f);"),
        (
            "float2 d = 1; float2 e = (float2)(dy, dx);",
            "float2 d = 1; float2 e = (float2)(d.y, d.x);",
        ),
        (
            "int2 d = (int2)(b(c)*3], b(c/2)+1]);",
            "int2 d = (int2)(b[(c)*3], b[(c/2)+1]);",
        ),
        (
            "if (c) { __local int d[4]; d[c] = 1; }",
            "__local int d[4];\n  if (c) { d[c] = 1; }",
        ),
    ],
)
def test_damaged_text_is_restored_and_the_repair_recorded(damaged, sound):
    repaired = repair(kernel(damaged))
    assert repaired.source == kernel(sound)
    assert repaired.repairs


def test_a_lost_constant_gets_its_value_from_the_table():
    assert repair(kernel("b[FLAGS] = B(ACCEL);")).source.text.splitlines()[:3] == [
        "enum { ACCEL = 2 };",
        "enum { FLAGS = 19 };",
        "int B(int);",
    ]


@pytest.mark.parametrize("body", ["a[0] = nowhere;", "a[0] = index;", "a[0] = ;"])
def test_damage_that_no_rule_knows_is_an_error_and_not_a_guess(body):
    with pytest.raises(UserError, match=r"Cannot repair the published source kernel\.cl"):
        repair(kernel(body))


def test_later_jobs_start_no_compiler_until_the_rules_change(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path))
    sources = [kernel("B(c);"), kernel("a[0] = 1;")]
    first, checksums = cache.repair_all(sources), Devmap().checksums()
    min(tmp_path.glob("repairs/*")).write_text('{"text": "cut sh')
    assert cache.repair_all(sources) == first

    def no_compiler(source):
        raise AssertionError("compiled")

    monkeypatch.setattr(rules, "diagnose", no_compiler)
    assert cache.repair_all(sources) == first
    monkeypatch.setattr(rules, "VERSION", rules.VERSION + 1)
    assert Devmap().checksums() != checksums
    with pytest.raises(AssertionError, match="compiled"):
        cache.repair_all(sources)


@pytest.mark.published
@pytest.mark.parametrize(
    ("data", "sources", "names", "rows"), [(Devmap, 247, 60, 184), (Coarsening, 16, 3, 3)]
)
def test_every_published_source_compiles_and_keeps_its_statements(data, sources, names, rows):
    data = data()
    table, repairs = data.table(data.platforms[0]), data.repairs()
    assert (len(repairs), sum(row.name in repairs for row in table.rows)) == (names, rows)
    published = {code_of(line): line["src"] for _, line in data.named_lines()}
    assert len(published) == sources
    kernels = data.kernels(list(published))
    for text, repaired in zip(published.values(), kernels, strict=True):
        body = repaired.source.text[repaired.source.text.index("__kernel") :]
        assert body.count(";") == text.count(";")
        assert len(re.findall(r"\bA\(", body)) == 1
    # The IR path has compiled each of them by now. libclang is another version of clang.
    assert [
        tree for tree in extract_all(SyntaxGraph(), kernels) if isinstance(tree, UserError)
    ] == []
