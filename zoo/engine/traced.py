"""A model's train, test or predict step as a TensorFlow function that is traced once."""

import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from typing import TYPE_CHECKING

import keras

from zoo.engine.bridge import fast_kernel
from zoo.engine.tensors import Shape
from zoo.transforms.operations import Tensor

if TYPE_CHECKING:
    import tensorflow as tf

Step = Callable[[object], object]
Specs = tuple[tuple["tf.DType", Shape] | None, ...]
_tracing = threading.RLock()  # Keras names and builds things through global state


def _calls_other_functions(trace: "tf.types.experimental.ConcreteFunction") -> bool:
    """Branches, loops and eager callbacks, on which the single-threaded executor deadlocks."""
    return any(
        operation.type == "EagerPyFunc"
        or any(
            a.WhichOneof("value") == "func" or a.list.func for a in operation.node_def.attr.values()
        )
        for operation in trace.graph.get_operations()
        if operation.type.endswith(("If", "While", "Case", "Call", "Func", "Dataset", "For"))
    )


class TracedStep:
    """Calls `step(data)` with the CPU kernel. Batch size and length are free unless `fixed`.

    Keras' own wrapper traces again for a second batch size and for a second length, and spends
    more time on a call than the kernel needs for a short sequence.
    """

    def __init__(self, step: Step, fixed_batch: bool, fixed_length: bool) -> None:
        self.step, self.fixed = step, (fixed_batch, fixed_length)
        self.traces: dict[Hashable, tuple[tf.types.experimental.ConcreteFunction, bool]] = {}

    def __call__(self, data: object) -> object:
        import tensorflow as tf

        paths, leaves = zip(*keras.tree.flatten_with_path(data), strict=True)
        tensors = [None if leaf is None else tf.convert_to_tensor(leaf) for leaf in leaves]
        specs = tuple(None if x is None else (x.dtype, self._shape(x)) for x in tensors)
        if (paths, specs) not in self.traces:
            with _tracing, fast_kernel():
                trace = self._trace(data, specs)
            self.traces[paths, specs] = trace, _calls_other_functions(trace)
        (trace, nested), given = self.traces[paths, specs], [x for x in tensors if x is not None]
        # A chain of small operations runs sooner in this thread than in a pool.
        with (
            nullcontext()
            if nested
            else tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")
        ):
            try:  # `specs` has done the checks that the public call would repeat
                return trace._call_flat(given, trace.captured_inputs)
            except tf.errors.OpError as error:
                if "KeyboardInterrupt" in error.message:  # it arrived during the callback
                    raise KeyboardInterrupt from None
                raise

    def _shape(self, tensor: Tensor) -> Shape:
        shape = list(tensor.shape)
        if shape and not self.fixed[0]:
            shape[0] = None
        if len(shape) > 2 and not self.fixed[1]:
            shape[1] = None
        return tuple(shape)

    def _trace(self, data: object, specs: Specs) -> "tf.types.experimental.ConcreteFunction":
        import tensorflow as tf

        step, structure = self.step, keras.tree.map_structure(lambda _: 0, data)

        def flat_step(*tensors: Tensor) -> object:
            given = iter(tensors)
            leaves = [None if spec is None else next(given) for spec in specs]
            return step(keras.tree.pack_sequence_as(structure, leaves))

        signature = [tf.TensorSpec(spec[1], spec[0]) for spec in specs if spec is not None]
        # A user's own step or layer may branch on tensors, as it can in `keras.Model`.
        function = tf.function(flat_step, autograph=False)
        try:
            return function.get_concrete_function(*signature)
        except tf.errors.OperatorNotAllowedInGraphError:
            return tf.function(flat_step).get_concrete_function(*signature)
