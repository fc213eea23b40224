"""A functional Keras model that runs its LSTM layers on the CPU kernel."""

from contextvars import ContextVar
from functools import partial

import keras

from zoo.engine.bridge import fast_kernel, kernel_allowed, kernel_available
from zoo.engine.fused_adam import fused_adam
from zoo.engine.fusion import Fusion
from zoo.engine.traced import Step, TracedStep
from zoo.forks import Reduced, check_not_forked, unpickle_model
from zoo.transforms.operations import Tensor

_fusion: ContextVar[tuple[keras.Model, Fusion] | None] = ContextVar("zoo_fusion", default=None)


@keras.saving.register_keras_serializable("zoo")
class Model(keras.Model):
    """Use as `keras.Model(inputs, outputs)`.

    Its own `fit`, `evaluate`, `predict` and `*_on_batch` run connected `zoo.layers.LSTM` layers in
    one call of the CPU kernel. Called in any other way, under XLA, or with its weights on a
    GPU, it is plain Keras.
    """

    train_function: Step | None
    test_function: Step | None
    predict_function: Step | None

    def __init__(
        self, inputs: object, outputs: object, name: str | None = None, **kwargs: object
    ) -> None:
        super().__init__(inputs=inputs, outputs=outputs, name=name, **kwargs)

    def __reduce__(self) -> Reduced:
        return unpickle_model, (super().__reduce__(),)

    def _uses_kernel(self) -> bool:
        if not kernel_available() or self._distribute_strategy is not None:
            return False
        return all("CPU" in variable.value.device for variable in self.variables[:1])

    def _resolve_auto_jit_compile(self) -> bool:
        # Keras turns XLA on wherever a GPU is present, even if this model isn't on it.
        return not self._uses_kernel() and bool(super()._resolve_auto_jit_compile())

    def call(self, inputs: object, training: bool | None = None, mask: object = None) -> Tensor:
        check_not_forked()
        token = _fusion.set((self, Fusion(training)) if kernel_allowed() else None)
        try:
            return super().call(inputs, training=training, mask=mask)
        finally:
            _fusion.reset(token)

    def _run_through_graph(self, inputs: object, *args: object, **kwargs: object) -> Tensor:
        # Should Keras stop calling this, each layer still uses the kernel, in a call of its own.
        owner, fusion = _fusion.get() or (None, None)
        if fusion is None or owner is not self or args or kwargs:
            return super()._run_through_graph(inputs, *args, **kwargs)
        outputs = super()._run_through_graph(inputs, lambda op: partial(fusion.apply, op))
        return keras.tree.map_structure(fusion.resolve, outputs)

    def make_train_function(self, force: bool = False) -> Step | None:
        check_not_forked()
        if self.train_function is None or force:
            super().make_train_function(force=True)
            if self._uses_kernel() and self.trainable_variables and not self.optimizer.built:
                # Variables made while tracing would have TensorFlow trace everything again.
                with self.distribute_strategy.scope():
                    self.optimizer.build(self.trainable_variables)
            self.train_function = self._with_kernel(self.train_function, self._lean_train_step)
        return self.train_function

    def make_test_function(self, force: bool = False) -> Step | None:
        check_not_forked()
        if self.test_function is None or force:
            super().make_test_function(force=True)
            self.test_function = self._with_kernel(self.test_function, self.test_step)
        return self.test_function

    def make_predict_function(self, force: bool = False) -> Step | None:
        check_not_forked()
        if self.predict_function is None or force:
            super().make_predict_function(force=True)
            self.predict_function = self._with_kernel(self.predict_function, self.predict_step)
        return self.predict_function

    def _lean_train_step(self, data: object) -> object:
        with fused_adam(self.optimizer):
            return self.train_step(data)

    def _with_kernel(self, stock: Step | None, step: Step) -> Step | None:
        """Wrap the outermost function, so that a step that someone else traces is not affected."""
        if stock is None or not self._uses_kernel() or self.jit_compile:
            return stock
        plain_inputs = not any(x.sparse or x.ragged for x in self.inputs)
        if self.run_eagerly or self.steps_per_execution > 1 or not plain_inputs:
            return fast_kernel()(stock)
        fixed_batch = any(x.shape[0] is not None for x in self.inputs)  # as stateful layers need
        fixed_length = any(x.shape[1] is not None for x in self.inputs if x.ndim > 2)
        traced = TracedStep(step, fixed_batch, fixed_length)

        def on_next(batches: Tensor) -> object:
            return traced(batches[0] if isinstance(batches, list) else next(batches))

        return on_next


@keras.saving.register_keras_serializable("zoo")
class RankingModel(Model):
    """Takes {"preferred", "other"}, and outputs margins that are positive when it agrees."""

    @property
    def scorer(self) -> Model:
        """The score before its tanh: of one sample ("ws"), or of two side by side ("bin")."""
        return self.get_layer("scorer")
