"""What the shipped checkpoints answer where a user leaves something out, or adds one timing."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from checkpoint_parts import BLUR, EXAMPLES, SAXPY, labelled
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.costmodel.storage import STATE, to_bytes
from zoo.devices.catalogue import calibrated_dir, find_profile
from zoo.devices.profile import to_json
from zoo.frontend.clang import emit_ir
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Launch
from zoo.prediction.guessed_launch import LaunchOutline
from zoo.prediction.selection import cost_model_of

GEMM, GRAVITY = EXAMPLES / "gemm.cl", EXAMPLES / "gravity.cl"
GPUS = "--devices", "tesla_t4,tesla_v100"
SQUARE = GEMM, "--global", "1Kx1K", "--wgsize", "16x16", "--arg", "n=1K"
ITERATE = """kernel void iterate(global float* values) {
    float x = values[get_global_id(0)];
    while (x < 1000.0f) x += exp(sin(x)) + pow(fabs(x), 0.3f);
    values[get_global_id(0)] = x;
}"""
SWITCHED = """kernel void switched(global float* values, int slow, int n) {
    int i = get_global_id(0);
    if (i >= n) return;
    float x = values[i];
    if (slow) for (int step = 0; step < 100; step++) x = exp(sin(x));
    values[i] = x;
}"""


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


def written(text, name="k.cl"):
    Path(name).write_text(text)
    return name


def test_without_a_launch_the_cost_model_answers_for_one_that_the_user_can_copy(cli, predict):
    (guessed,) = predict(GRAVITY, "--transfer", "256M")
    assert guessed["checkpoint"].startswith("roofline") and guessed["prediction"] == "GPU"
    # Each body is 16 bytes in and 16 bytes out.
    assert guessed["guessed_launch"] == "--global 8388608 --arg n=8388608 --transfer 256M"
    assert guessed["guessed_launch"] in cli("predict", GRAVITY, "--transfer", "256M").stdout
    (copied,) = predict(GRAVITY, *shlex.split(guessed["guessed_launch"]))
    assert (copied["estimates"], copied["guessed_launch"]) == (guessed["estimates"], None)


def test_without_a_transfer_either_three_sizes_are_answered(predict):
    (answered,) = predict(GEMM)
    assert [answer["transfer"] for answer in answered["by_transfer"]] == [2**16, 2**22, 2**28]
    times = [answer["estimates"]["CPU"] for answer in answered["by_transfer"]]
    assert times[2] > 100 * times[1] > 100 * times[0]


def test_joules_without_a_launch_are_those_of_the_launch_that_was_worked_out(predict):
    (guessed,) = predict(GEMM, "--task", "fpga_energy", "--transfer", "12M")
    (stated,) = predict(*SQUARE[:3], *SQUARE[5:], "--task", "fpga_energy", "--transfer", "12M")
    assert (guessed["unit"], guessed["estimates"]) == ("J", stated["estimates"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            "typedef struct { float x, y, z, mass, charge, spare[3]; } Body;\n"
            "kernel void k(global Body* b) { b[get_global_id(0)].mass *= 2; }",
            "--global 262144 --transfer 16M",
        ),
        (
            "kernel void k(read_only image2d_t a, write_only image2d_t b, sampler_t s) {\n"
            "  int2 p = (int2)(get_global_id(0), get_global_id(1));\n"
            "  write_imagef(b, p, read_imagef(a, s, p)); }",
            "--global 728x728 --transfer 16M",
        ),
        (
            "kernel void k(global int* a, local int* s) {\n"
            "  s[get_local_id(0)] = 1; barrier(1); a[get_global_id(0)] = s[0]; }",
            "--global 4194304 --wgsize 256 --arg s=1024 --transfer 16M",
        ),
        (
            "kernel void k(global int* a, int n) { for (int i = 0; i < n; i++) a[i] = i; }",
            "--global 1 --wgsize 1 --arg n=4194304 --transfer 16M",
        ),
        (
            "kernel void k(global int* a, int n) {\n"
            "  for (int r = 0; r < n; r++) a[r * get_global_size(0) + get_global_id(0)] = r; }",
            "--global 2048 --arg n=2048 --transfer 16M",
        ),
        (
            "kernel void k(global int* a, int n) {\n"
            "  for (int i = get_global_id(0); i < n; i += get_global_size(0)) a[i] = i; }",
            "--global 4194304 --arg n=4194304 --transfer 16M",
        ),
    ],
    ids=["struct", "images", "local", "task", "rows as long as the launch", "grid stride"],
)
def test_a_launch_is_worked_out_from_any_kind_of_buffer(predict, text, options):
    assert predict(written(text), "--transfer", "16M")[0]["guessed_launch"] == options


def test_a_launch_is_worked_out_for_ir_and_keeps_the_arguments_that_are_given(predict):
    path = written(emit_ir(read_source(GEMM)), "gemm.ll")
    assert predict(path, "--transfer", "192M")[0]["launch"]["global_size"] == [4096, 4096]
    (answered,) = predict(BLUR, "--kernel", "blur_columns", "--transfer", "8M", "--arg", "height=7")
    assert answered["launch"]["args"] == {"width": 1024, "height": 7}


@given(st.integers(2**20, 2**36), st.sampled_from([None, (32,), (96,), (256,), (32, 8)]))
def test_a_worked_out_launch_divides_into_groups_and_nearly_fills_the_transfer(transfer, group):
    outline = LaunchOutline.of(Kernel(read_source(GEMM)))
    launch = outline.launch(Launch((), group, transfer=transfer), needs_group=False)
    assert not any(map(int.__mod__, launch.global_size, launch.local_size or ()))
    assert 12 * launch.items == pytest.approx(transfer, rel=0.2)


def test_an_argument_that_sets_a_loops_length_must_be_given_and_a_guard_need_not(cli, predict):
    run = cli("predict", GEMM, "--global", "4096x4096")
    assert (run.returncode, run.stdout) == (2, "") and "--arg n=" in run.stderr
    assert predict(SAXPY, "--global", "1M")[0]["estimates"]


def test_an_argument_that_picks_a_branch_must_be_given(cli, predict):
    asked = written(SWITCHED), "--global", "1M", *GPUS
    for command in ("predict", "tune"):
        run = cli(command, *asked)
        assert (run.returncode, run.stdout) == (2, "") and "Add --arg slow=VALUE." in run.stderr
    (quick,), (slow,) = (predict(*asked, "--arg", f"slow={value}") for value in (0, 1))
    assert slow["estimates"]["tesla_t4"] > 2 * quick["estimates"]["tesla_t4"]


def test_stated_trips_stand_in_only_for_the_arguments_of_their_own_loop(cli, predict):
    text = SWITCHED.replace("int n)", "int n, int steps)").replace("step < 100", "step < steps")
    asked = written(text), "--global", "1M", "--trips", "5=100", *GPUS
    run = cli("predict", *asked)
    assert run.returncode == 2 and "leaves out. Add --arg slow=VALUE." in run.stderr
    assert predict(*asked, "--arg", "slow=1")[0]["estimates"]


def test_a_manifest_gets_the_members_of_a_struct_from_the_options(cli, json_of):
    written(
        "struct Plan { int slow; };\n__global__ void k(float* a, Plan plan) {\n"
        "  if (plan.slow) a[threadIdx.x] = sinf(a[threadIdx.x]); }\n"
        "__global__ void plain(float* a) { a[threadIdx.x] = 1; }",
        "k.cu",
    )
    entry = "{source: k.cu, kernel: %s, global: 1K, wgsizes: 256, args: {a: 'inout float[256]'}}"
    manifest = written(f"kernels: [{entry % 'k'}, {entry % 'plain'}]", "k.yaml")
    for command in ("predict", "tune"):
        assert "Add --arg plan.slow=VALUE." in cli(command, manifest).stderr
        answers = json_of(command, manifest, "--arg", "plan.slow=1")
        assert [answer["launch"]["args"] for answer in answers] == [{"plan.slow": 1}, {}]
        assert "Did you mean plan.slow?" in cli(command, manifest, "--arg", "plan.slo=1").stderr
        assert "Leave out --arg" in cli(command, manifest, "--arg", "n=1").stderr


def test_a_repeated_question_gets_the_same_answer_and_an_edit_a_new_one(predict):
    asked = written(ITERATE), "--global", "64K", *GPUS
    first = predict(*asked)
    assert predict(*asked) == first and first[0]["warnings"]
    written(ITERATE.replace("while", "if"))
    assert not predict(*asked)[0]["guessed_trips"]


def test_a_users_own_fit_is_not_backed_by_the_shipped_one_of_the_same_name(predict):
    shipped = zoo.load()
    refitted = cost_model_of(shipped)
    refitted = replace(refitted, classes={"gpu": dict.fromkeys(refitted.classes["gpu"], 3.0)})
    state = np.frombuffer(to_bytes(refitted), np.uint8)
    own_fit = replace(shipped, tensors=safetensors.numpy.save({**shipped.weights, STATE: state}))
    asked = {"global_size": "1M", "devices": "rtx4090"}
    default, copy, same_name, other_name = (
        zoo.predict(SAXPY, checkpoint, **asked)[0].estimates
        for checkpoint in (None, shipped, own_fit, labelled(own_fit, platform="mine"))
    )
    assert default == copy != same_name == other_name


def test_a_timing_on_a_family_of_devices_says_which_member_is_meant(predict):
    (answer,) = predict(*SQUARE, *GPUS, "--timed", "a100=1ms")
    assert any("a100 is taken as the NVIDIA A100 SXM4" in note for note in answer["notes"])


def test_guessed_trips_show_their_cost_and_are_covered_by_the_interval(cli, predict):
    asked = written(ITERATE), "--global", "1M", *GPUS
    (guessed,) = predict(*asked)
    (loop,) = guessed["guessed_trips"]
    few, _, many = loop["trips"]
    (short,), (long,) = (predict(*asked, "--trips", f"3={trips}") for trips in (few, many))
    for device, (low, high) in guessed["intervals"].items():
        assert low < short["estimates"][device] < long["estimates"][device] < high
        added = long["estimates"][device] - short["estimates"][device]
        assert loop["per_trip"][device] == pytest.approx(added / (many - few), rel=0.05)
    assert not long["guessed_trips"]
    assert "each trip of line 3" in cli("predict", *asked).stdout


def test_no_winner_is_named_where_it_depends_on_the_trips(cli, predict):
    slow_start = replace(find_profile("tesla_v100"), launch_us=3000)
    devices = "--devices", f"tesla_t4,{written(to_json(slow_start), 'late.json')}"
    asked = written(ITERATE), "--global", "4M", *devices
    (answered,) = predict(*asked)
    assert answered["guessed_trips"][0]["winners"] == ["tesla_t4", "late"] and answered["close_to"]
    text = cli("predict", *asked).stdout
    assert "no clear winner" in text and "is the fastest" not in text


def test_too_few_dimensions_are_named_as_a_likely_mistake(predict):
    assert "likely a mistake" in predict(GEMM, "--global", "1M", "--arg", "n=1K")[0]["warnings"][0]
    assert predict(*SQUARE)[0]["warnings"] == []


def test_the_devices_are_calibrated_ones_or_a_recent_desktops_and_a_platform_has_its_own(predict):
    (usual,) = predict(*SQUARE)
    assert list(usual["estimates"]) == ["CPU", "GPU"] and "RTX" in usual["devices"]["GPU"]
    calibrated_dir().mkdir(parents=True)
    (calibrated_dir() / "mine.json").write_text(to_json(find_profile("tesla_t4")))
    assert list(predict(*SQUARE)[0]["estimates"]) == ["mine"]
    assert "GTX 970" in predict(*SQUARE, "--platform", "nvidia")[0]["devices"]["GPU"]


def test_the_note_about_the_transfer_appears_once_and_is_no_warning(cli):
    run = cli("predict", BLUR, "--global", "1Kx1K", "--arg", "width=1K", "--arg", "height=1K")
    assert run.stdout.count("--transfer") == 1 and "--transfer" not in run.stderr


def test_a_kernel_whose_work_cannot_be_counted_names_a_checkpoint_that_reads_it(cli, predict):
    path = written(
        "int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n"
        "kernel void k(global int* a) { a[get_global_id(0)] = f(a[0]); }"
    )
    for launch in (["--global", 64], []):
        run = cli("predict", path, *launch)
        assert run.returncode == 2 and "recursion" in run.stderr
    name = run.stderr.partition("--checkpoint ")[2].split()[0]
    assert predict(path, "--checkpoint", name, "--transfer", "1M")[0]["checkpoint"] == name
    assert "--checkpoint" not in cli("predict", *SQUARE, "--arg", "m=1").stderr


def test_a_grid_of_blocks_is_the_same_launch_and_cuda_gets_its_own_words(cli, predict):
    blocks = GEMM, "--grid", "64x64", "--block", "16x16", "--arg", "n=1K"
    assert predict(*blocks) == predict(*SQUARE)
    path = written(
        "__global__ void k(float* a) { extern __shared__ float s[];\n"
        "  s[threadIdx.x] = 1; __syncthreads(); a[blockIdx.x * blockDim.x + threadIdx.x] = s[0]; }",
        "k.cu",
    )
    asked = path, "--grid", "40x2", "--block", 128, "--devices", "tesla_t4", "--shared"
    assert "40x2 blocks of 128x1 threads, 1 KiB of dynamic" in cli("predict", *asked, "1K").stdout
    run = cli("predict", *asked, "200K")
    assert run.returncode == 2 and "shared memory" in run.stderr
    assert predict(path, "--transfer", "4M")[0]["guessed_launch"].startswith("--grid 4096 --block")


def test_one_timing_scales_the_other_gpus_estimate_and_narrows_its_interval(predict):
    (plain,) = predict(*SQUARE, *GPUS)
    measured = 7 * plain["estimates"]["tesla_t4"]
    (timed,) = predict(*SQUARE, *GPUS, "--timed", f"tesla_t4={1000 * measured}us")
    assert timed["estimates"]["tesla_t4"] == pytest.approx(measured)
    assert timed["estimates"]["tesla_v100"] == pytest.approx(
        7 * plain["estimates"]["tesla_v100"], 0.05
    )
    (low, high), (start, end) = (p["intervals"]["tesla_v100"] for p in (timed, plain))
    assert low < timed["estimates"]["tesla_v100"] < high and high / low <= end / start
    keywords = {"global_size": "1Kx1K", "wgsize": "16x16", "args": {"n": 1024}}
    (alone,) = zoo.predict(
        GEMM, devices="tesla_v100", timed={"tesla_t4": f"{measured}ms"}, **keywords
    )
    assert alone.estimates["tesla_v100"] == pytest.approx(timed["estimates"]["tesla_v100"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--transfer 1,5GB", "Write 1.5GB for one, or 1B,5GB for two"),
        ("--transfer 1,024K", "Write 1024K for one"),
        ("--transfer 1.000", "ambiguous"),
        ("--global 1.000", "ambiguous"),
        ("--global 1M --wgsize 64 --wgsize 128", "--wgsize is given twice"),
        ("--global 1M --grid 4 --block 64", "Keep one"),
        ("--grid 4", "Add --block"),
        ("--grid 4 --block 64 --shared -1", "negative"),
        ("--transfer 0", "Add --global"),
        ("--arg n=5", "Add --global"),
        ("--checkpoint forest --explain", "cannot use --explain"),
        ("--global 1M --timed tesla_t4=1.9", "without a unit"),
        ("--global 1M --timed tesla_t4=0ms", "no time"),
        ("--global 1M --timed 1.9ms", "a device and a time"),
        ("--global 1M --timed tesla_t4=1ms --timed tesla_t4=2ms", "twice"),
        ("--transfer 1M --timed tesla_t4=1ms", "one launch"),
        (f"{BLUR} --global 1M --timed tesla_t4=1ms", "one kernel"),
    ],
)
def test_an_unclear_option_is_refused(cli, options, cause):
    run = cli("predict", SAXPY, *options.split())
    assert (run.returncode, run.stdout) == (2, "") and cause in run.stderr


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"global_size": (64, 64)}, "Add args={'n': VALUE}."),
        ({"global_size": 0}, "global_size= '0'"),
        ({"grid": 4}, "Add block=256,"),
        ({"checkpoint": "forest", "explain": True}, "cannot use explain="),
        ({"checkpoint": "forest"}, "transfer=4194304"),
    ],
)
def test_from_python_a_message_names_the_keyword(keywords, words):
    with pytest.raises(zoo.UserError) as error:
        zoo.predict(GEMM, **keywords)
    assert words in str(error.value) and "--" not in str(error.value)
