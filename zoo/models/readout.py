"""A linear readout in closed form, for baselines whose features are fixed.

    W = (X' D X + ridge * trace(X' D X) / columns * I)^-1  X' D Y

X and Y are centred, and D holds the rows' weights. With fewer rows than columns, the same solution
comes from the rows' Gram matrix. Single precision halves the time, and the ridge makes it enough.
"""

from abc import abstractmethod

import numpy as np
from scipy import linalg

from zoo.data.sequences import Sequences
from zoo.models.baseline import Baseline, Examples

_LEAST_RIDGE = 1e-4
_MOST_ROWS_FOR_FOLDS = 3000


def ridge_solutions(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, ridges: tuple[float, ...]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """A readout and its offsets for each ridge. Overwrites `x`."""
    shares = (weights / weights.sum()).astype(np.float32)
    centre, level, roots = shares @ x, shares @ y, np.sqrt(shares)[:, None]
    x -= centre
    x *= roots
    y = (y - level) * roots
    dual = len(x) < x.shape[1]
    gram = x @ x.T if dual else x.T @ x
    right, size = y if dual else x.T @ y, max(float(np.trace(gram)), 1e-12) / x.shape[1]
    solutions = []
    for ridge in ridges:
        shifted = gram.copy()
        shifted[np.diag_indices(len(gram))] += max(ridge, _LEAST_RIDGE) * size
        factor = linalg.cho_factor(shifted.T, overwrite_a=True, check_finite=False)
        solution = linalg.cho_solve(factor, right, check_finite=False)
        readout = x.T @ solution if dual else solution
        solutions.append((readout, level - centre @ readout))
    return solutions


class LinearReadout(Baseline):
    """`ridge` is relative to a feature's mean square. None lets the validation rows choose it."""

    ridge: float | None
    candidates: tuple[float, ...]  # the usual one first
    reweightings, folds = 0, 0
    gives_probabilities = False

    @abstractmethod
    def table(self, data: Sequences) -> np.ndarray:
        """A fresh (sequences, features) float32 array."""

    def _solutions(
        self, x: np.ndarray, train: Examples, ridges: tuple[float, ...]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Overwrites `x`."""
        weights = train.weights
        # Inverse errors as weights turn squares into absolute errors, which outliers don't rule.
        for _ in range(self.reweightings if train.regresses else 0):
            ((readout, offsets),) = ridge_solutions(
                x.copy(), train.targets, weights, (min(ridges),)
            )
            errors = abs(x @ readout + offsets - train.targets)[:, 0]
            weights = train.weights / np.maximum(errors, max(np.median(errors), 1e-6))
        return ridge_solutions(x, train.targets, weights, ridges)

    def _losses(
        self, solutions: list[tuple[np.ndarray, np.ndarray]], held_out: Examples
    ) -> np.ndarray:
        x, power = self.table(held_out.data), 1 if held_out.regresses else 2
        errors = [abs(x @ w + b - held_out.targets) ** power for w, b in solutions]
        return np.array([held_out.weights @ error.sum(axis=1) for error in errors])

    def _fold_losses(self, train: Examples) -> np.ndarray:
        """A few validation subjects choose badly, so folds of the training subjects join them."""
        subjects, total = train.data.subject_numbers(), np.zeros(len(self.candidates))
        if subjects.max() + 1 < self.folds or len(train) > _MOST_ROWS_FOR_FOLDS:
            return total
        for fold in range(self.folds):
            inner, rest = (
                train[np.flatnonzero((subjects % self.folds == fold) == s)] for s in (0, 1)
            )
            total += self._losses(
                self._solutions(self.table(inner.data), inner, self.candidates), rest
            )
        return total

    def fit_readout(self, train: Examples, validation: Examples | None) -> dict[str, np.ndarray]:
        ridges = self.candidates if validation else self.candidates[:1]
        if self.ridge is not None:
            ridges = (self.ridge,)
        solutions, best = self._solutions(self.table(train.data), train, ridges), 0
        if validation and len(ridges) > 1:
            best = int(np.argmin(self._losses(solutions, validation) + self._fold_losses(train)))
        self.ridge = ridges[best]
        return dict(zip(("readout", "offsets"), solutions[best], strict=True))

    def outputs(self, data: Sequences) -> np.ndarray:
        # In double precision, a row's result doesn't depend on its batch.
        return self.table(data) @ self.arrays["readout"].astype(float) + self.arrays["offsets"]
