"""Calibration on few simulated cases, and on plenty."""

import numpy as np
import pytest
from scipy.special import expit

import zoo
from zoo.estimators.blend import BlendedClassifier
from zoo.tasks.classification import Classification

TASK = Classification(np.array([0, 1]), 1)


def risks(outputs, labels, subjects, prior, new):
    """For `new` outputs, after calibrating on the others."""
    priors = np.array([1 - prior, prior])
    calibration = TASK.calibrate(np.c_[0 * outputs, outputs], np.eye(2)[labels], priors, subjects)
    return TASK.estimates(calibration(np.c_[0 * new, new]))[:, 1]


def people(count, windows, rng, effect=0):
    who = np.repeat(np.arange(count), windows)
    x = rng.normal(size=(count, 1, 3))[who] + rng.normal(0, 0.2, (len(who), 6, 3))
    return zoo.Sequences({"x": x + effect * (who % 2)[:, None, None]}, labels=who % 2, groups=who)


def test_two_positives_that_rank_first_promise_little():
    rng, said = np.random.default_rng(0), []
    new = rng.normal(size=5000)
    for _ in range(50):
        outputs = np.sort(rng.normal(size=90))
        labels = np.isin(np.arange(90), rng.choice(np.arange(70, 90), 2, replace=False))
        risk = risks(outputs, labels.astype(int), np.arange(90), 0.02, new)
        said.append((risk.mean(), risk[new > 2].mean()))
    mean, top = np.mean(said, axis=0)
    assert mean == pytest.approx(0.02, abs=0.002)
    assert 0.03 < top < 0.1


def test_three_subjects_are_not_150_cases():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(3), 50)
    new, losses = rng.normal(size=2000), {"subjects": [], "rows": []}
    for _ in range(50):
        noise = 0.95 * rng.normal(size=3)[who] + 0.3 * rng.normal(size=150)
        for name, units in (("subjects", who), ("rows", np.arange(150))):
            risk = risks(noise, who % 2, units, 0.5, new)
            losses[name].append(-np.log(risk * (1 - risk)).mean() / 2)
    assert np.mean(losses["subjects"]) < np.log(2) + 0.07 < 1 < np.mean(losses["rows"])


@pytest.mark.parametrize("windows", [1, 50])
def test_plenty_of_cases_are_not_shrunk(windows):
    rng = np.random.default_rng(0)
    outputs, new = rng.normal(-2, 1.5, 3000), np.linspace(-6, 2, 9)
    labels = (rng.random(3000) < expit(outputs)).astype(int)
    shrunk = risks(outputs, labels, np.arange(3000) // windows, labels.mean(), new)
    np.testing.assert_allclose(shrunk, risks(outputs, labels, None, labels.mean(), new), atol=0.005)


@pytest.mark.parametrize(
    "model",
    [
        zoo.Classifier("linear"),
        BlendedClassifier({"a": {"model": "linear"}, "b": {"model": "rf"}}, {"a": 0.5, "b": 0.5}),
    ],
    ids=["linear", "blend"],
)
def test_a_model_of_12_people_is_not_sure_of_noise(model):
    rng, briers = np.random.default_rng(0), []
    new = people(300, 1, rng)
    for _ in range(40):
        risk = model.fit(people(12, 20, rng)).predict_proba(new, allow_shift=True)[:, 1]
        briers.append(np.square(risk - new.labels).mean())
    assert np.mean(briers) < 0.27  # always saying 0.5 gives 0.25


@pytest.mark.parametrize("name", ["linear", "lstm"])
def test_a_model_of_8_people_is_sure_of_a_plain_difference(name):
    rng = np.random.default_rng(0)
    model = zoo.Classifier(name, verbose=False).fit(people(8, 20, rng, effect=8))
    new = people(100, 1, rng, effect=8)
    assert np.square(model.predict_proba(new, allow_shift=True)[:, 1] - new.labels).mean() < 0.03
