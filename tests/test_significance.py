"""The tests between models: false alarms and power, on simulated predictions."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import zoo
from zoo.tasks import resampling, scores
from zoo.tasks.significance import holm, p_above_zero, paired_p


def auc(labels, outputs, weights):
    return scores.class_scores(labels, np.c_[-outputs, outputs], labels, 1, weights)["roc_auc"]


def p_different(rng, weights, folds, strengths, training_noise):
    """Two models learn from features of their own, and each training adds noise of its own size."""
    count = weights.shape[1]
    labels, fold_of = np.arange(count) % 2, np.arange(count) // 2 % folds
    each, by_fold = [], []
    for strength in strengths:
        x = rng.normal(size=(count, 5)) + strength / 5**0.5 * labels[:, None]
        outputs = np.empty(count)
        for test in (fold_of == fold for fold in range(folds)):
            line = (labels[~test] - 0.5) @ x[~test]
            noise = training_noise * rng.normal() * rng.normal(size=test.sum())
            outputs[test] = x[test] @ line / np.linalg.norm(line) + noise
        whole = auc(labels, outputs, np.ones((1, count)))[0]
        each.append(
            resampling.Resampled("roc_auc", whole, auc(labels, outputs, weights), count / 2)
        )
        by_fold.append(auc(labels, outputs, (fold_of == np.arange(folds)[:, None]).astype(float)))
    p = p_above_zero(each[0] - each[1], by_fold[0] - by_fold[1], cross_validated=True)
    return 2 * min(p, 1 - p)


def share_told_apart(subjects, *design, studies):
    rng = np.random.default_rng(0)
    weights = next(resampling.resampled_weights(np.arange(subjects), 0))[:100]
    return np.mean([p_different(rng, weights, *design) < 0.05 for _ in range(studies)])


@pytest.mark.parametrize(
    ("subjects", "folds", "strength", "training_noise"),
    [(8, 2, 1.5, 0), (60, 5, 0, 0), (200, 5, 1, 0.7), (600, 3, 1.5, 1)],
)
def test_equal_models_are_called_different_in_about_5_percent_of_studies_at_most(
    subjects, folds, strength, training_noise
):
    share = share_told_apart(subjects, folds, (strength, strength), training_noise, studies=300)
    assert stats.binomtest(round(300 * share), 300, 0.05, "greater").pvalue > 0.05


def test_an_auc_of_091_is_told_from_081_on_1000_subjects_in_3_folds():
    assert share_told_apart(1000, 3, (1.88, 1.25), 0.3, studies=100) > 0.85


def test_a_study_tells_models_apart_and_adjusts_over_all_pairs():
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    x = rng.normal(size=(600, 4, 6)) + 0.4 * labels[:, None, None]
    data = zoo.Sequences({"x": x}, labels=labels)
    models = {"linear": "linear", "forest": zoo.Classifier("rf", steps=1)}
    two = zoo.compare(models, data, 3, verbose=False)
    three = zoo.compare(models | {"stump": zoo.Classifier("rf", trees=1)}, data, 3, verbose=False)
    assert "significantly better than forest" in two.conclusion
    assert two.table["p_corrected"]["forest"] < three.table["p_corrected"]["forest"] < 0.05
    assert "bootstrap error from whole subjects" in two.methods


@pytest.mark.parametrize(("subjects", "low", "high"), [(4, 0.05, 0.25), (20, 1e-6, 0.005)])
def test_a_perfect_score_beats_chance_only_as_surely_as_its_subjects_allow(subjects, low, high):
    labels = np.arange(subjects) % 2
    x = np.random.default_rng(0).normal(size=(subjects, 12, 1)) + 9 * labels[:, None, None]
    data = zoo.Sequences({"x": x}, labels=labels)
    result = zoo.compare({"a": LogisticRegression()}, data, 2, verbose=False)
    assert result.table["roc_auc"]["a"] == 1
    assert low < result._p_by_reference["chance"]["a"] < high


def test_equal_differences_in_every_fold_are_a_sign_test():
    assert paired_p(np.full(3, 0.5)) == 0.25
    assert paired_p(np.zeros(3)) == 1


def test_holm():
    np.testing.assert_allclose(
        holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06]
    )
