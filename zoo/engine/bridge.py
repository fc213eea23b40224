"""The Numba kernel as a differentiable TensorFlow operation, and when it may be used."""

import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from zoo.engine.device import on_tensorflow
from zoo.engine.tensors import Variable
from zoo.kernels.lstm import Circuit, Pass
from zoo.transforms.operations import Tensor

_allowed = ContextVar("zoo_kernel_allowed", default=False)


def kernel_available() -> bool:
    """True on TensorFlow, outside a distribution strategy."""
    if not on_tensorflow():
        return False
    import tensorflow as tf

    return not tf.distribute.has_strategy()


@contextmanager
def fast_kernel(enabled: bool = True) -> Iterator[None]:
    """Let LSTM layers called in this block use the CPU kernel, where it is available.

    A `zoo.Model` does this for its own steps; use it in a custom training loop. What is traced in
    the block holds a Python callback: it can't be exported, compiled by XLA or differentiated
    twice.
    """
    token = _allowed.set(enabled)
    try:
        yield
    finally:
        _allowed.reset(token)


def kernel_allowed() -> bool:
    return _allowed.get() and kernel_available()


class _Callbacks:
    """Both directions of one call site.

    The backward callback is given everything again, so the pass kept for it is only a shortcut:
    when another thread or call has taken its place, the work is repeated.
    """

    def __init__(self, circuit: Circuit, keep: bool, thread_limit: int) -> None:
        self.circuit, self.keep, self.thread_limit = circuit, keep, thread_limit
        self.tickets = itertools.count()
        self.kept: dict[int, Pass] = {}

    def _start(self, mask: np.ndarray, seed: np.ndarray, *arrays: np.ndarray) -> Pass:
        count = len(self.circuit.inputs)
        number = (int(seed[0]) << 31) + int(seed[1])
        return Pass(self.circuit, mask, arrays[:count], arrays[count:], number, self.thread_limit)

    def forward(self, *arrays: np.ndarray) -> list[Tensor]:
        run, ticket = self._start(*arrays), next(self.tickets)
        outputs = run.forward(self.keep)
        if self.keep:
            self.kept = {ticket: run}
        else:
            run.close()
        return [np.int64(ticket), *outputs]

    def backward(self, ticket: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
        taps = len(self.circuit.taps)
        run = self.kept.pop(int(ticket), None) or self._start(*arrays[taps:])
        gradients = run.backward(arrays[:taps])
        run.close()
        return gradients


def run_network(
    circuit: Circuit,
    mask: Tensor,
    seed: Tensor,
    inputs: Sequence[Tensor],
    weights: Sequence[Variable],
    keep: bool,
) -> list[Tensor]:
    """One tensor for each of the circuit's taps. `keep` says that a backward pass is likely."""
    import tensorflow as tf

    callbacks = _Callbacks(circuit, keep, tf.config.threading.get_intra_op_parallelism_threads())
    output_shapes = circuit.output_shapes(*inputs[0].shape[:2])
    input_count = len(inputs)

    def call(
        function: Callable[..., object], arguments: Sequence[Tensor], types: list[Tensor]
    ) -> Tensor:
        return tf.numpy_function(function, arguments, types, stateful=False)

    @tf.custom_gradient
    def differentiable(*arguments: Tensor) -> Tensor:
        types = [tf.int64] + [tf.float32] * len(output_shapes)
        ticket, *outputs = call(callbacks.forward, arguments, types)
        for output, shape in zip(outputs, output_shapes, strict=True):
            output.set_shape(shape)
        if tf.executing_eagerly():
            return outputs, _gradient(lambda: (ticket, arguments))
        # TensorFlow keeps every gradient function for ever, so this one must not hold the graph.
        return outputs, _gradient(_weak_call(ticket.op))

    def _gradient(
        recall: Callable[[], tuple[Tensor, Sequence[Tensor]]],
    ) -> Callable[..., list[Tensor]]:
        def gradient(*d_outputs: Tensor) -> list[Tensor]:
            ticket, arguments = recall()
            mask, _, *tensors = arguments
            given = [ticket, *map(tf.convert_to_tensor, d_outputs), *arguments]
            gradients = list(call(callbacks.backward, given, [tf.float32] * len(tensors)))
            for index, tensor in enumerate(tensors):
                if index < input_count:  # pruned from the graph unless it is asked for
                    shape = tf.shape(tensor, tf.int64)
                    gradients[index] = tf.scatter_nd(tf.where(mask), gradients[index], shape)
                gradients[index].set_shape(tensor.shape)
            return [None, None, *gradients]

        return gradient

    tensors = [tf.convert_to_tensor(x) for x in (*inputs, *(w.value for w in weights))]
    return list(differentiable(mask, seed, *tensors))


def _weak_call(operation: Tensor) -> Callable[[], tuple[Tensor, Sequence[Tensor]]]:
    reference: Tensor = weakref.ref(operation)
    return lambda: (reference().outputs[0], list(reference().inputs))
