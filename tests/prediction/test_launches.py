"""`zoo predict` with a launch, from tiny checkpoints that are really trained on invented costs."""

import json
import math
import shlex
import subprocess
import sys
from dataclasses import asdict, replace

import pytest
from checkpoint_parts import AHEAD, BLUR, EXAMPLES, SAXPY, forest, labelled, trained
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.cli import figures
from zoo.devices.catalogue import calibrated_dir, find_profile
from zoo.devices.profile import to_json
from zoo.formats.manifest import read_manifest
from zoo.frontend.source import read_source
from zoo.kernel import Kernel
from zoo.prediction.checking import Check
from zoo.pretrained import save
from zoo.pretrained.card import OtherScore
from zoo.pretrained.publish import publish
from zoo.results.crossover import crossings

GEMM, GRAVITY, LAB = (EXAMPLES / name for name in ("gemm.cl", "gravity.cl", "lab.yaml"))
GPU, CPU = "tesla_v100", "amd_ryzen_7_3700x"
PAIR = "--devices", f"{GPU},{CPU}"
LARGE = GEMM, "--global", "4096x4096", "--wgsize", "16x16", "--arg", "n=4096", "--transfer", "192M"
SMALL = SAXPY, "--global", "1M", "--arg", "n=1M", "--transfer", "12M"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launches")
    lines = [
        f"{file},{file.stem},{n},64,n={n},{12 * n},64,{0.03 + work(n) / 3e6},{0.05 + work(n) / 1e8}"
        for file, work in ((SAXPY, float), (GRAVITY, lambda n: n * n), (GEMM, lambda n: n * n / 4))
        for n in (64, 256, 4096, 16384)
    ]
    heads = "source,application,global,local,args,transfer,wgsize,runtime_cpu,runtime_gpu"
    (folder / "times.csv").write_text("\n".join([heads, *lines]))
    data = f"datamodule.path={folder / 'times.csv'}", "representation=work"
    devices = "datamodule.devices={cpu:intel_core_i5_4570,gpu:geforce_gtx_980}"
    roofline = labelled(trained("roofline", "devmap", *data, devices), platform="nvidia")
    trees = trained("forest", "devmap", *data, "model.trees=5")
    lines = [f"{line.rsplit(',', 2)[0]},{line.split(',')[-1]},0.4,0.3" for line in lines[:8]]
    heads = heads.replace("runtime_cpu,runtime_gpu", "runtime_1,runtime_2,runtime_4")
    (folder / "factors.csv").write_text("\n".join([heads, *lines]))
    data = f"datamodule.path={folder / 'factors.csv'}", "representation.factors=[2,4]"
    factors = trained("roofline", "coarsening", *data, "datamodule.devices=intel_core_i5_4570")
    checkpoints = [
        factors,
        roofline,
        labelled(roofline, task="fpga_energy", unit="J", platform="stratix5_gtx980"),
        labelled(trees, platform="nvidia", model="trees", score=replace(AHEAD, speedup=1.2)),
        labelled(forest(), platform="nvidia"),
    ]
    for checkpoint in checkpoints:
        save(checkpoint, folder / checkpoint.name)
    publish([folder / checkpoint.name for checkpoint in checkpoints], folder / "index")
    return folder / "index"


@pytest.fixture(autouse=True)
def environment(index, monkeypatch, tmp_path):
    monkeypatch.setenv("ZOO_CHECKPOINTS", str(index))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


def profile_file(path, name=GPU, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(to_json(replace(find_profile(name), **changes)))
    return path


def test_each_device_gets_a_time_an_interval_and_a_limit(predict):
    (answered,) = predict(*LARGE, *PAIR)
    assert (answered["prediction"], answered["unit"], answered["warnings"]) == (GPU, "ms", [])
    asked = {
        "global_size": [4096, 4096],
        "local_size": [16, 16],
        "args": {"n": 4096},
        "transfer": 192 * 2**20,
        "launches": 1,
        "trips": {},
    }
    assert {key: answered["launch"][key] for key in asked} == asked
    assert "lines" not in answered
    assert sum(answered["probabilities"].values()) == pytest.approx(1)
    for name in (GPU, CPU):
        low, high = answered["intervals"][name]
        assert (
            2 * 4096**3 / find_profile(name).gflops / 1e6
            <= low
            < answered["estimates"][name]
            < high
        )
        assert answered["limits"][name] in ("memory", "compute", "latency")


def test_the_answer_without_torch_is_that_of_the_model_that_was_scored():
    checkpoint = zoo.load("roofline")
    (answered,) = zoo.predict(SAXPY, checkpoint, global_size=4096, args={"n": 4096}, transfer=2**15)
    values = checkpoint.representation.evaluate([(Kernel(read_source(SAXPY)), answered.launch)])
    scored = checkpoint.predictor.answer(values, [{"transfer": 2**15, "wgsize": 0}])
    assert list(answered.estimates.values()) == pytest.approx(scored.estimates[0], rel=1e-4)
    assert list(answered.probabilities.values()) == pytest.approx(scored.probabilities[0], abs=1e-4)


def test_the_text_has_the_verdict_and_the_costliest_line(cli, predict):
    (answered,) = predict(*LARGE, *PAIR, "--explain")
    for name in (GPU, CPU):
        assert sum(line["shares"][name] for line in answered["lines"]) == pytest.approx(1)
    worst = max(answered["lines"], key=lambda line: line["shares"][CPU])
    assert (worst["file"], worst["line"]) == (str(GEMM), 8)
    run = cli("predict", *LARGE, *PAIR, "--explain")
    assert (run.returncode, run.stderr) == (0, "")
    assert (
        figures.estimate(answered["estimates"][GPU], answered["intervals"][GPU], "ms")[1]
        in run.stdout
    )
    for text in (f"{GPU} is the fastest", "sum += a[row * n + k]", "copying", "no timings of"):
        assert text in run.stdout


def test_a_line_of_a_header_is_shown_with_its_file(predict, tmp_path):
    (tmp_path / "slow.h").write_text("float slow(float x) {\n  return pow(x, sin(x));\n}\n")
    path = tmp_path / "k.cl"
    path.write_text('#include "slow.h"\nkernel void k(global float* a) { *a = slow(*a); }')
    (answered,) = predict(path, "--global", "1M", "--devices", CPU, "--explain")
    (line,) = (line for line in answered["lines"] if line["file"].endswith("slow.h"))
    assert (line["line"], line["source"]) == (2, "return pow(x, sin(x));")


def test_launches_repeat_the_kernel_but_not_the_copy(predict):
    (once,), (often,) = predict(*SMALL, *PAIR), predict(*SMALL, *PAIR, "--launches", 100)
    time, copy = once["estimates"][GPU], once["breakdown"][GPU]["transfer"]
    assert once["limits"][GPU] == "transfer"
    assert often["estimates"][GPU] == pytest.approx(time * (copy + 100 * (1 - copy)), rel=0.02)


def test_trips_stand_in_for_an_argument(predict):
    (stated,) = predict(GRAVITY, "--global", "64K", *PAIR, "--trips", "7=64K", "--transfer", 0)
    (known,) = predict(GRAVITY, "--global", "64K", *PAIR, "--arg", "n=64K", "--transfer", 0)
    assert known["warnings"] == stated["warnings"] == []
    assert stated["estimates"] == pytest.approx(known["estimates"], rel=0.2)


def test_a_named_checkpoint_answers_for_calibrated_devices_or_else_its_own(cli, predict):
    asked = *SMALL, "--checkpoint", "roofline"
    assert "GTX 980" in cli("predict", *asked).stdout
    profile_file(calibrated_dir() / "mine.json")
    (answered,) = predict(*asked)
    assert list(answered["estimates"]) == ["mine"] and "calibrated" in answered["warnings"][0]


def test_a_device_keeps_what_was_learned_of_it_under_any_name(predict):
    (mine,) = predict(*SMALL, "--platform", "nvidia")
    (named,) = predict(*SMALL, "--devices", "intel_core_i5_4570,GeForce-GTX-980")
    assert list(named["estimates"].values()) == list(mine["estimates"].values())
    assert not named["notes"]


def test_like_devices_are_a_close_call(cli, predict, tmp_path):
    twin = profile_file(tmp_path / "My,Twin.json", copy_gbps=11.0)
    asked = *SMALL, "--devices", GPU, "--devices", twin
    assert predict(*asked)[0]["close_to"] == ["My,Twin"]
    assert "Close call" in cli("predict", *asked).stdout
    assert predict(*LARGE, *PAIR)[0]["close_to"] == []


def test_a_device_that_cannot_run_the_work_group_is_named_and_never_chosen(cli, predict, tmp_path):
    asked = GRAVITY, "--global", "1M", "--arg", "n=1M", "--wgsize", 2048
    (answered,) = predict(*asked, *PAIR)
    assert (answered["prediction"], answered["probabilities"][GPU]) == (CPU, 0)
    assert any(f"{GPU} cannot run" in warning for warning in answered["warnings"])
    alone = cli("predict", *asked, "--devices", GPU)
    assert alone.returncode == 2 and "1024" in alone.stderr
    (tmp_path / "k.cl").write_text("kernel void k(local int* s) { s[get_local_id(0)] = 1; }")
    (answered,) = predict("k.cl", "--global", 64, "--arg", "s=128K", *PAIR)
    assert list(answered["estimates"]) == [CPU]


def test_among_several_kernels_an_argument_goes_to_those_that_have_it(cli, predict):
    asked = "--global", "1Kx1K", "--arg", "width=1K", "--arg", "height=1K", *PAIR
    rows, columns, saxpy = predict(BLUR, SAXPY, *asked, "--arg", "n=1K")
    assert [list(item["launch"]["args"]) for item in (rows, columns, saxpy)] == [
        ["width"],
        ["width", "height"],
        ["n"],
    ]
    assert cli("predict", BLUR, SAXPY, *asked, "--arg", "depth=1").returncode == 2
    among = cli("predict", "gone.cl", *SMALL, "--json")
    assert (among.returncode, len(json.loads(among.stdout))) == (1, 1)


def test_energy_is_time_by_power(cli, predict, tmp_path):
    (times,), (joules,) = predict(*LARGE, *PAIR), predict(*LARGE, *PAIR, "--task", "fpga_energy")
    assert joules["unit"] == "J"
    assert joules["estimates"][GPU] == pytest.approx(times["estimates"][GPU] / 1e3 * 250)
    unknown = profile_file(tmp_path / "a.json", watts=None)
    run = cli("predict", *LARGE, "--task", "fpga_energy", "--devices", unknown)
    assert run.returncode == 2 and "watts" in run.stderr


def test_coarsening_gives_a_gain_and_a_command_that_runs(cli, predict):
    asked = *LARGE[:-2], "--task", "coarsening", "--devices", GPU, "-DUNUSED=a b"
    asked = *asked, "--dimension", 1
    (answered,) = predict(*asked)
    times, gain = answered["estimates"], answered["coarsening"]
    assert gain["gains"] == pytest.approx({factor: times["1"] / times[factor] for factor in "124"})
    low, high = gain["intervals"][gain["factor"]]
    assert low < gain["gains"][gain["factor"]] < high
    assert answered["prediction"] == (gain["factor"] if low > 1 else "1")
    assert "sum_1" in cli(*shlex.split(gain["command"])[1:]).stdout
    text = cli("predict", *asked, "--explain").stdout
    assert gain["command"] in text and "--factors" in text and "unvalidated" in text
    (usual,) = predict(*LARGE[:-2], "--task", "coarsening")
    assert usual["coarsening"]["intervals"][usual["prediction"]][0] >= 1
    assert cli("predict", *asked, "--devices", CPU).returncode == 2
    assert cli("predict", *asked, "--trips", "7=10").returncode == 2


@pytest.mark.parametrize("confidence", [0, 0.6, 0.99])
def test_the_factor_that_is_answered_is_the_one_that_was_scored(index, confidence):
    data = f"datamodule.path={index.parent / 'factors.csv'}", "representation.factors=[2,4]"
    settings = "datamodule.devices=intel_core_i5_4570", f"task.confidence={confidence}"
    checkpoint = trained("roofline", "coarsening", *data, *settings)
    for file, size in ((GEMM, (512, 512)), (GRAVITY, 4096), (SAXPY, 64), (SAXPY, 2**20)):
        (answered,) = zoo.predict(file, checkpoint, global_size=size, args={"n": 512})
        values = checkpoint.representation.evaluate([(Kernel(read_source(file)), answered.launch)])
        scored = checkpoint.predictor.answer(values, [{"transfer": 0, "wgsize": 0}])
        assert answered.prediction == "124"[scored.choices[0]]
        chances = list(answered.probabilities.values())
        assert chances == pytest.approx(scored.probabilities[0], abs=1e-4)


def test_coarsening_keeps_factor_1_where_no_other_fits(cli, predict):
    (answered,) = predict(GRAVITY, "--global", 63, "--arg", "n=63", "--task", "coarsening")
    assert (answered["prediction"], list(answered["estimates"])) == ("1", ["1"])
    assert any("not a multiple of the factor 2" in warning for warning in answered["warnings"])
    assert "gain of 4" in cli("predict", LAB, "--task", "coarsening", "--kernel", "gravity").stdout


def test_a_forest_on_work_answers_a_launch(cli, predict):
    asked = GRAVITY, "--checkpoint", "trees", "--wgsize", 64, "--global"
    (small,) = predict(*asked, 64, "--arg", "n=64", "--transfer", 768)
    (large,) = predict(*asked, "16K", "--arg", "n=16K", "--transfer", "192K")
    assert (small["prediction"], large["prediction"]) == ("CPU", "GPU")
    assert "probability" in cli("predict", *asked, 64, "--arg", "n=64").stdout


def test_a_manifest_is_answered_in_order_with_its_buffers_as_the_transfer(predict):
    answered = predict(LAB, *PAIR)
    sizes = [f"n={16 << step}" for step in range(6)] + [f"n={64 << 2 * step}" for step in range(4)]
    assert [item["size"] for item in answered] == sizes
    asked = "--global", "64x64", "--wgsize", "16x16", "--arg", "n=64", "--transfer", 3 * 4 * 64**2
    assert answered[2]["estimates"] == pytest.approx(predict(GEMM, *asked, *PAIR)[0]["estimates"])
    assert len(predict(LAB, *PAIR, "--kernel", "gravity")) == 4


def test_measured_times_stand_beside_the_estimates_and_in_the_plot(cli, predict, tmp_path):
    answered, cases = predict(LAB), read_manifest(LAB)
    heads = ["source", "kernel", *cases[0].cells, "unit", "runtime_cpu", "runtime_gpu"]
    lines = [
        [item["file"], item["kernel"], *case.cells.values(), "ms"]
        + [repr(20 * time) for time in item["estimates"].values()]
        for case, item in zip(cases[:-1], answered, strict=False)
    ]
    (tmp_path / "m.csv").write_text("\n".join(map(",".join, [heads, *lines])))
    run = cli("predict", LAB, "--measured", "m.csv", "--plot", "times.svg")
    assert "a factor of 20.00, and 0% lie inside" in run.stdout
    assert "right for 9 of 9" in run.stdout and "no times for 1 of the 10" in run.stderr
    drawn = (tmp_path / "times.svg").read_text()
    assert "GPU, measured" in drawn and "crossover" in drawn
    for options, cause in {("--plot", "m.csv"): "input", PAIR: "the times of cpu and gpu"}.items():
        run = cli("predict", LAB, "--measured", "m.csv", *options)
        assert run.returncode == 2 and cause in run.stderr


def test_the_check_counts_a_wrong_choice_at_its_cost():
    (answered,) = zoo.predict(GEMM, global_size=(4096, 4096), args={"n": 4096}, devices=[GPU, CPU])
    check = Check.of([(answered, answered.estimates), (answered, {GPU: 4e-9, CPU: 1e-9})])
    assert (check.times, check.inside, check.launches, check.right) == (4, 2, 2, 1)
    assert check.slowdown == pytest.approx(2)


def test_a_crossover_lies_where_the_lines_meet():
    flat = [(size, 10, 0, 0, math.nan) for size in (1, 100, 1000)]
    rising = [(size, size, 0, 0, math.nan) for size in (1, 100, 1000)]
    assert list(crossings({"a": flat, "b": rising})) == [pytest.approx(10)]


@given(st.floats(1e-5, 1e12), st.floats(1.01, 20))
def test_a_printed_time_is_near_its_value_and_has_at_most_two_digits(value, error):
    shown, _ = figures.estimate(value, (value / error, value * error), "ms")
    number, unit = shown.replace(",", "").split()
    size = {"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3, "min": 6e4, "h": 3.6e6}[unit]
    assert float(number) * size == pytest.approx(value, rel=0.05 if error < 2.99 else 0.34)
    assert len(number.replace(".", "").strip("0")) <= (2 if error < 3.01 else 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--global 64 --arg m=1", "Unknown argument 'm'"),
        ("--global 64 --arg n=0.5", "does not fit"),
        ("--global 64 --arg n=4G", "does not fit"),
        ("--global 64 --arg n", "a name and a number"),
        ("--global 100 --wgsize 64", "Round it up to 128"),
        ("--global 64x0", "from 1 up"),
        ("--global 64 --wgsize 0", "from 1 up"),
        ("--global 64 --launches 0", "less than 1"),
        ("--global 64 --trips 3=10", "no loop"),
        ("--global 64 --trips 3", "a loop's line and a count"),
        ("--global 64 --trips 3=-1", "negative"),
        ("--global 64 --devices tesla_v10", "nearest names are tesla_v100"),
        ("--global 64 --devices ,", "names no device"),
        ("--global 64 --devices broken.json", "not valid JSON"),
        ("--global 64 --checkpoint forest", "cannot use a launch"),
        ("--global 64 --checkpoint trees --explain", "cannot use --explain"),
        ("--global 64 --checkpoint trees --devices tesla_t4", "cannot use --devices"),
        ("--global 64 --measured a.csv", "needs a manifest"),
        ("--transfer 1M --arg n=1 --checkpoint forest", "cannot use --arg"),
        ("--transfer 1M --checkpoint forest --explain", "cannot use --explain"),
        ("--global 64 --dimension 1", "--task coarsening"),
    ],
)
def test_a_bad_launch_names_its_cause(cli, tmp_path, options, cause):
    (tmp_path / "broken.json").write_text("{")
    run = cli("predict", SAXPY, *options.split())
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--global 64", "Leave out --global"),
        ("-DN=1", "Leave out compiler flags"),
        ("other.cl", "no other file"),
        ("--kernel gem", "Did you mean gemm?"),
        ("--plot a.txt", ".svg, .png or .pdf"),
        ("--plot a.svg --checkpoint trees", "needs estimates"),
        ("--measured m.csv --launches 2", "leave out --launches"),
    ],
)
def test_an_option_that_a_manifest_cannot_obey_is_refused(cli, options, cause):
    run = cli("predict", LAB, *options.split())
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr


def test_a_launch_of_2_to_the_40_work_items_is_answered(predict):
    (answered,) = predict(GRAVITY, "--global", "1T", "--arg", "n=1", *PAIR)
    assert answered["estimates"][CPU] > 2**40 * 16 / find_profile(CPU).memory_gbps / 1e6
    assert GPU not in answered["estimates"], "Its memory cannot hold them."


def test_python_gives_what_the_command_line_prints(predict):
    asked = {"global_size": (4096, 4096), "wgsize": (16, 16), "args": {"n": 4096}, "explain": True}
    (answered,) = zoo.predict(GEMM, transfer=192 * 2**20, devices=[GPU, CPU], **asked)
    assert [json.loads(json.dumps(asdict(answered)))] == predict(*LARGE, *PAIR, "--explain")
    assert len(zoo.predict(LAB, devices=GPU)) == 10
    for mistake in ({"args": {"n": math.nan}}, {"args": "n=1"}, {"wgsize": (1.5,)}):
        with pytest.raises(zoo.UserError):
            zoo.predict(SAXPY, global_size=64, **mistake)


def test_inspect_counts_the_launch(cli):
    run = cli("inspect", GEMM, "-r", "work", "--global", "8x8", "--arg", "n=8", "--json")
    answered = json.loads(run.stdout)[0]["features"]
    counts = [answered[name] for name in ("items", "flops", "bytes_read", "bytes_written")]
    assert counts == [64, 2 * 8**3, 8 * 8**3, 4 * 64]
    assert cli("inspect", GEMM, "-r", "work").returncode == 2
    assert cli("inspect", GEMM, "-r", "traits", "--global", 8).returncode == 2


def test_the_form_without_a_launch_owns_up(cli, tmp_path):
    save(labelled(forest(), other_scores=(OtherScore("clgen", 1200, 0.5, 0.62),)), tmp_path / "a")
    said = cli("predict", SAXPY, "--checkpoint", tmp_path / "a", "--transfer", "1M").stderr
    assert "50% of the 1,200 launches of clgen (one fixed choice: 62%)" in said
    save(forest("coarsening"), tmp_path / "c")
    said = cli("predict", SAXPY, "--checkpoint", tmp_path / "c").stdout
    assert f"zoo coarsen {SAXPY} --factor 4" in said and "zoo measure" in said
    rough = labelled(forest("fpga_energy"), score=replace(AHEAD, error_factor=6.5))
    save(rough, tmp_path / "b")
    assert "factor of 6.5" in cli("predict", SAXPY, "--checkpoint", tmp_path / "b").stdout


def test_an_answer_for_a_launch_imports_neither_torch_nor_lightning():
    script = f"""
import sys, zoo
from zoo.cli.main import main
assert main(["predict", {str(GEMM)!r}, "--transfer", "4M", "--explain"]) == 0
assert main(["inspect", {str(GEMM)!r}, "--global", "64x64", "-r", "work"]) == 0
assert len(zoo.predict({str(LAB)!r})) == 10
heavy = "torch", "pytorch_lightning", "hydra", "sklearn", "scipy", "matplotlib", "pyopencl"
assert not sys.modules.keys() & heavy, sys.modules.keys() & heavy
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
