"""The simplest ranker, which every learned one has to beat."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from zoo import hrv
from zoo.data.pairs import Pairs
from zoo.tasks.preference import Preference
from zoo.transforms.preparation import plain_summaries


def _single_features(pairs: Pairs) -> tuple[np.ndarray, list[str]]:
    samples = pairs.recordings
    if pairs.kind == "rr":
        return hrv.features(samples, clean=True).to_numpy(), list(hrv.FEATURES)
    if pairs.kind == "features":
        return samples.tracks["features"].padded()[:, 0], samples.channels["features"]
    return plain_summaries(samples)


class FeatureRule(BaseEstimator):
    """Ranks by the one feature, higher or lower, that orders most training pairs."""

    def fit(self, X: Pairs, y: object = None) -> Self:
        table, names = _single_features(X)
        first, second = table[X.index.T]
        votes = np.nansum(np.sign(first - second), axis=0)
        self.feature_ = int(abs(votes).argmax())
        self.sign_ = 1 if votes[self.feature_] >= 0 else -1
        self.rule_ = f"{'higher' if self.sign_ > 0 else 'lower'} {names[self.feature_]}"
        return self

    def score_samples(self, pairs: Pairs) -> np.ndarray:
        table, _ = _single_features(pairs)
        return self.sign_ * table[:, self.feature_].astype(float)

    def margins(self, pairs: Pairs) -> np.ndarray:
        first, second = self.score_samples(pairs)[pairs.index.T]
        return np.nan_to_num(first - second)[:, None]

    def score(self, X: Pairs, y: object = None) -> float:
        return Preference().score(X.labels, self.margins(X))
