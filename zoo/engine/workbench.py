"""Compiled models that are lent out, so that folds and seeds don't each trace their own."""

import itertools
import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import keras

_MOST_IDLE = 10
_idle: dict[str, keras.Model] = {}
_retired = itertools.count(1)
_lock = threading.Lock()


def copy_variables(source: keras.Model, target: keras.Model) -> None:
    for old, new in zip(source.variables, target.variables, strict=True):
        new.assign(old.value)


def _compile(model: keras.Model, learning_rate: float, loss: str | keras.Loss) -> keras.Model:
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
def compiled_like(
    model: keras.Model,
    learning_rate: float,
    loss: str | keras.Loss,
    rebuild: Callable[[], keras.Model] | None,
    device: str,
) -> Iterator[keras.Model]:
    """A compiled twin of `model`, in the same state and with a fresh optimizer.

    `rebuild` makes a twin. It is None for a user's builder, whose config may not say everything.
    """
    if rebuild is None or model.dtype_policy.name != "float32":  # loss scaling has its own state
        yield _compile(model, learning_rate, loss)
        return
    key = device + re.sub(r'"seed": \d+', "", json.dumps(model.get_config(), default=str))
    with _lock:
        twin = _idle.pop(key, None)
    if twin is None:
        twin = _compile(rebuild(), learning_rate, loss)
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
