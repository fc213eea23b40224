"""Private names of Keras and TensorFlow still do their jobs, and unusual uses still work."""

import inspect

import keras
import numpy as np
import pytest
import tensorflow as tf

import zoo
from tests.helpers import python
from zoo.engine import workbench
from zoo.layers import LSTM

X = np.random.default_rng(0).normal(size=(8, 5, 2)).astype("f")
Y = np.arange(8) % 2


def small(kind=zoo.Model, layer=lambda x: x, recurrent=None, batch_size=None):
    given = keras.Input((None, 2), batch_size)
    x = layer((recurrent or LSTM(3))(given))
    return kind(given, keras.layers.Dense(1, "sigmoid")(x))


def traced_operations(model, monkeypatch):
    traces, trace = [], zoo.engine.traced.TracedStep._trace
    monkeypatch.setattr(
        zoo.engine.traced.TracedStep, "_trace", lambda *a: traces.append(trace(*a)) or traces[-1]
    )
    model.train_on_batch(X, Y)
    return [operation.type for operation in traces[0].graph.get_operations()]


def test_adam_is_one_operation_a_weight_and_stacked_lstms_are_one_call(monkeypatch):
    model = small(layer=LSTM(2), recurrent=LSTM(3, return_sequences=True))
    model.compile("adam", "binary_crossentropy")
    operations = traced_operations(model, monkeypatch)
    assert operations.count("ResourceApplyAdam") == len(model.trainable_weights)
    assert sum(name.startswith("PyFunc") for name in operations) == 2  # forward and backward


def test_a_visible_gpu_does_not_turn_xla_on_for_a_model_on_the_cpu(monkeypatch):
    owner = next(c for c in keras.Model.__mro__ if "_resolve_auto_jit_compile" in vars(c))
    monkeypatch.setattr(owner, "_resolve_auto_jit_compile", lambda _: True)
    ours, stock = small(), small(keras.Model, recurrent=keras.layers.SimpleRNN(2))
    for model in (ours, stock):
        model.compile("adam", "mse")
    assert (ours.jit_compile, stock.jit_compile) == (False, True)


def test_tensorflows_kernel_cache_is_cleared_as_keras_does_it():
    assert "context.context().clear_kernel_cache()" in inspect.getsource(keras.utils.clear_session)
    workbench._forget_kernels()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: x, lambda: -x),
        lambda x: tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * 2), (0, x))[1],
        lambda x: tf.ensure_shape(tf.py_function(lambda y: y * 2, [x], tf.float32), x.shape),
    ],
    ids=["cond", "loop", "py_function"],
)
def test_control_flow_in_a_users_model_trains(function):
    model = small(layer=keras.layers.Lambda(function, output_shape=(3,)))
    model.compile("adam", "binary_crossentropy")
    assert np.isfinite(model.train_on_batch(X, Y))


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam()),
        lambda: keras.optimizers.Adam(beta_1=0),
        lambda: keras.optimizers.Adam(beta_2=np.float64(0.9), epsilon=np.float32(1e-6)),
    ],
    ids=["loss scale", "no momentum", "numpy"],
)
def test_unusual_optimizers_train(optimizer):
    model = small()
    model.compile(optimizer(), "binary_crossentropy")
    losses = model.fit(X, Y, epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_a_stateful_layer_acts_as_in_keras():
    model = small(recurrent=keras.layers.SimpleRNN(3, stateful=True), batch_size=8)
    assert not np.allclose(model.predict_on_batch(X), model.predict_on_batch(X))


def test_lstm_arguments_mean_what_they_do_in_keras():
    layer = LSTM(3, "sigmoid")
    assert (layer.activation, layer.gate) == (keras.activations.sigmoid, "hard_sigmoid")
    with pytest.raises(ValueError, match="use_cudnn"):
        LSTM(3, use_cudnn=True)


def test_mixed_precision_trains():
    script = """
import faulthandler, keras, tests.helpers as h
faulthandler.dump_traceback_later(200, exit=True)
keras.mixed_precision.set_global_policy("mixed_float16")
print(h.quick(epochs=1).fit(h.toy()).predict_proba(h.toy()).sum().round(1))
"""
    assert python("-c", script).stdout.strip() == "90.0"


def test_disabling_numba_is_explained():
    failed = python("-c", "import zoo.kernels.lstm", check=False, NUMBA_DISABLE_JIT="1")
    assert "NUMBA_DISABLE_JIT" in failed.stderr.splitlines()[-1]
