"""Compiled models that are lent out, so that folds and seeds don't each trace their own."""

import itertools
import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

_MOST_IDLE = 10
_idle: dict[str, keras.Model] = {}
_retired = itertools.count(1)
_lock = threading.Lock()


def copy_variables(source: Any, target: Any) -> None:
    for old, new in zip(source.variables, target.variables, strict=True):
        new.assign(old.value)


def _compile(model: keras.Model, learning_rate: float) -> keras.Model:
    loss = "binary_crossentropy" if model.output_shape[-1] == 1 else "categorical_crossentropy"
    model.compile(keras.optimizers.Adam(learning_rate), loss)
    return model


def _forget_kernels() -> None:
    """TensorFlow keeps a kernel for every shape of variable it has made: 10 MB an architecture.

    This is the part of `keras.backend.clear_session` that leaves the user's own state alone.
    """
    if keras.backend.backend() == "tensorflow":
        from tensorflow.python.eager import context

        context.context().clear_kernel_cache()


@contextmanager
def compiled_like(model: keras.Model, learning_rate: float, rebuild: Any) -> Iterator[keras.Model]:
    """A compiled twin of `model`, in the same state and with a fresh optimizer.

    `rebuild` makes a twin. It is None for a user's builder, whose config may not say everything.
    """
    if rebuild is None:
        yield _compile(model, learning_rate)
        return
    key = re.sub(r'"seed": \d+', "", json.dumps(model.get_config(), default=str))
    with _lock:
        twin = _idle.pop(key, None)
    if twin is None:
        twin = _compile(rebuild(), learning_rate)
    for variable in twin.optimizer.variables:
        variable.assign(keras.ops.zeros(variable.shape, variable.dtype))
    twin.optimizer.learning_rate = learning_rate
    copy_variables(model, twin)
    yield twin
    with _lock:
        _idle[key] = twin
        if len(_idle) > _MOST_IDLE:
            del _idle[next(iter(_idle))]
            if next(_retired) % _MOST_IDLE == 0:
                _forget_kernels()
