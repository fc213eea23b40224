"""What holds for every registered model, on any backend."""

import keras
import numpy as np
import pytest

import zoo
from tests.helpers import python
from zoo.models.registry import get_spec

SHAPES = {"modalities": {"a": 2, "b/c d": 1, "e": 1}, "static": 2, "classes": 3}
ON_TENSORFLOW = keras.backend.backend() == "tensorflow"


def build(name, seed=0):
    spec = get_spec(name)
    return zoo.build(name, seed=seed, **spec.small, **({} if spec.kind == "ranker" else SHAPES))


def example(model, size=6):
    rng = np.random.default_rng(0)
    x = {
        k: rng.standard_normal((size, *[n or 4 for n in own.shape[1:]]), np.float32)
        for k, own in model.input.items()
    }
    next(iter(x.values()))[0, 1] = np.nan
    return x, np.arange(size) % 2


def train(model):
    ranks = get_spec(model.name).kind == "ranker"
    loss = zoo.losses.PreferenceLoss() if ranks else "sparse_categorical_crossentropy"
    model.compile("adam", loss, metrics=[zoo.metrics.PairAccuracy()] if ranks else None)
    history = model.fit(*example(model), epochs=2, shuffle=False, verbose=0).history
    assert np.isfinite(history["loss"]).all()
    return model


@pytest.mark.parametrize("name", zoo.list_models())
def test_padding_and_neighbours_change_nothing(name):
    model = build(name)
    x, _ = example(model)
    expected = model.predict_on_batch(x)
    padded = {
        k: np.pad(a, [(0, 0), (2, 3), (0, 0)], constant_values=np.nan) if a.ndim == 3 else a
        for k, a in x.items()
    }
    np.testing.assert_allclose(model.predict_on_batch(padded), expected, atol=1e-5)
    np.testing.assert_allclose(
        model.predict_on_batch({k: a[:1] for k, a in x.items()}), expected[:1], atol=1e-5
    )
    assert np.isfinite(model.predict_on_batch({k: a * np.nan for k, a in x.items()})).all()


def test_a_seed_decides_the_weights():
    for name in zoo.list_models():
        first, again, other = (
            np.concatenate(build(name, s).get_weights(), axis=None) for s in (1, 1, 2)
        )
        assert np.array_equal(first, again)
        assert not np.array_equal(first, other)


def test_trained_models_load_in_a_new_process(tmp_path):
    for name in zoo.list_models():
        model = train(build(name))
        x, _ = example(model)
        model.save(tmp_path / f"{name}.keras")
        np.savez(tmp_path / f"{name}.npz", expected=model.predict_on_batch(x), **x)
        if ON_TENSORFLOW:
            assert np.array_equal(train(build(name)).predict_on_batch(x), model.predict_on_batch(x))
    script = """
import zoo.layers, keras, numpy as np
for name in zoo.list_models():
    x = dict(np.load(f"{name}.npz"))
    expected, model = x.pop("expected"), keras.saving.load_model(f"{name}.keras")
    np.testing.assert_allclose(model.predict_on_batch(x), expected, atol=1e-6)
    if name == "shlstm":
        shared = [layer for layer in model.layers if isinstance(layer, zoo.layers.SharedLSTM)]
        before = shared[0].recurrent_kernel.numpy()
        model.fit(x, np.arange(6) % 2, verbose=0)
        counts = [sum(w.name == "recurrent_kernel" for w in layer.weights) for layer in shared]
        assert counts == [1, 1, 1] and len(shared[0].kernels) == 2
        assert (shared[0].recurrent_kernel.numpy() != before).any()
"""
    python("-c", script, cwd=tmp_path)


@pytest.mark.skipif(not ON_TENSORFLOW, reason="this is the run on JAX")
def test_the_contract_holds_on_jax():
    run = python("-m", "pytest", __file__, "-q", "-p", "no:cacheprovider", KERAS_BACKEND="jax")
    assert "1 skipped" in run.stdout
