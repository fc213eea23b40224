"""New data is read as the training data was, or refused by name."""

from functools import cache

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

import zoo
from tests.helpers import COLUMNS, quick, stays, toy, two_rates
from zoo.models import registry

UNLABELLED = {name: value for name, value in COLUMNS.items() if name != "label"}


def with_none(frame):
    return frame.replace({"ward": {"north": "None"}})


@cache
def on_stays(name):
    return quick(name).fit(zoo.Sequences.from_frame(with_none(stays(60)), **COLUMNS))


def predict(frame, name="gbdt", **options):
    model = on_stays(name)
    return model.predict_proba(zoo.Sequences.from_frame(frame, **model.columns_), **options)


@pytest.mark.parametrize("name", ["gbdt", "lstm", "linear"])
@given(st.integers(0, 999))
def test_a_prediction_is_the_same_alone_in_any_batch_and_in_any_row_order(name, seed):
    frame, rng = with_none(stays(8, seed=1)), np.random.default_rng(seed)
    chosen = np.sort(rng.choice(8, rng.integers(1, 8), replace=False))
    part = frame[frame["stay"].isin([f"s{n:02}" for n in chosen])].sample(frac=1, random_state=seed)
    np.testing.assert_allclose(predict(part, name), predict(frame, name)[chosen], atol=1e-5)


@pytest.mark.parametrize("name", [s.name for s in registry.specs() if s.kind != "ranker"])
def test_every_model_takes_several_rates_and_ignores_the_batch(name):
    longer = {"epochs": 15} if quick(name).takes("epochs") else {}
    model, new = quick(name, **longer).fit(two_rates()), two_rates(seed=1)
    assert model.score(new) > 0.8
    np.testing.assert_allclose(
        model.predict_proba(new[[7, 2]]), model.predict_proba(new)[[7, 2]], atol=1e-5
    )


def test_an_absent_channel_is_refused_but_one_patient_without_it_is_not():
    frame = stays(60, seed=1).replace({"north": "None"}).assign(hr=np.nan)
    with pytest.raises(ValueError, match="'hr' has no values in any of these 60"):
        predict(frame)
    assert np.isfinite(predict(frame[frame["stay"] == "s01"])).all()


def test_another_unit_is_refused_but_one_extreme_patient_is_not():
    frame = with_none(stays(60, seed=1))
    fahrenheit = frame.assign(temp=frame["temp"] * 1.8 + 32)
    with pytest.raises(ValueError, match=r"'temp' runs from 9.* but from 3.*allow_shift"):
        predict(fahrenheit)
    assert len(predict(fahrenheit, allow_shift=True)) == 60
    frame.loc[frame["stay"] == "s01", "hr"] = 220
    assert len(predict(frame)) == 60
    assert len(predict(frame[frame["stay"] == "s01"])) == 1


def test_a_rare_test_may_be_absent_from_a_whole_file():
    frame = stays(60)
    frame["temp"] = frame["temp"].where(frame["stay"] == "s00")
    model = quick("gbdt").fit(zoo.Sequences.from_frame(frame, **COLUMNS))
    new = stays(30, seed=1).assign(temp=np.nan)
    assert model.score(zoo.Sequences.from_frame(new, **COLUMNS)) > 0.9


def test_a_finer_table_is_refused_unless_a_step_was_given():
    hourly = with_none(stays(4)).assign(day=lambda f: f["day"] + pd.Timedelta("5h"))
    hourly = pd.concat([with_none(stays(4)), hourly])
    with pytest.raises(ValueError, match="step"):
        predict(hourly)
    binned = quick("gbdt").fit(zoo.Sequences.from_frame(with_none(stays()), step="1D", **COLUMNS))
    assert len(binned.predict(zoo.Sequences.from_frame(hourly, **binned.columns_))) == 4


def test_labels_match_whatever_their_case_and_unknown_ones_are_errors():
    model, data = on_stays("gbdt"), zoo.Sequences.from_frame(with_none(stays(seed=1)), **COLUMNS)
    assert model.score(data, [label.upper() for label in data.labels]) == model.score(data) > 0.9
    with pytest.raises(ValueError, match="'ward'"):
        model.score(data, ["ward"] * len(data))


def test_series_and_frames_are_aligned_by_id():
    data = zoo.Sequences.from_frame(stays(), **COLUMNS)
    shuffled = pd.Series(data.labels, data.ids).sample(frac=1, random_state=0)
    assert quick("gbdt").fit(data, shuffled).score(data) > 0.9
    static = pd.DataFrame({"n": [2.0, 1.0]}, ["b", "a"])
    made = zoo.Sequences({"x": np.ones((2, 3, 1))}, static, groups=static["n"], ids=["a", "b"])
    assert made.static[:, 0].tolist() == made.groups.tolist() == [1, 2]


def test_categorical_is_matched_like_any_name():
    frame = stays().assign(ward=lambda f: f["age"] % 2)
    data = zoo.Sequences.from_frame(frame, categorical=["Ward"], **COLUMNS)
    assert data.static_names == ["age", "ward=0", "ward=1"]


def test_values_that_float32_would_lose_are_refused_by_name():
    x = 1.7e9 + np.random.default_rng(0).normal(size=(40, 5, 1))
    with pytest.raises(ValueError, match=r"'a\[0\]'.*float32"):
        quick("gbdt").fit(zoo.Sequences({"a": x}, labels=np.arange(40) % 2))


def test_channels_first_arrays_are_named_as_such():
    with pytest.raises(ValueError, match="transpose"):
        zoo.Sequences({"x": [np.ones((3, steps)) for steps in (20, 25, 30)]})


def test_a_splitter_that_ignores_subjects_is_warned_of():
    data = toy().replace(groups=np.arange(90) % 10)
    with pytest.warns(UserWarning, match="subjects that the model was fitted on"):
        cross_val_score(quick("rf"), data, data.labels, cv=2)


def test_an_edited_builder_is_refused_by_studies_and_files(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_specs", dict(registry._specs))

    def register(activation):
        @zoo.register("mine")
        def _(modalities, static, classes):
            inputs = {name: keras.Input((None, n), name=name) for name, n in modalities.items()}
            inputs["static"] = keras.Input((static,), name="static")
            x = zoo.layers.ZeroMissing()(keras.layers.concatenate([inputs["a"], inputs["b"]]))
            x = keras.layers.concatenate([zoo.layers.LSTM(2)(x), inputs["static"]])
            x = keras.layers.Dense(3, activation)(x)
            return zoo.Model(inputs, keras.layers.Dense(1, "sigmoid")(x))

    def study():
        zoo.compare(["mine"], toy(), 2, epochs=1, directory=tmp_path / "study", verbose=False)

    register("relu")
    study()
    quick("mine").fit(toy()).save(tmp_path / "m.zoo")
    register("sigmoid")
    with pytest.raises(ValueError, match="another builder"):
        study()
    with pytest.raises(ValueError, match="builder"):
        zoo.load(tmp_path / "m.zoo")


def test_a_subclass_saves_and_a_foreign_file_is_not_replaced(tmp_path):
    class Mine(zoo.Classifier):
        pass

    model = Mine("rf").fit(toy())
    model.save(tmp_path / "m.zoo")
    assert zoo.load(tmp_path / "m.zoo").score(toy()) == model.score(toy())
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(FileExistsError):
        model.save(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "mine"


def test_boosted_trees_grow_linearly_with_the_classes():
    def size(classes):
        arrays = quick("gbdt", trees=3, leaves=2).fit(toy(classes * 20, classes)).model_.arrays
        return sum(array.nbytes for array in arrays.values())

    assert size(40) < 4.5 * size(10)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("temp", lambda x: x * 1.8 + 32),
        ("eda", lambda x: x * 1000),
        ("eda", lambda x: x / 1000),
        ("acc", lambda x: x * 1000),
        ("acc", lambda x: x * 9.81),
        ("bvp", lambda x: x * 1000),
        ("bvp", lambda x: x / 1000),
    ],
)
def test_one_recording_in_another_unit_is_refused_but_a_racing_heart_is_not(name, change):
    (*known, new), labels = zoo.datasets.simulate_wrist(5, 10)
    model = quick("linear").fit(zoo.windows(known, "30s", labels=labels))
    changed = zoo.Recording({**new.signals, name: change(new.signals[name])})
    with pytest.raises(ValueError, match=r"another unit.*allow_shift"):
        model.predict_over(changed)
    assert len(model.predict_over(changed, allow_shift=True)) == 20
    racing = zoo.Recording({**new.signals, "hr": new.signals["hr"] + 110})
    assert model.predict_over(racing)["prediction"].notna().all()
