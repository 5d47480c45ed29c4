import base64
import hashlib
import json
import shutil
import threading
from contextlib import nullcontext
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from checkpoint_parts import AHEAD, FIXTURES, SAXPY, forest, labelled, measurements, tiny_index
from huggingface_hub import constants, hf_hub_download, hf_hub_url

import zoo
from zoo.errors import UserError
from zoo.pretrained import load, read, save
from zoo.pretrained.container import archive
from zoo.pretrained.index import Index
from zoo.pretrained.references import locate
from zoo.results.files import read_result
from zoo.system import progress

PACKED = (FIXTURES / "format-1.zoo").read_bytes()
SHA256 = hashlib.sha256(PACKED).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`, where a string redirects and a pair is an error, and some of W&B."""

    def reply(self, content, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def do_GET(self):
        self.server.asked.append(self.path)
        files = self.server.files
        content = next((files[path] for path in files if self.path.endswith(path)), None)
        self.server.tokens.add(self.headers["Authorization"])
        hub = {
            "X-Repo-Commit": "c" * 40,
            "ETag": hashlib.sha256(repr(content).encode()).hexdigest(),
        }
        if self.server.busy:
            self.reply(b"", self.server.busy.pop())
        elif isinstance(content, tuple):
            self.reply(b"", content[0], **{"X-Error-Code": content[1]})
        elif isinstance(content, str):
            self.reply(b"", 302, Location=content, **hub)
        else:
            self.reply(content or b"", 200 if content else 404, **hub)

    do_HEAD = do_GET

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(self.path)
        project = {"id": "p", "internalId": "p", "name": "zoo", "entity": {"name": "me"}}
        sequence = {"__typename": "ArtifactSequence", "name": "model", "project": project}
        common = {"id": "a", "versionIndex": 0, "createdAt": "2026-01-01T00:00:00"}
        artifact = common | {
            "__typename": "Artifact",
            "artifactSequence": sequence,
            "artifactType": {"name": "model"},
            "ttlDurationSeconds": -1,
            "ttlIsInherited": False,
            "tags": [],
            "state": "COMMITTED",
            "size": 1,
            "digest": "d",
            "fileCount": 1,
            **dict.fromkeys(["description", "metadata", "historyStep", "commitHash", "updatedAt"]),
        }
        membership = common | {
            "__typename": "ArtifactCollectionMembership",
            "aliases": [],
            "artifactCollection": sequence,
            "artifact": artifact,
        }
        if "artifactCollectionMembership" in request["query"]:
            known = request["variables"]["name"] == "model:latest"
            data = {"project": {"artifactCollectionMembership": membership if known else None}}
        elif "FetchOrgInfoFromEntity" in request["query"]:
            organization = {"name": "lab", "orgEntity": {"name": "lab"}}
            data = {"entity": {"organization": organization, "user": None}}
        elif "currentManifest" in request["query"]:
            file = {"directUrl": f"{self.server.url}/manifest"}
            data = {"artifact": {"currentManifest": {"file": file}}}
        else:
            viewer = {"id": "u", "entity": "me", "username": "me"}
            data = {"viewer": viewer, "serverInfo": {"features": []}}
        self.reply(json.dumps({"data": data}).encode(), **{"Content-Type": "application/json"})

    def log_message(self, *arguments):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def server(cache, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.asked, server.busy, server.tokens = {}, [], [], set()
        (tmp_path / "home").mkdir()
        monkeypatch.chdir(tmp_path / "home")
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        assert hf_hub_url("me/zoo", "a", endpoint=server.url).startswith(server.url)
        for name, value in {
            "HF_HUB_OFFLINE": False,
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def index(monkeypatch, tmp_path):
    shutil.copytree(tiny_index(), tmp_path / "index")
    monkeypatch.setenv("ZOO_CHECKPOINTS", str(tmp_path / "index"))
    return tmp_path / "index"


def kept(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def offer_artifact(server, files, **extra):
    contents = {}
    for name, content in files.items():
        digest = hashlib.md5(content)
        encoded = base64.b64encode(digest.digest()).decode()
        contents[name] = {"digest": encoded, "size": len(content), **extra}
        server.files[digest.hexdigest()] = content
    policy = {"storagePolicy": "wandb-storage-policy-v1", "storagePolicyConfig": {}}
    server.files["/manifest"] = json.dumps({"version": 1, **policy, "contents": contents}).encode()


def test_a_url_is_downloaded_once_with_progress(cli, server, cache):
    server.files["/a.zoo"] = PACKED
    done = []
    with progress.listen(lambda name, total: nullcontext(done.append)):
        load(f"{server.url}/a.zoo#sha256={SHA256}")
    assert sum(done) == len(PACKED)
    run = cli("checkpoints", "pull", f"{server.url}/a.zoo", "--sha256", SHA256.upper())
    assert kept(cache) == [Path(run.stdout.strip())]
    assert kept(cache)[0].read_bytes() == PACKED
    assert server.asked == ["/a.zoo"]


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("{url}/a.zoo", "needs a checksum"),
        ("{url}/a.zoo#sha256=" + "0" * 64, "checksum is not"),
        ("{url}/a.zoo#sha256=../../escaped", "no SHA-256"),
        ("{url}/gone.zoo#sha256=" + SHA256, "404"),
        ("hf:me/zoo/gone.zoo", "404"),
        ("hf:me/zoo/cut.zoo", "truncated"),
        ("hf:me/zoo/a.zoo#sha256=" + "0" * 64, "checksum is not"),
        ("hf:me/zoo", "hf:owner/repo/file"),
        ("hf:me/zoo/../../a.zoo", "hf:owner/repo/file"),
        ("wandb:model", "wandb:entity/project/artifact"),
    ],
)
def test_a_bad_download_is_refused_and_nothing_is_kept(cli, server, cache, reference, cause):
    server.files |= {"/a.zoo": PACKED, "/cut.zoo": PACKED[:-100]}
    run = cli("checkpoints", "pull", reference.format(url=server.url))
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr
    assert not kept(cache)


def test_a_hub_file_stays_the_same_and_needs_no_network_until_it_is_pulled_again(cli, server):
    server.files |= {"/me/zoo/resolve/main/nets/a.zoo": "/storage/1", "/storage/1": PACKED}
    first = load("hf:me/zoo/nets/a.zoo").digest
    assert first == load(FIXTURES / "format-1.zoo").digest
    server.files["/storage/1"] = archive(forest().files())
    server.asked.clear()
    assert load("hf:me/zoo/nets/a.zoo").digest == first
    assert not server.asked
    assert cli("checkpoints", "pull", "hf:me/zoo/nets/a.zoo").returncode == 0
    assert load("hf:me/zoo/nets/a.zoo").digest == forest().digest


def test_predict_takes_a_revision_of_the_hub(cli, server):
    server.files["/me/zoo/resolve/v1.0/a.zoo"] = PACKED
    run = cli("predict", SAXPY, "--checkpoint", "hf:me/zoo/a.zoo@v1.0", "--transfer", "256M")
    assert run.returncode == 0
    assert "GPU" in run.stdout


@pytest.mark.parametrize(
    ("reference", "path"),
    [
        ("hf://me/zoo/a.zoo@v1", "/me/zoo/resolve/v1/a.zoo"),
        ("hf://me/zoo@v1/nets/a.zoo", "/me/zoo/resolve/v1/nets/a.zoo"),
        ("hf://me/zoo@refs/pr/3/a.zoo", "/me/zoo/resolve/refs%2Fpr%2F3/a.zoo"),
        ("hf://models/me/zoo/a.zoo", "/me/zoo/resolve/main/a.zoo"),
        ("hf://datasets/me/zoo@v1/a.zoo", "/datasets/me/zoo/resolve/v1/a.zoo"),
    ],
)
def test_the_hubs_own_addresses_work_with_a_token(cli, server, monkeypatch, reference, path):
    monkeypatch.setenv("HF_TOKEN", "invented")
    server.files[path] = PACKED
    run = cli("checkpoints", "pull", reference)
    assert Path(run.stdout.strip()).read_bytes() == PACKED
    assert (set(server.asked), server.tokens, run.stderr) == ({path}, {"Bearer invented"}, "")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((403, "GatedRepo"), "is gated. Ask for access"),
        ((401, "RepoNotFound"), "no such repository"),
        ((404, "RevisionNotFound"), "no such revision"),
        ((404, "EntryNotFound"), "no such file"),
    ],
)
def test_the_hubs_refusals_are_told_apart(server, answer, cause):
    server.files["/a.zoo"] = answer
    with pytest.raises(UserError, match=cause):
        locate("hf:me/zoo/a.zoo")


def test_a_busy_hub_is_asked_again(server):
    server.files["/a.zoo"] = PACKED
    server.busy.append(503)
    assert locate("hf:me/zoo/a.zoo").read_bytes() == PACKED
    assert not server.busy


def test_an_offline_hub_answers_from_either_cache_and_asks_nothing(cli, server, monkeypatch):
    server.files |= {f"/{name}.zoo": PACKED for name in "abc"}
    locate("hf:me/zoo/a.zoo")
    hf_hub_download("me/zoo", "b.zoo", endpoint=server.url)
    server.asked.clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    runs = [cli("checkpoints", "pull", f"hf:me/zoo/{name}.zoo") for name in "abc"]
    assert [run.returncode for run in runs] == [0, 0, 2]
    assert "HF_HUB_OFFLINE is set" in runs[2].stderr
    assert locate(f"hf:me/zoo/c.zoo#sha256={SHA256}").read_bytes() == PACKED
    assert not server.asked


def test_a_wandb_artifact_is_downloaded_by_the_real_client_into_the_cache(server, tmp_path):
    offer_artifact(server, forest().files())
    assert load("wandb:me/zoo/model").digest == forest().digest
    server.asked.clear()
    assert load("wandb:me/zoo/model:latest").digest == forest().digest
    assert not server.asked
    assert not kept(tmp_path / "home")


def test_a_name_in_wandbs_registry_loads(server):
    offer_artifact(server, forest().files())
    assert load("wandb:wandb-registry-kernels/model").digest == forest().digest


def test_a_wandb_artifact_may_hold_a_zoo_file_but_not_point_elsewhere(cli, server, tmp_path):
    offer_artifact(server, {"a.zoo": PACKED, "notes.txt": b"hello"})
    run = cli("checkpoints", "pull", "wandb:me/zoo/model")
    assert Path(run.stdout.strip()).read_bytes() == PACKED

    offer_artifact(server, {"a.zoo": PACKED}, ref=(FIXTURES / "format-1.zoo").as_uri())
    assert "points outside" in cli("checkpoints", "pull", "wandb:me/zoo/model").stderr
    offer_artifact(server, {"../../../escaped.zoo": PACKED})
    assert cli("checkpoints", "pull", "wandb:me/zoo/model").returncode == 2
    assert not list(tmp_path.rglob("escaped.zoo"))
    assert "not found" in cli("checkpoints", "pull", "wandb:me/zoo/other").stderr


def test_a_run_saves_a_checkpoint_that_exports_and_predicts(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = "datamodule=csv", f"datamodule.path={measurements('devmap')}", "split=application"
    model = "model=forest", "model.trees=10"
    assert cli(*data, *model, "split.folds=2", "save=true", "logger=none", "out=o").returncode == 0
    (job,) = (path.parent for path in tmp_path.rglob("result.json"))
    printed = {
        cli("checkpoints", "export", place).stdout for place in ("o", job, job / "checkpoint-local")
    }
    checksum = hashlib.sha256(Path("forest-devmap-local.zoo").read_bytes()).hexdigest()
    assert printed == {f"{checksum}  forest-devmap-local.zoo\n"}

    checkpoint = zoo.load("forest-devmap-local.zoo", sha256=checksum)
    assert checkpoint.card.score.accuracy == read_result(job).metrics()["local"]["accuracy"]
    assert checkpoint.card.row_count == 55
    assert zoo.predict(SAXPY, checkpoint, transfer=2**28)[0].prediction == "GPU"


def test_export_asks_for_the_platform_where_there_are_several(cli, tmp_path):
    for platform in ("amd", "nvidia"):
        save(labelled(forest(), platform=platform), tmp_path / "job" / f"checkpoint-{platform}")
    export = "checkpoints", "export", tmp_path / "job", "-o", tmp_path / "a.zoo"
    listed = cli(*export).stderr.split("Name the folder of one:\n  ")[1].split()
    assert listed == [str(tmp_path / "job" / f"checkpoint-{name}") for name in ("amd", "nvidia")]
    assert "only for amd, nvidia" in cli(*export, "--platform", "fermi").stderr
    assert cli(*export, "--platform", "nvidia").returncode == 0
    assert load(tmp_path / "a.zoo").card.platform == "nvidia"
    (tmp_path / "empty").mkdir()
    assert "save=true" in cli("checkpoints", "export", tmp_path / "empty").stderr


def test_export_packs_a_class_that_it_cannot_import_into_a_new_folder(cli, tmp_path):
    mine = replace(forest(), model_config={"_target_": "nowhere.Mine"})
    save(mine, tmp_path / "saved")
    export = "checkpoints", "export", tmp_path / "saved", "-o", f"{tmp_path}/new/"
    assert cli(*export).returncode == 0
    assert (tmp_path / "new/forest-devmap-local.zoo").read_bytes() == archive(mine.files())
    assert "platform local, not amd" in cli(*export, "--platform", "amd").stderr
    (tmp_path / "saved/weights.safetensors").write_bytes(b"other")
    assert "is damaged" in cli(*export).stderr


def test_export_replaces_only_a_checkpoint_unless_it_is_forced(cli, tmp_path):
    save(forest(), tmp_path / "saved")
    kernel, link = tmp_path / "k.cl", tmp_path / "forest-devmap-local.zoo"
    kernel.write_text("kernel void k() {}")
    link.symlink_to(kernel)
    export = "checkpoints", "export", tmp_path / "saved"
    for where in (["-o", kernel], ["-o", tmp_path], ["--index", tmp_path]):
        run = cli(*export, *where)
        assert (run.returncode, kernel.read_text()) == (2, "kernel void k() {}")
        assert "is not a checkpoint" in run.stderr
    assert cli(*export, "-o", link, "--force").returncode == 0
    assert cli(*export, "-o", kernel).returncode == 0
    assert load(kernel).digest == forest().digest


def test_the_index_grows_and_its_defaults_have_the_best_speedups_and_say_so(cli, tmp_path):
    def export(task, model, **score):
        folder = tmp_path / task / model
        save(labelled(forest(task), model=model, score=replace(AHEAD, **score)), folder)
        assert cli("checkpoints", "export", folder, "--index", tmp_path / "to").returncode == 0
        return json.loads((tmp_path / "to" / "index.json").read_text())["defaults"][task]["local"]

    def chosen_among():
        index = Index.read(tmp_path / "to")
        cards = [read(index.verified(entry)).card for entry in index.entries]
        assert [card.score for card in cards] == [entry.score for entry in index.entries]
        return [card.score.chosen_among for card in cards]

    assert export("devmap", "a", accuracy=0.9, speedup=1.1) == "a-devmap-local"
    assert export("devmap", "b", accuracy=0.6, speedup=3.0) == "b-devmap-local"
    assert chosen_among() == [1, 2]
    assert export("devmap", "b", speedup=1.0) == "a-devmap-local"
    assert export("coarsening", "b") == "b-coarsening-local"
    assert chosen_among() == [1, 2, 1]
    assert export("coarsening", "c", error_factor=2.0) == "c-coarsening-local"
    assert export("coarsening", "d", speedup=2.0) == "d-coarsening-local"
    assert export("fpga_energy", "a", speedup=3.0) == "a-fpga_energy-local"
    assert export("fpga_energy", "b", speedup=1.0, error_factor=2.0) == "b-fpga_energy-local"
    assert export("fpga_energy", "c", speedup=2.0, error_factor=4.0) == "c-fpga_energy-local"
    assert chosen_among()[-3:] == [1, 1, 2]


def test_a_checkpoint_that_needs_a_launch_is_the_default_only_where_there_is_one(tmp_path):
    plain = Index.read(tiny_index())
    with pytest.raises(UserError, match="no checkpoints that take a launch"):
        plain.choose(launch=True)
    usual = plain.choose()
    best = replace(usual, model="m", score=replace(AHEAD, speedup=9), needs_launch=True)
    new = [replace(best, name="m1"), replace(best, name="m2", task="coarsening", platform="any")]
    replace(plain, folder=tmp_path).adding(new).write()
    index = Index.read(tmp_path)
    assert index.defaults == plain.defaults | {"m1", "m2"}
    assert index.choose() == usual
    assert index.choose("coarsening") == plain.choose("coarsening")
    assert index.choose(launch=True) == index.choose(model="m") == new[0]
    assert index.choose("coarsening", launch=True) == new[1]


def test_two_checkpoints_of_one_name_are_not_chosen_between(cli, tmp_path):
    save(forest(), tmp_path / "out" / "seed0")
    save(labelled(forest(), command="zoo seed=1"), tmp_path / "out" / "seed1")
    run = cli("checkpoints", "export", tmp_path / "out", "--index", tmp_path / "to")
    assert "would both be forest-devmap-local" in run.stderr
    assert not (tmp_path / "to").exists()


def test_list_shows_scores_beside_the_static_choice_and_marks_defaults(cli, index):
    lines = cli("checkpoints", "list", "--platform", "nvidia").stdout.splitlines()
    assert lines[1].split()[:7] == (
        ["deeptune-devmap-nvidia", "*", "tokens", "no", "applications", "90.0%", "(50.0%)"]
    )
    listed = json.loads(cli("checkpoints", "list", "--task", "devmap", "--json").stdout)
    assert {item["name"]: (item["default"], item["reads_ir"]) for item in listed} == {
        "deeptune-devmap-amd": (True, False),
        "deeptune-devmap-nvidia": (True, False),
        "forest-devmap-nvidia": (False, True),
        "ggnn_cdfg-devmap-nvidia": (False, True),
    }


def test_a_name_is_verified_against_the_index(cli, index):
    path = index / "forest-devmap-nvidia.zoo"
    assert cli("checkpoints", "pull", "forest-devmap-nvidia").stdout == f"{path}\n"
    assert "Did you mean forest?" in cli("checkpoints", "pull", "forrest").stderr
    path.write_bytes(PACKED)
    with pytest.raises(UserError, match="altered"):
        load("forest-devmap-nvidia")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer format"),
        (lambda text: text[:-30], "no readable index"),
        (lambda text: text.replace('"sha256"', '"md5"'), "sha256 is missing"),
    ],
)
def test_a_damaged_or_newer_index_is_refused(cli, index, change, cause):
    (index / "index.json").write_text(change((index / "index.json").read_text()))
    run = cli("checkpoints", "list")
    assert run.returncode == 2
    assert cause in run.stderr
