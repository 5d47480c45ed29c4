import shlex
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest
from result_samples import folds_of, write_job

ROOT = Path(__file__).parents[1]
ROWS = [(f"k{i}", f"a{i}", "", 1.0, 2.0 if i < 20 else 0.5) for i in range(40)]
BENCHMARK = f"import sys; sys.path[0] = {str(ROOT / 'benchmarks')!r}; import headlines"
RIGHT = "C" * 20 + "G" * 20


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module


@pytest.fixture
def recording(script, tmp_path):
    """Records a job on 40 applications for each model, with so many wrong answers."""

    def record(transfer="per_run", estimate=None, **wrong):
        module, empty = script("record"), script("recorded").Recorded([])
        for model, count in wrong.items():
            (job,) = module.planned(f"model={model}", f"datamodule.transfer={transfer}")
            folds = folds_of(
                "G" * count + RIGHT[count:], [("", range(40))], ROWS, estimate=estimate
            )
            names = {key: job.names[key] for key in ("datamodule", "model", "representation")}
            write_job(tmp_path / transfer / model, folds, config=job.config, **names)
        module.with_jobs(empty, [tmp_path], "a machine").write(tmp_path)
        return empty.read(tmp_path)

    return record


def verdicts_of(tables, recorded):
    *rows, _protocol = tables.claims(recorded)
    return dict(rows)


def test_the_tables_in_the_docs_are_those_recorded(script):
    tables, recorded = script("result_tables"), script("recorded").Recorded.read()
    assert ROOT / "README.md" in tables.pages()
    for page in tables.pages():
        text = page.read_text(encoding="utf-8")
        bare = "".join(line for line in text.splitlines(True) if not line.startswith("| `"))
        assert tables.filled(bare, recorded) != bare
        assert tables.filled(text, recorded) == text


def test_no_recorded_mark_is_below_the_reference_choice(script):
    recorded = script("recorded").Recorded.read()
    assert min(recorded.figures("static_speedup")) == 1
    assert min(recorded.where(datamodule="devmap").figures("static_accuracy")) >= 0.5


@pytest.mark.parametrize(
    ("deeptune", "ggnn_ast", "verdict"),
    [(0, 12, "Yes"), (12, 0, "No"), (5, 6, "Undecided"), (6, 6, "Undecided")],
)
def test_a_verdict_needs_a_gain_beyond_its_interval(script, recording, deeptune, ggnn_ast, verdict):
    verdicts = verdicts_of(script("result_tables"), recording(deeptune=deeptune, ggnn_ast=ggnn_ast))
    assert verdicts.pop("Random split: DeepTune beats GNN-AST") == verdict
    assert set(verdicts.values()) == {"Holds here", "Not judged"}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [({}, "Yes"), ({"hardware": "another"}, "Not judged")],
)
def test_times_are_judged_on_lines_of_one_machine(script, recording, change, verdict):
    recorded = recording(deeptune=0, ggnn_ast=0)
    for line in recorded.lines:
        line |= {"inference_seconds": "1"}
        if line["model"] == "deeptune":
            line |= {"inference_seconds": "10", **change}
    claim = script("papers").Claim(
        "", "devmap random", "inference_seconds", ("deeptune",), ("ggnn_ast",), 9
    )
    assert script("result_tables").verdict(recorded, claim) == verdict


def test_a_line_with_the_leak_stands_only_in_the_table_of_the_leak(script, recording):
    tables, page = script("result_tables"), "<!-- table splits accuracy -->\n"
    leaking = recording("published", deeptune=0, ggnn_ast=12)
    assert "deeptune" not in tables.filled(page, leaking)
    assert set(verdicts_of(tables, leaking).values()) == {"Holds here", "Not judged"}
    assert script("record").lacking(leaking, "model=deeptune,ggnn_ast platform=amd") == 2

    both = recording(deeptune=4, ggnn_ast=12)
    assert "| `deeptune` | 90.0 [" in tables.filled(page, both)
    assert "| `deeptune` | 100.0 [100.0, 100.0] | 90.0 [" in tables.filled(
        "<!-- table leak -->\n", both
    )
    assert script("record").lacking(both, "model=deeptune,ggnn_ast platform=amd seed=0-2") == 4


def test_a_table_has_leads_and_errors_with_the_intervals_of_a_report(
    script, recording, cli, tmp_path
):
    recorded = recording(estimate=1.0, forest=2, aux_only=10)
    tables = script("result_tables")
    _, (*_, score, lead), *_ = tables.scores(recorded, "devmap", "random")
    report = " ".join(cli("report", tmp_path, "--details").stdout.split())
    assert lead.startswith("+20.0 [")
    assert f"{score} {lead}" in report
    _, forest, *_ = tables.estimates(recorded, "devmap", "random")
    assert forest == ("`forest`", "1.50", "100.0", "")


def test_lines_survive_storing_and_a_job_is_lacking_until_all_its_platforms_are_there(
    script, recording, tmp_path
):
    recorded = recording(forest=20)
    recorded.write(tmp_path)
    assert recorded.read(tmp_path) == recorded
    assert recorded.mean("saved") == pytest.approx(1 - (20 * 2 + 20 * 0.5) / 40)
    assert script("record").lacking(recorded, "model=forest platform=amd,nvidia") == 1
    assert script("record").lacking(recorded, "model=forest") == 1


def test_a_benchmark_replaces_its_own_figures_unless_it_fails(script, tmp_path):
    before, file = script("recorded").Recorded.read(), tmp_path / "epoch_speed.py"
    file.write_text(
        f"{BENCHMARK}; print('a: b'); headlines.headline('Fast: against slow', '2 times faster')"
    )
    after = script("record").with_benchmark(before, file, "a machine")
    table = script("result_tables").speed
    _, cells, protocol = table(after, "epoch_speed")
    assert cells == ("`epoch_speed`", "Fast: against slow", "2 times faster")
    assert "a machine" in protocol
    assert list(table(after, "job_time")) == list(table(before, "job_time"))
    file.write_text(f"{file.read_text()}; sys.exit(1)")
    with pytest.raises(SystemExit, match="failed"):
        script("record").with_benchmark(before, file, "a machine")


def test_a_table_that_a_benchmark_prints_reaches_its_page(script, tmp_path):
    file = tmp_path / "picks.py"
    file.write_text(f"{BENCHMARK}; headlines.table(['Kernel', 'A', 'B'], [['k', '', 2]], 'Timed.')")
    recorded = script("recorded").Recorded.read()
    script("record").with_benchmark(recorded, file, "a machine").write(tmp_path)
    page = script("result_tables").filled(
        "<!-- table printed_by picks -->\n", recorded.read(tmp_path)
    )
    assert (
        "| Kernel | B |\n| --- | --- |\n| k | 2 |\n\nProtocol: Timed. `python benchmarks/picks.py`"
        in page
    )


@pytest.mark.published
def test_a_recorded_command_gives_its_recorded_line(script, cli, tmp_path):
    recorded = script("recorded").Recorded.read()
    line = recorded.where(split="application", platform="amd").setup("grewe").lines[0]
    done = cli(*shlex.split(line["command"])[1:], "logger=none", f"out={tmp_path}")
    assert done.returncode == 0, done.stderr
    (again,) = script("record").with_jobs(type(recorded)([]), [tmp_path], line["hardware"]).lines
    kept = [key for key in line if line[key] and not key.endswith("seconds")]
    assert {key: again[key] for key in kept} == {key: line[key] for key in kept}


def test_scores_of_times_are_recorded_by_suite_and_beside_their_controls(script, tmp_path):
    def fold(index, suite, ratios):
        """Two configurations of a space, with times of 1 and 2, and estimates off by `ratios`."""
        (made,) = folds_of("CC", [(suite, [0, 1])], [(f"k{n}", suite, suite, n, n) for n in (1, 2)])
        rows = tuple(
            replace(
                row,
                fold=index,
                row=2 * index + row.row,
                space=suite,
                estimates={choice: ratio * cost for choice, cost in row.costs.items()},
                controls=dict.fromkeys(row.costs, 8.0),
            )
            for row, ratio in zip(made.predictions, ratios, strict=True)
        )
        return replace(made, fold=index, predictions=rows, main_score="error_factor", unit="ms")

    names = {"task": "runtime", "datamodule": "launches", "split": "suite", "model": "roofline"}
    folds = [fold(0, "gemm", (1.5, 1.5)), fold(1, "convolution", (3, 1))]
    write_job(tmp_path / "job", folds, representation="work", **names)
    recorded = script("record").with_jobs(script("recorded").Recorded([]), [tmp_path], "a machine")
    tables = ("gpus", "tails", "picks spearman", "picks first_pick", "picks best_of_ten")
    page = script("result_tables").filled(
        "".join(f"<!-- table {t} -->\n" for t in tables), recorded
    )
    assert "| `gemm` | 2 | 1.50 | 6.00 |" in page
    assert "| `gemm` | 1.50 | 1.50 |" in page
    assert "| `convolution` | -1.00 |" in page
    assert "| `convolution` | 50.0 | 75.0 | 75.0 | 75.0 |" in page
    assert "| `convolution` | 100.0 | 100.0 | 100.0 | 100.0 |" in page
    sweep = "task=runtime datamodule=launches split=suite model=roofline,forest"
    assert script("record").lacking(recorded, sweep) == 1
