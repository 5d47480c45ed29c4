import json
import re
import shutil
import statistics
from dataclasses import replace

import numpy as np
import pytest
from result_samples import HALVES, ROWS, SUITES, TRUTH, folds_of, write_job

from zoo.cli.report import print_table

DRAWS = [("", [0, 2]), ("", [0, 3]), ("", [1, 3])]


@pytest.fixture
def sections(cli, tmp_path):
    def read(*folders):
        done = cli("report", *(folders or [tmp_path]), "--format", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["sections"]

    return read


def of_kind(section, kind="model"):
    return [entry for entry in section["entries"] if entry["kind"] == kind]


def line_of(text, start):
    (line,) = [line for line in text.splitlines() if line.startswith(start)]
    return " ".join(line.split())


def test_the_table_gives_mean_and_spread_beside_static_and_oracle(cli, tmp_path):
    write_job(tmp_path / "a", "GGCC", seed=0)
    write_job(tmp_path / "deep/down/b", "GCCC", seed=1)
    text = cli("report", tmp_path).stdout
    speedups = [8**0.25, 4**0.25]
    speedup = f"{statistics.geometric_mean(speedups):.2f} ± {statistics.stdev(speedups):.2f}"
    assert line_of(text, "net") == f"net/tokens 2 87.5 ± 17.7 {speedup} 10 4.0 s"
    assert line_of(text, "static") == "static (always CPU) 50.0 1.00"
    assert line_of(text, "oracle") == "oracle 100.0 1.68"


def test_a_run_ends_with_the_table_that_report_prints_again(cli, capsys, tmp_path):
    print_table([write_job(tmp_path / "a", TRUTH, notes=("Few rows.",))], ["b (failed)"])
    printed = capsys.readouterr().out
    assert "Note: toy: Few rows." in printed
    assert printed == cli("report", tmp_path).stdout + "Missing: b (failed)\n"
    print_table([], ["b (failed)"])
    assert capsys.readouterr().out == "No job has finished.\nMissing: b (failed)\n"


def test_other_settings_or_data_get_a_row_that_says_what_differs(sections, tmp_path):
    write_job(tmp_path / "a", "GGCC", settings={"model.width": 16, "model.depth": 2})
    write_job(tmp_path / "b", "CCCC", settings={"model.width": 8, "model.depth": 2}, seed=1)
    write_job(tmp_path / "c", "GGCC", model="tree")
    write_job(tmp_path / "d", "CCGG", model="tree", checksums={"toy.csv": "11"}, seed=1)
    found = of_kind(sections()[0])
    assert [(e["detail"], e["accuracy"]) for e in found[:2]] == [("width=8", 0.5), ("width=16", 1)]
    assert sorted(entry["accuracy"] for entry in found[2:]) == [0, 1]
    assert len({entry["detail"] for entry in found[2:]}) == 2


def test_other_folds_get_a_table_of_their_own(sections, tmp_path):
    redrawn = [("", [0, 1]), ("", [2, 3])]
    write_job(tmp_path / "a", TRUTH, settings={"split.seed": 1})
    write_job(tmp_path / "b", folds_of(TRUTH)[:1], settings={"split.seed": 1}, seed=1)
    write_job(tmp_path / "c", folds_of(TRUTH, redrawn), settings={"split.seed": 2}, seed=2)
    assert {section["variant"]: of_kind(section)[0]["seeds"] for section in sections()} == {
        "fold=0-1 split.seed=1": 1,
        "fold=0 split.seed=1": 1,
        "fold=0-1 split.seed=2": 1,
    }


def test_one_job_for_each_fold_and_platform_adds_up_to_the_whole(sections, tmp_path):
    folds = folds_of("GGGC") + folds_of("CGCC", platform="nvidia")
    write_job(tmp_path / "whole", folds)
    for i, fold in enumerate(reversed(folds)):
        write_job(tmp_path / f"parts/{i}", [fold])
    assert sections(tmp_path / "parts") == sections(tmp_path / "whole") == sections()


def test_the_same_job_found_twice_counts_once(cli, tmp_path):
    write_job(tmp_path / "a/job", "GGGC")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    twice = cli("report", tmp_path, tmp_path / "a", "--format", "json")
    assert twice.stdout == cli("report", tmp_path / "b/job/result.json", "--format", "json").stdout


def test_a_repeat_with_other_predictions_is_named_and_not_averaged(cli, caplog, tmp_path):
    write_job(tmp_path / "a", TRUTH)
    write_job(tmp_path / "b", "CCGG")
    report = json.loads(cli("report", tmp_path, "--format", "json").stdout)
    assert of_kind(report["sections"][0])[0]["accuracy"] == 1
    assert [str(tmp_path / "b") in reason for reason in report["left_out"]] == [True]


def test_damaged_foreign_and_unfinished_jobs_are_named_and_left_out(zoo_process, tmp_path):
    write_job(tmp_path / "good", TRUTH)
    (write_job(tmp_path / "cut", "CCGG", seed=1) / "result.json").write_text('{"format": "ker')
    (write_job(tmp_path / "killed", "CCGG", seed=2) / "result.json").unlink()
    (tmp_path / "result.json").write_text('{"loss": 0.3}')
    done = zoo_process("report", tmp_path)
    assert done.returncode == 1
    assert line_of(done.stdout, "net").startswith("net/tokens 1 100.0")
    assert f"Missing: {tmp_path / 'killed'}" in done.stdout
    assert f"{tmp_path / 'cut/result.json'} is damaged" in done.stderr
    assert f"{tmp_path / 'result.json'} is not a kernel-zoo result" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty"], "No finished job under empty"),
        (["absent"], "absent does not exist"),
        (["jobs", "--output", "empty"], "is a folder"),
        (["jobs", "--output", "jobs/a/result.json"], "a job's own file"),
        (["jobs", "--output", "jobs/a/result.json/x.md"], "Cannot write"),
        (["jobs", "--format", "pdf"], "invalid choice"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    write_job(tmp_path / "jobs/a", TRUTH)
    done = cli("report", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def devmap_sized(folds, platform):
    rows = [(f"k{i}", f"a{i % 70}", f"s{i % folds}", 1.0, 2.0) for i in range(680)]
    named = [(f"s{i}" if folds == 7 else "", range(i, 680, folds)) for i in range(folds)]
    return folds_of(("C" if platform == "amd" else "G") * 680, named, rows, platform)


def test_published_figures_stand_only_beside_their_own_experiment(sections, tmp_path):
    whole = devmap_sized(10, "amd")
    write_job(tmp_path / "a", whole, datamodule="devmap")
    write_job(tmp_path / "b", whole, datamodule="devmap", split="kernel")
    write_job(tmp_path / "c", whole, datamodule="csv")
    redrawn = devmap_sized(10, "nvidia")
    write_job(
        tmp_path / "e", redrawn, datamodule="devmap", settings={"datamodule.transfer": "per_run"}
    )
    write_job(tmp_path / "d", whole[:3], datamodule="devmap", seed=1)
    (shown,) = [section for section in sections() if of_kind(section, "published")]
    assert (shown["datamodule"], shown["split"], shown["test_rows"]) == ("devmap", "random", 680)
    figures = {entry["model"]: entry["accuracy"] for entry in of_kind(shown, "published")}
    assert (figures["DeepTune"], figures["ProGraML"]) == (0.837, 0.866)


def test_unseen_suites_are_also_scored_over_both_platforms_like_the_paper(cli, tmp_path):
    both = devmap_sized(7, "amd") + devmap_sized(7, "nvidia")
    write_job(tmp_path / "a", both, datamodule="devmap", split="suite")
    write_job(tmp_path / "b", both[:7], datamodule="devmap", split="suite", model="half")
    before, pooled = cli("report", tmp_path).stdout.split("all platforms")
    assert "published" not in before
    assert "half" not in pooled
    assert "net/tokens 1 50.0 50.0 0.71" in " ".join(pooled.split())
    assert line_of(pooled, "GNN-AST").startswith("GNN-AST (published) 60.6")


def test_intervals_resample_applications_not_rows(sections, tmp_path):
    # Half of the 20 applications are all right, so a resample's accuracy is Binomial(20, 1/2) / 20,
    # whose central 95% is 6 to 14. Resampling the 400 rows would give 0.45 to 0.55.
    rows = [(f"k{i}", f"a{i // 20}", "", 1.0, 2.0) for i in range(400)]
    write_job(tmp_path, folds_of("C" * 200 + "G" * 200, [("", range(400))], rows))
    (entry,) = of_kind(sections()[0])
    assert (entry["accuracy_low"], entry["accuracy_high"]) == pytest.approx((0.3, 0.7), abs=0.01)
    assert entry["speedup_low"] == pytest.approx(0.5**0.7, abs=0.01)
    assert sections() == sections()


def test_differences_are_paired_with_the_best_row_that_sees_no_code(sections, tmp_path):
    rows = [(f"k{i}", f"a{i // 4}", "", 1.0, 2.0 if i % 4 < 2 else 0.5) for i in range(40)]
    control = "".join("G" + ("CGG", "CGG", "CCC")[i % 3] for i in range(10))
    better = "".join("C" + ("CGG", "CGG", "CCC")[i % 3] for i in range(10))
    write_job(tmp_path / "a", folds_of(better, [("", range(40))], rows))
    assert sections()[0]["control"] == "static (always CPU)"
    folds = folds_of("GGCC" * 10, [("", range(40))], rows)
    write_job(tmp_path / "c", folds, model="worse", representation="none")
    assert sections()[0]["control"] == "static (always CPU)"
    folds = folds_of(control, [("", range(40))], rows)
    write_job(tmp_path / "b", folds, model="sizes", representation="none")
    (section,) = sections()
    net = of_kind(section)[0]
    assert section["control"] == "sizes"
    assert net["accuracy_high"] - net["accuracy_low"] > 0.2
    # One more right row in every application: no resample can change the difference.
    ends = [net[f"accuracy_difference{end}"] for end in ("", "_low", "_high")]
    assert ends == pytest.approx([0.25] * 3)


def test_one_application_gives_no_interval(sections, tmp_path):
    write_job(tmp_path, folds_of("GC", [("", [0, 1])]))
    assert "accuracy_low" not in of_kind(sections()[0])[0]


def test_with_suites_held_out_each_suite_is_resampled_on_its_own(sections, tmp_path):
    write_job(tmp_path, folds_of("GGGG", SUITES), split="suite")
    (entry,) = of_kind(sections()[0])
    assert (entry["accuracy"], entry["accuracy_low"], entry["accuracy_high"]) == (1 / 3, 0, 0.5)
    assert entry["suites"]["big"] == pytest.approx({"rows": 3, "accuracy": 2 / 3, "speedup": 1})


def test_the_costliest_kernels_come_first(sections, tmp_path):
    write_job(tmp_path, "GCGC")
    worst, second = of_kind(sections()[0])[0]["costliest"]
    expected = {"kernel": "b0", "rows": 1, "wrong": 1, "slowdown": 8, "lost": 7, "share": 0.75}
    assert worst == pytest.approx(expected | {"application": "b"})
    assert (second["kernel"], second["share"]) == ("a1", pytest.approx(0.25))


def test_kernels_of_one_name_in_different_applications_count_apart(cli, sections, tmp_path):
    write_job(tmp_path, folds_of("GCGC", rows=[("run", *row[1:]) for row in ROWS]))
    found = of_kind(sections()[0])[0]["costliest"]
    assert [(each["application"], each["rows"], each["lost"]) for each in found] == [
        ("b", 1, 7),
        ("a", 2, 0.5),
    ]
    assert "run (b)" in cli("report", tmp_path, "--details").stdout


def write_setup(folder, width, answers, inner, rmse=None, **facts):
    measures = [{"inner_accuracy": value} for value in inner]
    for each, value in zip(measures, rmse or [], strict=False):
        each |= {"rmse": value, "rmse_static": 0.5, "inner_rmse": 1 - each["inner_accuracy"]}
    folds = folds_of(answers, DRAWS, measures=measures, estimate=2.0 if rmse else None)
    settings = {"model.width": width}
    write_job(folder / str(width), folds, split="subsample", settings=settings, **facts)


def test_draws_give_table_iii_with_an_optimistic_and_a_nested_choice(cli, tmp_path):
    # Hit rates by draw: 1, 1, 0.5 and 0, 0.5, 1. The training rows favour the worse one each time.
    write_setup(tmp_path, 1, "GCCC", [0.1, 0.1, 0.9], [0.1, 0.2, 0.6], unit="mJ")
    write_setup(tmp_path, 2, "CGGC", [0.8, 0.8, 0.2], [0.4, 0.4, 0.4], unit="mJ")
    scores, draws, rest = re.split("over the draws|Estimated", cli("report", tmp_path).stdout)
    assert line_of(draws, "net/tokens width=1").endswith("1* 0.500 1.000 0.833 0.600 0.100 0.300")
    assert line_of(draws, "net/tokens width=2").endswith("=2 0.000 1.000 0.500 0.400 0.400 0.400")
    assert line_of(draws, "net nested accuracy").endswith("0.000 0.500 0.333 0.600 0.400 0.467")
    assert line_of(draws, "net nested rmse").endswith("0.600 0.400 0.467")
    assert line_of(draws, "static").endswith("0.500 0.500 0.500 0.500 0.500 0.500")
    assert "optimistic" in rest
    # Of the baseline's 13 mJ it uses 7. Its estimates miss by 16 mJ in all over 12 costs.
    assert line_of(scores, "net/tokens width=1").endswith(f"46.2 {0.016 / 12:.3g} 10 6.0 s")


@pytest.mark.parametrize(("unit", "joules"), [("Wh", 3600), ("MJ", 1e6), ("nJ", 1e-9)])
def test_any_unit_of_energy_gives_the_energy_saved_and_an_error_in_joules(
    cli, tmp_path, unit, joules
):
    write_setup(tmp_path, 1, "GCCC", [0.1, 0.1, 0.9], [0.1, 0.2, 0.6], unit=unit)
    scores = cli("report", tmp_path).stdout.partition("over the draws")[0]
    assert line_of(scores, "net/tokens").endswith(f"46.2 {16 * joules / 12:.3g} 10 6.0 s")


def test_a_hundred_setups_give_a_short_table_and_a_complete_csv(cli, tmp_path):
    random = np.random.default_rng(0)
    for width in range(100):
        write_setup(tmp_path, width, TRUTH if width == 37 else "CCGC", random.random(3))
    text = cli("report", tmp_path).stdout
    assert len(text.splitlines()) < 25
    assert "* net best accuracy of 100: net/tokens width=37" in text
    assert cli("report", tmp_path, "--format", "csv").stdout.count("width=") == 100


def test_without_inner_scores_there_is_no_nested_choice(cli, tmp_path):
    for width in (1, 2):
        folds = [replace(fold, measures={}) for fold in folds_of(TRUTH, DRAWS)]
        write_job(tmp_path / str(width), folds, split="subsample", settings={"model.width": width})
    text = cli("report", tmp_path).stdout
    assert "width=1*" in text
    assert "net nested" not in text
    assert "inner_folds" in text


def test_the_table_imports_nothing_heavy(zoo_process, tmp_path, monkeypatch):
    write_job(tmp_path, folds_of(TRUTH, HALVES))
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = zoo_process("report", tmp_path, "--details")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "numpy" in imported
    assert not imported & {"torch", "matplotlib", "sklearn", "scipy", "wandb", "hydra"}
