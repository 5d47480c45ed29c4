import runpy
from pathlib import Path

import pytest

import zoo
from zoo.pretrained.index import Index

EXAMPLES = Path(__file__).parents[2] / "examples"
PLATFORMS = {
    "devmap": ["amd", "nvidia"],
    "coarsening": ["cypress", "tahiti", "fermi", "kepler"],
    "fpga_energy": ["stratix5_gtx980", "stratix5_k620", "arria10_gtx980", "arria10_k620"],
}


@pytest.fixture
def index(monkeypatch):
    monkeypatch.delenv("ZOO_CHECKPOINTS", raising=False)
    index = Index.read()
    assert index.entries, "No checkpoints are shipped."
    return index


def test_every_task_and_platform_has_a_default_and_every_family_a_checkpoint(index):
    for task, platforms in PLATFORMS.items():
        for platform in platforms:
            assert index.choose(task, platform).name in index.defaults
            assert index.choose(task, platform, for_ir=True).reads_ir
    families = {"deeptune", "inst2vec", "ggnn_ast", "ggnn_cdfg", "mlp", "lvq"}
    assert {entry.model for entry in index.entries} >= families


@pytest.mark.parametrize("platform", PLATFORMS["fpga_energy"])
def test_the_default_for_energy_gives_joules(index, platform):
    (answered,) = zoo.predict(EXAMPLES / "saxpy.cl", task="fpga_energy", platform=platform)
    assert set(answered.estimates) == {"FPGA", "GPU"}


def test_no_default_for_coarsening_does_harm(index):
    defaults = [index.choose("coarsening", platform) for platform in PLATFORMS["coarsening"]]
    for entry in defaults:
        card = zoo.load(entry.name).card
        assert card.score.speedup >= 1 and card.config["task"]["confidence"] == 0.9
        assert card.config["split"]["by"] == "kernel"  # which keeps twins together


def test_no_mark_is_below_a_fixed_choice(index):
    # Of the 680 published rows, the CPU wins 400 on AMD's machine and the GPU 387 on NVIDIA's.
    majorities = {"amd": 400 / 680, "nvidia": 387 / 680}
    for entry in index.entries:
        assert entry.score.static_speedup >= 1, entry.name
        assert entry.score.static_accuracy >= 1 / len(entry.choices), entry.name
        if entry.platform in majorities and not entry.needs_launch:
            assert entry.score.static_accuracy == pytest.approx(majorities[entry.platform])


def test_the_index_lists_every_file_and_all_take_under_20_mb(index):
    listed = {index.verified(entry) for entry in index.entries}
    assert listed == set(index.folder.glob("*.zoo"))
    assert sum(path.stat().st_size for path in index.folder.iterdir() if path.is_file()) < 20e6


def test_every_checkpoint_has_a_card_is_current_and_answers(index):
    for entry in index.entries:
        checkpoint = zoo.load(entry.name)
        card, view = checkpoint.card, checkpoint.representation
        assert (checkpoint.name, card.score) == (entry.name, entry.score)
        # The 17 published coarsening kernels have twins across applications.
        assert card.score.split == ("kernel" if card.datamodule == "coarsening" else "application")
        assert card.credit and card.checksums and card.command.startswith("zoo ")
        assert checkpoint.extractor_version == (view.version if view else None)
        asked = {"transfer": 2**22, "wgsize": 256} | (
            {"global_size": 2**20} if entry.needs_launch else {}
        )
        (answered,) = zoo.predict(EXAMPLES / "saxpy.cl", checkpoint, **asked)
        assert answered.prediction in entry.choices


def test_the_example_script_runs(index, capsys):
    runpy.run_path(str(EXAMPLES / "tour.py"))
    assert "from histogram" in capsys.readouterr().out
