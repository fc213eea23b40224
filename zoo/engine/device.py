"""Where a model's weights and work go."""

from contextlib import AbstractContextManager, nullcontext

import keras

from zoo.errors import check_choice

DEVICES = ("auto", "cpu", "gpu")


def on_tensorflow() -> bool:
    return bool(keras.backend.backend() == "tensorflow")


def _gpu_visible() -> bool:
    if on_tensorflow():
        import tensorflow as tf

        return bool(tf.config.get_visible_devices("GPU"))
    return any(name.startswith(("gpu", "cuda")) for name in keras.distribution.list_devices())


def placed_on(device: str) -> AbstractContextManager[object]:
    """On TensorFlow, "auto" is the CPU with its kernel: no GPU has been measured to be faster."""
    check_choice("device", device, DEVICES)
    if not _gpu_visible():
        if device == "gpu":
            raise ValueError("device='gpu' was asked for, but no GPU is visible.")
        return nullcontext()
    if device == "auto" and not on_tensorflow():
        return nullcontext()
    return keras.device("gpu:0" if device == "gpu" else "cpu:0")


def compiles_each_shape(model: keras.Model) -> bool:
    """XLA and JAX compile again for every shape of batch."""
    return not on_tensorflow() or bool(model.jit_compile)
