"""What the models that aren't Keras graphs share.

Their libraries only fit them. Each then predicts from plain arrays, which is all that is saved, so
a model file outlives the libraries' internals.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.models.learner import Learner
from zoo.options import Options

LAST_STEPS = [10, 5, 20, 35, 50, 75, 100]  # the paper's search


@dataclass(frozen=True)
class Examples:
    """Prepared sequences, their (rows, columns) targets, and their weights in the loss."""

    data: Sequences
    targets: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(self.data[rows], self.targets[rows], self.weights[rows])

    @property
    def regresses(self) -> bool:
        return self.targets.shape[1] == 1

    @property
    def labels(self) -> np.ndarray:
        """Numbers to predict, or class numbers."""
        return self.targets[:, 0] if self.regresses else self.targets.argmax(axis=1)


class Baseline(Learner):
    """A subclass is a dataclass of its options. `fit` fills `arrays`, and `outputs` reads them."""

    arrays: dict[str, np.ndarray]

    @property
    def options(self) -> Options:
        return {name: value for name, value in vars(self).items() if name != "arrays"}

    @abstractmethod
    def fit(self, train: Examples, validation: Examples | None, seed: int) -> None:
        """May be called again on all the rows, without `validation`."""


def last_steps(data: Sequences, steps: int) -> np.ndarray:
    """The last steps, with zeros before a shorter sequence, and the static features."""
    kept = np.minimum(data.lengths, steps)
    flat = np.zeros((len(data), steps, data.shape[2]), np.float32)
    for name, span in data.spans().items():
        track = data.tracks[name]
        rows = ragged.ranges(track.starts + track.lengths - kept, kept)
        flat[..., span][np.arange(steps) >= steps - kept[:, None]] = track.values[rows]
    return np.hstack([flat.reshape(len(data), -1), data.static])


def feature_table(data: Sequences) -> np.ndarray:
    return np.hstack([part for part in (data.features, data.static) if part is not None])


def two_sided(scores: np.ndarray) -> np.ndarray:
    """One column of log-odds as a column for each class."""
    return np.hstack([np.zeros_like(scores), scores])
