"""The commands and the files that take a CUDA program."""

import pytest
from checkpoint_parts import EXAMPLES

import zoo
from zoo.formats.measurements import read_measurements

BLUR = EXAMPLES / "blur.cu"
STEP = """
struct Plan { int steps; };
template <class T> __global__ void step(T *a, Plan plan, bool on) {
    extern __shared__ float staged[];
    staged[threadIdx.x] = a[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    if (on) a[blockIdx.x] = staged[plan.steps];
}
template __global__ void step<float>(float *, Plan, bool);
"""


def test_an_answer_uses_cudas_words_and_takes_nvccs_options(cli):
    launch = "--grid 256x256 --block 16x16 --shared 1K --arg n=4096 --devices h100,rtx4090"
    flags = "-O3 -arch=sm_80 --use_fast_math --std c++17 -Xptxas=-v"
    done = cli("predict", BLUR, "--kernel", "blur<double, 2>", *launch.split(), *flags.split())
    assert done.returncode == 0, done.stderr
    assert "blur<double,2>, 256x256 blocks of 16x16 threads" in done.stdout
    assert "shared memory" in done.stdout
    assert "work-" not in done.stdout + done.stderr


def test_python_takes_the_text_of_a_program():
    source = zoo.Source(BLUR.read_text(), language="cu")
    (answer,) = zoo.predict(source, grid=(8, 8), block=(16, 16), args={"n": 128}, devices=["h100"])
    assert answer.kernel == "blur<float,3>"


def test_a_drafted_manifest_is_estimated_and_not_measured(cli, predict, tmp_path):
    (source := tmp_path / "step.cu").write_text(STEP)
    manifest = tmp_path / "step.yaml"
    assert cli("measure", "--scaffold", source, "-o", manifest).returncode == 0
    answers = predict(manifest, "--devices", "h100", "--kernel", "step< float >")
    assert {answer["launch"]["shared"] for answer in answers} == {4 * answers[0]["wgsize"]}
    refused = cli("measure", manifest)
    assert refused.returncode == 2
    assert "OpenCL C" in refused.stderr


def test_coarsening_takes_only_opencl(cli):
    refused = cli("coarsen", BLUR, "--factor", "2")
    assert refused.returncode == 2
    assert "only OpenCL C" in refused.stderr


@pytest.mark.parametrize(("cell", "shared"), [("", 0), ("48K", 49152), ("-1", None)])
def test_a_csv_gives_dynamic_shared_memory(cell, shared, tmp_path):
    (path := tmp_path / "times.csv").write_text(
        f"source,global,local,shared,runtime_a,runtime_b\nk.cu,1024,256,{cell},1,2\n"
    )
    measurements = read_measurements(path)
    if shared is None:
        assert "shared '-1' is negative" in measurements.faults[0].message
    else:
        assert measurements.lines[0].launch.shared == shared
