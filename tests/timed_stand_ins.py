"""Tiny files in the formats of the data sets of GPU timings, with made-up kernels and times."""

import gzip
import hashlib
import itertools
import json
import os
from pathlib import Path

from zoo.datamodules import launches
from zoo.datamodules.convolution import Convolution
from zoo.datamodules.gemm import Gemm
from zoo.datamodules.hecbench.datamodule import HecBench
from zoo.datamodules.polybench import Polybench
from zoo.system.download import RemoteFile

REPOSITORY, COMMIT = "made/up", "0" * 40
XGEMM = """kernel void Xgemm(int kSizeM, int kSizeN, int kSizeK, float arg_alpha, float arg_beta,
                  global float *c) {
  for (int i = 0; i < MWG / MDIMC * NWG / NDIMC; i++) c[i] *= arg_alpha;
}"""
CONVOLUTION = """__global__ void convolution_kernel(float *image) {
  for (int i = 0; i < filter_width * tile_size_x; i++) image[i] *= 3;
}"""
TABLE = """source,model_type,device,kernel_symbol,block_size,grid_size,xtime_ns
heat2d-cuda,cuda,3080,_Z4stepIfEvPT_i,"(32, 4, 1)","(8, 2, 1)",2000.0
heat2d-cuda,cuda,H100,_Z4stepIfEvPT_i,"(32, 4, 1)","(8, 2, 1)",1000.0
heat2d-cuda,cuda,H100,_Z4walkPi,"(32, 1, 1)","(1, 1, 1)",5000.0
heat2d-omp,omp,A10,_Z4stepIfEvPT_i,"(32, 4, 1)","(8, 2, 1)",9000.0
heat2d-cuda,cuda,A10,_Z4fillPf,"(64, 1, 1)","(3, 1, 1)",3000.0
"""
HEAT = """#include "rate.h"
template <class T> __global__ void step(T *x, int n) { for (int i = 0; i < n; i++) x[i] *= RATE; }
__global__ void fill(float *x) { x[threadIdx.x] = START; }
"""


def published(path, content, mirror):
    """Puts a file into the mirror, and returns how a data set pins it."""
    data = content.encode() if isinstance(content, str) else content
    file = RemoteFile(REPOSITORY, COMMIT, path, hashlib.sha256(data).hexdigest())
    target = Path(mirror, file.name)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(data)
    return file


def pinned(files, mirror, prefix=""):
    checksums = {
        path: published(prefix + path, text, mirror).sha256 for path, text in files.items()
    }
    return {"repository": REPOSITORY, "commit": COMMIT, "files": checksums}


def gemm(mirror, time=lambda number: 1.0 + number, **settings):
    """Has 36 configurations, of which the second GPU lacks the first."""
    space = itertools.product((32, 64, 128), (32, 64, 128), (8, 16), (8, 32))
    results = [(",".join(map(str, values)), {"time": time(n)}) for n, values in enumerate(space)]
    data = Gemm(**settings)
    keys = {"tune_params_keys": ["MWG", "NWG", "MDIMC", "NDIMC"]}
    data.timings = {
        gpu: published(f"{start}.json", json.dumps(keys | {"cache": dict(results[start:])}), mirror)
        for start, gpu in enumerate(["A100 PCIe 40GB", "GTX 1080 Ti"])
    }
    head, tail = XGEMM.split("{")
    data.sources = published("head.cl", head, mirror), published("tail.cl", "{" + tail, mirror)
    return data


def convolution(mirror):
    common = {"block_size_y": 2, "tile_size_x": 3, "tile_size_y": 1, "read_only": 0}
    runs = [(48, 1, 2.5), (48, 0, 7.0), (64, 1, "RuntimeFailedConfig")]
    results = {
        str(number): common
        | {"block_size_x": width, "use_padding": 0, "use_shmem": shared, "time": time}
        for number, (width, shared, time) in enumerate(runs)
    }
    data, content = Convolution(), gzip.compress(json.dumps({"cache": results}).encode())
    data.timings = {"A100 PCIe 40GB": published("a100.json.gz", content, mirror)}
    data.sources = (published("convolution.cu", CONVOLUTION, mirror),)
    return data


def record(size, x, y, verdict="PASS", **times):
    elapsed = ",\n ".join(f"elapsed_{kernel}={time} (ms)" for kernel, time in times.items())
    return f"checking\n[trace: n={size}, bx={x}, by={y}, {elapsed}] ... {verdict}\n"


def polybench(mirror):
    """Has the real programs' names and parameters, and logs for only some of them."""
    logs = {
        ("GEMM", "gtx1080ti"): record(64, 32, 8, gemm_kernel=2) + record(64, 8, 8, gemm_kernel=3),
        ("GEMM", "geforcertx2070super_1"): record(64, 32, 8, gemm_kernel=1)
        + record(64, 8, 8, "i:1 j:2\nFAIL", gemm_kernel=9),
        ("2MM", "gtx1080ti"): record(64, 32, 8, mm2_kernel1=2),
        ("ATAX", "gtx1080ti"): record(64, 16, 4, atax_kernel1=5),
        ("CORR", "gtx1080ti"): record(64, 2, 16, reduce_kernel=6)
        + record(64, 4, 16, reduce_kernel=7),
        ("COVAR", "geforcertx2070super_1"): record(64, 16, 2, reduce_kernel=8),
        ("FDTD_2D", "gtx1080ti"): record(64, 32, 1, fdtd_step2_kernel=1000),
        ("GRAMSCHM", "gtx1080ti"): record(64, 32, 2, gramschmidt_kernel1=32, gramschmidt_kernel3=1),
    }
    data = Polybench()
    files = {
        f"results/polybench_{folder}/cuda_results_{gpu}.txt": log
        for (folder, gpu), log in logs.items()
    }
    for program, facts in data._facts["programs"].items():
        files[f"polybench_{facts['folder']}_llvm/{program}.cu"] = f"// {program}\n" + "\n".join(
            f"__global__ void {name}(float *x, int {', int '.join(kernel['integers'])}) {{"
            "*x *= 3; }"
            for name, kernel in facts["kernels"].items()
        )
    data._facts |= pinned(files, mirror, "tests/")
    return data


def hecbench(mirror):
    source, data = "src/heat2d-cuda/main.cu", HecBench()
    data.timings = published("profiled.csv", TABLE, mirror)
    data._labels = {"heat2d-cuda": {"_Z4stepIfEvPT_i": {"args": {"n": 5}, "shared": 128}}}
    data._selection = pinned({source: HEAT, "src/include/rate.h": "#define RATE 3\n"}, mirror) | {
        "flags": {source: ["-DSTART=1", "-I{root}/src/include"]},
        "kernels": {
            "heat2d-cuda/_Z4stepIfEvPT_i": {
                "source": source,
                "name": "step<float>",
                "needs_label": True,
            },
            "heat2d-cuda/_Z4fillPf": {"source": source, "name": "fill", "needs_label": False},
        },
        "left_out": {"heat2d-cuda/_Z4walkPi": "have a loop on data"},
    }
    return data


def loaded(make, mirror, monkeypatch, **settings):
    """Returns a stand-in whose files are in the cache, and leaves the mirror as it was."""
    with monkeypatch.context() as patch:
        patch.setenv("ZOO_DATA_MIRROR", os.fspath(mirror))
        data = make(mirror, **settings)
        data.kernels([row.code for row in data.table(data.platforms[0]).rows])
    return data


def pool(mirror, monkeypatch):
    """Returns `launches`, with stand-ins for these four data sets."""
    data = launches.Launches()
    makers = gemm, convolution, polybench, hecbench
    data._others = [
        system._replace(data=loaded(make, mirror, monkeypatch))
        for system, make in zip(data._others, makers, strict=True)
    ]
    return data
