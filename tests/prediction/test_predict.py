import io
import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from checkpoint_parts import (
    AHEAD,
    BLUR,
    EXAMPLES,
    SAXPY,
    forest,
    labelled,
    tiny_index,
    trained,
)
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.frontend import limits
from zoo.frontend.clang import emit_ir
from zoo.frontend.dialect import language_flags
from zoo.frontend.source import read_source
from zoo.frontend.toolchain import PRELUDE, clang_command
from zoo.pretrained import save
from zoo.system.sizes import format_size, parse_sizes

ASKED = "--transfer", "4194304", "--wgsize", "128"


@pytest.fixture(autouse=True)
def index(monkeypatch):
    monkeypatch.setenv("ZOO_CHECKPOINTS", str(tiny_index()))


def compiled(path, *flags):
    dialect = *language_flags("CL1.2"), "-include", str(PRELUDE)
    command = [*clang_command(), *dialect, *flags, "-emit-llvm", str(SAXPY), "-o", str(path)]
    subprocess.run(command, check=True)
    return path


def test_json_has_an_object_for_each_kernel(predict):
    answered = predict(BLUR, "--task", "devmap", "--platform", "nvidia", *ASKED)
    assert [(item["file"], item["kernel"]) for item in answered] == [
        (str(BLUR), "blur_rows"),
        (str(BLUR), "blur_columns"),
    ]
    for item in answered:
        shares = item["probabilities"]
        assert list(shares) == ["CPU", "GPU"]
        assert sum(shares.values()) == pytest.approx(1)
        assert item["prediction"] == max(shares, key=shares.get)
        assert item["warnings"] == []
        assert item["score"] == asdict(replace(AHEAD, accuracy=0.9, chosen_among=3))


def test_the_table_has_the_choice_its_probability_and_the_score_on_unseen_code(cli):
    run = cli("predict", SAXPY, "--checkpoint", "forest", *ASKED)
    assert (run.returncode, run.stderr) == (0, "")
    assert [" ".join(line.split()) for line in run.stdout.splitlines()] == [
        "file kernel transfer prediction probability",
        f"{SAXPY} saxpy 4 MiB GPU 1.00",
        "",
        "Checkpoint forest-devmap-nvidia: task devmap, platform nvidia, work-group size 128.",
        "On unseen applications: accuracy 75.0%, speedup 1.50x (static choice: 50.0%, 1.00x).",
    ]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ([], "deeptune-devmap-nvidia"),
        (["--platform", "AMD"], "deeptune-devmap-amd"),
        (["--platform", "fermi"], "forest-coarsening-fermi"),
        (["--task", "coarsening"], "forest-coarsening-fermi"),
        (["--task", "fpga-energy"], "forest-fpga_energy-stratix5_gtx980"),
        (["--checkpoint", "ggnn_cdfg"], "ggnn_cdfg-devmap-nvidia"),
        (["--checkpoint", "forest", "--task", "coarsening"], "forest-coarsening-fermi"),
    ],
)
def test_what_is_left_out_has_a_default(predict, options, name):
    assert predict(SAXPY, *ASKED, *options)[0]["checkpoint"] == name


def test_the_other_tasks_give_a_factor_and_energies(cli, predict):
    # A forest repeats its training rows, where saxpy costs 3, 5 and 2, and 5 J against 0.5 J.
    assert predict(SAXPY, "--task", "coarsening")[0]["prediction"] == "4"
    (answered,) = predict(SAXPY, "--task", "fpga_energy")
    assert (answered["prediction"], answered["unit"]) == ("GPU", "J")
    assert answered["estimates"] == pytest.approx({"FPGA": 5, "GPU": 0.5})
    assert "limit of the training data" in answered["warnings"][0]
    row = cli("predict", SAXPY, "--task", "fpga_energy").stdout.splitlines()[1]
    assert row.split()[-4:] == ["5", "J", "0.5", "J"]


@pytest.mark.parametrize("model", ["deeptune", "ggnn_cdfg", "forest"])
def test_an_answer_does_not_depend_on_the_other_files(predict, model):
    (alone,) = predict(SAXPY, "--checkpoint", model, *ASKED)
    among = predict(EXAMPLES, SAXPY, "--checkpoint", model, *ASKED)
    assert len(among) > 6 and among.count(alone) == 2


@pytest.mark.parametrize(
    "sizes",
    [
        ["--transfer", "1M,256K", "--transfer", "1e3,0.5GiB"],
        ["--transfer", "1048576", "1000", "256kb", "512M"],
    ],
)
def test_several_sizes_show_where_the_answer_flips(cli, predict, sizes):
    arguments = "--checkpoint", "forest", *sizes, SAXPY, "--wgsize", 128
    (answered,) = predict(*arguments)
    assert [item["transfer"] for item in answered["by_transfer"]] == [1000, 2**18, 2**20, 2**29]
    assert answered["flips"] == [{"low": 2**18, "high": 2**20, "before": "CPU", "after": "GPU"}]
    assert "flips from CPU to GPU between 256 KiB and 1 MiB" in cli("predict", *arguments).stdout


@given(st.integers(0, 2**50))
def test_a_printed_size_can_be_typed_back(size):
    assert parse_sizes(format_size(size)) == [pytest.approx(size, rel=0.005)]
    assert parse_sizes(f"{size}") == [size]


def test_standard_input_and_every_way_of_saving_give_the_same_answer(
    predict, tmp_path, monkeypatch
):
    text = "// café\n" + SAXPY.read_text()
    for name, data in {
        "windows ü.CL": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "wide.cl": text.encode("utf-16"),
        "old.cl": text.encode("latin-1"),
    }.items():
        (tmp_path / name).write_bytes(data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    clean, *others = predict(SAXPY, tmp_path, "-", *ASKED)
    assert [item["probabilities"] for item in others] == [clean["probabilities"]] * 4


def test_includes_macros_and_a_kernels_name_reach_the_compiler(predict, tmp_path):
    (tmp_path / "k.cl").write_text("#include <blur.cl>\n")
    asked = "--checkpoint", "ggnn_cdfg", "--kernel", "blur_rows", *ASKED
    (plain,) = predict(BLUR, *asked)
    (included,) = predict(tmp_path / "k.cl", "-I", EXAMPLES, *asked)
    (changed,) = predict(BLUR, "-DRADIUS=get_local_size(0)", *asked)
    assert plain["probabilities"] == included["probabilities"] != changed["probabilities"]


def test_ir_goes_to_the_best_checkpoint_that_reads_it(cli, predict, tmp_path):
    text = tmp_path / "a.LL"
    text.write_text(emit_ir(read_source(SAXPY)))
    assert [item["checkpoint"] for item in predict(SAXPY, text, *ASKED)] == [
        "deeptune-devmap-nvidia",
        "forest-devmap-nvidia",
    ]
    for options in (["--checkpoint", "deeptune"], ["--platform", "amd"]):
        run = cli("predict", text, *ASKED, *options)
        assert run.returncode == 2
        assert "LLVM IR" in run.stderr


def test_ir_answers_as_its_source_does_and_optimised_ir_is_warned_of(predict, tmp_path):
    debug = compiled(tmp_path / "debug.bc", "-c", "-O0", "-g")
    optimised = compiled(tmp_path / "fast.ll", "-S", "-O2")
    source, same, other = predict(SAXPY, debug, optimised, "--checkpoint", "ggnn_cdfg", *ASKED)
    assert (same["probabilities"], same["warnings"]) == (source["probabilities"], [])
    assert any("optimised" in warning for warning in other["warnings"])


@pytest.mark.parametrize(
    ("body", "options", "warning"),
    [
        ("a[0] = 1;" * 400, ASKED, "reads the first 1,024 of"),
        ("a[0] ^= ~a[1] % 7 | 9 >> 3;" * 9, ASKED, "outside the model's vocabulary"),
        ("a[0] = 1;", ["--checkpoint", "forest", *ASKED], "Outside the training range: lp"),
        ("", ["--transfer", "2T"], "transfer 2 TiB (1 KiB to 1 GiB)"),
        ("", ["--transfer", "1M", "--wgsize", "1"], "wgsize 1 (64 to 256)"),
        ("", ["--transfer", "1M"], "256 was assumed"),
        ("", ["--task", "coarsening", *ASKED], "does not use --transfer"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_doubtful_answer_comes_with_a_warning(cli, predict, tmp_path, body, options, warning):
    path = tmp_path / "k.cl"
    path.write_text(f"__kernel void k(__global int* a) {{ {body} }}")
    assert any(warning in item for item in predict(path, *options)[0]["warnings"])
    run = cli("predict", path, *options)
    assert warning in run.stderr
    assert warning not in run.stdout


@pytest.mark.parametrize(
    ("score", "verdict"),
    [
        (replace(AHEAD, accuracy=0.5), "does not beat the static choice"),
        (replace(AHEAD, speedup=0.9), "does not beat the static choice"),
        (replace(AHEAD, speedup=0.9, static_speedup=0.8), "cost more than"),
        (None, "no score on unseen code"),
    ],
)
def test_a_weak_checkpoint_says_so(cli, tmp_path, score, verdict):
    save(labelled(forest(), score=score), tmp_path)
    assert verdict in cli("predict", SAXPY, "--checkpoint", tmp_path, *ASKED).stdout
    assert verdict in cli("predict", SAXPY, "--checkpoint", tmp_path, *ASKED, "--json").stderr


BAD_FILES = {
    "is empty": b"",
    "binary file": bytes(range(256)),
    "CUDA": b"__global__ void k(float* a) { a[threadIdx.x] = 0; }",
    "no kernel": b"int twice(int a) { return 2 * a; }",
    "does not compile": b"__kernel void k() { nonsense; }",
    "too large": b"// long\n" * 300_000 + b"__kernel void k() {}",
    "nest": b"__kernel void k(__global int* a) { *a = %s1%s; }" % (b"(" * 999, b")" * 999),
    "expands without end": b"#define A0 1+\n%s__kernel void k(__global int* a) { *a = A40 1; }"
    % b"".join(b"#define A%d A%d A%d\n" % (n + 1, n, n) for n in range(40)),
    "crashed": b"#pragma clang __debug crash\n__kernel void k() {}",
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_names_its_cause_and_does_not_stop_the_others(cli, tmp_path, monkeypatch, cause):
    monkeypatch.setattr(limits, "COMPILE_SECONDS", 1)
    bad = tmp_path / "bad.cl"
    bad.write_bytes(BAD_FILES[cause])
    alone, among = cli("predict", bad, *ASKED), cli("predict", bad, SAXPY, *ASKED, "--json")
    assert (alone.returncode, alone.stdout, among.returncode) == (2, "", 1)
    assert [item["kernel"] for item in json.loads(among.stdout)] == ["saxpy"]
    for run in (alone, among):
        assert str(bad) in run.stderr
        assert cause in run.stderr.replace(str(bad), "")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--transfer is missing"),
        (["--transfer", "-1"], "--transfer is negative"),
        (["--transfer", "-4M"], "--transfer is negative"),
        (["--transfer=1M,-0.2"], "--transfer is negative"),
        (["--transfer", "nan"], "not a size"),
        (["--transfer", "1e999"], "too large"),
        (["--transfer", "4,194,304"], "one size or several"),
        (["--transfer", "1", "--wgsize", "0"], "from 1 up"),
        ([*ASKED, "--kernel", "saxpi"], "Did you mean saxpy?"),
        ([*ASKED, "--task", "mapping"], "Choose from: coarsening, devmap, fpga_energy"),
        ([*ASKED, "--task", "devmap", "--platform", "fermi"], "Choose from: amd, nvidia"),
        ([*ASKED, "--checkpoint", "gone.zoo"], "does not exist"),
        ([*ASKED, "--checkpoint", ""], "Unknown checkpoint"),
        ([*ASKED, "--sha256", "0" * 64], "checksum is not"),
        (["--checkpoint", "forest-devmap-nvidia", "--platform", "amd"], "nvidia, not amd"),
    ],
)
def test_a_bad_option_names_its_cause(cli, options, cause):
    run = cli("predict", SAXPY, *options)
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr


def test_heavy_libraries_are_imported_only_where_they_are_needed(tmp_path):
    save(trained("ggnn_cdfg", "devmap", "model.compress=false"), tmp_path)
    script = f"""
import sys, zoo
assert "numpy" not in sys.modules
from zoo.cli.main import main
import zoo.cli.predict
assert main(["checkpoints", "list"]) == 0
assert "torch" not in sys.modules
for name in {str(tmp_path)!r}, "forest", "deeptune":
    assert main(["predict", {str(SAXPY)!r}, "--checkpoint", name, "--transfer", "1M"]) == 0
heavy = "pytorch_lightning", "torch_geometric", "hydra", "sklearn", "wandb", "requests"
assert not sys.modules.keys() & heavy, sys.modules.keys() & heavy
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_python_gives_what_the_command_line_prints(predict):
    answered = zoo.predict([BLUR, str(SAXPY)], transfer=np.array([2**10, 2**22]), wgsize=64)
    printed = predict(BLUR, SAXPY, "--transfer", "1K,4M", "--wgsize", 64)
    assert json.loads(json.dumps([asdict(item) for item in answered])) == printed
    (text,) = zoo.predict(zoo.Source(SAXPY.read_text()), zoo.load(), transfer=1024, wgsize=64)
    assert text.probabilities == pytest.approx(answered[-1].probabilities)


def test_a_representation_is_what_inspect_shows(cli):
    def shown(name):
        return json.loads(cli("inspect", SAXPY, "--representation", name, "--json").stdout)[0]

    assert zoo.represent(SAXPY, "tokens") == shown("tokens")["tokens"]
    assert zoo.represent(SAXPY, "opcount") == shown("opcount")["features"]
    graph, expected = zoo.represent(SAXPY, "cdfg"), shown("cdfg")
    assert graph.validate()
    assert graph.labels == expected["nodes"]
    kinds = [graph.edge_type_names[kind] for kind in graph.edge_type]
    edges = zip(*graph.edge_index.tolist(), kinds, strict=True)
    assert list(map(list, edges)) == expected["edges"]


@pytest.mark.parametrize("model", ["deeptune", "ggnn_cdfg"])
def test_an_embedding_is_what_the_head_decides_on(model):
    checkpoint = zoo.load(model)
    vector = zoo.embed(BLUR, checkpoint, kernel="blur_rows")
    output = checkpoint.predictor.model.decide(
        torch.tensor(vector[None]), torch.tensor([[9.0, 64]])
    )
    (answered,) = zoo.predict(BLUR, checkpoint, kernel="blur_rows", transfer=9, wgsize=64)
    assert output.logits.softmax(1)[0].tolist() == pytest.approx([*answered.probabilities.values()])
    assert not np.array_equal(vector, zoo.embed(SAXPY, checkpoint))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: zoo.predict(SAXPY.read_text(), transfer=1), "zoo.Source"),
        (lambda: zoo.predict([SAXPY, "gone.cl"], transfer=1), "gone.cl"),
        (lambda: zoo.predict(SAXPY, transfer=1, flags="-DN=4"), "as a list"),
        (lambda: zoo.predict(SAXPY, transfer=float("nan")), "not a number"),
        (lambda: zoo.predict(SAXPY, transfer=1, kernel="other"), "Unknown kernel"),
        (lambda: zoo.represent(BLUR, "cdfg"), "several kernels"),
        (lambda: zoo.represent(SAXPY, "grewe"), "cannot be computed"),
        (lambda: zoo.embed(SAXPY, "forest"), "no embedding"),
    ],
)
def test_a_mistake_in_python_is_a_user_error(call, cause):
    with pytest.raises(zoo.UserError, match=cause):
        call()


def test_every_public_name_exists():
    assert [getattr(zoo, name).__name__ for name in zoo.__all__] == zoo.__all__
    assert not hasattr(zoo, "no_such_name")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf_8_is_answered(cli, tmp_path):
    path = tmp_path / "caf\udce9.cl"
    path.write_bytes(SAXPY.read_bytes())
    done = cli("predict", path, *ASKED)
    assert done.returncode == 0 and "caf?.cl" in done.stdout
