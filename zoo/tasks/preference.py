"""Which of two samples is preferred. A row is a pair, and its prediction the first one's margin."""

from dataclasses import dataclass

import numpy as np

from zoo.tasks.base import Task


def correctness(margins: np.ndarray) -> np.ndarray:
    """Of (pairs, presentations): 1 for the right order, 0 for the wrong, and half for a tie."""
    return (np.sign(margins).mean(axis=1) + 1) / 2


@dataclass(frozen=True)
class Preference(Task):
    name = "preference"
    metrics = ("pair_accuracy",)

    @property
    def loss(self) -> dict[str, object]:
        return {
            "class_name": "PreferenceLoss",
            "registered_name": "zoo>PreferenceLoss",
            "config": {},
        }

    def targets(self, labels: np.ndarray | None) -> np.ndarray:
        return np.ones((0 if labels is None else len(labels), 1), np.float32)

    def decide(self, predictions: np.ndarray, threshold: float | None) -> np.ndarray:
        return np.sign(predictions.mean(axis=1)).astype(int)

    def score(self, labels: np.ndarray, predictions: np.ndarray) -> float:
        return float(correctness(predictions).mean())

    def scores(
        self,
        labels: np.ndarray,
        predictions: np.ndarray,
        decided: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        weights = np.ones((1, len(predictions))) if weights is None else weights
        return {"pair_accuracy": weights @ correctness(predictions) / weights.sum(axis=1)}
