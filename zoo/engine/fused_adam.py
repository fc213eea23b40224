"""Keras' Adam as one TensorFlow operation a weight instead of about twenty-five.

An X-LSTM has 57 weights, so the stock update is most of the graph to trace, optimise and run.
The arithmetic and the optimizer's state are the same.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import keras

from zoo.transforms.operations import Tensor


@contextmanager
def fused_adam(optimizer: keras.Optimizer) -> Iterator[None]:
    """While tracing, replace the update of a plain float32 Adam. Leaves any other alone."""
    import tensorflow as tf

    plain = type(optimizer) in (keras.optimizers.Adam, keras.optimizers.AdamW)
    if not plain or optimizer.amsgrad or not hasattr(optimizer, "_momentums"):
        yield
        return
    stock = optimizer.update_step
    scalars: dict[tf.Graph, dict[str, Tensor]] = {}

    def update_step(gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        if variable.dtype != tf.float32 or not isinstance(gradient, tf.Tensor):
            return stock(gradient, variable, learning_rate)
        if gradient.graph not in scalars:
            step = tf.cast(optimizer.iterations + 1, tf.float32)
            beta1, beta2 = (tf.constant(float(b)) for b in (optimizer.beta_1, optimizer.beta_2))
            scalars[gradient.graph] = {
                "beta1": beta1,
                "beta2": beta2,
                "beta1_power": beta1**step,
                "beta2_power": beta2**step,
                "lr": tf.cast(learning_rate, tf.float32),
                "epsilon": tf.constant(float(optimizer.epsilon)),
            }
        index = optimizer._get_variable_index(variable)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=optimizer._momentums[index].handle,
            v=optimizer._velocities[index].handle,
            grad=gradient,
            **scalars[gradient.graph],
        )

    optimizer.update_step = update_step
    try:
        yield
    finally:
        del optimizer.update_step
