"""Files as users bring them: encodings, dialects, includes, mistakes and limits."""

import os
import sys
from pathlib import Path

import pytest

from zoo.errors import UserError
from zoo.frontend import kernels_of, kernels_of_all, limits
from zoo.frontend.clang import diagnose, emit_ir
from zoo.frontend.ir import load_ir
from zoo.frontend.source import parse_source, read_source
from zoo.frontend.toolchain import clang_command
from zoo.frontend.workers import run_all
from zoo.kernel import Kernel, Source
from zoo.representations.ast import SyntaxGraph
from zoo.representations.cdfg import FlowGraph
from zoo.representations.tokens import SourceTokens

KERNELS = Path(__file__).parent.with_name("kernels")
TEXT = "// Größe à 5 µs\n#define N \\\n 4\nkernel void k(global int* a) { a[0] = N; }\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs a shell")


def names(source):
    return [kernel.name for kernel in kernels_of(source)]


@pytest.mark.parametrize(
    ("file", "flags", "expected"),
    [
        ("structs.cl", [], {"forces": {"hypot", "get_global_id"}}),
        *(
            ("vectors.cl", flags, {"mix_types": {"vload4", "sincos"}, "pictures": {"printf"}})
            for flags in ([], ["-cl-std=CL2.0"], ["-cl-std=CL3.0"])
        ),
        ("version2.cl", [], {"modern": {"work_group_reduce_add", "atomic_fetch_add"}}),
        ("version2.cl", ["-cl-std=CL3.0"], {"modern": {"sub_group_shuffle", "ndrange_1D"}}),
        ("vendors.cl", [], {"intel": set(), "xilinx": set()}),
    ],
)
def test_real_kernels_have_every_representation(file, flags, expected):
    source = read_source(KERNELS / file, flags)
    assert names(source) == list(expected)
    for kernel in kernels_of(source):
        builtins = expected[kernel.name]
        flow = FlowGraph().extract(kernel).nodes
        assert builtins <= set(flow)
        assert ("<function>" in flow) == (kernel.name in ("forces", "modern"))
        assert {f"CallExpr:{name}" for name in builtins} <= set(SyntaxGraph().extract(kernel).nodes)
        assert SourceTokens().extract(kernel).tokens[:3] == ("__kernel", "void", "A")


def test_a_chosen_version_is_not_overruled():
    assert diagnose(read_source(KERNELS / "version2.cl", ["-cl-std=CL1.2"]))


def test_a_typo_in_opencl_2_is_the_only_error_shown():
    text = (KERNELS / "version2.cl").read_text().replace("ctz(packet)", "ctz(parcel)")
    assert [error.message for error in diagnose(Source(text))] == [
        "use of undeclared identifier 'parcel'"
    ]


def test_headers_may_be_saved_in_any_way_and_lie_anywhere(tmp_path, monkeypatch):
    folder = tmp_path / "mes noyaux é"
    (folder / "inc").mkdir(parents=True)
    (folder / "k.CL").write_text('#include "near.h"\nkernel void NAME(int n) { LOOP; }')
    (folder / "near.h").write_bytes("#include <far.h>\r\n#define LOOP f(n)\r\n".encode("utf-16"))
    helper = "// é\nvoid f(int n) {\n#pragma unroll\n l: while (n) n--; }"
    (folder / "inc" / "far.h").write_bytes(helper.encode("latin-1"))
    monkeypatch.chdir(tmp_path)
    source = read_source(Path(folder.name, "k.CL"), [f"-I{folder.name}/inc", "-DNAME=größe"])
    assert names(source) == ["größe"]
    assert "WhileStmt" in SyntaxGraph().extract(Kernel(source)).nodes
    assert "f" in load_ir(Kernel(source)).functions


def test_an_error_has_clangs_file_line_and_message(tmp_path):
    (tmp_path / "h.h").write_text("\nint f() { return missing; }")
    (tmp_path / "k.cl").write_text('#include "h.h"\n\nkernel void k() { int x = 1 }')
    with pytest.raises(UserError) as caught:
        kernels_of(read_source(tmp_path / "k.cl"))
    assert f"{tmp_path / 'h.h'}:2:18: use of undeclared identifier 'missing'" in str(caught.value)
    assert f"{tmp_path / 'k.cl'}:3:28: expected ';'" in str(caught.value)


def test_many_errors_are_told_briefly():
    with pytest.raises(UserError, match="and 47 more") as caught:
        kernels_of(Source("kernel void k() {" + "x = 1;\n" * 50 + "}"))
    assert len(str(caught.value).splitlines()) <= 6


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("k.cl", b" \r\n", "is empty"),
        ("k.bc", b"", "is empty"),
        ("k.cl", b"\x7fELF\2\1\1" + bytes(9) + bytes(range(256)), "binary"),
        ("k.cl", bytes(64), "binary"),
        ("k.cl", b"kernel void k()\n{\0}", "k.cl:2 has a NUL"),
        ("k.cl", b"__global__ void k(float* a) { a[threadIdx.x] = 0; }", "CUDA"),
        ("k.cl", b"int f(void) { return 1; }", "defines no kernel"),
        ("k.cl", b'#include "absent.h"', "-I"),
        ("k.bc", b"kernel void k() {}", "not LLVM bitcode"),
        ("k.bc", b"BC\xc0\xde" + b"abcd" * 9, "damaged bitcode"),
        ("k.ll", b"define spir_kernel void @k() {\n  oops\n}", "k.ll:2:3"),
        pytest.param("k.cl", b"//" + b"x" * limits.SOURCE_BYTES, "too large", id="size"),
        pytest.param("k.cl", b"int x = " + b"(" * 300 + b"1" + b")" * 300, "nesting", id="depth"),
        ("k.cl", b"#pragma clang __debug crash\n", "clang crashed"),
    ],
)
def test_bad_input_names_its_cause(name, data, cause):
    with pytest.raises(UserError, match=cause):
        load_ir(Kernel(parse_source(data, name)))


@pytest.mark.parametrize("leaf", ["x++;", ""])
def test_a_macro_that_expands_without_end_is_refused(monkeypatch, leaf):
    monkeypatch.setattr(limits, "COMPILE_SECONDS", 1)
    macros = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(60))
    with pytest.raises(UserError, match=r"limit.*macro"):
        kernels_of(Source(f"#define M0 {leaf}\n{macros}kernel void k(int x) {{ M60 }}"))


def test_the_spare_worker_follows_its_caller_into_another_folder(tmp_path, monkeypatch):
    def whereabouts(_):
        return os.getpid(), Path.cwd()

    monkeypatch.setattr(sys, "path", [str(Path(folder).absolute()) for folder in sys.path])
    ((process, _),) = run_all(whereabouts, [0], ["first"])
    monkeypatch.chdir(tmp_path)
    assert run_all(whereabouts, [0], ["second"]) == [(process, tmp_path)]


def test_each_file_fails_alone():
    texts = ["kernel void a() {} kernel void b() {}", "nonsense", "kernel void c() {}"]
    first, second, third = kernels_of_all([Source(text) for text in texts])
    assert [kernel.name for kernel in first + third] == ["a", "b", "c"]
    assert isinstance(second, UserError)


def test_a_kernel_must_be_named_among_several():
    source = Source("kernel void rows() {} kernel void columns() {}")
    with pytest.raises(UserError, match="several kernels"):
        load_ir(Kernel(source))
    with pytest.raises(UserError, match="Did you mean rows"):
        load_ir(Kernel(source, "row"))


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@posix
def test_zoo_clang_replaces_the_compiler_and_its_cached_results(tmp_path, monkeypatch):
    source = Source("#ifndef NAME\n#define NAME bundled\n#endif\nkernel void NAME() {}")
    assert names(source) == ["bundled"]
    other = script(tmp_path / "cc", f'exec "{clang_command()[0]}" clang -DNAME=other "$@"')
    monkeypatch.setenv("ZOO_CLANG", other)
    assert names(source) == ["other"]


def test_a_missing_zoo_clang_is_named(monkeypatch):
    monkeypatch.setenv("ZOO_CLANG", "no-such-clang")
    with pytest.raises(UserError, match="ZOO_CLANG is 'no-such-clang'"):
        emit_ir(Source(TEXT))


@posix
def test_a_compiler_that_hangs_is_stopped(tmp_path, monkeypatch):
    body = f'exec "{sys.executable}" -c "import time; time.sleep(600)"'
    monkeypatch.setenv("ZOO_CLANG", script(tmp_path / "cc", body))
    monkeypatch.setattr(limits, "WAIT_SECONDS", 0.3)
    with pytest.raises(UserError, match="did not finish"):
        emit_ir(Source(TEXT))
