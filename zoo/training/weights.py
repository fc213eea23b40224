"""A model's weights as plain arrays, and a check that its builder still builds the same thing."""

import keras
import numpy as np

from zoo.engine.tensors import Variable
from zoo.forks import check_not_forked
from zoo.models.spec import ModelSpec


def _by_key(spec: ModelSpec, model: keras.Model) -> dict[str, Variable]:
    """Under keys that don't depend on the version of Keras."""
    if not spec.built_in:  # its layers may be numbered anew in each process
        return {str(index): weight for index, weight in enumerate(model.weights)}
    return {
        f"{layer.name}/{weight.name}": weight
        for layer in model.layers
        if not isinstance(layer, keras.Model)
        for weight in layer.weights
    }


def named_weights(spec: ModelSpec, model: keras.Model) -> dict[str, np.ndarray]:
    return {key: np.asarray(weight.numpy()) for key, weight in _by_key(spec, model).items()}


def probe(model: keras.Model) -> np.ndarray:
    """The model's answer to fixed, made-up inputs."""
    check_not_forked()

    def made_up(given: keras.KerasTensor) -> np.ndarray:
        shape = (given.shape[0] or 4, *(size or 12 for size in given.shape[1:]))
        return (1.5 * np.sin(np.arange(np.prod(shape)) ** 2.0)).reshape(shape).astype(np.float32)

    return np.asarray(model.predict_on_batch(keras.tree.map_structure(made_up, model.input)), float)


def restore_weights(
    spec: ModelSpec, model: keras.Model, stored: dict[str, np.ndarray], answer: np.ndarray | None
) -> None:
    """`answer` is what `probe` gave when the weights were stored."""
    weights = _by_key(spec, model)
    shapes = {key: tuple(weight.shape) for key, weight in weights.items()}
    fits = shapes == {key: array.shape for key, array in stored.items()}
    if fits:
        for key, weight in weights.items():
            weight.assign(stored[key])
        fits = answer is None or np.allclose(probe(model), answer, atol=1e-3, equal_nan=True)
    if not fits:
        raise ValueError(
            f"The builder that is registered as {spec.name!r} has changed since this model was "
            "saved: the stored weights don't fit it, or give other results. Register the old one."
        )


def blueprint(model: keras.Model) -> list[dict[str, object]]:
    """Each layer's class and settings, then the answer under fixed weights, which it sets."""
    layers = [
        {"class": type(layer).__name__}
        | {
            key: value.get("class_name") if isinstance(value, dict) else value
            for key, value in layer.get_config().items()
            if key not in ("name", "seed", "dtype", "function")
            and not isinstance(value, list | tuple)
        }
        for layer in model.layers
        if type(layer).get_config is not keras.Layer.get_config
    ]
    for number, weight in enumerate(model.trainable_weights):
        weight.assign(
            0.3 * np.sin(number + np.arange(np.prod(weight.shape)) ** 2.0).reshape(weight.shape)
        )
    return [*layers, {"answer": probe(model).ravel()[:8].tolist()}]
