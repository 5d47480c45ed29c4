"""These run kernels on PoCL's two devices, which `make test` installs."""

import csv
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from zoo.datamodules.csv_file import CsvFile
from zoo.errors import UserError
from zoo.measure.devices import choose
from zoo.measure.output import locked
from zoo.measure.plan import LocalDevice

# PoCL takes a second to build a kernel, so one kernel plays every part. It and its second
# argument are named like built-ins, which PoCL renames.
ACTOR = """\
#include "step.h"
kernel void rotate(global volatile int *x, int step) {
    size_t i = get_global_id(0);
    if (step == 1) x[(1L << 45) + i] = 1;
    while (step == 2) x[i] = 1;
    if (step == 3) x[i + 1] = 1;
    x[i] = step == 4 ? (int)((size_t)x >> 6) : x[i] + STEP;
}
"""
PARTS = {"works": 0, "crashes": 1, "hangs": 2, "overruns": 3, "disagrees": 4}
DEVICES = ("--device", "one=serial", "--device", "many=parallel")


def entry(part, sizes=64, extra="", declaration="inout int[n]"):
    return (
        f"  - source: actor.cl\n    application: {part}\n    sizes: {sizes}\n    global: n\n"
        f"    wgsizes: 16\n    {extra}\n"
        f"    args:\n      step: int = {PARTS[part]}\n      x: {declaration}\n"
    )


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    (folder / "actor.cl").write_text(ACTOR)
    (folder / "step.h").write_text("#define STEP 1\n")
    return folder


@pytest.fixture
def measure(cli, folder, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "basic pthread")

    def run(entries, *options):
        (folder / "plan.yaml").write_text("kernels:\n" + entries)
        devices = () if "--device" in options else DEVICES
        return cli("measure", folder / "plan.yaml", "--repeats", 3, *devices, *options)

    return run


def lines(folder):
    with (folder / "plan.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_devices_are_listed_without_importing_torch(monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "basic pthread")
    program = (
        "import sys; from zoo.cli.main import main; "
        "sys.exit(main(['measure', '--list-devices']) or 'torch' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "serial" in result.stdout and "parallel" in result.stdout


def test_a_measurement_can_be_trained_on_and_resumed(measure, folder):
    assert measure(entry("works", [64, 256])).returncode == 0
    first = lines(folder)
    assert first[0]["source"] == "actor.cl"
    assert "1 compute unit;" in first[0]["device_one"]
    assert float(first[0]["spread_many"]) >= 0
    table = CsvFile(folder / "plan.csv").table("local")
    assert (table.choices, table.unit) == (("MANY", "ONE"), "ms")
    assert [row.aux for row in table.rows] == [
        {"transfer": 2 * 4 * n, "wgsize": 16} for n in (64, 256)
    ]

    # As if the disk had filled up in the middle of the second line.
    (folder / "plan.csv").write_bytes((folder / "plan.csv").read_bytes()[:-30])
    result = measure(entry("works", [32, 64, 256]))
    assert "2 to measure, 1 already done" in result.stderr
    assert [line["size"] for line in lines(folder)] == ["n=32", "n=64", "n=256"]
    assert lines(folder)[1] == first[0]


def test_resuming_measures_again_whatever_has_changed(measure, folder):
    measure(entry("works"))
    before = (folder / "plan.csv").read_text()
    changed = entry("works", declaration="inout int[n] = i")
    assert "1 to measure, 0 already" in measure(changed).stderr
    assert (folder / "plan.csv.1.bak").read_text() == before
    (folder / "step.h").write_text("#define STEP 1 // edited\n")
    assert "1 to measure, 0 already" in measure(changed).stderr
    swapped = ("--device", "one=parallel", "--device", "many=serial")
    assert "1 to measure, 0 already" in measure(changed, *swapped).stderr


def test_headers_are_found_in_a_folder_with_spaces_in_its_name(measure, folder):
    (folder / "my headers").mkdir()
    (folder / "step.h").rename(folder / "my headers" / "step.h")
    assert measure(entry("works", extra='flags: -I "my headers"')).returncode == 0
    assert len(CsvFile(folder / "plan.csv").table("local").rows) == 1


def test_a_source_that_the_host_puts_first_is_built_and_recorded(measure, folder):
    (folder / "actor.cl").write_text(ACTOR.removeprefix('#include "step.h"'))
    assert measure(entry("works", extra="flags: -include step.h")).returncode == 0
    assert lines(folder)[0]["flags"].lstrip("'") == "-includestep.h"
    assert len(CsvFile(folder / "plan.csv").table("local").rows) == 1


def test_bad_kernels_are_reported_and_the_other_measurements_kept(measure, folder):
    entries = [entry(part) for part in PARTS if part != "hangs"] + [
        entry("works", declaration="inout float[n]"),
        entry("works", declaration="inout int[n]\n      y: int = 1"),
        entry("disagrees", 128, "check: false"),
    ]
    result = measure("".join(entries))
    assert result.returncode == 1
    for cause in [
        "rotate (actor.cl, n=64, wg=16) was not measured: it crashed while running on one",
        "writes past the end of 'x'",
        "the outputs disagree on 64 of 64 values",
        "'x' is global int*, but args has it as inout float",
        "takes (x, step), but args has (step, x, y)",
    ]:
        assert cause in result.stderr
    kept = [(line["application"], line["size"]) for line in lines(folder)]
    assert kept == [("works", "n=64"), ("disagrees", "n=128")]


def test_a_kernel_that_hangs_is_stopped_and_the_next_one_measured(measure, folder):
    # The limit also holds for builds and sound runs, which a loaded machine can make slow.
    for limit in (2, 8, 32):
        result = measure(entry("hangs") + entry("works"), "--timeout", limit)
        stopped = f"stopped after {limit} s of running on one"
        if stopped in result.stderr and result.stderr.count("stopped after") == 1:
            break
    assert result.returncode == 1 and stopped in result.stderr
    assert [line["application"] for line in lines(folder)] == ["works"]


def test_ctrl_c_keeps_what_was_measured_and_leaves_no_process(folder):
    (folder / "plan.yaml").write_text("kernels:\n" + entry("works") + entry("hangs"))
    command = [sys.executable, "-m", "zoo", "measure", str(folder / "plan.yaml"), *DEVICES]
    environment = os.environ | {"POCL_DEVICES": "basic pthread"}
    with subprocess.Popen(
        command,
        env=environment,
        stderr=subprocess.DEVNULL,
        # Tests that run in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not ((folder / "plan.csv").exists() and lines(folder)):
            time.sleep(0.1)
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert [line["application"] for line in lines(folder)] == ["works"]
    _, alive = psutil.wait_procs(children, timeout=3)
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_a_file_of_the_users_own_is_not_overwritten(measure, folder):
    mine = "source,runtime_one,runtime_many\nactor.cl,1,2"
    (folder / "plan.csv").write_text(mine)
    result = measure(entry("works"))
    assert result.returncode == 2 and "--restart" in result.stderr
    assert (folder / "plan.csv").read_text() == mine


@pytest.mark.parametrize("name", ["actor.cl", "step.h", "mine.csv", "link.csv"])
def test_restart_replaces_only_a_file_of_its_own(measure, folder, name):
    (folder / "mine.csv").write_text("source,runtime_one,runtime_many\nactor.cl,1,2\n")
    (folder / "link.csv").symlink_to("step.h")
    before = (folder / name).read_text()
    result = measure(entry("works"), "--restart", "-o", folder / name)
    assert result.returncode == 2 and "--force" in result.stderr
    assert (folder / name).read_text() == before


def test_restart_with_force_writes_through_a_link_and_then_needs_no_force(measure, folder):
    (folder / "notes.txt").write_text("old")
    (folder / "plan.csv").symlink_to("notes.txt")
    assert measure(entry("works"), "--restart", "--force").returncode == 0
    assert "1 to measure, 0 already" in measure(entry("works"), "--restart").stderr
    assert (folder / "plan.csv").is_symlink() and len(lines(folder)) == 1


def test_a_second_command_on_one_output_is_refused(measure, folder):
    (folder / "other.csv").symlink_to("plan.csv")
    with locked(folder / "other.csv"):
        result = measure(entry("works"))
    assert result.returncode == 2 and "Another zoo measure" in result.stderr
    assert not (folder / "plan.csv").exists() and not list(folder.glob(".*"))


def test_text_reads_back_and_close_times_are_shown_with_a_warning(measure, folder):
    plan = entry("works", [64, 128], 'suite: "=1+1\\nb,c"')
    assert measure(plan).returncode == 0
    rows = lines(folder)
    assert rows[0]["suite"].startswith("'=1+1")
    for row, slower in zip(rows, (1.25, 3), strict=True):
        row |= {"runtime_one": 1, "runtime_many": slower, "spread_one": 0.5, "spread_many": 0.1}
    with (folder / "plan.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    result = measure(plan)
    assert "0 to measure" in result.stderr and "In 1 of the rows, marked *" in result.stderr
    close, clear = result.stdout.splitlines()[1:3]
    assert close.split() == ["rotate", "n=64", "16", "1.25", "(0.1)", "1", "(0.5)", "*"]
    assert "*" not in clear
    assert CsvFile(folder / "plan.csv").table("local").rows[0].suite == "=1+1\nb,c"


def test_a_file_without_the_columns_of_a_launch_resumes(measure, folder):
    measure(entry("works"))
    (row,) = lines(folder)
    old = {name: cell for name, cell in row.items() if name not in ("global", "local", "args")}
    with (folder / "plan.csv").open("w", newline="") as file:
        csv.writer(file).writerows([old.keys(), old.values()])
    assert "0 to measure, 1 already" in measure(entry("works")).stderr
    assert lines(folder) == [row]


def test_a_launch_beyond_a_devices_limits_is_told_the_limit(measure, folder):
    (folder / "limits.cl").write_text(
        "kernel void k(global int *x, local int *t) { x[0] = t[0] = 1; }\n"
        "kernel __attribute__((reqd_work_group_size(8, 1, 1))) "
        "void fixed(global int *x, local int *t) { x[0] = t[0] = 1; }\n"
    )
    plan = "".join(
        f"  - {{source: limits.cl, kernel: {name}, global: 64K, wgsizes: {group}, "
        f"args: {{x: 'out int[{x}]', t: 'local int[{t}]'}}}}\n"
        for name, group, x, t in [
            ("k", 16, 1, "16M"),
            ("k", "64K", 1, 1),
            ("k", 16, "1T", 1),
            ("fixed", "auto", 1, 1),
        ]
    )
    result = measure(plan)
    assert result.returncode == 1 and not (folder / "plan.csv").exists()
    for cause in ("needs 64 MiB of local", "runs at most", "takes 4 TiB", "work-groups of 8x1x1"):
        assert cause in result.stderr


def test_without_a_driver_the_message_says_how_to_get_one(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.setenv("POCL_DEVICES", "none")
    result = cli("measure", "--list-devices")
    assert result.returncode == 2
    assert "No OpenCL driver" in result.stderr and "pocl-opencl-icd" in result.stderr


def test_without_pyopencl_the_message_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    result = cli("measure", "--list-devices")
    assert result.returncode == 2 and "pip install 'kernel-zoo[measure]'" in result.stderr


def test_devices_are_named_by_kind_and_chosen_by_number_or_name():
    devices = [
        LocalDevice("0:0", "Xeon", "cpu", 8, "Intel", "1"),
        LocalDevice("1:0", "GeForce A", "gpu", 40, "NVIDIA", "2"),
        LocalDevice("1:1", "GeForce B", "gpu", 80, "NVIDIA", "2"),
        LocalDevice("2:0", "Old", "gpu", 1, "Other", "3", fault="no compiler"),
    ]
    assert list(choose([], devices)) == ["cpu", "gpu1", "gpu2"]
    assert choose(["xeon", "GPU=1:1"], devices) == {"cpu": devices[0], "gpu": devices[2]}
    for requests, cause in [
        (["geforce"], "Several devices match"),
        (["radeon"], "No working device"),
        (["2:0"], "no compiler"),
        (["a=0:0", "b=cpu"], "repeats"),
        (["m1_max=0:0"], "statistic or a unit"),
    ]:
        with pytest.raises(UserError, match=cause):
            choose(requests, devices)


def test_two_files_are_compared_by_what_was_run_and_not_by_position(cli, tmp_path):
    header = "source,transfer,runtime_cpu,runtime_gpu\n"
    (tmp_path / "a.csv").write_text(header + "k/a.cl,1,1,2\nk/a.cl,2,2,1\nk/b.cl,1,1,2\n")
    (tmp_path / "b.csv").write_text(header + "c.cl,1,1,2\nb.cl,1,9,8\na.cl,2,5,1\na.cl,1,1,3\n")
    assert cli("measure", "--compare", tmp_path / "a.csv", tmp_path / "b.csv").stdout == (
        "2 of 3 rows have the same label (66.7%). 1 more are in only one of the files.\n"
    )
