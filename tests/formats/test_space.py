import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo.errors import UserError
from zoo.formats.expressions import holds
from zoo.formats.space import GROUP, MOST_LISTED, Space, read_group

TERMS = st.recursive(
    st.sampled_from(["a", "b", "2", "7"]),
    lambda terms: st.builds("({} {} {})".format, terms, st.sampled_from("+-*"), terms),
    max_leaves=4,
)
TESTS = st.recursive(
    st.builds("{} {} {}".format, TERMS, st.sampled_from(["<", "<=", "==", "!=", "> 1 >"]), TERMS),
    lambda tests: st.builds("({} {} {})".format, tests, st.sampled_from(["and", "or not"]), tests),
    max_leaves=4,
)


@given(TESTS)
def test_a_space_has_the_combinations_that_python_would_let_pass(condition):
    pairs = itertools.product(range(5), repeat=2)
    expected = [(a, b) for a, b in pairs if eval(condition, {"a": a, "b": b})]
    space = Space({"a": range(5), "b": range(5), GROUP: ["64"]}, [condition])
    if expected:
        assert [(each["a"], each["b"]) for each in space.configurations()] == expected
    else:
        with pytest.raises(UserError, match="empty"):
            space.configurations()


def test_a_condition_stops_early_and_compares_words():
    assert holds("a == 0 or 8 % a == 0", {"a": 0})
    assert holds("kind in ['half', 'float'] && kind != 'half'", {"kind": "float"})
    with pytest.raises(UserError, match="a number is needed"):
        holds("kind * 1000000000 == 1", {"kind": "float"})


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("16x4", (16, 4)),
        ("box_x", (32,)),
        ("box_x x T", (32, 2)),
        ("box_xxT", (32, 2)),
        ("TxTx4", (2, 2, 4)),
        ("256 // T x T", (128, 2)),
        ("auto", None),
    ],
)
def test_a_work_group_may_use_the_parameters(text, sides):
    assert read_group(text, {"box_x": 32, "T": 2}) == sides


def test_a_vast_space_is_sampled_and_never_spelled_out():
    space = Space({f"P{n}": range(1000) for n in range(3)} | {GROUP: ["64"]}, ["P0 < 10"])
    assert len(space.configurations()) == pytest.approx(MOST_LISTED / 100, rel=0.1)
