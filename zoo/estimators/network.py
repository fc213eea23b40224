"""Training and running a Keras classifier on prepared sequences."""

from functools import partial
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from zoo.data.ragged import batches_by_length
from zoo.data.sequences import Sequences
from zoo.estimators.batches import training_batches
from zoo.estimators.settings import Settings
from zoo.estimators.weights import named_weights, restore_weights
from zoo.estimators.workbench import compiled_like
from zoo.evaluation.calibration import calibrate
from zoo.models.registry import build, is_built_in, trainable_parameters

_PREDICTION_STEPS = 100_000  # padded steps in a batch
_LEAST_PATIENCE_BATCHES = 80  # a few epochs of a small set are too few batches to judge by
_LEAST_GAIN = 1e-4


def network_logits(model: keras.Model, data: Sequences) -> np.ndarray:
    """(sequences, classes) log-probabilities."""
    if len(data) * data.lengths.max() <= _PREDICTION_STEPS:
        p = model.predict_on_batch(data.inputs()).astype(float)
    else:
        p = np.empty((len(data), model.output_shape[-1]))
        for batch in batches_by_length(data.lengths, _PREDICTION_STEPS):
            p[batch] = model.predict_on_batch(data[batch].inputs())
    p = np.hstack([1 - p, p]) if p.shape[1] == 1 else p
    return np.log(np.maximum(p, 1e-8))


class Network:
    """A registered model. It is stored as its builder's name and options, and its weights."""

    refits = False

    def __init__(self, name: str, **options: Any) -> None:
        self.name, self.options = name, options
        self.history: list[dict[str, float]] = []
        self.model = build(name, **options)

    @property
    def parameters(self) -> int:
        return trainable_parameters(self.model)

    def logits(self, data: Sequences) -> np.ndarray:
        return network_logits(self.model, data)

    def fit(
        self, train: Any, validation: Any, settings: Settings, seed: int, verbose: bool
    ) -> None:
        """Keep the (averaged) weights of the epoch with the best calibrated validation loss."""
        rng = np.random.default_rng(seed)
        size = settings.batch_size or int(np.clip(len(train) // 32, 32, 256))
        batches = -(-len(train) // size)
        stops_early = validation is not None and settings.patience is not None
        patience = max(settings.patience or 0, _LEAST_PATIENCE_BATCHES // batches)
        priors = np.bincount(train.labels) / len(train)
        rebuild = partial(build, self.name, **self.options) if is_built_in(self.name) else None
        if settings.small_start and rebuild:
            _shrink_start(self.model)
        average: list[np.ndarray] = []
        best_loss, best_epoch, kept = np.inf, 0, average
        bar = tqdm(
            range(settings.epochs), self.name, leave=False, disable=not verbose, unit="epoch"
        )
        with compiled_like(self.model, settings.learning_rate, rebuild) as model, bar:
            for epoch in bar:
                record = {"epoch": epoch + 1, "loss": _epoch(model, train, batches, settings, rng)}
                current = model.get_weights()
                memory = min(settings.averaging, epoch / (epoch + 2))
                average = [
                    memory * old + (1 - memory) * new
                    for old, new in zip(average or current, current, strict=True)
                ]
                if stops_early:
                    model.set_weights(average)
                    logits = network_logits(model, validation)
                    model.set_weights(current)
                    record["val_loss"] = calibrate(logits, validation.labels, priors).loss
                self.history.append(record)
                bar.set_postfix({k: v for k, v in record.items() if k != "epoch"}, refresh=False)
                if not stops_early or record["val_loss"] < best_loss - _LEAST_GAIN:
                    best_loss, best_epoch, kept = record.get("val_loss", 0), epoch, average
                elif epoch - best_epoch >= patience:
                    break
        self.model.set_weights(kept)

    def state(self) -> dict[str, Any]:
        weights = named_weights(self.name, self.model)
        return {"options": self.options, "weights": weights, "history": self.history}

    @classmethod
    def from_state(cls, name: str, state: dict[str, Any]) -> "Network":
        network = cls(name, **state["options"])
        network.history = state["history"]
        restore_weights(name, network.model, state["weights"])
        return network


def _shrink_start(model: keras.Model) -> None:
    """A short training never unlearns the random function that full-sized kernels begin as."""
    output = model.get_layer(index=-1).kernel
    for weight in model.trainable_weights:
        if weight.ndim == 2:
            weight.assign(weight.numpy() * (0.05 if weight is output else 0.3))


def _epoch(
    model: keras.Model, train: Any, count: int, settings: Settings, rng: np.random.Generator
) -> float:
    each = training_batches(train, count, settings, rng)
    loss = np.mean([model.train_on_batch(*batch, return_dict=True)["loss"] for batch in each])
    if not np.isfinite(loss):
        raise FloatingPointError("The training loss is not finite; try a lower `learning_rate`.")
    return float(loss)
