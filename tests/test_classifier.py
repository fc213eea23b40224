import errno
import io
import json
import pickle
import sys
import zipfile

import keras
import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import ensemble, svm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_val_score

import zoo
from tests.helpers import quick, toy
from zoo.kernels import features
from zoo.kernels.baselines import hmm_log_likelihood
from zoo.models import ghmm as markov
from zoo.models import registry
from zoo.models.baseline import Examples, feature_table, last_steps
from zoo.models.registry import trainable_parameters
from zoo.tasks.calibration import calibrate
from zoo.tasks.folds import grouped_folds, holdout
from zoo.transforms.scaling import Scaler

MODELS = [spec.name for spec in registry.specs() if "classification" in spec.tasks]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_every_classifier_learns_and_reloads(name, classes, tmp_path):
    train = toy(classes=classes)
    test = toy(classes=classes, seed=1)
    names = np.array(["a", "b", "c"])
    fitted = quick(name, **{"epochs": 15} if quick(name).takes("epochs") else {}).fit(
        train, names[train.labels]
    )
    p = fitted.predict_proba(test)
    assert p.shape == (len(test), classes)
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert roc_auc_score(test.labels == 0, p[:, 0]) > 0.85
    assert set(fitted.predict(test)) <= set(names)
    assert (fitted.parameters_ or 0) <= trainable_parameters(zoo.build("lstm", data=train))
    fitted.save(tmp_path / "model.zoo")
    np.testing.assert_array_equal(zoo.load(tmp_path / "model.zoo").predict_proba(test), p)
    np.testing.assert_allclose(fitted.predict_proba(test[[4]]), p[[4]], atol=1e-5)
    nothing = zoo.Sequences({"a": [np.empty((0, 2))], "b": [np.empty((0, 1))]}, [[np.nan, np.nan]])
    assert np.isfinite(fitted.predict_proba(nothing)).all()


def test_the_same_seed_gives_the_same_fit_whatever_came_before():
    first, _, again = (quick(seed=seed).fit(toy()).predict_proba(toy()) for seed in (0, 1, 0))
    np.testing.assert_array_equal(first, again)


def test_scikit_learn_tools_work():
    data, folds = toy(), StratifiedGroupKFold(2)
    assert clone(quick("xlstm", k=3)).get_params()["k"] == 3
    assert cross_val_score(
        quick(), data, data.labels, groups=data.groups, cv=folds, scoring="roc_auc"
    ).shape == (2,)
    search = GridSearchCV(quick("rf"), {"trees": [1, 30]}, cv=folds, scoring="roc_auc")
    assert search.fit(data, data.labels, groups=data.groups).best_params_ == {"trees": 30}
    with pytest.raises(NotFittedError):
        quick().predict(data)


def test_a_fitted_classifier_pickles(fitted, cohort):
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).predict(cohort), fitted.predict(cohort)
    )


def test_budgets_ensembles_and_the_papers_protocol():
    assert 18_000 < quick("xlstm", budget=20_000, k=0).fit(toy()).parameters_ <= 20_000
    pair = quick(ensemble=2).fit(toy())
    assert pair.parameters_ == 2 * trainable_parameters(pair.model_)
    paper = quick(protocol="paper").fit(toy())
    assert paper.parameters_ == trainable_parameters(zoo.build("lstm", data=toy()))
    assert list(paper.history_) == ["epoch", "loss"]


def test_the_positive_class():
    data = toy()
    rare = np.where(np.arange(len(data)) % 3, "well", "ill")
    assert quick("rf").fit(data, rare).positive_ == "ill"
    assert quick("rf").fit(data, rare != "ill").positive_ is True
    chosen = quick("rf", positive="well").fit(data, rare)
    assert (
        (chosen.predict(data) == "well") == (chosen.predict_proba(data)[:, 1] >= chosen.threshold_)
    ).all()


def test_a_registered_builder_works_wherever_a_name_does(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_specs", dict(registry._specs))

    @zoo.register
    def statics_only(modalities, static, classes, units=3):
        inputs = {name: keras.Input((None, n), name=name) for name, n in modalities.items()}
        inputs["static"] = keras.Input((static,), name="static")
        x = zoo.layers.LSTM(units)(
            zoo.layers.ZeroMissing()(inputs["a"]),
            mask=zoo.layers.PaddingMask()([inputs["a"], inputs["b"]]),
        )
        return zoo.Model(
            inputs,
            keras.layers.Dense(1, "sigmoid")(keras.layers.concatenate([x, inputs["static"]])),
        )

    own = quick("statics_only", units=2).fit(toy())
    own.save(tmp_path / "own.zoo")
    np.testing.assert_array_equal(
        zoo.load(tmp_path / "own.zoo").predict_proba(toy()), own.predict_proba(toy())
    )
    assert zoo.compare(["statics_only"], toy(), 2, epochs=1, verbose=False).best == "statics_only"
    with pytest.raises(ValueError, match="built-in"):
        zoo.register("lstm", statics_only)


def test_new_data_is_matched_by_name(fitted, cohort):
    x, channels = cohort.inputs(), cohort.channels
    static = pd.DataFrame(x.pop("static"), columns=cohort.static_names).iloc[:, ::-1]
    turned = {name: x[name][..., ::-1] for name in reversed(x)}
    data = zoo.Sequences(
        turned, static, channels={name: own[::-1] for name, own in channels.items()}
    )
    np.testing.assert_array_equal(fitted.predict_proba(data), fitted.predict_proba(cohort))
    for changed, message in [
        (
            {"weight": x["weight"], "slep": x["sleep"], "steps": x["steps"]},
            "'sleep' is missing.*'slep'",
        ),
        ({**x, "sleep": x["sleep"][..., :7]}, "'sleep' has 7 channels, but the model has 8"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted.predict(zoo.Sequences(changed, static))
    with pytest.raises(ValueError, match="'static' has 0 features"):
        fitted.predict(zoo.Sequences(x))


@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (quick(), np.zeros(90), "only one class"),
        (quick(), np.arange(90) == 0, "at least 2 subjects in each class"),
        (quick("xlstm", budget=100), None, "too small"),
        (quick("esn"), None, "Ranker"),
        (quick(epoch=3), None, "no option 'epoch'"),
        (quick(positive="yes"), None, "not a label"),
    ],
)
def test_bad_fits_name_the_cause(estimator, labels, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(toy(), labels)


@pytest.mark.parametrize("classes", [2, 3])
def test_stored_baselines_equal_their_libraries(classes):
    data = toy(150, classes, gaps=0.7)
    data = data.replace(values=np.nan_to_num(data.values))
    flat, weights = last_steps(data, 10), np.ones(150)
    examples = Examples(data, np.eye(classes)[data.labels], weights)
    forest, machine = (registry.get_spec(name).builder() for name in ("rf", "svm"))
    for baseline in (forest, machine):
        baseline.fit(examples, None, 0)
    theirs = ensemble.RandomForestClassifier(50, random_state=0).fit(flat, data.labels, weights)
    np.testing.assert_allclose(
        (np.exp(forest.outputs(data)) - 0.5) / 50, theirs.predict_proba(flat), atol=1e-9
    )
    theirs = svm.SVC(C=2**9, gamma=2**-13).fit(flat, data.labels == 1)
    np.testing.assert_allclose(
        machine.outputs(data)[:, 1], theirs.decision_function(flat), atol=1e-5
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_stored_boosting_equals_its_library(classes, monkeypatch):
    boosters, data, train = [], toy(150, classes, gaps=0.7), lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *a: boosters.append(train(*a)) or boosters[-1])
    fitted = quick("gbdt", trees=20).fit(data)
    prepared = fitted.fitted_.members[0].preparation.in_blocks(toy(50, classes, 1, gaps=0.9))
    table = feature_table(prepared)
    theirs = boosters[-1].predict(table, raw_score=True)
    np.testing.assert_allclose(
        fitted.model_.outputs(prepared)[:, 1], theirs[:, 1] if classes > 2 else theirs, atol=1e-6
    )


def test_without_openmp_boosting_still_predicts_and_says_what_fitting_needs(tmp_path, monkeypatch):
    fitted = quick("gbdt", trees=3).fit(toy())
    fitted.save(tmp_path / "model.zoo")
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm")
    loaded = zoo.load(tmp_path / "model.zoo")
    np.testing.assert_array_equal(loaded.predict_proba(toy()), fitted.predict_proba(toy()))
    with pytest.raises(ImportError, match="apt install libgomp1"):
        loaded.fit(toy())


def test_markov_models_survive_degenerate_channels_and_match_hmmlearn():
    from hmmlearn.hmm import GaussianHMM

    x = np.random.default_rng(0).integers(2, size=(12, 4, 1)) + 1.0
    data = zoo.Sequences({"a": np.dstack([x, x, 0 * x + 3])})
    parts, theirs = markov.fit_markov(data, 9, 0), GaussianHMM(9)
    theirs.startprob_, theirs.transmat_, theirs.means_, theirs.covars_ = parts
    assert hmm_log_likelihood(data.values, data.lengths, *parts).sum() == pytest.approx(
        theirs.score(data.values, data.lengths)
    )


@given(st.integers(0, 999))
def test_gap_filling_and_summaries_match_pandas(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 7, 5)
    values = np.where(
        rng.random((lengths.sum(), 1)) < 0.4, np.nan, rng.normal(size=(lengths.sum(), 1))
    ).astype("f")
    grouped = pd.Series(values[:, 0]).groupby(np.repeat(range(5), lengths))
    filled = features.fill_gaps(values, lengths, np.array([[0, 0], [0, 1]]), True)
    np.testing.assert_array_equal(filled, np.c_[grouped.ffill().fillna(0), ~np.isnan(values)])
    expected = grouped.agg(
        ["mean", "min", "max", lambda own: own.std(ddof=0), "first", "last", "count"]
    )
    np.testing.assert_allclose(features.summarise(values, lengths)[:, 0], expected, atol=1e-6)


@given(st.integers(0, 999), st.booleans())
def test_scaling_can_be_undone(seed, robust):
    values = np.random.default_rng(seed).standard_cauchy((50, 2)).astype("f") * 9 + 100
    scaler = Scaler.fit(values, robust)
    np.testing.assert_allclose(scaler.invert(scaler(values)), values, rtol=1e-4, atol=1e-2)


def test_calibration_recovers_true_probabilities():
    rng = np.random.default_rng(0)
    logit = rng.normal(-2, 1.5, 20_000)
    truth = 1 / (1 + np.exp(-logit))
    labels = (rng.random(len(truth)) < truth).astype(int)
    distorted = np.c_[0 * logit, 3 * logit + 4]
    fit = calibrate(distorted, labels, np.bincount(labels) / len(labels))
    np.testing.assert_allclose(softmax(fit(distorted), axis=1)[:, 1], truth, atol=0.03)
    assert calibrate(-distorted, labels, np.array([0.8, 0.2])).slope > 0


@given(st.integers(0, 999), st.integers(2, 6))
def test_splits_keep_subjects_apart_and_classes_even(seed, count):
    rng = np.random.default_rng(seed)
    groups, labels = rng.integers(150, size=400), rng.random(400) < 0.25
    folds = grouped_folds(labels, groups, count, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(400))
    for train, test in [*folds, holdout(labels, groups, 0.2, seed)]:
        assert not set(groups[train]) & set(groups[test])
        assert labels[test].mean() == pytest.approx(labels.mean(), abs=0.05)


def rewritten(source, target, changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name, old.read(name)))
    return target


def test_damaged_foreign_newer_and_pickled_files_are_refused(fitted, tmp_path):
    good, bad = tmp_path / "good.zoo", tmp_path / "bad.zoo"
    fitted.save(good)
    for content in (good.read_bytes()[:-300], b"hello", b""):
        bad.write_bytes(content)
        with pytest.raises(ValueError, match="not a zoo model file, or is damaged"):
            zoo.load(bad)
    manifest = json.loads(zipfile.ZipFile(good).read("model.json"))
    with pytest.raises(ValueError, match=r"newer.*Upgrade"):
        zoo.load(rewritten(good, bad, {"model.json": json.dumps({**manifest, "format": 99})}))
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    with pytest.raises(ValueError, match="allow_pickle"):
        zoo.load(rewritten(good, bad, {"arrays/0.npy": pickled.getvalue()}))


def test_a_full_disk_leaves_the_previous_file(fitted, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    fitted.save(path := tmp_path / "model.zoo")
    before = path.read_bytes()
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(OSError, match="No space"):
        fitted.save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_boosting_learns_from_two_dozen_sequences():
    small, unseen = toy(24), toy(seed=1)
    assert zoo.Classifier("gbdt").fit(small).score(unseen) > 0.8
