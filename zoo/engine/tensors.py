"""Names for what Keras passes around, and the transforms' operations on its tensors."""

from typing import TypeAlias

import keras

from zoo.transforms.operations import NAN, Tensor, TensorOps

Variable: TypeAlias = keras.Variable
Shape: TypeAlias = tuple[int | None, ...]


class KerasOps(TensorOps):
    module = keras.ops

    def floats(self, x: Tensor) -> Tensor:
        return keras.ops.cast(x, "float32")

    def integers(self, x: Tensor) -> Tensor:
        return keras.ops.cast(x, "int32")

    def where(self, condition: Tensor, chosen: Tensor, other: Tensor) -> Tensor:
        """tf2onnx multiplies by any condition but `isnan`, which lets an unchosen NaN through."""
        if chosen is not NAN and other is not NAN:  # it does notice these
            condition = keras.ops.isnan(keras.ops.where(condition, NAN, 0.0))
        return keras.ops.where(condition, chosen, other)

    def highest(self, x: Tensor) -> Tensor:
        """Keras' own `argmax` needs bit operations, which LiteRT lacks."""
        return self.integers(keras.ops.top_k(x, 1)[1])


TENSORS = KerasOps()
