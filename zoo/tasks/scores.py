"""Scores under many weightings of the rows at once, which is what resampling needs.

Labels are class numbers, and `weights` are (samples, rows). A score without a definition is NaN.
"""

from typing import Literal

import numpy as np
from scipy import sparse

CLASS_METRICS = (
    *("roc_auc", "auprc", "accuracy", "precision", "recall"),
    *("specificity", "f1", "mcc", "brier"),
)
NUMBER_METRICS = ("mae", "rmse", "r2", "correlation")
LOWER_IS_BETTER = ("brier", "mae", "rmse")
METRIC_NAMES = {
    name: name.replace("_", " ").capitalize()
    for name in (*CLASS_METRICS, *NUMBER_METRICS, "pair_accuracy")
}
METRIC_NAMES |= {
    name: name.replace("_", " ").upper() for name in ("roc_auc", "auprc", "mcc", "mae", "rmse")
} | {"r2": "R²"}
_MOST_LEVELS = 2000


def _sums(weights: np.ndarray, bins: np.ndarray, count: int) -> np.ndarray:
    """(samples, count) totals of the weights in each bin."""
    if len(weights) == 1:
        return np.bincount(bins, weights[0], count)[None]
    table = sparse.csr_array(
        (np.ones(len(bins), np.float32), (bins, np.arange(len(bins)))), (count, len(bins))
    )
    return (table @ weights.T).T.astype(float)


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def _curve_areas(
    truth: np.ndarray, score: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """ROC AUC and average precision. Resampling merges neighbouring scores of large data."""
    levels = np.unique(-score, return_inverse=True)[1]
    if len(weights) > 1 and levels.max() > _MOST_LEVELS:
        levels = levels * _MOST_LEVELS // (levels.max() + 1)
    sums = _sums(weights, 2 * levels + truth, 2 * levels.max() + 2)
    negatives, positives = sums[:, ::2], sums[:, 1::2]
    found, mistaken = positives.cumsum(axis=1), negatives.cumsum(axis=1)
    pairs = found[:, -1] * mistaken[:, -1]
    auc = _ratio((negatives * (found - positives / 2)).sum(axis=1), pairs)
    precision = (positives * _ratio(found, found + mistaken, 0)).sum(axis=1)
    return auc, np.where(pairs > 0, _ratio(precision, found[:, -1]), np.nan)


def _macro(columns: list[np.ndarray]) -> np.ndarray:
    known = ~np.isnan(columns)
    return _ratio(np.where(known, columns, 0).sum(axis=0), known.sum(axis=0))


def roc_auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """For more than two classes, the mean of one against the rest."""
    columns = range(probabilities.shape[1]) if probabilities.shape[1] > 2 else [1]
    ones = np.ones((1, len(labels)))
    return float(
        _macro([_curve_areas(labels == c, probabilities[:, c], ones)[0] for c in columns])[0]
    )


def best_threshold(
    is_positive: np.ndarray,
    probability: np.ndarray,
    weights: np.ndarray | None = None,
    by: Literal["kappa", "f1"] = "kappa",
) -> float:
    """The best one, halfway to the next lower probability.

    Kappa is F1 less what chance would score. So the two agree for a rare class, but for a common
    one F1 gains by calling too many rows positive.
    """
    weights = np.ones(len(probability)) if weights is None else weights
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(-probability[rows], kind="stable")]
    # For each threshold, from the lowest up, the last row that it lets through.
    lasts = np.flatnonzero(np.diff(probability[rows], append=-np.inf))[::-1]
    found = np.cumsum((weights * is_positive)[rows], dtype=float)[lasts]
    said = np.cumsum(weights[rows], dtype=float)[lasts]
    positives, everyone = found[0], said[0]
    chance = said * positives / everyone if by == "kappa" else 0
    best = np.argmax((found - chance) / np.maximum(said + positives - 2 * chance, 1e-12))
    thresholds = probability[rows[lasts]]
    return float(thresholds[max(best - 1, 0) : best + 1].mean())


def class_scores(
    labels: np.ndarray,
    probabilities: np.ndarray,
    predicted: np.ndarray,
    positive: int | None,
    weights: np.ndarray,
) -> dict[str, np.ndarray]:
    """CLASS_METRICS for the positive class, or as macro averages if there is none."""
    count = probabilities.shape[1]
    columns = list(range(count)) if positive is None else [positive]
    true, said = _sums(weights, labels, count), _sums(weights, predicted, count)
    right = _sums(weights, np.where(labels == predicted, labels, count), count + 1)[:, :-1]
    total = true.sum(axis=1)
    areas = [_curve_areas(labels == c, probabilities[:, c], weights) for c in columns]
    others = total[:, None] - true
    squared = ((probabilities - np.eye(count)[labels])[:, columns] ** 2).mean(axis=1)
    spreads = (total**2 - (true**2).sum(axis=1)) * (total**2 - (said**2).sum(axis=1))
    return {
        "roc_auc": _macro([auc for auc, _ in areas]),
        "auprc": _macro([precision for _, precision in areas]),
        "accuracy": _ratio(right.sum(axis=1), total),
        "precision": _ratio(right, said, 0)[:, columns].mean(axis=1),
        "recall": _macro(list(_ratio(right, true).T[columns])),
        "specificity": _macro(list(_ratio(others - said + right, others).T[columns])),
        "f1": _macro(list(_ratio(2 * right, true + said).T[columns])),
        "mcc": _ratio(
            right.sum(axis=1) * total - (true * said).sum(axis=1), np.sqrt(spreads.clip(0)), 0
        ),
        "brier": _ratio(weights @ squared.astype(weights.dtype), total),
    }


def number_scores(
    values: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    x, y, errors = values - values.mean(), predicted - predicted.mean(), predicted - values
    terms = np.column_stack([abs(errors), errors**2, x, y, x * x, y * y, x * y])
    absolute, squared, mean_x, mean_y, xx, yy, xy = (
        weights @ terms / weights.sum(axis=1, keepdims=True)
    ).T
    spread_x, spread_y = (
        np.where(s - m**2 > 1e-9 * s, s - m**2, 0) for s, m in ((xx, mean_x), (yy, mean_y))
    )
    varies = np.ptp(predicted) > 0
    return {
        "mae": absolute,
        "rmse": np.sqrt(squared),
        "r2": 1 - _ratio(squared, spread_x),
        "correlation": _ratio(xy - mean_x * mean_y, np.sqrt(spread_x * spread_y) * varies),
    }
