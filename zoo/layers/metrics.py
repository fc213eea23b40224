"""Keras metrics."""

import keras
from keras import ops

from zoo.errors import check_count
from zoo.layers.losses import signed_margins
from zoo.transforms.operations import Tensor

__all__ = ["MatthewsCorrelation", "PairAccuracy"]


@keras.saving.register_keras_serializable("zoo")
class PairAccuracy(keras.metrics.Mean):
    """The share of pairs in the right order; a tie counts half."""

    def __init__(self, name: str = "pair_accuracy", dtype: str | None = None) -> None:
        super().__init__(name=name, dtype=dtype)

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> Tensor:
        margins = signed_margins(ops.convert_to_tensor(y_true), ops.convert_to_tensor(y_pred))
        return super().update_state(ops.mean(ops.sign(margins) + 1, axis=-1) / 2, sample_weight)


@keras.saving.register_keras_serializable("zoo")
class MatthewsCorrelation(keras.Metric):
    """For a sigmoid column or `classes` softmax columns; targets are numbers or one-hot."""

    def __init__(
        self, classes: int = 2, threshold: float = 0.5, name: str = "mcc", dtype: str | None = None
    ) -> None:
        check_count("classes", classes, 2)
        super().__init__(name=name, dtype=dtype)
        self.classes, self.threshold = classes, threshold
        self.confusion = self.add_variable((classes, classes), "zeros", name="confusion")

    def _one_hot(self, y: Tensor, threshold: float | None) -> Tensor:
        y = ops.cast(ops.convert_to_tensor(y), self.dtype)
        columns = y.shape[-1] if len(y.shape) > 1 else 1
        if columns > 1 or threshold is not None:
            if max(columns, 2) != self.classes:
                raise ValueError(f"Got {columns} columns; pass classes={max(columns, 2)}.")
            y = ops.argmax(y, axis=-1) if columns > 1 else y >= threshold
        return ops.one_hot(ops.cast(ops.reshape(y, (-1,)), "int32"), self.classes, dtype=self.dtype)

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        predicted, true = self._one_hot(y_pred, self.threshold), self._one_hot(y_true, None)
        if sample_weight is not None:
            true = true * ops.reshape(ops.cast(sample_weight, self.dtype), (-1, 1))
        self.confusion.assign_add(ops.matmul(ops.transpose(true), predicted))

    def result(self) -> Tensor:
        shares = ops.divide_no_nan(self.confusion, ops.sum(self.confusion))
        true, predicted = ops.sum(shares, axis=1), ops.sum(shares, axis=0)
        spreads = [ops.sum(side * (ops.sum(side) - side)) for side in (true, predicted)]
        covariance = ops.trace(shares) - ops.sum(true * predicted)
        return ops.divide_no_nan(covariance, ops.sqrt(spreads[0] * spreads[1]))

    def get_config(self) -> dict[str, object]:
        return {**super().get_config(), "classes": self.classes, "threshold": self.threshold}
