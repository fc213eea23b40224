"""Paired tests over folds."""

from itertools import combinations

import numpy as np
from scipy import stats


def paired_p(differences: np.ndarray, test_to_train: float = 0.0) -> float:
    """Two-sided paired t-test. A ratio of test to training size gives Nadeau and Bengio's.

    Folds share training rows, so the plain test takes their scores for more independent than they
    are.
    """
    count = len(differences)
    if count < 2:
        return np.nan
    error = np.sqrt((1 / count + test_to_train) * np.var(differences, ddof=1))
    if error == 0:
        return float(np.mean(differences) == 0)
    return float(2 * stats.t.sf(abs(np.mean(differences)) / error, count - 1))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjusted for having made several comparisons. NaN stays NaN and isn't counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def against_best(scores: np.ndarray, best: int, test_to_train: float) -> np.ndarray:
    """Corrected p-values of each column of (folds, models) scores against the best one.

    The best was chosen by these same scores, so any pair could have been the one tested; Holm's
    adjustment therefore counts all pairs.
    """
    pairs = list(combinations(range(scores.shape[1]), 2))
    gaps = (scores[:, first] - scores[:, second] for first, second in pairs)
    adjusted = holm(np.array([paired_p(gap[~np.isnan(gap)], test_to_train) for gap in gaps]))
    p_values = np.full(scores.shape[1], np.nan)
    for pair, p_value in zip(pairs, adjusted, strict=True):
        if best in pair:
            p_values[sum(pair) - best] = p_value
    return p_values
