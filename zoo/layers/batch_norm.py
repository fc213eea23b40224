"""Batch normalisation that is right after a short training."""

import keras
from keras import ops

from zoo.engine.tensors import Shape, Variable
from zoo.transforms.operations import Tensor

_EPSILON = 1e-3
_SLOWEST_RATE = 0.1


@keras.saving.register_keras_serializable("zoo")
class BatchNorm(keras.Layer):
    """Normalises (batch, features). Its moving statistics start from the first batch's.

    Keras' own start at 0 and 1 and still hold 37% of that after 100 steps, which is far more than
    the variance of an LSTM's output.
    """

    def build(self, input_shape: Shape) -> None:
        def weight(
            name: str, start: str, trainable: bool, shape: Shape = input_shape[-1:]
        ) -> Variable:
            return self.add_weight(shape, start, trainable=trainable, autocast=False, name=name)

        self.gamma = weight("gamma", "ones", True)
        self.beta = weight("beta", "zeros", True)
        self.moving_mean = weight("moving_mean", "zeros", False)
        self.moving_variance = weight("moving_variance", "ones", False)
        self.batches = weight("batches", "zeros", False, ())

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        x = ops.cast(x, self.variable_dtype)
        if training and self.trainable:
            mean = ops.mean(x, axis=0)
            centred = x - mean
            variance = ops.mean(ops.square(centred), axis=0)
            batches = self.batches + 1
            rate = ops.maximum(1 / batches, _SLOWEST_RATE)
            self.batches.assign(batches)
            self.moving_mean.assign_add(rate * (mean - self.moving_mean))
            self.moving_variance.assign_add(rate * (variance - self.moving_variance))
        else:
            centred, variance = x - self.moving_mean, self.moving_variance
        scaled = centred * (self.gamma * ops.rsqrt(variance + _EPSILON)) + self.beta
        return ops.cast(scaled, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
