"""A functional Keras model that runs its LSTM layers on the CPU kernel."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

import keras

from zoo.layers.bridge import fast_kernel, kernel_allowed, kernel_available
from zoo.layers.fusion import Fusion
from zoo.models.fused_adam import fused_adam
from zoo.models.traced import TracedStep

_fusion: ContextVar[tuple[Any, Fusion] | None] = ContextVar("zoo_fusion", default=None)


@keras.saving.register_keras_serializable("zoo")
class Model(keras.Model):
    """Use as `keras.Model(inputs, outputs)`.

    Its own `fit`, `evaluate`, `predict` and `*_on_batch` run connected `zoo.layers.LSTM` layers in
    one call of the CPU kernel. Called in any other way, and under XLA or on a GPU, it is plain
    Keras.
    """

    train_function: Any
    test_function: Any
    predict_function: Any

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs=inputs, outputs=outputs, name=name, **kwargs)

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        token = _fusion.set((self, Fusion(training)) if kernel_allowed() else None)
        try:
            return super().call(inputs, training=training, mask=mask)
        finally:
            _fusion.reset(token)

    def _run_through_graph(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        # Should Keras stop calling this, each layer still uses the kernel, in a call of its own.
        owner, fusion = _fusion.get() or (None, None)
        if fusion is None or owner is not self or args or kwargs:
            return super()._run_through_graph(inputs, *args, **kwargs)
        outputs = super()._run_through_graph(inputs, lambda op: partial(fusion.apply, op))
        return keras.tree.map_structure(fusion.resolve, outputs)

    def make_train_function(self, force: bool = False) -> Any:
        if self.train_function is None or force:
            super().make_train_function(force=True)
            if kernel_available() and self.trainable_variables and not self.optimizer.built:
                # Variables made while tracing would have TensorFlow trace everything again.
                with self.distribute_strategy.scope():
                    self.optimizer.build(self.trainable_variables)
            self.train_function = self._with_kernel(self.train_function, self._lean_train_step)
        return self.train_function

    def make_test_function(self, force: bool = False) -> Any:
        if self.test_function is None or force:
            super().make_test_function(force=True)
            self.test_function = self._with_kernel(self.test_function, self.test_step)
        return self.test_function

    def make_predict_function(self, force: bool = False) -> Any:
        if self.predict_function is None or force:
            super().make_predict_function(force=True)
            self.predict_function = self._with_kernel(self.predict_function, self.predict_step)
        return self.predict_function

    def _lean_train_step(self, data: Any) -> Any:
        with fused_adam(self.optimizer):
            return self.train_step(data)

    def _with_kernel(self, stock: Callable[[Any], Any], step: Callable[[Any], Any]) -> Any:
        """Wrap the outermost function, so that a step that someone else traces is not affected."""
        if not kernel_available() or self.jit_compile or self._distribute_strategy is not None:
            return stock
        plain_inputs = not any(x.sparse or x.ragged for x in self.inputs)
        if self.run_eagerly or self.steps_per_execution > 1 or not plain_inputs:
            return fast_kernel()(stock)
        any_length = all(x.shape[1] is None for x in self.inputs if x.ndim > 2)
        traced = TracedStep(step, any_length)
        return lambda batches: traced(batches[0] if isinstance(batches, list) else next(batches))
