"""The simplest ranker, which every learned one has to beat."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from zoo.data import hrv
from zoo.data.pairs import Pairs
from zoo.estimators.sample_inputs import SampleInputs
from zoo.evaluation.scores import pair_accuracy
from zoo.kernels.features import SUMMARIES


class FeatureRule(BaseEstimator):
    """Ranks by the one feature, higher or lower, that orders most training pairs."""

    def fit(self, X: Pairs, y: Any = None) -> Self:
        self.inputs_, windows = SampleInputs.fit(X.recordings, X.unit, False, True, None, True)
        first, second = windows.mean(windows.inputs.values)[X.index.T]
        votes = np.sign(first - second).sum(axis=0)
        self.feature_ = int(abs(votes).argmax())
        self.sign_ = 1 if votes[self.feature_] >= 0 else -1
        channels = range(self.inputs_.channels)
        names = {
            "rr": list(hrv.FEATURES),
            "features": X.recordings.names or [f"feature {index}" for index in channels],
            "sequences": [
                f"{name} of channel {index}" for index in channels for name in SUMMARIES[:-1]
            ],
        }
        self.rule_ = f"{'higher' if self.sign_ > 0 else 'lower'} {names[X.kind][self.feature_]}"
        return self

    def score_samples(self, pairs: Pairs) -> np.ndarray:
        windows = self.inputs_(pairs.recordings)
        return self.sign_ * windows.mean(windows.inputs.values)[:, self.feature_].astype(float)

    def margins(self, pairs: Pairs) -> np.ndarray:
        first, second = self.score_samples(pairs)[pairs.index.T]
        return (first - second)[:, None]

    def score(self, X: Pairs, y: Any = None) -> float:
        return pair_accuracy(self.margins(X))
