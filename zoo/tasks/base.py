"""What is predicted, so that training, searches and studies are written once."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import pandas as pd

from zoo.tasks.calibration import Calibration
from zoo.tasks.dependence import effective_subjects

ClassWeight = str | dict[object, float] | None
_SMOOTHING = 0.02  # of the absolute error near 0, in standard deviations


class Task(ABC):
    """Targets, a model's outputs and its predictions are all (rows, columns) arrays.

    What isn't abstract is written for one column of numbers.
    """

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]  # the first one decides

    @property
    def columns(self) -> int:
        return 1

    @property
    @abstractmethod
    def loss(self) -> str | dict[str, object]:
        """The loss of a network's head, as `keras.losses.get` takes it."""

    @abstractmethod
    def targets(self, labels: np.ndarray | None) -> np.ndarray:
        """What a model learns: one-hot classes, or scaled numbers."""

    def strata(self, labels: np.ndarray | None) -> np.ndarray | None:
        """What every side of a split must hold each of."""
        return None

    def weights(
        self, targets: np.ndarray, class_weight: ClassWeight, given: np.ndarray
    ) -> np.ndarray:
        """Each row's weight in the loss, from the `given` ones."""
        return given

    def head_targets(self, targets: np.ndarray) -> np.ndarray:
        """In the form that a network's head gives."""
        return targets

    def from_head(self, head: np.ndarray) -> np.ndarray:
        """A head's values as outputs, the scale on which calibration is linear."""
        return head

    def calibrate(
        self,
        outputs: np.ndarray,
        targets: np.ndarray,
        priors: np.ndarray,
        subjects: np.ndarray | None = None,
    ) -> Calibration:
        """Fit to held-out rows. `priors` are the mean targets of all the data.

        One that is to predict new subjects needs the rows' `subjects`, and is shrunk if they are
        few. Without them it is the closest fit, whose loss compares epochs.

        Numbers get none: a few held-out subjects' own levels would shift every prediction.
        """
        return Calibration(1.0, np.zeros(1), self.error(outputs, targets)[0])

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        """Calibrated outputs on the scale of the targets, on which models are averaged."""
        return outputs

    def outputs_for(self, estimates: np.ndarray) -> np.ndarray:
        """The inverse of `estimates`."""
        return estimates

    def conversion_from(self, other: "Task") -> Calibration:
        """Turns the estimates of a task that was made from other rows into this one's."""
        return Calibration.none(self.columns)

    def combine(self, estimates: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One estimate from those of several models, which are (models, rows, columns)."""
        return np.tensordot(weights / weights.sum(), estimates, 1)

    def error(self, estimates: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss that a blend lowers, and its gradient."""
        sizes = np.hypot(estimates - targets, _SMOOTHING)
        return float(sizes.mean()), (estimates - targets) / sizes / len(targets)

    def predictions(self, estimates: np.ndarray) -> np.ndarray:
        """Probabilities, or numbers in the labels' unit."""
        return estimates

    @abstractmethod
    def decide(self, predictions: np.ndarray, threshold: float | None) -> np.ndarray:
        """The predicted labels."""

    def threshold(
        self, labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None
    ) -> float | None:
        return None

    @abstractmethod
    def score(self, labels: np.ndarray, predictions: np.ndarray) -> float:
        """What trials are ranked by. Higher is better, and 1 is perfect."""

    def merit(self, score: float) -> float:
        """A score for the allocation rule: 0.5 at chance or below, and 1 if perfect."""
        return max(0.5, score)  # less than chance is noise

    @abstractmethod
    def scores(
        self,
        labels: np.ndarray,
        predictions: np.ndarray,
        decided: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        """Every metric, for each row of (samples, rows) `weights`; by default one row of ones."""

    def subjects_behind(
        self, labels: np.ndarray, decided: np.ndarray, subjects: np.ndarray
    ) -> dict[str, float]:
        """How many subjects each metric rests on."""
        return dict.fromkeys(self.metrics, effective_subjects(subjects))

    def frame(self, predictions: np.ndarray) -> pd.DataFrame:
        """The columns that a table of predictions has besides the predicted label."""
        return pd.DataFrame(index=range(len(predictions)))


def require_labels(labels: np.ndarray | None) -> np.ndarray:
    if labels is None:
        raise ValueError("The data has no labels. Give them to Sequences, or as fit(data, y).")
    return labels
