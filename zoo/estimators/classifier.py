"""Any model of sequences as a scikit-learn classifier that takes raw values."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from zoo.data.sequences import Sequences
from zoo.estimators.base import Callbacks
from zoo.estimators.sequence_estimator import SequenceEstimator
from zoo.tasks.classification import Classification


class Classifier(ClassifierMixin, SequenceEstimator):
    """Scales, fills gaps, trains with early stopping, and calibrates.

    Args:
        model: a network's or baseline's name; `zoo models` lists them.
        protocol: "default", or "paper" for the paper's training.
        epochs, batch_size, learning_rate: None takes the protocol's.
        positive: the positive class of two; by default 1 or True, else the rarer.
        ensemble: how many models to average, each with its own seed and validation split.
        warm_start: `fit` goes on from the present weights, and keeps the scaling.
        callbacks: Keras callbacks. They get each epoch's "loss" and "val_loss".
        **options: the model's options (`k`, `cross`, `budget`, ...) and further settings.
            `get_params()` shows them all, and docs/fitting.md explains them.

    Attributes:
        classes_, positive_, threshold_: the last two are None for more than two classes.
        model_: the (first) Keras model. It takes `model_inputs(data)`.
        parameters_: trainable parameters, summed over an ensemble.
        scores_: the unimodal scores that shaped the model, if any did.
        validation_score_: ROC AUC on the rows that chose the epoch, so not a test score.
    """

    task_name = Classification.name

    def __init__(
        self,
        model: str = "xlstm",
        *,
        protocol: str = "default",
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        positive: object = None,
        ensemble: int = 1,
        seed: int | None = 0,
        verbose: bool = True,
        warm_start: bool = False,
        callbacks: Callbacks = None,
        **options: Any,
    ) -> None:
        super().__init__(
            model,
            protocol=protocol,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            ensemble=ensemble,
            seed=seed,
            verbose=verbose,
            warm_start=warm_start,
            callbacks=callbacks,
            **options,
        )
        self.positive = positive

    @property
    def classes_(self) -> np.ndarray:
        return cast(Classification, self.fitted_.task).classes

    @property
    def positive_(self) -> object:
        return cast(Classification, self.fitted_.task).positive_class

    @property
    def threshold_(self) -> float | None:
        return self.fitted_.threshold

    def predict_proba(self, X: Sequences, *, allow_shift: bool = False) -> np.ndarray:
        """(sequences, classes), in the order of `classes_`."""
        return self._predictions(X, allow_shift)

    def score(
        self,
        X: Sequences,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        allow_shift: bool = False,
    ) -> float:
        """Accuracy, as for every scikit-learn classifier."""
        return self._metric("accuracy", X, y, sample_weight, allow_shift)


Classifier.stored_as = Classifier
