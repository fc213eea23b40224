import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.data import ragged

ONES = np.ones((4, 5, 2))
ZERO_PADDED = ONES * (np.arange(5) < np.array([5, 3, 2, 4])[:, None])[..., None]


def test_every_form_of_padding_gives_the_same_data():
    lists = zoo.Sequences({"a": [np.ones((n, 2)) for n in (5, 3, 2, 4)]})
    forms = [
        zoo.Sequences({"a": ZERO_PADDED}, pad_value=0),
        zoo.Sequences({"a": ZERO_PADDED[:, ::-1]}, pad_value=0),
        zoo.Sequences({"a": ZERO_PADDED}, lengths=[5, 3, 2, 4]),
        zoo.Sequences(lists.inputs()),
    ]
    assert {own.fingerprint() for own in forms} == {lists.fingerprint()}
    assert zoo.Sequences({"a": ZERO_PADDED}, pad_value=np.nan).lengths.tolist() == [5] * 4


@given(st.lists(st.lists(st.booleans(), max_size=6), min_size=1, max_size=6))
def test_trimming_keeps_inner_gaps(patterns):
    seen = np.array([flag for own in patterns for flag in own], bool)
    rows, lengths = ragged.trim(seen, np.array([len(own) for own in patterns]))
    expected = ["".join("01"[flag] for flag in own).strip("0") for own in patterns]
    assert lengths.tolist() == [len(own) for own in expected]
    assert "".join("01"[int(flag)] for flag in seen[rows]) == "".join(expected)


def test_indexing_keeps_everything_in_step(cohort):
    part = cohort[[7, 3]]
    assert part.ids.tolist() == cohort.ids[[7, 3]].tolist()
    np.testing.assert_array_equal(part.inputs()["sleep"][1, :10], cohort.inputs()["sleep"][3, :10])
    assert len(cohort[cohort.labels == 1]) == cohort.labels.sum()
    assert cohort.select(["steps"]).modalities == {"steps": 1}


def test_text_statics_become_indicators():
    data = zoo.Sequences(
        {"a": ONES}, pd.DataFrame({"sex": ["F", "m ", None, "f"], "age": [1, 2, 3, 4]})
    )
    assert data.static_names == ["sex=f", "sex=m", "age"]
    np.testing.assert_array_equal(data.static[:, 0], [1, 0, np.nan, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"modalities": {"a": ZERO_PADDED}}, "zero-padded.*pad_value=0"),
        ({"modalities": {"a": ZERO_PADDED[:, ::-1]}, "lengths": [5, 3, 2, 4]}, "at the start"),
        ({"modalities": {"a": ONES * np.inf}}, "'a' holds an infinite"),
        ({"modalities": {"a": ONES, "b": ONES[:3]}}, "'b' has 3 sequences"),
        ({"modalities": {"a": ONES, "b": ONES[:, :3]}}, "one time axis"),
        ({"modalities": {"a": [np.ones((2, 1)), np.ones((2, 2))]}}, "channel counts"),
        ({"modalities": {"a": ONES}, "labels": [0, 1]}, "labels"),
        ({"modalities": {"a": ONES}, "labels": [0, 1, None, 1]}, "missing at position 2"),
        ({"modalities": {"a": ONES}, "static": np.ones((3, 2))}, "static"),
        ({"modalities": {str(n): ONES for n in range(40)}}, "Too many modalities"),
        ({"modalities": ONES}, "dict"),
    ],
)
def test_bad_arrays_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        zoo.Sequences(**arguments)
