"""Classification scores. Labels are class numbers, and probabilities have a column a class."""

from typing import Any

import numpy as np
from sklearn import metrics

from zoo.data.limits import check_limit
from zoo.errors import suggest

METRICS = ("roc_auc", "auprc", "accuracy", "precision", "recall", "f1", "mcc", "brier")


def encode_labels(labels: Any, positive: Any = None) -> tuple[np.ndarray, np.ndarray, int | None]:
    """The sorted classes, each label's number, and the positive class's if there are two.

    That is `positive`, else 1 or True, else the rarer class.
    """
    if labels is None:
        raise ValueError("The data has no labels. Give them to Sequences, or as fit(data, y).")
    try:
        classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in labels})
        raise ValueError(f"Labels must be of one type; got {kinds}.") from None
    names = classes.tolist()
    if len(names) < 2:
        raise ValueError(f"The labels hold only one class, {names[0]!r}; at least two are needed.")
    check_limit("classes", len(names), "Is the label a measurement or an id?")
    if positive is not None and positive not in names:
        raise ValueError(f"positive={positive!r} is not a label. {suggest(positive, names)}")
    if len(names) > 2:
        return classes, codes, None
    positive = 1 if positive is None else positive
    return (
        classes,
        codes,
        names.index(positive) if positive in names else int(counts[1] <= counts[0]),
    )


def roc_auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """For more than two classes, the mean of one against the rest."""
    columns = range(probabilities.shape[1]) if probabilities.shape[1] > 2 else [1]
    return float(
        np.mean([metrics.roc_auc_score(labels == c, probabilities[:, c]) for c in columns])
    )


def best_threshold(is_positive: np.ndarray, probability: np.ndarray) -> float:
    """The threshold with the best F1, halfway to the next lower probability."""
    precision, recall, thresholds = metrics.precision_recall_curve(is_positive, probability)
    best = np.argmax((precision * recall / np.maximum(precision + recall, 1e-12))[:-1])
    return float(thresholds[max(best - 1, 0) : best + 1].mean())


def decide(probabilities: np.ndarray, positive: int | None, threshold: float | None) -> np.ndarray:
    if positive is None or threshold is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def all_scores(
    labels: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray, positive: int | None
) -> dict[str, float]:
    """METRICS for the positive class, or as macro averages if there is none."""
    columns = list(range(probabilities.shape[1])) if positive is None else [positive]

    def averaged(score: Any) -> float:
        return float(np.mean([score(labels == c, probabilities[:, c]) for c in columns]))

    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, predicted, labels=columns, average="macro", zero_division=0
    )
    values = (
        averaged(metrics.roc_auc_score),
        averaged(metrics.average_precision_score),
        metrics.accuracy_score(labels, predicted),
        *(precision, recall, f1),
        metrics.matthews_corrcoef(labels, predicted),
        averaged(metrics.brier_score_loss),
    )
    return dict(zip(METRICS, map(float, values), strict=True))


def pair_accuracy(margins: np.ndarray) -> float:
    """The share of positive margins; a tie counts half."""
    return float((np.sign(margins).mean() + 1) / 2)
