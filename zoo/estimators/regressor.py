"""Any model of sequences as a scikit-learn regressor that takes raw values."""

import math
from abc import ABCMeta
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from zoo.data.sequences import Sequences
from zoo.errors import check_level
from zoo.estimators.keywords import RegressorOptions
from zoo.estimators.model_estimator import Callbacks, Protocol, public_estimator
from zoo.estimators.sequence_estimator import SequenceEstimator
from zoo.estimators.sequence_predictor import SequencePredictor
from zoo.tasks.regression import Regression


class NumberPredictor(RegressorMixin, SequencePredictor):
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


@public_estimator
class Regressor(NumberPredictor, SequenceEstimator, metaclass=ABCMeta):
    """Predicts a number, which is scaled inside.

    Args:
        model: a network's or baseline's name; `zoo models` lists them.
        protocol: "default", or "paper" for the paper's training.
        ensemble: how many models to average, each with its own seed and validation split.
        seed: of the weights, the split and the batches; None draws one.
        verbose: whether to show progress.
        warm_start: `fit` goes on from the present weights, and keeps the scaling.
        callbacks: Keras callbacks. They get each epoch's "loss" and "val_loss".
        **options: each has a default for the model and protocol, which `get_params()` shows. One
            that would do nothing is refused. A model of your own may have more than these.

    Attributes:
        model_, parameters_, scores_: as for `Classifier`.
        validation_score_: the share of the mean's absolute error that the model removes, on the
            rows that chose the epoch.

    Example:
        >>> import zoo
        >>> recordings, _ = zoo.datasets.simulate_wrist(subjects=4, minutes=5)
        >>> pulse = zoo.windows(recordings, "10s", labels="hr", signals=["bvp"])
        >>> zoo.Regressor("linear", ridge=0.01).fit(pulse).predict_interval(pulse[:3]).shape
        (3, 2)
    """

    def __init__(
        self,
        model: str = "xlstm",
        *,
        protocol: Protocol = "default",
        ensemble: int = 1,
        seed: int | None = 0,
        verbose: bool = True,
        warm_start: bool = False,
        callbacks: Callbacks = None,
        **options: Unpack[RegressorOptions],
    ) -> None:
        super().__init__(
            model,
            dict(options),
            protocol=protocol,
            seed=seed,
            verbose=verbose,
            warm_start=warm_start,
            callbacks=callbacks,
        )
        self.ensemble = ensemble

    def without_intervals(self) -> Self:
        return self.set_params(intervals=False)
