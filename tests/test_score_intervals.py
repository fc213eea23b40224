"""The intervals of scores, checked on simulated predictions at the sizes that studies have."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import zoo
from zoo.tasks import resampling
from zoo.tasks.classification import Classification
from zoo.tasks.regression import Regression

CLASSES, NUMBERS = Classification(np.array([0, 1]), 1), Regression(0, 1)


def simulated(rng, subjects, windows, strength, positives=None):
    """A subject has its own level and signal; with a share of `positives`, only one label."""
    who = np.repeat(np.arange(subjects), windows)
    if positives is None:
        labels = (rng.random(len(who)) < rng.uniform(0.2, 0.6, subjects)[who]).astype(int)
    else:
        labels = (who < positives * subjects).astype(int)
    noise = 0.7 * (rng.normal(size=subjects)[who] + rng.normal(size=len(who)))
    p = expit(1.5 * (rng.normal(strength, 0.5, subjects)[who] * (labels - 0.5) + noise))
    return who, labels, p, noise


def scores_of(labels, p, noise, weights=None):
    said = (p > 0.5).astype(int)
    classes = CLASSES.scores(labels, np.c_[1 - p, p], said, weights)
    return classes | NUMBERS.scores(labels, (labels + noise)[:, None], said, weights)


def coverage(metrics, subjects, windows, *design, studies=150):
    rng, covered = np.random.default_rng(0), []
    truth = scores_of(*simulated(rng, 200_000 // windows, windows, *design)[1:])
    for _ in range(studies):
        who, labels, p, noise = simulated(rng, subjects, windows, *design)
        estimates = scores_of(labels, p, noise)
        samples = scores_of(labels, p, noise, next(resampling.resampled_weights(who, 0)))
        behind = CLASSES.subjects_behind(labels, (p > 0.5).astype(int), who) | {"mae": subjects}
        row = {}
        for name in metrics:
            score = resampling.Resampled(name, estimates[name][0], samples[name], behind[name])
            low, high = resampling.interval(score, 0.95)
            row[name] = low <= truth[name][0] <= high
        covered.append(row)
    return pd.DataFrame(covered).mean()


def test_intervals_cover_the_truth_with_30_correlated_subjects():
    metrics = ("roc_auc", "accuracy", "specificity", "brier", "mae")
    shares = coverage(metrics, 30, 20, 1.2, studies=400)
    assert shares.between(0.92, 0.98).all(), shares


@pytest.mark.parametrize(
    "design",
    [(4, 50, 1.5), (4, 50, 4), (8, 1, 3, 0.5), (8, 30, 4, 0.5), (200, 1, 3.5, 0.05)],
    ids=["4 subjects", "4, nearly perfect", "8 rows", "one label a person", "10 positives"],
)
def test_intervals_cover_the_truth_at_small_sizes(design):
    metrics = ("roc_auc", "accuracy", "precision", "recall", "specificity", "f1", "mcc", "mae")
    shares = coverage(metrics, *design)
    assert (shares >= 0.92).all(), shares


def perfect_study(positives, negatives, windows=1):
    who = np.repeat(np.arange(positives + negatives), windows)
    labels = (who < positives).astype(int)
    x = np.random.default_rng(0).normal(size=(len(who), 12, 1)) + 9 * labels[:, None, None]
    models = {"a": LogisticRegression(C=100), "b": LogisticRegression(C=10)}
    return zoo.compare(models, zoo.Sequences({"x": x}, labels=labels, groups=who), 2, verbose=False)


def lowest(successes):
    return stats.binomtest(successes, successes).proportion_ci().low


@pytest.mark.parametrize("windows", [1, 20])
def test_8_of_8_subjects_right_is_clopper_and_pearsons(windows):
    result = perfect_study(4, 4, windows)
    own = result.intervals().query("model == 'a'").set_index("metric")
    assert own.loc["accuracy", ["low", "high"]].tolist() == pytest.approx([0.63, 1], abs=0.001)
    assert own.loc["roc_auc", "low"] == pytest.approx(lowest(4))
    assert (own["high"] - own["low"] > 0.3).drop("brier").all()
    gaps = result.differences().query("model == 'a' and other == 'b'").set_index("metric")
    assert gaps.loc["accuracy", ["low", "high"]].tolist() == pytest.approx([-0.37, 0.37], abs=0.001)
    assert result.table["p_corrected"].max() == 1


def test_each_score_rests_on_its_own_subjects():
    result = perfect_study(10, 90)
    low = result.intervals().query("model == 'a'").set_index("metric")["low"]
    expected = {"recall": 10, "precision": 10, "specificity": 90, "accuracy": 100}
    assert low[list(expected)].tolist() == pytest.approx([lowest(n) for n in expected.values()])


def test_a_score_of_0_has_room_above():
    score = resampling.Resampled("recall", 0.0, np.zeros(400), 10)
    assert resampling.interval(score, 0.95) == pytest.approx((0, 1 - lowest(10)))


def test_pairs_that_are_all_right_rest_on_their_subjects():
    rng = np.random.default_rng(0)
    slow, fast = (list(rng.normal(mean, 10, (40, 60))) for mean in (1000, 600))
    result = zoo.compare(
        ["elm"], zoo.Pairs(slow, fast, np.arange(40) % 8), 2, seeds=1, verbose=False
    )
    rows = result.intervals().set_index("model")[["estimate", "low", "high"]]
    assert rows.loc["elm"].tolist() == pytest.approx([1, lowest(8), 1])
    assert rows.loc["chance"].tolist() == [0.5, 0.5, 0.5]
