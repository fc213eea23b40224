"""How much rows are worth as evidence, given that those of one subject resemble each other."""

import numpy as np

from zoo.data.sequences import Sequences
from zoo.tasks.splitting import one_subject, times_of

_STRETCHES = 12
_LEAST_LIKENESS = 0.1  # that is expected of one subject's rows before any are seen


def independent_units(data: Sequences) -> np.ndarray:
    """A number for each row: its subject, or its stretch of time if there is only one subject."""
    if not one_subject(data):
        return data.subject_numbers()
    places = times_of(data).argsort(kind="stable").argsort()
    return places * min(_STRETCHES, len(data)) // len(data)


def effective_subjects(subjects: np.ndarray) -> float:
    """Kish's count of the rows' subjects, which is lower if a few of them have most of the rows."""
    sizes = np.bincount(subjects).astype(float)
    return float(sizes.sum() ** 2 / np.square(sizes).sum()) if len(subjects) else 0.0


def effective_cases(outputs: np.ndarray, labels: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """For each class, how many independent cases its rows of (rows, classes) `outputs` are worth.

    That depends on how alike a subject's outputs for a class are. Few subjects can't show it, and
    then rows are taken to be as good as copies if each subject has one label.
    """
    classes = outputs.shape[1]
    names, cells, sizes = np.unique(
        subjects * classes + labels, return_inverse=True, return_counts=True
    )
    class_count, labels_each = len(np.unique(labels)), np.bincount(names // classes)
    expected = max(float(np.mean(labels_each[labels_each > 0] == 1)), _LEAST_LIKENESS)
    within = _squares_within(outputs, cells) / max(len(labels) - len(names), 1)
    total = _squares_within(outputs, labels) / max(len(labels) - class_count, 1)
    seen = max(0.0, 1 - within / total) if total > 0 else 1.0
    freedom = len(names) - class_count
    likeness = (freedom * seen + expected) / (freedom + 1)
    return np.bincount(names % classes, sizes / (1 + (sizes - 1) * likeness), classes)


def _squares_within(values: np.ndarray, groups: np.ndarray) -> float:
    sizes = np.maximum(np.bincount(groups), 1)
    means = np.column_stack([np.bincount(groups, column) / sizes for column in values.T])
    return float(np.square(values - means[groups]).sum())
