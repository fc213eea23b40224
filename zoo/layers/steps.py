"""Layers that deal with padding, missing values and the time axis."""

import keras
from keras import ops

from zoo.engine.fusion import Fusion, Pending
from zoo.engine.tensors import Shape
from zoo.kernels.lstm_tiles import LAST, MEAN
from zoo.transforms.operations import Tensor

POOLINGS = {"last": [LAST], "mean": [MEAN], "both": [LAST, MEAN]}


def between_first_and_last(seen: Tensor) -> Tensor:
    """True from each row's first True to its last."""
    seen = ops.cast(seen, "int32")
    so_far = ops.cumsum(seen, axis=1)
    return ops.logical_and(so_far > 0, so_far - seen < so_far[:, -1:])


@keras.saving.register_keras_serializable("zoo")
class PaddingMask(keras.Layer):
    """False on leading and trailing steps that are NaN, or `pad_value`, in every input."""

    def __init__(self, pad_value: float | None = None, **kwargs: object) -> None:
        super().__init__(autocast=False, **kwargs)
        self.pad_value = None if pad_value is None or pad_value != pad_value else float(pad_value)

    def call(self, inputs: list[Tensor]) -> Tensor:
        seen = None
        for x in inputs:
            real = ops.equal(x, x)
            if self.pad_value is not None:
                real = ops.logical_and(real, ops.not_equal(x, self.pad_value))
            real = ops.any(real, axis=-1)
            seen = real if seen is None else ops.logical_or(seen, real)
        return between_first_and_last(seen)

    def compute_output_spec(self, inputs: list[Tensor]) -> Tensor:
        return keras.KerasTensor(inputs[0].shape[:2], "bool")

    def get_config(self) -> dict[str, object]:
        config = {**super().get_config(), "pad_value": self.pad_value}
        config.pop("autocast", None)
        return config


@keras.saving.register_keras_serializable("zoo")
class ZeroMissing(keras.Layer):
    """Reads NaN as 0, which is the mean of standardised input."""

    def call(self, x: Tensor) -> Tensor:
        return ops.where(ops.isnan(x), ops.cast(0, x.dtype), x)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


@keras.saving.register_keras_serializable("zoo", name="Pool")  # as saved Keras models have it
class StatePooling(keras.Layer):
    """An LSTM's sequence as its "last" step, its "mean" over real steps, or "both"."""

    def __init__(self, pooling: str, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.pooling = pooling
        self.supports_masking = True

    def fuse(self, fusion: Fusion, x: Tensor, mask: Tensor, training: bool) -> Pending | None:
        fusable = isinstance(x, Pending) and x.mask is mask
        return x.reduced(POOLINGS[self.pooling]) if fusable else None

    def call(self, x: Tensor, mask: Tensor) -> Tensor:
        real = ops.cast(mask, x.dtype)[..., None]
        pooled = {
            LAST: x[:, -1],  # masked steps repeat the last real one
            MEAN: ops.sum(x * real, axis=1) / ops.maximum(ops.sum(real, axis=1), 1),
        }
        return ops.concatenate([pooled[mode] for mode in POOLINGS[self.pooling]], axis=-1)

    def compute_mask(self, x: Tensor, mask: Tensor) -> None:
        return None

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], (input_shape[-1] or 0) * len(POOLINGS[self.pooling]))

    def get_config(self) -> dict[str, object]:
        return {**super().get_config(), "pooling": self.pooling}


@keras.saving.register_keras_serializable("zoo")
class LastAndMean(keras.Layer):
    """Each channel at the last real step, then its mean over the real steps."""

    def call(self, x: Tensor, mask: Tensor) -> Tensor:
        real = ops.cast(mask, "float32")
        count = ops.sum(real, axis=1, keepdims=True)
        last = real * ops.cast(ops.equal(ops.cumsum(real, axis=1), count), "float32")
        weights = ops.cast(ops.stack([last, real / ops.maximum(count, 1)], axis=1), x.dtype)
        return ops.reshape(ops.matmul(weights, x), (-1, 2 * x.shape[-1]))

    def compute_mask(self, x: Tensor, mask: Tensor) -> None:
        return None

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], 2 * (input_shape[-1] or 0))


@keras.saving.register_keras_serializable("zoo")
class LastSteps(keras.Layer):
    """The last `steps` real steps as one flat vector, with zeros before a shorter sequence."""

    def __init__(self, steps: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.steps = steps
        self.supports_masking = True

    def call(self, x: Tensor, mask: Tensor) -> Tensor:
        real = ops.cast(mask, "int32")
        wanted = ops.sum(real, axis=1, keepdims=True) + ops.arange(1 - self.steps, 1)
        number = ops.cumsum(real, axis=1) * real
        chosen = ops.equal(wanted[:, :, None], number[:, None, :])
        chosen = ops.logical_and(chosen, mask[:, None, :])
        return ops.reshape(ops.matmul(ops.cast(chosen, x.dtype), x), (-1, self.steps * x.shape[-1]))

    def compute_mask(self, x: Tensor, mask: Tensor) -> None:
        return None

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.steps * (input_shape[-1] or 0))

    def get_config(self) -> dict[str, object]:
        return {**super().get_config(), "steps": self.steps}
