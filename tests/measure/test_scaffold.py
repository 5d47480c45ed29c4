import pytest

from zoo.formats.manifest import read_manifest

KERNELS = """\
typedef struct { float x, y; } Point;
kernel void matvec(global float *a, global float *x, global float *y, int width, float scale) {
    int i = get_global_id(0);
    for (int j = 0; j < width; j++) y[i] += scale * a[i * width + j] * x[j] * GAIN;
}
__attribute__((reqd_work_group_size(6, 4, 1)))
kernel void tiles(global const Point *p, global uchar4 *out, local float *t) {
    t[get_local_id(0)] = p[0].x;
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = (uchar4)(t[0]);
}
"""
IMAGE = "kernel void shade(read_only image2d_t picture) {}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a: #1.cl").write_text(KERNELS)
    return tmp_path


def test_a_draft_is_a_manifest_with_each_buffers_role_and_length(cli, folder):
    result = cli("measure", "--scaffold", ".", "-DGAIN=2")
    assert result.returncode == 0, result.stderr
    (folder / "lab.yaml").write_text(result.stdout)
    cases = read_manifest(folder / "lab.yaml")
    matvec, tiles = cases[0], cases[-1]
    assert [(a.name, a.role, a.length) for a in matvec.arguments[:3]] == [
        ("a", "in", 64 * 64),
        ("x", "in", 64),
        ("y", "inout", 64),
    ]
    assert matvec.launch.args == {"width": 64, "scale": 1}
    assert (tiles.global_size, tiles.local_size) == ((1032, 1032), (6, 4))
    assert [a.role for a in tiles.arguments] == ["in", "out", "local"]


def test_a_draft_runs_from_another_folder_and_is_not_drafted_over(cli, folder):
    draft = (
        "measure",
        "--scaffold",
        "a: #1.cl",
        "-DGAIN=2",
        "--kernel",
        "matvec",
        "-o",
        "b/l.yaml",
    )
    assert cli(*draft).returncode == 0
    result = cli("measure", "b/l.yaml", "--repeats", 1, "--device", "0:0")
    assert "3 measured, 0 failed" in result.stdout
    assert cli(*draft).returncode == 2


def test_a_kernel_that_no_manifest_can_launch_is_named_and_the_others_drafted(cli, folder):
    (folder / "image.cl").write_text(IMAGE)
    result = cli("measure", "--scaffold", ".", "-DGAIN=2")
    assert result.returncode == 1 and "'picture', of type image2d_t" in result.stderr
    assert "matvec" in result.stdout and "shade" not in result.stdout


@pytest.mark.parametrize(
    "words",
    [
        ("--scaffold", ".", "--repeats", 3),
        ("starter", "-DX"),
        ("starter", "--force"),
        ("--list-devices", "--device", "0:0"),
        ("--list-devices", "--force"),
        ("--compare", "a.csv", "b.csv", "-o", "c.csv"),
        ("--compare", "a.csv", "b.csv", "--kernel", "k"),
    ],
)
def test_an_option_of_another_action_is_refused(cli, words):
    result = cli("measure", *words)
    assert result.returncode == 2 and ("Leave it out" in result.stderr or "Add" in result.stderr)
