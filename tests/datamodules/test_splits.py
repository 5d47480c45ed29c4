from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.datamodules.splits import (
    Grouped,
    Random,
    Subsample,
    UnavailableError,
    applications,
    possible,
)
from zoo.errors import UserError
from zoo.table import Row


@st.composite
def tables(draw):
    """Random rows, with three that belong to no other group so that three folds exist."""
    small = st.integers(0, 9)
    cells = draw(st.lists(st.tuples(small, small, small, st.booleans()), min_size=4, max_size=40))
    cells += [(n, n, n, True) for n in (10, 11, 12)]
    return [
        Row(at, f"k{at}", f"c{code}", (1.0, 2.0) if cpu else (2.0, 1.0), f"a{app}", f"s{suite}")
        for at, (code, app, suite, cpu) in enumerate(cells)
    ]


@st.composite
def related_tables(draw):
    """Random rows, of which some share a tuning space or a family."""
    rows, ties = draw(tables()), st.sampled_from(["", "", "", "x", "y"])
    tied = [replace(row, space=draw(ties), families=tuple(draw(ties))) for row in rows[:-3]]
    return tied + rows[-3:]


def sides(rows, fold, field):
    return [{getattr(rows[at], field) for at in side} for side in (fold.train, fold.test)]


@pytest.mark.parametrize(
    ("by", "folds", "fields"),
    [
        ("kernel", 3, ["code"]),
        ("application", 3, ["application", "code"]),
        ("suite", None, ["suite", "application", "code"]),
    ],
)
@given(rows=related_tables(), seed=st.integers(0, 99))
def test_no_group_is_on_both_sides_and_each_row_is_tested_once(by, folds, fields, rows, seed):
    split = Grouped(seed, by, folds)
    outer = split.divide(rows)
    assert sorted(np.concatenate([fold.test for fold in outer])) == list(range(len(rows)))
    for fold in outer:
        try:
            inner = split.within(rows, fold, 2)
        except UnavailableError:
            assert by == "suite"
            inner = []
        assert all({*part.train, *part.test} <= set(fold.train) for part in inner)
        if by != "suite":
            assert len(fold.train) + len(fold.test) == len(rows)
            assert all({*part.train, *part.test} == set(fold.train) for part in inner)
        for part in (fold, *inner):
            for field in ("space", "families"):
                assert not any(set.intersection(*sides(rows, part, field)))
            for field in fields:
                train, test = sides(rows, part, field)
                assert train
                assert test
                assert not train & test


@given(rows=tables())
def test_row_splits_keep_test_rows_out_of_training_and_follow_their_seed(rows):
    for make in (lambda seed: Random(seed, 3), lambda seed: Subsample(seed, 5)):
        drawn = [[fold.test.tolist() for fold in make(seed).divide(rows)] for seed in (1, 1)]
        assert drawn[0] == drawn[1]
        for fold in make(1).divide(rows):
            assert sorted([*fold.train, *fold.test]) == list(range(len(rows)))


@given(rows=tables(), seed=st.integers(0, 99), validation=st.sampled_from([0, 0.1, 0.3]))
def test_validation_and_a_share_take_whole_training_groups_and_shares_are_nested(
    rows, seed, validation
):
    splits = [Grouped(seed, "kernel", "all", train_share=share) for share in (0.01, 0.5, 1)]
    folds = splits[0].divide(rows)
    assert len(folds) == len({row.code for row in rows})
    fold = folds[seed % len(folds)]
    assert len({rows[at].code for at in fold.test}) == 1
    (few, held), (half, same), (whole, also) = (
        map(set, split.training(rows, fold, validation)) for split in splits
    )
    assert held == same == also
    assert bool(held) == bool(validation)
    assert few <= half <= whole == set(fold.train) - held
    codes = [{rows[at].code for at in side} for side in (few, half, whole, held)]
    assert [len(each) for each in codes[:2]] == [1, max(round(len(codes[2]) / 2), 1)]
    for side, own in zip((few, half, whole, held), codes, strict=True):
        assert side == {at for at in fold.train if rows[at].code in own}


def test_subsample_holds_out_a_sixth_in_each_of_a_hundred_draws():
    rows = [Row(at, "k", "c", (1.0, 2.0)) for at in range(47)]
    folds = Subsample().divide(rows)
    assert [len(fold.test) for fold in folds] == [8] * 100
    assert len({tuple(fold.test) for fold in folds + Subsample(seed=1).divide(rows)}) == 200


def test_applications_that_share_a_source_are_one_group_also_through_a_third():
    cells = [("bt", "x"), ("sp", "x"), ("sp", "y"), ("lu", "y"), ("ft", "z")]
    rows = [Row(0, "k", code, (1.0, 2.0), application) for application, code in cells]
    assert applications(rows) == ["bt+lu+sp"] * 4 + ["ft"]


def test_too_few_groups_are_explained():
    rows = [Row(at, "k", f"c{at}", (1.0, 2.0), f"a{at % 4}") for at in range(12)]
    with pytest.raises(UserError, match=r"at least 10 distinct applications.*has 4.*folds=4"):
        Grouped(by="application").divide(rows)
    with pytest.raises(UserError, match="12 of 12 rows have none"):
        Grouped(by="suite", folds=None).divide(rows)
    assert possible(rows) == ["random", "kernel", "subsample"]


def test_a_held_out_suite_takes_only_its_own_programs_out_of_the_others():
    cells = [("x", "sort", "a"), ("x", "sort", "b"), ("y", "sort", "b"), ("z", "fft", "b")]
    cells += [("w", "scan", "c")]
    rows = [Row(0, "k", code, (1.0, 2.0), program, suite) for code, program, suite in cells]
    split = Grouped(by="suite", folds=None)
    folds = split.divide(rows)
    assert [fold.train.tolist() for fold in folds] == [[3, 4], [4], [0, 1, 2, 3]]
    learned, validation = split.training(rows, folds[2], 0.25)
    assert (learned.tolist(), validation.tolist()) == ([3], [0])
    with pytest.raises(UserError, match="The suite a shares a kernel or an application"):
        split.divide(rows[:3])
