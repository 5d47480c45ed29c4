"""What is read of a CUDA program, how its kernels are named, and what is refused."""

import random
import re
from pathlib import Path

import pytest

from zoo.errors import UserError
from zoo.frontend import kernels_of
from zoo.frontend.cuda import headers
from zoo.frontend.cuda.outline import CppOutline
from zoo.frontend.ir import load_ir
from zoo.frontend.kernels import name_of
from zoo.frontend.options import parse_flags
from zoo.frontend.source import parse_source, read_source
from zoo.kernel import Kernel, Launch, Source
from zoo.representations.work import account_all


def cuda(text, *flags):
    return Source(text, "k.cu", "cu", parse_flags(flags))


def program(text, name=None, *flags):
    return load_ir(Kernel(cuda(text, *flags), name), promote=True, lines=True, inline=True)


def calls(text, *flags):
    return {i.callee.name for i in program(text, None, *flags).entry.instructions if i.callee}


def refusal(source, name=None):
    with pytest.raises(UserError) as error:
        load_ir(Kernel(source, name))
    return str(error.value)


NAMED = cuda("""
    #include <cuda_fp16.h>
    typedef float real;
    namespace outer { namespace {
    template <class T, unsigned N = 4, bool ON = true> __global__ void halve(T *a) { a[N] /= 2; }
    } }
    __global__ void fill(float *a) { *a = 1; }
    __global__ void fill(const half *a, unsigned n) {}
    extern "C" __global__ void plain(int *a) { *a = 1; }
    static __global__ void hidden(int *a) { *a = 1; }
    template <class T> void run(T *a) { outer::halve<T, 8><<<1, 1>>>(a); }
    int main() { run((float *)0); run((half *)0); }
""")


def test_kernels_go_by_their_names_in_the_source():
    assert {kernel.name for kernel in kernels_of(NAMED)} == {
        *("outer::halve<float,8,true>", "outer::halve<__half,8,true>", "plain", "hidden"),
        *("fill(float*)", "fill(__half*,unsigned int)"),
    }


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("outer::halve< float , 8u , true >", "outer::halve<float,8,true>"),
        (
            "void outer::<unnamed>::halve<float, (unsigned int)8, (bool)1>(T1 *)",
            "outer::halve<float,8,true>",
        ),
        ("halve<real>", "outer::halve<float,4,true>"),
        ("outer::halve<double, 1 + 1>", "outer::halve<double,2,true>"),
        ("_Z4fillPf", "fill(float*)"),
        ("fill(const __half *, unsigned int)", "fill(__half*,unsigned int)"),
        ("__nv_static_24__44cc3957_7_main_cu_main__Z6hiddenPi", "hidden"),
    ],
)
def test_a_name_may_be_spelled_as_a_user_or_a_profiler_would(given, name):
    assert name_of(Kernel(NAMED, given)) == name


@pytest.mark.parametrize(
    ("given", "listed"),
    [
        ("halve", "outer::halve<float,8,true>"),
        ("fill", "fill(float*)"),
        ("fil", "plain"),
        (None, "hidden"),
        ("halve<unheard>", "undeclared identifier 'unheard'"),
    ],
)
def test_a_name_that_is_no_one_kernel_gets_the_candidates_or_the_cause(given, listed):
    assert listed in refusal(NAMED, given)


def test_a_template_that_nothing_instantiates_asks_for_its_arguments():
    source = cuda("template <class T> __global__ void k(T *a) { *a = 1; }")
    assert "--kernel 'k<float>'" in refusal(source)


def test_host_code_never_gets_in_the_way():
    source = cuda("""
        #include <mpi.h>
        #include "../../common/timer.h"
        using namespace boost;
        static MPI_Comm n;
        struct Timer { clock_type::time_point start; };
        struct Pair { int a, b; void print(Stream &out) const; };
        template <int N> __global__ void k(int *a, Pair pair, int n) { a[n] = N * pair.b; }
        template <int N> void launch(Pair pair) {
            Handle handle = open_handle();
            if (handle.failed()) exit(1); else close(handle);
            for (auto &item : handle) use(item);
            k<N><<<1, 1>>>(nullptr, pair, 0);
        }
        int main(int argc, char **argv) { MPI_Init(&argc, &argv); launch<3>({}); }
    """)
    assert [name_of(kernel) for kernel in kernels_of(source)] == ["k<3>"]


def test_a_launch_in_a_class_template_gives_an_instance():
    source = cuda("""
        template <class T> __global__ void k(T *a) { *a = 1; }
        template <class T> struct Runner { void operator()(T *a) { k<<<1, 1>>>(a); } };
        int main() { Runner<int>()(nullptr); }
    """)
    assert name_of(Kernel(source)) == "k<int>"


def test_a_specialisation_without_a_qualifier_runs_where_its_template_does():
    text = """
        template <int N> __device__ float f(float x) { return x; }
        template <> float f<2>(float x) { return sinf(x); }
        __global__ void k(float *a) { *a = f<2>(*a); }"""
    assert calls(text) == {"sin"}


BROKEN = {
    "a statement": ("", "a[1] = missing(a);", "'missing'"),
    "a helper": ("__device__ float f() { return missing; }", "*a = f();", "'missing'"),
    "a member": ("struct S { missing m; float x; };", "*a = sizeof(S);", "'missing'"),
    "an overload": (
        "__device__ float f(double) { return 1; } __device__ float f(missing) { return 2; }",
        "*a = f(1.0f);",
        "'missing'",
    ),
    "a specialisation": (
        "template <class> struct S { enum { N = 1 }; }; template <> struct S<missing> {};",
        "*a = S<float>::N;",
        "'missing'",
    ),
    "an outer name": (
        "const int N = 1; namespace inner { const missing N = 2; }",
        "using namespace inner; *a = inner::N + N;",
        "'missing'",
    ),
    "an operator": (
        "struct S {}; template <class T> __device__ int operator*(S, T) { return 1; } "
        "__device__ int operator*(S, missing) { return 2; }",
        "*a = S() * 1.0f;",
        "'missing'",
    ),
    "a constant": ("constexpr int f() { return missing; }", "float b[f()];", "'missing'"),
    "a lambda": ("", "auto f = [] { return missing; }; *a = f();", "'missing'"),
    "PTX of integers": ("", 'int l; asm("mov.u32 %0, %%laneid;" : "=r"(l)); *a = l;', "PTX"),
    "PTX of floats": ("", 'asm("ex2.approx.f32 %0, %0;" : "+f"(*a));', "PTX"),
    "a texture": ("", "*a = tex1Dfetch<float>(cudaTextureObject_t(), 0);", "Textures"),
    "tensor cores": ("", "nvcuda::wmma::fill_fragment(a, 0);", "Tensor cores"),
    "a library": ("", "curandState state;", "libraries"),
    "a launch": ("__global__ void child() {}", "child<<<1, 1>>>();", "kernel launch"),
}


@pytest.mark.parametrize(("before", "body", "cause"), BROKEN.values(), ids=BROKEN)
def test_device_code_that_fails_refuses_only_the_kernels_that_reach_it(before, body, cause):
    source = cuda(
        f"__global__ void sound(float *a) {{ *a = 0; }}\n{before}\n"
        f"__global__ void k(float *a) {{ {body} }}"
    )
    message = refusal(source, "k")
    assert cause in message
    assert f"k.cu:{2 if 'missing' in before else 3}: " in message
    assert name_of(Kernel(source, "sound")) == "sound"


def test_a_statement_of_a_device_lambda_is_not_dropped_like_the_hosts():
    source = cuda("""
        template <class F> __global__ void apply(F f) { f(); }
        void run(float *a) { apply<<<1, 1>>>([=] __device__ { a[0] = 1; a[1] = missing; }); }
    """)
    assert "'missing'" in refusal(source)


def test_an_instance_that_fails_does_not_refuse_the_others():
    source = cuda("""
        template <class T> __global__ void k(T *a) { *a %= 2; }
        void run() { k<<<1, 1>>>((int *)0); k<<<1, 1>>>((float *)0); }
    """)
    assert name_of(Kernel(source, "k<int>")) == "k<int>"
    assert "invalid operands" in refusal(source, "k<float>")


def test_a_missing_header_is_named_where_the_kernel_needs_it():
    message = refusal(cuda('#include "sizes.h"\n__global__ void k(int *a) { *a = SIZE; }'))
    assert "'SIZE'" in message
    assert "sizes.h" in message


def test_a_missing_header_that_could_choose_other_code_is_warned_of(caplog):
    text = """
        #include "tuning.h"
        #ifndef TILE
        #define TILE 16
        #endif
        __global__ void k(int *a) { *a = TILE; }"""
    kernels_of(cuda(text, "-DTILE=8"))
    assert not caplog.text
    kernels_of(cuda(text))
    assert "tuning.h cannot be found. If that would define TILE" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "template <int N> __device__ int f() { return f<N + 1>(); }\n"
            "__global__ void k(int *a) { *a = f<0>(); }",
            "recursive template instantiation",
        ),
        ("__global__ void k(int *a) { if (*a) { *a = 1; }", "expected '}'"),
        ("struct {" * 2000 + "};" * 2000, "nesting"),
        ("int main() {}", "defines no kernel"),
        ("#error too old\n__global__ void k() {}", "too old"),
        ("#define A(x) x x x x x x x x\nA(A(A(A(" + "a" * 600 + "))))", "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_a_program_that_cannot_be_read_gets_the_cause(text, cause):
    assert cause in refusal(cuda(text))


def test_hints_and_limits_reach_the_program():
    loaded = program(
        """
        #define BY 4
        template <int N> __global__ void __launch_bounds__(2 * N, 3) k(int *__restrict__ a) {
            #pragma unroll
            a[0] = 0;
            #pragma unroll BY
            for (int i = 0; i < 64; i++) a[i] = i;
        }""",
        "k<64>",
        *("-maxrregcount", "40", "-Xptxas", "-v,-dlcm=cg"),
    )
    assert loaded.attributes == {
        "launch_bounds": (128, 3),
        "max_registers": (40,),
        "bypass_first_cache": (1,),
    }
    assert [(i.loop_line, i.unroll) for i in loaded.entry.instructions if i.unroll] == [(7, 4)]
    assert loaded.entry.restricted == 1


def test_memories_and_parameters_are_as_in_opencl():
    loaded = program("""
        __constant__ float table[4];
        __device__ int count;
        __global__ void k(const uint2 *pairs, unsigned n, long long m, bool on) {
            __shared__ short fixed[8];
            fixed[n] = table[n] + count;
        }""")
    memories = {(variable.space, variable.size) for variable in loaded.variables.values()}
    assert memories == {("constant", 16), ("global", 4), ("local", 16)}
    assert [(p.name, p.type, p.space) for p in loaded.entry.parameters] == [
        ("pairs", "uint2*", "global"),
        ("n", "uint", "private"),
        ("m", "long", "private"),
        ("on", "bool", "private"),
    ]


def test_a_local_table_is_copied_from_constant_memory():
    loaded = program("__global__ void k(int *a) { int t[] = {1, 2, 3}; t[a[1]]++; *a = t[*a]; }")
    assert [variable.space for variable in loaded.variables.values()] == ["constant"]


def test_dynamic_shared_memory_adds_to_what_is_declared():
    kernel = Kernel(
        cuda("""
        __global__ void k(float *a) {
            extern __shared__ float rest[];
            __shared__ float first[8];
            a[0] = first[threadIdx.x] + rest[threadIdx.x];
        }""")
    )
    (account,) = account_all([(kernel, Launch((64,), (8,), shared=1000))])
    assert account.features["group_memory"] == 1032
    assert account.features["local_bytes"] == 64 * 8


@pytest.mark.parametrize(
    ("type_", "loads"),
    [("float4", ["<4 x float>"]), ("uchar4", ["<4 x i8>"]), ("float3", ["float"] * 2)],
)
def test_an_aligned_vector_is_one_access(type_, loads):
    text = f"__global__ void k({type_} *a, float *b) {{ auto v = __ldg(a); *b = v.x + v.y; }}"
    assert [i.type.text for i in program(text).entry.instructions if i.opcode == "load"] == loads


MATHS = """
    __global__ void k(float *a, double *b) { a[0] = sinf(a[1]) / a[2] * a[3] + a[4]; *b = cos(*b); }
"""


@pytest.mark.parametrize(
    ("flags", "called"),
    [
        ("-O3 -arch=sm_80 -std=c++14 -lm -Xcompiler -Wall", "sin cos llvm.fmuladd"),
        ("--use_fast_math", "native_sin native_divide cos llvm.fmuladd"),
        ("--use_fast_math --prec-div=true --fmad false", "native_sin cos"),
    ],
)
def test_flags_for_maths_are_obeyed(flags, called):
    assert calls(MATHS, *flags.split()) == set(called.split())


def test_each_compilers_macros_choose_the_code():
    text = """
        #if defined(__HIP_PLATFORM_AMD__) && !defined(__CUDA_ARCH__)
        __global__ void amd(float4 *a) { a[hipThreadIdx_x] += 2 * a[1]; }
        #elif __CUDA_ARCH__ < 700
        __global__ void old() {}
        #else
        __global__ void recent() {}
        #endif"""
    sources = (
        cuda(text),
        cuda(text, "-gencode", "arch=compute_61,code=sm_61"),
        Source(text, language="hip"),
    )
    assert [name_of(Kernel(source)) for source in sources] == ["recent", "old", "amd"]


def test_the_toolkits_common_functions_are_all_built_ins():
    loaded = program("""
        #include <cuda_bf16.h>
        #include <cooperative_groups.h>
        #include <cooperative_groups/reduce.h>
        #include <cub/cub.cuh>
        #include <cassert>
        namespace cg = cooperative_groups;
        __global__ void k(half2 *h, nv_bfloat16 *b, float *f, unsigned *u) {
            h[0] = __hfma2(h[1], __float2half2_rn(f[0]), h[2] * h[3]);
            b[0] = __float2bfloat16(__half2float(hexp(h[4].x))) + b[1];
            auto warp = cg::tiled_partition<32>(cg::this_thread_block());
            f[1] = cg::reduce(warp, f[2], cg::plus<float>());
            f[2] = cub::BlockReduce<float, 64>().Sum(f[3]);
            u[0] = __ballot_sync(~0u, u[1]) + atomicCAS(u, 0, 1) + __ffs(u[2]);
            u[1] = std::max(u[3], u[4]);
            assert(u[5] > 0);
            __threadfence();
            asm volatile("" ::: "memory");
            u[2] = clock();
        }""")
    callees = [i.callee for i in loaded.entry.instructions if i.callee]
    assert {callee.kind for callee in callees} == {"builtin"}
    assert [callee.name for callee in callees].count("sub_group_shuffle_xor") == 5
    assert {i.file for i in loaded.entry.instructions if i.line} == {"k.cu"}


@pytest.mark.parametrize(
    "flags",
    [
        *("-fplugin=x.so", "-Xclang -load", "-o out", "-MD", "--keep", "@options", "-G"),
        *("-Xptxas -o=out", "-std=c++17,-o", "-arch=sm_80;x", "--options-file=x"),
    ],
)
def test_a_flag_that_could_load_or_write_something_is_refused(flags):
    with pytest.raises(UserError, match=r"Unknown build option|cannot be"):
        parse_flags(flags.split())


def test_a_host_compilers_flags_never_reach_clang(tmp_path):
    source = cuda("__global__ void k() {}", "-Xcompiler", f"-MD,-MF,{tmp_path / 'out'},-fplugin=x")
    assert name_of(Kernel(source)) == "k"
    assert not list(tmp_path.iterdir())


def test_a_flag_of_the_other_language_is_refused():
    assert "leave out -cl-mad-enable" in refusal(cuda("__global__ void k() {}", "-cl-mad-enable"))
    opencl = Source("kernel void k() {}", flags=("--use_fast_math",))
    assert "leave out -use_fast_math" in refusal(opencl)


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("a.CUH", "int a;", "cu"),
        ("a.hip", "int a;", "hip"),
        ("a.cpp", "#include <hip/hip_runtime.h>\n__global__ void k() {}", "hip"),
        ("<stdin>", "__global__ void k() {}", "cu"),
        ("a.txt", "// once __global__\nkernel void k() {}", "cl"),
    ],
)
def test_the_suffix_or_the_text_tells_the_language(name, text, language):
    assert parse_source(text.encode(), name).language == language


def test_a_program_saved_on_windows_is_read_with_its_header(tmp_path):
    (tmp_path / "größe.cuh").write_text("// Größe\r\n#define N 2\r\n", "utf-16")
    text = '#include "größe.cuh"\r\n__global__ void k(int *a) {\r\n  *a = N + é; }'
    (tmp_path / "k.cu").write_text(text, "utf-8-sig")
    assert "k.cu:3: use of undeclared identifier 'é'" in refusal(read_source(tmp_path / "k.cu"))


def test_a_header_with_an_accent_in_its_name_is_named_as_it_is(tmp_path):
    (tmp_path / "größe.cuh").write_text("__device__ int f() { return SIZE; }")
    text = '#include "maße.h"\n#include "größe.cuh"\n__global__ void k(int *a) { *a = f(); }'
    (tmp_path / "k.cu").write_text(text, "utf-8")
    message = refusal(read_source(tmp_path / "k.cu"))
    assert f"{tmp_path / 'größe.cuh'}:1: " in message and "Not found: maße.h" in message


def test_a_library_below_a_folder_with_an_accent_is_not_taken_for_the_users(monkeypatch):
    monkeypatch.setattr(headers, "library", lambda: Path("/home/zoë/lib"))
    text = '# 1 "/home/zo\\303\\253/lib/deque" 1 3\nint theirs;\n# 2 "k.cu" 2\nint mine;'
    assert [declaration.names for declaration in CppOutline(text).declarations] == [["mine"]]


def test_a_damaged_prepared_header_is_not_taken_for_whole(tmp_path):
    headers.keep(path := tmp_path / "prelude.pch", b"whole")
    assert headers.is_whole(path)
    path.write_bytes(b"cut")
    assert not headers.is_whole(path)


DECLARATIONS = {
    "f": "template <class T = S<(1 > 2)>> __device__ auto f(T a = {}) -> S<T> { return {'}'}; }",
    "S": 'struct __align__(8) S final : B<int> { public: S() : a{1}, b(2) { R"(})"; } int a; };',
    "table": "const int table[2] = {1'000, f(2)};",
    "operator()": "float S::operator()(int a) const noexcept(true) { for (;;) {} }",
    "k": 'extern "C" __global__ void __launch_bounds__(32) k(int *a);',
    "real": "typedef S<int, float> real;",
    "lambda": "auto lambda = [](int a) { return a < 1; };",
}


@pytest.mark.parametrize("seed", range(20))
def test_an_outline_finds_each_declaration_among_any_others(seed):
    draw = random.Random(seed)
    names = draw.choices(list(DECLARATIONS), k=8)
    wrappers = ("{}", "namespace a::b {{ {} }}", 'extern "C" {{ {} }}', "#pragma once {{\n{};")
    text = "\n".join(draw.choice(wrappers).format(DECLARATIONS[name]) for name in names)
    outline = CppOutline(f'# 1 "k.cu"\n{text}')
    outer = [declaration for declaration in outline.declarations if not declaration.parent]
    assert [declaration.names for declaration in outer] == [[name] for name in names]
    for name, declaration in zip(names, outer, strict=True):
        assert (
            outline.text[slice(*outline.span(declaration.first, declaration.last))]
            == DECLARATIONS[name]
        )
    pieces = re.findall(r"\w+|\S", text)
    draw.shuffle(pieces)
    garbled = CppOutline('# 1 "k.cu"\n' + " ".join(pieces))
    assert all(declaration.first <= declaration.last for declaration in garbled.declarations)
