import hashlib
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from email.utils import formatdate
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from zoo.errors import UserError
from zoo.system import download as module
from zoo.system.download import RemoteFile, download, fetch, fetch_all
from zoo.system.progress import listen

CONTENT = b"kernel,runtime\n" * 20_000
FILE = RemoteFile("owner/repo", "c0ffee", "data/run #1.csv", hashlib.sha256(CONTENT).hexdigest())
FAULTS = []
"""What the next requests meet: `cut`, `drop`, `no ranges`, or a status with its Retry-After."""
CUT = 2**16
RESUMED = []
"""The offsets from which the server was asked to go on."""


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        fault = FAULTS.pop(0) if FAULTS else None
        if fault == "drop":
            self.close_connection = True
        elif isinstance(fault, tuple):
            self.send_response(fault[0])
            self.send_header("Retry-After", fault[1])
            self.end_headers()
        elif fault == "cut":
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(CONTENT[:CUT])
        elif (rest := self.headers["Range"]) and fault != "no ranges":
            start = int(rest.removeprefix("bytes=").rstrip("-"))
            RESUMED.append(start)
            self.send_response(206 if start < len(CONTENT) else 416)
            self.send_header("Content-Length", str(len(CONTENT) - start))
            self.end_headers()
            self.wfile.write(CONTENT[start:])
        else:
            super().do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "my mirror" / FILE.name
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    return tmp_path / "my mirror"


@pytest.fixture
def url(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(params=["folder", "file URL", "server"])
def mirror(request, folder, url, monkeypatch):
    place = {"folder": str(folder), "file URL": folder.as_uri(), "server": f"{url}/"}
    monkeypatch.setenv("ZOO_DATA_MIRROR", place[request.param])


def kept(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


def test_a_file_is_fetched_once_and_quietly(mirror, folder, capfd):
    assert fetch(FILE).read_bytes() == CONTENT
    (folder / FILE.name).unlink()
    assert fetch(FILE).read_bytes() == CONTENT
    assert capfd.readouterr() == ("", "")


def test_a_wrong_checksum_is_refused_and_not_kept(mirror, folder, cache):
    (folder / FILE.name).write_bytes(CONTENT + b"!")
    with pytest.raises(UserError, match=f"checksum is not {FILE.sha256}"):
        fetch(FILE)
    assert kept(cache) == []


def test_a_file_that_the_mirror_lacks_is_named(mirror, folder):
    (folder / FILE.name).unlink()
    with pytest.raises(UserError, match=r"owner/repo/c0ffee.*(404|No such file).*ZOO_DATA_MIRROR"):
        fetch(FILE)


def test_a_damaged_copy_in_the_cache_is_replaced(mirror):
    fetch(FILE).write_bytes(b"damaged")
    assert fetch(FILE).read_bytes() == CONTENT


def test_concurrent_jobs_all_get_the_whole_file(mirror, cache):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: fetch(FILE).read_bytes(), range(4))) == {CONTENT}
    assert len(kept(cache)) == 1


@pytest.fixture
def waits(url, monkeypatch):
    waits = []
    monkeypatch.setenv("ZOO_DATA_MIRROR", url)
    monkeypatch.setattr(
        "urllib3.util.retry.time", SimpleNamespace(sleep=waits.append, time=time.time)
    )
    yield waits
    FAULTS.clear()
    RESUMED.clear()


def test_a_busy_server_is_asked_again_after_the_wait_that_it_asks_for(waits):
    FAULTS.extend(
        [(429, "30"), "drop", (503, formatdate(time.time() + 60, usegmt=True)), (429, "3600")]
    )
    assert fetch(FILE).read_bytes() == CONTENT
    assert waits == [30, 2, pytest.approx(55, abs=5), 120]


@pytest.mark.parametrize(("faults", "resumed"), [(["cut"], [CUT]), (["cut", "no ranges"], [])])
def test_a_cut_download_resumes_where_the_server_can(waits, cache, faults, resumed):
    FAULTS.extend(faults)
    assert fetch(FILE).read_bytes() == CONTENT
    assert (resumed, len(kept(cache))) == (RESUMED, 1)


def test_the_next_command_resumes_a_download_that_failed(waits, cache):
    FAULTS.extend(["cut", "cut"])
    with pytest.raises(UserError, match="the download resumes"):
        fetch(FILE)
    assert fetch(FILE).read_bytes() == CONTENT
    assert (RESUMED, len(kept(cache))) == ([CUT], 1)


@pytest.mark.parametrize(
    ("faults", "message"),
    [([(503, "0")] * 6, "503 .* busy. Try again later"), ([(403, "0")], "403 .*ZOO_DATA_MIRROR")],
)
def test_a_lasting_fault_is_named_and_leaves_nothing(waits, cache, faults, message):
    FAULTS.extend(faults)
    with pytest.raises(UserError, match=message):
        fetch(FILE)
    assert (FAULTS, kept(cache)) == ([], [])


def test_many_files_come_in_order_under_one_progress_display(mirror, folder):
    files = []
    for number in range(40):
        content = str(number).encode()
        files.append(replace(FILE, path=f"{number}.cl", sha256=hashlib.sha256(content).hexdigest()))
        (folder / files[-1].name).write_bytes(content)
    displays, steps = [], []
    with listen(lambda *display: displays.append(display) or nullcontext(steps.append)):
        paths = fetch_all(files, "Kernels")
    assert [int(path.read_text()) for path in paths] == list(range(40))
    assert (displays, sum(steps)) == ([("Kernels", 40)], 40)
    with pytest.raises(UserError, match=r"gone\.cl"):
        fetch_all([*files, replace(FILE, path="gone.cl")], "Kernels")


def test_a_download_can_be_read_by_those_whom_the_umask_allows(mirror):
    before = os.umask(0o002)
    try:
        assert fetch(FILE).stat().st_mode & 0o777 == 0o664
    finally:
        os.umask(before)


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "timed out")])
def test_no_network_names_the_url_and_the_ways_out(monkeypatch, waits, listens, cause):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        base = f"http://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setattr(module, "GITHUB", base)
        monkeypatch.setattr(module, "PATIENCE", 0.2)
        monkeypatch.delenv("ZOO_DATA_MIRROR")
        with pytest.raises(UserError) as error:
            fetch(FILE)
    for part in (f"{base}/owner/repo/c0ffee/", cause, "ZOO_DATA_MIRROR", "datamodule=starter"):
        assert part in str(error.value)


def test_a_download_reports_every_byte_as_progress(folder, url, monkeypatch):
    totals, steps = [], []

    @contextmanager
    def track(description, total):
        totals.append(total)
        yield steps.append

    monkeypatch.setattr(module, "track", track)
    (folder / "weights").write_bytes(CONTENT)
    path = download(f"{url}/weights", FILE.sha256, "model.zoo")
    assert (path.name, path.read_bytes()) == ("model.zoo", CONTENT)
    assert totals == [sum(steps)] == [len(CONTENT)]


def test_a_cache_that_cannot_be_written_names_the_variable(folder, cache):
    cache.write_text("a file in the folder's place")
    with pytest.raises(UserError, match="ZOO_CACHE"):
        download(str(folder / FILE.name), FILE.sha256, "file")
