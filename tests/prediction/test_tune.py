"""`zoo tune`, with the shipped cost model."""

import json
import shlex
from functools import partial
from pathlib import Path

import pytest
from checkpoint_parts import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.formats.manifest import read_manifest
from zoo.formats.space import FACTOR, GROUP, Space
from zoo.prediction import counts
from zoo.prediction.tuning.search import search

GPU = "--devices", "tesla_t4"
STRIDED = """// UNUSED is named only in this comment.
#if STRIDE == 3
#error no odd strides
#endif
kernel void gather(global const float* in, global float* out) {
    out[get_global_id(0)] = in[get_global_id(0) * STRIDE] + (STRIDE == 8);
}"""
SUMS = """kernel void sums(global const float* in, global float* out, int n) {
    for (int i = get_global_id(0) * EACH; i < (get_global_id(0) + 1) * EACH; i++)
        out[i] = in[i] + (EACH == 4);
}"""
MANIFEST = """kernels:
  - source: sums.cl
    sizes: [4096]
    tune: {EACH: [1, 2, 4], WIDE: [32, 48, 64]}
    where: [EACH * wg <= 128]
    global: [n // EACH]
    wgsizes: [WIDE]
    args:
      in: in float[n]
      out: %s float[n]
      n: int = n
"""


@pytest.fixture(autouse=True)
def files(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, text in {"k.cl": STRIDED, "sums.cl": SUMS, "s.yaml": MANIFEST % "out"}.items():
        Path(name).write_text(text)


@pytest.fixture
def tune(json_of):
    return partial(json_of, "tune")


def test_every_combination_is_ranked_as_predict_would_and_the_refused_come_last(cli, tune, predict):
    asked = "k.cl", "--global", "4M", "--wgsize", "256,96,2048", "--try", "STRIDE=32,3,1", *GPU
    answered = tune(*asked)
    assert [(item["parameters"], item["refused"]) for item in answered[:2]] == [
        ({"STRIDE": 1}, None),
        ({"STRIDE": 32}, None),
    ]
    (alone,) = predict("k.cl", "--global", "4M", "--wgsize", 256, "-DSTRIDE=1", *GPU)
    assert answered[0]["estimates"] == pytest.approx(alone["estimates"])
    assert len(answered) == 9 and all(item.keys() >= alone.keys() for item in answered)
    for output in (" ".join(item["refused"] for item in answered[2:]), cli("tune", *asked).stdout):
        for cause in ("no odd strides", "no multiple of the work-group", "its limit is 1024"):
            assert cause in output
    assert len(tune(*asked, "--top", 1)) == 1


def test_the_text_has_the_flags_to_copy_and_what_each_parameter_matters(cli):
    space = "--try", "STRIDE=32,1", "--try", "UNUSED=1,2", "--wgsize", "128,256"
    run = cli("tune", "k.cl", "--global", "4M", *space, "--plot", "p.svg")
    flags = run.stdout.partition("To use the first: ")[2].splitlines()[0]
    assert "-DSTRIDE=1" in flags and cli("predict", "k.cl", *shlex.split(flags)).returncode == 0
    assert "are too close to tell apart" in run.stdout
    first_parameter = run.stdout.partition("worst value")[2].splitlines()[1]
    assert first_parameter.split()[:3] == ["STRIDE", "1", "32"]
    assert "never uses UNUSED" in run.stderr and "STRIDE" not in run.stderr
    assert "STRIDE: " in Path("p.svg").read_text()


def test_a_kernel_is_analysed_once_for_all_its_work_groups_and_a_run_resumes(tune, monkeypatch):
    counted, count = [], counts.count_by_kernel

    def watched(pairs):
        counted.extend([pairs] if pairs else [])
        return count(pairs)

    monkeypatch.setattr(counts, "count_by_kernel", watched)
    asked = "k.cl", "--global", "1M", "--wgsize", "32,64,128", *GPU, "--try"
    first = tune(*asked, "STRIDE=5,6", "--try", "UNUSED=1,2")
    ((*pairs,),) = counted
    assert (len(first), len(pairs), len({kernel for kernel, _ in pairs})) == (12, 6, 2)
    assert tune(*asked, "STRIDE=5,6", "--try", "UNUSED=1,2") == first and len(counted) == 1
    tune(*asked, "STRIDE=5,6,7")
    assert {kernel.source.flags for kernel, _ in counted[1]} == {("-DSTRIDE=7",)}


def test_a_manifests_parameters_reach_its_launch_and_its_conditions(tune, predict):
    answered = tune("s.yaml", *GPU)
    ranked = {(*item["parameters"].values(),): item for item in answered if not item["refused"]}
    assert ranked.keys() == {(1, 32), (1, 64), (2, 32), (2, 64), (4, 32)}
    assert [item["parameters"]["WIDE"] for item in answered[5:]] == [48, 48]
    launch = ranked[4, 32]["launch"]
    assert (launch["global_size"], launch["local_size"]) == ([1024], [32])
    cases = read_manifest(Path("s.yaml"))
    assert len(cases) == 5 and len({case.space for case in cases}) == 1
    assert cases[-1].kernel.source.flags == ("-DEACH=4", "-DWIDE=32")
    assert predict("s.yaml", *GPU)[-1]["size"] == "n=4096 -DEACH=4 -DWIDE=32"
    (best,) = zoo.tune("s.yaml", devices="tesla_t4", top=1)
    assert best.estimates == answered[0]["estimates"]


def test_coarsening_factors_are_one_more_dimension():
    launch = {"global_size": (512, 512), "args": {"n": 512}, "wgsize": (16, 16)}
    answered = zoo.tune(EXAMPLES / "gemm.cl", factors=[1, 2, 3], dimension=1, **launch)
    by_factor = {item.parameters["coarsening factor"]: item for item in answered}
    assert by_factor[2].launch.global_size == (512, 256) and by_factor[3].refused
    assert list(answered[0].estimates) == ["GPU"]


def test_a_large_space_is_searched_within_the_budget_and_says_so(cli):
    groups = ",".join(str(32 * n) for n in range(1, 33))
    asked = "k.cl", "--global", "1M", "-DSTRIDE=1", "--wgsize", groups, "--budget", 30
    run = cli("tune", *asked, "--json")
    assert len(json.loads(run.stdout)) == 30 and "32 configurations, so 30 were" in run.stderr


@given(st.lists(st.integers(0, 9), min_size=7, max_size=7))
def test_the_search_finds_the_bottom_of_a_bowl_among_ten_million(bottom):
    space = Space({f"P{n}": range(10) for n in range(7)} | {GROUP: ["64"]})
    seen = []

    def costs_of(batch):
        points = [list(item.values())[:-1] for item in batch]
        seen.extend(map(tuple, points))
        return [sum((a - b) ** 2 for a, b in zip(point, bottom, strict=True)) for point in points]

    listed = [
        {f"P{n}": i * 4999 // 10**n % 10 for n in range(7)} | {GROUP: "64"} for i in range(2000)
    ]
    search(space, listed, 1400, costs_of)
    assert len(seen) == len(set(seen)) == 1400 and tuple(bottom) in seen


def t1(**changes):
    Path("add.cu").write_text(
        "__global__ void add(float* a, int n, int repeats) {\n"
        "  for (int i = 0; i < tile; i++) {\n"
        "    int x = (blockIdx.x * tile + i) * blockDim.x + threadIdx.x;\n"
        "    for (int r = 0; r < repeats; r++) if (x < n) a[x] = a[x] * a[x] + 1; } }"
    )
    parameters = {"block": "[2**i for i in range(6, 8)]", "tile": "[3] + list(range(1, 2))"}
    scalars = ({"Type": "int32", "MemoryType": "Scalar", "FillValue": v} for v in (100_000, 7))
    document = {
        "ConfigurationSpace": {
            "TuningParameters": [
                {"Name": name, "Type": "int", "Values": changes.pop(name, values)}
                for name, values in parameters.items()
            ],
            "Conditions": [
                {
                    "Expression": changes.pop("condition", "tile == 1 or block > 64"),
                    "Parameters": [],
                }
            ],
        },
        "KernelSpecification": {
            "Language": "CUDA",
            "KernelName": "add",
            "KernelFile": "add.cu",
            "LocalSize": {"X": "block"},
            "GlobalSize": {"X": "1024 // tile"},
            "Arguments": [{"Type": "float", "MemoryType": "Vector", "Size": 100_000}, *scalars],
            **changes,
        },
    }
    Path("space.json").write_text(json.dumps(document))
    return "space.json"


def test_a_t1_file_gives_the_space_and_the_ranking_is_written_as_t4(cli, tune):
    def launches(answered):
        return {(*item["parameters"].values(),): item["launch"]["global_size"] for item in answered}

    answered = tune(t1(), *GPU, "--t4", "out.json")
    assert launches(answered) == {(64, 1): [65536], (128, 1): [131072], (128, 3): [341 * 128]}
    assert answered[0]["launch"]["args"] == {"n": 100_000, "repeats": 7}
    written = json.loads(Path("out.json").read_text())
    assert written["metadata"]["estimated"]
    for result, item in zip(written["results"], answered, strict=True):
        assert result.keys() >= {"configuration", "times", "invalidity", "correctness"}
        assert (result["configuration"], result["invalidity"]) == (item["parameters"], "correct")
        (time,) = result["measurements"]
        assert (time["name"], time["value"]) == ("estimated_time", item["estimates"]["tesla_t4"])
    divided = t1(ProblemSize=[100_000], GridDivX=["block", "tile"])
    assert launches(tune(divided, *GPU))[128, 3] == [261 * 128]
    assert cli("tune", divided, "--t4", divided).returncode == 2


@pytest.mark.parametrize("key", ["tile", "condition"])
@pytest.mark.parametrize(
    "text", ["[open('made', 'w')]", "__import__('pathlib').Path('made').touch()", "[9**9**9]"]
)
def test_the_expressions_of_a_t1_file_are_never_run(cli, key, text):
    run = cli("tune", t1(**{key: text}))
    assert run.returncode == 2 and not Path("made").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("k.cl --global 1M --try STRIDE=1,2 --where STRIDE>0 --where STRIDE>5", "'STRIDE>5'"),
        ("k.cl --global 1M --try STRIDE=1 --where STRID>0", "Did you mean STRIDE?"),
        ("k.cl --global 1M --try STRIDE=3", "no odd strides"),
        ("k.cl --global 1M --try STRIDE=1,1", "twice"),
        ("k.cl --global 1M --try STRIDE=1,024", "could be one number"),
        ("k.cl --global 1M --try STRIDE", "a name and its values"),
        ("k.cl --global 1M --try STRIDE=1 -DSTRIDE=2", "both tuned and fixed"),
        ("k.cl --global 1M --try STRIDE=1 --kernel gater", "Did you mean gather?"),
        ("k.cl --global 1M --try STRIDE=1 --measure 2", "needs a manifest"),
        ("k.cl --global 1M --try STRIDE=1 --checkpoint forest", "cannot use a launch"),
        ("k.cl --global 1M --try STRIDE=1 --platform pocl", "a model of devices' times"),
        ("k.cl --try STRIDE=1", "needs the launch"),
        ("s.yaml --wgsize 64", "Leave out --wgsize"),
        ("short.yaml", "Add n."),
        ("s.yaml --top 0", "less than 1"),
        ("s.yaml --device cpu", "give --devices"),
    ],
)
def test_a_bad_space_names_its_cause(cli, options, cause):
    Path("short.yaml").write_text((MANIFEST % "out").replace("n: int = n", ""))
    run = cli("tune", *options.split())
    assert (run.returncode, run.stdout) == (2, "") and cause in run.stderr


def test_measuring_ranks_again_and_drops_a_configuration_with_other_outputs(tune):
    Path("s.yaml").write_text(MANIFEST % "device")
    answered = tune("s.yaml", *GPU, "--measure", 5)
    times = [time for item in answered[:4] for time in item["measured"].values()]
    assert len(times) == 4 and times == sorted(times)
    assert answered[-1]["parameters"]["EACH"] == 4 and "outputs disagree" in answered[-1]["refused"]


def test_zoo_measure_takes_the_same_manifest_and_its_csv_is_a_tuning_space(cli):
    Path("s.yaml").write_text((MANIFEST % "device").replace("[1, 2, 4]", "[2]"))
    run = cli("measure", "s.yaml", "--repeats", 1, "--warmup", 1)
    assert run.returncode == 0 and "EACH=2 WIDE=48" in run.stderr
    data = zoo.create_datamodule("csv", path="s.csv", representation="work")
    rows = data.table("local").rows
    assert [row.launch.local_size for row in rows] == [(32,), (64,)]
    assert rows[0].space == rows[1].space != ""


def test_a_work_group_that_needs_more_registers_than_the_gpu_has_is_refused(tune):
    # 12 x 12 sums for each of 1,024 work-items are over twice a multiprocessor's 65,536 registers.
    macros = "-DSIDE=32", "-DDEPTH=4", "--try", "WORK=1,12"
    launch = "--global", "64x64", "--wgsize", "32x32", "--arg", "n=768"
    fits, refused = tune(EXAMPLES / "tiled_gemm.cl", *launch, *macros, *GPU)
    assert fits["refused"] is None and "registers each: it has 65,536" in refused["refused"]


def test_spaces_part_factors_as_commas_do(tune):
    ranked = tune("k.cl", "-DSTRIDE=1", "--global", "1M", "--wgsize", 64, "--factors", "1 2", *GPU)
    assert {item["parameters"][FACTOR] for item in ranked} == {1, 2}
