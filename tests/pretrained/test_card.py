from dataclasses import replace

import pytest
from result_samples import folds_of

from zoo.jobs.final_fit import score

# The GPU is twice as fast in 12 applications, and the CPU in 8.
ROWS = [(f"k{i}", f"a{i}", "s", 2.0, 1.0 if i < 12 else 4.0) for i in range(20)]
FOLDS = [("", range(10)), ("", range(10, 20))]


def scored(answers, **options):
    return score("application", folds_of(answers, FOLDS, ROWS, **options))


def test_the_mark_is_the_better_fixed_choice_and_a_clear_gain_beats_it():
    marks = scored("G" * 12 + "C" * 8, estimate=3.0)
    assert (marks.static_accuracy, marks.static_speedup) == pytest.approx((0.6, 2**0.2))
    assert marks.speedup_interval[0] < marks.speedup < marks.speedup_interval[1]
    assert marks.shown("accuracy") == "100.0% [100.0, 100.0]"
    assert marks.error_factor == pytest.approx(1.5)
    assert marks.shortfalls() == []


def test_a_gain_within_its_interval_does_not_beat_the_mark():
    marks = scored("G" * 19 + "C")
    assert marks.answers == {"CPU": 1, "GPU": 19}
    assert marks.accuracy > marks.static_accuracy and marks.speedup > marks.static_speedup
    assert (marks.shortfalls(), marks.error_factor) == (["accuracy", "speedup"], None)
    assert replace(marks, wins=None).shortfalls() == []  # as a stored card may lack them
