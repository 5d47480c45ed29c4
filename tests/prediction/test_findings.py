"""`--explain` names what the next version of a kernel mends, and nothing in a clean kernel."""

from pathlib import Path

import pytest

import zoo

CASES = Path(__file__).parents[1] / "cases" / "times"
GPU, CPU, M = "tesla_v100", "amd_ryzen_7_3700x", 2**20
LAUNCHES = {
    "transpose": {"global_size": (4096, 1024), "wgsize": (32, 8), "args": {"n": 4096}},
    "reduce": {"global_size": 16 * M, "wgsize": 256, "args": {"n": 16 * M}},
    "compute": {"global_size": M, "wgsize": 256, "args": {"n": 4096}},
    "memory": {"global_size": 16 * M, "wgsize": 256},
    "sgemm": {"global_size": (256, 256), "wgsize": (16, 16), "args": {"n": 4096}},
}
NAIVE = CASES / "transpose.cl", "--global", "4096x1024", "--wgsize", "32x8", "--arg", "n=4096"
NAIVE += "--kernel", "t1_naive"


def explained(name, devices=GPU, **options):
    file, kernel = name.split(".")
    options = LAUNCHES[file] | options
    (prediction,) = zoo.predict(
        CASES / f"{file}.cl", kernel=kernel, devices=devices, explain=True, **options
    )
    return prediction


def kinds(prediction):
    return [finding.kind for finding in prediction.findings]


@pytest.mark.parametrize("device", [GPU, "rtx3080", "a100", "amd_mi100"])
def test_each_step_of_the_transposition_gets_the_finding_that_the_next_mends(device):
    steps = "t0_copy", "t1_naive", "t2_tiled", "t3_padded", "t4_swizzled"
    predictions = [explained(f"transpose.{step}", device) for step in steps]
    assert list(map(kinds, predictions)) == [[], ["uncoalesced"], ["bank_conflict"], [], []]
    (finding,) = predictions[1].findings
    lines = Path(finding.file).read_text().splitlines()
    assert "out[x*n+y+j]" in lines[finding.line - 1]
    # Each lane stores 4 bytes into a sector of 32, and the load beside it is coalesced.
    assert "The stores are" in finding.message and "8 times" in finding.message


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("reduce.r2_strided", {}, ["bank_conflict"]),
        ("reduce.r3_sequential", {}, []),
        ("reduce.r0_atomic", {}, ["contention"]),
        ("compute.private_dynamic", {}, ["spill"]),
        ("compute.f64", {}, []),
        ("compute.f64", {"devices": "rtx4090"}, ["double_precision"]),
        ("compute.f32", {"global_size": 512, "args": {"n": M}}, ["occupancy"]),
        ("memory.gather", {}, ["uncoalesced"]),
        ("memory.copy", {"global_size": 1024}, []),
        ("memory.stencil5", LAUNCHES["transpose"], []),
        ("memory.occupancy", {"flags": ["-DLOCAL=12000"]}, ["occupancy"]),
        ("sgemm.s5_regs", {"flags": ["-DT=16"]}, ["spill"]),
    ],
)
def test_a_known_fault_is_named_and_a_clean_kernel_has_none(name, options, expected):
    assert kinds(explained(name, **options)) == expected


@pytest.mark.parametrize(
    ("kind", "name", "options", "mended"),
    [
        ("bank_conflict", "transpose.t2_tiled", {}, "transpose.t3_padded"),
        ("divergence", "compute.div_lane", {}, "compute.div_warp"),
        ("double_precision", "compute.literal_double", {}, "compute.literal_float"),
        ("uncoalesced", "memory.aos", {}, "memory.soa"),
        ("uncoalesced", "memory.strided", {"args": {"s": 2}}, "memory.copy"),
        ("occupancy", "memory.copy", {"wgsize": 16}, "memory.copy"),
    ],
)
def test_a_saving_is_what_the_mended_kernel_gains(kind, name, options, mended):
    before, after = explained(name, **options), explained(mended)
    assert (kinds(before), kinds(after)) == ([kind], [])
    gain = before.estimates[GPU] - after.estimates[GPU]
    assert before.findings[0].saving == {GPU: pytest.approx(gain, rel=0.1)}


def test_a_saving_follows_the_launches_and_a_timing_but_not_the_copy():
    def saving(**options):
        return explained("compute.div_lane", **options).findings[0].saving[GPU]

    assert saving(launches=10, transfer="1G") == pytest.approx(10 * saving(), rel=0.01)
    assert saving(timed={GPU: "100ms"}) == pytest.approx(50, rel=0.1)


def test_findings_are_ordered_and_pooled_and_use_the_words_of_the_language(tmp_path):
    steps = "\n".join(f"  x = x * 0.{digit} + 1;" for digit in range(11, 31))
    (path := tmp_path / "k.cu").write_text(
        "__global__ void k(float* a, float* b) {\n"
        "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        f"  float x = a[64 * i];\n{steps}\n  b[i] = x;\n}}"
    )
    (prediction,) = zoo.predict(path, grid=2**16, block=256, devices=[GPU, CPU], explain=True)
    (strided,) = (finding for finding in prediction.findings if finding.kind == "uncoalesced")
    assert strided.line == 3 and "neighbouring threads" in strided.remedy
    assert strided.saving.keys() == {GPU}
    (prediction,) = zoo.predict(path, grid=2**16, block=256, devices="rtx4090", explain=True)
    assert kinds(prediction) == ["double_precision", "uncoalesced"]
    assert "and 13 more" in prediction.findings[0].message


def test_a_message_that_holds_for_one_gpu_names_it():
    (finding,) = explained("compute.f64", [GPU, "rtx4090"]).findings
    assert finding.message.startswith("On rtx4090, it computes") and "1/64" in finding.message
    assert finding.saving[GPU] == 0 < finding.saving["rtx4090"]


def test_rates_and_occupancy_are_those_of_a_calculation_by_hand():
    prediction = explained("memory.occupancy", [GPU, CPU], flags=["-DLOCAL=8000"])
    used, shares = prediction.utilisation[GPU], prediction.breakdown[GPU]
    seconds = prediction.estimates[GPU] * (1 - shares["launch"]) / 1e3
    assert used.gbps == pytest.approx(8 * 16 * M / seconds / 1e9, rel=0.02)
    # Three work-groups of 32,000 bytes fit in 96 KiB, and have 24 of the 64 warps.
    assert (used.occupancy, used.occupancy_limit) == (24 / 64, "local memory")
    assert used.operations == "instructions" and prediction.utilisation[CPU].occupancy is None
    used = explained("compute.f64").utilisation[GPU]
    assert used.operations == "double flops" and 0.7 < used.gops / used.peak_gops <= 1


def test_the_text_gives_each_part_of_a_finding(cli):
    text = " ".join(cli("predict", *NAIVE, "--devices", GPU, "--explain").stdout.split())
    for part in ("Finding 1: line 7, uncoalesced", "swap the indices", "would save about", "GB/s"):
        assert part in text
    assert (
        "Findings are made for GPUs" in cli("predict", *NAIVE, "--devices", CPU, "--explain").stdout
    )


def test_one_launch_is_drawn_on_each_roofline_and_its_answer_stays_the_same(cli, predict, tmp_path):
    asked, plot = (*NAIVE, "--devices", f"{GPU},{CPU}"), tmp_path / "roofline.svg"
    assert predict(*asked, "--plot", plot) == predict(*asked)
    assert all(f"t1_naive on {device}" in plot.read_text() for device in (GPU, CPU))
    run = cli("predict", *NAIVE, "--devices", "all", "--plot", tmp_path / "all.svg")
    assert "the limit is 24" in run.stderr and not (tmp_path / "all.svg").exists()


def test_a_kernel_that_does_nothing_is_explained_and_drawn(predict, tmp_path):
    (path := tmp_path / "k.cl").write_text("kernel void k(global int* a) {}")
    plot = tmp_path / "k.svg"
    (answer,) = predict(path, "--global", "1M", "--devices", GPU, "--explain", "--plot", plot)
    assert answer["findings"] == [] and answer["utilisation"][GPU]["gbps"] == 0 and plot.exists()


def test_bytes_that_are_only_misaligned_count_as_coalesced(tmp_path):
    (path := tmp_path / "k.cl").write_text(
        "kernel void k(global char* a) { a[get_global_id(0) + 1] = 1; }"
    )
    (prediction,) = zoo.predict(path, global_size=64 * M, wgsize=256, devices=GPU, explain=True)
    assert prediction.findings == ()
