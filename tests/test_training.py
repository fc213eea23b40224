"""Each ingredient of the trainer has a test that fails if it stops working."""

import tracemalloc

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import zoo
from tests.helpers import quick, toy
from zoo.models import registry
from zoo.models.baseline import Examples
from zoo.training import sampling
from zoo.training.batches import prediction_rows, training_batches, training_rows
from zoo.training.settings import Run, Settings
from zoo.training.trainer import Schedule, train


class Counter:
    """A model whose one weight is the number of batches it has seen."""

    name, weight = "counter", 0.0

    def train_on_batch(self, *_, **__):
        self.weight += 1
        return {"loss": 1.0}

    def get_weights(self):
        return [np.array(self.weight)]

    def set_weights(self, weights):
        self.weight = float(weights[0])


def trained(schedule, best_weight=None):
    model = Counter()
    judge = best_weight and (lambda: {"val_loss": abs(model.weight - best_weight)})
    return len(train(model, lambda: [(0, 0, 0)], judge, schedule, Run())), model.weight


def test_patience_stops_and_the_best_epoch_is_kept():
    assert trained(Schedule(50, patience=3), best_weight=4) == (7, 4)
    assert trained(Schedule(9, patience=None), best_weight=4) == (9, 9)


def test_averaging_keeps_a_running_mean_of_the_weights():
    assert trained(Schedule(40, None, averaging=0.5))[1] == pytest.approx(39)
    assert trained(Schedule(40, 3, averaging=0.5), best_weight=20) == (24, pytest.approx(20, 1e-4))


def one_batch(**settings):
    labels = np.arange(400) % 2
    ones = np.ones((400, 3, 1))
    data = zoo.Sequences({"a": ones * (1 + labels[:, None, None]), "b": ones})
    examples = Examples(data, np.eye(2)[labels], np.ones(400))
    rng = np.random.default_rng(0)
    ((inputs, targets, _),) = training_batches(examples, 1, Settings(**settings), rng, False)
    return inputs, targets[:, 1]


def test_mixup_blends_inputs_and_targets_alike():
    inputs, targets = one_batch(mixup=True)
    assert np.mean((targets > 0.01) & (targets < 0.99)) > 0.3
    np.testing.assert_allclose(inputs["a"][:, 0, 0], 1 + targets, atol=1e-6)
    assert set(one_batch(mixup=False)[1]) == {0, 1}


def test_modality_dropout_hides_some_modalities_but_never_all():
    inputs, _ = one_batch(mixup=False, modality_dropout=0.5)
    hidden = np.array([(inputs[name] == 0).all(axis=(1, 2)) for name in "ab"])
    assert hidden.mean() == pytest.approx(0.25, abs=0.05)
    assert not hidden.all(axis=0).any()


@pytest.mark.parametrize("setting", [{"mixup": False}, {"averaging": 0}, {"modality_dropout": 0.4}])
def test_settings_reach_the_fit(setting):
    usual, changed = (quick(**given).fit(toy()).predict_proba(toy()) for given in ({}, setting))
    assert abs(usual - changed).max() > 1e-4


def test_a_small_start_shrinks_the_kernels_and_nothing_else():
    def start(small):
        model = quick(small_start=small, epochs=1, learning_rate=1e-12).fit(toy()).model_
        return [weight.numpy() for weight in model.trainable_weights]

    usual, small = start(False), start(True)
    last_kernel = max(index for index, weight in enumerate(usual) if weight.ndim == 2)
    for index, (full, shrunk) in enumerate(zip(usual, small, strict=True)):
        factor = 0.05 if index == last_kernel else {1: 1, 2: 0.3}[full.ndim]
        np.testing.assert_allclose(shrunk, factor * full, atol=1e-6)


@pytest.fixture
def overlapping(monkeypatch):
    """4,000 windows of noise, with room for 1,000. The classes have 3,000, 900 and 100."""
    monkeypatch.setattr(sampling, "_MOST_VALUES", 1000 * 20)
    classes = np.r_[np.zeros(19, int), np.repeat([0, 1, 2], [600, 180, 20])]
    noise = np.random.default_rng(0).normal(size=(5, len(classes)))
    recordings = [
        zoo.Recording({"a": pd.Series(values), "stage": pd.Series(classes)}, subject)
        for subject, values in enumerate(noise)
    ]
    data = zoo.windows(recordings, 20, stride=1, labels="stage", label_at="end")
    assert np.bincount(data.labels).tolist() == [3000, 900, 100]
    return data


def test_thinning_keeps_a_rare_class_whole_and_weights_make_up_for_the_rest(overlapping):
    labels, kept, weights = overlapping.labels, [], []
    for seed in range(20):
        rows, stands_for = sampling.thinned(overlapping, np.eye(3)[labels], seed)
        kept.append(np.bincount(labels[rows]))
        weights.append(np.bincount(labels[rows], stands_for))
    assert np.min(kept, axis=0)[2] == 100
    np.testing.assert_allclose(np.mean(kept, axis=0), [450, 450, 100], rtol=0.04)
    np.testing.assert_allclose(np.mean(weights, axis=0), [3000, 900, 100], rtol=0.04)


def test_windows_that_do_not_overlap_are_never_thinned(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_VALUES", 1)
    data = toy()
    rows, stands_for = sampling.thinned(data, np.eye(2)[data.labels], seed=0)
    assert rows.tolist() == list(range(len(data)))
    assert (stands_for == 1).all()


def test_a_fit_trains_on_thinned_windows_and_keeps_the_class_shares(overlapping):
    class Batches(keras.callbacks.Callback):
        count = 0

        def on_train_batch_end(self, batch, logs=None):
            self.count += 1

    model, batches = quick(epochs=1, batch_size=50), Batches()
    model.fit(overlapping, callbacks=[batches])
    assert 13 <= batches.count <= 20  # all the windows of four subjects would make 64
    shares = model.predict_proba(overlapping).mean(axis=0)
    np.testing.assert_allclose(shares, [0.75, 0.225, 0.025], atol=0.05)


def test_callbacks_see_each_epoch_and_can_stop(breathing):
    class Stop(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            seen.append(logs["val_loss"])
            self.model.stop_training = epoch == 1

    for model, data in [(quick(epochs=9), toy()), (quick("mlp", zoo.Ranker, epochs=9), breathing)]:
        seen = []
        assert model.fit(data, callbacks=[Stop()]).history_["val_loss"].tolist() == seen
        assert len(seen) == 2


@pytest.mark.parametrize("name", ["lstm", "gbdt", "linear"])
def test_sample_weights_decide_between_contradictory_labels(name):
    data, honest = toy(240), np.arange(240) % 4 < 2
    labels = np.where(honest, data.labels, 1 - data.labels)
    model = quick(name, **{"epochs": 15} if name == "lstm" else {})
    scores = [
        model.fit(data, labels, sample_weight=np.where(trusted, 1, 0)).score(toy(seed=1))
        for trusted in (honest, ~honest)
    ]
    assert scores[0] > 0.8 > 0.2 > scores[1]


def test_a_class_weight_dict_moves_the_uncalibrated_probabilities():
    noise = zoo.Sequences({"a": np.ones((90, 3, 1))}, labels=np.arange(90) % 2)
    low, high = (
        quick(class_weight={1: weight}, validation=0, epochs=20).fit(noise).predict_proba(noise)
        for weight in (0.1, 10)
    )
    assert high[:, 1].mean() > low[:, 1].mean() + 0.3


def test_a_warm_start_goes_on_from_a_loaded_model(tmp_path):
    quick(epochs=12).fit(toy()).save(tmp_path / "m.zoo")
    model = zoo.load(tmp_path / "m.zoo")
    before, inputs = model.model_.get_weights(), model.model_inputs(toy())
    model.set_params(warm_start=True, epochs=1, learning_rate=1e-5).fit(toy(seed=2))
    kernels = [
        (a, b) for a, b in zip(before, model.model_.get_weights(), strict=True) if a.ndim == 2
    ]
    assert 0 < max(abs(a - b).max() for a, b in kernels) < 1e-3
    np.testing.assert_array_equal(model.model_inputs(toy())["a"], inputs["a"])


def test_batches_come_in_few_shapes_where_each_is_compiled():
    rng = np.random.default_rng(0)
    lengths = np.minimum(10 + rng.lognormal(np.log(15), 1.1, 5001), 365).astype(int)
    batches = [batch for _ in range(5) for batch in training_rows(lengths, 40, rng, True)]
    batches += prediction_rows(lengths[:700], 365)
    assert len({(len(rows), steps) for rows, steps in batches}) <= 8
    assert all(lengths[rows].max() <= steps for rows, steps in batches)


def test_a_fit_under_xla_traces_few_shapes(monkeypatch):
    shapes, step = set(), zoo.Model.train_on_batch

    def counted(model, x, *rest, **options):
        assert model.jit_compile
        shapes.add(x["a"].shape)
        return step(model, x, *rest, **options)

    monkeypatch.setattr(zoo.Model, "_resolve_auto_jit_compile", lambda _: True)
    monkeypatch.setattr(zoo.Model, "train_on_batch", counted)
    monkeypatch.setattr(zoo.engine.workbench, "_idle", {})
    quick("dnn", layers=1, batch_size=7).fit(toy())
    assert 0 < len(shapes) <= 4


def test_asking_for_an_absent_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr(zoo.engine.device, "_gpu_visible", lambda: False)
    with pytest.raises(ValueError, match="no GPU is visible"):
        quick(device="gpu").fit(toy())


def test_memory_follows_the_real_steps():
    rng = np.random.default_rng(0)
    sequences = [rng.normal(size=(steps, 2)) for steps in [10] * 1000 + [20_000]]
    data = zoo.Sequences({"a": sequences}, labels=np.arange(1001) % 2)
    model = quick(epochs=1, budget=12_000, batch_size=1000, validation=0)
    tracemalloc.start()
    model.fit(data).predict(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 20_000 * 2 * 4  # less than one padded copy of the inputs alone


@pytest.mark.parametrize("spec", registry.specs(), ids=lambda spec: spec.name)
def test_get_params_shows_every_option(spec):
    estimator = (zoo.Ranker if spec.kind == "ranker" else zoo.Classifier)(spec.name)
    from_the_data = {"pad_value", "channels", "features"}
    assert set(spec.options) - from_the_data <= set(estimator.get_params())
    assert clone(estimator).get_params() == estimator.get_params()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (zoo.Classifier("gbdt", mixup=True), "`mixup` would do nothing"),
        (zoo.Classifier("rf", epochs=3), "`epochs` would do nothing"),
        (zoo.Classifier("lstm", patiance=3), "Did you mean 'patience'"),
        (zoo.Classifier("xlstm", cross="Q"), "`cross` must be"),
        (zoo.Classifier("rf", trees="many"), "`trees` must be"),
    ],
)
def test_options_that_would_do_nothing_or_have_the_wrong_type_are_refused(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(toy())


def test_an_ensembles_members_differ():
    first, second = quick("svm", ensemble=2).fit(toy()).fitted_.members
    assert not np.array_equal(first.learner.arrays["vectors"], second.learner.arrays["vectors"])
