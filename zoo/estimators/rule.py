"""The simplest ranker, which every learned one has to beat."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from zoo import hrv
from zoo.data.pairs import Pairs
from zoo.kernels.features import SUMMARIES
from zoo.tasks.scores import pair_accuracy
from zoo.transforms.sample_inputs import SampleInputs


class FeatureRule(BaseEstimator):
    """Ranks by the one feature, higher or lower, that orders most training pairs."""

    def fit(self, X: Pairs, y: object = None) -> Self:
        self.inputs_, windows = SampleInputs.fit(X.recordings, X.unit, False, True, None, True)
        first, second = windows.mean(windows.inputs.values)[
            X.index[~windows.empty[X.index].any(axis=1)].T
        ]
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
        values = windows.mean(windows.inputs.values)[:, self.feature_].astype(float)
        return np.where(windows.empty, np.nan, self.sign_ * values)

    def margins(self, pairs: Pairs) -> np.ndarray:
        first, second = self.score_samples(pairs)[pairs.index.T]
        return np.nan_to_num(first - second)[:, None]

    def score(self, X: Pairs, y: object = None) -> float:
        return pair_accuracy(self.margins(X))
