"""Platt scaling for any number of classes: one positive slope, and an offset a class."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

# The slope's prior is Student's t, for outputs with a standard deviation of 1. Its heavy tail lets
# clear evidence through.
_USUAL_SLOPE, _TAIL = 0.3, 4
_FEW_CASES = 3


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


def output_spread(logits: np.ndarray) -> float:
    """How much the differences between classes vary from row to row."""
    centred = logits - logits.mean(axis=1, keepdims=True)
    return max(float((centred - centred.mean(axis=0)).std()), 1e-9)


def _pull(cases: np.ndarray, priors: np.ndarray) -> float:
    """The weight of the slope's prior beside the mean loss.

    It is one over the number of independent rows that would say as much about the slope. It fades
    once there are several cases a class, where Platt's targets are doubt enough.
    """
    variances = priors * (1 - priors) / np.maximum(cases, 1)
    typical_cases = (priors * (1 - priors)).sum() / max(variances.sum(), 1e-12)
    return float(variances.sum() / (len(priors) - 1) / (1 + (typical_cases / _FEW_CASES) ** 2))


def calibrate(
    logits: np.ndarray, labels: np.ndarray, priors: np.ndarray, cases: np.ndarray | None = None
) -> Calibration:
    """Fit to held-out (rows, classes) logits, weighted to the class frequencies `priors`.

    Platt's softened targets keep the slope finite on separable rows. The slope stays positive, so
    an unlucky validation split can't turn the ranking round. `cases` is how many independent ones
    each class has: the fewer, the more the probabilities shrink towards the priors.
    """
    classes = logits.shape[1]
    counts = np.bincount(labels, minlength=classes)
    doubt = (1 / (counts + 2))[labels, None]
    targets = np.where(np.eye(classes, dtype=bool)[labels], 1 - doubt, doubt / (classes - 1))
    masses, pull = (priors / np.maximum(counts, 1))[labels, None] * targets, 0.0
    if cases is not None:
        # Softening alone would add most of a case to a rare class, and so raise everyone's risk.
        masses *= np.where(counts > 0, priors / masses.sum(axis=0), 1)
        pull = _pull(cases, priors)
    weights = masses.sum(axis=1, keepdims=True)
    centred = logits - logits.mean(axis=1, keepdims=True)
    middle, spread = centred.mean(axis=0), output_spread(logits)
    scaled = (centred - middle) / spread

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(parameters[0] * scaled + parameters[1:], axis=1)
        errors, steepness = weights * np.exp(logs) - masses, parameters[0] / _USUAL_SLOPE
        value = pull * _TAIL / 2 * np.log1p(steepness**2 / _TAIL) - (masses * logs).sum()
        restraint = pull * steepness / (1 + steepness**2 / _TAIL) / _USUAL_SLOPE
        return value, np.r_[restraint + (errors * scaled).sum(), errors.sum(axis=0)]

    bounds = [(0.02, None)] + [(None, None)] * classes
    best = minimize(loss, np.r_[0.5, np.log(np.maximum(priors, 1e-9))], jac=True, bounds=bounds)
    slope = float(best.x[0] / spread)
    return Calibration(slope, best.x[1:] - slope * middle, float(best.fun))
