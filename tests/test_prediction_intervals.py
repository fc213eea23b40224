"""`predict_interval` holds its share of new simulated subjects' values, however few were seen."""

import numpy as np
import pytest
from sklearn.base import clone

import tuning
import zoo
from tests.helpers import numbers
from tuning.blending import Blender
from tuning.trials import Job
from zoo.estimators.blend import BlendedRegressor
from zoo.tasks.expected_errors import expected_errors
from zoo.tasks.splitting import make_folds


def coverage_and_width(sizes, between, level, fits=100):
    """Of a model that predicts the mean. The width is the median, as a share of what is needed."""
    rng, who, results = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes), []
    new = np.hypot(between, 1) * rng.normal(size=5000)
    for _ in range(fits):
        values = between * rng.normal(size=len(sizes))[who] + rng.normal(size=len(who))
        means = np.array([values[who % 3 != fold].mean() for fold in range(3)])
        reach = np.quantile(expected_errors(values - means[who % 3], who), level)
        errors = abs(new - values.mean())
        results.append((np.mean(errors <= reach), reach / np.quantile(errors, level)))
    shares, widths = np.transpose(results)
    return shares.mean(), np.median(widths)


@pytest.mark.parametrize(
    ("sizes", "level"),
    [
        ([30] * 2, 0.9),
        ([30] * 3, 0.9),
        ([30] * 4, 0.9),
        ([1] * 4, 0.9),
        ([30] * 6, 0.8),
        ([30] * 10, 0.95),
        ([200, 20, 10, 5, 2], 0.9),
    ],
)
def test_few_subjects_who_differ_are_covered(sizes, level):
    assert level - 0.03 < coverage_and_width(sizes, 3, level)[0] < level + 0.06


@pytest.mark.parametrize(("sizes", "between"), [([50] * 4, 0), ([10] * 100, 3)])
def test_an_interval_is_not_widened_for_subjects_who_are_alike_or_many(sizes, between):
    share, width = coverage_and_width(sizes, between, 0.9, fits=30)
    assert share == pytest.approx(0.9, abs=0.02)
    assert width == pytest.approx(1, abs=0.06)


def people(count, windows, rng):
    x, who = rng.normal(size=(count * windows, 10, 1)), np.repeat(np.arange(count), windows)
    labels = 3 * x.mean(axis=(1, 2)) + rng.normal(size=count)[who] + rng.normal(0, 0.3, len(who))
    return zoo.Sequences({"x": x}, labels=labels, groups=who)


def covered(model, new):
    low, high = model.predict_interval(new, 0.9, allow_shift=True).T
    return np.mean((low <= new.labels) & (new.labels <= high))


@pytest.mark.parametrize(
    ("model", "subjects"),
    [
        (zoo.Regressor("linear"), 2),
        (zoo.Regressor("linear"), 4),
        (BlendedRegressor({"a": {"model": "linear"}}, {"a": 1.0}), 4),
    ],
    ids=["2", "4", "blend of 4"],
)
def test_regressors_and_blends_cover_new_subjects(model, subjects):
    rng = np.random.default_rng(0)
    new = people(1000, 1, rng)
    shares = [covered(model.fit(people(subjects, 30, rng)), new) for _ in range(30)]
    assert 0.87 < np.mean(shares) < 0.97


def test_a_searchs_blend_has_its_folds_errors_in_the_labels_unit():
    data = people(4, 30, np.random.default_rng(0))
    splits = make_folds(data, None, 4, 0)
    job = Job(model := zoo.Regressor("linear", verbose=False), data, splits, 1, False)
    blend = Blender(job, {"linear": model}, deadline=np.inf).blend
    fits = [clone(model).fit(data[train]) for train, _ in splits]
    errors = [
        data[test].labels - fit.predict(data[test])
        for fit, (_, test) in zip(fits, splits, strict=True)
    ]
    subjects = np.concatenate([data.groups[test] for _, test in splits])
    expected = expected_errors(np.concatenate(errors), subjects)
    np.testing.assert_allclose(blend.fitted_.errors, expected, atol=1e-4)


def test_one_subject_is_covered_forward_in_time():
    rng, shares = np.random.default_rng(0), []
    for _ in range(20):
        data = people(16, 20, rng).replace(groups=np.zeros(320))  # the level moves now and then
        shares.append(covered(zoo.Regressor("linear").fit(data[:240]), data[240:]))
    assert np.mean(shares) == pytest.approx(0.9, abs=0.05)


def test_a_taught_network_has_its_own_errors():
    options = {"model": "lstm", "budget": 20_000, "epochs": 6, "learning_rate": 1e-3}
    options |= {"features": False, "verbose": False}
    found = tuning.search(numbers(150, 1), max_trials=1, folds=2, **options)
    assert found.taught
    assert 0.85 < covered(found.best, numbers(1000, 1, seed=1)) < 0.98


def test_four_people_with_one_label_each_are_covered():
    rng, covered = np.random.default_rng(2), []

    def people(count):
        level = rng.normal(size=count)
        x = level[:, None, None] + 0.3 * rng.normal(size=(count, 8, 1))
        return zoo.Sequences({"a": x}, labels=level + rng.normal(size=count))

    for _ in range(150):
        new, model = people(100), zoo.Regressor("linear", verbose=False).fit(people(4))
        low, high = model.predict_interval(new, 0.9, allow_shift=True).T
        covered.append(np.mean((low <= new.labels) & (new.labels <= high)))
    assert 0.87 < np.mean(covered) < 0.95
