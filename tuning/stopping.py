"""Keras callbacks that end a trial's training early."""

import time
from collections.abc import Sequence

import keras

_LEAST_EPOCHS, _HOPELESS = 3, 0.08


class Deadline(keras.callbacks.Callback):
    def __init__(self, deadline: float) -> None:
        super().__init__()
        self.deadline, self.stopped = deadline, False

    def on_train_batch_end(self, batch: int, logs: dict[str, float] | None = None) -> None:
        if time.time() > self.deadline:
            self.model.stop_training = self.stopped = True


class Hopeless(keras.callbacks.Callback):
    """Stops well behind the leader's loss at the same epoch, unless the gap is closing fast."""

    def __init__(self, leader: Sequence[float]) -> None:
        super().__init__()
        self.leader, self.stopped = leader, False
        self.losses: list[float] = []

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        if not (self.leader and logs and "val_loss" in logs):
            return
        self.losses.append(logs["val_loss"])
        if epoch + 1 >= _LEAST_EPOCHS:
            lowest, rival = min(self.losses), min(self.leader[: epoch + 1])
            gap, gain = lowest - rival, min(self.losses[: 1 - _LEAST_EPOCHS]) - lowest
            if gap > _HOPELESS * rival and gain < gap / 4:
                self.model.stop_training = self.stopped = True
