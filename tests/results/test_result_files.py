import csv
import errno
import json
import math
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from result_samples import ROWS, SUITES, TRUTH, folds_of, write_job
from sklearn.metrics import balanced_accuracy_score

from zoo.errors import UserError
from zoo.results.files import fold_from_json, fold_to_json, read_result
from zoo.results.predictions import from_csv, to_csv


def stored(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((folder / "result.json").read_text(), parse_constant=refuse)


def test_the_files_hold_what_the_contract_promises(tmp_path):
    result = stored(write_job(tmp_path, "GCCG"))
    assert result["format_version"] == 1
    assert result["config"] == {"model": {"width": 8}}
    assert (result["parameters"], result["train_seconds"], result["inference_seconds"]) == (
        10,
        4,
        1,
    )
    assert result["checksums"] == {"toy.csv": "00"}
    assert {"torch", "numpy", "kernel-zoo", "python"} <= result["versions"].keys()
    assert [fold["accuracy"] for fold in result["metrics"]["amd"]["folds"]] == [1, 0]
    lines = (tmp_path / "predictions.csv").read_text().splitlines()
    assert lines[0].startswith("platform,fold,row,kernel,truth,prediction,")
    assert [line.split(",")[:6] for line in lines[3:]] == [
        ["amd", "1", "1", "a1", "GPU", "CPU"],
        ["amd", "1", "3", "c0", "CPU", "GPU"],
    ]


def test_scores_match_a_calculation_by_hand(tmp_path):
    scores = stored(write_job(tmp_path, "GGGC"))["metrics"]["amd"]
    assert scores["accuracy"] == 0.75
    assert scores["speedup"] == pytest.approx((4 * 2 * (1 / 8) * 1) ** 0.25)
    assert scores["saved"] == pytest.approx(1 - (1 + 1 + 8 + 1) / (4 + 2 + 1 + 1))
    assert (scores["static"]["accuracy"], scores["static"]["speedup"]) == (0.5, 1)
    assert scores["oracle"]["speedup"] == pytest.approx(8**0.25)
    assert "error" not in scores


def test_balanced_accuracy_agrees_with_scikit_learn(tmp_path):
    write_job(tmp_path, folds_of("GCC", [("", [0, 1, 2])]))
    expected = balanced_accuracy_score(list(TRUTH[:3]), list("GCC"))
    assert stored(tmp_path)["metrics"]["amd"]["balanced_accuracy"] == pytest.approx(expected)


def test_held_out_suites_give_each_suite_their_mean_and_the_pooled_value(tmp_path):
    scores = stored(write_job(tmp_path, folds_of("GGCG", SUITES)))["metrics"]["amd"]
    assert scores["suites"] == {"big": 1, "small": 0}
    assert (scores["accuracy"], scores["pooled_accuracy"]) == (0.5, 0.75)


def test_folds_named_after_kernels_are_pooled(tmp_path):
    folds = folds_of("GGCG", [("first", [0, 1, 2]), ("c0", [3])])
    assert stored(write_job(tmp_path, folds))["metrics"]["amd"]["accuracy"] == 0.75


def test_estimates_give_an_error_for_each_device_and_an_rmse(tmp_path):
    measures = [{"rmse": 0.1, "rmse_static": 0.4}, {"rmse": 0.3, "rmse_static": 0.6}]
    write_job(tmp_path, folds_of(TRUTH, measures=measures, estimate=2.0))
    scores = stored(tmp_path)["metrics"]["amd"]
    assert scores["error_CPU"] == (2 + 0 + 1 + 1) / 4
    assert scores["error_GPU"] == (1 + 1 + 6 + 0) / 4
    assert scores["error"] == 1.5
    assert (scores["rmse"], scores["static"]["rmse"]) == pytest.approx((0.2, 0.5))


def test_a_choice_that_was_not_measured_is_an_empty_cell(tmp_path):
    fold = folds_of("CCCC", [("", [2, 3])])[0]
    partial = replace(fold.predictions[0], costs={"CPU": 1.0})
    write_job(tmp_path, [replace(fold, predictions=(partial, fold.predictions[1]))])
    with (tmp_path / "predictions.csv").open() as file:
        assert [line["cost_GPU"] for line in csv.DictReader(file)] == ["", "2.0"]
    assert stored(tmp_path)["metrics"]["amd"]["speedup"] == 1


def test_a_diverged_loss_still_gives_strict_json(tmp_path):
    write_job(tmp_path, [replace(fold, curve=(math.inf, math.nan)) for fold in folds_of(TRUTH)])
    assert stored(tmp_path)["folds"][0]["curve"] == ["inf", "nan"]
    assert read_result(tmp_path).folds[0].curve[0] == math.inf


@given(st.text(st.characters(codec="utf-8"), max_size=12))
@example("=HYPERLINK(1)")
@example("'=quoted")
@example(" @x")
@example('a\r"b",\n')
def test_any_name_comes_back_unchanged_and_is_never_a_formula(name):
    text = to_csv(folds_of("G", [("", [0])], [(name, name, name, *ROWS[0][3:])])[0].predictions)
    rows = from_csv(text)["amd"]
    assert (rows.kernel[0], rows.application[0], rows.suite[0]) == (name, name, name)
    cell = text.split("amd,0,0,", 1)[1].removeprefix('"')
    assert not cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))


def test_a_stored_fold_comes_back_equal():
    fold = folds_of(TRUTH, SUITES, measures=[{"rmse": 0.1}, {}], estimate=1 / 3)[0]
    assert fold_from_json(fold_to_json(fold)) == fold
    with pytest.raises(UserError, match="damaged"):
        fold_from_json(fold_to_json(fold)[:-20])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1, 2]", "not a kernel-zoo result"),
        (lambda text: '{"format_version": 1, "loss": 3}', "not a kernel-zoo result"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade"),
        (lambda text: text.replace('"seed": 0', '"seed": "x"'), "damaged"),
        (lambda text: text.replace('"fold": 1', '"fold": 5'), "damaged"),
        (lambda text: text.replace('"settings"', '"other"'), "settings is missing"),
    ],
)
def test_a_bad_result_is_refused_by_name(tmp_path, change, message):
    path = write_job(tmp_path, TRUTH) / "result.json"
    path.write_text(change(path.read_text()))
    with pytest.raises(UserError, match=message) as refusal:
        read_result(tmp_path)
    assert str(path) in str(refusal.value)


def test_a_job_with_other_predictions_than_its_result_is_not_finished(tmp_path):
    write_job(tmp_path / "a", TRUTH)
    (write_job(tmp_path / "b", "CCCC") / "predictions.csv").replace(tmp_path / "a/predictions.csv")
    with pytest.raises(UserError, match="does not match"):
        read_result(tmp_path / "a")
    with pytest.raises(UserError, match=r"Cannot read .*predictions\.csv"):
        read_result(tmp_path / "b")


def test_results_survive_a_checkout_that_changes_line_endings(tmp_path):
    for path in write_job(tmp_path, TRUTH).iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_result(tmp_path).metrics()["amd"]["accuracy"] == 1


def test_a_full_disk_leaves_no_finished_job_and_no_scraps(tmp_path, monkeypatch):
    write = Path.write_bytes

    def fill_up(path, data):
        if data.startswith(b"{"):
            write(path, data[:50])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(UserError, match="No space left"):
        write_job(tmp_path, TRUTH)
    assert [path.name for path in tmp_path.iterdir()] == ["predictions.csv"]
