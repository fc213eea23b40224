"""Losses for the ranking models. A target of 1 prefers the first sample; 0 or -1 the second."""

import keras
from keras import ops

from zoo.transforms.operations import Tensor

__all__ = ["PreferenceLoss"]


def signed_margins(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """(pairs, presentations), positive where the model agrees with the target."""
    sign = ops.where(ops.reshape(y_true, (-1, 1)) > 0, 1.0, -1.0)
    return ops.cast(sign, y_pred.dtype) * y_pred


@keras.saving.register_keras_serializable("zoo")
class PreferenceLoss(keras.losses.Loss):
    """`(2 - margin)²`, summed over a model's outputs; this is both of the paper's losses.

    A weight-sharing model outputs `f(first) - f(second)`. A binary one outputs `g(first, second)`
    and `-g(second, first)`.
    """

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return ops.sum(ops.square(2 - signed_margins(y_true, y_pred)), axis=-1)
