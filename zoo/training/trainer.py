"""The one training loop: for classifiers, regressors and gradient rankers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import keras
import numpy as np
from tqdm import tqdm

from zoo.kernels.threads import check_not_stopped
from zoo.training.settings import Run

TrainingBatch = tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]  # inputs, targets, weights
History = list[dict[str, float]]
_LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int | None  # epochs without a gain; None never stops early
    averaging: float = 0.0


def _epoch(
    model: keras.Model, batches: Iterable[TrainingBatch], callbacks: keras.callbacks.CallbackList
) -> float:
    losses = []
    for number, batch in enumerate(batches):
        check_not_stopped()
        callbacks.on_train_batch_begin(number)
        logs = model.train_on_batch(*batch, return_dict=True)
        callbacks.on_train_batch_end(number, logs)
        losses.append(logs["loss"])
        if model.stop_training:
            break
    if not np.isfinite(loss := float(np.mean(losses))):
        raise FloatingPointError("The training loss is not finite; try a lower `learning_rate`.")
    return loss


def train(
    model: keras.Model,
    epoch_batches: Callable[[], Iterable[TrainingBatch]],
    validate: Callable[[], dict[str, float]] | None,
    schedule: Schedule,
    run: Run,
) -> History:
    """Leave the compiled `model` with the (averaged) weights of its best epoch.

    `validate` scores the model as it then is; its "val_loss" decides. Callbacks get each epoch's
    record, and may set `model.stop_training`.
    """
    callbacks = keras.callbacks.CallbackList(
        list(run.callbacks), model=model, epochs=schedule.epochs, steps=None, verbose=0
    )
    model.stop_training, history = False, History()
    best_loss, best_epoch, kept = np.inf, 0, model.get_weights()
    average = kept
    callbacks.on_train_begin()
    with tqdm(
        range(schedule.epochs), model.name, leave=False, disable=not run.verbose, unit="epoch"
    ) as bar:
        for epoch in bar:
            callbacks.on_epoch_begin(epoch)
            record = {"loss": _epoch(model, epoch_batches(), callbacks)}
            current, memory = model.get_weights(), min(schedule.averaging, epoch / (epoch + 2))
            average = [
                memory * old + (1 - memory) * new for old, new in zip(average, current, strict=True)
            ]
            if validate and memory:
                model.set_weights(average)
                record |= validate()
                model.set_weights(current)
            elif validate:
                record |= validate()
            keeps_last = schedule.patience is None or not validate
            if keeps_last or record["val_loss"] < best_loss - _LEAST_GAIN:
                best_loss, best_epoch, kept = record.get("val_loss", 0), epoch, average
            callbacks.on_epoch_end(epoch, record)
            history.append({"epoch": epoch + 1, **{name: float(v) for name, v in record.items()}})
            bar.set_postfix(record, refresh=False)
            if model.stop_training or epoch - best_epoch >= (schedule.patience or np.inf):
                break
    model.set_weights(kept)
    callbacks.on_train_end(record)
    return history
