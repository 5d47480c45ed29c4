"""What users stored with version 0.1.0 still opens and answers.

Both checkpoints were trained on twelve invented times of three examples, for a Core i5-4570 and a
GTX 980. The expected values are what that version answered.
"""

from pathlib import Path

import pytest
from checkpoint_parts import EXAMPLES

STORED = Path(__file__).parent / "fixtures" / "0.1.0"


def gravity(bodies):
    launch = "--global", bodies, "--wgsize", 64, "--arg", f"n={bodies}", "--transfer", 12 * bodies
    return EXAMPLES / "gravity.cl", *launch


def test_a_stored_cost_model_answers_for_its_devices_and_for_a_stored_profile(predict):
    stored = "--checkpoint", STORED / "roofline-work.zoo"
    (found,) = predict(*gravity(16384), *stored, "--explain")
    assert found["prediction"] == "GPU" and found["lines"]
    for device, milliseconds in {"CPU": 85.6, "GPU": 2.70}.items():
        assert milliseconds / 2 < found["estimates"][device] < milliseconds * 2
    (found,) = predict(*gravity(16384), *stored, "--devices", STORED / "profile.json")
    # The profile is a Tesla T4's, whose peak allows no less for 20 operations on each pair.
    assert 20 * 16384**2 / 8.2e9 < found["estimates"]["profile"] < 10


def test_a_stored_cost_model_is_scored_through_torch(cli, tmp_path):
    run = cli("evaluate", STORED / "roofline-work.zoo", "datamodule=starter", f"out={tmp_path}")
    assert run.returncode == 0, run.stderr
    assert "roofline" in run.stdout


@pytest.mark.parametrize(("bodies", "device"), [(64, "CPU"), (16384, "GPU")])
def test_a_stored_forest_on_work_answers(predict, bodies, device):
    (found,) = predict(*gravity(bodies), "--checkpoint", STORED / "forest-work.zoo")
    assert found["prediction"] == device


def test_a_stored_result_folder_is_reported(cli):
    run = cli("report", STORED / "result")
    (row, *_) = (line for line in run.stdout.splitlines() if line.startswith("roofline"))
    assert run.returncode == 0 and "83.3" in row and "1.71" in row
