import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from result_samples import TRUTH, folds_of, write_job
from scipy.stats import spearmanr

from zoo.results import bootstrap, times
from zoo.results.comparison import compare
from zoo.results.metrics import Run
from zoo.results.plots import plots
from zoo.results.records import FoldResult, RowPrediction
from zoo.results.tables import tables

TIMES = st.lists(st.tuples(st.integers(1, 3), st.integers(1, 9)), min_size=2, max_size=5)


def fold_of(cases, index=0):
    """Each case is an application, a space, a work-group size, and (time, estimate) by device."""
    rows = [
        RowPrediction(
            *("p", index, number, f"k{number}", *[next(iter(pairs))] * 4, application, "suite"),
            costs={device: time for device, (time, _) in pairs.items()},
            probabilities={"A": 0.5, "B": 0.5},
            estimates={device: estimate for device, (_, estimate) in pairs.items()},
            lows={device: estimate / 1.5 for device, (_, estimate) in pairs.items()},
            highs={device: estimate * 1.5 for device, (_, estimate) in pairs.items()},
            controls={device: 4 * time for device, (time, _) in pairs.items()},
            space=space,
            wgsize=size,
        )
        for number, (application, space, size, pairs) in enumerate(cases)
    ]
    scored = {"main_score": "error_factor", "unit": "ms"}
    return FoldResult("p", index, "", 1, 1, 1, predictions=tuple(rows), **scored)


def test_the_errors_are_those_worked_out_by_hand():
    pairs = [
        {"A": (1, 1.2), "B": (2, 0.5)},
        {"B": (0.05, 0.05)},
        {"A": (0.5, 0.8), "B": (0.1, 0.3)},
    ]
    scores = Run.of([fold_of([("a", "", "", own) for own in pairs])]).scores
    expected = {
        "error_factor": 1.6,  # of 1, 1.2, 1.6, 3 and 4
        "error_p90": 3.6,
        "within_2x": 3 / 5,
        "within_interval": 2 / 5,
        "slow_error_factor": 1.6,  # of 1.2, 1.6 and 4
        "slow_within_2x": 2 / 3,
        "slow_within_interval": 1 / 3,
        "error_factor_A": 1.4,
        "error_factor_B": 3,
        "mean_error_factor": 2.2,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert "spearman" not in scores


@given(TIMES)
def test_spearmans_correlation_is_scipys_also_with_ties(pairs):
    estimates, costs = np.array(pairs, float).T
    varied = np.ptp(estimates) and np.ptp(costs)
    expected = spearmanr(estimates, costs).statistic if varied else 0
    assert times.spearman(estimates, costs) == pytest.approx(expected)


@given(TIMES, st.integers(1, 6))
def test_a_pick_among_equal_estimates_is_the_mean_over_all_orders(pairs, picks):
    estimates, costs = np.array(pairs, float).T
    orders = (sorted(order, key=lambda pair: pair[0]) for order in itertools.permutations(pairs))
    shares = [costs.min() / min(cost for _, cost in order[:picks]) for order in orders]
    assert times.best_of(estimates, costs, picks) == pytest.approx(np.mean(shares))


SPACES = [
    ("a", "one", "8", {"A": (1, 1), "B": (4, 1)}),
    ("a", "one", "16", {"A": (2, 2), "B": (1, 2)}),
    ("b", "two", "8", {"A": (5, 2)}),
    ("b", "two", "16", {"A": (4, 1)}),
]


def test_each_space_is_ranked_on_each_device_beside_its_controls():
    run = Run.of([fold_of(SPACES)])
    assert run.scores["spearman"] == pytest.approx((1 - 1 + 1) / 3)
    assert run.scores["first_pick"] == pytest.approx((1 + 0.25 + 1) / 3)
    assert run.scores["mean_first_pick"] == pytest.approx((1 + 0.25) / 2)
    marks = {name: mark.scores for name, mark in run.ranking_controls().items()}
    assert marks["random pick"]["first_pick"] == pytest.approx((0.75 + 0.625 + 0.9) / 3)
    # Size 8 is best on A, and 16 on B.
    assert marks["best fixed work-group"]["first_pick"] == pytest.approx((1 + 1 + 0.8) / 3)
    assert not any("error_factor" in scores for scores in marks.values())


def noisy(spread, applications=40):
    """The rows of an application share most of their error."""
    random = np.random.default_rng(0)
    errors = spread * (
        random.normal(size=(applications, 1)) + random.normal(0, 0.1, (applications, 5))
    )
    return fold_of(
        [(f"a{n:02}", "", "", {"A": (1, np.exp(e))}) for n, own in enumerate(errors) for e in own]
    )


def test_an_interval_is_that_of_resampling_whole_applications():
    run = Run.of([noisy(0.5)])
    by_application = run.observations["error_factor"].values.reshape(40, 5)
    draws = np.random.default_rng(1).integers(40, size=(2000, 40))
    expected = np.quantile(np.median(by_application[draws], axis=(1, 2)), [0.025, 0.975])
    interval = bootstrap.TimeTally([run]).intervals()["error_factor"]
    assert interval.value == run.scores["error_factor"]
    assert (interval.low, interval.high) == pytest.approx(expected, rel=0.03)
    assert not bootstrap.TimeTally([Run.of([noisy(0.5, 1)])]).intervals()


def test_a_paired_test_finds_a_gain_that_overlapping_intervals_hide(tmp_path, cli):
    for model, spread in {"better": 0.45, "worse": 0.5}.items():
        write_job(tmp_path / model, [noisy(spread)], model=model)
    done = cli("report", tmp_path, "--baseline", "worse", "--format", "json")
    better, worse, trees = json.loads(done.stdout)["sections"][0]["entries"]
    assert better["error_factor_high"] > worse["error_factor_low"]
    assert better["error_factor_ratio_high"] < 1
    assert (better["beats_control_error_factor"], trees["beats_control_error_factor"]) == (
        True,
        False,
    )


@pytest.mark.parametrize("form", ["table", "markdown", "latex", "csv", "html"])
def test_every_format_shows_times_beside_their_controls(tmp_path, cli, form):
    write_job(tmp_path, [fold_of(SPACES)])
    done = cli("report", tmp_path, "--details", "--format", form)
    assert done.returncode == 0, done.stderr
    assert all(name in done.stdout for name in ("trees on sizes", "best fixed work-group"))
    assert "always A" not in done.stdout


def test_a_row_that_is_tested_on_each_device_in_turn_is_no_random_draw(tmp_path):
    folds = [fold_of([("a", "", "", {gpu: (1, 2)})], index) for index, gpu in enumerate("AB")]
    assert not compare([write_job(tmp_path, folds)]).sections[0].has_draws


@pytest.mark.parametrize(("unit", "shown"), [("ms", False), ("J", True)])
def test_rmse_stands_in_no_table_of_times(tmp_path, unit, shown):
    folds = folds_of(TRUTH, measures=[{"rmse": 0.1, "rmse_static": 0.4}] * 2, estimate=1.0)
    sections = compare([write_job(tmp_path, folds, unit=unit)]).sections
    assert any("RMSE" in table.header for table in tables(sections, details=True)) == shown


def test_a_caption_has_the_changes_that_all_rows_share_and_a_label_the_others(tmp_path):
    epochs, share = {"trainer.max_epochs": 3}, {"validation": 0.2}
    write_job(tmp_path / "a", TRUTH, settings=epochs | share, changed=epochs | share)
    assert compare([tmp_path]).sections[0].shared == "trainer.max_epochs=3 validation=0.2"
    settings = {"trainer.max_epochs": 100, **share}
    write_job(tmp_path / "b", TRUTH, model="other", settings=settings, changed=share)
    (section,) = compare([tmp_path]).sections
    assert section.title.endswith("amd, validation=0.2")
    assert [entry.label for entry in section.models] == ["net/tokens max_epochs=3", "other/tokens"]


def test_a_grid_of_setups_names_its_winner(tmp_path):
    for width in range(1, 6):
        inner = replace(noisy(width / 10, 2), measures={"inner_error_factor": width})
        write_job(tmp_path / str(width), [inner], settings={"model.width": width})
    main = tables(compare([tmp_path]).sections, details=False)[0]
    assert main.notes == ("* net best error_factor of 5: net/tokens width=1",)


@pytest.mark.parametrize("devices", [14, 30])
def test_each_device_has_a_colour_of_its_own(tmp_path, devices):
    pairs = dict.fromkeys(("A", "B", *map(str, range(devices - 2))), (1, 2))
    job = write_job(tmp_path, [fold_of([("a", "", "", pairs)])])
    plots(compare([job]))[-1].draw(figure := Figure())
    assert len({line.get_color() for line in figure.legends[0].get_lines()}) == devices


def test_long_names_do_not_overlap_in_any_plot(tmp_path, monkeypatch):
    def long(name):
        return f"{name}_{'with_a_very_long_name_' * 4}"

    rows = [(f"k{n}", f"a{n}", long(f"suite{n}"), 1.0, 2.0 - n % 2 * 1.5) for n in range(4)]
    suites = [(row[2], [n]) for n, row in enumerate(rows)]
    for model in ("first", "second", "third"):
        platforms = (folds_of(TRUTH, suites, rows, long(p), estimate=1.0) for p in "pq")
        write_job(tmp_path / model, [f for own in platforms for f in own], model=long(model))
    figures = []
    monkeypatch.setattr(
        Figure,
        "savefig",
        lambda figure, *_, **__: figures.append(figure.draw_without_rendering() or figure),
    )
    for plot in plots(compare([tmp_path])):
        plot.render("png")
        texts = [
            text
            for axes in figures[-1].axes
            for text in (
                axes.title,
                axes.xaxis.label,
                *axes.get_xticklabels(),
                *axes.get_yticklabels(),
            )
            if "_" in text.get_text()
        ]
        for first, second in itertools.combinations(texts, 2):
            assert not first.get_window_extent().overlaps(second.get_window_extent()), plot.name
    assert len(figures) == 4
