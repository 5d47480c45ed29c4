"""`zoo compare`, and the total of a manifest's program, with the shipped cost model."""

import json
from pathlib import Path

import pytest

import zoo

LAUNCH = "--global", "4M", "--wgsize", 256, "--devices", "tesla_t4"
KERNEL = """kernel void %s(global const float* in, global float* out) {
    const int i = get_global_id(0);
    out[i] = %s;
}
"""
COPY, GATHER = KERNEL % ("copy", "in[i]"), KERNEL % ("copy", "in[32 * i] + in[32 * i + 16]")
ENTRY = """  - source: %s
    sizes: %s
    global: [n]
    wgsizes: [%s]
    launches: %s
    args: {in: "%s float[32 * n]", out: "device float[n]"}
"""


@pytest.fixture(autouse=True)
def files(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("old.cl").write_text(COPY + KERNEL % ("gone", 1))
    Path("new.cl").write_text(f"// Edited.\n{GATHER}")
    Path("same.cl").write_text(f"// Only moved.\n\n{COPY}")


def manifest(name, *entries):
    Path(name).write_text("kernels:\n" + "".join(ENTRY % entry for entry in entries))
    return name


def test_the_ratio_is_that_of_predicts_times_and_the_edited_line_is_named(cli, predict):
    run = cli("compare", "old.cl", "new.cl", *LAUNCH, "--json")
    (answered,) = json.loads(run.stdout)
    assert run.returncode == 0 and "Only the old side has gone" in run.stderr
    (old,), (new,) = (predict(file, *LAUNCH, "--kernel", "copy") for file in ("old.cl", "new.cl"))
    assert (answered["kernel"], answered["old"].keys()) == ("copy", old.keys())
    ratio = new["estimates"]["tesla_t4"] / old["estimates"]["tesla_t4"]
    low, high = answered["intervals"]["tesla_t4"]
    assert answered["ratios"] == {"tesla_t4": pytest.approx(ratio)} and low < ratio < high
    assert answered["counts"]["bytes read"] == [4 * 2**22, 8 * 2**22]
    worst = answered["lines"][0]
    assert (worst["old_line"], worst["new_line"]) == (None, 4) and worst["changes"]["tesla_t4"] > 0


def test_identical_code_gives_exactly_1(cli):
    (answered,) = zoo.compare("old.cl", "same.cl", global_size="4M")
    assert answered.ratios == {"CPU": 1, "GPU": 1} and answered.intervals["GPU"] == (1, 1)
    assert not answered.counts and not answered.lines
    assert cli("compare", "old.cl", "same.cl", *LAUNCH, "--max-slowdown", "0%").returncode == 0


def test_a_slowdown_past_the_limit_fails_the_check_and_markdown_keeps_code_as_text(cli):
    check = *LAUNCH, "--max-slowdown", "10%", "--format", "markdown"
    slower = cli("compare", "old.cl", "new.cl", *check)
    assert slower.returncode == 1 and "passes the limit of 10%" in slower.stdout
    assert "| tesla_t4 |" in slower.stdout and r"in[32 \* i]" in slower.stdout
    assert cli("compare", "new.cl", "old.cl", *check).returncode == 0
    assert cli("compare", "old.cl", "new.cl", *LAUNCH, "--max-slowdown", "1000x").returncode == 0


def test_manifests_are_matched_by_kernel_and_size_and_may_differ_in_their_launch(cli):
    old = manifest("old.yaml", ("same.cl", "[64K, 1M]", 256, 1, "device"))
    new = manifest("new.yaml", ("same.cl", "[1M, 2M]", 2048, 1, "device"))
    devices = "--devices", "tesla_t4,amd_ryzen_7_3700x"
    run = cli("compare", old, new, *devices, "--max-slowdown", "1000x", "--json")
    (answered,) = json.loads(run.stdout)
    assert (answered["new"]["size"], list(answered["ratios"])) == (
        "n=1048576",
        ["amd_ryzen_7_3700x"],
    )
    assert run.returncode == 1 and "on tesla_t4, the new version cannot run" in run.stderr
    assert "Only the new side has copy, n=2097152" in run.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("old.cl other.cl --global 1M --max-slowdown 10%", "no kernel in common"),
        ("old.cl broken.cl --global 1M --max-slowdown 10%", "does not compile"),
        ("old.cl new.cl --global 1M --wgsize 2048 --devices tesla_t4", "cannot run"),
        ("old.cl new.cl", "need one launch"),
        ("old.cl new.yaml --global 1M", "not one of each"),
        ("old.cl new.cl --global 1M --max-slowdown 10", "such as 10%"),
        ("old.cl new.cl --global 1M --json --format markdown", "two formats"),
    ],
)
def test_comparing_nothing_never_passes(cli, options, cause):
    Path("other.cl").write_text(KERNEL % ("other", 1))
    Path("broken.cl").write_text(KERNEL % ("copy", "nonsense"))
    run = cli("compare", *options.split())
    assert (run.returncode, run.stdout) == (2, "") and cause in run.stderr


def test_a_program_has_a_total_and_its_kernels_are_ranked_by_their_share(cli, predict):
    Path("often.cl").write_text(KERNEL % ("often", "in[32 * i]"))
    entries = ("same.cl", "[64K]", 256, 1, "in"), ("often.cl", "[64K]", 256, "n // 64", "device")
    once, often = predict(manifest("p.yaml", *entries), "--devices", "tesla_t4")
    assert (once["transfer"], often["transfer"], often["launch"]["launches"]) == (2**23, 0, 1024)
    (stated,) = predict("often.cl", *LAUNCH[2:], "--global", "64K", "--launches", 1024)
    assert often["estimates"] == pytest.approx(stated["estimates"])
    total = once["estimates"]["tesla_t4"] + often["estimates"]["tesla_t4"]
    assert once["program"]["totals"] == {"tesla_t4": pytest.approx(total)}
    ending = cli("predict", "p.yaml", "--devices", "tesla_t4").stdout.splitlines()[-3:]
    assert [line.split()[0] for line in ending] == ["often", "copy", "total"]


def test_alternative_launches_have_no_total(predict):
    entries = ("same.cl", "[64K]", "64, 256", 1, "in"), ("new.cl", "[64K]", 256, 1, "in")
    assert not any(item["program"] for item in predict(manifest("p.yaml", *entries)))
