"""The package works when it is installed, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def copy_to(folder):
    """The project's files, since building writes beside them."""
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "outputs", "build", "dist")
    return shutil.copytree(ROOT, folder / "copy", symlinks=True, ignore=unwanted)


def wheel(copy):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", copy.parent, copy)
    return next(copy.parent.glob("*.whl"))


def git_url(copy):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *author, *words, cwd=copy)
    return f"git+{copy.as_uri()}"


def install(origin, folder):
    """Returns the site-packages of a new environment that has only this package."""
    copy, environment = copy_to(folder), folder / "environment"
    venv.create(environment, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", site, origin(copy))
    shutil.rmtree(copy)
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("wheel"))


def test_a_git_url_installs_the_same_files_as_the_wheel(site, tmp_path):
    def files(site):
        paths = (path for path in (site / "zoo").rglob("*") if path.suffix != ".pyc")
        return {path.relative_to(site): path.read_bytes() for path in paths if path.is_file()}

    assert files(install(git_url, tmp_path)) == files(site) != {}


def test_an_install_trains_and_predicts_beside_a_users_own_tasks_file(site, tmp_path):
    installed = {entry.name for entry in site.iterdir() if "dist-info" not in entry.name}
    assert installed == {"zoo", "bin"}
    # A folder named in a .pth file lends its packages, but not its editable install of this one.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    home = tmp_path / "home"
    home.mkdir()
    for name in ("tasks", "conf", "datamodules", "checkpoints"):
        (home / f"{name}.py").write_text("raise SystemExit('the user\\'s file was imported')")
    options = {"cwd": home, "env": {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}}
    python = site.parents[2] / "bin" / "python"
    assert str(site) in run(python, "-c", "import zoo; print(zoo.__file__)", **options)
    job = "datamodule=starter model=inst2vec fold=0 trainer.max_epochs=1 logger=none"
    assert "inst2vec" in run(python, "-m", "zoo", *job.split(), **options)
    question = "--task devmap --platform nvidia --transfer 4194304 --wgsize 256 --json"
    blur = ROOT / "examples" / "blur.cl"
    answers = json.loads(run(python, "-m", "zoo", "predict", blur, *question.split(), **options))
    assert [answer["kernel"] for answer in answers] == ["blur_rows", "blur_columns"]
    assert all(answer["probabilities"][answer["prediction"]] >= 0.5 for answer in answers)

    # CUDA needs no program on the path, and no header but those of the two wheels.
    options["env"]["PATH"] = ""
    question = "--grid 256x256 --block 16x16 --arg n=4096 --devices h100 --json"
    words = ["-m", "zoo", "predict", blur.with_suffix(".cu"), *question.split()]
    assert json.loads(run(python, *words, **options))[0]["kernel"] == "blur<float,3>"
    assert {path.relative_to(site) for path in site.rglob("*.*h")} >= {
        path.relative_to(ROOT) for path in (ROOT / "zoo" / "frontend").rglob("*.*h")
    }
    question = "--global 4096x4096 --arg n=4096 --devices tesla_v100,amd_ryzen_7_3700x --json"
    options["env"]["OCL_ICD_VENDORS"] = str(home)  # No driver is listed there.
    gemm = ROOT / "examples" / "gemm.cl"
    (answer,) = json.loads(run(python, "-m", "zoo", "predict", gemm, *question.split(), **options))
    assert answer["prediction"] == "tesla_v100"
