"""A kernel has the same counts, estimates and graphs in CUDA, HIP and OpenCL C."""

from dataclasses import replace
from pathlib import Path

import pytest
from checkpoint_parts import EXAMPLES
from stand_in import evaluated, job_of

from zoo.frontend import kernels_of
from zoo.frontend.source import read_source
from zoo.frontend.syntax import load_syntax
from zoo.kernel import Kernel, Launch, Source
from zoo.representations.base import LaunchRepresentation, SourceRepresentation
from zoo.representations.catalogue import by_name, shipped

OPENCL, CUDA = (read_source(Path(__file__).with_name(f"twins.{end}")) for end in ("cl", "cu"))
HIP = replace(CUDA, language="hip")
SQUARE = ("gemm", "transpose")


def launch_of(name):
    if name in SQUARE:
        return Launch((1024, 1024), (16, 16), {"n": 1024})
    return Launch((2**20,), (256,), {"n": 2**20})


def cuda(text):
    return Kernel(Source(text, "k.cu", "cu"))


def test_twelve_twins_have_the_same_counts():
    names = [kernel.name for kernel in kernels_of(OPENCL)]
    assert len(names) == 12
    opencl, *others = (
        by_name("work").evaluate([(Kernel(source, name), launch_of(name)) for name in names])
        for source in (OPENCL, CUDA, HIP)
    )
    for twins in others:
        for name, expected, twin in zip(names, opencl, twins, strict=True):
            counts = {**expected.features, "native_api": 1}
            assert twin.features == pytest.approx(counts, rel=0.05), name


def test_twelve_twins_have_the_same_estimates(predict, tmp_path):
    (hip := tmp_path / "twins.hip").write_text(CUDA.text)
    for kernel in kernels_of(OPENCL):
        launch = launch_of(kernel.name)
        sizes = ["x".join(map(str, sides)) for sides in (launch.global_size, launch.local_size)]
        expected, *twins = predict(
            *(OPENCL.path, CUDA.path, hip, "--kernel", kernel.name, "--devices", "tesla_v100"),
            *("--global", sizes[0], "--wgsize", sizes[1], "--arg", f"n={launch.args['n']}"),
        )
        assert len(twins) == 2
        for twin in twins:
            assert twin["estimates"] == pytest.approx(expected["estimates"], rel=0.05), kernel.name


def test_every_representation_of_code_takes_a_whole_program():
    kernel = Kernel(read_source(EXAMPLES / "blur.cu"))
    views = [view for view in shipped().values() if isinstance(view, SourceRepresentation)]
    values = [v.extract(kernel) for v in views if not isinstance(v, LaunchRepresentation)]
    assert len(values) >= 10
    for value in values:
        assert "printf" not in str(value)
        assert "zoo" not in str(value)


def test_a_tree_and_its_tokens_use_the_names_of_opencl():
    twins = (
        Kernel(Source("kernel void k(global float *a) { a[0] = sqrt(a[get_local_id(1)]); }")),
        cuda("__global__ void k(float *a) { a[0] = sqrtf(a[threadIdx.y]); }"),
    )
    trees, sequences = (
        [by_name(name).extract(kernel) for kernel in twins] for name in ("ast_df", "tokens")
    )
    assert trees[0].nodes == trees[1].nodes
    assert trees[0].edges.tolist() == trees[1].edges.tolist()
    assert tuple(t for t in sequences[0].tokens if t != "__global") == sequences[1].tokens


CLASSES = """
    namespace SPACE {
    struct SUM {
        float TOTAL;
        __device__ SUM(float START) : TOTAL(START) {}
        __device__ float operator()(float MORE) const { return TOTAL - MORE; }
    };
    template <class TYPE> __device__ TYPE HALVE(TYPE VALUE) { return VALUE / 2; }
    __device__ int UNUSED(int VALUE) { return VALUE % 3; }
    }
    template <class STEP> __global__ void APPLY(float *DATA, STEP NEXT) {
        SPACE::SUM RUNNING(DATA[0]);
        DATA[threadIdx.x] = NEXT(RUNNING(SPACE::HALVE(DATA[1])));
    }
    int main() { APPLY<<<1, 1 << 5>>>(nullptr, [] __device__ (float VALUE) { return VALUE * 2; }); }
"""


def test_a_tree_holds_the_device_functions_that_the_kernel_reaches_and_no_other():
    nodes = load_syntax(cuda(CLASSES)).nodes
    assert sum(node.kind == "FunctionDecl" for node in nodes) == 5
    operators = {node.detail: node.line for node in nodes if node.kind == "BinaryOperator"}
    assert operators == {"=": 13, "-": 6, "/": 8, "*": 15}


@pytest.mark.parametrize("name", ["tokens", "ast_df", "cdfg_call_mem"])
def test_the_users_names_do_not_matter(name):
    first, second = (
        by_name(name).extract(cuda(text))
        for text in (CLASSES, CLASSES.lower().replace("threadidx", "threadIdx"))
    )
    assert repr(first) == repr(second)


@pytest.mark.parametrize("model", ["ggnn_ast", "ggnn_cdfg", "deeptune"])
def test_the_papers_models_train_on_a_csv_of_cuda_kernels(model, tmp_path):
    rows = [
        f"{CUDA.path},{kernel.name},{2**power},256,{2**power},{2**20 - 1}"
        for kernel in kernels_of(CUDA)
        for power in (10, 30)
    ]
    head = "source,kernel,transfer,wgsize,runtime_cpu,runtime_gpu"
    (path := tmp_path / "times.csv").write_text("\n".join([head, *rows]))
    job = job_of(
        *(f"model={model}", "datamodule=csv", f"datamodule.path={path}", "split=kernel"),
        *("split.folds=2", "trainer.max_epochs=1", "pretrained=null", "logger=none"),
    )
    assert sum(len(fold.predictions) for fold in evaluated(job)) == len(rows)
