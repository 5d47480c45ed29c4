import io
import json
import sys
import zipfile
from dataclasses import replace
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from checkpoint_parts import (
    EXAMPLES,
    FIXTURES,
    KERNELS,
    SAXPY,
    forest,
    forge,
    labelled,
    probabilities,
    trained,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from zoo.errors import UserError
from zoo.frontend import kernels_of
from zoo.frontend.source import read_source
from zoo.models.forest import Forest
from zoo.pretrained import container, load, pack, save
from zoo.pretrained.card import portable
from zoo.pretrained.container import FORMAT_VERSION, MANIFEST, WEIGHTS, archive
from zoo.representations.extraction import extract_all

FILES = sorted(EXAMPLES.glob("*.cl"))
ASKED = {"transfer": 2**22, "wgsize": 128}
MODELS = sorted(
    file.name.removesuffix(".yaml") for file in (resources.files("zoo.conf") / "model").iterdir()
)
# Their own features are columns of published files, so they get ones that come from source.
SETTINGS = {"grewe": ["representation=opcount"], "magni": ["representation=opcount"]}


def in_memory(checkpoint):
    """As training scores a fold: all kernels in one batch, with no file in between."""
    kernels = [kernel for file in FILES for kernel in kernels_of(read_source(file))]
    view = checkpoint.representation
    values = extract_all(view, kernels) if view else [None] * len(kernels)
    return checkpoint.predictor.answer(values, [ASKED] * len(kernels))


# roofline needs launches, so tests/prediction/test_launches.py has its counterpart.
@pytest.mark.parametrize("model", sorted(set(MODELS) - {"roofline"}))
def test_an_exported_model_gives_the_probabilities_that_it_gave_in_memory(model, tmp_path):
    checkpoint = trained(model, "devmap", *SETTINGS.get(model, []))
    save(checkpoint, tmp_path / "folder")
    pack(load(tmp_path / "folder"), tmp_path / "a.zoo")
    answered = zoo.predict(FILES, tmp_path / "a.zoo", **ASKED)
    np.testing.assert_allclose(
        probabilities(answered), in_memory(checkpoint).probabilities, rtol=0, atol=1e-5
    )
    assert load(tmp_path / "a.zoo").digest == checkpoint.digest


@pytest.mark.parametrize("model", ["mlp", "rbf", "forest", "ggnn_cdfg"])
def test_estimated_energies_survive_the_export(model, tmp_path):
    checkpoint = trained(model, "fpga_energy")
    pack(checkpoint, tmp_path / "a.zoo")
    answered = [list(item.estimates.values()) for item in zoo.predict(FILES, tmp_path / "a.zoo")]
    np.testing.assert_allclose(answered, in_memory(checkpoint).estimates, rtol=1e-5)


def test_a_model_trained_on_the_plain_path_predicts_on_the_fast_one(tmp_path):
    checkpoint = trained("ggnn_cdfg", "devmap", "model.compress=false")
    save(checkpoint, tmp_path)
    loaded = load(tmp_path)
    assert loaded.predictor.model.compress
    np.testing.assert_allclose(
        in_memory(loaded).probabilities, in_memory(checkpoint).probabilities, rtol=0, atol=1e-5
    )


def test_a_checkpoint_of_format_1_still_gives_its_answers():
    expected = json.loads((FIXTURES / "format-1.json").read_text())
    checkpoint = load(FIXTURES / "format-1.zoo")
    assert {item["kernel"] for item in expected} == set(KERNELS)
    # The answers must depend on the code, or a change in reading it would go unseen.
    assert np.ptp([item["probabilities"]["CPU"] for item in expected[: len(KERNELS)]]) > 1e-3
    for item in expected:
        asked = {"kernel": item["kernel"], "transfer": item["transfer"], "wgsize": 128}
        (answered,) = zoo.predict(EXAMPLES / KERNELS[item["kernel"]], checkpoint, **asked)
        assert answered.probabilities == pytest.approx(item["probabilities"], abs=1e-5)


def test_a_checkpoint_on_the_first_version_of_traits_answers_with_a_warning():
    (answered,) = zoo.predict(EXAMPLES / "saxpy.cl", FIXTURES / "traits-1.zoo")
    assert answered.checkpoint == "fusion-coarsening-cypress"
    assert sum(answered.probabilities.values()) == pytest.approx(1)
    assert any("trained on version 1 of its representation" in text for text in answered.warnings)


def test_a_zoo_file_is_json_and_safetensors_and_always_the_same_bytes(tmp_path):
    pack(forest(), tmp_path / "a.zoo")
    pack(load(tmp_path / "a.zoo"), tmp_path / "b.zoo")
    assert (tmp_path / "a.zoo").read_bytes() == (tmp_path / "b.zoo").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zoo") as packed:
        assert packed.namelist() == [MANIFEST, WEIGHTS]
        assert {member.date_time for member in packed.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        assert json.loads(packed.read(MANIFEST))["format_version"] == FORMAT_VERSION
        assert "classifier.threshold" in safetensors.torch.load(packed.read(WEIGHTS))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/me/my data/runs.csv", "runs.csv"),
        ("C:\\Users\\me\\runs.csv", "runs.csv"),
        ("datamodule.path='/home/me/runs.csv'", "datamodule.path='runs.csv'"),
        ("-I/opt/sdk/include -DN=4 -I /opt/other", "-Iinclude -DN=4 -I other"),
        ("[/a/b.cl,/c/d.cl]", "[b.cl,d.cl]"),
        ("../../home/me/a.cl", "a.cl"),
        ("out=/runs", "out=runs"),
        ("https://me:secret@example.org/a/b.zoo", "https://example.org/a/b.zoo"),
        ("hydra/launcher=basic data/runs.csv", "hydra/launcher=basic data/runs.csv"),
        ("CPU / GPU", "CPU / GPU"),
    ],
)
def test_absolute_paths_are_cut_to_their_last_name(text, expected):
    assert portable({"key": [text]}) == {"key": [expected]}


def test_a_checkpoint_needs_and_names_no_file_of_the_machine_that_made_it(tmp_path):
    vectors = tmp_path / "my vectors" / "own.safetensors"
    vectors.parent.mkdir()
    shipped = resources.files("zoo.checkpoints") / "inst2vec-vectors.safetensors"
    vectors.write_bytes(shipped.read_bytes())
    checkpoint = trained("inst2vec", "devmap", f"representation.vectors='{vectors}'")
    save(checkpoint, tmp_path / "saved")
    vectors.unlink()
    text = (tmp_path / "saved" / MANIFEST).read_text()
    assert "own.safetensors" in text
    for folder in (tmp_path, EXAMPLES, Path(checkpoint.card.config["datamodule"]["path"]).parent):
        assert str(folder) not in text
    loaded = load(tmp_path / "saved")
    assert loaded.representation.vectors is None
    assert (in_memory(loaded).probabilities == in_memory(checkpoint).probabilities).all()


@given(st.data())
@settings(max_examples=200)
def test_any_changed_missing_or_added_byte_is_refused(tmp_path_factory, data):
    whole = (FIXTURES / "format-1.zoo").read_bytes()
    # The archive's own headers lie at both ends.
    place = data.draw(st.integers(-250, 60) | st.integers(0, len(whole) - 1)) % len(whole)
    flipped = (
        whole[:place] + bytes([whole[place] ^ data.draw(st.integers(1, 255))]) + whole[place + 1 :]
    )
    path = tmp_path_factory.getbasetemp() / "changed.zoo"
    path.write_bytes(data.draw(st.sampled_from([flipped, whole[:place], whole + b"\n"])))
    with pytest.raises(UserError, match=r"changed\.zoo"):
        load(path)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (WEIGHTS, lambda data: data[:-1], "altered or truncated"),
        (WEIGHTS, lambda data: data[:-1] + bytes([data[-1] ^ 1]), "altered or truncated"),
        (MANIFEST, lambda data: data.replace(b"0.75", b"0.99"), "altered or truncated"),
        (MANIFEST, lambda data: data[:-20], "damaged"),
        (MANIFEST, lambda data: b"[" * 100_000, "damaged"),
        (MANIFEST, lambda data: b"{}", "not that of a kernel-zoo checkpoint"),
        (MANIFEST, lambda data: data.replace(b't_version": ', b't_version": 9'), "newer format"),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_a_damaged_or_newer_checkpoint_is_refused(cli, tmp_path, name, change, cause, packed):
    files = forest().files()
    files[name] = change(files[name])
    (tmp_path / "a.zoo").write_bytes(archive(files))
    for item, content in files.items():
        (tmp_path / item).write_bytes(content)
    run = cli("predict", SAXPY, "--checkpoint", tmp_path / "a.zoo" if packed else tmp_path)
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr


def test_a_folder_survives_git_changing_its_line_ends(tmp_path):
    save(forest(), tmp_path)
    (tmp_path / MANIFEST).write_bytes((tmp_path / MANIFEST).read_bytes().replace(b"\n", b"\r\n"))
    assert load(tmp_path).digest == forest().digest


def test_a_pickle_is_never_opened(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save(Trap(), tmp_path / "model.ckpt")
    with pytest.raises(UserError, match="no kernel-zoo checkpoint"):
        load(tmp_path / "model.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("part", ["model", "representation"])
@pytest.mark.parametrize(
    "target", ["planted.Thing", "builtins.print", "zoo.system.files.cache_dir"]
)
def test_loading_imports_and_calls_nothing_that_the_file_names(tmp_path, monkeypatch, part, target):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    monkeypatch.syspath_prepend(tmp_path)
    folder = forge(forest(), tmp_path / "c", lambda d: d.update({part: {"_target_": target}}))
    with pytest.raises(UserError, match="nothing that a checkpoint names is imported"):
        load(folder)
    assert "planted" not in sys.modules
    assert not (tmp_path / "ran").exists()


class OwnForest(Forest):
    pass


def test_a_class_of_ones_own_loads_only_when_it_is_passed(tmp_path):
    save(replace(forest(), model_config={"_target_": f"{__name__}.OwnForest"}), tmp_path)
    with pytest.raises(UserError, match="classes="):
        zoo.load(tmp_path)
    assert type(zoo.load(tmp_path, classes=[OwnForest]).predictor.model) is OwnForest


@pytest.mark.parametrize(
    ("model", "setting", "value", "cause"),
    [
        ("deeptune", "width", 10**6, "larger model"),
        ("deeptune", "layers", 10**9, "larger model"),
        ("deeptune", "embedding", 10**10, "larger model"),
        ("deeptune", "head", [1] * 10**5, "larger model"),
        ("deeptune", "width", 32, "size mismatch"),
        ("mlp", "hidden", [10**5, 10**5], "larger model"),
        ("ggnn_cdfg", "rounds", 10**9, "limit"),
        ("ggnn_cdfg", "colour", "red", "another version .*colour"),
    ],
)
def test_a_setting_cannot_use_more_than_the_weights_justify(tmp_path, model, setting, value, cause):
    folder = forge(
        trained(model, "devmap"), tmp_path, lambda d: d["model"].update({setting: value})
    )
    with pytest.raises(UserError, match=cause):
        load(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d["card"].update(row_count="many"),
        lambda d: d["card"]["score"].update(accuracy=float("nan")),
        lambda d: d["encoding"].update(choices=["CPU", "GPU", "TPU"]),
        lambda d: d["encoding"].update(ranges={}),
        lambda d: d.update(representation={}),
        lambda d: d.pop("encoding"),
    ],
)
def test_parts_that_do_not_fit_together_are_refused_at_loading(tmp_path, change):
    with pytest.raises(UserError, match="damaged"):
        load(forge(forest(), tmp_path, change))


def test_an_archive_is_never_unpacked_nor_inflated_past_the_limit(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    path = tmp_path / "deep" / "a.zoo"
    path.write_bytes(archive(forest().files() | {"../escaped": b"x"}))
    assert load(path).digest == forest().digest
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]

    path.write_bytes(archive({MANIFEST: b" " * (container._MOST_BYTES[MANIFEST] + 1)}))
    with pytest.raises(UserError, match="size limit"):
        load(path)

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as packed:
        packed.writestr(MANIFEST, "{}")
    path.write_bytes(buffer.getvalue())
    with pytest.raises(UserError, match="compression"):
        load(path)


def test_a_newer_extractor_is_refused_and_an_older_one_or_another_clang_warned_of(tmp_path):
    save(replace(forest(), extractor_version=99), tmp_path)
    with pytest.raises(UserError, match=r"version 99 .* Upgrade"):
        load(tmp_path)
    save(replace(forest(), extractor_version=0, compiler_version="3.6.2"), tmp_path)
    (answered,) = zoo.predict(SAXPY, tmp_path, **ASKED)
    clang, older = answered.warnings
    assert "version 0 of its representation" in older
    assert "clang 3.6.2" in clang


def test_features_that_the_model_never_saw_are_refused(tmp_path):
    forge(forest(), tmp_path, lambda d: d["representation"].update(features=["lp", "noi"]))
    with pytest.raises(UserError, match="other features"):
        zoo.predict(SAXPY, tmp_path, **ASKED)


def test_loading_leaves_the_random_generator_alone(tmp_path):
    save(trained("deeptune"), tmp_path)
    before = torch.get_rng_state()
    load(tmp_path)
    assert torch.equal(before, torch.get_rng_state())


def test_a_cards_text_cannot_steer_the_export_or_the_terminal(cli, tmp_path):
    save(labelled(forest(), model="../../x\x1b[2J"), tmp_path / "saved")
    (tmp_path / "to").mkdir()
    assert cli("checkpoints", "export", tmp_path / "saved", "-o", tmp_path / "to").returncode == 0
    assert [path.parent.name for path in tmp_path.rglob("*.zoo")] == ["to"]
    run = cli("predict", SAXPY, "--checkpoint", tmp_path / "saved", "--transfer", 1)
    assert run.returncode == 0
    assert "\x1b" not in run.stdout + run.stderr


@pytest.mark.parametrize("name", ["lvq", "rbf", "mlp", "ggnn_cdfg"])
def test_a_stored_buffer_cannot_gain_a_dimension(name):
    model = zoo.load(name).predictor.model
    state = model.state_dict()
    scales = [key for key in state if key.endswith(("offset", "edges", "prototypes", "centres"))]
    assert scales
    for key in scales:
        with pytest.raises(ValueError, match=f"its {key} must be shaped like"):
            model.restore(state | {key: state[key][None]})
    model.restore(state)
