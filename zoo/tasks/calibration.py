"""Platt scaling for any number of classes: one positive slope, and an offset a class."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


@dataclass
class Calibration:
    slope: float
    offsets: np.ndarray
    loss: float = float("nan")  # on the rows that it was fitted to

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        return self.slope * outputs + self.offsets

    @classmethod
    def none(cls, columns: int) -> "Calibration":
        return cls(1.0, np.zeros(columns))


def calibrate(logits: np.ndarray, labels: np.ndarray, priors: np.ndarray) -> Calibration:
    """Fit to held-out (rows, classes) logits, weighted to the class frequencies `priors`.

    Platt's softened targets keep the slope finite on separable rows. The slope stays positive, so
    an unlucky validation split can't turn the ranking round.
    """
    classes = logits.shape[1]
    counts = np.bincount(labels, minlength=classes)
    doubt = (1 / (counts + 2))[labels, None]
    targets = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt / (classes - 1))
    weights = (priors / np.maximum(counts, 1))[labels, None]
    centred = logits - logits.mean(axis=1, keepdims=True)
    middle = centred.mean(axis=0)
    spread = max(float((centred - middle).std()), 1e-9)
    scaled = (centred - middle) / spread

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(parameters[0] * scaled + parameters[1:], axis=1)
        errors = weights * (np.exp(logs) - targets)
        return -(weights * targets * logs).sum(), np.r_[(errors * scaled).sum(), errors.sum(axis=0)]

    bounds = [(0.02, None)] + [(None, None)] * classes
    best = minimize(loss, np.r_[0.5, np.log(np.maximum(priors, 1e-9))], jac=True, bounds=bounds)
    slope = float(best.x[0] / spread)
    return Calibration(slope, best.x[1:] - slope * middle, float(best.fun))
