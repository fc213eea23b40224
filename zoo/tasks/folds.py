"""Splits that keep a subject on one side and every class on both."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from zoo.errors import check_count

Split = tuple[np.ndarray, np.ndarray]


def _deal(
    labels: np.ndarray, groups: np.ndarray | None, shares: np.ndarray, seed: int | None
) -> np.ndarray:
    """A part for each row. Subjects go, largest first, where their classes are scarcest."""
    classes = pd.factorize(labels)[0]
    subjects = np.arange(len(classes)) if groups is None else pd.factorize(groups)[0]
    counts = np.zeros((subjects.max() + 1, classes.max() + 1))
    np.add.at(counts, (subjects, classes), 1)
    order = np.random.default_rng(seed).permutation(len(counts))
    # Sizes are compared coarsely, so that the seed still matters when all of them differ.
    order = order[np.argsort(-np.log2(counts[order].sum(axis=1)).round(), kind="stable")]
    counts /= counts.sum(axis=0)
    filled = np.zeros((len(shares), counts.shape[1]))
    parts = np.empty(len(counts), int)
    for subject in order:
        parts[subject] = part = (filled @ counts[subject] / shares).argmin()
        filled[part] += counts[subject]
    return parts[subjects]


def _check_enough(labels: np.ndarray, groups: np.ndarray | None, needed: int, purpose: str) -> None:
    unit = "samples" if groups is None else "subjects"
    subjects = pd.Series(np.arange(len(labels)) if groups is None else pd.factorize(groups)[0])
    if subjects.nunique() < needed:
        raise ValueError(f"{purpose} needs at least {needed} {unit}; got {subjects.nunique()}.")
    for label, count in subjects.groupby(np.asarray(labels), sort=False).nunique().items():
        if count < needed:
            raise ValueError(
                f"{purpose} needs at least {needed} {unit} in each class; {label!r} has {count}."
            )


def _splits(
    parts: np.ndarray, wanted: Iterable[int], labels: np.ndarray, purpose: str
) -> list[Split]:
    splits = [(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in wanted]
    classes = len(pd.unique(labels))
    if any(len(pd.unique(labels[side])) < classes for split in splits for side in split):
        raise ValueError(f"{purpose} can't put every class in each part: too few subjects have it.")
    return splits


def grouped_folds(
    labels: np.ndarray, groups: np.ndarray | None, count: int, seed: int | None
) -> list[Split]:
    """(train, test) indices for stratified folds. Without groups, each row is a subject."""
    check_count("folds", count, 2)
    purpose = f"Making {count} folds"
    _check_enough(labels, groups, count, purpose)
    return _splits(_deal(labels, groups, np.ones(count), seed), range(count), labels, purpose)


def holdout(
    labels: np.ndarray, groups: np.ndarray | None, fraction: float, seed: int | None
) -> Split:
    """(train, validation) indices, with about `fraction` of each class held out."""
    if not 0 < fraction < 1:
        raise ValueError(f"The validation fraction must be between 0 and 1; got {fraction}.")
    purpose = "A validation split"
    _check_enough(labels, groups, 2, purpose)
    parts = _deal(labels, groups, np.array([1 - fraction, fraction]), seed)
    return _splits(parts, [1], labels, purpose)[0]
