import os
import subprocess
import sys
from pathlib import Path

import pytest

from zoo.coarsening import coarsen, coarsen_launch
from zoo.errors import UserError
from zoo.kernel import Kernel, Launch, Source

CASES = Path(__file__).with_name("cases")
SUM = """\
kernel void sum(global const float *x, global const float *w, global float *y, int n) {
    int i = get_global_id(0);
    float total = 0;
    for (int j = 0; j < n; j++)
        total += w[j] * x[j * n + i];
    y[i] = total;
}
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "sum.cl").write_text(SUM)
    return tmp_path / "sum.cl"


def test_a_uniform_loop_and_its_uniform_load_are_done_once(file):
    program = (
        "import sys; from zoo.cli.main import main; "
        "sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", program, "coarsen", file, "--factor", "4"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Divide the global size and the local size along dimension 0 by 4" in result.stdout
    assert SUM.splitlines()[0] in result.stdout
    assert [result.stdout.count(text) for text in ("for (", "w[j]", "x[")] == [1, 1, 4]


def test_images_are_read_with_a_sampler_at_program_scope():
    text = """constant sampler_t nearest = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        kernel void k(read_only image2d_t in, global float4 *out) {
            out[get_global_id(0)] = read_imagef(in, nearest, (int2)(get_global_id(0), 0));
            out[get_global_id(0)].w = get_image_channel_order(in);
        }"""
    assert coarsen(Kernel(Source(text)), 2).source.text.count("read_imagef(in, nearest, ") == 2


def test_the_launch_is_divided_along_one_dimension_or_the_reason_is_given():
    launch = Launch((64, 32), (8, 4), {"n": 3}, 100)
    assert coarsen_launch(launch, 2, 1, 2) == Launch((64, 16), (8, 2), {"n": 3}, 100)
    assert coarsen_launch(Launch((64,)), 4) == Launch((16,))
    with pytest.raises(UserError, match=r"local size along dimension 1 is 4.*4 times the stride 2"):
        coarsen_launch(launch, 4, 1, 2)
    with pytest.raises(UserError, match="dimension 2 is 1"):
        coarsen_launch(launch, 2, 2)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("x[i] = sub_group_reduce_add(x[i]);", "works on a sub-group"),
        ("t[i] = x[i]; x[i] = t[i ^ 1];", "lockstep"),
        ("x[i] = elsewhere();", "has no body here"),
        ("for (;;) { if (x[i]--) break; barrier(CLK_LOCAL_MEM_FENCE); }", "past a barrier"),
    ],
)
def test_what_is_not_safe_is_refused_with_its_line(line, reason):
    text = (
        "int elsewhere(void);\nkernel void k(global int *x, local volatile int *t) {\n"
        f"    int i = get_global_id(0);\n    {line}\n}}\n"
    )
    with pytest.raises(UserError, match=f"kernel.cl:4: .*{reason}"):
        coarsen(Kernel(Source(text)), 2)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SUM, "--factor 0", "factor must be"),
        (SUM, "--factor 2 --stride 0", "stride must be"),
        (SUM, "--factor 2 --dimension 3", "0, 1 or 2"),
        (SUM + SUM.replace("sum", "other"), "--factor 2", "--kernel: sum, other"),
        (f"__attribute__((reqd_work_group_size(6, 1, 1))) {SUM}", "--factor 4", "is 6, which"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_input_gets_a_message_and_status_2(cli, file, text, options, message):
    file.write_text(text)
    result = cli("coarsen", file, *options.split())
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


def test_ir_is_refused(cli, tmp_path):
    (tmp_path / "k.ll").write_text("define spir_kernel void @k() {\n  ret void\n}\n")
    result = cli("coarsen", tmp_path / "k.ll", "--factor", 2)
    assert result.returncode == 2 and "takes only OpenCL C" in result.stderr


def test_an_output_may_replace_an_earlier_one_but_not_the_input(cli, file):
    output = file.with_name("new.cl")
    for factor in (2, 4):
        assert cli("coarsen", file, "--factor", factor, "-o", output).returncode == 0
        assert output.read_text().count("x[") == factor
    assert cli("coarsen", file, "--factor", 2, "-o", file).returncode == 2
    assert file.read_text() == SUM


def test_a_comment_with_an_accent_is_printed_in_the_c_locale():
    command = [sys.executable, "-m", "zoo", "coarsen", CASES / "ascii.cl", "--factor", "2"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = subprocess.run(command, capture_output=True, env=os.environ | locale)
    assert result.returncode == 0 and "Zoë".encode() in result.stdout


def test_fifty_guards_cost_a_few_times_their_size_for_each_copy():
    text = (CASES / "many-returns.cl").read_text()
    assert len(coarsen(Kernel(Source(text)), 4).source.text) < 4 * 5 * len(text)


@pytest.mark.parametrize(
    "step",
    [
        "if (x[i] < {n}) return; a += x[{n}];",
        "if (x[i] < {n}) continue; a += x[{n}];",
        "if (x[i] < {n}) a += x[{n}]; else",
        "// Case {n}.\nif (n < {n}) a += x[{n}]; else",
    ],
)
def test_the_output_grows_in_step_with_the_input(step):
    def size(count):
        steps = "\n".join(step.format(n=100 + n) for n in range(count)) + "\na++;"
        steps = f"for (int j = 0; j < n; j++) {{{steps}}}" if "continue" in step else steps
        text = SUM.partition("float total")[0] + f"float a = 0;\n{steps}\ny[i] = a;\n}}"
        return len(coarsen(Kernel(Source(text)), 2).source.text)

    assert size(100) < 2 * size(50)


def test_conditions_that_cannot_change_the_kernel_are_neither_refused_nor_tested():
    text = f"""
        #if defined(cl_khr_fp16) && __OPENCL_VERSION__ < 200
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #define UNUSED 1
        #endif
        #ifdef cl_amd_media_ops
        kernel void other(global int *x) {{ *x = 1; }}
        #endif
        {SUM}"""
    assert "#error" not in coarsen(Kernel(Source(text), "sum"), 2).source.text


def test_a_branch_for_the_host_does_not_make_the_kernel_depend_on_the_device():
    text = (
        f"#ifndef __OPENCL_VERSION__\n#ifdef __x86_64__\ntypedef int word;\n#endif\n#endif\n{SUM}"
    )
    assert (
        "#if !defined(__OPENCL_VERSION__)\n#error" in coarsen(Kernel(Source(text)), 2).source.text
    )


def test_a_drivers_macro_is_not_replaced_by_our_compilers_value():
    with pytest.raises(UserError, match="depends on __OPENCL_C_VERSION__"):
        coarsen(Kernel(Source(SUM.replace("= 0;", "= __OPENCL_C_VERSION__;"))), 2)
