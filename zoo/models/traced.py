"""A model's train, test or predict step as a TensorFlow function that is traced once."""

import threading
from collections.abc import Callable
from typing import Any

import keras

from zoo.layers.bridge import fast_kernel

_tracing = threading.RLock()  # Keras names and builds things through global state


class TracedStep:
    """Calls `step(data)` with the CPU kernel, at any batch size and, if `any_length`, length.

    Keras' own wrapper traces again for a second batch size and for a second length, and spends
    more time on a call than the kernel needs for a short sequence.
    """

    def __init__(self, step: Callable[[Any], Any], any_length: bool) -> None:
        self.step, self.any_length = step, any_length
        self.traces: dict[Any, Any] = {}

    def __call__(self, data: Any) -> Any:
        import tensorflow as tf

        paths, leaves = zip(*keras.tree.flatten_with_path(data), strict=True)
        tensors = [None if leaf is None else tf.convert_to_tensor(leaf) for leaf in leaves]
        specs = tuple(None if x is None else (x.dtype, self._shape(x)) for x in tensors)
        # The graph is a chain of small operations, which run sooner in this thread than in a pool.
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            if (paths, specs) not in self.traces:
                with _tracing, fast_kernel():
                    self.traces[paths, specs] = self._trace(data, specs)
            trace, given = self.traces[paths, specs], [x for x in tensors if x is not None]
            try:  # `specs` has done the checks that the public call would repeat
                return trace._call_flat(given, trace.captured_inputs)
            except tf.errors.OpError as error:
                if "KeyboardInterrupt" in error.message:  # it arrived during the callback
                    raise KeyboardInterrupt from None
                raise

    def _shape(self, tensor: Any) -> tuple[int | None, ...]:
        shape = tuple(tensor.shape)
        free = 2 if self.any_length and len(shape) > 2 else min(1, len(shape))
        return (None,) * free + shape[free:]

    def _trace(self, data: Any, specs: Any) -> Any:
        import tensorflow as tf

        step, structure = self.step, keras.tree.map_structure(lambda _: 0, data)

        def flat_step(*tensors: Any) -> Any:
            given = iter(tensors)
            leaves = [None if spec is None else next(given) for spec in specs]
            return step(keras.tree.pack_sequence_as(structure, leaves))

        signature = [tf.TensorSpec(spec[1], spec[0]) for spec in specs if spec is not None]
        return tf.function(flat_step, autograph=False).get_concrete_function(*signature)
