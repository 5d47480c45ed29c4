"""IR as plain values, and IR that users bring themselves."""

import subprocess
from pathlib import Path

import pytest

from zoo.errors import UserError
from zoo.frontend import is_optimised, kernels_of
from zoo.frontend.builtins import builtin_name
from zoo.frontend.dialect import language_flags
from zoo.frontend.ir import load_ir
from zoo.frontend.source import read_source
from zoo.frontend.toolchain import PRELUDE, clang_command
from zoo.kernel import Kernel, Source
from zoo.representations.ast import SyntaxGraph
from zoo.representations.cdfg import FlowGraph
from zoo.representations.tokens import SourceTokens

STRUCTS = Path(__file__).parent.with_name("kernels") / "structs.cl"

# In the style of clang 14: typed pointers, names, debug intrinsics, and no stub.
OLD_SOURCE = "kernel void bits(global float* a) { *(global int*)a = get_global_id(0); }"
OLD_IR = """
target triple = "spir64"
define dso_local spir_kernel void @bits(float addrspace(1)* noundef %a) #0 !dbg !1 {
entry:
  %a.addr = alloca float addrspace(1)*, align 8
  store float addrspace(1)* %a, float addrspace(1)** %a.addr, align 8
  call void @llvm.dbg.declare(metadata float addrspace(1)** %a.addr, metadata !0, metadata !0)
  %call = call spir_func i64 @_Z13get_global_idj(i32 noundef 0)
  %conv = trunc i64 %call to i32
  %0 = load float addrspace(1)*, float addrspace(1)** %a.addr, align 8
  %1 = bitcast float addrspace(1)* %0 to i32 addrspace(1)*
  store i32 %conv, i32 addrspace(1)* %1, align 4
  ret void, !dbg !2
}
declare void @llvm.dbg.declare(metadata, metadata, metadata)
declare dso_local spir_func i64 @_Z13get_global_idj(i32 noundef)
attributes #0 = { convergent noinline norecurse nounwind optnone }
!0 = !DISubroutineType(cc: DW_CC_LLVM_OpenCLKernel, types: !{null})
!1 = distinct !DISubprogram(name: "bits", type: !0, spFlags: DISPFlagDefinition)
!2 = !DILocation(line: 1, column: 35, scope: !1)
"""


def graph(source):
    value = FlowGraph().extract(Kernel(source))
    return value.nodes, value.edges.tolist()


def compiled(path, *flags):
    command = [*clang_command(), *language_flags("CL1.2"), "-include", PRELUDE, "-emit-llvm"]
    subprocess.run([*command, *flags, STRUCTS, "-o", path], check=True)
    return read_source(path)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("k.ll", ["-S"]),
        ("k.LL", ["-S", "-g", "-fno-discard-value-names"]),
        ("k.BC", ["-c"]),
        ("k.bc", ["-c", "-g"]),
    ],
)
def test_ir_gives_the_graph_of_its_source(tmp_path, name, flags):
    source = compiled(tmp_path / name, "-O0", *flags)
    assert [kernel.name for kernel in kernels_of(source)] == ["forces"]
    assert graph(source) == graph(read_source(STRUCTS))
    assert not is_optimised(source)


def test_typed_pointers_and_old_debug_information_give_the_same_graph():
    old = Source(OLD_IR, "old.ll", "ll")
    assert graph(old) == graph(Source(OLD_SOURCE))
    assert not is_optimised(old)


OLD_LOOP = """
target triple = "spir64"
define spir_kernel void @twice(float addrspace(1)* %a, i32 %n) #0 !dbg !1 {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr float, float addrspace(1)* %a, i32 %i
  %x = load float, float addrspace(1)* %place, align 4
  %y = fadd float %x, %x
  store float %y, float addrspace(1)* %place, align 4
  %next = add i32 %i, 1
  %goes_on = icmp slt i32 %next, %n
  br i1 %goes_on, label %loop, label %end, !llvm.loop !3
end:
  ret void, !dbg !2
}
attributes #0 = { ATTRIBUTES }
!0 = !DISubroutineType(cc: DW_CC_LLVM_OpenCLKernel, types: !{null})
!1 = distinct !DISubprogram(name: "twice", type: !0, spFlags: DISPFlagDefinition)
!2 = !DILocation(line: 1, column: 35, scope: !1)
!3 = distinct !{!3, !2, !2}
"""


@pytest.mark.parametrize("attributes", ["nounwind", "convergent", "noinline", "noinline optnone"])
def test_the_work_of_an_older_clangs_loop_is_counted(json_of, tmp_path, attributes):
    (path := tmp_path / "old.ll").write_text(OLD_LOOP.replace("ATTRIBUTES", attributes))
    launch = "--representation work --global 64 --arg n=100"
    (kernel,) = json_of("inspect", path, *launch.split())
    assert kernel["features"]["flops"] == 6400


def test_optnone_does_not_stop_promotion():
    program = load_ir(Kernel(Source(OLD_IR, "old.ll", "ll")), promote=True)
    assert [i.opcode for i in program.entry.instructions] == ["call", "trunc", "store", "ret"]


def test_optimised_ir_is_recognised_and_its_body_counted_once(tmp_path):
    source = compiled(tmp_path / "k.ll", "-O2", "-S")
    assert is_optimised(source)
    assert graph(source)[0].count("get_global_id") == 1


@pytest.mark.parametrize("representation", [SyntaxGraph(), SourceTokens()])
def test_ir_is_refused_where_source_is_needed(representation):
    with pytest.raises(UserError, match=r"old\.ll is LLVM IR"):
        representation.extract(Kernel(Source(OLD_IR, "old.ll", "ll")))


def test_a_program_holds_the_helpers_that_the_kernel_reaches():
    program = load_ir(Kernel(read_source(STRUCTS)))
    assert list(program.functions)[1:] == ["pull", "reach"]
    assert program.structs["%struct.Point"] == "{ float, float }"
    callees = {(i.callee.name, i.callee.kind) for i in program.entry.instructions if i.callee}
    assert {("pull", "helper"), ("elsewhere", "external"), ("get_global_id", "builtin")} <= callees


def test_a_promoted_loop_shows_its_bounds_and_sizes():
    text = "kernel void k(global double2* a) { for (int i = -3; i < 10; i++) a[i] = 1.5; }"
    function = load_ir(Kernel(Source(text)), promote=True).entry
    by_opcode = {i.opcode: i for i in function.blocks[1].instructions}
    phi, test, store = by_opcode["phi"], by_opcode["icmp"], by_opcode["store"]
    start = phi.operands[phi.incoming.index(0)]
    assert (start.kind, start.value) == ("integer", -3)
    assert (test.predicate, test.operands[1].value) == ("slt", 10)
    assert function.blocks[1].successors == (1, 2)
    assert (store.operands[0].type.size, store.operands[0].type.floating) == (16, True)
    assert by_opcode["getelementptr"].operands[0].kind == "argument"


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_Z7barrierj", "barrier"),
        ("_Z14convert_float4Dv4_h", "convert_float4"),
        ("llvm.fmuladd.v4f32", "llvm.fmuladd"),
        ("llvm.memcpy.p0i8.p1i8.i64", "llvm.memcpy"),
        ("printf", "printf"),
        ("_Z6helperf", None),
        ("step", None),
    ],
)
def test_only_built_ins_keep_their_names(symbol, name):
    assert builtin_name(symbol) == name
