"""A model's weights as plain arrays, under keys that don't depend on the version of Keras."""

from typing import Any

import keras
import numpy as np

from zoo.models.registry import is_built_in


def _by_key(name: str, model: keras.Model) -> dict[str, Any]:
    if not is_built_in(name):  # its layers may be numbered anew in each process
        return {str(index): weight for index, weight in enumerate(model.weights)}
    return {
        f"{layer.name}/{weight.name}": weight
        for layer in model.layers
        if not isinstance(layer, keras.Model)
        for weight in layer.weights
    }


def named_weights(name: str, model: keras.Model) -> dict[str, np.ndarray]:
    return {key: np.asarray(weight.numpy()) for key, weight in _by_key(name, model).items()}


def restore_weights(name: str, model: keras.Model, stored: dict[str, np.ndarray]) -> None:
    weights = _by_key(name, model)
    if {k: tuple(w.shape) for k, w in weights.items()} != {k: a.shape for k, a in stored.items()}:
        raise ValueError(f"The stored weights don't fit the model that {name!r} now builds.")
    for key, weight in weights.items():
        weight.assign(stored[key])
