"""Any scikit-learn estimator in a study."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from zoo.data.sequences import Sequences
from zoo.estimators.base import OptionsEstimator
from zoo.models.baseline import feature_table, two_sided
from zoo.tasks.base import Task
from zoo.transforms.preparation import Inputs, Preparation

_FEATURES = Inputs(reads="scaled features")


def _reads_sequences(estimator: BaseEstimator) -> bool:
    if any(isinstance(part, OptionsEstimator) for part in estimator.get_params().values()):
        return True
    return isinstance(estimator, BaseEstimator) and not get_tags(estimator).input_tags.two_d_array


class Foreign:
    """Gives an estimator scaled window features.

    One that wraps one of ours, or whose tags say that it takes no 2-D array, gets `Sequences`.
    """

    def __init__(self, estimator: BaseEstimator, task: Task) -> None:
        self.estimator, self.task = estimator, task
        self.preparation: Preparation | None = None

    def fit(self, data: Sequences) -> Self:
        inputs: Sequences | np.ndarray = data
        if not _reads_sequences(self.estimator):
            self.preparation, prepared = Preparation.fit(data, _FEATURES)
            inputs = feature_table(prepared)
        self.fitted = clone(self.estimator).fit(inputs, data.labels)
        return self

    def _inputs(self, data: Sequences) -> Sequences | np.ndarray:
        return data if self.preparation is None else feature_table(self.preparation.in_blocks(data))

    def decide(self, data: Sequences) -> np.ndarray:
        return np.asarray(self.fitted.predict(self._inputs(data))).ravel()

    def predict(self, data: Sequences) -> np.ndarray:
        """As `Fitted.predict`. Without probabilities, decision values stand for log-odds."""
        if self.task.columns == 1:
            return self.decide(data).astype(float)[:, None]
        if hasattr(self.fitted, "predict_proba"):
            found = self.fitted.predict_proba(self._inputs(data))
        else:
            scores = np.reshape(self.fitted.decision_function(self._inputs(data)), (len(data), -1))
            found = self.task.estimates(two_sided(scores) if scores.shape[1] == 1 else scores)
        return found @ self.task.targets(np.asarray(self.fitted.classes_))
