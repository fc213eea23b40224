"""Any model of sequences as a scikit-learn regressor that takes raw values."""

import math

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from zoo.data.sequences import Sequences
from zoo.errors import check_level
from zoo.estimators.sequence_estimator import SequenceEstimator
from zoo.tasks.regression import Regression


class Regressor(RegressorMixin, SequenceEstimator):
    """Predicts a number. It takes `Classifier`'s arguments, apart from those about classes.

    Targets are scaled inside. `validation_score_` is the share of the mean's absolute error that
    the model removes, on the rows that chose the epoch.
    """

    task_name = Regression.name

    def predict_interval(
        self, X: Sequences, level: float = 0.9, *, allow_shift: bool = False
    ) -> np.ndarray:
        """(sequences, 2) limits that hold about `level` of new subjects' values.

        The width comes from held-out subjects' errors, and is the same for every row. The fewer
        the subjects, the wider it is.
        """
        check_level(level)
        predicted, errors = self.predict(X, allow_shift=allow_shift), self.fitted_.errors
        if errors is None:
            raise ValueError("Intervals need held-out errors: fit with a `validation` above 0.")
        if (rank := math.ceil(level * (len(errors) + 1))) > len(errors):
            raise ValueError(f"The held-out errors are too few for level={level}.")
        return predicted[:, None] + errors[rank - 1] * np.array([-1, 1])

    def score(
        self,
        X: Sequences,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        allow_shift: bool = False,
    ) -> float:
        """R², as for every scikit-learn regressor."""
        return self._metric("r2", X, y, sample_weight, allow_shift)


Regressor.stored_as = Regressor
