"""Compiled models that are lent out, so that folds and seeds don't each trace their own."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

_MOST_IDLE = 6
_idle: dict[str, keras.Model] = {}
_lock = threading.Lock()


def copy_variables(source: Any, target: Any) -> None:
    for old, new in zip(source.variables, target.variables, strict=True):
        new.assign(old.value)


def _compile(model: keras.Model, learning_rate: float) -> keras.Model:
    loss = "binary_crossentropy" if model.output_shape[-1] == 1 else "categorical_crossentropy"
    model.compile(keras.optimizers.Adam(learning_rate), loss)
    return model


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
