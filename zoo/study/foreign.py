"""Any scikit-learn estimator in a study."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from zoo.data.sequences import Sequences
from zoo.models.baseline import feature_table
from zoo.tasks.base import Task
from zoo.transforms.preparation import Inputs, Preparation

_FEATURES = Inputs("scaled features", "robust", "mean", "none", "none", {}, False, "all")


class Foreign:
    """Gives an estimator `Sequences` if it takes them, or else their scaled window features."""

    def __init__(self, estimator: BaseEstimator, task: Task) -> None:
        self.estimator, self.task = estimator, task
        self.preparation: Preparation | None = None

    def fit(self, data: Sequences) -> Self:
        try:
            self.fitted = clone(self.estimator).fit(data, data.labels)
        except (TypeError, ValueError, AttributeError):
            self.preparation, prepared = Preparation.fit(data, _FEATURES)
            self.fitted = clone(self.estimator).fit(feature_table(prepared), data.labels)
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
            found = self.task.estimates(
                np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
            )
        return found @ self.task.targets(np.asarray(self.fitted.classes_))
