import csv
import hashlib
import io
import math
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.datamodules.csv_file import CsvFile
from zoo.datamodules.splits import Grouped
from zoo.devices.catalogue import find_profile
from zoo.errors import UserError
from zoo.formats.sheet import read_number
from zoo.kernel import Launch
from zoo.representations.work import Work

CLEAN = """\
source,kernel,application,transfer,wgsize,runtime_cpu,runtime_gpu
kernels/pair.cl,first,blur,4194304,256,3.1,0.9
kernels/pair.cl,second,blur,1024,64,0.25,1.75
kernels/fill.cl,,café,65536,0,1234.5,2000.25
"""
EUROPEAN = re.sub(r"(\d)\.(\d)", r"\1,\2", CLEAN.replace(",", ";"))


@pytest.fixture
def load(tmp_path):
    (tmp_path / "kernels").mkdir()
    for name, text in {
        "pair.cl": "kernel void first(global int *x) { x[0] = 1; }\n"
        "kernel void second(global int *x) { x[1] = 2; }\n",
        "fill.cl": '#include "value.h"\nkernel void fill(global int *x) { x[0] = VALUE; }\n',
        "value.h": "#define VALUE 3\n",
        "broken.cl": "kernel void broken(global int *x) {\n  x[0] = WIDTH;\n}\n",
    }.items():
        (tmp_path / "kernels" / name).write_text(text)

    def build(content, **settings):
        path = tmp_path / "times.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return CsvFile(path, **settings)

    return build


def faults(data):
    with pytest.raises(UserError) as caught:
        data.table("local")
    return str(caught.value)


def rewritten(change=lambda row: row, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(map(change, csv.reader(io.StringIO(CLEAN))))
    return text.getvalue()


def test_each_line_becomes_a_row_with_its_kernel(load):
    data = load(CLEAN)
    table = data.table("local")
    assert table.choices == ("CPU", "GPU")
    assert [(r.index, r.name, r.application, r.suite, r.label) for r in table.rows] == [
        (0, "first", "blur", "", 1),
        (1, "second", "blur", "", 0),
        (2, "fill", "café", "", 0),
    ]
    assert table.rows[0].costs == (3.1, 0.9)
    assert table.rows[0].aux == {"transfer": 4194304, "wgsize": 256}
    kernels = data.kernels([row.code for row in table.rows])
    assert [kernel.name for kernel in kernels] == ["first", "second", "fill"]


SAVED = {
    "semicolons and decimal commas": EUROPEAN,
    "grouped thousands": EUROPEAN.replace("1234,5", "1.234,5").replace("1024", "1.024"),
    "spaced thousands": EUROPEAN.replace("4194304", "4\u202f194\u202f304"),
    "quoted thousands": CLEAN.replace("1024", '"1,024"'),
    "exponents": CLEAN.replace("4194304", "4.194304E+06"),
    "tabs": rewritten(delimiter="\t"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header": " Source ,KERNEL,Application,Transfer (bytes),WG Size,Runtime CPU,runtime-Gpu\n"
    + CLEAN.partition("\n")[2],
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,,,\n\n"),
    "title": "Timings; source: lab, March\nKernel\n\n" + CLEAN,
    "title like a header": "Source,Runtime comparison\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "numbered rows": "#," + CLEAN.replace("\nkernels", "\n#1,kernels"),
    "averages": CLEAN.replace("pu", "pu (mean)"),
    "prefixes": CLEAN.replace("4194304", "4 MiB"),
    "separator hint": "sep=;\n" + EUROPEAN,
    "Windows paths": CLEAN.replace("kernels/", ".\\Kernels\\"),
    "Windows drive": CLEAN.replace("kernels/", "C:\\Users\\me\\kernels\\"),
    "reversed columns": rewritten(lambda row: row[::-1]),
    "empty columns": rewritten(lambda row: ["", *row, "", ""]),
    "joined files": CLEAN.replace("0.9\n", "0.9\n\ufeff" + CLEAN.partition("\n")[0] + "\n"),
    "letter case of a group": CLEAN.replace("second,blur", "second,Blur"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, form):
    clean = load(CLEAN).table("local")
    assert load(SAVED[form]).table("local") == clean


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.250", 1.25, 1250), ("1,250", 1250, 1.25)])
def test_a_number_that_reads_both_ways_is_named_and_a_setting_decides(load, cell, point, comma):
    text = f"source;runtime_cpu;runtime_gpu\nkernels/fill.cl;{cell};7\n"
    assert f"line 2: runtime_cpu '{cell}' could be 1.25 or 1250" in faults(load(text))
    assert load(text, decimal="point").table("local").rows[0].costs[0] == point
    assert load(text, decimal="comma").table("local").rows[0].costs[0] == comma


@given(st.integers(0, 10**12), st.integers(0, 6), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_are_read_in_every_common_notation(digits, places, notation):
    written = f"{digits / 10**places:,.{places}f}".translate(str.maketrans(",.", notation))
    assert read_number(written, notation[1]) == digits / 10**places


def test_all_faults_are_reported_together_with_their_lines(load):
    message = faults(
        load(
            "My timings\n"
            "source,kernel,runtime_cpu,runtime_gpu\n"
            "kernels/pair.cl,first,-1,2\n"
            "\n"
            "kernels/absent.cl,,1,fast\n"
            "kernels/broken.cl,,1,2\n"
            "kernels/broken.cl,,0,nan\n"
            "kernels/pair.cl,,1,\n"
            "kernels/pair.cl,third,1,1e999\n"
            "kernels/pair.cl,first,1,5,2,5\n"
            ",first,1,2\n"
        )
    )
    for expected in [
        "line 3: runtime_cpu '-1' is negative",
        "line 5: runtime_gpu 'fast' is not a number",
        "line 5: kernels/absent.cl does not exist",
        "lines 6, 7: .*broken.cl does not compile:\n.*broken.cl:2:10: .*'WIDTH'",
        "line 7: runtime_cpu '0' is zero",
        "line 7: runtime_gpu 'nan' is not a number",
        "line 8: runtime_gpu is empty",
        "line 8: .*several kernels. Name one of: first, second",
        "line 9: .*Unknown kernel 'third'",
        "line 9: runtime_gpu '1e999' is too large",
        "line 10: 6 cells under 4 column names",
        "line 11: source is empty",
    ]:
        assert re.search(expected, message), expected


def test_a_missing_column_does_not_hide_the_other_faults(load):
    message = faults(load("file,runtime_cpu\nkernels/fill.cl,-2\n"))
    assert "line 1: the column 'source' is missing" in message
    assert "line 1: two or more runtime_<choice> columns" in message
    assert "line 2: runtime_cpu '-2' is negative" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no header"),
        (CLEAN.partition("\n")[0], "no measurements follow"),
        (b"PK\x03\x04\x00\x00\x08\x00\x00", "Save it as CSV"),
        (CLEAN.replace("wgsize", "Runtime CPU"), "'runtime_cpu' appears 2 times"),
        (CLEAN.replace("cpu", "cpu (ms)").replace("gpu", "gpu (s)"), "mix units (ms, s)"),
        (CLEAN.replace("cpu", "cpu_ms").replace("gpu", "gpu_us"), "mix units (ms, us)"),
        (CLEAN.replace("cpu", "cpu_ms (s)"), "mix units (ms, s)"),
        (CLEAN.replace("cpu", "cpu_min").replace("gpu", "gpu_min"), "min or std is no choice"),
        (CLEAN.replace("gpu", "cpu_median"), "are both the choice CPU"),
        (CLEAN.replace("1024", "4.096"), "line 3: transfer '4.096' is not a whole number"),
        (CLEAN.replace(",64,", ",1.024,"), "set datamodule.decimal"),
        (CLEAN.replace("transfer", "transfer [MB]"), "Give it in bytes"),
        (CLEAN.replace("wgsize", "format_version"), "Upgrade kernel-zoo"),
        (CLEAN.replace("wgsize", "energy_cpu"), "Set datamodule.cost"),
        (CLEAN + "Total,,,1,1,1,1\n", "line 5: a total or an average is no measurement"),
        (
            'source,runtime_a,runtime_b,note\nkernels/fill.cl,1,2,"slow\nkernels/fill.cl,2,1,\n',
            "line 2: a quote is opened and not closed",
        ),
        (
            "source,flags,runtime_a,runtime_b\nkernels/fill.cl,-o x,1,2\n",
            "Unknown build option '-o'",
        ),
    ],
)
def test_a_file_that_cannot_be_read_safely_names_the_cause(load, content, cause):
    assert cause in faults(load(content))


def test_factors_are_ordered_by_value_and_large_ones_may_be_unmeasured(load):
    table = load("source,runtime_16,runtime_1,runtime_2\nkernels/fill.cl,,4,3\n").table("local")
    assert table.choices == ("1", "2", "16")
    assert table.rows[0].costs[:2] == (4, 3) and math.isnan(table.rows[0].costs[2])
    assert table.rows[0].aux == {}


def test_energies_are_chosen_by_a_setting_and_other_columns_are_not_choices(load):
    text = (
        "source,runtime_gpu,energy_gpu (J),energy_fpga (J),energy_gpu_std,spread_gpu,device_gpu\n"
        "kernels/fill.cl,9,2,1,0.1,0.2,GTX\n"
    )
    table = load(text, cost="energy", platform="lab").table("lab")
    assert (table.choices, table.rows[0].costs, table.unit) == (("FPGA", "GPU"), (1, 2), "J")


@pytest.mark.parametrize(
    ("columns", "unit"),
    [
        ("cpu_mean cpu_std gpu_mean gpu_std", ""),
        ("avg_cpu min_cpu avg_gpu max_gpu", ""),
        ("cpu_ms cpu_ms_p95 gpu_msec gpu_stddev_ms", "ms"),
        ("cpu_median_\u00b5s std gpu_us_median fpga_max", "us"),
    ],
)
def test_statistics_and_units_in_a_header_are_no_part_of_a_choice(load, columns, unit):
    header = ",".join(f"runtime_{column}" for column in columns.split())
    table = load(f"source,{header}\nkernels/fill.cl,3,0.1,2,0.2\n").table("local")
    assert (table.choices, table.rows[0].costs, table.unit) == (("CPU", "GPU"), (3, 2), unit)


def test_one_warning_lists_the_ignored_columns_but_not_those_of_zoo_measure(load, caplog):
    header = "source,runtime_a,runtime_b,transfer_bytes,runtme_fpga,runtime_a_std"
    data = load(f"{header},size,spread_a,device_a,fingerprint\nkernels/fill.cl,1,2\n")
    data.table("local")
    assert caplog.messages == [
        f"These columns of {data.path} are ignored: transfer_bytes (did you mean transfer?), "
        "runtme_fpga, runtime_a_std."
    ]


def test_code_follows_text_includes_and_flags_but_not_place(load, tmp_path):
    for folder, value in ("same", 3), ("other", 4):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "copy.cl").write_text((tmp_path / "kernels/fill.cl").read_text())
        (tmp_path / folder / "value.h").write_text(f"#define VALUE {value}\n")
    lines = ["kernels/fill.cl,", "same/copy.cl,", "other/copy.cl,", "kernels/fill.cl,-D X=1"]
    text = "source,flags,runtime_a,runtime_b\n" + "".join(f"{line},1,2\n" for line in lines)
    original, moved, other_header, other_flags = (r.code for r in load(text).table("local").rows)
    assert original == moved
    assert len({original, other_header, other_flags}) == 3


def test_flags_reach_the_compiler_from_a_column_or_the_setting(load, tmp_path):
    (tmp_path / "far.cl").write_text("#include <value.h>\nkernel void f() { VALUE + WIDTH; }")
    data = load("source,flags,runtime_a,runtime_b\nfar.cl,-I kernels,1,2\n", flags="-DWIDTH=8")
    assert [row.name for row in data.table("local").rows] == ["f"]


def test_checksums_cover_the_file_its_kernels_and_their_includes(load, tmp_path):
    names = ["times.csv", "kernels/pair.cl", "kernels/fill.cl", "kernels/value.h"]
    assert load(CLEAN).checksums() == {
        name: hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() for name in names
    }


def test_too_few_applications_for_a_split_are_explained(load):
    with pytest.raises(UserError, match="at least 10 distinct applications, and the data has 2"):
        Grouped(by="application").divide(load(CLEAN).table("local").rows)


def test_faults_stop_a_job_before_it_trains(load, cli, tmp_path):
    path = load(CLEAN.replace("3.1", "-3.1")).path
    settings = ["datamodule=csv", "model=static", "logger=none", f"out={tmp_path / 'out'}"]
    result = cli(*settings, f"datamodule.path={path}")
    assert result.returncode == 2
    assert "line 2: runtime_cpu '-3.1' is negative" in result.stderr
    assert not list(tmp_path.rglob("predictions.csv"))
    assert "Add datamodule.path=FILE" in cli(*settings).stderr


LAUNCHED = "source,global,local,args,transfer,wgsize,runtime_cpu,runtime_gpu\nkernels/fill.cl,"


@pytest.mark.parametrize(
    ("cells", "launch"),
    [
        (
            "4Kx64,16x4,n=4096 a=0.5,192M,64",
            Launch((4096, 64), (16, 4), {"n": 4096, "a": 0.5}, 192 << 20),
        ),
        ('"1,048,576",,,0,0', Launch((2**20,))),
        ("1M,,,8,128", Launch((2**20,), (128,), {}, 8)),
        (",,,8,128", None),
    ],
)
def test_a_line_may_state_its_launch(load, cells, launch):
    assert load(f"{LAUNCHED}{cells},1,2\n").table("local").rows[0].launch == launch


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("many,,,0,0", "global 'many' is not one to three whole numbers"),
        ("4.096,,,0,0", "global '4.096' is not a whole number"),
        ("64x64,16,,0,0", "global and local need as many dimensions"),
        ("64,16,,0,32", "local has 16 work-items, and wgsize 32"),
        ("64,,n:4,0,0", "args 'n:4' is not a name and a number"),
    ],
)
def test_a_faulty_launch_is_named(load, cells, cause):
    assert f"line 2: {cause}" in faults(load(f"{LAUNCHED}{cells},1,2\n"))


def test_without_global_a_column_called_args_is_the_users_own(load):
    data = load("source,args,runtime_a,runtime_b\nkernels/fill.cl,--fast,1,2\n")
    assert data.table("local").rows[0].launch is None


@pytest.mark.parametrize(
    "devices",
    [
        {"GPU": "tesla_v100", "cpu": "amd_epyc_7763"},
        ["tesla_v100", "amd_epyc_7763"],
        "tesla_v100,amd_epyc_7763",
    ],
)
def test_each_choice_gets_its_profile(load, devices):
    data = load(CLEAN, devices=devices)
    assert data.devices("local") == (
        replace(find_profile("amd_epyc_7763"), name="CPU"),
        replace(find_profile("tesla_v100"), name="GPU"),
    )
    assert data.checksums() != load(CLEAN).checksums()


@pytest.mark.parametrize(
    ("devices", "cause"),
    [
        (["tesla_v100"], "one device for each of the choices CPU, GPU"),
        ({"tpu": "tesla_v100"}, "Unknown choice in datamodule.devices 'TPU'"),
        (["absent.json"], "absent.json does not exist"),
    ],
)
def test_profiles_that_do_not_fit_the_choices_are_refused(load, devices, cause):
    assert cause in faults(load(CLEAN, devices=devices))


def test_notes_say_what_was_read_and_which_labels_could_be_chance(load):
    data = load(
        "source,runtime_a (ms),runtime_b (ms),runtime_ratio,spread_a,spread_b\n"
        "kernels/fill.cl,10,11,0.9,0.1,1.5\n"
        "# again, when idle\n"
        "kernels/fill.cl,11,10,1.1,0.1,0.9\n"
    )
    read, comments, chance = data.notes(data.table("local"))
    assert read == "Read 2 rows of times.csv, with the choices A, B, in ms."
    assert comments.endswith("comments: 3.")
    assert "In 1 of the rows" in chance and "(lines 2)" in chance


def test_a_flood_of_faults_gives_the_first_few_and_a_count(load):
    lines = "".join(f"kernels/fill.cl,{'slow' * 100}{n},\n" for n in range(2000))
    message = faults(load("source,runtime_a,runtime_b\n" + lines))
    assert "has 2,001 faults" in message and "and 1,989 more" in message
    assert len(message) < 3000


@pytest.mark.parametrize(
    ("costs", "cells", "cause"),
    [
        ("energy_cpu,energy_gpu", "1,2", "no unit"),
        ("runtime_1,runtime_2,dimension,stride", "1,2,1,1", "dimension 0"),
    ],
)
def test_work_is_not_set_beside_costs_that_it_does_not_explain(load, costs, cells, cause):
    data = load(f"source,global,{costs}\nkernels/fill.cl,8x8,{cells}\n")
    with pytest.raises(UserError, match=cause):
        data.represent(Work(), data.table("local").rows)


def test_the_column_space_keeps_the_configurations_of_one_kernel_on_one_side(load):
    spaces = enumerate(["tiles", "Tiles ", "", ""], 1)
    lines = [f"kernels/broken.cl,-DWIDTH={width},{space},{width},2" for width, space in spaces]
    text = "\n".join(["source,flags,Space,runtime_a,runtime_b", *lines])
    rows = load(text).table("local").rows
    assert [row.space for row in rows] == ["tiles", "tiles", "", ""]
    folds = Grouped(by="kernel", folds=None).divide(rows)
    assert [fold.test.tolist() for fold in folds] == [[0, 1], [2], [3]]
