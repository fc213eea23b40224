"""Any model of sequences as a scikit-learn classifier that takes raw values."""

from abc import ABCMeta
from typing import Unpack, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from zoo.data.sequences import Sequences
from zoo.estimators.keywords import ClassifierOptions
from zoo.estimators.model_estimator import Callbacks, Protocol, public_estimator
from zoo.estimators.sequence_estimator import SequenceEstimator
from zoo.estimators.sequence_predictor import SequencePredictor
from zoo.tasks.classification import Classification


class ClassPredictor(ClassifierMixin, SequencePredictor):
    task_name = Classification.name

    @property
    def classes_(self) -> np.ndarray:
        return cast(Classification, self._fitted.task).classes

    @property
    def positive_(self) -> object:
        return cast(Classification, self._fitted.task).positive_class

    @property
    def threshold_(self) -> float | None:
        return self._fitted.threshold

    def predict_proba(self, X: Sequences, *, allow_shift: bool = False) -> np.ndarray:
        """(sequences, classes), in the order of `classes_`."""
        return self._predictions(self._aligned(X, allow_shift))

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


@public_estimator
class Classifier(ClassPredictor, SequenceEstimator, metaclass=ABCMeta):
    """Scales, fills gaps, trains with early stopping, and calibrates.

    Args:
        model: a network's or baseline's name; `zoo models` lists them.
        protocol: "default", or "paper" for the paper's training.
        positive: the positive class of two; by default 1 or True, else the rarer.
        ensemble: how many models to average, each with its own seed and validation split.
        seed: of the weights, the split and the batches; None draws one.
        verbose: whether to show progress.
        warm_start: `fit` goes on from the present weights, and keeps the scaling.
        callbacks: Keras callbacks. They get each epoch's "loss" and "val_loss".
        **options: each has a default for the model and protocol, which `get_params()` shows. One
            that would do nothing is refused. A model of your own may have more than these.

    Attributes:
        classes_, positive_, threshold_: the last two are None for more than two classes.
        model_: the (first) Keras model. It takes `model_inputs(data)`.
        parameters_: trainable parameters, summed over an ensemble.
        scores_: the unimodal scores that shaped the model, if any did.
        validation_score_: ROC AUC on the rows that chose the epoch, so not a test score.

    Example:
        >>> import zoo
        >>> data = zoo.datasets.simulate_weight_goals(100)
        >>> classifier = zoo.Classifier("gbdt", trees=50).fit(data[:90])
        >>> classifier.predict_proba(data[90:]).shape
        (10, 2)
    """

    def __init__(
        self,
        model: str = "xlstm",
        *,
        protocol: Protocol = "default",
        positive: object = None,
        ensemble: int = 1,
        seed: int | None = 0,
        verbose: bool = True,
        warm_start: bool = False,
        callbacks: Callbacks = None,
        **options: Unpack[ClassifierOptions],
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
        self.positive = positive
