"""scikit-learn's boosted trees, of which it has no public view."""

import numpy as np
from sklearn.base import BaseEstimator


def trees_of(booster: BaseEstimator) -> tuple[list[list[np.ndarray]], np.ndarray]:
    """Each round's arrays of nodes, one for each column of scores; and the scores' start."""
    rounds = [[predictor.nodes for predictor in round_] for round_ in booster._predictors]
    return rounds, booster._baseline_prediction.ravel()
