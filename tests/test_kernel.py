"""The CPU kernel against Keras' own recurrence, and where each of them is used."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from tests.helpers import REFERENCE, python
from zoo.kernels import lstm, lstm_tiles
from zoo.kernels.random_features import LAST, RandomFeatures
from zoo.kernels.threads import thread_count
from zoo.layers import LSTM, SharedLSTM, fast_kernel


def outputs_and_gradients(function, inputs, weights, kernel):
    inputs = keras.tree.map_structure(tf.constant, inputs)
    with fast_kernel(kernel), tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = keras.tree.flatten(function(inputs))
        loss = tf.add_n([tf.reduce_sum(output**2) for output in outputs])
    gradients = tape.gradient(loss, [*keras.tree.flatten(inputs), *weights])
    return [x.numpy() for x in outputs], [tf.convert_to_tensor(g).numpy() for g in gradients]


def assert_paths_agree(function, inputs, weights):
    fast, plain = (outputs_and_gradients(function, inputs, weights, own) for own in (True, False))
    for ours, theirs in zip(fast[0], plain[0], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    for ours, theirs in zip(fast[1], plain[1], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5 * max(1, abs(theirs).max()))


@pytest.fixture
def passes(monkeypatch):
    """The kernel's forward calls."""
    calls, forward = [], lstm.Pass.forward
    monkeypatch.setattr(
        lstm.Pass, "forward", lambda own, keep: calls.append(own) or forward(own, keep)
    )
    return calls


def batch(size=6, steps=5, seed=0):
    rng = np.random.default_rng(seed)
    shapes = {"weight": (steps, 1), "sleep": (steps, 8), "steps": (steps, 1), "static": (4,)}
    x = {name: rng.standard_normal((size, *shape), np.float32) for name, shape in shapes.items()}
    return x, (np.arange(size) % 2).astype(np.float32)


def compiled(name="lstm", optimizer="adam", jit_compile="auto", **options):
    model = zoo.build(name, seed=0, **options)
    model.compile(optimizer, "binary_crossentropy", jit_compile=jit_compile)
    return model


@pytest.mark.parametrize("kernel", [True, False])
def test_layer_matches_keras_2(kernel, passes):
    reference = np.load(REFERENCE / "keras2_lstm.npz")
    names = ["kernel", "recurrent_kernel", "bias"]
    layer = LSTM(5, return_sequences=True)
    layer.build((None, None, 3))
    layer.set_weights([reference[name] for name in names])
    outputs, gradients = outputs_and_gradients(layer, reference["inputs"], layer.weights, kernel)
    np.testing.assert_allclose(outputs[0], reference["outputs"], atol=1e-5)
    for gradient, name in zip(gradients, ["inputs", *names], strict=True):
        np.testing.assert_allclose(gradient, reference[f"d_{name}"], atol=1e-5)
    assert len(passes) == kernel


@given(
    shape=st.tuples(st.integers(1, 60), st.integers(1, 7), st.integers(1, 20)),
    units=st.sampled_from([1, 2, 5, 15, 16, 17, 33, 70]),
    gate=st.sampled_from(["hard_sigmoid", "sigmoid"]),
    sequences=st.booleans(),
    shared=st.booleans(),
    scale=st.sampled_from([0.01, 1.0, 15.0]),  # the largest saturates the gates
)
@settings(max_examples=40)
def test_random_layers_with_gaps(shape, units, gate, sequences, shared, scale):
    keras.utils.set_random_seed(units)
    rng = np.random.default_rng(shape)
    x = scale * rng.standard_normal(shape, np.float32)
    mask = tf.constant(rng.random(shape[:2]) < 0.7)
    layer = (SharedLSTM if shared else LSTM)(units, gate, return_sequences=sequences)
    inputs = [x, x[..., :1] * 2] if shared else x
    layer(inputs, mask=mask)
    assert_paths_agree(lambda own: layer(own, mask=mask), inputs, layer.weights)


@pytest.mark.parametrize(
    ("name", "options"),
    [("xlstm", {"cross": "A"}), ("xlstm", {"pooling": "both"}), ("shlstm", {"pooling": "mean"})],
)
@pytest.mark.parametrize(  # recompute all tiles, some of the small ones, or none
    ("tape", "tile_rows"), [(0, 8192), (200_000, 30), (10**7, 8192)]
)
def test_a_whole_trunk_is_one_call(name, options, tape, tile_rows, passes, monkeypatch):
    monkeypatch.setattr(lstm, "_TAPE_LIMIT", tape)
    monkeypatch.setattr(lstm, "_TILE_ROWS", tile_rows)
    model, (x, _) = zoo.build(name, seed=0, dropout=0.0, **options), batch(70, 4)
    for modality in ("weight", "sleep", "steps"):
        x[modality][0], x[modality][1, :2], x[modality][2:40, 3:] = np.nan, np.nan, np.nan
    for layer in model.layers:
        layer.trainable = not layer.name.startswith("norm")
    assert_paths_agree(lambda own: model(own, training=True), x, model.trainable_weights)
    assert len(passes) == 1


def test_a_layer_called_twice_in_a_graph_with_implicit_masks():
    given = keras.Input((None, 4))
    twice, masked = LSTM(4, return_sequences=True), keras.layers.Masking()(given)
    first = twice(masked)
    second = twice(keras.layers.Dense(4)(first))
    model = zoo.Model(given, [LSTM(3)(second), keras.layers.GlobalAveragePooling1D()(first)])
    x = np.random.default_rng(0).standard_normal((5, 6, 4), np.float32)
    x[0, 4:] = x[1, :2] = 0
    assert_paths_agree(model, x, model.trainable_weights)
    np.testing.assert_allclose(model.predict_on_batch(x)[0][:1], model(x[:1, :4])[0], atol=1e-6)


def test_dropout_scales_whole_channels_and_reaches_the_gradient():
    layer, x = LSTM(4, dropout=0.3, seed=1), np.ones((400, 3, 10), np.float32)
    layer(x)
    (output,), (d_x,) = outputs_and_gradients(lambda own: layer(own, training=True), x, [], True)
    kept = (d_x != 0).any(axis=1, keepdims=True)
    assert kept.mean() == pytest.approx(0.7, abs=0.03)
    np.testing.assert_allclose(output, layer(x * kept / 0.7), atol=1e-5)
    factors = [
        lstm_tiles.draw_dropout(np.full(50, 0.5, "f"), np.arange(50, dtype="u8"), 9, s)
        for s in (0, 1)
    ]
    assert (factors[0] != factors[1]).mean() > 0.25


@given(st.floats(-50, 50, width=32))
def test_tanh_keeps_relative_precision(x):
    layer = RandomFeatures(np.ones((1, 1)), np.zeros(1))
    result = layer(np.array([[x]], np.float32), np.ones(1, np.intp), LAST)[0, 0]
    assert result == pytest.approx(np.tanh(x), rel=5e-7, abs=1e-37)


def test_training_matches_stock_adam_and_traces_once(passes):
    fast, plain = compiled(dropout=0.0), zoo.build("lstm", seed=0, dropout=0.0)
    plain = keras.Model(plain.input, plain.output)
    plain.compile("adam", "binary_crossentropy")
    for size, steps in [(16, 5), (9, 5), (12, 3)]:
        losses = [model.train_on_batch(*batch(size, steps)) for model in (fast, plain)]
        assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert len(passes) == 3  # none for the plain model
    assert len({id(own.circuit) for own in passes}) == 1
    assert fast.optimizer.iterations.numpy() == 3


def test_fit_evaluate_and_predict_use_the_kernel(passes):
    model, (x, y) = compiled(), batch()
    model.fit(x, y, class_weight={0: 1, 1: 2}, verbose=0)
    model.evaluate(x, y, verbose=0)
    model.predict(x, verbose=0)
    assert len(passes) == 3
    model.compile("sgd", "binary_crossentropy", steps_per_execution=2)
    model.fit(x, y, batch_size=3, verbose=0)
    assert len(passes) == 5


def test_xla_exports_and_other_dtypes_never_see_the_callback(passes, tmp_path):
    model, (x, y) = compiled(), batch()
    expected = model.predict_on_batch(x)
    passes.clear()
    np.testing.assert_allclose(compiled(jit_compile=True).predict_on_batch(x), expected, atol=1e-5)
    np.testing.assert_allclose(
        tf.function(model.predict_step, jit_compile=True)((x,)), expected, atol=1e-5
    )
    wide = keras.Input((None, 8), dtype="float64")
    zoo.Model(wide, LSTM(3, dtype="float64")(wide)).predict_on_batch(x["sleep"])
    assert not passes

    export = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: model.export(tmp_path, verbose=False)
    )
    model.fit(x, y, callbacks=[export], verbose=0)
    assert b"PyFunc" not in (tmp_path / "saved_model.pb").read_bytes()
    loaded = tf.saved_model.load(tmp_path)
    np.testing.assert_allclose(loaded.serve(x), model.predict_on_batch(x), atol=1e-5)


def test_two_threads_get_what_one_gets():
    def train(model):
        return [float(model.train_on_batch(*batch(64, 30, seed))) for seed in range(6)]

    alone = [train(compiled(name)) for name in ("lstm", "shlstm")]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(train, [compiled("lstm"), compiled("shlstm")])) == alone


def test_ctrl_c_stops_a_fit():
    model, (x, y) = compiled(), batch(256, 100)
    model.fit(x, y, batch_size=256, verbose=0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, y, batch_size=256, epochs=500, verbose=0)
    assert np.isfinite(model.train_on_batch(x, y))


def test_thread_limits(monkeypatch):
    assert thread_count(limit=1) == thread_count(work=10) == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1


def test_mismatched_time_axes_are_refused():
    network = lstm.Circuit([2], [lstm.Cell(3, (0,), True, 0.0)], [(1, lstm_tiles.LAST)])
    with pytest.raises(ValueError, match="time axes"):
        lstm.Pass(network, np.ones((2, 5), bool), [np.zeros((2, 4, 2))], [])


def test_narrow_vectors_and_no_cache_folder():
    """As on a processor without AVX, in an install where nothing can be written."""
    script = """
import numpy as np
from numba.core import caching
caching.CacheImpl._locator_classes = []
from zoo.kernels import lstm, simd
z = np.load("tests/reference/keras2_lstm.npz")
network = lstm.Circuit([3], [lstm.Cell(5, (0,), True, 0.0)], [(1, 0)])
weights = [z["kernel"], z["recurrent_kernel"], z["bias"]]
run = lstm.Pass(network, np.ones((4, 12), bool), [z["inputs"]], weights)
np.testing.assert_allclose(run.forward()[0], z["outputs"], atol=1e-5)
np.testing.assert_allclose(run.backward([2 * z["outputs"]])[1], z["d_kernel"], atol=1e-5)
print(simd.LANES)
"""
    assert (
        python("-c", script, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="").stdout.strip() == "4"
    )


@pytest.mark.parametrize("gate", ["hard_sigmoid", "sigmoid"])
def test_off_the_kernel_dropout_and_later_layers_know_that_it_is_training(gate):
    model, (x, _) = zoo.build("lstm", gate=gate, dropout=0.5), batch()
    assert not np.allclose(model(x, training=True), model(x, training=True))
    assert model.get_layer("norm0").batches.numpy() == 2
