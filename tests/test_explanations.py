"""Explanations of models of simulated data, in which one channel matters at one time."""

from functools import cache

import numpy as np
import pytest

import tuning
import zoo
from tests.helpers import quick, two_rates


def planted(n=400, seed=0, number=False):
    rng = np.random.default_rng(seed)
    x, size = rng.normal(size=(n, 12, 4)), rng.normal(size=n) if number else np.arange(n) % 2
    x[:, 9:, 1] += 4 * size[:, None]
    x[rng.random(x.shape) < 0.05] = np.nan
    channels = {"a": ["noise", "cause"], "b": ["other", "more"]}
    modalities = {"a": x[..., :2], "b": x[..., 2:]}
    return zoo.Sequences(modalities, rng.normal(size=(n, 1)), size, channels=channels)


@cache
def model_of(name):
    if name == "blend":
        return tuning.search(planted(), model="rf", max_trials=1, folds=2, verbose=False).blend
    if name == "regressor":
        return zoo.Regressor("gbdt", intervals=False).fit(planted(number=True))
    return quick(name, **{"epochs": 15} if name == "lstm" else {}).fit(planted())


@pytest.mark.parametrize("name", ["lstm", "gbdt", "regressor", "blend"])
def test_contributions_add_up_and_find_the_planted_channel_and_time(name):
    model, new = model_of(name), planted(20, 1, name == "regressor")
    found = model.explain(new)
    said = model.predict(new) if name == "regressor" else model.predict_proba(new)[:, 1]
    for table in (found.frame, found.steps):
        sums = table.groupby("row")["contribution"].sum()
        np.testing.assert_allclose(sums, said - found.reference, atol=1e-5)
    sizes = found.steps["contribution"].abs().groupby([found.steps["channel"], found.steps["step"]])
    assert set(sizes.mean().nlargest(3).index) == {("cause", step) for step in (9, 10, 11)}
    importance = zoo.study.importance(model, new).set_index("channel")["importance"]
    assert importance.drop("cause").max() < 0.15 * importance["cause"]


def test_several_rates_another_class_and_the_plot():
    model, new = quick("linear").fit(two_rates()), two_rates(4, seed=1)
    first, second = (model.explain(new, target=target) for target in (0, 1))
    np.testing.assert_allclose(
        first.frame["contribution"], -second.frame["contribution"], atol=1e-9
    )
    assert first.steps.groupby("modality")["stop"].max()["acc"] == new.lengths.max()
    assert len(first.plot().axes) >= 5
