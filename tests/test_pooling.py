"""Pooled scores put simulated noise at chance, and still find a signal."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.neighbors import KNeighborsClassifier

import zoo
from zoo.storage import archive
from zoo.study import comparison
from zoo.tasks.evening import evened, priors_mislead
from zoo.tasks.splitting import make_folds


def people(labels, seed=0, windows=6, signal=0.0):
    """One label a person."""
    who = np.repeat(np.arange(len(labels)), windows)
    x = np.random.default_rng(seed).normal(size=(len(who), 6, 1))
    return zoo.Sequences(
        {"x": x + signal * labels[who][:, None, None]}, labels=labels[who], groups=who
    )


def compare(models, data, folds="subjects", **options):
    return zoo.compare(models, data, folds, verbose=False, **options)


@pytest.mark.parametrize("folds", ["subjects", LeaveOneGroupOut()])
@pytest.mark.parametrize("labels", [np.arange(10) % 2, np.arange(12) < 3, np.arange(12) % 3])
def test_a_model_that_only_knows_its_prior_scores_as_chance(labels, folds):
    result = compare({"prior": DummyClassifier()}, people(labels), folds)
    assert result.table["roc_auc"]["prior"] == 0.5
    assert result.table["accuracy"]["prior"] == result.table["accuracy"]["chance"]
    assert "same class shares" in result.methods


def test_noise_scores_at_chance_whether_or_not_a_model_follows_its_prior():
    models = {
        "linear": "linear",
        "follows": LogisticRegression(C=0.01),
        "balances": LogisticRegression(C=0.01, class_weight="balanced"),
        "ties": KNeighborsClassifier(),
    }
    studies = [compare(models, people(np.arange(12) % 2, seed)) for seed in range(12)]
    rows = pd.concat(study.intervals() for study in studies)
    rows = rows[rows["metric"].isin(["roc_auc", "accuracy"])]
    assert rows.groupby(["model", "metric"])["estimate"].mean().between(0.43, 0.57).all()
    assert ((rows["low"] <= 0.5) & (rows["high"] >= 0.5)).mean() > 0.93


def test_a_signal_is_still_found():
    result = compare(["linear"], people(np.arange(12) % 2, signal=1))
    assert result.table["roc_auc"]["linear"] > 0.85


def test_noise_does_not_correlate_and_a_signal_does():
    models = {"ridge": Ridge(300), "median": DummyRegressor(strategy="median")}
    labels = np.random.default_rng(0).normal(size=10)
    tables = [compare(models, people(labels, seed)).table["correlation"] for seed in range(12)]
    means = pd.concat(tables, axis="columns").mean(axis="columns")
    assert means[["ridge", "best single feature"]].abs().max() < 0.1
    assert means[["median", "mean"]].isna().all()
    result = compare({"ridge": Ridge()}, people(labels, signal=3))
    rows = result.predictions
    expected = rows["label"].corr(rows["predicted"] - rows["fold_level"])
    assert result.table["correlation"]["ridge"] == pytest.approx(expected)
    assert expected > 0.95


def test_levels_are_not_used_if_a_stored_fold_has_none(tmp_path):
    models, data = {"ridge": Ridge()}, people(np.linspace(100, 101, 4), signal=9)
    compare(models, data, directory=tmp_path)
    records, _ = archive.read(tmp_path / "fold-0.zip")
    del records["ridge"]["level"]
    archive.write(tmp_path / "fold-0.zip", records)
    result = compare(models, data, directory=tmp_path)
    rows = result.predictions
    expected = rows["label"].corr(rows["predicted"])
    assert result.table["correlation"]["ridge"] == pytest.approx(expected)


def test_subjects_with_both_classes_are_thinned_to_equal_shares():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(6), rng.integers(50, 200, 6))
    classes = (rng.random(len(who)) < np.linspace(0.1, 0.6, 6)[who]).astype(int)
    splits = [(np.flatnonzero(who != n), np.flatnonzero(who == n)) for n in range(6)]
    assert priors_mislead(splits, classes, pooled=True)
    even = evened(splits, classes, who, 0)
    assert np.ptp([classes[train].mean() for train, _ in even]) < 0.005
    for (train, test), (kept, scored) in zip(splits, even, strict=True):
        assert set(kept) <= set(train)
        assert set(who[kept]) == set(who[train])
        assert len(kept) > 0.8 * len(train)
        np.testing.assert_array_equal(scored, test)


@pytest.mark.parametrize("folds", [5, "time"])
def test_even_folds_and_folds_in_time_keep_all_their_rows(folds):
    data = people(np.arange(101) % 2)
    assert not priors_mislead(make_folds(data, data.labels, folds, 0), data.labels, pooled=False)


def test_a_study_that_was_stored_without_evening_resumes_as_it_was(tmp_path, monkeypatch):
    models, data = {"prior": DummyClassifier()}, people(np.arange(6) % 2)
    with monkeypatch.context() as patch:
        patch.setattr(comparison, "priors_mislead", lambda *_, pooled: False)
        old = compare(models, data, directory=tmp_path / "old")
    (tmp_path / "old" / "fold-0.zip").unlink()
    assert compare(models, data, directory=tmp_path / "old").predictions.equals(old.predictions)
    new = compare(models, data, directory=tmp_path / "new")
    assert compare(models, data, directory=tmp_path / "new").predictions.equals(new.predictions)
    assert not new.predictions.equals(old.predictions)
