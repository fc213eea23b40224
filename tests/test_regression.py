import keras
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import tuning
import zoo
from tests.helpers import numbers, quick, toy
from zoo.models import registry
from zoo.tasks.regression import Regression

MODELS = [spec.name for spec in registry.specs() if "regression" in spec.tasks]


@pytest.mark.parametrize("name", MODELS)
def test_every_regressor_learns_in_the_labels_unit_and_reloads(name, tmp_path):
    longer = {"epochs": 25} if zoo.Regressor(name).takes("epochs") else {}
    model, new = quick(name, zoo.Regressor, intervals=False, **longer), numbers(seed=1)
    predicted = model.fit(numbers()).predict(new)
    assert model.score(new) == pytest.approx(metrics.r2_score(new.labels, predicted))
    assert model.score(new) > 0.6
    model.save(tmp_path / "m.zoo")
    np.testing.assert_array_equal(zoo.load(tmp_path / "m.zoo").predict(new), predicted)


def test_a_built_model_regresses():
    model = zoo.build("xlstm", data=numbers(), task="regression", budget=20_000)
    assert model.output_shape == (None, 1)
    assert model.layers[-1].activation is keras.activations.linear
    assert 19_000 < registry.trainable_parameters(model) <= 20_000


@pytest.mark.parametrize("level", [0.8, 0.9])
def test_intervals_cover_their_share_of_new_simulated_subjects(level):
    new, shares = numbers(1000, seed=99), []
    for seed in range(8):
        low, high = (
            zoo.Regressor("linear").fit(numbers(60, seed=seed)).predict_interval(new, level).T
        )
        shares.append(np.mean((low <= new.labels) & (new.labels <= high)))
    assert np.mean(shares) == pytest.approx(level, abs=0.03)


def test_a_study_scores_numbers_and_draws_agreement(tmp_path):
    result = zoo.compare(["linear", "gbdt"], numbers(), 3, verbose=False)
    for (model, fold), rows in result.predictions.groupby(["model", "fold"]):
        y, said = rows["label"], rows["predicted"]
        expected = {
            "mae": metrics.mean_absolute_error(y, said),
            "rmse": metrics.root_mean_squared_error(y, said),
            "r2": metrics.r2_score(y, said),
            "correlation": y.corr(said),
        }
        found = result.folds.set_index(["model", "fold"]).loc[(model, fold), list(expected)]
        assert found.to_dict() == pytest.approx(expected)
    assert result.best == result.table["mae"][result.models].idxmin()
    assert "Bland" in result.save(tmp_path).read_text()


def test_a_search_regresses_and_its_unimodal_scores_are_positive():
    found = tuning.search(numbers(), max_trials=1, folds=2, epochs=2, verbose=False)
    assert isinstance(found.best, zoo.Regressor)
    assert found.scores["a"] > found.scores["b"] >= 0.5
    assert found.blend.score(numbers(seed=1)) > 0.8
    assert found.blend.predict_interval(numbers(2)).shape == (12, 2)


def test_the_wrong_estimator_names_the_right_one():
    with pytest.raises(ValueError, match=r"zoo\.Regressor"):
        quick().fit(numbers())
    with pytest.raises(ValueError, match=r"zoo\.Classifier"):
        zoo.Regressor("linear").fit(toy(), pd.Series(["a", "b"] * 45))
    with pytest.raises(ValueError, match="doesn't do regression"):
        zoo.Regressor("ghmm").fit(numbers())


def test_a_blend_of_numbers_isnt_dragged_by_one_model_that_is_far_off():
    estimates = np.array([[3.0, 0.0], [3.0, 0.1], [0.0, 0.05]])[..., None]
    mixed = Regression(0, 1).combine(estimates, np.array([0.4, 0.3, 0.3]))
    np.testing.assert_allclose(mixed[:, 0], [2.955, 0.045])
