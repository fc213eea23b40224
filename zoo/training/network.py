"""A registered Keras model, trained on and run over prepared sequences."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import keras
import numpy as np

from zoo.data.sequences import FEATURES, Sequences
from zoo.engine.device import compiles_each_shape, placed_on
from zoo.engine.workbench import compiled_like, copy_variables
from zoo.forks import check_not_forked, unpickle_model
from zoo.models.baseline import Examples
from zoo.models.learner import Learner
from zoo.models.registry import build, get_spec, trainable_parameters
from zoo.models.spec import ModelSpec
from zoo.options import Options
from zoo.tasks.base import Task
from zoo.training.batches import prediction_rows, training_batches
from zoo.training.settings import Run, Settings
from zoo.training.trainer import Schedule, TrainingBatch, train
from zoo.transforms.base import Batch
from zoo.transforms.operations import Tensor

_LEAST_PATIENCE_BATCHES = 80  # a few epochs of a small set are too few batches to judge by


class Network(Learner):
    def __init__(
        self, spec: ModelSpec, options: Options, task: Task, longest: int, device: str
    ) -> None:
        self.name, self._options, self.task = spec.name, options, task
        self.longest, self.device = longest, device
        with placed_on(device):
            self.model = build(spec.name, **options)

    def __getstate__(self) -> dict[str, object]:
        """A user's builder may give a plain Keras model, whose pickle doesn't mind forks."""
        return vars(self) | {"model": self.model.__reduce__()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, model=unpickle_model(state["model"]))

    @property
    def spec(self) -> ModelSpec:
        return get_spec(self.name)

    @property
    def options(self) -> Options:
        return self._options

    @property
    def stored_model(self) -> keras.Model:
        """The one whose weights a file holds."""
        return self.model

    def copy(self, device: str) -> Self:
        """One that can be trained further, and leaves this one as it is."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), device=device)
        with placed_on(device):
            twin.model = build(self.name, **self.options)
        twin.model.set_weights(self.model.get_weights())
        return twin

    @property
    def parameters(self) -> int:
        return trainable_parameters(self.model)

    def _outputs(self, model: keras.Model, data: Sequences) -> np.ndarray:
        head = np.empty((len(data), model.output_shape[-1]))
        for rows, steps in prediction_rows(
            data.lengths, self.longest if compiles_each_shape(model) else None
        ):
            if len(rows) == len(data) and not compiles_each_shape(model):
                head[:] = model.predict_on_batch(data.inputs(steps))
            else:
                head[rows] = model.predict_on_batch(data[rows].inputs(steps))
        return self.task.from_head(head)

    def outputs(self, data: Sequences) -> np.ndarray:
        check_not_forked()
        with placed_on(self.device):
            return self._outputs(self.model, data)

    def head_on_tensors(self, batch: Batch) -> Tensor:
        """For an export."""
        inputs = {name: keras.ops.swapaxes(x, 1, 2) for name, x in batch.signals.items()}
        flat = {"static": batch.static, FEATURES: batch.features}
        return self.model(inputs | {k: x for k, x in flat.items() if x is not None}, training=False)

    def shrink_start(self) -> None:
        """A short training never unlearns the random function that full-sized kernels begin as."""
        kernels = [weight for weight in self.model.trainable_weights if weight.ndim == 2]
        for weight in kernels:
            weight.assign(weight.numpy() * (0.05 if weight is kernels[-1] else 0.3))

    def fit(
        self,
        examples: Examples,
        validation: Examples | None,
        priors: np.ndarray,
        settings: Settings,
        run: Run,
    ) -> None:
        """Keep the weights of the epoch with the best calibrated validation loss."""
        size = settings.batch_size or int(np.clip(len(examples) // 32, 32, 256))
        patience = settings.patience and max(
            settings.patience, _LEAST_PATIENCE_BATCHES // -(-len(examples) // size)
        )

        def loss(held_out: Examples, model: keras.Model) -> dict[str, float]:
            outputs = self._outputs(model, held_out.data)
            return {"val_loss": self.task.calibrate(outputs, held_out.targets, priors).loss}

        judge = None if validation is None else partial(loss, validation)
        self.train(
            lambda: [examples], judge, replace(settings, batch_size=size, patience=patience), run
        )

    def train(
        self,
        epoch_examples: Callable[[], list[Examples]],
        judge: Callable[[keras.Model], dict[str, float]] | None,
        settings: Settings,
        run: Run,
    ) -> None:
        check_not_forked()
        rng, size = np.random.default_rng(run.seed), settings.batch_size or 1
        rebuild = partial(build, self.spec.name, **self.options) if self.spec.built_in else None

        def batches() -> Iterator[TrainingBatch]:
            for examples in epoch_examples():
                each = training_batches(
                    examples, -(-len(examples) // size), settings, rng, compiles_each_shape(model)
                )
                yield from ((x, self.task.head_targets(y), weights) for x, y, weights in each)

        loss = keras.losses.get(self.task.loss)
        schedule = Schedule(settings.epochs, settings.patience, settings.averaging)
        with (
            placed_on(self.device),
            compiled_like(self.model, settings.learning_rate, loss, rebuild, self.device) as model,
        ):
            validate = None if judge is None else partial(judge, model)
            self.history = [*self.history, *train(model, batches, validate, schedule, run)]
            copy_variables(model, self.model)
