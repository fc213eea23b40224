"""Numbers as targets."""

from dataclasses import dataclass

import numpy as np

from zoo.tasks import scores
from zoo.tasks.base import Task, require_labels
from zoo.tasks.calibration import Calibration

_MOST_DISSENT = 0.15  # in standard deviations, of one model from the median of a blend
_HUBER_DELTA = 0.1  # likewise; so training seeks the median, as the absolute error does


def as_numbers(labels: np.ndarray | None) -> np.ndarray:
    try:
        values = np.asarray(require_labels(labels), float)
    except (TypeError, ValueError) as error:
        if labels is None:
            raise
        raise ValueError(
            f"Regression needs numbers as labels ({error}). Use zoo.Classifier."
        ) from None
    if not np.isfinite(values).all():
        raise ValueError("The labels hold an infinite value.")
    return values


@dataclass(frozen=True)
class Regression(Task):
    centre: float
    scale: float

    name = "regression"
    metrics = scores.NUMBER_METRICS

    @classmethod
    def of(cls, labels: np.ndarray | None) -> "Regression":
        values = as_numbers(labels)
        if values.min() == values.max():
            raise ValueError(f"Every label is {values[0]:g}, so there is nothing to learn.")
        return cls(float(values.mean()), float(values.std()))

    @property
    def loss(self) -> dict[str, object]:
        return {"class_name": "Huber", "config": {"delta": _HUBER_DELTA}}

    def targets(self, labels: np.ndarray | None) -> np.ndarray:
        return ((as_numbers(labels) - self.centre) / self.scale).astype(np.float32)[:, None]

    def conversion_from(self, other: Task) -> Calibration:
        at_0, at_1 = (other.predictions(np.array([0.0, 1.0])) - self.centre) / self.scale
        return Calibration(float(at_1 - at_0), np.array([at_0]))

    def combine(self, estimates: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each is held near the weighted median: beyond the training range, trees are far off."""
        if len(weights) > 2:
            middle = np.quantile(estimates, 0.5, axis=0, weights=weights, method="inverted_cdf")
            estimates = estimates.clip(middle - _MOST_DISSENT, middle + _MOST_DISSENT)
        return super().combine(estimates, weights)

    def predictions(self, estimates: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * estimates

    def decide(self, predictions: np.ndarray, threshold: float | None) -> np.ndarray:
        return predictions[:, 0]

    def score(self, labels: np.ndarray, predictions: np.ndarray) -> float:
        """1 less the absolute error as a share of that of always saying the training mean."""
        values = as_numbers(labels)
        plain = max(float(abs(values - self.centre).mean()), 1e-6 * self.scale)
        return float(1 - abs(values - predictions[:, 0]).mean() / plain)

    def merit(self, score: float) -> float:
        return 0.5 + 0.5 * max(0.0, score)

    def scores(
        self,
        labels: np.ndarray,
        predictions: np.ndarray,
        decided: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        weights = np.ones((1, len(labels))) if weights is None else weights
        return scores.number_scores(as_numbers(labels), predictions[:, 0], weights)
