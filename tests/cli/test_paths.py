"""Paths that users give, in variables and as outputs."""

import hashlib
import os
from pathlib import Path

import pytest

import zoo
from zoo.errors import UserError
from zoo.frontend.toolchain import clang_command
from zoo.system.download import RemoteFile, fetch

TESTS = Path(__file__).parents[1]
SAXPY = TESTS.parent / "examples" / "saxpy.cl"


def test_a_tilde_in_a_variable_is_the_home_folder(tmp_path, monkeypatch):
    file = RemoteFile("owner/repo", "c0ffee", "data", hashlib.sha256(b"1").hexdigest())
    (tmp_path / "m" / file.name).parent.mkdir(parents=True)
    (tmp_path / "m" / file.name).write_bytes(b"1")
    (tmp_path / "cc").touch(0o755)
    monkeypatch.chdir(tmp_path / "m")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ZOO_CACHE", "~/c")
    monkeypatch.setenv("ZOO_CLANG", "~/cc")
    monkeypatch.setenv("ZOO_DATA_MIRROR", "~no-such-user/m")
    with pytest.raises(UserError, match="ZOO_DATA_MIRROR is ~no-such-user/m"):
        fetch(file)
    monkeypatch.setenv("ZOO_DATA_MIRROR", "~/m")
    assert fetch(file) == tmp_path / "c" / "downloads" / file.name
    assert clang_command() == [str(tmp_path / "cc")]


def test_a_tilde_that_names_no_user_is_an_ordinary_missing_path(cli):
    done = cli("inspect", SAXPY, "-I", "~no-such-user")
    assert done.returncode == 0
    assert "-I ~no-such-user is not a folder" in done.stderr
    done = cli("pretrain", "--coverage", SAXPY, "--vectors", "~no-such-user/v")
    assert done.returncode == 2
    assert "no file of vectors at ~no-such-user/v" in done.stderr


def test_a_tilde_is_the_home_folder_for_kernels_their_folders_and_manifests(predict, monkeypatch):
    monkeypatch.setenv("HOME", str(TESTS))
    cases = "~/measure/cases/measured-flags"
    assert predict(cases, "-DREPS=1", "--global", 64) and predict(f"{cases}/one.yaml")
    assert zoo.predict(f"{cases}/k.cl", flags=["-DREPS=1"], global_size=64)
    assert zoo.tune(f"{cases}/one.yaml")


def test_a_test_without_the_mark_sees_no_published_data():
    assert list(Path(os.environ["ZOO_DATA_MIRROR"]).iterdir()) == []


@pytest.mark.parametrize("name", [".", "new/"])
@pytest.mark.parametrize(
    "command", [("inspect", SAXPY, "--svg"), ("pretrain", "--output"), ("report", ".", "--output")]
)
def test_a_folder_is_refused_where_a_file_is_needed(cli, tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    done = cli(*command, name)
    assert done.returncode == 2
    assert f"{name} is a folder. Give {command[-1]} the name of a file." in done.stderr


@pytest.mark.parametrize(
    ("command", "mark"),
    [
        (("inspect", SAXPY, "--svg"), b"<svg"),
        (("checkpoints", "export", TESTS / "fixtures" / "format-1.zoo", "-o"), b"checkpoint.json"),
    ],
)
def test_a_pipe_is_written_to_and_not_replaced(cli, tmp_path, command, mark):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    # Both outputs fit in the pipe's buffer, so nothing needs to read while they are written.
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert cli(*command, pipe).returncode == 0
        assert mark in reader.read()
    assert pipe.is_fifo()
