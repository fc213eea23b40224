"""A study's references, splits and report."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupShuffleSplit

import zoo
from tests.helpers import numbers, toy
from zoo.tasks import scores


def compare(models, data, folds=3, **options):
    return zoo.compare(models, data, folds, verbose=False, **options)


def test_random_labels_have_no_winner():
    data = toy(150).replace(labels=np.random.default_rng(1).integers(2, size=150))
    assert compare(["rf", "linear"], data).conclusion.startswith("No model beats chance")


def test_equal_ids_are_one_subject():
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(100), 3)
    data = zoo.Sequences({"a": rng.normal(size=(100, 4, 2))[ids]}, labels=ids % 2, ids=ids)
    assert compare(["rf"], data).table["roc_auc"]["rf"] < 0.65


def test_one_positive_class_for_the_whole_study():
    data = toy(93)
    result = compare(["rf"], data.replace(labels=np.array(["yes", "no"])[data.labels]), 5)
    np.testing.assert_array_equal(result.predictions["probability"], result.predictions["p_no"])


def test_a_persons_own_average_is_said_to_win():
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=40)
    recordings = [
        zoo.Recording(
            {
                "steps": pd.Series(rng.normal(size=40), days),
                "mood": pd.Series(rng.normal(3 * rng.normal(), 1, 40), days),
            },
            subject,
        )
        for subject in range(12)
    ]
    result = compare(["linear"], zoo.windows(recordings, "5D", "1D", labels="mood", horizon="1D"))
    errors = result.table["mae"]
    assert errors["running mean"] < errors["last value"] < errors["linear"]
    assert result.conclusion.startswith("No model beats")
    assert "running mean" in result.conclusion.partition(". ")[0]


def test_leaving_one_subject_out_is_scored_pooled():
    data = toy(36).replace(groups=np.arange(36) % 12)  # each subject has one class
    result = compare(["linear"], data, "subjects")
    rows = result.predictions
    assert rows["fold"].nunique() == 12
    pooled = scores.roc_auc(rows["label"].to_numpy(), rows[["p_0", "p_1"]].to_numpy())
    assert result.table["roc_auc"]["linear"] == pytest.approx(pooled)


def test_a_splitter_a_test_set_and_a_scikit_learn_estimator():
    splitter = GroupShuffleSplit(2, test_size=0.3, random_state=0)
    result = compare({"logistic": LogisticRegression()}, toy(), splitter)
    assert result.predictions.groupby("fold").size().tolist() == [27, 27]
    assert result.table["roc_auc"]["logistic"] > 0.9
    new = toy(30, seed=1).replace(groups=np.arange(30) + 100)
    tested = compare(["rf"], toy(), test=new)
    expected = zoo.Classifier("rf").fit(toy()).predict_proba(new)[:, 1]
    np.testing.assert_allclose(tested.predictions["probability"], expected)


def test_a_ridges_positive_is_no_class():
    assert compare({"ridge": Ridge()}, numbers()).table["r2"]["ridge"] > 0.8


def test_intervals_differences_latex_and_scores_by_group():
    result = compare({"a_b": "linear", "50%": "gbdt"}, numbers())
    intervals = result.intervals().set_index(["model", "metric"])
    gap = result.differences().set_index(["model", "other", "metric"]).loc[("a_b", "50%", "mae")]
    estimates = intervals["estimate"]
    assert gap["estimate"] == pytest.approx(estimates["a_b", "mae"] - estimates["50%", "mae"])
    assert gap["low"] < gap["estimate"] < gap["high"]
    assert result.intervals(0.5)["high"][0] < result.intervals()["high"][0]
    assert r"a\_b" in result.to_latex()
    assert r"50\%" in result.to_latex()
    each = result.scores_by().query("model == 'a_b'")
    assert (len(each), each["mae"].mean()) == (40, pytest.approx(estimates["a_b", "mae"]))
    assert zoo.__version__ in result.methods
    by_static = compare(["rf"], toy()).scores_by("static[0]", 3).query("model == 'rf'")
    assert by_static["rows"].tolist() == [30, 30, 30]


def test_a_report_replaces_only_its_own_files(tmp_path):
    result = compare(["rf"], toy())
    assert result.save(tmp_path / "own") == result.save(tmp_path / "own")
    (tmp_path / "table.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"table\.csv"):
        result.save(tmp_path)
    assert (tmp_path / "table.csv").read_text() == "mine"
    assert not (tmp_path / "index.html").exists()
