"""Tests of whether one model is better than another."""

import numpy as np
from scipy import stats

from zoo.tasks.resampling import Resampled

_EXCESS_DOUBT = 1.5  # a difference of variances is less sure than its size suggests
_LEAST_P = float(np.finfo(float).tiny)


def paired_p(differences: np.ndarray) -> float:
    """The two-sided paired t-test over folds; a sign test if all the differences are equal."""
    count = len(differences)
    if count < 2:
        return np.nan
    if np.ptp(differences) == 0:
        return 2 * 0.5**count if differences[0] else 1.0
    error = np.sqrt(np.var(differences, ddof=1) / count)
    return float(2 * stats.t.sf(abs(np.mean(differences)) / error, count - 1))


def p_above_zero(gap: Resampled, fold_gaps: np.ndarray, cross_validated: bool) -> float:
    """One-sided, for a difference of two models' scores, with the error from resampling subjects.

    In cross-validation a subject is scored in one fold and trained on in the others, which can
    double the variance. Where the score is a mean of `fold_gaps`, these may also vary by more than
    their subjects explain, as when some trainings go badly, and that excess is added.
    """
    sampling = gap.error**2 + gap.blindness * (gap.span / (gap.subjects + 2)) ** 2
    gain, variance, freedom = gap.estimate, sampling * (2 if cross_validated else 1), gap.freedom
    if (folds := len(fold_gaps)) > 1:
        gain, between = float(fold_gaps.mean()), float(fold_gaps.var(ddof=1)) / folds
        if (excess := between - sampling) > 0:
            # Welch and Satterthwaite's degrees of freedom.
            doubt = variance**2 / freedom + (_EXCESS_DOUBT * excess) ** 2 / (folds - 1)
            variance += excess
            freedom = max(variance**2 / doubt, min(freedom, folds - 1))
    if variance == 0:
        return 0.5
    return float(np.maximum(stats.t.sf(gain / np.sqrt(variance), freedom), _LEAST_P))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjusted for having made several comparisons. NaN stays NaN and isn't counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
